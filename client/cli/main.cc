#include <cstdlib>

#include "absl/synchronization/mutex.h"
#include "client/cli/command_line.h"

int main(int argc, char** argv) {
  // Debian's Abseil leaves this on, and every gRPC call would pay for it.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  setenv("GRPC_VERBOSITY", "NONE", /*replace=*/0);  // Its log only repeats our errors.

  sdm::cli::CommandLine commands;
  sdm::cli::AddBinaryCommands(commands);
  sdm::cli::AddBinaryReadCommand(commands);
  sdm::cli::AddTableCommands(commands);
  sdm::cli::AddSequenceCommands(commands);
  sdm::cli::AddAdminCommands(commands);
  sdm::cli::AddBenchCommand(commands);
  return commands.Run(argc, argv);
}
