#include "internal/continuous.pb.h"
#include "server/continuous/real_kinds.h"
#include "server/migration/version_1.h"
#include "server/storage/stored_message.h"

namespace sdm::server {
namespace {

// Not resolved.
absl::StatusOr<ContinuousConfig> FromMessage(const v1::ContinuousConfig& message) {
  SDM_ASSIGN_OR_RETURN(ContinuousConfig config, ToConfig(message.settings()));
  config.address_width = message.address_width();
  config.data_width = message.data_width();
  return config;
}

v1::ContinuousConfig ToMessage(const ContinuousConfig& config) {
  v1::ContinuousConfig message;
  message.set_address_width(config.address_width);
  message.set_data_width(config.data_width);
  Describe(config, *message.mutable_settings());
  return message;
}

class ContinuousModel final : public Model {
 public:
  static constexpr const Kind& kKind = kContinuousKind;

  explicit ContinuousModel(ContinuousMemory memory) : memory_(std::move(memory)) {}

  const ContinuousMemory& memory() const { return memory_; }
  size_t Bytes() const override { return memory_.Bytes(); }

  void Describe(v1::ContinuousMemory& out) const {
    *out.mutable_config() = ToMessage(memory_.config());
    server::Describe(memory_, *out.mutable_learned());
  }

  absl::StatusOr<std::string> Upgrade(absl::string_view change,
                                      uint32_t /*version*/) const override {
    return version_1::UpgradeContinuousChange(change);
  }

  absl::StatusOr<PreparedChange> Prepare(absl::string_view change,
                                         uint64_t /*rows_ahead*/) override {
    SDM_ASSIGN_OR_RETURN(const auto parsed, ParseChange<stored::ContinuousChange>(change));
    const v1::WriteContinuousRequest& write = parsed->write();
    const ContinuousBatch batch{SpanOf(write.addresses()), SpanOf(write.data()),
                                TemperatureOf(write)};
    SDM_ASSIGN_OR_RETURN(const size_t rows, memory_.Check(batch));
    // The batch refers to the values of `parsed`.
    const auto apply = [this, parsed, batch, rows]() -> absl::StatusOr<std::string> {
      constexpr size_t kMostNamed = 16;
      std::vector<size_t> wild;
      SDM_RETURN_IF_ERROR(memory_.Write(batch, &wild));
      wild.resize(std::min(wild.size(), kMostNamed));
      v1::WriteContinuousResponse outcome;
      outcome.set_rows(rows);
      for (const size_t row : wild) outcome.add_wild_rows(row);
      return outcome.SerializeAsString();
    };
    return PreparedChange{.rows = rows, .apply = apply};
  }

  std::function<void()> BeginSave(StateWriter& out) override {
    stored::ContinuousSettings settings;
    *settings.mutable_config() = ToMessage(memory_.config());
    PutMessage(settings, out);
    memory_.Save(out);
    return [] {};
  }

 private:
  ContinuousMemory memory_;
};

absl::StatusOr<std::unique_ptr<Model>> Load(StateReader& in, uint32_t version, ThreadPool& pool) {
  stored::ContinuousSettings settings;
  if (version > 1) SDM_RETURN_IF_ERROR(GetMessage(in, settings));
  const absl::StatusOr<ContinuousConfig> config =
      version == 1 ? version_1::ReadContinuousConfig(in) : FromMessage(settings.config());
  SDM_RETURN_IF_ERROR(AsDamage(config.status()));
  SDM_ASSIGN_OR_RETURN(ContinuousMemory memory, ContinuousMemory::Load(*config, in, pool, version));
  return std::make_unique<ContinuousModel>(std::move(memory));
}

absl::StatusOr<ModelPlan> Plan(const v1::ContinuousConfig& given, v1::ContinuousMemory& out) {
  SDM_ASSIGN_OR_RETURN(ContinuousConfig config, FromMessage(given));
  SDM_RETURN_IF_ERROR(config.Resolve());
  *out.mutable_config() = ToMessage(config);
  out.mutable_learned()->set_max_call_rows(ContinuousMemory::MaxBatchRows(config));
  const auto build = [config](ThreadPool& pool) -> absl::StatusOr<std::unique_ptr<Model>> {
    SDM_ASSIGN_OR_RETURN(ContinuousMemory memory, ContinuousMemory::Create(config, pool));
    return std::make_unique<ContinuousModel>(std::move(memory));
  };
  return ModelPlan{ContinuousMemory::Bytes(config), build};
}

absl::Status Write(Call& call, const v1::WriteContinuousRequest& request,
                   v1::WriteContinuousResponse& response) {
  stored::ContinuousChange change;
  *change.mutable_write() = WithoutNames(request);
  return Change<ContinuousModel>(call, request, DigestOf(change.write()), change, response);
}

absl::Status Read(Call& call, const v1::ReadContinuousRequest& request,
                  v1::ReadContinuousResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto found, Find<ContinuousModel>(call, request));
  const auto model = found.Read();
  const ContinuousConfig& config = model->memory().config();
  const size_t rows = request.addresses_size() / config.address_width;
  SDM_RETURN_IF_ERROR(call.Reserve(3 * sizeof(double) * rows * (config.data_width + 1)));
  SDM_ASSIGN_OR_RETURN(const ContinuousRecall recall,
                       model->memory().Read(SpanOf(request.addresses()), call.cancelled()));
  Assign(recall.data, *response.mutable_data());
  Assign(recall.distances, *response.mutable_distances());
  return absl::OkStatus();
}

}  // namespace

const Kind kContinuousKind{.name = "continuous", .version = 2, .load = Load};

void AddContinuousRoutes(Routes& routes) {
  AddCreate<ContinuousModel, v1::CreateContinuousMemoryRequest>(
      routes, &v1::CreateContinuousMemoryResponse::mutable_continuous_memory, Plan);
  AddGet<ContinuousModel, v1::GetContinuousMemoryRequest>(
      routes, &v1::GetContinuousMemoryResponse::mutable_continuous_memory);
  routes.Add(Role::kReadWrite, Write);
  routes.Add(Role::kReadOnly, Read);
  routes.Add(Role::kReadOnly, ExportLocations<ContinuousModel, v1::ExportContinuousMemoryRequest,
                                              v1::ExportContinuousMemoryResponse>);
}

}  // namespace sdm::server
