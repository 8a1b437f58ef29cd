#include "server/cluster/etcd/etcd.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/status_macros.h"
#include "server/process/logging.h"

namespace sdm::server::cluster {
namespace {

namespace pb = etcdserverpb;

// An election takes about two seconds, but a call that was sent to the old leader hangs for seven.
constexpr absl::Duration kFirstTimeout = absl::Seconds(1);
constexpr absl::Duration kPatience = absl::Seconds(6);

}  // namespace

Etcd::Etcd(Settings settings) : settings_(std::move(settings)) {
  for (const std::string& endpoint : settings_.endpoints) {
    members_.push_back(Channel::To(endpoint, settings_.tls, /*ping=*/true));
  }
}

absl::Status Etcd::Try(Channel& member, const Message& request, Message& response,
                       absl::Duration timeout) {
  token_mutex_.lock();
  std::string token = token_;
  token_mutex_.unlock();
  if (token.empty() && !settings_.user.empty()) {
    pb::AuthenticateRequest login;
    login.set_name(settings_.user);
    login.set_password(settings_.password);
    pb::AuthenticateResponse granted;
    SDM_RETURN_IF_ERROR(member.Call(login, granted, {}, timeout));
    const MutexLock lock(token_mutex_);
    token = token_ = granted.token();
  }
  absl::Status status = member.Call(request, response, {"token", token}, timeout);
  // Tokens expire, and any change to etcd's users makes them out of date.
  if (!token.empty() && (absl::IsUnauthenticated(status) ||
                         absl::StrContains(status.message(), "auth store is old"))) {
    const MutexLock lock(token_mutex_);
    if (token_ == token) token_.clear();
    return absl::UnavailableError(status.message());
  }
  return status;
}

absl::StatusOr<size_t> Etcd::Call(const Message& request, Message& response) {
  const absl::Time give_up = absl::Now() + kPatience;
  const size_t first = preferred_;
  for (size_t tries = 0;; ++tries) {
    const size_t member = (first + tries) % members_.size();
    // Once all members have timed out, the cause is more likely load than a fault.
    const absl::Duration timeout = tries < members_.size() ? kFirstTimeout : 2 * kFirstTimeout;
    const absl::Status status = Try(*members_[member], request, response, timeout);
    if (status.ok()) {
      if (tries > 0) preferred_ = member;
      return tries + 1;
    }
    const std::string message = absl::StrCat("etcd: ", status.message());
    if (tries == 0 && (absl::IsInvalidArgument(status) || absl::IsPermissionDenied(status))) {
      return absl::FailedPreconditionError(message);
    }
    // Even a refusal for lack of space may come after the transaction was applied.
    if (!absl::IsUnavailable(status) || !retrying_ || absl::Now() > give_up) {
      return absl::UnavailableError(message);
    }
    if (tries + 1 >= members_.size()) members_[member]->Pause(absl::Milliseconds(50));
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

// It fails if another server has compacted further, and the next compaction makes up for a
// passing failure.
void Etcd::Compact(int64_t revision) {
  pb::CompactionRequest request;
  request.set_revision(revision);
  pb::Ignored response;
  if (const absl::Status status = Call(request, response).status();
      absl::IsFailedPrecondition(status)) {
    LogError(absl::StrCat("etcd will fill up, because it refuses to compact: ", status.message()));
  }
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
