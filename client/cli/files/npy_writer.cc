#include "client/cli/files/npy_writer.h"

#include <bit>
#include <functional>
#include <numeric>
#include <type_traits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cli/files/npy_header.h"
#include "common/status_macros.h"

namespace sdm::cli {

template <typename Element>
absl::StatusOr<NpyWriter<Element>> NpyWriter<Element>::Create(const std::string& path,
                                                              std::vector<uint64_t> shape) {
  static_assert(std::endian::native == std::endian::little);
  const char* type = std::is_same_v<Element, uint8_t>   ? "|u1"
                     : std::is_same_v<Element, int64_t> ? "<i8"
                                                        : "<f8";
  const uint64_t elements = std::reduce(shape.begin(), shape.end(), uint64_t{1}, std::multiplies());
  SDM_ASSIGN_OR_RETURN(std::unique_ptr<OutputFile> file, OutputFile::Create(path));
  SDM_RETURN_IF_ERROR(file->Write(FormatNpyHeader({.type = type, .shape = std::move(shape)})));
  return NpyWriter(std::move(file), elements);
}

template <typename Element>
absl::Status NpyWriter<Element>::Append(std::span<const Element> elements) {
  if (elements.size() > missing_) {
    return absl::FailedPreconditionError("more elements arrived than the array's shape holds");
  }
  missing_ -= elements.size();
  return file_->Write({reinterpret_cast<const char*>(elements.data()), elements.size_bytes()});
}

template <typename Element>
absl::Status NpyWriter<Element>::AppendBits(const client::BitRows& rows) {
  std::vector<Element> elements(rows.width());
  for (size_t row = 0; row < rows.size(); ++row) {
    for (size_t bit = 0; bit < rows.width(); ++bit) elements[bit] = rows.Get(row, bit);
    SDM_RETURN_IF_ERROR(Append(elements));
  }
  return absl::OkStatus();
}

template <typename Element>
absl::Status NpyWriter<Element>::Commit() {
  if (missing_ > 0) {
    return absl::FailedPreconditionError(
        absl::StrCat("the array is ", missing_, " elements short of its shape"));
  }
  return file_->Commit();
}

template class NpyWriter<uint8_t>;
template class NpyWriter<int64_t>;
template class NpyWriter<double>;

}  // namespace sdm::cli
