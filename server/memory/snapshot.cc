#include "server/memory/snapshot.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "server/process/logging.h"

namespace sdm::server {

void SnapshotHeader::Save(StateWriter& out) const {
  identity.Save(out);
  out.Put<uint32_t>(kind_version);
  out.Put<uint64_t>(position);
  out.Put<int64_t>(absl::ToUnixMicros(time));
}

std::function<void()> BeginSnapshot(MemoryState& state, absl::Time time, StateWriter& out) {
  SnapshotHeader{state.identity, state.kind->version, state.position, time}.Save(out);
  state.requests.Save(out);
  return state.model->BeginSave(out);
}

absl::StatusOr<SnapshotHeader> SnapshotReader::ReadHeader() {
  StateReader in(frames_);
  SnapshotHeader header{Identity::Load(in), in.Get<uint32_t>(), in.Get<uint64_t>(),
                        absl::FromUnixMicros(in.Get<int64_t>())};
  in.Require(header.position < (uint64_t{1} << 62), "the position is out of range");
  SDM_RETURN_IF_ERROR(in.status());
  return header;
}

absl::StatusOr<MemoryState> SnapshotReader::ReadState(const SnapshotHeader& header,
                                                      const Host& host) {
  return ReadState(header, host,
                   [&](const Kind& kind, StateReader& in) { return kind.load(in, host.pool); });
}

absl::StatusOr<MemoryState> SnapshotReader::ReadState(const SnapshotHeader& header,
                                                      const Host& host, Loader load) {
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
                    .reservation = Reservation(host.budget)};
  StateReader in(frames_, [&](size_t bytes) { return state.reservation.Grow(bytes); });
  state.requests.Load(in);
  SDM_RETURN_IF_ERROR(in.status());
  SDM_ASSIGN_OR_RETURN(state.model, load(*state.kind, in));
  SDM_RETURN_IF_ERROR(in.status());
  SDM_RETURN_IF_ERROR(frames_.Finish());
  state.reservation.Settle(state.Bytes());
  return state;
}

}  // namespace sdm::server
