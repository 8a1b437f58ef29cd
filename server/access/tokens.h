#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace sdm::server {

// Each role may do all that those before it may.
enum class Role { kReadOnly, kReadWrite, kAdmin };

// The tokens that the server admits. It keeps only their hashes. With none, it admits everyone.
// Immutable once loaded, and so thread-safe.
class Tokens {
 public:
  // Takes tokens from `token_file`, unless empty, and from the environment. If there is none and
  // one is `required`, uses the one in `generated_file`, which it makes at the first start.
  static absl::StatusOr<Tokens> Load(const std::string& token_file, bool required,
                                     const std::filesystem::path& generated_file);

  bool empty() const { return grants_.empty(); }

  // `authorization` is the value of a call's header of that name: "Bearer TOKEN".
  absl::Status Authorize(absl::string_view authorization, Role needed) const;

 private:
  struct Grant {
    std::array<unsigned char, 32> hash;
    Role role;
  };

  // Errors name `source`, and never the token.
  absl::Status Add(absl::string_view token, Role role, absl::string_view source);
  absl::Status AddFile(const std::filesystem::path& path);

  std::vector<Grant> grants_;
};

}  // namespace sdm::server
