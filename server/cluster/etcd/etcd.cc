#include "server/cluster/etcd/etcd.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/status_macros.h"

namespace sdm::server::cluster {
namespace {

namespace pb = etcdserverpb;

// An election takes about two seconds, but a call that was sent to the old leader hangs for seven.
constexpr absl::Duration kFirstTimeout = absl::Seconds(1);
constexpr absl::Duration kPatience = absl::Seconds(5);

bool Says(const absl::Status& status, absl::string_view words) {
  return absl::StrContains(status.message(), words);
}

// Whether any member would refuse alike. Other errors tell of one member, which may be a learner,
// overloaded or corrupt, and their codes differ between releases of etcd.
bool IsAboutRequest(const absl::Status& status) {
  return absl::IsInvalidArgument(status) || absl::IsPermissionDenied(status) ||
         absl::IsNotFound(status) || absl::IsOutOfRange(status) || IsEtcdFull(status);
}

}  // namespace

Etcd::Etcd(Settings settings) : settings_(std::move(settings)) {
  for (const std::string& endpoint : settings_.endpoints) {
    members_.push_back(Channel::To(endpoint, settings_.tls));
  }
}

absl::StatusOr<std::string> Etcd::Token(Channel& member, absl::Duration timeout) {
  if (settings_.user.empty()) return "";
  if (const MutexLock lock(token_mutex_); token_) return *token_;
  pb::AuthenticateRequest login;
  login.set_name(settings_.user);
  login.set_password(settings_.password);
  pb::AuthenticateResponse granted;
  absl::Status status = member.Call(login, granted, {}, timeout);
  if (!status.ok() && !Says(status, "authentication is not enabled")) return status;
  const MutexLock lock(token_mutex_);
  return token_.emplace(granted.token());
}

absl::Status Etcd::Try(Channel& member, const Message& request, Message& response,
                       absl::Duration timeout) {
  SDM_ASSIGN_OR_RETURN(const std::string token, Token(member, timeout));
  absl::Status status = member.Call(request, response, {"token", token}, timeout);
  // A token expires, and any change to etcd's users makes it out of date. Having none is out of
  // date once authentication is turned on.
  const bool must_log_in =
      token.empty() ? Says(status, "user name is empty") || absl::IsPermissionDenied(status)
                    : absl::IsUnauthenticated(status) || Says(status, "auth store is old");
  if (!must_log_in || settings_.user.empty()) return status;
  const MutexLock lock(token_mutex_);
  if (token_ == token) token_.reset();
  return absl::UnavailableError(status.message());
}

absl::StatusOr<size_t> Etcd::Call(const Message& request, Message& response) {
  std::unique_lock probe(probe_mutex_, std::defer_lock);
  if (unreachable_ && !probe.try_lock()) return absl::UnavailableError("etcd: no member answers");
  const absl::Time give_up = absl::Now() + kPatience;
  const uint64_t answers_before = answers_;
  const size_t first = preferred_;
  for (size_t tries = 1;; ++tries) {
    const size_t member = (first + tries - 1) % members_.size();
    // Once all members have timed out, the cause is more likely load than a fault.
    const bool all_failed = probe || tries > members_.size();
    const absl::Status status =
        Try(*members_[member], request, response, (all_failed ? 2 : 1) * kFirstTimeout);
    const bool answered = status.ok() || IsAboutRequest(status);
    if (answered) {
      ++answers_;
      unreachable_ = false;
      if (tries > 1) preferred_ = member;
    }
    if (status.ok()) return tries;
    const std::string message = absl::StrCat("etcd: ", status.message());
    if (absl::IsOutOfRange(status)) return absl::OutOfRangeError(message);
    if (tries == 1 && (absl::IsInvalidArgument(status) || absl::IsPermissionDenied(status))) {
      return absl::FailedPreconditionError(message);
    }
    if (probe && !answered) preferred_ = member + 1;
    const bool too_late = absl::Now() > give_up;
    if (too_late && answers_ == answers_before) unreachable_ = true;
    // Even a refusal for lack of space may come after the transaction was applied.
    if (answered || too_late || unreachable_ || !retrying_) return absl::UnavailableError(message);
    if (tries >= members_.size()) absl::SleepFor(absl::Milliseconds(50));
  }
}

absl::StatusOr<Result> Etcd::Run(const Transaction& transaction) {
  Result result;
  SDM_ASSIGN_OR_RETURN(const size_t tries, Call(transaction.request(), result.response));
  result.repeated = tries > 1;
  const pb::TxnRequest& request = transaction.request();
  if (result.response.responses_size() !=
      (result.succeeded() ? request.success_size() : request.failure_size())) {
    return absl::InternalError("etcd left out part of its answer");
  }
  return result;
}

absl::Status Etcd::Compact(int64_t revision) {
  pb::CompactionRequest request;
  request.set_revision(revision);
  pb::Ignored response;
  const absl::Status status = Call(request, response).status();
  return absl::IsOutOfRange(status) ? absl::OkStatus() : status;  // It is compacted further.
}

absl::StatusOr<int64_t> Etcd::GrantLease(absl::Duration life) {
  pb::LeaseGrantRequest request;
  request.set_ttl(absl::ToInt64Seconds(life));
  pb::LeaseResponse response;
  SDM_RETURN_IF_ERROR(Call(request, response).status());
  return response.id();
}

absl::Status Etcd::RenewLease(int64_t lease) {
  pb::LeaseKeepAliveRequest request;
  request.set_id(lease);
  pb::LeaseResponse response;
  return Call(request, response).status();
}

void Etcd::RevokeLease(int64_t lease) {
  pb::LeaseRevokeRequest request;
  request.set_id(lease);
  pb::Ignored response;
  Call(request, response).IgnoreError();  // It runs out by itself.
}

}  // namespace sdm::server::cluster
