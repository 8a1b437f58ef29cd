#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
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

// Null for a row that has none.
Report::Value KeyValue(const std::string& key) { return key.empty() ? Report::Value() : key; }

absl::StatusOr<std::vector<Report>> RowReports(const ReadResult& result) {
  const v1::ReadResponse& details = result.details;
  const auto width = static_cast<int>(result.data.width());
  std::vector<Report> rows(result.data.size());
  auto selected = details.selected().begin();
  auto match = details.matches().begin();
  for (int row = 0; row < details.outcomes_size(); ++row) {
    const auto per_bit = [&](const auto& values) {
      return Report::List(values.begin() + row * width, values.begin() + (row + 1) * width);
    };
    const bool answered = details.written_locations(row) > 0;
    Report& report = rows[row];
    report.Add("data", answered ? BitRowText(result.data, row) : Report::Value());
    if (!details.familiar().empty()) {
      report.Add("key", KeyValue(details.keys(row)))
          .Add("distance", answered ? details.distances(row) : Report::Value())
          .Add("familiar", details.familiar(row));
    }
    report.Add("written_locations", details.written_locations(row))
        .Add("outcome", OutcomeWord(details.outcomes(row)))
        .Add("iterations", details.iterations(row));
    if (!details.sums().empty()) report.Add("sums", per_bit(details.sums()));
    if (!details.probabilities().empty())
      report.Add("probabilities", per_bit(details.probabilities()));
    if (!details.selected_counts().empty()) {
      const auto first = std::exchange(selected, selected + details.selected_counts(row));
      report.Add("selected", Report::List(first, selected));
    }
    if (details.match_counts().empty()) continue;
    Report::List matches;
    for (; matches.size() < details.match_counts(row); ++match) {
      SDM_ASSIGN_OR_RETURN(const BitRows data, BitRows::FromPacked(width, match->data()));
      matches.emplace_back(Report()
                               .Add("key", KeyValue(match->key()))
                               .Add("distance", match->distance())
                               .Add("data", BitRowText(data, 0)));
    }
    report.Add("matches", std::move(matches));
  }
  return rows;
}

// What is said of a read as a whole, once its parts have gone by.
class Summary {
 public:
  size_t rows() const { return rows_; }

  void Add(const v1::ReadResponse& details) {
    for (int row = 0; row < details.outcomes_size(); ++row) {
      ++rows_;
      ++outcomes_[OutcomeWord(details.outcomes(row))];
      if (details.written_locations(row) == 0) {
        unanswered_.push_back(rows_);
      } else if (!details.familiar().empty() && !details.familiar(row)) {
        unfamiliar_.push_back(rows_);
      }
    }
  }

  void NoteOutcomes() const { Note(absl::StrJoin(outcomes_, ", ", absl::PairFormatter(": "))); }

  void NoteUnfamiliar() const {
    if (unfamiliar_.empty()) return;
    Note(absl::StrCat(unfamiliar_.size(), " of ", rows_,
                      " cues are not familiar, and got only what is nearest ",
                      Listed(unfamiliar_)));
  }

  absl::Status CheckAllAnswered() const {
    if (unanswered_.empty()) return absl::OkStatus();
    return absl::NotFoundError(
        absl::StrCat("no data for ", unanswered_.size(), " of ", rows_,
                     " rows, which selected no written location; their zeros are not an answer ",
                     Listed(unanswered_)));
  }

 private:
  static std::string Listed(const std::vector<size_t>& rows) {
    const auto shown = absl::MakeConstSpan(rows).subspan(0, 10);
    return absl::StrCat("(row ", absl::StrJoin(shown, ", "),
                        shown.size() < rows.size() ? ", ...)" : ")");
  }

  size_t rows_ = 0;
  std::map<std::string, size_t> outcomes_;
  std::vector<size_t> unanswered_;
  std::vector<size_t> unfamiliar_;
};

// Sums, probabilities or selected locations, as an array or as one line for each cue.
class NumberFile {
 public:
  absl::Status Open(const std::string& path, size_t rows, size_t width) {
    if (absl::EndsWithIgnoreCase(path, ".tsv")) separator_ = "\t";
    if (absl::EndsWithIgnoreCase(path, ".npy")) {
      SDM_ASSIGN_OR_RETURN(array_, NpyWriter<double>::Create(path, {rows, width}));
    } else {
      SDM_ASSIGN_OR_RETURN(lines_, OutputFile::Create(path));
    }
    return absl::OkStatus();
  }

  absl::Status Append(const ReadResult& result) {
    const v1::ReadResponse& details = result.details;
    const auto values =
        absl::MakeConstSpan(details.sums().empty() ? details.probabilities() : details.sums());
    if (array_) return array_->Append({values.data(), values.size()});
    const auto digits = [](std::string* out, double value) {
      absl::StrAppendFormat(out, "%.15g", value);
    };
    size_t at = 0;
    for (int row = 0; row < details.outcomes_size(); ++row) {
      const size_t count = values.empty() ? details.selected_counts(row) : result.data.width();
      const std::string line =
          values.empty() ? absl::StrJoin(absl::MakeConstSpan(details.selected()).subspan(at, count),
                                         separator_)
                         : absl::StrJoin(values.subspan(at, count), separator_, digits);
      SDM_RETURN_IF_ERROR(lines_->Write(line + "\n"));
      at += count;
    }
    return absl::OkStatus();
  }

  absl::Status Commit() { return array_ ? array_->Commit() : lines_->Commit(); }

 private:
  std::optional<NpyWriter<double>> array_;
  std::unique_ptr<OutputFile> lines_;
  const char* separator_ = ",";
};

// `first` counts the rows of earlier parts. The list is closed by the caller.
absl::Status PrintJson(size_t first, const ReadResult& part) {
  SDM_ASSIGN_OR_RETURN(const std::vector<Report> rows, RowReports(part));
  std::string text;
  for (const Report& row : rows) {
    absl::StrAppend(&text, first++ == 0 ? "{\"rows\":[" : ",", absl::StripSuffix(row.Json(), "\n"));
  }
  return Print(text);
}

void AddMatchLines(size_t first, const v1::ReadResponse& details, Report::List& lines) {
  auto match = details.matches().begin();
  for (int row = 0; row < details.match_counts_size(); ++row) {
    for (uint32_t rank = 0; rank < details.match_counts(row); ++rank, ++match) {
      lines.emplace_back(Report()
                             .Add("cue", first + row + 1)
                             .Add("familiar", details.familiar(row))
                             .Add("distance", match->distance())
                             .Add("key", KeyValue(match->key())));
    }
  }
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
                                                              {"log-odds", v1::READ_RULE_LOG_ODDS},
                                                              {"centred", v1::READ_RULE_CENTRED}};
    return rules;
  }

  void Declare(CLI::App& command) {
    AddMemoryName(command, name);
    command.add_option("ADDRESSES", addresses_path, "The cues: text or .npy")
        ->required()
        ->type_name("");
    command.add_option("--rule", rule, "How a fixed memory's locations vote; centred by default")
        ->check(CLI::IsMember(Rules()))
        ->type_name("");
    command
        .add_option("--iterations,--iterate", options.iterations,
                    "Feed each answer back, for up to N reads")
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
    command.add_option("--matches", options.matches, "List the nearest K rows of a growing memory")
        ->transform(WholeNumber(1, UINT32_MAX))
        ->type_name("K");
    command.add_flag("--probabilities", options.with_probabilities,
                     "Print each bit's probability of being 1");
    command.add_flag("--sums", options.with_sums, "Print each bit's sum of votes");
    command.add_flag("--selected", options.with_selected, "Print the selected locations");
  }

  absl::Status Run(const Session& session) {
    const std::array<bool, 3> kinds = {options.with_probabilities, options.with_sums,
                                       options.with_selected};
    const auto numbers = std::ranges::count(kinds, true);
    const int reports = static_cast<int>(show) + static_cast<int>(options.matches > 0);
    const bool prints_report = session.json || reports > 0;
    if ((session.json ? show : numbers + reports > 1) || (prints_report && out_path == "-")) {
      return MisuseError(
          "give one of --show, --matches, --probabilities, --sums and --selected, or --json with "
          "any of the last four; --show, --matches and --json leave no room for --out -");
    }
    if (options.with_selected && !session.json && absl::EndsWithIgnoreCase(out_path, ".npy")) {
      return MisuseError(
          "rows of --selected differ in length, so no array holds them; name a .csv");
    }
    SDM_ASSIGN_OR_RETURN(const BitRows cues, ReadBitFile(addresses_path));
    SDM_ASSIGN_OR_RETURN(options.mask, mask_path.empty() ? BitRows() : ReadBitFile(mask_path));
    if (!rule.empty()) options.rule = Rules().at(rule);
    if (!prints_report && out_path.empty()) out_path = "-";
    SDM_ASSIGN_OR_RETURN(const client::Connection connection, session.Connect());
    SDM_ASSIGN_OR_RETURN(const auto memory, client::BinaryMemory::Open(connection, name));

    SDM_ASSIGN_OR_RETURN(const Summary summary,
                         ReadAndWrite(memory, cues, session.json, numbers > 0 && !session.json));
    if (options.iterations > 0) summary.NoteOutcomes();
    if (!prints_report) summary.NoteUnfamiliar();
    absl::Status answered = summary.CheckAllAnswered();
    if (!session.json) return answered;
    if (!answered.ok()) Note(answered.message());  // JSON has null there, which is no false answer.
    return absl::OkStatus();
  }

  // Sums take 64 times the room of bits, so each part is written as it comes.
  absl::StatusOr<Summary> ReadAndWrite(const client::BinaryMemory& memory, const BitRows& cues,
                                       bool json, bool numbers) {
    const size_t width = memory.description().config().data_bits();
    NumberFile number_file;
    if (numbers) SDM_RETURN_IF_ERROR(number_file.Open(out_path, cues.size(), width));
    BitRows data(width);
    Report::List match_lines;
    Summary summary;
    ProgressLine progress("rows read");
    options.progress = progress.callback();
    SDM_RETURN_IF_ERROR(memory.ReadInParts(cues, options, [&](const ReadResult& part) {
      progress.Clear();
      const size_t first = summary.rows();
      summary.Add(part.details);
      data.Append(part.data);
      if (json) return PrintJson(first, part);
      if (numbers) return number_file.Append(part);
      AddMatchLines(first, part.details, match_lines);
      return show ? Draw(cues, first, part) : absl::OkStatus();
    }));
    progress.Clear();
    if (json) SDM_RETURN_IF_ERROR(Print("]}\n"));
    if (!match_lines.empty()) SDM_RETURN_IF_ERROR(Print(TableText(match_lines)));
    if (!out_path.empty())
      SDM_RETURN_IF_ERROR(numbers ? number_file.Commit() : WriteBitFile(out_path, data));
    return summary;
  }

  absl::Status Draw(const BitRows& cues, size_t first, const ReadResult& part) {
    if (winsize size{}; ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
      drawing.terminal_columns = size.ws_col;
    }
    const v1::ReadResponse& details = part.details;
    for (int row = 0; row < details.outcomes_size(); ++row) {
      std::vector<std::string> remarks;
      if (!details.keys().empty() && !details.keys(row).empty())
        remarks.push_back(Printable(details.keys(row)));
      if (!details.familiar().empty() && !details.familiar(row))
        remarks.emplace_back("not familiar");
      if (details.outcomes(row) != v1::READ_OUTCOME_READ)
        remarks.emplace_back(OutcomeWord(details.outcomes(row)));
      const std::string caption =
          absl::StrCat("recall", remarks.empty() ? "" : ": ", absl::StrJoin(remarks, ", "));
      const auto index = static_cast<size_t>(row);
      SDM_RETURN_IF_ERROR(
          Print(DrawBitRows({{absl::StrCat("cue ", first + index + 1), &cues, first + index},
                             {caption, &part.data, index}},
                            drawing)));
    }
    return absl::OkStatus();
  }
};

}  // namespace

void AddBinaryReadCommand(CommandLine& commands) {
  commands.Add<Read>(
      {"read",
       "Recall rows of bits",
       {"sdm read faces damaged.npy --out recalled.npy", "sdm read faces damaged.npy --matches 3",
        "sdm read faces damaged.npy --iterations 10 --show",
        "sdm read faces halves.npy --mask top-half.txt",
        "sdm read showers today.txt --probabilities"}});
}

}  // namespace sdm::cli
