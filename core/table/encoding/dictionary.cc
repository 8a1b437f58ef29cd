#include "core/table/encoding/dictionary.h"

namespace sdm::table {

void Dictionary::SetKey(NameKey key) {
  if (key == key_) return;
  key_ = key;
  index_by_key_.clear();
  for (uint32_t i = 0; i < names_.size(); ++i) index_by_key_.emplace(key_(names_[i]), i);
}

std::optional<uint32_t> Dictionary::Find(absl::string_view text) const {
  const auto found = index_by_key_.find(key_(text));
  if (found == index_by_key_.end()) return std::nullopt;
  return found->second;
}

uint32_t Dictionary::Add(absl::string_view text) {
  const auto index = static_cast<uint32_t>(names_.size());
  index_by_key_.emplace(key_(text), index);
  names_.emplace_back(text);
  bytes_ += EntryBytes(text);
  return index;
}

void Dictionary::Save(StateWriter& out) const {
  out.Put<uint64_t>(names_.size());
  for (const std::string& name : names_) out.PutString(name);
}

void Dictionary::Load(StateReader& in, size_t max_size) {
  const size_t size = in.GetSize(max_size, EntryBytes(""));
  for (size_t i = 0; i < size; ++i) {
    const std::string name = in.GetString(kMaxTextBytes);
    if (!in.Require(!name.empty() && !Find(name), "a name is empty or stands twice")) return;
    Add(name);
  }
}

}  // namespace sdm::table
