// A live view of which memories are busy, large or unwell.

#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <tuple>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "client/cli/command_line.h"
#include "common/byte_size.h"
#include "common/status_macros.h"
#include "sdm/admin.h"

namespace sdm::cli {
namespace {

struct Sample {
  static absl::StatusOr<Sample> Take(const client::Connection& connection) {
    Sample sample;
    SDM_ASSIGN_OR_RETURN(sample.server, client::GetServer(connection));
    SDM_ASSIGN_OR_RETURN(auto memories, client::ListMemories(connection, /*with_usage=*/true));
    for (v1::Memory& memory : memories) sample.by_id[memory.id()] = std::move(memory);
    sample.time = absl::Now();
    return sample;
  }

  v1::GetServerResponse server;
  std::map<std::string, v1::Memory> by_id;
  absl::Time time;
};

struct Row {
  bool unwell() const { return memory->health() > v1::Memory::HEALTH_OK; }

  const v1::Memory* memory;
  double reads_per_second;
  double writes_per_second;
};

std::vector<Row> RowsBetween(const Sample& before, const Sample& now) {
  const double seconds = absl::ToDoubleSeconds(now.time - before.time);
  // A count falls when a server restarts.
  const auto rate = [&](uint64_t from, uint64_t to) {
    return std::round(100 * static_cast<double>(to - std::min(from, to)) / seconds) / 100;
  };
  std::vector<Row> rows;
  for (const auto& [id, memory] : now.by_id) {
    const auto found = before.by_id.find(id);
    const v1::Usage earlier = found == before.by_id.end() ? v1::Usage() : found->second.usage();
    rows.push_back({&memory, rate(earlier.reads(), memory.usage().reads()),
                    rate(earlier.writes(), memory.usage().writes())});
  }
  return rows;
}

// In its largest unit, as in "5m ago".
Report::Value LastUse(const v1::Usage& usage, absl::Time now) {
  if (!usage.has_last_use_time()) return {};
  const int64_t seconds = absl::ToUnixSeconds(now) - usage.last_use_time().seconds();
  for (const auto& [length, unit] : {std::pair(86'400, "d"), {3600, "h"}, {60, "m"}}) {
    if (seconds >= length) return absl::StrCat(seconds / length, unit, " ago");
  }
  return absl::StrCat(std::max<int64_t>(seconds, 0), "s ago");
}

std::string Json(const Sample& now, const std::vector<Row>& rows) {
  Report::List memories;
  for (const Row& row : rows) {
    memories.emplace_back(Report()
                              .AddFields(*row.memory)
                              .Add("reads_per_second", row.reads_per_second)
                              .Add("writes_per_second", row.writes_per_second));
  }
  return Report().AddFields(now.server).Add("memories", std::move(memories)).Json();
}

std::string Text(const Sample& now, const std::vector<Row>& rows) {
  Report::List table;
  for (const Row& row : rows) {
    const v1::Memory& memory = *row.memory;
    table.emplace_back(
        Report()
            .Add("name", memory.name())
            .Add("kind", memory.kind())
            .Add("health",
                 EnumWord(*v1::Memory::Health_descriptor()->FindValueByNumber(memory.health())))
            .Add("ram_bytes", memory.ram_bytes())
            .Add("reads/s", row.reads_per_second)
            .Add("writes/s", row.writes_per_second)
            .Add("last_use", LastUse(row.memory->usage(), now.time)));
  }
  return absl::StrCat(rows.size(), rows.size() == 1 ? " memory, " : " memories, ",
                      std::ranges::count_if(rows, &Row::unwell), " unwell; ",
                      ByteSize(now.server.reserved_bytes()), " of ",
                      ByteSize(now.server.budget_bytes()), " reserved\n\n", TableText(table));
}

// Clears the terminal, and leaves out what would scroll or wrap.
std::string FitToScreen(absl::string_view text) {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row == 0) size = {24, 80};
  std::string screen = "\x1b[H\x1b[2J";
  int lines_left = size.ws_row - 1;
  for (const absl::string_view line : absl::StrSplit(absl::StripSuffix(text, "\n"), '\n')) {
    if (lines_left-- > 0) absl::StrAppend(&screen, line.substr(0, size.ws_col), "\n");
  }
  return screen;
}

// Waits, and returns false as soon as the user types q or Ctrl-C. The terminal is changed only
// meanwhile, and sends no signal then, so that it is never left changed.
bool WaitUnlessQuit(absl::Duration pause) {
  const absl::Time end = absl::Now() + pause;
  termios usual{};
  if (tcgetpgrp(STDIN_FILENO) != getpgrp() || tcgetattr(STDIN_FILENO, &usual) != 0) {
    absl::SleepFor(pause);
    return true;
  }
  termios raw = usual;
  raw.c_lflag &= ~(ICANON | ECHO | ISIG);
  tcsetattr(STDIN_FILENO, TCSANOW, &raw);
  const absl::Cleanup restore = [&] { tcsetattr(STDIN_FILENO, TCSANOW, &usual); };
  for (pollfd keyboard{.fd = STDIN_FILENO, .events = POLLIN}; absl::Now() < end;) {
    const timespec left = absl::ToTimespec(std::max(end - absl::Now(), absl::ZeroDuration()));
    if (ppoll(&keyboard, 1, &left, nullptr) <= 0) continue;
    cc_t key = 0;
    if (read(STDIN_FILENO, &key, 1) != 1 || key == 'q' || key == usual.c_cc[VINTR]) return false;
  }
  return true;
}

struct Top {
  std::string order = "busy";
  double interval = 2;
  std::optional<uint64_t> count;

  void Declare(CLI::App& command) {
    command.add_option("--sort", order, "The order after the unwell memories, which come first")
        ->check(CLI::IsMember({"busy", "size", "name"}))
        ->capture_default_str();
    command.add_option("--interval", interval, "The time over which rates are taken")
        ->check(CLI::Range(0.01, 86'400.0).description(""))
        ->type_name("SECONDS")
        ->capture_default_str();
    command.add_option("--count", count, "Stop after so many views; by default 1 unless live")
        ->transform(WholeNumber(1, UINT32_MAX));
  }

  auto Rank(const Row& row) const {
    const double busy = order == "busy" ? row.reads_per_second + row.writes_per_second : 0;
    const double size = order == "name" ? 0 : static_cast<double>(row.memory->ram_bytes());
    return std::tuple(!row.unwell(), -busy, -size, absl::string_view(row.memory->name()));
  }

  absl::Status Run(const Session& session) {
    const bool live = !session.json && isatty(STDOUT_FILENO) != 0;
    SDM_ASSIGN_OR_RETURN(const client::Connection connection, session.Connect());
    SDM_ASSIGN_OR_RETURN(Sample before, Sample::Take(connection));
    for (uint64_t view = 0; view < count.value_or(live ? UINT64_MAX : 1); ++view) {
      // A live view appears soon, whatever the interval.
      const absl::Duration pause =
          absl::Seconds(live && view == 0 ? std::min(interval, 0.5) : interval);
      if (!live) absl::SleepFor(pause);
      if (live && !WaitUnlessQuit(pause)) break;
      SDM_ASSIGN_OR_RETURN(Sample now, Sample::Take(connection));
      std::vector<Row> rows = RowsBetween(before, now);
      std::ranges::sort(rows, {}, [this](const Row& row) { return Rank(row); });
      const std::string shown = session.json ? Json(now, rows) : Text(now, rows);
      SDM_RETURN_IF_ERROR(Print(live ? FitToScreen(shown) : shown));
      before = std::move(now);
    }
    return absl::OkStatus();
  }
};

}  // namespace

void AddTopCommand(CommandLine& commands) {
  commands.Add<Top>({"top",
                     "Watch which memories are busy, large or unwell; q ends it",
                     {"sdm top", "sdm top --sort size", "sdm top --json --interval 10"}});
}

}  // namespace sdm::cli
