#include "core/binary/counters/counter_store.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "absl/memory/memory.h"
#include "common/status_macros.h"

namespace sdm {
namespace {

constexpr uint8_t kMaxWidenings = 3;
constexpr uint64_t kCounterLimit[] = {INT8_MAX, INT16_MAX, INT32_MAX, INT64_MAX};
constexpr uint32_t kEndMark = UINT32_MAX;

uint8_t WideningsFor(uint64_t magnitude) { return std::countr_zero(CounterBytesFor(magnitude)); }

// What a saved location has before its counters.
struct Record {
  // False at the end mark, and on an error.
  bool Load(StateReader& in, size_t data_bits) {
    constexpr uint64_t kWritesLimit = uint64_t{1} << 49;  // Keeps `ones` within 64 bits.
    location = in.Get<uint32_t>();
    if (location == kEndMark) return false;
    widenings = in.Get<uint8_t>();
    writes = in.Get<uint64_t>();
    ones = in.Get<uint64_t>();
    return in.Require(widenings <= kMaxWidenings && writes > 0 && writes < kWritesLimit &&
                          ones <= writes * data_bits,
                      "a location's record is out of range");
  }

  void Save(StateWriter& out) const {
    out.Put<uint32_t>(location);
    out.Put<uint8_t>(widenings);
    out.Put<uint64_t>(writes);
    out.Put<uint64_t>(ones);
  }

  uint32_t location;
  uint8_t widenings;
  uint64_t writes;
  uint64_t ones;
};

}  // namespace

Increment::Increment(PackedRow data, size_t bits, uint32_t times)
    : steps(PaddedLength(bits)), ones(CountOnes(data)), weight(times) {
  for (size_t bit = 0; bit < bits; ++bit) {
    steps[bit] = static_cast<int8_t>(2 * static_cast<int>(GetBit(data, bit)) - 1);
  }
}

absl::StatusOr<std::unique_ptr<CounterStore>> CounterStore::Allocate(const BinaryConfig& config,
                                                                     uint32_t first) {
  SDM_ASSIGN_OR_RETURN(PageBuffer headers, PageBuffer::Allocate(config.locations * sizeof(Header)));
  SDM_ASSIGN_OR_RETURN(PageBuffer rows,
                       PageBuffer::Allocate(config.locations * PaddedLength(config.data_bits)));
  return absl::WrapUnique(new CounterStore(config, first, std::move(headers), std::move(rows)));
}

size_t CounterStore::BaseBytes(const BinaryConfig& config) {
  return config.locations * (sizeof(Header) + PaddedLength(config.data_bits));
}

CounterStore::CounterStore(const BinaryConfig& config, uint32_t first, PageBuffer header_pages,
                           PageBuffer narrow_pages)
    : first_(first),
      locations_(config.locations),
      data_bits_(config.data_bits),
      length_(PaddedLength(config.data_bits)),
      header_pages_(std::move(header_pages)),
      narrow_pages_(std::move(narrow_pages)),
      headers_(header_pages_.As<Header>()),
      narrow_rows_(narrow_pages_.As<int8_t>()) {}

CounterStore::~CounterStore() {
  for (uint32_t location = 0; wide_bytes_ > 0; ++location) FreeWideRow(headers_[location]);
}

bool CounterStore::MayWiden(uint64_t more_writes) const {
  return highest_bound_ + more_writes > kCounterLimit[0];
}

size_t CounterStore::GrowthBound(uint32_t location, uint64_t more_writes) const {
  const Header& header = headers_[location];
  if (header.peak_bound + more_writes <= kCounterLimit[header.widenings]) return 0;
  const uint8_t widenings = WideningsFor(PeakMagnitude(row(location)) + more_writes);
  return widenings <= header.widenings ? 0 : length_ << widenings;
}

void CounterStore::Add(std::span<const uint32_t> locations, const Increment& increment) {
  constexpr size_t kAhead = 4;
  const uint64_t weight = increment.weight;
  uint64_t highest = 0;
  for (size_t i = 0; i < locations.size(); ++i) {
    const uint32_t upcoming = locations[std::min(i + kAhead, locations.size() - 1)];
    PrefetchHeader(locations[std::min(i + 4 * kAhead, locations.size() - 1)]);
    Header& header = headers_[locations[i]];
    if (header.widenings < kMaxWidenings) {
      if (header.peak_bound + weight > kCounterLimit[header.widenings])
        MakeRoom(locations[i], weight);
      highest = std::max<uint64_t>(highest, header.peak_bound += weight);
    }
    header.writes += weight;
    header.ones += increment.ones * weight;
    if (weight == 1) {
      AddSteps(row(locations[i]), increment.steps.data(), NarrowRow(upcoming));
    } else {
      AddStepsTimes(row(locations[i]), increment.steps.data(), weight);
    }
  }
  RaiseHighestBound(highest);
}

// Steps mostly cancel, so the bound runs far ahead of the counters and is first made exact.
void CounterStore::MakeRoom(uint32_t location, uint32_t steps) {
  Header& header = headers_[location];
  header.peak_bound = PeakMagnitude(row(location));
  const uint8_t widenings = WideningsFor(uint64_t{header.peak_bound} + steps);
  if (widenings > header.widenings) Widen(location, widenings);
}

void CounterStore::Set(uint32_t location, uint64_t writes, std::span<const int64_t> counters) {
  int64_t peak = 0;
  int64_t doubled_ones = 0;
  for (const int64_t counter : counters) {
    peak = std::max(peak, std::abs(counter));
    doubled_ones += static_cast<int64_t>(writes) + counter;
  }
  if (WideningsFor(peak) > 0) Widen(location, WideningsFor(peak));
  row(location).Visit([&](auto to) { std::ranges::copy(counters, to.begin()); });
  Header& header = headers_[location];
  header.writes = writes;
  header.ones = doubled_ones / 2;
  header.peak_bound = static_cast<uint32_t>(peak);
  RaiseHighestBound(peak);
}

void CounterStore::Widen(uint32_t location, uint8_t widenings) {
  const CounterRow wider{::operator new(length_ << widenings), size_t{1} << widenings, length_};
  row(location).Visit([&](auto from) {
    wider.Visit([&](auto to) { std::copy(from.begin(), from.end(), to.begin()); });
  });
  Header& header = headers_[location];
  FreeWideRow(header);
  header.wide_row = wider.counters;
  header.widenings = widenings;
  wide_bytes_ += length_ << widenings;
}

void CounterStore::FreeWideRow(Header& header) {
  if (header.wide_row == nullptr) return;
  ::operator delete(header.wide_row);
  wide_bytes_ -= length_ << header.widenings;
}

void CounterStore::RaiseHighestBound(uint64_t bound) {
  uint64_t seen = highest_bound_;
  while (seen < bound && !highest_bound_.compare_exchange_weak(seen, bound)) {
  }
}

void CounterStore::Clear(uint32_t location) {
  FreeWideRow(headers_[location]);
  headers_[location] = {};
  std::memset(NarrowRow(location), 0, length_);
}

void CounterStore::SaveLocation(uint32_t location, StateWriter& out) const {
  const Header& header = headers_[location];
  if (header.writes == 0) return;
  Record{first_ + location, header.widenings, header.writes, header.ones}.Save(out);
  out.PutBytes({static_cast<const char*>(row(location).counters), data_bits_ << header.widenings});
}

void CounterStore::SaveEnd(StateWriter& out) { out.Put<uint32_t>(kEndMark); }

void CounterStore::CopyRecords(StateReader& in, size_t data_bits, StateWriter& out) {
  std::vector<char> counters;
  for (Record record{}; out.status().ok() && record.Load(in, data_bits);) {
    counters.resize(data_bits << record.widenings);
    in.GetArray<char>(counters);
    record.Save(out);
    out.PutArray<char>(counters);
  }
}

void CounterStore::Load(StateReader& in, LocationRange saved) {
  std::vector<char> passed_over;
  for (Record record{}; record.Load(in, data_bits_);) {
    const auto [saved_location, widenings, writes, ones] = record;
    const uint32_t location = saved_location - first_;  // Wraps past the end if it is too low.
    if (!in.Require(saved_location - saved.first < saved.count &&
                        (location >= locations_ || headers_[location].writes == 0),
                    "a location's record is out of range")) {
      return;
    }
    if (location >= locations_) {
      passed_over.resize(data_bits_ << widenings);
      in.GetArray<char>(passed_over);
      continue;
    }
    if (widenings > 0) {
      if (!in.Allow(length_ << widenings)) return;
      Widen(location, widenings);
    }
    in.GetArray<char>({static_cast<char*>(row(location).counters), data_bits_ << widenings});
    const uint64_t peak = PeakMagnitude(row(location));
    in.Require(peak <= std::min(writes, kCounterLimit[widenings]), "a counter exceeds its writes");
    Header& header = headers_[location];
    header.writes = writes;
    header.ones = ones;
    header.peak_bound = static_cast<uint32_t>(peak);
    RaiseHighestBound(peak);
  }
}

}  // namespace sdm
