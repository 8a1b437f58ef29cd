#include "core/table/encoding/labels.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/numbers.h"
#include "common/status_macros.h"
#include "core/table/types/checks.h"

namespace sdm::table {

Labels::Labels(const Config& config)
    : type_(config.label_type),
      is_declared_(type_ != LabelType::kAuto),
      refuses_numbers_(config.rule == RuleKind::kRogers),
      classes_(config.label_key) {}

void Labels::Amend(const Config& config) {
  classes_.SetKey(config.label_key);
  if (config.label_type == LabelType::kNumber && type_ != LabelType::kNumber) BecomeNumber();
  if (config.label_type == LabelType::kClasses && type_ == LabelType::kAuto) {
    type_ = LabelType::kClasses;
  }
  is_declared_ = config.label_type != LabelType::kAuto;
}

absl::StatusOr<Label> Labels::Add(absl::string_view name, double number) {
  const bool is_word = std::isnan(number);
  if (!is_declared_ && !is_word && type_ != LabelType::kNumber &&
      (number != std::floor(number) ||
       (classes_.size() == kMaxWholeNumberClasses && !classes_.Find(name)))) {
    BecomeNumber();
  }
  if (type_ == LabelType::kAuto && (is_word || rows_ >= kRowsToSettle)) type_ = LabelType::kClasses;
  ++rows_;

  Label label;
  if (type_ != LabelType::kNumber) {
    SDM_ASSIGN_OR_RETURN(label.class_index, ClassOf(name));
  } else if (refuses_numbers_) {
    return Invalid(
        "makes the label a number, which Rogers' rule cannot predict; use the default rule, or set "
        "the label's type to classes");
  }
  if (type_ == LabelType::kClasses || refuses_numbers_) return label;
  if (is_word) return Invalid("is not a number, as this memory's labels are");
  if (std::abs(number) > kMaxLabelMagnitude) {
    return Invalid("is beyond the limit for labels of %g", kMaxLabelMagnitude);
  }
  label.number = number;
  return label;
}

void Labels::BecomeNumber() {
  type_ = LabelType::kNumber;
  for (const std::string& name : classes_.names()) {
    double number = 0;
    const bool is_number = absl::SimpleAtod(name, &number) && !std::isnan(number);
    former_classes_.push_back(
        is_number ? std::clamp(number, -kMaxLabelMagnitude, kMaxLabelMagnitude) : 0);
  }
  classes_ = Dictionary(classes_.name_key());
}

absl::StatusOr<uint32_t> Labels::ClassOf(absl::string_view name) {
  if (name.empty() || name.size() > kMaxTextBytes) {
    return Invalid("is empty, or longer than the %d bytes a class may have", kMaxTextBytes);
  }
  if (const std::optional<uint32_t> known = classes_.Find(name)) return *known;
  if (classes_.size() == kMaxClasses) {
    return Invalid("is one more than the limit of %d classes", kMaxClasses);
  }
  return classes_.Add(name);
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
