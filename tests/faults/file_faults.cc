// A library for LD_PRELOAD. It stands between the C library and both our file code and SQLite's,
// records each operation under one folder, and can fail one. tests/harness/disk.py drives it.
//
//   FAULTS_ROOT     the folder
//   FAULTS_TRACE    the file that gets a line for each: NAME ERRNO PATH NUMBER DETAIL, with tabs
//   FAULTS_FAIL_AT  which operation fails, counted from 1
//   FAULTS_ERRNO    how it fails
//   FAULTS_SYNC_MS  how long a sync takes

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <string>
#include <string_view>

#define REAL(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

namespace {

std::mutex turn;        // Held through each operation, so that the trace has their true order.
int64_t performed = 0;  // Guarded by `turn`.

std::string Text(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr ? "" : value;
}

int Number(const char* variable) { return std::stoi("0" + Text(variable)); }

std::string PathOf(int descriptor) {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), ignored);
}

std::string Hex(std::string_view bytes) {
  std::string hex;
  for (const unsigned char byte : bytes) {
    for (const int digit : {byte >> 4, byte & 15}) hex += "0123456789abcdef"[digit];
  }
  return hex;
}

struct Operation {
  const char* name;
  std::string path;
  int64_t number = 0;
  std::string detail;
};

// Runs `real`, or `instead` and an error if this is the operation to fail.
template <typename Real, typename Instead = void (*)()>
auto Perform(
    const Operation& operation, Real real, Instead instead = [] {}) {
  const std::string root = Text("FAULTS_ROOT");
  if (root.empty() || !operation.path.starts_with(root)) return real();
  const std::lock_guard lock(turn);
  const bool fails = ++performed == Number("FAULTS_FAIL_AT");
  if (fails) instead();
  const auto result = fails ? -1 : real();
  const int error = fails ? Number("FAULTS_ERRNO") : result < 0 ? errno : 0;
  static const int trace =
      REAL(open)(Text("FAULTS_TRACE").c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  const std::string line = std::string(operation.name) + "\t" + std::to_string(error) + "\t" +
                           operation.path + "\t" + std::to_string(operation.number) + "\t" +
                           operation.detail + "\n";
  if (write(trace, line.data(), line.size()) < 0) std::abort();
  errno = error;
  return result;
}

int Open(const char* path, int flags, va_list more) {
  const mode_t mode = (flags & O_CREAT) != 0 ? va_arg(more, mode_t) : 0;
  return Perform({"open", path, flags}, [&] { return REAL(open)(path, flags, mode); });
}

// A write that fails gets half of its sectors through.
ssize_t Write(int descriptor, const void* bytes, size_t size, off_t offset) {
  const auto write_first = [&](size_t count) {
    return REAL(pwrite)(descriptor, bytes, count, offset);
  };
  return Perform(
      {"write", PathOf(descriptor), offset, Hex({static_cast<const char*>(bytes), size})},
      [&] { return write_first(size); }, [&] { write_first(size / 1024 * 512); });
}

// The trace says what is durable, so the real disk is spared.
int Sync(int descriptor) {
  return Perform({"sync", PathOf(descriptor)},
                 [] { return usleep(1000 * Number("FAULTS_SYNC_MS")); });
}

}  // namespace

// NOLINTBEGIN: the C library chose these names and signatures.
extern "C" {

int open(const char* path, int flags, ...) {
  va_list more;
  va_start(more, flags);
  const int descriptor = Open(path, flags, more);
  va_end(more);
  return descriptor;
}
int open64(const char* path, int flags, ...) __attribute__((alias("open")));

ssize_t read(int descriptor, void* out, size_t size) {
  return Perform({"read", PathOf(descriptor)}, [&] { return REAL(read)(descriptor, out, size); });
}
ssize_t pread64(int descriptor, void* out, size_t size, off64_t offset) {
  return Perform({"read", PathOf(descriptor)},
                 [&] { return REAL(pread64)(descriptor, out, size, offset); });
}

ssize_t pwrite(int descriptor, const void* bytes, size_t size, off_t offset) {
  return Write(descriptor, bytes, size, offset);
}
ssize_t pwrite64(int descriptor, const void* bytes, size_t size, off64_t offset) {
  return Write(descriptor, bytes, size, offset);
}
int ftruncate64(int descriptor, off64_t size) noexcept {
  return Perform({"truncate", PathOf(descriptor), size},
                 [&] { return REAL(ftruncate64)(descriptor, size); });
}

int fsync(int descriptor) { return Sync(descriptor); }
int fdatasync(int descriptor) { return Sync(descriptor); }

int mkdir(const char* path, mode_t mode) noexcept {
  return Perform({"mkdir", path}, [&] { return REAL(mkdir)(path, mode); });
}
int rename(const char* from, const char* to) noexcept {
  return Perform({"rename", from, 0, to}, [&] { return REAL(rename)(from, to); });
}
int remove(const char* path) noexcept {
  return Perform({"remove", path}, [&] { return REAL(remove)(path); });
}
int unlink(const char* path) noexcept {
  return Perform({"remove", path}, [&] { return REAL(unlink)(path); });
}
int unlinkat(int folder, const char* name, int flags) noexcept {
  const std::string path = std::filesystem::path(PathOf(folder)) / name;
  return Perform({"remove", path}, [&] { return REAL(unlinkat)(folder, name, flags); });
}

}  // extern "C"
// NOLINTEND
