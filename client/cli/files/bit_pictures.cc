#include "client/cli/files/bit_pictures.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace sdm::cli {
namespace {

constexpr size_t kGap = 2;

// One picture's lines of text, none wider on screen than `columns`.
struct Panel {
  std::vector<std::string> lines;
  size_t columns = 0;
};

size_t ScreenColumns(const std::string& text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

size_t NaturalWidth(size_t bits) {
  const auto side = static_cast<size_t>(std::ceil(std::sqrt(static_cast<double>(bits))));
  for (size_t width = side; width <= 2 * side; ++width) {
    if (bits % width == 0) return width;
  }
  return side;
}

Panel Draw(const BitPicture& picture, size_t width) {
  constexpr std::array<const char*, 4> kBlocks = {" ", "▀", "▄", "█"};
  const size_t bits = picture.rows->width();
  width = width == 0 ? NaturalWidth(bits) : std::min(width, bits);
  const auto pixel = [&](size_t bit) { return bit < bits && picture.rows->Get(picture.row, bit); };
  std::string edge;
  for (size_t x = 0; x < width; ++x) edge += "─";

  Panel panel{.lines = {picture.caption, absl::StrCat("┌", edge, "┐")},
              .columns = std::max(width + 2, ScreenColumns(picture.caption))};
  for (size_t top = 0; top < bits; top += 2 * width) {
    std::string& line = panel.lines.emplace_back("│");
    for (size_t bit = top; bit < top + width; ++bit) {
      line += kBlocks[(pixel(bit) ? 1 : 0) + (pixel(bit + width) ? 2 : 0)];
    }
    line += "│";
  }
  panel.lines.push_back(absl::StrCat("└", edge, "┘"));
  return panel;
}

void AppendSideBySide(std::span<const Panel> panels, std::string& text) {
  size_t height = 0;
  for (const Panel& panel : panels) height = std::max(height, panel.lines.size());
  for (size_t y = 0; y < height; ++y) {
    std::string line;
    for (const Panel& panel : panels) {
      const std::string part = y < panel.lines.size() ? panel.lines[y] : "";
      line.append(part).append(panel.columns - ScreenColumns(part) + kGap, ' ');
    }
    absl::StrAppend(&text, absl::StripTrailingAsciiWhitespace(line), "\n");
  }
}

}  // namespace

std::string DrawBitRows(const std::vector<BitPicture>& pictures, const DrawOptions& options) {
  std::string text;
  std::vector<Panel> beside;
  size_t columns = 0;
  for (const BitPicture& picture : pictures) {
    Panel panel = Draw(picture, options.picture_width);
    if (columns + panel.columns > options.terminal_columns) {
      AppendSideBySide(beside, text);
      beside.clear();
      columns = 0;
    }
    columns += panel.columns + kGap;
    beside.push_back(std::move(panel));
  }
  AppendSideBySide(beside, text);
  return text;
}

}  // namespace sdm::cli
