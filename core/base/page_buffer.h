#pragma once

#include <cstddef>
#include <memory>

#include "absl/status/statusor.h"

namespace sdm {

// Zeroed, page-aligned memory straight from the kernel. It takes no RAM until it is written, uses
// huge pages where it is large, and goes back to the system when destroyed.
class PageBuffer {
 public:
  static absl::StatusOr<PageBuffer> Allocate(size_t bytes);

  template <typename T>
  T* As() const {
    return static_cast<T*>(pages_.get());
  }
  size_t size() const { return pages_.get_deleter().bytes; }

  // For a range that fills so slowly that clearing a huge page at a time would be felt.
  void UseSmallPages(size_t first, size_t bytes) const;

 private:
  struct Unmap {
    size_t bytes;
    void operator()(void* pages) const;
  };

  PageBuffer(void* pages, size_t bytes) : pages_(pages, Unmap{bytes}) {}

  std::unique_ptr<void, Unmap> pages_;
};

}  // namespace sdm
