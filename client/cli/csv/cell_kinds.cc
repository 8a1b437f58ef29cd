#include "client/cli/csv/cell_kinds.h"

#include "common/status_macros.h"

namespace sdm::cli {

CellKinds::CellKinds(Classify classify, const v1::RowFormat& format)
    : classify_(std::move(classify)) {
  *request_.mutable_format()->mutable_missing_words() = format.missing_words();
}

absl::Status CellKinds::Learn(std::span<const Record> records) {
  // A longer cell is taken for a word, so that a call stays small.
  constexpr size_t kMostBytes = 128;
  constexpr int kCellsPerCall = 16384;
  for (const Record& record : records) {
    for (const std::string& cell : record.cells) {
      if (cell.size() > kMostBytes || !kinds_.emplace(cell, v1::CELL_KIND_WORD).second) continue;
      request_.add_cells(cell);
      if (request_.cells_size() == kCellsPerCall) SDM_RETURN_IF_ERROR(Ask());
    }
  }
  return request_.cells().empty() ? absl::OkStatus() : Ask();
}

absl::Status CellKinds::Ask() {
  v1::ClassifyCellsResponse response;
  SDM_RETURN_IF_ERROR(classify_(request_, response));
  for (int i = 0; i < std::min(request_.cells_size(), response.kinds_size()); ++i) {
    kinds_[request_.cells(i)] = response.kinds(i);
  }
  request_.clear_cells();
  return absl::OkStatus();
}

v1::CellKind CellKinds::Of(const std::string& cell) const {
  const auto found = kinds_.find(cell);
  return found == kinds_.end() ? v1::CELL_KIND_WORD : found->second;
}

bool CellKinds::IsValue(const std::string& cell) const {
  const v1::CellKind kind = Of(cell);
  return kind == v1::CELL_KIND_NUMBER || kind == v1::CELL_KIND_DATE;
}

}  // namespace sdm::cli
