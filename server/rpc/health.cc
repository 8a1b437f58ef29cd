#include "server/rpc/health.h"

#include "absl/strings/str_cat.h"
#include "server/process/logging.h"

namespace sdm::server {

Health::Health(const Routes& routes, const Registry& registry) : registry_(registry) {
  for (const Route& route : routes.all()) services_.insert(route.method->service()->full_name());
}

Health::Response::ServingStatus Health::StatusOf(const std::string& service) const {
  if (service == kLiveness) return Response::SERVING;
  if (!services_.contains(service)) return Response::SERVICE_UNKNOWN;
  const MutexLock lock(mutex_);
  return registry_.IsReady() && !stopping_ ? Response::SERVING : Response::NOT_SERVING;
}

absl::StatusOr<Health::Response> Health::Check(const Request& request) const {
  Response response;
  response.set_status(StatusOf(request.service()));
  if (response.status() != Response::SERVICE_UNKNOWN) return response;
  return absl::NotFoundError(absl::StrCat("there is no service named ", Quoted(request.service())));
}

absl::Status Health::Watch(Call& call) {
  const MutexLock lock(mutex_);
  // With this code alone, the standard has a client go on using the server.
  if (watchers_ == kMaxWatchers) {
    return absl::UnimplementedError("the server has its limit of watchers; poll with Check");
  }
  ++watchers_;
  mutex_.unlock();
  absl::Status status = Follow(call);
  mutex_.lock();
  --watchers_;
  return status;
}

absl::Status Health::Follow(Call& call) {
  Request request;
  SDM_ASSIGN_OR_RETURN(const bool arrived, call.Receive(request));
  if (!arrived) return absl::InvalidArgumentError("the stream held no request");
  Response sent;
  for (bool stopping = false; !call.Cancelled();) {
    if (const auto status = StatusOf(request.service()); status != sent.status()) {
      sent.set_status(status);
      SDM_RETURN_IF_ERROR(call.Send(sent));
    }
    if (stopping) return absl::UnavailableError("it is stopping");
    const MutexLock lock(mutex_);
    if (!stopping_) stopped_.WaitFor(mutex_, std::chrono::milliseconds(250));
    stopping = stopping_;
  }
  return absl::CancelledError("the client has gone");
}

void Health::Stop() {
  const MutexLock lock(mutex_);
  stopping_ = true;
  stopped_.NotifyAll();
}

}  // namespace sdm::server
