#include "core/table/encoding/labels.h"

#include <cmath>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "core/table/encoding/cell.h"
#include "core/table/types/checks.h"

namespace sdm::table {

Labels::Labels(const Config& config)
    : type_(config.label_type),
      refuses_numbers_(config.rule == RuleKind::kRogers),
      classes_(config.match_case) {}

absl::StatusOr<Label> Labels::Read(const BatchColumn& column, size_t row) {
  const std::optional<double> number = AsNumber(column, row);
  Cell cell;
  if (type_ != LabelType::kNumber) {
    SDM_ASSIGN_OR_RETURN(cell, ReadCell(column, row, ColumnType::kCategory));
  }
  if (type_ == LabelType::kAuto) Decide(number, cell.text);
  ++rows_;

  Label label;
  if (type_ != LabelType::kNumber) {
    SDM_ASSIGN_OR_RETURN(label.class_index, ClassOf(cell.text, column, row));
  } else if (refuses_numbers_) {
    return CellError(column, row,
                     "makes the label a number, which Rogers' rule cannot predict; use the default "
                     "rule, or set the label's type to classes");
  }
  if (type_ == LabelType::kClasses || refuses_numbers_) return label;
  if (!number) return CellError(column, row, "is not a number, as this memory's labels are");
  if (std::abs(*number) > kMaxLabelMagnitude) {
    return CellError(column, row,
                     absl::StrCat("is beyond the limit for labels of ", kMaxLabelMagnitude));
  }
  label.number = number;
  return label;
}

void Labels::Decide(std::optional<double> number, const std::string& text) {
  if (!number || rows_ >= kRowsToSettle) {
    type_ = LabelType::kClasses;
  } else if (*number != std::floor(*number) ||
             (classes_.size() == kMaxWholeNumberClasses && !classes_.Find(text))) {
    type_ = LabelType::kNumber;
    classes_ = Dictionary(false);
  }
}

absl::StatusOr<uint32_t> Labels::ClassOf(const std::string& text, const BatchColumn& column,
                                         size_t row) {
  if (text.size() > kMaxTextBytes) {
    return CellError(column, row,
                     absl::StrCat("is longer than the ", kMaxTextBytes, " bytes a class may have"));
  }
  if (const std::optional<uint32_t> known = classes_.Find(text)) return *known;
  if (classes_.size() == kMaxClasses) {
    return CellError(column, row,
                     absl::StrCat("is one class more than the limit of ", kMaxClasses,
                                  "; if the label is a quantity, set its type to number"));
  }
  return classes_.Add(text);
}

void Labels::Save(StateWriter& out) const {
  PutEnum(type_, out);
  classes_.Save(out);
  out.Put<uint64_t>(rows_);
}

void Labels::Load(StateReader& in) {
  const LabelType declared = type_;
  type_ = GetEnum(in, LabelType::kNumber);
  in.Require(declared == LabelType::kAuto || declared == type_, "the label has two types");
  in.Require(type_ != LabelType::kNumber || !refuses_numbers_, "the rule does not fit the label");
  classes_.Load(in, type_ == LabelType::kNumber ? 0 : kMaxClasses);
  rows_ = GetCount(in);
}

}  // namespace sdm::table
