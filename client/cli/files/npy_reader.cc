#include "client/cli/files/npy_reader.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <span>
#include <type_traits>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/cli/files/bit_packer.h"
#include "client/cli/files/npy_header.h"
#include "common/quoted.h"
#include "common/status_macros.h"

namespace sdm::cli {
namespace {

struct Half {
  uint16_t bits;
};

template <typename Stored, bool kBigEndian>
auto Load(const char* bytes) {
  std::array<char, sizeof(Stored)> copy;
  std::memcpy(copy.data(), bytes, copy.size());
  if (kBigEndian) std::ranges::reverse(copy);
  Stored stored;
  std::memcpy(&stored, copy.data(), copy.size());
  if constexpr (std::is_same_v<Stored, Half>) {
    // Move the fields to a float's places, then make up for the other exponent bias.
    return std::bit_cast<float>((stored.bits & 0x8000U) << 16 | (stored.bits & 0x7fffU) << 13) *
           0x1p112F;
  } else {
    return stored;
  }
}

struct ElementType {
  absl::string_view code;  // NumPy's kind and size.
  size_t bytes;
  void (*classify)(const char* elements, std::span<BitValue> values);
  // Returns how many of them, from the first on, are whole numbers.
  size_t (*to_integers)(const char* elements, std::span<int64_t> values);
  double (*value)(const char* element);
};

template <typename Stored, bool kBigEndian>
constexpr ElementType TypeOf(absl::string_view code) {
  return {
      code, sizeof(Stored),
      [](const char* elements, std::span<BitValue> values) {
        for (size_t i = 0; i < values.size(); ++i) {
          values[i] = ToBitValue(Load<Stored, kBigEndian>(elements + i * sizeof(Stored)));
        }
      },
      [](const char* elements, std::span<int64_t> values) {
        constexpr double kMostExact = 0x1p53;
        for (size_t i = 0; i < values.size(); ++i) {
          const auto value = Load<Stored, kBigEndian>(elements + i * sizeof(Stored));
          if constexpr (std::is_floating_point_v<decltype(value)>) {
            if (!(std::abs(value) <= kMostExact) || std::trunc(value) != value) return i;
          } else if (!std::in_range<int64_t>(value)) {
            return i;
          }
          // NOLINTNEXTLINE(bugprone-signed-char-misuse): an int8 is a number.
          values[i] = static_cast<int64_t>(value);
        }
        return values.size();
      },
      [](const char* element) { return static_cast<double>(Load<Stored, kBigEndian>(element)); }};
}

// Like NumPy, this takes "f16" to be the long double of the machine that reads it.
static_assert(sizeof(long double) == 16);
template <bool kBig>
constexpr std::array kTypes = {
    TypeOf<uint8_t, kBig>("b1"),     TypeOf<uint8_t, kBig>("u1"),  TypeOf<int8_t, kBig>("i1"),
    TypeOf<uint16_t, kBig>("u2"),    TypeOf<int16_t, kBig>("i2"),  TypeOf<uint32_t, kBig>("u4"),
    TypeOf<int32_t, kBig>("i4"),     TypeOf<uint64_t, kBig>("u8"), TypeOf<int64_t, kBig>("i8"),
    TypeOf<Half, kBig>("f2"),        TypeOf<float, kBig>("f4"),    TypeOf<double, kBig>("f8"),
    TypeOf<long double, kBig>("f16")};

const ElementType* FindType(absl::string_view descr) {
  const bool big_endian = absl::StartsWith(descr, ">");
  if (descr.find_first_of("<>|=") == 0) descr.remove_prefix(1);
  for (const ElementType& type : big_endian ? kTypes<true> : kTypes<false>) {
    if (type.code == descr) return &type;
  }
  return nullptr;
}

template <typename... Parts>
absl::Status Refuse(const InputFile& file, const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(file.name(), " ", parts...));
}

// Reads `lines` runs of `length` elements: the array's rows, or its columns in Fortran order.
absl::StatusOr<client::BitRows> ReadLines(InputFile& file, const ElementType& type, uint64_t lines,
                                          uint64_t length, bool lines_are_rows) {
  BitPacker packer;
  std::array<BitValue, 4096> buffer;
  for (uint64_t line = 0; line < lines; ++line) {
    for (uint64_t done = 0; done < length;) {
      const auto values = std::span(buffer).first(std::min<uint64_t>(buffer.size(), length - done));
      SDM_ASSIGN_OR_RETURN(const absl::string_view bytes, file.Peek(values.size() * type.bytes));
      if (bytes.size() < values.size() * type.bytes) {
        return Refuse(file, "is cut short: it ends after ", line, " of ", lines,
                      lines_are_rows ? " rows" : " columns", "; copy or save it again");
      }
      type.classify(bytes.data(), values);
      packer.Add(values);
      if (packer.saw(kNotABit)) {
        const size_t bad = std::ranges::find(values, kNotABit) - values.begin();
        return Refuse(file, "holds ", type.value(&bytes[bad * type.bytes]), " at [",
                      lines_are_rows ? line : done + bad, ", ", lines_are_rows ? done + bad : line,
                      "], not 0, 1 or -1; cut grey values at a threshold, as in array >= 128, or "
                      "undo packing with numpy.unpackbits(array, axis=1)");
      }
      file.Skip(values.size() * type.bytes);
      done += values.size();
    }
  }
  if (packer.saw_zero_and_minus_one()) {
    return Refuse(file, "holds both 0 and -1; save bits as 0/1 or as -1/1, as in array > 0");
  }
  return std::move(packer).Finish(length);
}

client::BitRows Transposed(const client::BitRows& columns) {
  client::BitRows rows(columns.size(), columns.width());
  for (size_t row = 0; row < columns.width(); ++row) {
    for (size_t bit = 0; bit < rows.width(); ++bit) rows.Set(row, bit, columns.Get(bit, row));
  }
  return rows;
}

}  // namespace

absl::Status ReadNpyIntegers(InputFile& file, const NpyHeader& header, std::span<int64_t> out) {
  const ElementType* type = FindType(header.type);
  if (type == nullptr)
    return Refuse(file, "holds elements of type ", QuotedCell(header.type),
                  "; save integers, as in array.astype(int)");
  if (header.fortran_order && header.shape.size() > 1) {
    return Refuse(file, "is in Fortran order; save numpy.ascontiguousarray(array)");
  }
  SDM_ASSIGN_OR_RETURN(const absl::string_view bytes, file.Peek(out.size() * type->bytes));
  if (bytes.size() < out.size() * type->bytes)
    return Refuse(file, "is cut short; copy or save it again");
  if (const size_t whole = type->to_integers(bytes.data(), out); whole < out.size()) {
    return Refuse(file, "holds ", type->value(&bytes[whole * type->bytes]),
                  ", not a whole number; round it, as in array.round()");
  }
  file.Skip(out.size() * type->bytes);
  return absl::OkStatus();
}

absl::StatusOr<client::BitRows> ReadNpyBits(InputFile& file, bool vector_is_column) {
  SDM_ASSIGN_OR_RETURN(const NpyHeader header, ReadNpyHeader(file));
  const ElementType* type = FindType(header.type);
  if (type == nullptr) {
    return Refuse(file, "holds elements of type ", QuotedCell(header.type),
                  "; save booleans, integers or floats, as in array.astype(bool)");
  }
  if (header.shape.empty() || header.shape.size() > 2) {
    return Refuse(file, "has the shape ", header.ShapeText().substr(0, 80),
                  ", not (rows, bits); flatten each item, as in array.reshape(len(array), -1)");
  }
  uint64_t rows = header.shape.front();
  uint64_t width = header.shape.back();
  if (header.shape.size() == 1) (vector_is_column ? width : rows) = 1;
  if (rows == 0 || width == 0)
    return Refuse(file, "holds no bits: its shape is ", header.ShapeText());
  if (width > kMaxRowBits) {
    return Refuse(file, "has rows of ", width, " bits; the most is ", kMaxRowBits,
                  ", and the shape is read as (rows, bits)");
  }

  const bool by_row = !header.fortran_order;
  SDM_ASSIGN_OR_RETURN(client::BitRows lines, ReadLines(file, *type, by_row ? rows : width,
                                                        by_row ? width : rows, by_row));
  SDM_ASSIGN_OR_RETURN(const absl::string_view rest, file.Peek());
  if (!rest.empty()) {
    return Refuse(file, "goes on after its array of shape ", header.ShapeText(),
                  "; save one array a file, joining several with numpy.vstack");
  }
  if (by_row) return lines;
  return Transposed(lines);
}

}  // namespace sdm::cli
