#include "client/cli/output/report.h"

#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "common/byte_size.h"
#include "google/protobuf/timestamp.pb.h"

namespace sdm::cli {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Timestamp;
using Value = Report::Value;

template <typename... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <typename... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

Value MessageValue(const Message& message) {
  if (message.GetDescriptor() != Timestamp::descriptor()) return Report().AddFields(message);
  const absl::Time time = absl::FromUnixSeconds(static_cast<const Timestamp&>(message).seconds());
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", time, absl::UTCTimeZone());
}

// `index` is -1 for a field that is not repeated.
Value FieldValue(const Message& message, const FieldDescriptor* field, int index) {
  const google::protobuf::Reflection& get = *message.GetReflection();
#define SDM_GET(Type) \
  (index < 0 ? get.Get##Type(message, field) : get.GetRepeated##Type(message, field, index))
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return SDM_GET(Int32);
    case FieldDescriptor::CPPTYPE_INT64:
      return SDM_GET(Int64);
    case FieldDescriptor::CPPTYPE_UINT32:
      return SDM_GET(UInt32);
    case FieldDescriptor::CPPTYPE_UINT64:
      return SDM_GET(UInt64);
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return SDM_GET(Double);
    case FieldDescriptor::CPPTYPE_FLOAT:
      return static_cast<double>(SDM_GET(Float));
    case FieldDescriptor::CPPTYPE_BOOL:
      return SDM_GET(Bool);
    case FieldDescriptor::CPPTYPE_ENUM:
      return EnumWord(*SDM_GET(Enum));
    case FieldDescriptor::CPPTYPE_STRING:
      return SDM_GET(String);
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return MessageValue(SDM_GET(Message));
  }
#undef SDM_GET
  return {};
}

nlohmann::ordered_json ToJson(const Value& value) {
  using Json = nlohmann::ordered_json;
  return std::visit(Overloaded{[](std::monostate) { return Json(); },
                               [](const Value::List& list) {
                                 Json array = Json::array();
                                 for (const Value& item : list) array.push_back(ToJson(item));
                                 return array;
                               },
                               [](const Value::Fields& fields) {
                                 Json object = Json::object();
                                 for (const auto& [name, item] : fields)
                                   object[name] = ToJson(item);
                                 return object;
                               },
                               [](const auto& plain) { return Json(plain); }},
                    value.held);
}

std::string Label(absl::string_view name) {
  return Printable(absl::StrReplaceAll(absl::StripSuffix(name, "_bytes"), {{"_", " "}}));
}

std::string CellText(absl::string_view name, const Value& value) {
  return std::visit(
      Overloaded{[](std::monostate) -> std::string { return "-"; },
                 [](bool yes) -> std::string { return yes ? "yes" : "no"; },
                 [](int64_t number) { return absl::StrCat(number); },
                 [&](uint64_t number) {
                   return absl::EndsWith(name, "_bytes") ? ByteSize(number) : absl::StrCat(number);
                 },
                 [](double number) { return absl::StrCat(number); },
                 [](const std::string& text) { return Printable(text); },
                 [&](const Value::List& list) {
                   return absl::StrJoin(list, ", ", [&](std::string* out, const Value& item) {
                     out->append(CellText(name, item));
                   });
                 },
                 [](const Value::Fields& fields) {
                   return absl::StrJoin(fields, ", ", [](std::string* out, const auto& field) {
                     absl::StrAppend(out, Label(field.first), " ",
                                     CellText(field.first, field.second));
                   });
                 }},
      value.held);
}

std::string Aligned(const std::vector<std::vector<std::string>>& lines) {
  const auto characters = [](const std::string& text) -> size_t {
    return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
  };
  std::vector<size_t> widths;
  for (const auto& line : lines) {
    widths.resize(std::max(widths.size(), line.size()));
    for (size_t i = 0; i < line.size(); ++i) widths[i] = std::max(widths[i], characters(line[i]));
  }
  std::string text;
  for (const auto& line : lines) {
    for (size_t i = 0; i < line.size(); ++i) {
      text += line[i];
      text += i + 1 < line.size() ? std::string(widths[i] - characters(line[i]) + 2, ' ') : "\n";
    }
  }
  return text;
}

}  // namespace

// The zero value's name shows the prefix.
Value EnumWord(const google::protobuf::EnumValueDescriptor& value) {
  if (value.number() == 0) return {};
  const absl::string_view prefix = absl::StripSuffix(value.type()->value(0)->name(), "UNSPECIFIED");
  return absl::StrReplaceAll(absl::AsciiStrToLower(absl::StripPrefix(value.name(), prefix)),
                             {{"_", "-"}});
}

Report& Report::Add(const std::string& name, Value value) {
  const auto known = std::ranges::find(fields_, name, &Value::Fields::value_type::first);
  (known == fields_.end() ? fields_.emplace_back(name, Value()) : *known).second = std::move(value);
  return *this;
}

Report& Report::AddFields(const Message& message) {
  const google::protobuf::Reflection& get = *message.GetReflection();
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* field = message.GetDescriptor()->field(i);
    if (field->type() == FieldDescriptor::TYPE_BYTES) continue;
    if (field->is_repeated()) {
      List list(get.FieldSize(message, field));
      for (size_t j = 0; j < list.size(); ++j)
        list[j] = FieldValue(message, field, static_cast<int>(j));
      if (!list.empty()) Add(field->name(), std::move(list));
      continue;
    }
    const bool shown_when_unset = !field->has_presence() && field->enum_type() == nullptr &&
                                  field->type() != FieldDescriptor::TYPE_STRING;
    if (!shown_when_unset && !get.HasField(message, field)) continue;
    if (field->message_type() != nullptr && field->message_type() != Timestamp::descriptor()) {
      AddFields(get.GetMessage(message, field));
    } else {
      Add(field->name(), FieldValue(message, field, -1));
    }
  }
  return *this;
}

std::string Report::Json() const {
  const auto dump = [json = ToJson(*this)](bool as_ascii) {
    return json.dump(-1, ' ', as_ascii, nlohmann::json::error_handler_t::replace);
  };
  const std::string text = dump(false);
  return (Printable(text) == text ? text : dump(true)) + "\n";
}

std::string Report::Text() const {
  std::vector<std::vector<std::string>> lines;
  std::string tables;
  for (const auto& [name, value] : fields_) {
    const List* list = std::get_if<List>(&value.held);
    if (list != nullptr && !list->empty() &&
        std::holds_alternative<Value::Fields>((*list)[0].held)) {
      tables += (lines.empty() && tables.empty() ? "" : "\n") + TableText(*list);
    } else {
      lines.push_back({Label(name), CellText(name, value)});
    }
  }
  return Aligned(lines) + tables;
}

std::string TableText(const Report::List& rows) {
  std::vector<std::string> names;
  std::vector<std::vector<std::string>> lines(1);
  for (const Value& row : rows) {
    std::vector<std::string>& line = lines.emplace_back();
    for (const auto& [name, value] : std::get<Value::Fields>(row.held)) {
      const size_t column = std::ranges::find(names, name) - names.begin();
      if (column == names.size()) {
        names.push_back(name);
        lines[0].push_back(absl::AsciiStrToUpper(Label(name)));
      }
      line.resize(std::max(line.size(), column + 1));
      line[column] = CellText(name, value);
    }
  }
  return Aligned(lines);
}

absl::Status Print(absl::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) {
    return absl::OkStatus();
  }
  return absl::ErrnoToStatus(errno, "cannot write to standard output");
}

void Note(absl::string_view text) {
  const char* margin = "sdm: ";
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    std::fprintf(stderr, "%s%s\n", std::exchange(margin, "  "), Printable(line).c_str());
  }
}

}  // namespace sdm::cli
