#include "sdm/v1/continuous_service.pb.h"
#include "server/continuous/continuous_kinds.h"
#include "server/continuous/real_model.h"

namespace sdm::server {

using Hosted = RealModel<ContinuousMemory>;

// A change is a WriteContinuousRequest without its names, and its outcome is the response.
template <>
absl::StatusOr<PreparedChange> Hosted::Prepare(absl::string_view change, uint64_t /*rows_ahead*/) {
  const auto write = std::make_shared<v1::WriteContinuousRequest>();
  if (!write->ParseFromArray(change.data(), static_cast<int>(change.size()))) {
    return absl::DataLossError("the change is not a write");
  }
  const ContinuousBatch batch{SpanOf(write->addresses()), SpanOf(write->data()),
                              TemperatureOf(*write)};
  SDM_ASSIGN_OR_RETURN(const size_t rows, memory_.Check(batch));
  // The batch refers to the values of `write`.
  const auto apply = [this, write, batch, rows]() -> absl::StatusOr<std::string> {
    SDM_RETURN_IF_ERROR(memory_.Write(batch));
    v1::WriteContinuousResponse outcome;
    outcome.set_rows(rows);
    return outcome.SerializeAsString();
  };
  return PreparedChange{.rows = rows, .apply = apply};
}

const Kind kContinuousKind{.name = "continuous", .version = 1, .load = Hosted::Load};

namespace {

void DescribeConfig(const ContinuousConfig& config, v1::ContinuousMemory& out) {
  out.mutable_config()->set_address_width(config.address_width);
  out.mutable_config()->set_data_width(config.data_width);
  Describe(config, *out.mutable_config()->mutable_settings(), *out.mutable_learned());
}

absl::Status Create(Call& call, const v1::CreateContinuousMemoryRequest& request,
                    v1::CreateContinuousMemoryResponse& response) {
  SDM_ASSIGN_OR_RETURN(ContinuousConfig config, ToConfig(request.config().settings()));
  config.address_width = request.config().address_width();
  config.data_width = request.config().data_width();
  SDM_RETURN_IF_ERROR(config.Resolve());
  DescribeConfig(config, *response.mutable_continuous_memory());
  return call.Create(
      {.kind = kContinuousKind,
       .name = request.name(),
       .request_id = request.request_id(),
       .digest = DigestOf(request.config()),
       .bytes = WithCopy(ContinuousMemory::Bytes(config)),
       .validate_only = request.validate_only()},
      [&] { return Hosted::Host(ContinuousMemory::Create(config, call.pool())); },
      *response.mutable_continuous_memory()->mutable_memory());
}

absl::Status Get(Call& call, const v1::GetContinuousMemoryRequest& request,
                 v1::GetContinuousMemoryResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto hosted,
                       call.Find(kContinuousKind, request.name(), request.memory_id()));
  v1::ContinuousMemory& out = *response.mutable_continuous_memory();
  const auto model = hosted->Read<Hosted>();
  Describe(hosted, *out.mutable_memory());
  DescribeConfig(model->memory().config(), out);
  Describe(model->memory(), *out.mutable_learned());
  return absl::OkStatus();
}

absl::Status Write(Call& call, const v1::WriteContinuousRequest& request,
                   v1::WriteContinuousResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto hosted,
                       call.Find(kContinuousKind, request.name(), request.memory_id()));
  return call.Change(*hosted, request.request_id(), WithoutNames(request), response);
}

absl::Status Read(Call& call, const v1::ReadContinuousRequest& request,
                  v1::ReadContinuousResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto hosted,
                       call.Find(kContinuousKind, request.name(), request.memory_id()));
  SDM_ASSIGN_OR_RETURN(
      const ContinuousRecall recall,
      hosted->Read<Hosted>()->memory().Read(SpanOf(request.addresses()), call.cancelled()));
  Assign(recall.data, *response.mutable_data());
  Assign(recall.distances, *response.mutable_distances());
  return absl::OkStatus();
}

}  // namespace

void AddContinuousRoutes(Routes& routes) {
  routes.Add(Role::kReadWrite, Create);
  routes.Add(Role::kReadOnly, Get);
  routes.Add(Role::kReadWrite, Write);
  routes.Add(Role::kReadOnly, Read);
  routes.Add(Role::kReadOnly,
             ExportLocations<ContinuousMemory, kContinuousKind, v1::ExportContinuousMemoryRequest,
                             v1::ExportContinuousMemoryResponse>);
}

}  // namespace sdm::server
