#pragma once

#include <cstddef>
#include <filesystem>

// What this process may use: the machine's resources, less any limits of its control groups.
// `root` is where /proc and /sys are found.
namespace sdm::server {

size_t UsableCpus(const std::filesystem::path& root = "/");
size_t UsableRamBytes(const std::filesystem::path& root = "/");

// Connections and busy memories soon exceed the usual soft limit.
void RaiseOpenFileLimit();
size_t OpenFileLimit();

// Each call has a thread, and glibc would spread those over eight heaps for each of the machine's
// cores, none of which reuses what another has freed. Call before any thread starts.
void LimitHeapArenas(size_t arenas);

}  // namespace sdm::server
