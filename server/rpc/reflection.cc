#include <set>

#include "google/protobuf/descriptor.pb.h"
#include "server/kinds.h"
#include "server/rpc/health.pb.h"
#include "server/rpc/reflection.pb.h"
#include "server/rpc/reflection_v1alpha.pb.h"

namespace sdm::server {
namespace {

using google::protobuf::FileDescriptor;

void AddWithImports(const FileDescriptor& file, std::set<const FileDescriptor*>& added, auto& out) {
  if (!added.insert(&file).second) return;
  google::protobuf::FileDescriptorProto described;
  file.CopyTo(&described);
  out.add_file_descriptor_proto(described.SerializeAsString());
  for (int i = 0; i < file.dependency_count(); ++i) AddWithImports(*file.dependency(i), added, out);
}

template <typename Request, typename Response>
Response Answer(const Request& request, const std::set<std::string>& services) {
  const auto& pool = *google::protobuf::DescriptorPool::generated_pool();
  const FileDescriptor* file =
      request.has_file_by_filename()
          ? pool.FindFileByName(request.file_by_filename())
          : pool.FindFileContainingSymbol(request.file_containing_symbol());
  Response response;
  response.set_valid_host(request.host());
  *response.mutable_original_request() = request;
  if (request.has_list_services()) {
    for (const std::string& name : services) {
      response.mutable_list_services_response()->add_service()->set_name(name);
    }
  } else if (request.has_all_extension_numbers_of_type()) {  // The API has no extensions.
    response.mutable_all_extension_numbers_response()->set_base_type_name(
        request.all_extension_numbers_of_type());
  } else if (file != nullptr) {
    std::set<const FileDescriptor*> added;
    AddWithImports(*file, added, *response.mutable_file_descriptor_response());
  } else {
    response.mutable_error_response()->set_error_code(
        static_cast<int>(absl::StatusCode::kNotFound));
    response.mutable_error_response()->set_error_message("the API has no such file or symbol");
  }
  return response;
}

template <typename Request, typename Response>
void AddVersion(Routes& routes, const std::set<std::string>& services) {
  routes.Add(Role::kReadOnly, Request::default_instance(), Response::default_instance(),
             [services](Call& call, const Message& first, Message& /*response*/) -> absl::Status {
               Request request = static_cast<const Request&>(first);
               for (bool arrived = true; arrived;) {
                 SDM_RETURN_IF_ERROR(call.Send(Answer<Request, Response>(request, services)));
                 SDM_ASSIGN_OR_RETURN(arrived, call.Receive(request));
               }
               return absl::OkStatus();
             });
}

}  // namespace

void AddReflectionRoutes(Routes& routes) {
  namespace current = grpc::reflection::v1;
  namespace older = grpc::reflection::v1alpha;
  std::set<std::string> services;
  for (const auto* request : {grpc::health::v1::HealthCheckRequest::descriptor(),
                              current::ServerReflectionRequest::descriptor(),
                              older::ServerReflectionRequest::descriptor()}) {
    services.insert(request->file()->service(0)->full_name());
  }
  for (const Route& route : routes.all()) services.insert(route.method->service()->full_name());
  AddVersion<current::ServerReflectionRequest, current::ServerReflectionResponse>(routes, services);
  AddVersion<older::ServerReflectionRequest, older::ServerReflectionResponse>(routes, services);
}

}  // namespace sdm::server
