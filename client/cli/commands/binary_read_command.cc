#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/command_line.h"
#include "client/cli/files/bit_file.h"
#include "client/cli/files/bit_pictures.h"
#include "client/cli/files/npy_writer.h"
#include "client/cli/output/progress_line.h"
#include "common/status_macros.h"
#include "sdm/binary_memory.h"

namespace sdm::cli {
namespace {

using client::BitRows;
using client::ReadResult;

const char* OutcomeWord(v1::ReadOutcome outcome) {
  switch (outcome) {
    case v1::READ_OUTCOME_NO_DATA:
      return "no-data";
    case v1::READ_OUTCOME_CONVERGED:
      return "converged";
    case v1::READ_OUTCOME_CYCLED:
      return "cycled";
    case v1::READ_OUTCOME_OUT_OF_ITERATIONS:
      return "out-of-iterations";
    default:
      return "read";
  }
}

Report::List RowReports(const ReadResult& result) {
  const v1::ReadResponse& details = result.details;
  const auto width = static_cast<int>(result.data.width());
  Report::List rows;
  auto selected = details.selected().begin();
  for (int row = 0; row < details.outcomes_size(); ++row) {
    const auto per_bit = [&](const auto& values) {
      return Report::List(values.begin() + row * width, values.begin() + (row + 1) * width);
    };
    Report report;
    report.Add("data", BitRowText(result.data, row))
        .Add("written_locations", details.written_locations(row))
        .Add("outcome", OutcomeWord(details.outcomes(row)))
        .Add("iterations", details.iterations(row));
    if (details.written_locations(row) == 0) report.Add("data", {});
    if (!details.sums().empty()) report.Add("sums", per_bit(details.sums()));
    if (!details.probabilities().empty())
      report.Add("probabilities", per_bit(details.probabilities()));
    if (!details.selected_counts().empty()) {
      const auto first = std::exchange(selected, selected + details.selected_counts(row));
      report.Add("selected", Report::List(first, selected));
    }
    rows.emplace_back(std::move(report));
  }
  return rows;
}

void NoteOutcomes(const v1::ReadResponse& details) {
  std::map<std::string, size_t> counts;
  for (int row = 0; row < details.outcomes_size(); ++row)
    ++counts[OutcomeWord(details.outcomes(row))];
  Note(absl::StrJoin(counts, ", ", absl::PairFormatter(": ")));
}

absl::Status CheckAllAnswered(const v1::ReadResponse& details) {
  std::vector<int> unanswered;
  for (int row = 0; row < details.written_locations_size(); ++row) {
    if (details.written_locations(row) == 0) unanswered.push_back(row + 1);
  }
  if (unanswered.empty()) return absl::OkStatus();
  const size_t count = unanswered.size();
  unanswered.resize(std::min<size_t>(count, 10));
  return absl::NotFoundError(
      absl::StrCat("no data for ", count, " of ", details.outcomes_size(),
                   " rows, which selected no written location; their zeros are not an answer (row ",
                   absl::StrJoin(unanswered, ", "), count > unanswered.size() ? ", ...)" : ")"));
}

struct Read {
  std::string name;
  std::string addresses_path;
  std::string mask_path;
  std::string out_path;
  std::string rule;
  client::ReadOptions options;
  bool show = false;
  DrawOptions drawing;

  static const std::map<std::string, v1::ReadRule>& Rules() {
    static const std::map<std::string, v1::ReadRule> rules = {{"sum", v1::READ_RULE_SUM},
                                                              {"rogers", v1::READ_RULE_ROGERS},
                                                              {"log-odds", v1::READ_RULE_LOG_ODDS}};
    return rules;
  }

  void Declare(CLI::App& command) {
    AddMemoryName(command, name);
    command.add_option("ADDRESSES", addresses_path, "The cues: text or .npy")
        ->required()
        ->type_name("");
    command.add_option("--rule", rule, "How locations vote; log-odds by default")
        ->check(CLI::IsMember(Rules()))
        ->type_name("");
    command.add_option("--iterate", options.iterations, "Feed each answer back, for up to N reads")
        ->transform(WholeNumber(0, UINT32_MAX))
        ->type_name("N");
    command
        .add_option("--threshold", options.threshold, "A bit is 1 where its sum is at least this")
        ->type_name("X");
    command
        .add_option("--mask", mask_path, "Ones mark the known bits: one row, or one for each cue")
        ->type_name("FILE");
    command.add_option("--out", out_path, "Write the result here: .npy, .csv or text")
        ->type_name("FILE");
    CLI::Option* pictures = command.add_flag("--show", show, "Draw each cue beside its recall");
    command.add_option("--width", drawing.picture_width, "The bits in one line of a picture")
        ->transform(WholeNumber(1, 16'384))
        ->type_name("N")
        ->needs(pictures);
    command.add_flag("--probabilities", options.with_probabilities,
                     "Print each bit's probability of being 1");
    command.add_flag("--sums", options.with_sums, "Print each bit's sum of votes");
    command.add_flag("--selected", options.with_selected, "Print the selected locations");
  }

  absl::Status Run(const Session& session) {
    const int forms = static_cast<int>(show) + static_cast<int>(options.with_probabilities) +
                      static_cast<int>(options.with_sums) + static_cast<int>(options.with_selected);
    const bool out_is_printed = out_path == "-";
    if (session.json ? show || out_is_printed : forms > 1 || (show && out_is_printed)) {
      return MisuseError(
          "give one of --show, --probabilities, --sums and --selected, or --json with any of the "
          "last three; --show and --json leave no room for --out -");
    }
    if (options.with_selected && !session.json && absl::EndsWithIgnoreCase(out_path, ".npy")) {
      return MisuseError(
          "rows of --selected differ in length, so no array holds them; name a .csv");
    }
    SDM_ASSIGN_OR_RETURN(const BitRows cues, ReadBitFile(addresses_path));
    SDM_ASSIGN_OR_RETURN(options.mask, mask_path.empty() ? BitRows() : ReadBitFile(mask_path));
    if (!rule.empty()) options.rule = Rules().at(rule);
    SDM_ASSIGN_OR_RETURN(const client::Connection connection, session.Connect());
    SDM_ASSIGN_OR_RETURN(const auto memory, client::BinaryMemory::Open(connection, name));

    ProgressLine progress("rows read");
    options.progress = progress.callback();
    SDM_ASSIGN_OR_RETURN(const ReadResult result, memory.Read(cues, options));
    progress.Clear();
    if (options.iterations > 0) NoteOutcomes(result.details);

    absl::Status answered = CheckAllAnswered(result.details);
    if (!session.json && !show) {
      const std::string path = out_path.empty() ? "-" : out_path;
      SDM_RETURN_IF_ERROR(forms > 0 ? WriteNumbers(path, result) : WriteBitFile(path, result.data));
      return answered;
    }
    if (!out_path.empty()) SDM_RETURN_IF_ERROR(WriteBitFile(out_path, result.data));
    if (show) {
      SDM_RETURN_IF_ERROR(Draw(cues, result));
      return answered;
    }
    if (!answered.ok()) Note(answered.message());  // JSON has null there, which is no false answer.
    return session.Show(Report().Add("rows", RowReports(result)));
  }

  // An array, or one line for each cue.
  absl::Status WriteNumbers(const std::string& path, const ReadResult& result) const {
    const v1::ReadResponse& details = result.details;
    const auto& values = options.with_sums ? details.sums() : details.probabilities();
    if (absl::EndsWithIgnoreCase(path, ".npy")) {
      SDM_ASSIGN_OR_RETURN(
          auto array, NpyWriter<double>::Create(path, {result.data.size(), result.data.width()}));
      SDM_RETURN_IF_ERROR(array.Append({values.data(), static_cast<size_t>(values.size())}));
      return array.Commit();
    }
    SDM_ASSIGN_OR_RETURN(const auto file, OutputFile::Create(path));
    const char* separator = absl::EndsWithIgnoreCase(path, ".tsv") ? "\t" : ",";
    const auto digits = [](std::string* out, double value) {
      absl::StrAppendFormat(out, "%.15g", value);
    };
    size_t at = 0;
    for (size_t row = 0; row < result.data.size(); ++row) {
      const size_t count = options.with_selected ? details.selected_counts(static_cast<int>(row))
                                                 : result.data.width();
      const std::string line =
          options.with_selected
              ? absl::StrJoin(absl::MakeConstSpan(details.selected()).subspan(at, count), separator)
              : absl::StrJoin(absl::MakeConstSpan(values).subspan(at, count), separator, digits);
      SDM_RETURN_IF_ERROR(file->Write(line + "\n"));
      at += count;
    }
    return file->Commit();
  }

  absl::Status Draw(const BitRows& cues, const ReadResult& result) {
    if (winsize size{}; ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
      drawing.terminal_columns = size.ws_col;
    }
    for (int row = 0; row < result.details.outcomes_size(); ++row) {
      const v1::ReadOutcome outcome = result.details.outcomes(row);
      const std::string caption = outcome == v1::READ_OUTCOME_READ
                                      ? "recall"
                                      : absl::StrCat("recall: ", OutcomeWord(outcome));
      const auto index = static_cast<size_t>(row);
      SDM_RETURN_IF_ERROR(Print(DrawBitRows(
          {{absl::StrCat("cue ", row + 1), &cues, index}, {caption, &result.data, index}},
          drawing)));
    }
    return absl::OkStatus();
  }
};

}  // namespace

void AddBinaryReadCommand(CommandLine& commands) {
  commands.Add<Read>({"read",
                      "Recall rows of bits",
                      {"sdm read faces damaged.npy --out recalled.npy",
                       "sdm read faces damaged.npy --iterate 10 --show",
                       "sdm read faces halves.npy --mask top-half.txt",
                       "sdm read showers today.txt --probabilities"}});
}

}  // namespace sdm::cli
