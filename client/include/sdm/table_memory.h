#pragma once

#include <string>
#include <utility>

#include "sdm/load.h"
#include "sdm/memory_handle.h"
#include "sdm/rows.h"

namespace sdm::client {

// One table memory on a server. Batches may have any size: large ones are surveyed and checked
// whole, and go as several calls, each of them atomic.
//
// Thread-safe.
class TableMemory : public MemoryHandle<TableMemory, v1::TableMemory, v1::TableConfig> {
 public:
  // `request_id` is that of an earlier Load of the same rows, to resume it.
  absl::StatusOr<v1::LearnTableResponse> Learn(const TableRows& rows,
                                               const std::string& request_id = "",
                                               const v1::RowFormat& format = {}) const;
  // Learns the next rows of a load that is too large to hold, and adds their outcome to `total`.
  // `format` is best from a Survey of all its rows.
  absl::Status Learn(const TableRows& rows, Load& load, v1::LearnTableResponse& total,
                     const v1::RowFormat& format = {}) const;

  // Fails with ABORTED if the memory meets a new class between two of the calls.
  absl::StatusOr<v1::PredictTableResponse> Predict(const TableRows& rows,
                                                   const v1::RowFormat& format = {}) const;
  // Predicts rows, and has the memory keep each under its cell in the column `format.key()`.
  absl::StatusOr<v1::PredictTableResponse> Remember(const TableRows& rows, Load& load,
                                                    const v1::RowFormat& format) const;
  // As Learn, for rows that have just the key of a remembered row and its label.
  absl::Status Label(const TableRows& rows, Load& load, v1::LearnTableResponse& total,
                     const v1::RowFormat& format = {}) const;

  absl::StatusOr<v1::ExplainTableResponse> Explain() const;

 private:
  friend MemoryHandle;
  using MemoryHandle::MemoryHandle;

  // The format under which all batches of `rows` are read alike.
  absl::StatusOr<v1::SurveyTableResponse> FormatFor(const TableRows& rows, int max_rows,
                                                    const v1::RowFormat& given,
                                                    v1::SurveyPurpose purpose) const;
  int MaxLearnRows() const;
  template <typename Request>
  absl::Status LearnInBatches(const TableRows& rows, v1::SurveyPurpose purpose, Load& load,
                              v1::LearnTableResponse& total, const v1::RowFormat& format) const;
  // `load` is null unless the rows are remembered.
  template <typename Request>
  absl::StatusOr<v1::PredictTableResponse> PredictInBatches(const TableRows& rows, int max_rows,
                                                            Load* load,
                                                            const v1::RowFormat& format) const;
};

}  // namespace sdm::client
