#pragma once

#include <memory>

#include "server/continuous/continuous_messages.h"
#include "server/model/model.h"
#include "server/rpc/long_reads.h"
#include "server/storage/stored_message.h"

// What the continuous and the sequence kinds share. `Memory` is the class of either in the core.
namespace sdm::server {

// Each kind defines its own Load, Upgrade, Prepare and SaveSettings.
template <typename Memory>
class RealModel final : public Model {
 public:
  explicit RealModel(Memory memory) : memory_(std::move(memory)) {}

  static absl::StatusOr<std::unique_ptr<Model>> Host(absl::StatusOr<Memory> memory) {
    if (!memory.ok()) return memory.status();
    return std::make_unique<RealModel>(*std::move(memory));
  }
  static absl::StatusOr<std::unique_ptr<Model>> Load(StateReader& in, uint32_t version,
                                                     ThreadPool& pool);

  const Memory& memory() const { return memory_; }

  absl::StatusOr<std::string> Upgrade(absl::string_view change, uint32_t version) const override;
  absl::StatusOr<PreparedChange> Prepare(absl::string_view change, uint64_t rows_ahead) override;
  size_t Bytes() const override { return memory_.Bytes(); }
  std::function<void()> BeginSave(StateWriter& out) override {
    SaveSettings(out);
    memory_.Save(out);
    return [] {};
  }

 private:
  void SaveSettings(StateWriter& out) const;

  Memory memory_;
};

template <typename Memory, const Kind& kKind, typename Request, typename Response>
absl::Status ExportLocations(Call& call, const Request& request, Response& part) {
  constexpr size_t kValuesPerPart = 1 << 17;
  SDM_ASSIGN_OR_RETURN(auto hosted, call.Find(kKind, request.name(), request.memory_id()));
  v1::ContinuousLocations& out = *part.mutable_locations();
  size_t first = 0;
  return SendParts<RealModel<Memory>>(call, std::move(hosted), part, [&](const auto& model) {
    const Memory& memory = model.memory();
    const size_t width = memory.config().address_width + memory.config().data_width + 1;
    Describe(memory.Locations(first, kValuesPerPart / width), out);
    out.set_total(memory.locations_used());
    first += out.writes_size();
    return first < out.total();
  });
}

}  // namespace sdm::server
