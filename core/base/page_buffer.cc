#include "core/base/page_buffer.h"

#include <sys/mman.h>

#include "absl/strings/str_cat.h"

namespace sdm {
namespace {

constexpr size_t kHugePageBytes = 2 << 20;

}  // namespace

absl::StatusOr<PageBuffer> PageBuffer::Allocate(size_t bytes) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the system refused ", bytes, " bytes of memory"));
  }
  // Rows are fetched at random, so with small pages nearly every one would miss the TLB.
  if (bytes >= 2 * kHugePageBytes) madvise(pages, bytes, MADV_HUGEPAGE);
  return PageBuffer(pages, bytes);
}

void PageBuffer::UseSmallPages(size_t first, size_t bytes) const {
  if (bytes >= kHugePageBytes)
    madvise(As<char>() + first / kHugePageBytes * kHugePageBytes, bytes, MADV_NOHUGEPAGE);
}

void PageBuffer::Unmap::operator()(void* pages) const { munmap(pages, bytes); }

}  // namespace sdm
