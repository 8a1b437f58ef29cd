#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>

#include "server/rows/clock.h"
#include "server/rows/sequence_reader.h"
#include "tests/client/read_table.h"
#include "tests/fuzz/fuzz_input.h"

namespace sdm {
namespace {

void Require(bool condition) {
  if (!condition) std::abort();
}

// Rows that have been read are ones that the core takes.
void ReadAsTable(cli::RowSource& source) {
  const absl::StatusOr<cli::TypedTable> table = cli::ReadTable(source);
  if (!table.ok() || table->rows.rows() > table::kMaxBatchRows) return;
  Require(
      server::TableModel::Create(table->config)->memory().Check(server::ToBatch(table->rows)).ok());
}

// Rows that pass a survey can be parsed, each is in one recording, and their clocks go on.
void ReadAsSequence(const rows::Columns& columns) {
  v1::SurveySequenceRequest request;
  request.set_purpose(v1::SURVEY_PURPOSE_PREDICT);
  *request.mutable_columns() = columns;
  auto reader = rows::SequenceReader::Begin(request, nullptr);
  if (!reader.ok() || !reader->Survey(columns).ok() || !reader->Settle().ok() ||
      !reader->Check(columns).ok()) {
    return;
  }
  const absl::StatusOr<v1::SurveySequenceResponse> survey = reader->Finish();
  if (!survey.ok()) return;
  v1::ParseSequenceRequest parse;
  *parse.mutable_format() = survey->format();
  *parse.mutable_roles() = survey->roles();
  *parse.mutable_columns() = columns;
  v1::ParseSequenceResponse parsed;
  Require(rows::ParseCoordinates(parse, parsed).ok());
  Require(std::ranges::all_of(parsed.rows(), [](double value) { return std::isfinite(value); }));

  std::vector<int> uses(columns[0].texts_size());
  for (const v1::Recording& recording : survey->recordings()) {
    for (int run = 0; run < recording.runs_size(); run += 3) {
      for (int64_t i = 0; i < recording.runs(run + 1); ++i) {
        ++uses.at(recording.runs(run) + i * recording.runs(run + 2));
      }
    }
    if (recording.clock().empty()) continue;
    StringSource bytes(recording.clock());
    StateReader in(bytes);
    rows::Clock clock = rows::Clock::Load(in);
    Require(in.ok());
    rows::Columns times;
    clock.Continue(3, times);
  }
  Require(std::ranges::count(uses, 1) == std::ssize(uses));
}

}  // namespace
}  // namespace sdm

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto source = sdm::cli::OpenRows(sdm::cli::FuzzInput(data, size));
  if (!source.ok()) return 0;
  sdm::ReadAsTable(**source);
  sdm::Require((*source)->Restart(/*last=*/false).ok());
  if (const auto columns = sdm::cli::ReadCells(**source); columns.ok())
    sdm::ReadAsSequence(*columns);
  return 0;
}
