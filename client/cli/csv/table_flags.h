#pragma once

#include <CLI/CLI.hpp>
#include <string>

#include "client/cli/csv/table.h"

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
      .add_option("--header-line", options.header_line, "The line of the column names; 0 for none")
      ->type_name("N")
      ->group(heading);
  command.add_option("--skip-line", options.skip_lines, "Leave out these lines, as in 2,31")
      ->type_name("N")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->group(heading);
  command
      .add_option("--missing", options.missing_words, "A cell that means missing; may be repeated")
      ->type_name("WORD")
      ->allow_extra_args(false)
      ->group(heading);
  command
      .add_option_function<std::string>(
          "--decimal",
          [&options](const std::string& mark) {
            options.decimal_mark = mark == "point" ? DecimalMark::kPoint : DecimalMark::kComma;
          },
          "The decimal mark")
      ->check(CLI::IsMember({"point", "comma"}))
      ->group(heading);
  command
      .add_option_function<std::string>(
          "--date-order",
          [&options](const std::string& order) {
            options.date_order = order == "dmy"   ? DateOrder::kDayFirst
                                 : order == "mdy" ? DateOrder::kMonthFirst
                                                  : DateOrder::kYearFirst;
          },
          "The order of day, month and year in dates such as 01/02/03")
      ->check(CLI::IsMember({"dmy", "mdy", "ymd"}))
      ->group(heading);
}

}  // namespace sdm::cli
