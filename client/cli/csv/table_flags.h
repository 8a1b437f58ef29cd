#pragma once

#include <CLI/CLI.hpp>
#include <string>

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
