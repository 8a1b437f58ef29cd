#include "server/rpc/tokens.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/random_id.h"
#include "common/status_macros.h"
#include "server/process/logging.h"
#include "server/storage/file.h"

namespace sdm::server {
namespace {

constexpr absl::string_view kScheme = "Bearer ";

struct RoleNames {
  Role role;
  const char* name;
  const char* variable;
};

constexpr RoleNames kRoles[] = {{Role::kReadOnly, "read-only", "SDM_READ_ONLY_TOKEN"},
                                {Role::kReadWrite, "read-write", "SDM_READ_WRITE_TOKEN"},
                                {Role::kAdmin, "admin", "SDM_ADMIN_TOKEN"}};

const char* NameOf(Role role) { return kRoles[static_cast<int>(role)].name; }

// Hashing first gives every comparison the same length.
std::array<unsigned char, SHA256_DIGEST_LENGTH> Hash(absl::string_view token) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> hash{};
  SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(), hash.data());
  return hash;
}

}  // namespace

absl::Status Tokens::Add(absl::string_view token, Role role, absl::string_view source) {
  constexpr size_t kMinLength = 12;  // Also rules out a role's name that has lost its token.
  if (token.size() < kMinLength || !std::ranges::all_of(token, absl::ascii_isgraph)) {
    return absl::InvalidArgumentError(
        absl::StrCat(source, ": a token needs at least ", kMinLength,
                     " ASCII characters and no space; `openssl rand -hex 16` makes one"));
  }
  grants_.push_back({Hash(token), role});
  return absl::OkStatus();
}

absl::Status Tokens::AddFile(const std::filesystem::path& path) {
  SDM_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path));
  int line_number = 0;
  for (const absl::string_view line :
       absl::StrSplit(absl::StripPrefix(text, "\xEF\xBB\xBF"), '\n')) {
    const std::string source = absl::StrCat(path.string(), ", line ", ++line_number);
    const std::vector<absl::string_view> words =
        absl::StrSplit(line, absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
    if (words.empty() || words[0][0] == '#') continue;
    const absl::string_view role_name = words.size() == 1 ? NameOf(Role::kAdmin) : words[0];
    const auto* role = std::ranges::find_if(kRoles, [&](const RoleNames& known) {
      return absl::EqualsIgnoreCase(known.name, role_name);
    });
    if (words.size() > 2 || role == std::end(kRoles)) {
      return absl::InvalidArgumentError(absl::StrCat(
          source, ": expected ROLE TOKEN, where ROLE is read-only, read-write or admin"));
    }
    SDM_RETURN_IF_ERROR(Add(words.back(), role->role, source));
  }
  if (empty()) return absl::InvalidArgumentError(absl::StrCat(path.string(), " holds no token"));
  return absl::OkStatus();
}

absl::StatusOr<Tokens> Tokens::Load(const std::string& access_file) {
  Tokens tokens;
  if (!access_file.empty()) SDM_RETURN_IF_ERROR(tokens.AddFile(access_file));
  for (const RoleNames& role : kRoles) {
    const char* token = std::getenv(role.variable);
    if (token == nullptr) continue;  // An empty one is refused, lest it turn the guard off.
    SDM_RETURN_IF_ERROR(tokens.Add(absl::StripAsciiWhitespace(token), role.role, role.variable));
  }
  if (tokens.empty() && std::getenv("SDM_TOKEN") != nullptr) {
    LogWarning("SDM_TOKEN is for clients, and is ignored; the server reads SDM_ADMIN_TOKEN");
  }
  return tokens;
}

absl::Status Tokens::AddGenerated(const std::filesystem::path& file, bool required) {
  std::error_code error;
  if (!std::filesystem::exists(file, error) && !error) {
    if (!required) return absl::OkStatus();
    SDM_RETURN_IF_ERROR(ReplaceFile(file, [](ByteSink& sink) {
      return sink.Append(absl::StrCat(RandomId(), RandomId(), "\n"));
    }));
  }
  SDM_RETURN_IF_ERROR(AddFile(file));
  LogInfo(absl::StrCat("clients need the admin token in ", file.string()));
  return absl::OkStatus();
}

void Tokens::AdmitNodes(absl::string_view token) {
  node_header_hash_ = Hash(absl::StrCat(kScheme, token));
}

absl::Status Tokens::Authorize(absl::string_view authorization, Role needed) const {
  if (needed == Role::kNode) {
    const auto hash = Hash(authorization);
    return node_header_hash_ &&
                   CRYPTO_memcmp(node_header_hash_->data(), hash.data(), hash.size()) == 0
               ? absl::OkStatus()
               : absl::UnauthenticatedError("this call is for the servers of this cluster alone");
  }
  if (empty()) return absl::OkStatus();
  if (!absl::StartsWithIgnoreCase(authorization, kScheme)) {
    return absl::UnauthenticatedError(
        "this server needs a token; set SDM_TOKEN, or send the header 'authorization: Bearer "
        "TOKEN'");
  }
  const auto hash = Hash(authorization.substr(kScheme.size()));
  std::optional<Role> granted;
  for (const Grant& grant : grants_) {
    if (CRYPTO_memcmp(grant.hash.data(), hash.data(), hash.size()) == 0) {
      granted = std::min(grant.role, granted.value_or(Role::kAdmin));
    }
  }
  if (!granted) return absl::UnauthenticatedError("the server does not know this token");
  if (*granted < needed) {
    return absl::PermissionDeniedError(absl::StrCat("this call needs the role ", NameOf(needed),
                                                    ", and the token is ", NameOf(*granted)));
  }
  return absl::OkStatus();
}

}  // namespace sdm::server
