#pragma once

#include <algorithm>
#include <atomic>
#include <memory>

#include "server/rpc/routes.h"

// Reads that may last, written so that they hold up no change and keep no deleted memory.
namespace sdm::server {

// Has `read(model, first, count, cancelled)` answer `rows` rows that do not depend on each other.
// That is one call, unless it keeps a change waiting: `cancelled` then comes true, and the rows are
// read again in smaller turns, with changes in between. So `read` must poll `cancelled`, and must
// leave nothing behind when it returns CANCELLED.
template <typename ConcreteModel>
absl::Status ReadInTurns(
    Call& call, const HostedMemory& memory, size_t rows,
    absl::FunctionRef<absl::Status(const ConcreteModel&, size_t, size_t, const IsCancelled&)>
        read) {
  constexpr absl::Duration kLongestWait = absl::Milliseconds(250);
  size_t first = 0;
  size_t turn = rows;
  do {
    const size_t count = std::min(turn, rows - first);
    std::atomic<bool> gave_way = false;
    absl::Status status = read(*memory.Read<ConcreteModel>(), first, count, [&] {
      if (count > 1 && memory.ChangeDelay() > kLongestWait) gave_way = true;
      return gave_way || call.Cancelled();
    });
    if (status.ok()) {
      first += count;
    } else if (gave_way && absl::IsCancelled(status)) {
      turn = (count + 3) / 4;
    } else {
      return status;
    }
  } while (first < rows);
  return absl::OkStatus();
}

// Streams a memory in one state: `fill(model)` sets the next `part`, and returns whether more
// follow. While a part is sent, the call holds neither the memory's lock nor the memory.
template <typename ConcreteModel>
absl::Status SendParts(Call& call, std::shared_ptr<HostedMemory> memory, const Message& part,
                       absl::FunctionRef<bool(const ConcreteModel&)> fill) {
  const std::weak_ptr<HostedMemory> source = memory;
  std::optional<uint64_t> position;
  for (bool more = true; more; memory = source.lock()) {
    if (memory == nullptr) return absl::NotFoundError("the memory was deleted");
    {
      const auto model = memory->Read<ConcreteModel>();
      if (position.value_or(model.position()) != model.position()) return ExportInterruptedError();
      position = model.position();
      more = fill(*model);
    }
    memory = nullptr;
    SDM_RETURN_IF_ERROR(call.Send(part));
  }
  return absl::OkStatus();
}

}  // namespace sdm::server
