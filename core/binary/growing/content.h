#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/strings/string_view.h"
#include "core/base/state_io.h"
#include "core/binary/kernels/counter_kernels.h"
#include "core/binary/types/packed_rows.h"

namespace sdm {

// What one location of a growing memory holds: its writes, its data and perhaps a key. Data that is
// the address takes no room, and any other single datum is bits. Only different data need counters.
//
// Methods that take an `address` need the location's own.
class Content {
 public:
  Content() = default;  // Vacant: it has no writes.
  static Content OfDatum(PackedRow address, PackedRow data, uint64_t writes, absl::string_view key);
  // No counter's magnitude may exceed `writes`.
  static Content OfCounters(PackedRow address, std::span<const int64_t> counters, uint64_t writes,
                            absl::string_view key);

  uint64_t writes() const { return writes_; }
  absl::string_view key() const {
    return {reinterpret_cast<const char*>(bytes_.get()) + data_bytes_, key_bytes_};
  }
  bool has_own_data() const { return form_ != Form::kAddress; }
  // The data of all its writes, or nothing if they differ.
  PackedRow Datum(PackedRow address) const;
  // Adds its counter for each data bit.
  void AddCounters(PackedRow address, std::span<int64_t> sums) const;
  // This content after `weight` more writes of `data`.
  Content With(PackedRow address, PackedRow data, size_t data_bits, uint32_t weight) const;

  // Its RAM beside sizeof(Content).
  size_t OwnedBytes() const { return OwnedBytes(data_bytes_ + key_bytes_); }
  // The same for one with so many bytes of data and key.
  static size_t OwnedBytes(size_t bytes);

  void Save(StateWriter& out) const;
  static Content Load(StateReader& in, size_t address_bits, size_t data_bits);

 private:
  // The values are stored.
  enum class Form : uint8_t { kAddress = 0, kBits = 1, kCounters = 2 };

  // Leaves the data for the caller to fill in.
  Content(Form form, size_t data_bytes, uint64_t writes, absl::string_view key);
  // They are as wide as `writes_` calls for.
  CounterRow counters() const;

  uint64_t writes_ = 0;
  std::unique_ptr<uint8_t[]> bytes_;  // The data, and then the key.
  uint32_t data_bytes_ = 0;
  uint16_t key_bytes_ = 0;
  Form form_ = Form::kAddress;
};

}  // namespace sdm
