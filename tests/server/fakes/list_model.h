#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "server/memory/model.h"

namespace sdm::server {

// A list of texts, which shows any change that is lost, doubled or out of order. Its changes are
// "add TEXT", "add-new TEXT", which refuses a text that it has, and "erase TEXT". The outcome of
// each is the list's new length.
class ListModel final : public Model {
 public:
  // Tests use these to stall or to take time. Set them while no memory is at work.
  static inline std::function<void()> during_apply;
  static inline std::function<void()> during_save;  // Once changes go on again.

  const std::vector<std::string>& items() const { return items_; }

  absl::StatusOr<std::string> Upgrade(absl::string_view change,
                                      uint32_t /*version*/) const override {
    return absl::StrCat("add ", change);  // Version 1 logged the bare text.
  }

  absl::StatusOr<PreparedChange> Prepare(absl::string_view change,
                                         uint64_t /*rows_ahead*/) override {
    const bool erases = absl::ConsumePrefix(&change, "erase ");
    const bool only_new = !erases && absl::ConsumePrefix(&change, "add-new ");
    if (!erases && !only_new && !absl::ConsumePrefix(&change, "add ")) {
      return absl::UnimplementedError("a newer server logged this change");
    }
    const auto check = [=, this] {
      const bool refused = only_new && std::ranges::count(items_, change) > 0;
      return refused ? absl::AlreadyExistsError(change) : absl::OkStatus();
    };
    if (absl::Status checked = check(); !checked.ok()) return checked;
    const auto apply = [=, this]() -> absl::StatusOr<std::string> {
      if (absl::Status checked = check(); !checked.ok()) return checked;
      if (during_apply) during_apply();
      if (erases) {
        std::erase(items_, change);
      } else {
        items_.emplace_back(change);
      }
      return absl::StrCat(items_.size());
    };
    return PreparedChange{
        .rows = 1, .growth_bytes = change.size(), .erases = erases, .apply = apply};
  }

  size_t Bytes() const override {
    size_t bytes = 0;
    for (const std::string& item : items_) bytes += item.size();
    return bytes;
  }

  std::function<void()> BeginSave(StateWriter& out) override {
    out.Put<uint64_t>(items_.size());
    return [items = items_, &out] {
      if (during_save) during_save();
      for (const std::string& item : items) out.PutString(item);
    };
  }

  static absl::StatusOr<std::unique_ptr<Model>> Load(StateReader& in, uint32_t /*version*/,
                                                     ThreadPool& /*pool*/) {
    auto list = std::make_unique<ListModel>();
    for (auto left = in.Get<uint64_t>(); left > 0 && in.ok(); --left) {
      list->items_.push_back(in.GetString(1 << 20));
    }
    return list;
  }

 private:
  std::vector<std::string> items_;
};

inline constexpr Kind kListKind{.name = "list", .version = 2, .load = ListModel::Load};

}  // namespace sdm::server
