#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/cli/files/input_file.h"

struct csv_parser;

namespace sdm::cli {

inline constexpr size_t kMaxRecordBytes = size_t{4} << 20;
inline constexpr size_t kMaxColumns = 65536;
// The delimiter of a file with one column: ASCII's unit separator, which text does not hold.
inline constexpr char kNoDelimiter = '\x1f';

struct Record {
  uint64_t line = 0;
  std::vector<std::string> cells;  // UTF-8, without the padding around them.
};

// Cuts a file into records and cells with libcsv. A space as the delimiter means any run of them.
class RecordReader {
 public:
  using Clock = std::chrono::steady_clock;

  // `file` must outlive the reader.
  RecordReader(InputFile& file, char delimiter);
  RecordReader(const RecordReader&) = delete;
  RecordReader& operator=(const RecordReader&) = delete;
  ~RecordReader();

  // Reads the next record that has a cell that is not empty. False at the end of the file.
  absl::StatusOr<bool> Next(Record& record);

 private:
  static void OnCell(void* bytes, size_t size, void* reader);
  static void OnRecordEnd(int terminator, void* reader);
  absl::StatusOr<bool> ReadAny(Record& record);
  absl::Status Feed(absl::string_view piece);
  absl::Status Finish();

  InputFile& file_;
  char delimiter_;
  std::unique_ptr<csv_parser> parser_;
  uint64_t line_ = 1;
  bool after_carriage_return_ = false;

  // The record being read, for the callbacks. Its strings are reused from record to record.
  Record* record_ = nullptr;
  size_t cells_ = 0;
  bool complete_ = false;
  absl::Status cell_status_;
};

// Waits until `lines` lines with more than spaces and delimiters are unread, or a record's limit
// in bytes, or the file ends. False if `deadline` comes first.
absl::StatusOr<bool> AwaitLines(InputFile& file, size_t lines,
                                RecordReader::Clock::time_point deadline);

}  // namespace sdm::cli
