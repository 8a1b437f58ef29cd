#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace sdm::server {

// Each client's role may do all that those before it may. kNode stands apart: it is for the calls
// between the servers of a cluster.
enum class Role { kReadOnly, kReadWrite, kAdmin, kNode };

// The tokens that the server admits. It keeps only their hashes. With none, it admits everyone.
// Immutable once loaded, and so thread-safe.
class Tokens {
 public:
  // Takes tokens from `access_file`, unless empty, and from the environment.
  static absl::StatusOr<Tokens> Load(const std::string& access_file);
  // Takes the admin token in `file`. If there is no such file and a token is `required`, makes it.
  absl::Status AddGenerated(const std::filesystem::path& file, bool required);

  // Whether clients need no token.
  bool empty() const { return grants_.empty(); }

  // Call before any other thread uses this.
  void AdmitNodes(absl::string_view token);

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
  std::optional<std::array<unsigned char, 32>> node_header_hash_;
};

}  // namespace sdm::server
