#pragma once

#include <CLI/CLI.hpp>
#include <cmath>
#include <map>
#include <string>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "client/cli/csv/table_options.h"

namespace sdm::cli {

// Adds the flags that the table reader's messages name. `options` must outlive the parse. Inline,
// so that CLI11 is compiled only where commands are defined.
inline void AddTableFlags(CLI::App& command, TableOptions& options) {
  const std::string heading = "Reading the file (decided from its content unless given)";
  command
      .add_option_function<std::string>(
          "--delimiter",
          [&options](const std::string& text) {
            if (text == "tab" || text == "\\t") {
              options.delimiter = '\t';
            } else if (text == "space") {
              options.delimiter = ' ';
            } else if (text.size() == 1 && text.find_first_of("\"\r\n") != 0) {
              options.delimiter = text[0];
            } else {
              throw CLI::ValidationError("--delimiter", "give one character, tab or space");
            }
          },
          "What parts the cells: a character, tab or space")
      ->type_name("CHAR")
      ->group(heading);
  command
      .add_option("--header-line", options.header_lines,
                  "The line of the column names, or lines as in 1,2; 0 for none")
      ->type_name("N")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->group(heading);
  command.add_option("--encoding", options.encoding, "As in cp1252 or utf-16; UTF-8 by default")
      ->type_name("NAME")
      ->group(heading);
  command.add_option("--skip-line", options.skip_lines, "Leave out these lines, as in 2,31")
      ->type_name("N")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->group(heading);
  command
      .add_option_function<std::vector<std::string>>(
          "--missing",
          [&options](const std::vector<std::string>& words) {
            options.format.mutable_missing_words()->Add(words.begin(), words.end());
          },
          "A cell that means missing; may be repeated")
      ->type_name("WORD")
      ->allow_extra_args(false)
      ->group(heading);
  command
      .add_option_function<std::string>(
          "--decimal",
          [&options](const std::string& mark) {
            options.format.set_decimal_mark(mark == "point" ? v1::DECIMAL_MARK_POINT
                                                            : v1::DECIMAL_MARK_COMMA);
          },
          "The decimal mark")
      ->check(CLI::IsMember({"point", "comma"}))
      ->group(heading);
  command
      .add_option_function<std::string>(
          "--date-order",
          [&options](const std::string& order) {
            options.format.set_date_order(order == "dmy"   ? v1::DATE_ORDER_DMY
                                          : order == "mdy" ? v1::DATE_ORDER_MDY
                                                           : v1::DATE_ORDER_YMD);
          },
          "The order of day, month and year in dates such as 01/02/03")
      ->check(CLI::IsMember({"dmy", "mdy", "ymd"}))
      ->group(heading);
}

// COLUMN=TYPE. The column's name may have an = of its own.
inline v1::ColumnSpec ParseTypeFlag(const std::string& text) {
  const size_t equals = text.rfind('=');
  absl::string_view word = equals == std::string::npos ? "" : text.c_str() + equals + 1;
  v1::ColumnSpec spec;
  spec.set_name(text.substr(0, equals));
  const std::map<absl::string_view, v1::ColumnType> types = {
      {"number", v1::COLUMN_TYPE_NUMBER},    {"category", v1::COLUMN_TYPE_CATEGORY},
      {"classes", v1::COLUMN_TYPE_CATEGORY}, {"boolean", v1::COLUMN_TYPE_BOOLEAN},
      {"text", v1::COLUMN_TYPE_TEXT},        {"date", v1::COLUMN_TYPE_DATE}};
  double period = 0;
  if (const auto type = types.find(word); type != types.end()) {
    spec.set_type(type->second);
  } else if (absl::ConsumePrefix(&word, "cyclic:") && absl::SimpleAtod(word, &period) &&
             period > 0 && std::isfinite(period)) {
    spec.set_type(v1::COLUMN_TYPE_CYCLIC);
    spec.set_period(period);
  } else {
    throw CLI::ValidationError(
        "--type", "give COLUMN=TYPE, with number, category, text, boolean, date or cyclic:PERIOD");
  }
  return spec;
}

inline void AddTypeFlag(CLI::App& command, TableOptions& options) {
  command
      .add_option_function<std::vector<std::string>>(
          "--type",
          [&options](const std::vector<std::string>& given) {
            for (const std::string& text : given) *options.format.add_types() = ParseTypeFlag(text);
          },
          "number, category, text, boolean, date or cyclic:PERIOD; may be repeated")
      ->allow_extra_args(false)
      ->type_name("COLUMN=TYPE");
}

inline void AddIgnoreFlag(CLI::App& command, TableOptions& options) {
  command
      .add_option_function<std::vector<std::string>>(
          "--ignore",
          [&options](const std::vector<std::string>& lists) {
            options.format.mutable_ignored()->Add(lists.begin(), lists.end());
          },
          "Leave out these columns")
      ->type_name("A,B")
      ->allow_extra_args(false);
}

}  // namespace sdm::cli
