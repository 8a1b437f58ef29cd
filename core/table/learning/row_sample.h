#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/random.h"
#include "core/base/state_io.h"
#include "core/table/encoding/encoder.h"
#include "core/table/types/address.h"

namespace sdm::table {

// A bounded sample of the learned rows, in which an early row is as likely as a late one. What is
// learned from it therefore does not depend on the rows' order.
class RowSample {
 public:
  static constexpr size_t kLeastCapacity = 4096;
  static constexpr size_t kMostCapacity = 32768;
  static constexpr uint64_t kNoSerial = UINT64_MAX;

  size_t size() const { return labels_.size(); }
  size_t fields() const { return fields_.size(); }
  std::span<const double> field(size_t index) const { return fields_[index]; }
  double label(size_t row) const { return labels_[row]; }
  const std::string& words(size_t row) const { return words_[row]; }
  size_t word_bytes() const { return word_bytes_; }
  // The row's number in RecentErrors, or kNoSerial.
  uint64_t serial(size_t row) const { return serials_[row]; }
  void set_serial(size_t row, uint64_t serial) { serials_[row] = serial; }
  // How many rows had been offered before this one, and have been by now.
  uint64_t arrival(size_t row) const { return arrivals_[row]; }
  uint64_t offered() const { return offered_; }
  void GetAddress(size_t row, std::vector<double>& address) const;

  // A held-out row stays in the sample, and no weight is fitted to it until it is released.
  bool is_held(size_t row) const { return is_held_[row] != 0; }
  std::span<const uint32_t> held() const { return held_; }
  size_t held_word_bytes() const { return held_word_bytes_; }
  void Hold(size_t row);
  void Release(size_t row);

  // New fields are missing in the rows already here.
  void Widen(size_t fields);

  enum class Entry {
    kByChance,
    kSurely,
    kInPlaceOfOld,  // The table has changed, so that old rows mislead.
  };
  // Returns the row's place, if it gets one.
  std::optional<size_t> Offer(const Row& row, double label, size_t outputs, Entry entry,
                              Random& random);

  // The rows that there is room for once `more` have been offered.
  size_t Allocated(size_t more, size_t outputs) const;
  size_t Bytes(size_t allocated, size_t fields) const;
  void Save(StateWriter& out) const;
  // `classes` is 0 if the labels are numbers. `rows` have been learned.
  void Load(StateReader& in, uint32_t version, const Encoder& encoder, size_t classes,
            uint64_t rows);

 private:
  size_t Capacity(size_t outputs) const;
  size_t DrawUnheld(Random& random) const;
  void Resize(size_t rows);

  std::vector<std::vector<double>> fields_;
  std::vector<double> labels_;
  std::vector<uint64_t> serials_;
  std::vector<uint64_t> arrivals_;
  std::vector<std::string> words_;
  std::vector<uint8_t> is_held_;
  std::vector<uint32_t> held_;  // At most half of the rows.
  uint64_t offered_ = 0;
  size_t word_bytes_ = 0;
  size_t held_word_bytes_ = 0;
};

}  // namespace sdm::table
