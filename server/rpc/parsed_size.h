#pragma once

#include <cstddef>

#include "google/protobuf/descriptor.h"
#include "google/protobuf/io/zero_copy_stream.h"

namespace sdm::server {

// No message takes more than this many times its size once it is parsed.
inline constexpr size_t kMaxParsedGrowth = 128;

// About how much RAM the `size` bytes of `wire` take once they are parsed as a `type`. It allocates
// nothing for them. Any bytes will do: parsing stops at the same fault as this does.
size_t ParsedSize(const google::protobuf::Descriptor& type,
                  google::protobuf::io::ZeroCopyInputStream& wire, size_t size);

}  // namespace sdm::server
