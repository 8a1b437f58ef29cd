#pragma once

#include <string>

#include "absl/strings/str_cat.h"
#include "google/protobuf/descriptor.h"

namespace sdm {

// With this header a client asks that a read stay open for more requests, and the server agrees.
inline constexpr char kKeepOpenKey[] = "sdm-keep-open";

// The RPC that takes `request`, or null. Each RPC of the API has a request type of its own,
// declared in the same file, so the server and the client need no generated stubs.
inline const google::protobuf::MethodDescriptor* MethodFor(
    const google::protobuf::Descriptor& request) {
  const google::protobuf::FileDescriptor& file = *request.file();
  for (int s = 0; s < file.service_count(); ++s) {
    for (int m = 0; m < file.service(s)->method_count(); ++m) {
      if (file.service(s)->method(m)->input_type() == &request) return file.service(s)->method(m);
    }
  }
  return nullptr;
}

inline std::string MethodPath(const google::protobuf::MethodDescriptor& method) {
  return absl::StrCat("/", method.service()->full_name(), "/", method.name());
}

}  // namespace sdm
