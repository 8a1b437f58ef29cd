#include "server/storage/stored_message.h"

#include "absl/strings/str_cat.h"
#include "common/defaults.h"

namespace sdm::server {
namespace {

using google::protobuf::Message;

absl::Status Parse(absl::string_view bytes, Message& message, absl::StatusCode if_newer) {
  if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return absl::DataLossError(absl::StrCat("a ", message.GetTypeName(), " is damaged"));
  }
  const size_t whole = message.ByteSizeLong();
  message.DiscardUnknownFields();
  if (message.ByteSizeLong() == whole) return absl::OkStatus();
  return {if_newer,
          absl::StrCat("a ", message.GetTypeName(),
                       " holds something that this server does not know; use a newer sdm-server")};
}

}  // namespace

void PutMessage(const Message& message, StateWriter& out) {
  out.PutString(message.SerializeAsString());
}

absl::Status GetMessage(StateReader& in, Message& message) {
  const std::string bytes = in.GetString(kMaxMessageBytes);
  SDM_RETURN_IF_ERROR(in.status());
  return Parse(bytes, message, absl::StatusCode::kFailedPrecondition);
}

absl::Status ParseChange(absl::string_view bytes, Message& change) {
  SDM_RETURN_IF_ERROR(Parse(bytes, change, absl::StatusCode::kUnimplemented));
  if (change.GetReflection()->HasOneof(change, change.GetDescriptor()->oneof_decl(0))) {
    return absl::OkStatus();
  }
  return absl::DataLossError(absl::StrCat("a ", change.GetTypeName(), " holds no change"));
}

absl::Status AsDamage(const absl::Status& refusal) {
  if (!absl::IsInvalidArgument(refusal)) return refusal;
  return absl::DataLossError(absl::StrCat("the saved state is damaged: ", refusal.message()));
}

}  // namespace sdm::server
