#include "core/binary/counters/counter_store.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "absl/memory/memory.h"
#include "common/status_macros.h"

namespace sdm {
namespace {

constexpr uint32_t kEndMark = UINT32_MAX;

// The largest counter of that size. A packed row counts as one of bytes, whose slot it is sure of.
uint64_t CounterLimit(size_t counter_bytes) {
  return INT64_MAX >> (64 - 8 * std::max<size_t>(counter_bytes, 1));
}

// What a saved location has before its counters, which are never packed.
struct Record {
  // False at the end mark, and on an error.
  bool Load(StateReader& in, size_t data_bits) {
    constexpr uint64_t kWritesLimit = uint64_t{1} << 49;  // Keeps `ones` within 64 bits.
    location = in.Get<uint32_t>();
    if (location == kEndMark) return false;
    widenings = in.Get<uint8_t>();
    writes = in.Get<uint64_t>();
    ones = in.Get<uint64_t>();
    return in.Require(
        widenings <= 3 && writes > 0 && writes < kWritesLimit && ones <= writes * data_bits,
        "a location's record is out of range");
  }

  void Save(StateWriter& out) const {
    out.Put<uint32_t>(location);
    out.Put<uint8_t>(widenings);
    out.Put<uint64_t>(writes);
    out.Put<uint64_t>(ones);
  }

  uint32_t location;
  uint8_t widenings;  // A counter has 2 to this power of bytes.
  uint64_t writes;
  uint64_t ones;
};

}  // namespace

absl::StatusOr<std::unique_ptr<CounterStore>> CounterStore::Allocate(const BinaryConfig& config,
                                                                     uint32_t first) {
  SDM_ASSIGN_OR_RETURN(PageBuffer headers, PageBuffer::Allocate(config.locations * sizeof(Header)));
  SDM_ASSIGN_OR_RETURN(PageBuffer rows,
                       PageBuffer::Allocate(config.locations * PaddedLength(config.data_bits)));
  // The first free slots are taken a few at a time, by the busiest locations.
  rows.UseSmallPages(rows.size() / 2, rows.size() / 32);
  return absl::WrapUnique(new CounterStore(config, first, std::move(headers), std::move(rows)));
}

size_t CounterStore::BaseBytes(const BinaryConfig& config) {
  return config.locations * (sizeof(Header) + PaddedLength(config.data_bits));
}

CounterStore::CounterStore(const BinaryConfig& config, uint32_t first, PageBuffer header_pages,
                           PageBuffer slot_pages)
    : first_(first),
      locations_(config.locations),
      data_bits_(config.data_bits),
      length_(PaddedLength(config.data_bits)),
      header_pages_(std::move(header_pages)),
      slot_pages_(std::move(slot_pages)),
      headers_(header_pages_.As<Header>()),
      slots_(slot_pages_.As<int8_t>()),
      next_free_slot_(locations_ - locations_ / 2) {}

CounterStore::~CounterStore() {
  for (uint32_t location = 0; wide_bytes_ > 0; ++location) FreeWideRow(headers_[location]);
}

template <typename Visit>
void CounterStore::ForEach(std::span<const uint32_t> locations, const Visit& visit) const {
  constexpr size_t kAhead = 48;
  for (size_t i = 0; i < locations.size() + kAhead; ++i) {
    if (i < locations.size()) __builtin_prefetch(&headers_[locations[i]]);
    if (i >= kAhead) visit(locations[i - kAhead]);
  }
}

std::vector<StoredRow> CounterStore::WrittenRows(std::span<const uint32_t> locations) const {
  std::vector<StoredRow> rows;
  rows.reserve(locations.size());
  ForEach(locations, [&](uint32_t location) {
    if (writes(location) > 0) rows.push_back(row(location));
  });
  return rows;
}

bool CounterStore::MayWiden(uint64_t more_writes) const {
  return highest_bound_ + more_writes > CounterLimit(1);
}

size_t CounterStore::GrowthBound(uint32_t location, uint64_t more_writes) const {
  const Header& header = headers_[location];
  if (header.peak_bound + more_writes <= CounterLimit(header.counter_bytes)) return 0;
  const uint64_t peak =
      row(location).Visit([](auto counters) { return PeakMagnitude(CounterRow::Of(counters)); });
  const size_t bytes = CounterBytesFor(peak + more_writes);
  return bytes <= std::max<size_t>(header.counter_bytes, 1) ? 0 : length_ * bytes;
}

// The headers go first, so that the loop over the rows does nothing but fetch and add.
void CounterStore::Add(std::span<const uint32_t> locations, const Increment& increment) {
  const uint32_t weight = increment.weight;
  absl::InlinedVector<Update, 512> updates;
  uint32_t highest = 0;
  ForEach(locations, [&](uint32_t location) {
    Header& header = headers_[location];
    if (uint64_t{header.peak_bound} + weight > CounterLimit(header.counter_bytes))
      MakeRoom(location, weight);
    highest = std::max(highest, header.peak_bound += weight);
    header.writes += weight;
    header.ones += increment.ones * weight;
    updates.push_back({row(location).raw(), header.counter_bytes == 0 ? &header.packing : nullptr});
  });
  RaiseHighestBound(highest);
  std::vector<Update> widened;
  for (const size_t refused : AddToRows(updates, increment)) {
    const uint32_t location = locations[refused];
    row(location).Visit([&](auto counters) { Widen(location, CounterRow::Of(counters), 1); });
    widened.push_back({row(location).raw(), nullptr});
  }
  AddToRows(widened, increment);
}

// Steps mostly cancel, so the bound runs far ahead of the counters and is first made exact.
void CounterStore::MakeRoom(uint32_t location, uint32_t steps) {
  Header& header = headers_[location];
  row(location).Visit([&](auto counters) {
    header.peak_bound = PeakMagnitude(CounterRow::Of(counters));
    const size_t bytes = CounterBytesFor(uint64_t{header.peak_bound} + steps);
    if (bytes > header.counter_bytes) Widen(location, CounterRow::Of(counters), bytes);
  });
}

void CounterStore::Widen(uint32_t location, CounterRow counters, size_t counter_bytes) {
  Header& header = headers_[location];
  const Header before = header;
  if (counter_bytes > 1) {
    header.wide_row = ::operator new(length_* counter_bytes);
    wide_bytes_ += length_ * counter_bytes;
  } else if (header.slot == 0) {
    const uint32_t partner = location ^ 1;
    const bool is_shared = partner < locations_ && headers_[partner].slot == 0;
    header.slot = 1 + (is_shared ? next_free_slot_++ : location / 2);
  }
  header.counter_bytes = counter_bytes;
  counters.Visit([&](auto from) {
    row(location).raw().Visit([&](auto to) { std::copy(from.begin(), from.end(), to.begin()); });
  });
  FreeWideRow(before);
}

void CounterStore::Set(uint32_t location, uint64_t writes, std::span<const int64_t> counters) {
  int64_t peak = 0;
  int64_t doubled_ones = 0;
  for (const int64_t counter : counters) {
    peak = std::max(peak, std::abs(counter));
    doubled_ones += static_cast<int64_t>(writes) + counter;
  }
  std::vector<char> bytes(length_ * CounterBytesFor(peak));
  const CounterRow narrowed{bytes.data(), CounterBytesFor(peak), length_};
  narrowed.Visit([&](auto to) { std::ranges::copy(counters, to.begin()); });
  Fill(location, writes, doubled_ones / 2, narrowed);
}

void CounterStore::Fill(uint32_t location, uint64_t writes, uint64_t ones, CounterRow counters) {
  Header& header = headers_[location];
  const uint64_t peak = PeakMagnitude(counters);
  header.writes = writes;
  header.ones = ones;
  header.peak_bound = static_cast<uint32_t>(peak);
  RaiseHighestBound(peak);
  std::optional<Packing> packing;
  if (counters.counter_bytes == 1)
    packing =
        Pack(static_cast<int8_t*>(counters.counters), data_bits_, writes, row(location).cells);
  if (!packing) return Widen(location, counters, counters.counter_bytes);
  header.packing = *packing;
}

void CounterStore::FreeWideRow(const Header& header) {
  if (header.counter_bytes <= 1) return;
  ::operator delete(header.wide_row);
  wide_bytes_ -= length_ * header.counter_bytes;
}

void CounterStore::RaiseHighestBound(uint64_t bound) {
  uint64_t seen = highest_bound_;
  while (seen < bound && !highest_bound_.compare_exchange_weak(seen, bound)) {
  }
}

void CounterStore::Clear(uint32_t location) {
  Header& header = headers_[location];
  FreeWideRow(header);
  header = {.slot = header.slot};
  std::memset(row(location).cells, 0, length_ / 2);
}

void CounterStore::SaveLocation(uint32_t location, StateWriter& out) const {
  const StoredRow saved = row(location);
  if (saved.writes == 0) return;
  saved.Visit([&]<typename T>(std::span<T> counters) {
    Record{first_ + location, std::countr_zero(sizeof(T)), saved.writes, saved.ones}.Save(out);
    out.PutArray<T>(counters.first(data_bits_));
  });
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
  std::vector<char> bytes;
  for (Record record{}; record.Load(in, data_bits_);) {
    const auto [saved_location, widenings, writes, ones] = record;
    const uint32_t location = saved_location - first_;  // Wraps past the end if it is too low.
    if (!in.Require(saved_location - saved.first < saved.count &&
                        (location >= locations_ || headers_[location].writes == 0),
                    "a location's record is out of range")) {
      return;
    }
    bytes.assign(length_ << widenings, 0);
    in.GetArray<char>(std::span(bytes).first(data_bits_ << widenings));
    if (location >= locations_) continue;
    const CounterRow counters{bytes.data(), size_t{1} << widenings, length_};
    if (!in.Require(
            PeakMagnitude(counters) <= std::min(writes, CounterLimit(counters.counter_bytes)),
            "a counter exceeds its writes") ||
        !in.Allow(widenings > 0 ? bytes.size() : 0)) {
      return;
    }
    Fill(location, writes, ones, counters);
  }
}

}  // namespace sdm
