#include "sdm/table_memory.h"

#include <algorithm>

#include "client/src/request_for.h"
#include "common/status_macros.h"
#include "common/text_cells.h"

namespace sdm::client {
namespace {

void AddScore(const v1::TableScore& part, v1::TableScore& total) {
  if (part.scored_rows() == 0) return;
  total.set_scored_rows(total.scored_rows() + part.scored_rows());
  const double weight =
      static_cast<double>(part.scored_rows()) / static_cast<double>(total.scored_rows());
  const auto mean = [weight](double so_far, double added) {
    return so_far + (added - so_far) * weight;
  };
  if (part.has_mae()) {
    total.set_mae(mean(total.mae(), part.mae()));
    total.set_baseline_mae(mean(total.baseline_mae(), part.baseline_mae()));
    return;
  }
  total.set_accuracy(mean(total.accuracy(), part.accuracy()));
  total.set_baseline_accuracy(mean(total.baseline_accuracy(), part.baseline_accuracy()));
  total.set_log_loss(mean(total.log_loss(), part.log_loss()));
  total.set_baseline_log_loss(mean(total.baseline_log_loss(), part.baseline_log_loss()));
}

// Keeps the first note about each column.
void AddNotes(const google::protobuf::RepeatedPtrField<v1::Note>& notes, auto& total) {
  for (const v1::Note& note : notes) {
    if (std::ranges::count(total.notes(), note.column(), &v1::Note::column) == 0) {
      *total.add_notes() = note;
    }
  }
}

void AddOutcome(const v1::LearnTableResponse& part, v1::LearnTableResponse& total) {
  total.set_rows(total.rows() + part.rows());
  total.set_unlabelled_rows(total.unlabelled_rows() + part.unlabelled_rows());
  total.set_unknown_keys(total.unknown_keys() + part.unknown_keys());
  AddScore(part.class_score(), *total.mutable_class_score());
  AddScore(part.number_score(), *total.mutable_number_score());
  if (!part.has_class_score()) total.clear_class_score();
  if (!part.has_number_score()) total.clear_number_score();
  AddNotes(part.notes(), total);
}

}  // namespace

absl::StatusOr<v1::SurveyTableResponse> TableMemory::FormatFor(const TableRows& rows, int max_rows,
                                                               const v1::RowFormat& given,
                                                               v1::SurveyPurpose purpose) const {
  const auto has_texts = [](const v1::TableColumn& column) { return CountTexts(column) > 0; };
  // Numbers have no spelling, and the server surveys a lone batch by itself.
  if (!given.columns().empty() || std::ranges::none_of(rows, has_texts) ||
      FitsOneBatch(rows, max_rows)) {
    v1::SurveyTableResponse as_given;
    *as_given.mutable_format() = given;
    return as_given;
  }
  auto first = RequestFor<v1::SurveyTableRequest>(description_.memory());
  *first.mutable_format() = given;
  first.set_purpose(purpose);
  for (const v1::TableColumn& column : rows) first.add_columns()->set_name(column.name());
  return Survey(connection_, first,
                [&](BatchConsumer consume) { return ForEachBatch(rows, consume); });
}

absl::StatusOr<v1::LearnTableResponse> TableMemory::Learn(const TableRows& rows,
                                                          const std::string& request_id,
                                                          const v1::RowFormat& format) const {
  Load load(request_id);
  v1::LearnTableResponse total;
  SDM_RETURN_IF_ERROR(Learn(rows, load, total, format));
  return total;
}

absl::Status TableMemory::Learn(const TableRows& rows, Load& load, v1::LearnTableResponse& total,
                                const v1::RowFormat& format) const {
  return LearnInBatches<v1::LearnTableRequest>(rows, v1::SURVEY_PURPOSE_UNSPECIFIED, load, total,
                                               format);
}

absl::Status TableMemory::Label(const TableRows& rows, Load& load, v1::LearnTableResponse& total,
                                const v1::RowFormat& format) const {
  return LearnInBatches<v1::LabelTableRequest>(rows, v1::SURVEY_PURPOSE_LABEL, load, total, format);
}

int TableMemory::MaxLearnRows() const {
  const uint32_t limit = description_.max_learn_rows();
  return limit > 0 && limit < kMaxBatchRows ? static_cast<int>(limit) : kMaxBatchRows;
}

template <typename Request>
absl::Status TableMemory::LearnInBatches(const TableRows& rows, v1::SurveyPurpose purpose,
                                         Load& load, v1::LearnTableResponse& total,
                                         const v1::RowFormat& format) const {
  const int max_rows = MaxLearnRows();
  SDM_ASSIGN_OR_RETURN(const v1::SurveyTableResponse survey,
                       FormatFor(rows, max_rows, format, purpose));
  AddNotes(survey.notes(), total);
  auto request = RequestFor<Request>(description_.memory());
  *request.mutable_format() = survey.format();
  const auto learn = [&](TableRows& batch) {
    request.set_request_id(load.NextRequestId());
    v1::LearnTableResponse part;
    const absl::Status status =
        WithColumns(request, batch, [&] { return connection_.Call(request, part); });
    SDM_RETURN_IF_ERROR(load.Record(CountingFrom(load.rows_done(), status), CountRows(batch)));
    AddOutcome(part, total);
    return absl::OkStatus();
  };
  return ForEachBatch(rows, learn, max_rows);
}

absl::StatusOr<v1::PredictTableResponse> TableMemory::Predict(const TableRows& rows,
                                                              const v1::RowFormat& format) const {
  return PredictInBatches<v1::PredictTableRequest>(rows, kMaxBatchRows, nullptr, format);
}

absl::StatusOr<v1::PredictTableResponse> TableMemory::Remember(const TableRows& rows, Load& load,
                                                               const v1::RowFormat& format) const {
  return PredictInBatches<v1::RememberTableRequest>(rows, MaxLearnRows(), &load, format);
}

template <typename Request>
absl::StatusOr<v1::PredictTableResponse> TableMemory::PredictInBatches(
    const TableRows& rows, int max_rows, Load* load, const v1::RowFormat& format) const {
  // So many rows fit a reply whatever the classes. For more, it depends on those there are now.
  constexpr int kAlwaysFit = 256;
  if (CountRows(rows) > kAlwaysFit) {
    SDM_ASSIGN_OR_RETURN(const v1::TableMemory now, Stats());
    max_rows = std::min(max_rows, std::max(static_cast<int>(now.max_predict_rows()), kAlwaysFit));
  }
  SDM_ASSIGN_OR_RETURN(const v1::SurveyTableResponse survey,
                       FormatFor(rows, max_rows, format, v1::SURVEY_PURPOSE_PREDICT));
  auto request = RequestFor<Request>(description_.memory());
  *request.mutable_format() = survey.format();
  v1::PredictTableResponse all;
  const auto predict = [&](TableRows& batch) {
    const int done = all.evidence_rows_size();
    if constexpr (std::is_same_v<Request, v1::RememberTableRequest>) {
      request.set_request_id(load->NextRequestId());
    }
    v1::PredictTableResponse part;
    const absl::Status status = CountingFrom(
        done, WithColumns(request, batch, [&] { return connection_.Call(request, part); }));
    SDM_RETURN_IF_ERROR(load != nullptr ? load->Record(status, CountRows(batch)) : status);
    if (done > 0 && part.classes_size() != all.classes_size()) {
      return absl::AbortedError("the memory's classes changed during the prediction; try again");
    }
    all.clear_classes();
    AddNotes(part.notes(), all);
    part.clear_notes();
    part.set_repeated_keys(all.repeated_keys() + part.repeated_keys());
    all.MergeFrom(part);
    return absl::OkStatus();
  };
  SDM_RETURN_IF_ERROR(ForEachBatch(rows, predict, max_rows));
  return all;
}

absl::StatusOr<v1::ExplainTableResponse> TableMemory::Explain() const {
  v1::ExplainTableResponse response;
  SDM_RETURN_IF_ERROR(
      connection_.Call(RequestFor<v1::ExplainTableRequest>(description_.memory()), response));
  return response;
}

}  // namespace sdm::client
