#pragma once

#include <span>
#include <vector>

#include "core/base/state_io.h"
#include "core/binary/addresses/address_space.h"
#include "core/binary/config.h"
#include "core/binary/counters/counter_store.h"
#include "core/binary/counters/write_totals.h"

namespace sdm {

// Rogers' genetic rule: now and then, a location that predicts badly gives way to a cross of two
// that predict well. It uses integer arithmetic alone, so a replay gives the same addresses.
class Evolution {
 public:
  struct Write {
    PackedRow address;
    PackedRow data;
    std::span<const uint32_t> selected;
  };
  struct Offspring {
    uint32_t location;
    std::vector<uint8_t> address;
  };

  // `config` must outlive this.
  explicit Evolution(const BinaryConfig& config) : config_(config) {}
  static size_t Bytes(const BinaryConfig& config);

  // Called once `write` is in the counters and totals. Returns the locations to clear and move.
  std::vector<Offspring> AfterWrite(const Write& write, const AddressSpace& addresses,
                                    const CounterStore& counters, const WriteTotals& totals);

  void Save(StateWriter& out) const;
  void Load(StateReader& in);

 private:
  const BinaryConfig& config_;
};

}  // namespace sdm
