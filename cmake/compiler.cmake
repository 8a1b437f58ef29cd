# Language level, warnings and sanitizers for every target of the project.

set(SDM_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined or thread")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# The hot loops are vectorised by hand, so -O3 would only cost build time.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

add_compile_options(-Wall -Wextra -Wshadow -Wnon-virtual-dtor -Wno-missing-field-initializers)
# Fusing a multiply and an add changes the rounding, and only on some instruction sets.
add_compile_options(-ffp-contract=off)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 reports these inside std::string and absl::StatusOr, on correct code.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
endif()

# For code that is never hot and is slow to optimise.
set(SDM_COLD_OPTIMIZATION -O1)

if(SDM_SANITIZE)
  # Optimising instrumented code takes far longer than it saves, except in the core.
  set(SDM_COLD_OPTIMIZATION -O0)
  add_compile_options(-fsanitize=${SDM_SANITIZE} -fno-sanitize-recover=all -O0 -g1)
  # With these, GCC cannot compile the hash tables of Debian 13's Abseil. ASan sees null pointers.
  add_compile_options(-fno-sanitize=null,nonnull-attribute,returns-nonnull-attribute)
  # Otherwise its containers get another layout than in Debian's library.
  add_compile_definitions(NDEBUG_SANITIZER)
  string(REPLACE " -DNDEBUG" "" CMAKE_CXX_FLAGS_RELEASE ${CMAKE_CXX_FLAGS_RELEASE})  # Keeps assertions.
  add_link_options(-fsanitize=${SDM_SANITIZE})
endif()
if(SDM_BUILD_FUZZERS)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

# sdm_precompile(TARGET header...) parses those headers, and the ones that nearly every file uses,
# once for the whole target. .ci/lint checks each file without them.
function(sdm_precompile target)
  target_precompile_headers(${target} PRIVATE
    <algorithm> <cmath> <functional> <memory> <mutex> <optional> <span> <string> <vector>
    <absl/container/flat_hash_map.h> <absl/status/statusor.h> <absl/strings/str_cat.h>
    <absl/strings/str_format.h> ${ARGN})
endfunction()
