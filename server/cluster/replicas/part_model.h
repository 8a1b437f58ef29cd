#pragma once

#include <string>

#include "server/binary/binary_model.h"

namespace sdm::server::cluster {

struct Share {
  uint32_t shard;
  uint32_t shards;
};

// One shard's part of a split binary memory. A change is that of a whole memory, after the count of
// its rows that select no location in any part. A save is that of the part, after its Share.
class PartModel final : public BinaryModel {
 public:
  PartModel(std::unique_ptr<BinaryMemory> part, Share share)
      : BinaryModel(std::move(part)), share_(share) {}

  // From a part's own save or, if `whole`, from that of the whole memory.
  static absl::StatusOr<std::unique_ptr<Model>> Load(StateReader& in, Share share, bool whole,
                                                     ThreadPool& pool);
  // Reads the start of a part's save, which must be that of `share`.
  static void ExpectShare(StateReader& in, Share share);
  static std::string Change(uint32_t unstored_rows, absl::string_view whole_change);

  absl::StatusOr<PreparedChange> Prepare(absl::string_view change, uint64_t rows_ahead) override;
  std::function<void()> BeginSave(StateWriter& out) override;

 private:
  const Share share_;
};

}  // namespace sdm::server::cluster
