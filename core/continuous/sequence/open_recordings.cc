#include "core/continuous/sequence/open_recordings.h"

#include <algorithm>

#include "core/continuous/types/real_rows.h"

namespace sdm {

const Recording* OpenRecordings::Find(const std::string& name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : &found->second;
}

void OpenRecordings::Put(const std::string& name, Recording recording) {
  Close(name);
  std::vector<double>& tail = recording.tail;
  tail.erase(tail.begin(), tail.end() - std::min(tail.size(), cue_rows_ * columns_));
  tail.shrink_to_fit();
  recording.window.shrink_to_fit();
  values_ += tail.size() + recording.window.size();
  by_name_[name] = std::move(recording);
}

void OpenRecordings::Close(const std::string& name) {
  if (const auto closed = by_name_.extract(name)) {
    values_ -= closed.mapped().tail.size() + closed.mapped().window.size();
  }
}

void OpenRecordings::Save(StateWriter& out) const {
  out.Put<uint64_t>(by_name_.size());
  for (const auto& [name, recording] : by_name_) {
    out.PutString(name);
    for (const uint64_t count :
         {recording.rows, recording.number, recording.gap, recording.window.size() / columns_,
          recording.tail.size() / columns_}) {
      out.Put<uint64_t>(count);
    }
    out.PutArray<double>(recording.window);
    out.PutArray<double>(recording.tail);
  }
}

void OpenRecordings::Load(StateReader& in, uint32_t version) {
  const size_t row_bytes = columns_ * sizeof(double);
  const size_t count = in.GetSize(kMaxOpen, kOverhead);
  for (size_t i = 0; i < count && in.ok(); ++i) {
    const std::string name = in.GetString(kMaxNameBytes);
    Recording recording{.rows = in.Get<uint64_t>()};
    recording.number = in.Get<uint64_t>();
    if (version == 1) {
      // That was when it was last fed, and a window was all that it kept.
      recording.number = i;
      in.Allow(2 * history_ * row_bytes);
      recording.window.resize(std::min<uint64_t>(recording.rows, history_) * columns_);
      LoadReals(in, recording.window);
      recording.tail = recording.window;
    } else {
      recording.gap = in.Get<uint64_t>();
      recording.window.resize(in.GetSize(history_, row_bytes) * columns_);
      recording.tail.resize(in.GetSize(cue_rows_, row_bytes) * columns_);
      LoadReals(in, recording.window);
      LoadRealsOrMissing(in, recording.tail);
    }
    Put(name, std::move(recording));
  }
}

}  // namespace sdm
