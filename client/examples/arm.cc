// Learns which joint angles bring a two-link arm's hand to a point, from random movements.
//
// Usage: sdm_example_arm [HOST:PORT]

#include <array>
#include <cmath>
#include <iostream>
#include <random>
#include <vector>

#include "common/status_macros.h"
#include "sdm/admin.h"
#include "sdm/continuous_memory.h"

namespace {

using sdm::client::Connection;
using sdm::client::ContinuousMemory;

std::array<double, 2> Hand(double shoulder, double elbow) {
  return {std::cos(shoulder) + std::cos(shoulder + elbow),
          std::sin(shoulder) + std::sin(shoulder + elbow)};
}

absl::Status Run(const std::string& server) {
  SDM_ASSIGN_OR_RETURN(const Connection connection, Connection::Open({.server = server}));
  sdm::v1::ContinuousConfig config;
  config.set_address_width(2);
  config.set_data_width(2);
  SDM_ASSIGN_OR_RETURN(const auto memory, ContinuousMemory::Create(connection, "arm", config));

  std::mt19937 random(1);
  std::uniform_real_distribution angle(0.3, 2.5);
  std::vector<double> hands;
  std::vector<double> angles;
  for (int i = 0; i < 40'000; ++i) {
    const double shoulder = angle(random);
    const double elbow = angle(random);
    angles.insert(angles.end(), {shoulder, elbow});
    for (const double coordinate : Hand(shoulder, elbow)) hands.push_back(coordinate);
  }
  SDM_RETURN_IF_ERROR(memory.Write(hands, angles));

  const std::vector<double> targets = {-0.5, 1.2, /* out of reach: */ 4, 4};
  SDM_ASSIGN_OR_RETURN(const auto answer, memory.Read(targets));
  const auto [x, y] = Hand(answer.data(0), answer.data(1));
  std::cout << "the hand misses by: " << std::hypot(x - targets[0], y - targets[1])
            << "\ndistance of that target from what was learned: " << answer.distances(0)
            << "\nand of one out of reach: " << answer.distances(1) << "\n";
  return sdm::client::DeleteMemory(connection, memory.description().memory());
}

}  // namespace

int main(int argc, char** argv) {
  const absl::Status status = Run(argc > 1 ? argv[1] : sdm::client::ConnectionOptions().server);
  if (!status.ok()) std::cerr << status << "\n";
  return status.ok() ? 0 : 1;
}
