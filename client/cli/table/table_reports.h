#pragma once

#include <string>

#include "client/cli/output/report.h"
#include "sdm/v1/table_service.pb.h"

// How a table memory's replies are shown.
namespace sdm::cli {

Report StatsReport(const v1::TableMemory& memory);

// The score of the rows just learned, and the schema if the memory is new.
Report LearningReport(const v1::LearnTableResponse& learned, const v1::TableMemory& memory,
                      bool is_new);
// Tells on standard error what a user may not expect.
void NoteHowItLearned(const v1::LearnTableResponse& learned, const v1::TableMemory& memory,
                      bool is_new);

void NoteIfNoBetterThanBaseline(const v1::TableMemory& memory);

// For people.
std::string ExplanationText(const v1::ExplainTableResponse& explanation,
                            const v1::TableConfig& config);

}  // namespace sdm::cli
