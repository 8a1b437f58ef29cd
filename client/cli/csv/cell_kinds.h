#pragma once

#include <functional>
#include <span>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "client/cli/csv/record_reader.h"
#include "sdm/v1/rows.pb.h"

namespace sdm::cli {

// What the server says that some cells look like, which tells a header from data. Not thread-safe.
class CellKinds {
 public:
  using Classify =
      std::function<absl::Status(const v1::ClassifyCellsRequest&, v1::ClassifyCellsResponse&)>;

  CellKinds(Classify classify, const v1::RowFormat& format);

  // Asks about those of the cells that are new.
  absl::Status Learn(std::span<const Record> records);
  void Forget() { kinds_ = {}; }

  // A cell that has not been learned is a word.
  v1::CellKind Of(const std::string& cell) const;
  bool IsValue(const std::string& cell) const;

 private:
  absl::Status Ask();

  Classify classify_;
  v1::ClassifyCellsRequest request_;
  absl::flat_hash_map<std::string, v1::CellKind> kinds_;
};

}  // namespace sdm::cli
