// Sends cells through the C++ client, for the tests that are written in Python.
//
//   send_cells NAME learn LABEL   creates the table if need be, and learns the rows
//   send_cells NAME predict       writes the PredictTableResponse
//
// Standard input is a LearnTableRequest, of which only the columns count.

#include <iostream>
#include <string>
#include <vector>

#include "common/defaults.h"
#include "common/status_macros.h"
#include "sdm/table_memory.h"

namespace sdm::client {
namespace {

absl::Status Run(const std::vector<std::string>& arguments) {
  v1::LearnTableRequest input;
  if (arguments.size() < 2 || !input.ParseFromIstream(&std::cin)) {
    return absl::InvalidArgumentError("usage: send_cells NAME learn LABEL | NAME predict");
  }
  const TableRows rows(input.columns().begin(), input.columns().end());
  SDM_ASSIGN_OR_RETURN(const Connection connection,
                       Connection::Open({.server = EnvironmentVariable("SDM_SERVER"),
                                         .token = EnvironmentVariable("SDM_TOKEN")}));
  absl::StatusOr<TableMemory> memory = TableMemory::Open(connection, arguments[0]);
  if (absl::IsNotFound(memory.status())) {
    v1::TableConfig config;
    config.set_label(arguments.back());
    for (const v1::TableColumn& column : rows) {
      if (column.name() != config.label()) config.add_columns()->set_name(column.name());
    }
    memory = TableMemory::Create(connection, arguments[0], config);
  }
  SDM_RETURN_IF_ERROR(memory.status());
  if (arguments[1] == "learn") return memory->Learn(rows).status();
  SDM_ASSIGN_OR_RETURN(const v1::PredictTableResponse answers, memory->Predict(rows));
  answers.SerializeToOstream(&std::cout);
  return absl::OkStatus();
}

}  // namespace
}  // namespace sdm::client

int main(int argc, char** argv) {
  const absl::Status status = sdm::client::Run({argv + 1, argv + argc});
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
