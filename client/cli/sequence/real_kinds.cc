#include "client/cli/sequence/real_kinds.h"

#include <array>

#include "client/cli/files/npy_writer.h"
#include "client/cli/output/progress_line.h"
#include "common/status_macros.h"
#include "sdm/sequence_memory.h"

namespace sdm::cli {
namespace {

// The lengths of a location's address, data and count, each as its array has them.
using Shapes = std::vector<std::vector<uint64_t>>;

Shapes ShapesOf(const v1::ContinuousConfig& config) {
  return {{config.address_width()}, {config.data_width()}, {}};
}

Shapes ShapesOf(const v1::SequenceConfig& config) {
  const uint64_t columns = config.columns_size();
  return {{config.history() * columns}, {columns}, {}};
}

template <typename Memory>
absl::StatusOr<Report> Stats(const client::Connection& connection, const std::string& name) {
  SDM_ASSIGN_OR_RETURN(const Memory memory, Memory::Open(connection, name));
  return Report().AddFields(memory.description());
}

template <typename Memory>
absl::StatusOr<Report> Export(const client::Connection& connection, const std::string& name,
                              const std::string& folder) {
  SDM_ASSIGN_OR_RETURN(const Memory memory, Memory::Open(connection, name));
  const std::vector<std::string> files = {"addresses.npy", "data.npy", "writes.npy"};
  Shapes shapes = ShapesOf(memory.description().config());
  std::vector<NpyWriter<double>> writers;
  ProgressLine progress("locations exported");
  uint64_t done = 0;
  const auto save = [&](const v1::ContinuousLocations& part) -> absl::Status {
    const std::array values = {&part.addresses(), &part.data(), &part.writes()};
    for (size_t i = 0; i < files.size(); ++i) {
      if (i == writers.size()) {  // Only the first part tells how many locations there are.
        shapes[i].insert(shapes[i].begin(), part.total());
        SDM_ASSIGN_OR_RETURN(auto writer,
                             NpyWriter<double>::Create(folder + "/" + files[i], shapes[i]));
        writers.push_back(std::move(writer));
      }
      SDM_RETURN_IF_ERROR(
          writers[i].Append(client::RealRows(values[i]->data(), values[i]->size())));
    }
    progress.Update(done += part.writes_size(), part.total());
    return absl::OkStatus();
  };
  SDM_RETURN_IF_ERROR(memory.Export(save));
  for (NpyWriter<double>& writer : writers) SDM_RETURN_IF_ERROR(writer.Commit());
  return Report().Add("locations", done).Add("files", Report::List(files.begin(), files.end()));
}

}  // namespace

void AddRealKinds(Session& session) {
  session.kinds["continuous"] = {Stats<client::ContinuousMemory>, Export<client::ContinuousMemory>};
  session.kinds["sequence"] = {Stats<client::SequenceMemory>, Export<client::SequenceMemory>};
}

}  // namespace sdm::cli
