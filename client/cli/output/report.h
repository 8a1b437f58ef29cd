#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "client/cli/files/printable.h"

namespace google::protobuf {
class EnumValueDescriptor;
class Message;
}  // namespace google::protobuf

namespace sdm::cli {

// A command's result: named values in order, printed as JSON or for people.
class Report {
 public:
  struct Value {
    using List = std::vector<Value>;
    using Fields = std::vector<std::pair<std::string, Value>>;

    // NOLINTBEGIN(google-explicit-constructor): values are written as literals.
    Value() = default;  // Null.
    Value(bool value) : held(value) {}
    Value(std::signed_integral auto value) : held(static_cast<int64_t>(value)) {}
    template <std::unsigned_integral T>
    Value(T value) : held(static_cast<uint64_t>(value)) {}
    Value(double value) : held(value) {}
    Value(const char* text) : held(std::string(text)) {}
    Value(std::string text) : held(std::move(text)) {}
    Value(List list) : held(std::move(list)) {}
    Value(Report report) : held(std::move(report.fields_)) {}
    // NOLINTEND(google-explicit-constructor)

    std::variant<std::monostate, bool, int64_t, uint64_t, double, std::string, List, Fields> held;
  };
  using List = Value::List;

  // A later value for a name replaces the earlier one, in its place.
  Report& Add(const std::string& name, Value value);

  // Adds a message's fields under their own names, and those of its single submessages among them.
  // Leaves out fields that are optional and unset, empty text and lists, bytes and UNSPECIFIED.
  Report& AddFields(const google::protobuf::Message& message);

  std::string Json() const;
  // One aligned line for each value. A list of reports becomes a table, and names that end in
  // "_bytes" get units.
  std::string Text() const;

 private:
  Value::Fields fields_;
};

// READ_RULE_LOG_ODDS is "log-odds", and UNSPECIFIED is null.
Report::Value EnumWord(const google::protobuf::EnumValueDescriptor& value);

// Reports with the same names, as a table under a header.
std::string TableText(const Report::List& rows);

// Writes to standard output, and reports a full disk or a closed pipe.
absl::Status Print(absl::string_view text);

// Writes to standard error. Lines after the first are indented, so that none can pass for a note.
void Note(absl::string_view text);

}  // namespace sdm::cli
