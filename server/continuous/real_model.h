#pragma once

#include <memory>

#include "server/continuous/continuous_messages.h"
#include "server/rpc/kind_routes.h"
#include "server/storage/stored_message.h"

// What the continuous and the sequence kinds share. `Memory` is the class of either in the core.
namespace sdm::server {

extern const Kind kContinuousKind;
extern const Kind kSequenceKind;

void AddContinuousRoutes(Routes& routes);
void AddSequenceRoutes(Routes& routes);

// Each kind defines the methods that are only declared here.
template <typename Memory, typename Description, const Kind& kOwnKind>
class RealModel final : public Model {
 public:
  static constexpr const Kind& kKind = kOwnKind;

  explicit RealModel(Memory memory) : memory_(std::move(memory)) {}

  static absl::StatusOr<std::unique_ptr<Model>> From(absl::StatusOr<Memory> memory) {
    if (!memory.ok()) return memory.status();
    return std::make_unique<RealModel>(*std::move(memory));
  }
  static absl::StatusOr<std::unique_ptr<Model>> Load(StateReader& in, uint32_t version,
                                                     ThreadPool& pool);

  const Memory& memory() const { return memory_; }
  // Fills in all but `out.memory`.
  void Describe(Description& out) const;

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

template <typename M, typename Request, typename Response>
absl::Status ExportLocations(Call& call, const Request& request, Response& part) {
  constexpr size_t kValuesPerPart = 1 << 17;
  SDM_ASSIGN_OR_RETURN(auto found, Find<M>(call, request));
  v1::ContinuousLocations& out = *part.mutable_locations();
  size_t first = 0;
  const auto fill = [&](const TypedMemory<M>& typed) -> absl::StatusOr<FilledPart> {
    const auto model = typed.Read();
    const auto& memory = model->memory();
    const size_t width = memory.config().address_width + memory.config().data_width + 1;
    Describe(memory.Locations(first, kValuesPerPart / width), out);
    out.set_total(memory.locations_used());
    first += out.writes_size();
    return FilledPart{model.position(), first >= out.total()};
  };
  return SendParts(call, std::move(found), part, fill);
}

}  // namespace sdm::server
