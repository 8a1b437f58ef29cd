#include "server/binary/binary_model.h"

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "sdm/v1/binary_service.pb.h"
#include "server/binary/binary_kind.h"

namespace sdm::server {
namespace {

absl::StatusOr<std::unique_ptr<Model>> Load(StateReader& in, ThreadPool& pool) {
  SDM_ASSIGN_OR_RETURN(auto memory, BinaryMemory::Load(in, pool));
  return std::make_unique<BinaryModel>(std::move(memory));
}

}  // namespace

const Kind kBinaryKind{.name = "binary", .version = 1, .load = Load};

absl::StatusOr<PreparedChange> BinaryModel::PrepareWrite(absl::string_view change,
                                                         uint64_t rows_ahead,
                                                         std::optional<uint32_t> unstored_rows) {
  const auto write = std::make_shared<v1::WriteRequest>();
  if (!write->ParseFromArray(change.data(), static_cast<int>(change.size()))) {
    return absl::DataLossError("the change is not a write");
  }
  const BinaryConfig& config = memory_->config();
  SDM_ASSIGN_OR_RETURN(const PackedRows addresses,
                       PackedRows::Check(write->addresses(), config.address_bits, "addresses"));
  PackedRows data = addresses;
  if (!write->data().empty()) {
    SDM_ASSIGN_OR_RETURN(data, PackedRows::Check(write->data(), config.data_bits, "data"));
  } else if (config.address_bits != config.data_bits) {
    return absl::InvalidArgumentError(
        absl::StrCat("data is empty, but an address of ", config.address_bits,
                     " bits cannot be stored at itself as ", config.data_bits, " data bits"));
  }
  SDM_ASSIGN_OR_RETURN(WritePlan plan, memory_->PlanWrite(addresses, data, rows_ahead));
  plan.unstored_rows = unstored_rows;

  PreparedChange prepared{.rows = addresses.size(), .growth_bytes = plan.growth_bytes};
  // The plan refers to the bytes of `write`.
  prepared.apply = [this, write, plan = std::move(plan)]() -> absl::StatusOr<std::string> {
    const uint64_t unstored_before = memory_->totals().unstored_rows;
    memory_->Apply(plan);
    v1::WriteResponse outcome;
    outcome.set_rows(plan.addresses.size());
    outcome.set_unstored_rows(memory_->totals().unstored_rows - unstored_before);
    return outcome.SerializeAsString();
  };
  return prepared;
}

}  // namespace sdm::server
