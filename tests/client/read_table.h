#pragma once

#include <string>
#include <vector>

#include "client/cli/csv/row_source.h"
#include "common/status_macros.h"
#include "server/rows/cells.h"
#include "server/table/table_model.h"

// Reads a file as the CLI and the server together do, without a network between them.
namespace sdm::cli {

inline absl::StatusOr<std::unique_ptr<RowSource>> OpenRows(std::unique_ptr<InputFile> file,
                                                           const TableOptions& options = {}) {
  const auto classify = [](const v1::ClassifyCellsRequest& request,
                           v1::ClassifyCellsResponse& response) {
    std::string buffer;
    for (const std::string& cell : request.cells()) {
      response.add_kinds(rows::KindOf(rows::Clean(cell, buffer), request.format()));
    }
    return absl::OkStatus();
  };
  return RowSource::Open(std::move(file), options, classify);
}

inline absl::StatusOr<rows::Columns> ReadCells(RowSource& source) {
  rows::Columns columns;
  for (const std::string& name : source.layout().names) columns.Add()->set_name(name);
  for (Record record;;) {
    SDM_ASSIGN_OR_RETURN(const bool found, source.Next(record));
    if (!found) return columns;
    for (int i = 0; i < columns.size(); ++i) columns[i].add_texts(record.cells[i]);
  }
}

struct TypedTable {
  v1::TableConfig config;
  stored::TableRows rows;
  rows::Notes notes;
};

// As the first rows of a new memory, beside a label that the file does not have.
inline absl::StatusOr<TypedTable> ReadTable(RowSource& source) {
  SDM_ASSIGN_OR_RETURN(const rows::Columns cells, ReadCells(source));
  rows::Columns columns = cells;
  v1::TableConfig config;
  config.set_label("the label");
  v1::TableColumn& labels = *columns.Add();
  labels.set_name(config.label());
  labels.mutable_numbers()->Resize(cells[0].texts_size(), 0.5);
  SDM_ASSIGN_OR_RETURN(const rows::Header header, rows::Header::Of(cells));
  for (int i = 0; i < header.size(); ++i) config.add_columns()->set_name(header.name(i));
  v1::RowFormat format = source.options().format;
  format.set_semicolons(source.layout().delimiter == ';');

  SDM_ASSIGN_OR_RETURN(const auto model, server::TableModel::Create(config));
  SDM_ASSIGN_OR_RETURN(rows::TableReader reader,
                       rows::TableReader::Begin(model.Schema(/*with_labels=*/true), columns, format,
                                                v1::SURVEY_PURPOSE_UNSPECIFIED));
  SDM_RETURN_IF_ERROR(reader.Survey(columns));
  SDM_RETURN_IF_ERROR(reader.Settle());
  SDM_ASSIGN_OR_RETURN(stored::TableRows typed, reader.Read(columns));
  return TypedTable{reader.config(), std::move(typed), reader.notes()};
}

}  // namespace sdm::cli
