#pragma once

#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/string_view.h"

namespace sdm {

// Equal for names that differ only in letter case, spaces, hyphens, underscores and dots.
inline std::string LooseName(absl::string_view name) {
  std::string loose = absl::AsciiStrToLower(name);
  std::erase_if(loose, [](char c) { return c == ' ' || c == '-' || c == '_' || c == '.'; });
  return loose;
}

// Numbers columns in the order in which they are added, and finds them by name. Not thread-safe.
class ColumnNames {
 public:
  // False if the name is taken.
  bool Add(absl::string_view name) {
    loose_.clear();
    return exact_.emplace(name, static_cast<int>(exact_.size())).second;
  }

  std::optional<int> FindExactly(absl::string_view name) const {
    const auto found = exact_.find(name);
    return found == exact_.end() ? std::nullopt : std::optional(found->second);
  }

  // The column of that name, or else the only one that is loosely the same.
  std::optional<int> Find(absl::string_view name) const {
    if (const std::optional<int> column = FindExactly(name)) return column;
    if (loose_.empty()) {
      for (const auto& [known, column] : exact_) {
        const auto [entry, is_new] = loose_.emplace(LooseName(known), column);
        if (!is_new) entry->second = std::nullopt;
      }
    }
    const auto found = loose_.find(LooseName(name));
    return found == loose_.end() ? std::nullopt : found->second;
  }

 private:
  absl::flat_hash_map<std::string, int> exact_;
  // Filled when it is first needed. It has no column for a name that several share.
  mutable absl::flat_hash_map<std::string, std::optional<int>> loose_;
};

}  // namespace sdm
