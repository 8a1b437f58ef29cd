// Stores 1,000 random rows and recalls them from cues with every tenth bit flipped.
//
// Usage: sdm_example_recall [HOST:PORT]

#include <iostream>
#include <random>

#include "common/status_macros.h"
#include "sdm/admin.h"
#include "sdm/binary_memory.h"

namespace {

using sdm::client::BinaryMemory;
using sdm::client::BitRows;
using sdm::client::Connection;

absl::Status Run(const sdm::client::ConnectionOptions& options) {
  SDM_ASSIGN_OR_RETURN(const Connection connection, Connection::Open(options));
  sdm::v1::BinaryConfig config;
  config.set_address_bits(500);
  SDM_ASSIGN_OR_RETURN(const auto memory, BinaryMemory::Create(connection, "example", config));

  std::mt19937 random(1);
  BitRows items(500, 1000);
  BitRows cues = items;
  for (size_t row = 0; row < items.size(); ++row) {
    for (size_t bit = 0; bit < items.width(); ++bit) {
      items.Set(row, bit, random() % 2 == 0);
      cues.Set(row, bit, items.Get(row, bit) != (bit % 10 == 0));
    }
  }
  SDM_RETURN_IF_ERROR(memory.Write(items).status());
  SDM_ASSIGN_OR_RETURN(const auto recalled, memory.Read(cues, {.iterations = 10}));

  int exact = 0;
  for (size_t row = 0; row < items.size(); ++row) {
    if (recalled.data.Slice(row, 1) == items.Slice(row, 1)) ++exact;
  }
  std::cout << exact << " of " << items.size() << " rows came back exactly\n";
  return sdm::client::DeleteMemory(connection, memory.description().memory());
}

}  // namespace

int main(int argc, char** argv) {
  sdm::client::ConnectionOptions options;
  if (argc > 1) options.server = argv[1];
  const absl::Status status = Run(options);
  if (!status.ok()) std::cerr << status << "\n";
  return status.ok() ? 0 : 1;
}
