#include "server/memory/request_window.h"

#include <algorithm>
#include <cassert>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/defaults.h"
#include "common/load_id.h"
#include "server/process/logging.h"

namespace sdm::server {
namespace {

constexpr size_t kForgottenLoadBytes = 32;
// Version 1 had recent entries alone, with nothing of their loads, and began with their count.
constexpr uint64_t kKnowsLoads = UINT64_MAX;

struct LoadStep {
  absl::string_view load;
  uint32_t index = 0;
  uint32_t birth = 0;  // 0 if a user chose the load's id.

  std::string IdBefore() const { return absl::StrCat(load, "/", index - 1); }
};

std::optional<LoadStep> ParseLoadStep(absl::string_view id) {
  id = AsRepeat(id);
  const size_t slash = id.rfind('/');
  if (slash == absl::string_view::npos) return std::nullopt;
  LoadStep step{.load = id.substr(0, slash)};
  const absl::string_view number = id.substr(slash + 1);
  if (!absl::SimpleAtoi(number, &step.index) || absl::AlphaNum(step.index).Piece() != number) {
    return std::nullopt;
  }
  absl::string_view rest = step.load;
  if (!absl::ConsumePrefix(&rest, kGeneratedLoadPrefix) || rest.size() != kLoadBirthDigits + 33 ||
      !absl::SimpleHexAtoi(rest.substr(0, kLoadBirthDigits), &step.birth)) {
    step.birth = 0;
  }
  return step;
}

}  // namespace

RequestWindow::Entry* RequestWindow::Lookup(absl::string_view id) const {
  const auto found = id.empty() ? by_id_.end() : by_id_.find(FingerprintOf(AsRepeat(id)));
  return found == by_id_.end() ? nullptr : found->second;
}

absl::StatusOr<std::optional<std::string>> RequestWindow::Find(const RequestKey& key) const {
  if (key.id.size() > kMaxIdBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("request_id has ", key.id.size(), " bytes; the limit is ", kMaxIdBytes));
  }
  const Entry* found = Lookup(key.id);
  if (found == nullptr) return std::nullopt;
  if (found->digest != key.digest) {
    return absl::InvalidArgumentError(absl::StrCat(
        "request_id ", Quoted(key.id),
        " was already used for a change with other content; give each change its own"));
  }
  return found->outcome;
}

absl::Status RequestWindow::CheckIsNew(absl::string_view id) const {
  const std::optional<LoadStep> step = ParseLoadStep(id);
  if (!step || AsRepeat(id) != id) return absl::OkStatus();
  if (step->birth == 0) {
    const auto found = forgotten_counts_.find(Checksum({step->load}));
    if (found == forgotten_counts_.end() || step->index >= found->second) return absl::OkStatus();
  } else if (step->birth > forgotten_birth_ ||
             (step->index > 0 && Lookup(step->IdBefore()) != nullptr)) {
    return absl::OkStatus();  // A load's changes are forgotten in their order.
  }
  return absl::FailedPreconditionError(absl::StrCat(
      "the load ", Quoted(step->load),
      " is too old to resume: the memory can no longer tell which of its rows went in. Send only "
      "the rows that are missing, under a new request id"));
}

void RequestWindow::Add(const RequestKey& key, std::string outcome) {
  if (key.id.empty()) return;
  assert(Lookup(key.id) == nullptr && "a change was applied twice");
  Entry entry{FingerprintOf(AsRepeat(key.id)), key.digest, std::move(outcome)};
  if (const std::optional<LoadStep> step = ParseLoadStep(key.id)) {
    if (step->birth == 0) entry.chosen_load = Checksum({step->load});
    entry.birth = step->birth;
    entry.index = step->index;
    entry.lasts = step->birth == 0 || step->index > 0;
    if (Entry* first = step->index == 1 ? Lookup(step->IdBefore()) : nullptr) first->lasts = true;
  }
  Push(std::move(entry), recent_);
  if (recent_.size() <= kCapacity) return;

  if (Entry& oldest = recent_.front(); oldest.lasts) {
    outcome_bytes_ -= oldest.outcome.size();
    Push(std::move(oldest), lasting_);
  } else {
    Forget(oldest);
  }
  recent_.pop_front();
  if (lasting_.size() <= kLoadCapacity) return;
  Forget(lasting_.front());
  lasting_.pop_front();
}

void RequestWindow::Push(Entry entry, std::deque<Entry>& to) {
  Entry& added = to.emplace_back(std::move(entry));
  by_id_[added.id] = &added;
  outcome_bytes_ += added.outcome.size();
}

void RequestWindow::Forget(const Entry& entry) {
  by_id_.erase(entry.id);
  outcome_bytes_ -= entry.outcome.size();
  forgotten_birth_ = std::max(forgotten_birth_, entry.birth);
  if (entry.chosen_load == 0) return;
  // Ids that only look like a load's, such as order/17, need not be numbered without gaps.
  if (entry.index == 0) forgotten_counts_.try_emplace(entry.chosen_load, 0);
  const auto found = forgotten_counts_.find(entry.chosen_load);
  if (found != forgotten_counts_.end() && found->second == entry.index) ++found->second;
}

size_t RequestWindow::Bytes() const {
  return (recent_.size() + lasting_.size()) * kEntryBytes + outcome_bytes_ +
         forgotten_counts_.size() * kForgottenLoadBytes;
}

void RequestWindow::Save(StateWriter& out) const {
  out.Put<uint64_t>(kKnowsLoads);
  for (const std::deque<Entry>* entries : {&recent_, &lasting_}) {
    out.Put<uint64_t>(entries->size());
    for (const Entry& entry : *entries) {
      out.PutArray<uint64_t>({{entry.id.first, entry.id.second, entry.digest}});
      out.PutString(entry.outcome);
      out.Put<uint64_t>(entry.chosen_load);
      out.PutArray<uint32_t>({{entry.birth, entry.index}});
      out.Put<uint8_t>(entry.lasts);
    }
  }
  out.Put<uint32_t>(forgotten_birth_);
  out.Put<uint64_t>(forgotten_counts_.size());
  for (const auto& [load, count] : forgotten_counts_) {
    out.Put<uint64_t>(load);
    out.Put<uint32_t>(count);
  }
}

void RequestWindow::Load(StateReader& in, absl::FunctionRef<std::string(std::string)> upgrade) {
  const auto first = in.Get<uint64_t>();
  const auto load_entries = [&](size_t count, std::deque<Entry>& to) {
    for (; count > 0 && in.ok(); --count) {
      // Braces evaluate from left to right.
      Entry entry{{in.Get<uint64_t>(), in.Get<uint64_t>()},
                  in.Get<uint64_t>(),
                  upgrade(in.GetString(kMaxMessageBytes))};
      if (first == kKnowsLoads) {
        entry.chosen_load = in.Get<uint64_t>();
        entry.birth = in.Get<uint32_t>();
        entry.index = in.Get<uint32_t>();
        entry.lasts = in.Get<uint8_t>() != 0;
      }
      Push(std::move(entry), to);
    }
  };
  if (first != kKnowsLoads) {
    if (in.Require(first <= kCapacity, "a length is out of range")) in.Allow(first * kEntryBytes);
    return load_entries(first, recent_);
  }
  load_entries(in.GetSize(kCapacity, kEntryBytes), recent_);
  load_entries(in.GetSize(kLoadCapacity, kEntryBytes), lasting_);
  forgotten_birth_ = in.Get<uint32_t>();
  for (size_t left = in.GetSize(UINT32_MAX, kForgottenLoadBytes); left > 0 && in.ok(); --left) {
    const auto load = in.Get<uint64_t>();
    forgotten_counts_[load] = in.Get<uint32_t>();
  }
}

}  // namespace sdm::server
