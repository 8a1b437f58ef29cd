#include "server/memory/snapshot.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "server/migration/version_1.h"
#include "server/process/logging.h"
#include "server/storage/stored_message.h"

namespace sdm::server {

void SnapshotHeader::Save(StateWriter& out) const {
  stored::SnapshotHeader message;
  *message.mutable_identity() = identity.ToMessage();
  message.set_kind_version(kind_version);
  message.set_position(position);
  message.set_time_micros(absl::ToUnixMicros(time));
  message.set_erase_position(erase_position);
  PutMessage(message, out);
}

std::function<void()> BeginSnapshot(MemoryState& state, absl::Time time, StateWriter& out) {
  SnapshotHeader{state.identity, state.kind->version, state.position, time, state.erase_position}
      .Save(out);
  state.requests.Save(out);
  return state.model->BeginSave(out);
}

absl::StatusOr<SnapshotHeader> SnapshotReader::ReadHeader() {
  SDM_ASSIGN_OR_RETURN(const uint32_t version, frames_.Version());
  StateReader in(frames_);
  stored::SnapshotHeader header;
  if (version == 1) {
    header = version_1::ReadHeader(in);
  } else {
    SDM_RETURN_IF_ERROR(GetMessage(in, header));
  }
  in.Require(
      header.position() < (uint64_t{1} << 62) && header.erase_position() <= header.position(),
      "the position is out of range");
  SDM_RETURN_IF_ERROR(in.status());
  return SnapshotHeader{Identity::From(header.identity()), header.kind_version(), header.position(),
                        absl::FromUnixMicros(header.time_micros()), header.erase_position()};
}

absl::StatusOr<MemoryState> SnapshotReader::ReadState(const SnapshotHeader& header,
                                                      const Host& host, const Loader& load) {
  const auto kind = std::ranges::find(host.kinds, header.identity.kind, &Kind::name);
  if (kind == host.kinds.end()) {
    return absl::FailedPreconditionError(absl::StrCat("this server has no memories of the kind ",
                                                      Quoted(header.identity.kind),
                                                      "; use a newer sdm-server"));
  }
  SDM_RETURN_IF_ERROR(CheckVersion(absl::StrCat("the ", (*kind)->name, " memory"),
                                   header.kind_version, (*kind)->version));
  MemoryState state{.identity = header.identity,
                    .kind = *kind,
                    .position = header.position,
                    .erase_position = header.erase_position,
                    .reservation = Reservation(host.budget),
                    .saved_at = header.time};
  StateReader in(frames_, [&](size_t bytes) { return state.reservation.Grow(bytes); });
  state.requests.Load(in, [&](std::string outcome) {
    const bool is_old = header.kind_version < state.kind->version && state.kind->upgrade_outcome;
    return is_old ? state.kind->upgrade_outcome(outcome, header.kind_version) : std::move(outcome);
  });
  SDM_RETURN_IF_ERROR(in.status());
  SDM_ASSIGN_OR_RETURN(state.model,
                       (load ? load : state.kind->load)(in, header.kind_version, host.pool));
  SDM_RETURN_IF_ERROR(in.status());
  SDM_RETURN_IF_ERROR(frames_.Finish());
  SDM_RETURN_IF_ERROR(state.reservation.Resize(state.Bytes()));
  return state;
}

}  // namespace sdm::server
