#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"
#include "core/base/state_io.h"
#include "core/table/types/config.h"

namespace sdm::table {

// Numbers the categories of a column, or the classes of a label, in order of arrival. Each keeps
// the spelling that it first had.
class Dictionary {
 public:
  explicit Dictionary(NameKey key) : key_(key) {}

  NameKey name_key() const { return key_; }
  // `key` must tell apart all the names that the present one does.
  void SetKey(NameKey key);

  std::optional<uint32_t> Find(absl::string_view text) const;
  // `text` must be new.
  uint32_t Add(absl::string_view text);

  const std::vector<std::string>& names() const { return names_; }
  size_t size() const { return names_.size(); }

  // The RAM that one entry takes at most, and that all take.
  static size_t EntryBytes(absl::string_view text) { return 2 * text.size() + 256; }
  size_t Bytes() const { return bytes_; }

  void Save(StateWriter& out) const;
  void Load(StateReader& in, size_t max_size);

 private:
  NameKey key_;
  std::vector<std::string> names_;
  absl::flat_hash_map<std::string, uint32_t> index_by_key_;
  size_t bytes_ = 0;
};

}  // namespace sdm::table
