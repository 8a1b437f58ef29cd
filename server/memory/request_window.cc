#include "server/memory/request_window.h"

#include "absl/strings/str_cat.h"
#include "common/defaults.h"
#include "server/process/logging.h"

namespace sdm::server {

absl::StatusOr<std::optional<std::string>> RequestWindow::Find(const RequestKey& key) const {
  if (key.id.size() > kMaxIdBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("request_id has ", key.id.size(), " bytes; the limit is ", kMaxIdBytes));
  }
  const auto found = key.id.empty() ? by_id_.end() : by_id_.find(FingerprintOf(key.id));
  if (found == by_id_.end()) return std::nullopt;
  if (found->second->digest != key.digest) {
    return absl::InvalidArgumentError(absl::StrCat(
        "request_id ", Quoted(key.id),
        " was already used for a change with other content; give each change its own"));
  }
  return found->second->outcome;
}

void RequestWindow::Add(const RequestKey& key, std::string outcome) {
  if (!key.id.empty()) Push({FingerprintOf(key.id), key.digest, std::move(outcome)});
}

void RequestWindow::Push(Entry entry) {
  if (entries_.size() == kCapacity) {
    by_id_.erase(entries_.front().id);
    outcome_bytes_ -= entries_.front().outcome.size();
    entries_.pop_front();
  }
  const Entry& added = entries_.emplace_back(std::move(entry));
  by_id_[added.id] = &added;
  outcome_bytes_ += added.outcome.size();
}

void RequestWindow::Save(StateWriter& out) const {
  out.Put<uint64_t>(entries_.size());
  for (const Entry& entry : entries_) {
    out.PutArray<uint64_t>({{entry.id.first, entry.id.second, entry.digest}});
    out.PutString(entry.outcome);
  }
}

void RequestWindow::Load(StateReader& in, absl::FunctionRef<std::string(std::string)> upgrade) {
  for (size_t left = in.GetSize(kCapacity, kEntryBytes); left > 0 && in.ok(); --left) {
    // Braces evaluate from left to right.
    Push({{in.Get<uint64_t>(), in.Get<uint64_t>()},
          in.Get<uint64_t>(),
          upgrade(in.GetString(kMaxMessageBytes))});
  }
}

}  // namespace sdm::server
