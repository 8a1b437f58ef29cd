#include "server/process/logging.h"

#include <nlohmann/json.hpp>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "google/protobuf/stubs/logging.h"
#include "spdlog/sinks/stdout_color_sinks.h"
#include "spdlog/spdlog.h"

namespace sdm::server {
namespace {

bool log_as_json = false;

// Never destroyed, since gRPC's threads may log while the process exits.
spdlog::logger& Logger() {
  static auto* const logger =
      new spdlog::logger("sdm", std::make_shared<spdlog::sinks::stderr_color_sink_mt>());
  return *logger;
}

void Log(spdlog::level::level_enum level, absl::string_view message) {
  if (!Logger().should_log(level)) return;
  const std::string line =
      log_as_json ? nlohmann::json(std::string(message))
                        .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)
                  : absl::StrReplaceAll(message, {{"\n", "\\n"}, {"\r", "\\r"}, {"\x1b", "\\x1b"}});
  Logger().log(level, spdlog::string_view_t(line));
}

}  // namespace

void StartLogging(const std::string& level, bool json) {
  log_as_json = json;
  Logger().set_pattern(json ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%v})"
                            : "%Y-%m-%dT%H:%M:%S.%eZ %^%l%$ %v",
                       spdlog::pattern_time_type::utc);
  Logger().set_level(spdlog::level::from_str(level));
  google::protobuf::SetLogHandler(
      [](google::protobuf::LogLevel /*level*/, const char* /*file*/, int /*line*/,
         const std::string& message) { LogWarning("protobuf: " + message); });
}

void LogDebug(absl::string_view message) { Log(spdlog::level::debug, message); }
void LogInfo(absl::string_view message) { Log(spdlog::level::info, message); }
void LogWarning(absl::string_view message) { Log(spdlog::level::warn, message); }
void LogError(absl::string_view message) { Log(spdlog::level::err, message); }

std::string Quoted(absl::string_view text) {
  constexpr size_t kMaxShown = 80;
  return absl::StrCat("'", absl::CHexEscape(text.substr(0, kMaxShown)),
                      text.size() > kMaxShown ? "...'" : "'");
}

}  // namespace sdm::server
