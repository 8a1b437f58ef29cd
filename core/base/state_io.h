#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

// How models save and load their state, without knowing where the bytes go.
namespace sdm {

static_assert(std::endian::native == std::endian::little, "saved state is little-endian");

// A type for which every bit pattern is a value, which rules out bool and enums.
template <typename T>
concept PlainNumber = std::is_arithmetic_v<T> && !std::is_same_v<std::remove_cv_t<T>, bool>;

class ByteSink {
 public:
  virtual ~ByteSink() = default;
  virtual absl::Status Append(absl::string_view bytes) = 0;
};

class ByteSource {
 public:
  virtual ~ByteSource() = default;
  // Fills all of `out`, or fails.
  virtual absl::Status Read(std::span<char> out) = 0;
};

class StringSink final : public ByteSink {
 public:
  absl::Status Append(absl::string_view bytes) override;
  std::string& bytes() { return bytes_; }

 private:
  std::string bytes_;
};

// Reads from `bytes`, which must outlive it.
class StringSource final : public ByteSource {
 public:
  explicit StringSource(absl::string_view bytes) : rest_(bytes) {}
  absl::Status Read(std::span<char> out) override;

 private:
  absl::string_view rest_;
};

// After the first error every call does nothing, so callers check status() once, at the end.
class StateWriter {
 public:
  explicit StateWriter(ByteSink& sink) : sink_(sink) {}

  // Name the type at the call, as in Put<uint32_t>(n): it is part of the format.
  template <PlainNumber T>
  void Put(std::type_identity_t<T> value) {
    PutArray<T>({&value, 1});
  }
  // The values alone, without their count.
  template <PlainNumber T>
  void PutArray(std::span<const T> values) {
    PutBytes({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
  }
  template <PlainNumber T>
  void PutVector(const std::vector<T>& values) {
    Put<uint64_t>(values.size());
    PutArray<T>(values);
  }
  void PutString(absl::string_view text);
  void PutBytes(absl::string_view bytes);

  const absl::Status& status() const { return status_; }

 private:
  ByteSink& sink_;
  absl::Status status_;
};

// After the first error every call gives zeros or nothing. The bytes may come from a user's
// backup: a loader checks each size and index before it relies on it.
class StateReader {
 public:
  // Asked before each large allocation, with its size in bytes. An error stops the load.
  using Allowance = std::function<absl::Status(size_t)>;

  explicit StateReader(ByteSource& source, Allowance allowance = nullptr)
      : source_(source), allowance_(std::move(allowance)) {}

  template <PlainNumber T>
  T Get() {
    T value{};
    GetArray<T>({&value, 1});
    return value;
  }
  template <PlainNumber T>
  void GetArray(std::span<T> out) {
    GetBytes({reinterpret_cast<char*>(out.data()), out.size_bytes()});
  }
  template <PlainNumber T>
  std::vector<T> GetVector(size_t max_size) {
    std::vector<T> values(GetSize(max_size, sizeof(T)));
    GetArray<T>(values);
    return values;
  }
  std::string GetString(size_t max_size);
  // Reads a count of at most `max_size`, and asks the allowance for `item_bytes` each.
  size_t GetSize(size_t max_size, size_t item_bytes);

  // Whether the loader may allocate `bytes` more.
  bool Allow(size_t bytes);
  // Fails the load with DATA_LOSS unless `condition` holds. Returns ok().
  bool Require(bool condition, absl::string_view what_is_wrong);

  bool ok() const { return status_.ok(); }
  const absl::Status& status() const { return status_; }

 private:
  void GetBytes(std::span<char> out);

  ByteSource& source_;
  Allowance allowance_;
  absl::Status status_;
};

}  // namespace sdm
