#include "client/cli/files/bit_file.h"

#include "absl/strings/match.h"
#include "client/cli/files/bit_text.h"
#include "client/cli/files/input_file.h"
#include "client/cli/files/npy_header.h"
#include "client/cli/files/npy_reader.h"
#include "client/cli/files/npy_writer.h"
#include "client/cli/files/output_file.h"
#include "common/status_macros.h"

namespace sdm::cli {
namespace {

// The row with `separator` between its bits, or nothing if that is NUL.
std::string Spell(const client::BitRows& rows, size_t row, char separator) {
  const size_t step = separator == 0 ? 1 : 2;
  std::string text(rows.width() * step - (step - 1), separator);
  for (size_t bit = 0; bit < rows.width(); ++bit) text[bit * step] = rows.Get(row, bit) ? '1' : '0';
  return text;
}

}  // namespace

absl::StatusOr<client::BitRows> ReadBitFile(const std::string& path, bool vector_is_column) {
  SDM_ASSIGN_OR_RETURN(const auto file, InputFile::Open(path));
  SDM_ASSIGN_OR_RETURN(const absl::string_view start, file->Peek(kNpyMagic.size()));
  return absl::StartsWith(start, kNpyMagic) ? ReadNpyBits(*file, vector_is_column)
                                            : ReadTextBits(*file);
}

absl::Status WriteBitFile(const std::string& path, const client::BitRows& rows) {
  if (absl::EndsWithIgnoreCase(path, ".npy")) {
    SDM_ASSIGN_OR_RETURN(auto array, NpyWriter<uint8_t>::Create(path, {rows.size(), rows.width()}));
    SDM_RETURN_IF_ERROR(array.AppendBits(rows));
    return array.Commit();
  }
  const char separator = absl::EndsWithIgnoreCase(path, ".csv")   ? ','
                         : absl::EndsWithIgnoreCase(path, ".tsv") ? '\t'
                                                                  : '\0';
  SDM_ASSIGN_OR_RETURN(const auto file, OutputFile::Create(path));
  for (size_t row = 0; row < rows.size(); ++row) {
    SDM_RETURN_IF_ERROR(file->Write(Spell(rows, row, separator) + '\n'));
  }
  return file->Commit();
}

std::string BitRowText(const client::BitRows& rows, size_t row) { return Spell(rows, row, '\0'); }

}  // namespace sdm::cli
