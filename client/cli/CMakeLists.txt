add_subdirectory(files)
add_subdirectory(csv)

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(sdm
  command_line.cc
  commands/admin_commands.cc
  commands/bench_command.cc
  commands/binary_commands.cc
  commands/binary_export.cc
  commands/binary_read_command.cc
  commands/sequence_commands.cc
  commands/table_commands.cc
  commands/top_command.cc
  main.cc
  output/progress_line.cc
  output/report.cc
  sequence/forecast_chart.cc
  sequence/forecast_writer.cc
  sequence/learn_job.cc
  sequence/real_kinds.cc
  sequence/trajectory_file.cc
  session.cc
  table/learn_file.cc
  table/predict_file.cc
  table/table_file.cc
  table/table_reports.cc)
target_compile_definitions(sdm PRIVATE SDM_VERSION="${PROJECT_VERSION}")
target_compile_options(sdm PRIVATE ${SDM_COLD_OPTIMIZATION})
sdm_precompile(sdm <CLI/CLI.hpp> <google/protobuf/message.h>)
target_link_libraries(sdm PRIVATE sdm_client sdm_cli_files absl::cleanup CLI11::CLI11
  nlohmann_json::nlohmann_json)
