// Prints what the readers make of a file, for the tests that are written in Python.
//
//   dump_file bits IN OUT   copies bit rows
//   dump_file table IN      one JSON array a line: the names, the types, then each row's values
//   dump_file text IN       the same, with each cell as it was written

#include <iostream>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/files/bit_file.h"
#include "common/status_macros.h"
#include "tests/client/read_table.h"

namespace sdm::cli {
namespace {

std::string JsonString(absl::string_view text) {
  std::string json = "\"";
  for (const char c : text) {
    const bool plain = static_cast<unsigned char>(c) >= ' ' && c != '"' && c != '\\';
    json += plain ? std::string(1, c) : absl::StrFormat("\\u%04x", c);
  }
  return json + '"';
}

template <typename Items, typename ToJson>
void PrintArray(const Items& items, ToJson to_json) {
  const auto append = [&](std::string* out, const auto& item) { *out += to_json(item); };
  std::cout << '[' << absl::StrJoin(items, ",", append) << "]\n";
}

absl::Status DumpTable(const std::string& path, bool as_text) {
  SDM_ASSIGN_OR_RETURN(auto file, InputFile::Open(path));
  SDM_ASSIGN_OR_RETURN(const auto source, OpenRows(std::move(file)));
  PrintArray(source->layout().names, JsonString);
  if (as_text) {
    SDM_ASSIGN_OR_RETURN(const rows::Columns columns, ReadCells(*source));
    std::cout << "[]\n";
    for (int row = 0; row < columns[0].texts_size(); ++row) {
      PrintArray(columns,
                 [&](const v1::TableColumn& column) { return JsonString(column.texts(row)); });
    }
    return absl::OkStatus();
  }
  SDM_ASSIGN_OR_RETURN(const TypedTable table, ReadTable(*source));
  PrintArray(table.config.columns(), [](const v1::ColumnSpec& spec) {
    return JsonString(std::vector{"missing", "number", "text", "boolean", "date"}[spec.type()]);
  });
  const table::Batch batch = server::ToBatch(table.rows);
  for (size_t row = 0; row < batch.rows; ++row) {
    PrintArray(batch.columns, [&](const table::BatchColumn& cells) -> std::string {
      if (cells.missing(row)) return "null";
      return cells.names.empty() ? absl::StrFormat("%.17g", cells.number(row))
                                 : JsonString(cells.name(row));
    });
  }
  return absl::OkStatus();
}

absl::Status Run(const std::vector<std::string>& arguments) {
  if (arguments.size() == 3 && arguments[0] == "bits") {
    SDM_ASSIGN_OR_RETURN(const client::BitRows rows, ReadBitFile(arguments[1]));
    return WriteBitFile(arguments[2], rows);
  }
  if (arguments.size() == 2) return DumpTable(arguments[1], arguments[0] == "text");
  return absl::InvalidArgumentError("usage: dump_file bits IN OUT | table IN | text IN");
}

}  // namespace
}  // namespace sdm::cli

int main(int argc, char** argv) {
  const absl::Status status = sdm::cli::Run({argv + 1, argv + argc});
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
