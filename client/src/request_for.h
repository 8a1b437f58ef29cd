#pragma once

#include <string>

#include "common/random_id.h"
#include "common/status_macros.h"
#include "sdm/connection.h"
#include "sdm/v1/memory.pb.h"

// The requests and calls that every kind of memory makes alike.
namespace sdm::client {

// A request to whichever memory has this name.
template <typename Request>
Request RequestFor(const std::string& name) {
  Request request;
  request.set_name(name);
  return request;
}

// A request to this very memory, and never to a later one of its name.
template <typename Request>
Request RequestFor(const v1::Memory& memory) {
  auto request = RequestFor<Request>(memory.name());
  request.set_memory_id(memory.id());
  return request;
}

template <typename Request, typename Config>
Request CreateRequest(const std::string& name, const Config& config) {
  auto request = RequestFor<Request>(name);
  *request.mutable_config() = config;
  request.set_request_id(RandomId());
  return request;
}

// Makes a call, and returns the one field of its response that `field` gets.
template <typename Response, typename Field>
absl::StatusOr<Field> Fetch(const Connection& connection, const Connection::Message& request,
                            const Field& (Response::*field)() const) {
  Response response;
  SDM_RETURN_IF_ERROR(connection.Call(request, response));
  return (response.*field)();
}

}  // namespace sdm::client
