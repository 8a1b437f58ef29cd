#include "server/process/resources.h"

#include <malloc.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_split.h"

namespace sdm::server {
namespace {

namespace fs = std::filesystem;

// The folders of this process's group and of its ancestors, whose limits all apply. In cgroup v2
// there is one hierarchy, and in v1 there is one for each `controller`.
std::vector<fs::path> GroupFolders(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    const std::vector<std::string> controllers = absl::StrSplit(fields[1], ',');
    if (!fields[1].empty() && std::ranges::count(controllers, controller) == 0) continue;
    folders.push_back(root / "sys/fs/cgroup" / (fields[1].empty() ? "" : controller));
    for (const fs::path& part : fs::path(fields[2]).relative_path()) {
      folders.push_back(folders.back() / part);
    }
  }
  return folders;
}

// The file's leading numbers. "max" and -1, which mean no limit, end them.
std::vector<double> Limits(const fs::path& file) {
  std::vector<double> limits;
  std::ifstream in(file);
  for (double value = 0; in >> value && value > 0;) limits.push_back(value);
  return limits;
}

}  // namespace

size_t UsableCpus(const fs::path& root) {
  cpu_set_t allowed;
  double cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                    ? CPU_COUNT(&allowed)
                    : std::max(1U, std::thread::hardware_concurrency());
  for (const fs::path& folder : GroupFolders(root, "cpu")) {
    std::vector<double> quota_and_period = Limits(folder / "cpu.max");
    for (const char* file : {"cpu.cfs_quota_us", "cpu.cfs_period_us"}) {
      std::ranges::copy(Limits(folder / file), std::back_inserter(quota_and_period));
    }
    if (quota_and_period.size() == 2) {
      cpus = std::min(cpus, std::ceil(quota_and_period[0] / quota_and_period[1]));
    }
  }
  return static_cast<size_t>(cpus);
}

size_t UsableRamBytes(const fs::path& root) {
  auto bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  for (const fs::path& folder : GroupFolders(root, "memory")) {
    for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
      for (const double limit : Limits(folder / file)) bytes = std::min(bytes, limit);
    }
  }
  return static_cast<size_t>(bytes);
}

void RaiseOpenFileLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

size_t OpenFileLimit() { return sysconf(_SC_OPEN_MAX); }

void LimitHeapArenas(size_t arenas) { mallopt(M_ARENA_MAX, static_cast<int>(arenas)); }

}  // namespace sdm::server
