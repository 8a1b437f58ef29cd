// Restores a backup through the real route and then uses the memory, since a state that loads may
// still hold an index or a number that a later call trips over. Seeds: make_seeds.py.
//
// The input is the state beneath the checksums, and then any number of calls, each as kSeparator,
// the RPC's name, a space and the request. Set TMPDIR to a file system in RAM.

#include <cstdint>
#include <cstdlib>

#include "absl/strings/str_split.h"
#include "common/random_id.h"
#include "sdm/v1/memory_service.pb.h"
#include "server/kinds.h"
#include "server/memory/local_registry.h"
#include "server/process/logging.h"
#include "server/rpc/routes.h"
#include "tests/fuzz/sealed.h"

namespace sdm::server {
namespace {

constexpr absl::string_view kSeparator = "\nCALL ";

class OneRequest final : public Call {
 public:
  using Call::Call;
  absl::StatusOr<bool> Receive(Message& /*request*/) override { return false; }
  absl::Status Send(const Message& /*response*/) override { return absl::OkStatus(); }
  bool Cancelled() override { return ++polls_ > 100; }

 private:
  int polls_ = 0;
};

class Service {
 public:
  Service() {
    StartLogging("error", /*json=*/false);
    AddAllRoutes(routes_);
    registry_ =
        LocalRegistry::Open(DataDirectory::Lock(folder_).value(), {kAllKinds, pool_, budget_},
                            {.max_memories = 1, .snapshot_log_bytes = SIZE_MAX})
            .value();
  }

  ~Service() {
    registry_ = nullptr;
    Discard(folder_);
  }

  void Run(absl::string_view input) {
    const std::vector<absl::string_view> parts = absl::StrSplit(input, kSeparator);
    v1::RestoreMemoryRequest restore;
    restore.set_name("m");
    restore.set_data(Sealed(parts[0]));
    if (!Serve("RestoreMemory", restore.SerializeAsString())) return;
    for (const absl::string_view call : std::span(parts).subspan(1)) {
      const std::pair<absl::string_view, absl::string_view> fields =
          absl::StrSplit(call, absl::MaxSplits(' ', 1));
      Serve(fields.first, fields.second);
    }
    for (const Listing& left : registry_->List("", 1)) {
      if (!registry_->Delete(left.identity.name, "", "").ok()) std::abort();
    }
  }

 private:
  bool Serve(absl::string_view rpc, absl::string_view bytes) {
    for (const Route& route : routes_.all()) {
      if (route.method->name() != rpc) continue;
      const std::unique_ptr<Message> request(route.request_prototype->New());
      const std::unique_ptr<Message> response(route.response_prototype->New());
      OneRequest call(*registry_);
      return request->ParseFromString(std::string(bytes)) &&
             route.handle(call, *request, *response).ok();
    }
    return false;
  }

  const std::filesystem::path folder_ = std::filesystem::temp_directory_path() / RandomId();
  ThreadPool pool_{1};
  Budget budget_{kFuzzBudgetBytes};
  Routes routes_;
  std::unique_ptr<Registry> registry_;
};

}  // namespace
}  // namespace sdm::server

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static sdm::server::Service service;
  service.Run({reinterpret_cast<const char*>(data), size});
  return 0;
}
