#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/base/random.h"
#include "core/binary/binary_memory.h"
#include "core/binary/recall.h"

// Unpacked rows for tests and benchmarks, and short ways to put them through a memory.
namespace sdm::test {

using Bits = std::vector<uint8_t>;  // One element a bit.
using Rows = std::vector<Bits>;

inline Rows RandomRows(size_t count, size_t width, Random& random, double density = 0.5) {
  Rows rows(count, Bits(width));
  for (Bits& row : rows) {
    for (uint8_t& bit : row) bit = random.Unit() < density ? 1 : 0;
  }
  return rows;
}

// Flips exactly `flips` bits of each row.
inline Rows Damaged(Rows rows, size_t flips, Random& random) {
  for (Bits& row : rows) {
    const Bits original = row;
    for (size_t done = 0; done < flips;) {
      const size_t bit = random.Below(row.size());
      if (row[bit] != original[bit]) continue;
      row[bit] ^= 1;
      ++done;
    }
  }
  return rows;
}

inline Bits Unpack(PackedRow row, size_t width) {
  Bits bits(width);
  for (size_t i = 0; i < width; ++i) bits[i] = (row[i / 8] >> (7 - i % 8)) & 1;
  return bits;
}

inline int Distance(const Bits& a, const Bits& b) {
  int distance = 0;
  for (size_t i = 0; i < a.size(); ++i) distance += a[i] ^ b[i];
  return distance;
}

// Owns the packed form of some rows.
class Packed {
 public:
  explicit Packed(const Rows& rows) : width_(rows.at(0).size()) {
    for (const Bits& row : rows) {
      for (size_t i = 0; i < width_; ++i) {
        if (i % 8 == 0) bytes_.push_back(0);
        bytes_.back() = static_cast<char>(bytes_.back() | row[i] << (7 - i % 8));
      }
    }
  }
  PackedRows view() const { return PackedRows::Check(bytes_, width_, "rows").value(); }

 private:
  size_t width_;
  std::string bytes_;
};

inline ThreadPool& SharedPool() {
  static ThreadPool pool(2);
  return pool;
}

inline std::unique_ptr<BinaryMemory> MakeMemory(const BinaryOptions& options,
                                                ThreadPool& pool = SharedPool()) {
  return BinaryMemory::Create(BinaryConfig::Resolve(options).value(), pool).value();
}

inline std::unique_ptr<BinaryMemory> MakeSeededMemory(const BinaryOptions& options,
                                                      const Rows& patterns) {
  return BinaryMemory::Create(BinaryConfig::Resolve(options, patterns.size()).value(), SharedPool(),
                              Packed(patterns).view())
      .value();
}

// Throws if the memory refuses.
inline void Write(BinaryMemory& memory, const Rows& addresses, const Rows& data,
                  size_t batch = 256) {
  for (size_t first = 0; first < addresses.size(); first += batch) {
    const size_t last = std::min(addresses.size(), first + batch);
    const Packed at(Rows(addresses.begin() + first, addresses.begin() + last));
    const Packed values(Rows(data.begin() + first, data.begin() + last));
    memory.Apply(memory.PlanWrite({at.view(), values.view()}, 0).value());
  }
}

template <typename Memory>
std::vector<Recollection> Read(const Memory& memory, const Rows& cues,
                               const RecallOptions& options = {}) {
  return Recall(memory, Packed(cues).view(), options).value();
}

template <typename Memory>
double MeanWrongBits(const Memory& memory, const Rows& cues, const Rows& truth,
                     const RecallOptions& options = {}) {
  const std::vector<Recollection> results = Read(memory, cues, options);
  double wrong = 0;
  for (size_t i = 0; i < truth.size(); ++i) {
    wrong += Distance(Unpack(results[i].data, truth[i].size()), truth[i]);
  }
  return wrong / static_cast<double>(truth.size());
}

inline Bits AddressOf(const BinaryMemory& memory, uint32_t location) {
  std::vector<uint8_t> row(PackedBytes(memory.config().address_bits));
  memory.addresses().GetAddress(location, row);
  return Unpack(row, memory.config().address_bits);
}

}  // namespace sdm::test
