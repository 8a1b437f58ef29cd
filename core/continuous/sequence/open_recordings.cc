#include "core/continuous/sequence/open_recordings.h"

#include <algorithm>

#include "core/continuous/types/real_rows.h"

namespace sdm {

const Recording* OpenRecordings::Find(const std::string& name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : &found->second;
}

void OpenRecordings::Put(const std::string& name, Recording recording) {
  if (by_name_.size() == kMaxOpen && !by_name_.contains(name)) {
    by_name_.erase(std::ranges::min_element(
        by_name_, {}, [](const auto& entry) { return entry.second.last_fed; }));
  }
  recording.tail.shrink_to_fit();
  by_name_[name] = std::move(recording);
}

void OpenRecordings::Save(StateWriter& out) const {
  out.Put<uint64_t>(by_name_.size());
  for (const auto& [name, recording] : by_name_) {
    out.PutString(name);
    out.Put<uint64_t>(recording.rows);
    out.Put<uint64_t>(recording.last_fed);
    out.PutArray<double>(recording.tail);
  }
}

void OpenRecordings::Load(StateReader& in) {
  const size_t count = in.GetSize(kMaxOpen, BytesEach());
  for (size_t i = 0; i < count && in.ok(); ++i) {
    Recording& recording = by_name_[in.GetString(kMaxNameBytes)];
    recording.rows = in.Get<uint64_t>();
    recording.last_fed = in.Get<uint64_t>();
    recording.tail.resize(std::min<uint64_t>(recording.rows, history_) * columns_);
    LoadReals(in, recording.tail);
  }
}

}  // namespace sdm
