#include "client/cli/commands/binary_export.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/cli/files/bit_file.h"
#include "client/cli/files/list_file.h"
#include "client/cli/files/npy_reader.h"
#include "client/cli/files/npy_writer.h"
#include "client/cli/output/progress_line.h"
#include "common/binary_limits.h"
#include "common/defaults.h"
#include "common/status_macros.h"
#include "google/protobuf/util/json_util.h"

namespace sdm::cli {
namespace {

using client::BinaryMemory;
using client::BitRows;
using Part = v1::ExportBinaryMemoryResponse;

constexpr char kHeaderFile[] = "memory.json";
constexpr char kAddressFile[] = "addresses.npy";
constexpr char kCounterFile[] = "counters.npy";
constexpr char kWriteFile[] = "writes.npy";
constexpr char kKeyFile[] = "keys.json";

bool Grows(const v1::BinaryConfig& config) { return config.addresses() == v1::ADDRESS_KIND_GROWN; }

// The files of one export. None has its name until all are written.
class ExportFiles {
 public:
  // Only the first part tells the arrays' shapes and types.
  static absl::StatusOr<ExportFiles> Create(const std::string& folder, const Part& first) {
    const v1::BinaryConfig& config = first.header().config();
    SDM_ASSIGN_OR_RETURN(auto addresses,
                         NpyWriter<uint8_t>::Create(folder + kAddressFile,
                                                    {config.locations(), config.address_bits()}));
    SDM_ASSIGN_OR_RETURN(auto writes,
                         NpyWriter<int64_t>::Create(folder + kWriteFile, {config.locations()}));
    ExportFiles files(config, std::move(addresses), std::move(writes));
    SDM_ASSIGN_OR_RETURN(files.counters_, OutputFile::Create(folder + kCounterFile));
    SDM_RETURN_IF_ERROR(files.counters_->Write(
        FormatNpyHeader({.type = absl::StrCat("<i", first.counter_bytes()),
                         .shape = {config.locations(), config.data_bits()}})));
    if (Grows(config)) {
      SDM_ASSIGN_OR_RETURN(files.keys_, OutputFile::Create(folder + kKeyFile));
      SDM_RETURN_IF_ERROR(files.keys_->Write("["));
    }
    google::protobuf::util::JsonPrintOptions style;
    style.add_whitespace = style.preserve_proto_field_names = true;
    std::string header;
    if (!google::protobuf::util::MessageToJsonString(first.header(), &header, style).ok()) {
      return absl::InternalError("the settings cannot be written as JSON");
    }
    SDM_ASSIGN_OR_RETURN(files.header_, OutputFile::Create(folder + kHeaderFile));
    SDM_RETURN_IF_ERROR(files.header_->Write(header));
    return files;
  }

  uint64_t locations() const { return config_.locations(); }

  absl::Status Append(const Part& part) {
    SDM_ASSIGN_OR_RETURN(const BitRows rows,
                         BitRows::FromPacked(config_.address_bits(), part.addresses()));
    SDM_RETURN_IF_ERROR(addresses_.AppendBits(rows));
    SDM_RETURN_IF_ERROR(
        writes_.Append(std::vector<int64_t>(part.writes().begin(), part.writes().end())));
    for (int i = 0; keys_ != nullptr && i < part.keys_size(); ++i) {
      const std::string key = nlohmann::json(part.keys(i))
                                  .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
      SDM_RETURN_IF_ERROR(keys_->Write(absl::StrCat(std::exchange(key_separator_, ",\n"), key)));
    }
    return counters_->Write(part.counters());
  }

  absl::StatusOr<Report::List> Commit() {
    Report::List names = {kAddressFile, kCounterFile, kWriteFile, kHeaderFile};
    SDM_RETURN_IF_ERROR(addresses_.Commit());
    SDM_RETURN_IF_ERROR(writes_.Commit());
    SDM_RETURN_IF_ERROR(counters_->Commit());
    SDM_RETURN_IF_ERROR(header_->Commit());
    if (keys_ == nullptr) return names;
    SDM_RETURN_IF_ERROR(keys_->Write("\n]\n"));
    SDM_RETURN_IF_ERROR(keys_->Commit());
    names.emplace_back(kKeyFile);
    return names;
  }

 private:
  ExportFiles(v1::BinaryConfig config, NpyWriter<uint8_t> addresses, NpyWriter<int64_t> writes)
      : config_(std::move(config)), addresses_(std::move(addresses)), writes_(std::move(writes)) {}

  v1::BinaryConfig config_;
  NpyWriter<uint8_t> addresses_;
  NpyWriter<int64_t> writes_;
  std::unique_ptr<OutputFile> counters_;  // They arrive as an array's bytes.
  std::unique_ptr<OutputFile> header_;
  std::unique_ptr<OutputFile> keys_;  // Null for a fixed memory.
  const char* key_separator_ = "\n";
};

absl::StatusOr<std::string> ReadText(const std::string& path) {
  SDM_ASSIGN_OR_RETURN(const auto file, InputFile::Open(path));
  SDM_RETURN_IF_ERROR(BeginText(*file));
  std::string text;
  for (absl::string_view more = "-"; !more.empty(); file->Skip(more.size())) {
    SDM_ASSIGN_OR_RETURN(more, file->Peek());
    absl::StrAppend(&text, more);
  }
  return text;
}

absl::StatusOr<std::vector<std::string>> ReadKeyList(const std::string& path) {
  SDM_ASSIGN_OR_RETURN(const std::string text, ReadText(path));
  const auto list = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!list.is_array() || !std::ranges::all_of(list, &nlohmann::json::is_string)) {
    return absl::InvalidArgumentError(absl::StrCat(path, " is not a JSON list of strings"));
  }
  return list.get<std::vector<std::string>>();
}

absl::StatusOr<std::unique_ptr<InputFile>> OpenArray(const std::string& path) {
  SDM_ASSIGN_OR_RETURN(auto file, InputFile::Open(path));
  SDM_ASSIGN_OR_RETURN(const absl::string_view start, file->Peek(kNpyMagic.size()));
  if (absl::StartsWith(start, kNpyMagic)) return file;
  return absl::InvalidArgumentError(
      absl::StrCat(path, " is not an array; write it with numpy.save"));
}

// Sends the counters in the narrowest type that holds them.
void SetCounters(std::span<const int64_t> counters, Part& part) {
  int64_t magnitudes = 0;  // A search for the extremes would branch on each counter.
  for (const int64_t counter : counters) magnitudes |= counter ^ (counter >> 63);
  const auto try_type = [&]<typename T>(T) {
    if (!std::in_range<T>(magnitudes)) return false;
    const std::vector<T> narrow(counters.begin(), counters.end());
    part.set_counters(narrow.data(), narrow.size() * sizeof(T));
    part.set_counter_bytes(sizeof(T));
    return true;
  };
  try_type(int8_t{}) || try_type(int16_t{}) || try_type(int32_t{}) || try_type(int64_t{});
}

// All of an export but its counters, which may take gigabytes.
struct ImportFiles {
  absl::Status Read() {
    SDM_ASSIGN_OR_RETURN(const std::string json, ReadText(folder + kHeaderFile));
    if (const auto parsed = google::protobuf::util::JsonStringToMessage(json, &header);
        !parsed.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat(folder, kHeaderFile, ": ", std::string(parsed.message())));
    }
    SDM_ASSIGN_OR_RETURN(const auto write_file, OpenArray(folder + kWriteFile));
    SDM_ASSIGN_OR_RETURN(writes, ReadNpyVector(*write_file));
    header.mutable_config()->set_locations(writes.size());
    if (writes.empty()) return absl::OkStatus();
    if (const int64_t least = std::ranges::min(writes); least < 0) {
      return absl::InvalidArgumentError(
          absl::StrCat(folder, kWriteFile, " holds ", least, "; writes cannot be negative"));
    }
    SDM_ASSIGN_OR_RETURN(addresses, ReadBitFile(folder + kAddressFile));
    SDM_RETURN_IF_ERROR(CheckShape(kAddressFile, {addresses.size(), addresses.width()},
                                   {writes.size(), header.config().address_bits()}));
    if (!Grows(header.config())) return absl::OkStatus();
    SDM_ASSIGN_OR_RETURN(keys, ReadKeyList(folder + kKeyFile));
    return CheckShape(kKeyFile, {keys.size()}, {writes.size()});
  }

  absl::Status CheckShape(const char* file, const std::vector<uint64_t>& shape,
                          const std::vector<uint64_t>& expected) const {
    if (shape == expected) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat(folder, file, " has the shape ",
                     NpyHeader{.shape = shape}.ShapeText().substr(0, 80), ", but ", kWriteFile,
                     " and ", kHeaderFile, " call for ", NpyHeader{.shape = expected}.ShapeText()));
  }

  absl::Status Send(BinaryMemory::Consume send) const {
    const uint64_t bits = header.config().data_bits();
    SDM_ASSIGN_OR_RETURN(const auto file, OpenArray(folder + kCounterFile));
    SDM_ASSIGN_OR_RETURN(const NpyHeader array, ReadNpyHeader(*file));
    SDM_RETURN_IF_ERROR(CheckShape(kCounterFile, array.shape, {writes.size(), bits}));
    const size_t step =
        2 * kMaxChangeBytes / (sizeof(int64_t) * (bits + 2) + addresses.row_bytes() + kMaxKeyBytes);
    if (step == 0 || bits == 0) return absl::OkStatus();  // The server refuses such a width.
    ProgressLine progress("locations imported");
    std::vector<int64_t> counters;
    for (size_t first = 0; first < writes.size(); first += step) {
      const size_t count = std::min(step, writes.size() - first);
      counters.resize(count * bits);
      SDM_RETURN_IF_ERROR(ReadNpyIntegers(*file, array, counters));
      Part part;
      SetCounters(counters, part);
      part.set_addresses(addresses.Slice(first, count).packed());
      part.mutable_writes()->Assign(&writes[first], &writes[first] + count);
      if (!keys.empty()) part.mutable_keys()->Assign(&keys[first], &keys[first] + count);
      SDM_RETURN_IF_ERROR(send(part));
      progress.Update(first + count, writes.size());
    }
    return absl::OkStatus();
  }

  std::string folder;  // Ends with a slash.
  v1::BinaryExportHeader header;
  std::vector<int64_t> writes;
  BitRows addresses;
  std::vector<std::string> keys;
};

}  // namespace

absl::StatusOr<Report> ExportBinaryFiles(const client::Connection& connection,
                                         const std::string& name, const std::string& folder) {
  SDM_ASSIGN_OR_RETURN(const BinaryMemory memory, BinaryMemory::Open(connection, name));
  ProgressLine progress("locations exported");
  std::optional<ExportFiles> files;
  uint64_t done = 0;
  SDM_RETURN_IF_ERROR(memory.Export([&](const Part& part) -> absl::Status {
    if (!files) {
      SDM_ASSIGN_OR_RETURN(files, ExportFiles::Create(folder + "/", part));
    }
    progress.Update(done += part.writes_size(), files->locations());
    return files->Append(part);
  }));
  if (!files) return absl::InternalError("the server sent no part of the export");
  SDM_ASSIGN_OR_RETURN(Report::List names, files->Commit());
  return Report().Add("locations", done).Add("files", std::move(names));
}

absl::StatusOr<BinaryMemory> ImportBinaryFiles(const client::Connection& connection,
                                               const std::string& name, const std::string& folder) {
  ImportFiles files{.folder = folder + "/"};
  SDM_RETURN_IF_ERROR(files.Read());
  return BinaryMemory::Import(connection, name, files.header,
                              [&](BinaryMemory::Consume send) { return files.Send(send); });
}

}  // namespace sdm::cli
