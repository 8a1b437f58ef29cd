#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "client/cli/files/input_file.h"

namespace sdm::cli {

inline std::unique_ptr<InputFile> FuzzInput(const uint8_t* data, size_t size) {
  return InputFile::FromBytes("input", std::string(data, data + size));
}

}  // namespace sdm::cli
