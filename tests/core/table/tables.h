#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numbers>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/base/random.h"
#include "core/table/table_memory.h"
#include "gtest/gtest.h"

// Made-up tables, and short ways to run a memory on them.
namespace sdm::table {

struct Table {
  std::map<std::string, std::vector<double>> numbers;
  std::map<std::string, std::vector<std::string>> texts;
  mutable std::set<std::string> figures;  // Of the labels, for batches to view.

  size_t rows() const {
    return numbers.empty() ? texts.begin()->second.size() : numbers.begin()->second.size();
  }

  // The label is "y". The other columns are in the order of MemoryFor.
  Batch Slice(size_t first, size_t count) const {
    Batch batch{.rows = count};
    for (const auto& [name, cells] : numbers) {
      (name == "y" ? batch.labels : batch.columns.emplace_back()).numbers =
          std::span(cells).subspan(first, count);
    }
    for (const auto& [name, cells] : texts) {
      (name == "y" ? batch.labels : batch.columns.emplace_back())
          .names.assign(cells.begin() + first, cells.begin() + first + count);
    }
    for (const double label : batch.labels.numbers) {
      batch.labels.names.emplace_back(*figures.insert(absl::StrCat(label)).first);
    }
    return batch;
  }
  Batch All() const { return Slice(0, rows()); }
};

// Adds cells to the row that is being made.
class RowMaker {
 public:
  RowMaker(Table& table, uint64_t seed, size_t row)
      : table_(table), random_(seed, 1, row), row_(row) {}

  size_t index() const { return row_; }
  double Unit() { return random_.Unit(); }
  uint64_t Below(uint64_t bound) { return random_.Below(bound); }
  double Normal() {
    const double radius = std::sqrt(-2 * std::log(1 - Unit()));
    return radius * std::cos(2 * std::numbers::pi * Unit());
  }
  double Put(const std::string& name, double value) {
    return table_.numbers[name].emplace_back(value);
  }
  // Adds to a number that has been put.
  void Shift(const std::string& name, double amount) { table_.numbers[name].back() += amount; }
  void Put(const std::string& name, const std::string& text) { table_.texts[name].push_back(text); }

 private:
  Table& table_;
  Random random_;
  size_t row_;
};

inline Table MakeTable(size_t rows, const std::function<void(RowMaker&)>& fill, uint64_t seed = 1) {
  Table table;
  for (size_t row = 0; row < rows; ++row) {
    RowMaker maker(table, seed, row);
    fill(maker);
  }
  return table;
}

// The table's columns that `config` does not name are numbers or categories.
inline TableMemory MemoryFor(const Table& table, Config config = {}) {
  config.label = "y";
  const std::vector<ColumnSpec> named = std::exchange(config.columns, {});
  const auto add = [&](const std::string& name, ColumnType type) {
    const auto found = std::ranges::find(named, name, &ColumnSpec::name);
    if (name != "y")
      config.columns.push_back(found != named.end() ? *found : ColumnSpec{name, type});
  };
  for (const auto& [name, cells] : table.numbers) add(name, ColumnType::kNumber);
  for (const auto& [name, cells] : table.texts) add(name, ColumnType::kCategory);
  return TableMemory::Create(config).value();
}

inline TableMemory Taught(const Table& table, const Config& config = {}) {
  TableMemory memory = MemoryFor(table, config);
  EXPECT_EQ(memory.Learn(table.All()).status(), absl::OkStatus());
  return memory;
}

inline ThreadPool& Pool() {
  static ThreadPool* const pool = new ThreadPool(2);
  return *pool;
}

// The accuracy, or the mean absolute error, on rows that were never learned.
inline double Judge(const TableMemory& memory, const Table& table) {
  const Predictions predictions = memory.Predict(table.All(), Pool()).value();
  const size_t outputs = memory.learner().outputs();
  double sum = 0;
  for (size_t row = 0; row < table.rows(); ++row) {
    const auto values = std::span(predictions.values).subspan(row * outputs, outputs);
    const double label = table.numbers.at("y")[row];
    if (memory.learner().is_number()) {
      sum += std::abs(values[0] - label);
    } else {
      const size_t top = std::ranges::max_element(values) - values.begin();
      sum += memory.labels().classes().names()[top] == absl::StrCat(label);
    }
  }
  return sum / table.rows();
}

inline void Disc(RowMaker& row) {
  const double a = row.Put("a", row.Normal());
  row.Put("y", std::hypot(a, row.Put("b", row.Normal())) < 1.2);
}

inline void Plane(RowMaker& row) {
  const double a = row.Put("a", row.Normal());
  const double b = row.Put("b", row.Normal());
  row.Put("y", 100 + 3 * a - 2 * b + 0.1 * row.Normal());
}

inline std::string Saved(const TableMemory& memory) {
  StringSink sink;
  StateWriter out(sink);
  memory.Save(out);
  return sink.bytes();
}

}  // namespace sdm::table
