#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include "client/cli/files/bit_file.h"
#include "client/cli/files/bit_pictures.h"
#include "client/cli/files/bit_text.h"
#include "client/cli/files/npy_header.h"
#include "client/cli/files/npy_reader.h"
#include "client/cli/files/npy_writer.h"
#include "gtest/gtest.h"

namespace sdm::cli {
namespace {

namespace fs = std::filesystem;
using client::BitRows;

BitRows Rows(const std::string& text) { return *ReadTextBits(*InputFile::FromBytes("f", text)); }

// The rows joined by "/", or the error.
std::string Outcome(const absl::StatusOr<BitRows>& rows) {
  if (!rows.ok()) return std::string(rows.status().message());
  std::string text;
  for (size_t row = 0; row < rows->size(); ++row) text += BitRowText(*rows, row) + "/";
  return text;
}

TEST(BitRows, PacksTheFirstBitHighestAndChecksPadding) {
  BitRows rows(9, 2);
  rows.Set(0, 0, true);
  rows.Set(1, 8, true);
  EXPECT_EQ(rows.packed(), std::string("\x80\0\0\x80", 4));
  EXPECT_EQ(*BitRows::FromPacked(9, rows.packed()), rows);
  EXPECT_FALSE(BitRows::FromPacked(9, "\x01\x40").ok());
  EXPECT_FALSE(BitRows::FromPacked(9, "\x01").ok());
  EXPECT_FALSE(BitRows::FromPacked(0, "").ok());

  BitRows joined;
  joined.Append(rows.Slice(1, 5));
  joined.Append(rows.Slice(0, 1));
  joined.Append(rows.Slice(7, 1));
  EXPECT_EQ(Outcome(joined), "000000001/100000000/");
}

TEST(TextBits, ReadsRowsAsUsersSaveThem) {
  for (const char* text : {
           "011\n100\n",
           "011\r100",
           "\xef\xbb\xbf# two rows\r\n\r\n 011 # first\r\n100\r\n",
           "0 1 1\n1\t0\t0\n",
           "0,1,1,\n1, 0, 0\n,,\n",
           "\"0\";\"1\";\"1\"\n1;0;0\n",
           "0.000e+00 1.000e+00 1.000e+00\n1.0 0.0 0.0\n",
           "-1 1 1\n+1 -1 -1\n",
           "[[0, 1, 1],\n [1, 0, 0]]\n",
           "My patterns\nb0,b1,b2\nFalse,True,true\n1,0,0\n",
           ",My patterns,\n0,1,1\n1,0,0\n",
           "\tMy patterns\n0\t1\t1\n1\t0\t0\n",
           "0,1,2\n0,1,1\n1,0,0\n",
           ",0,1,2\n0,0,1,1\n1,1,0,0\n",
           "\t0\t1\t2\n0\t0\t1\t1\n1\t1\t0\t0\n",
           "\"\",\"V1\",\"V2\",\"V3\"\n\"a, b\",0,1,1\n\"2\",1,0,0\n",
           "```\n01 1\n10 0\n```\n",
       }) {
    EXPECT_EQ(Outcome(ReadTextBits(*InputFile::FromBytes("f", text))), "011/100/") << text;
  }
}

TEST(TextBits, NamesTheLineAndTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"011\r\n\r\n10\r\n", "f, line 3: the row has 2 bits, but line 1 has 3"},
      {"0,1\n0,255\n", "f, line 2: bit 2 is \"255\""},
      {"0,10,1\n", "f, line 1: bit 2 is \"10\""},
      {"01101x1\n", "f, line 1: bit 6 is not 0 or 1"},
      {"01O10110\n", "f, line 1: bit 3 is not 0 or 1"},
      {"O110101\n0110101\n", "f, line 1: bit 1 is \"O110101\""},
      {"#N/A,1\n0,1\n", "f, line 1: bit 1 is \"#N/A\""},
      {"0,,1\n", "f, line 1: bit 2 is empty"},
      {"1,0;0,0\n", "f, line 1: commas stand beside another separator"},
      {"1,0 0,0\n", "f, line 1: commas stand beside another separator"},
      {"0 1\n-1 1\n", "f, line 2: both 0 and -1"},
      {"# nothing\n", "f holds no rows"},
      {"\xff\xfe\x30", "f is UTF-16"},
      {std::string(16385, '1'), "f, line 1: the row has 16385 bits"},
      {std::string(2 << 20, '1'), "f, line 1: the line is longer"},
  };
  for (const auto& [text, start] : cases) {
    const std::string outcome = Outcome(ReadTextBits(*InputFile::FromBytes("f", text)));
    EXPECT_EQ(outcome.substr(0, start.size()), start);
  }
}

TEST(NpyBits, TakesATypeWithOrWithoutItsByteOrder) {
  for (const char* type : {"|u1", "<u1", "u1"}) {
    const std::string file = FormatNpyHeader({.type = type, .shape = {1, 2}}) + "\1\1";
    EXPECT_EQ(Outcome(ReadNpyBits(*InputFile::FromBytes("f", file))), "11/") << type;
  }
}

TEST(NpyBits, RefusesEveryTruncationAndAHeaderThatLies) {
  const std::string file = FormatNpyHeader({.type = "|u1", .shape = {2, 2}}) + "\1\1\1\1";
  ASSERT_EQ(Outcome(ReadNpyBits(*InputFile::FromBytes("f", file))), "11/11/");
  for (size_t size = 0; size < file.size(); ++size) {
    EXPECT_FALSE(ReadNpyBits(*InputFile::FromBytes("f", file.substr(0, size))).ok()) << size;
  }
  for (const bool fortran_order : {false, true}) {
    const std::string lie = FormatNpyHeader({"<f8", fortran_order, {~uint64_t{0}, 16384}});
    EXPECT_TRUE(
        Outcome(ReadNpyBits(*InputFile::FromBytes("f", lie))).starts_with("f is cut short"));
  }
}

TEST(BitPictures, DrawsSquaresSideBySideAndWraps) {
  const BitRows rows = Rows("100110001\n011001110\n");
  const std::vector<BitPicture> pictures = {{"the cue", &rows, 0}, {"out", &rows, 1}};
  EXPECT_EQ(DrawBitRows(pictures),
            "the cue  out\n"
            "┌───┐    ┌───┐\n"
            "│█▄ │    │ ▀█│\n"
            "│  ▀│    │▀▀ │\n"
            "└───┘    └───┘\n");
  EXPECT_EQ(DrawBitRows(pictures, {.picture_width = 5, .terminal_columns = 10}),
            "the cue\n┌─────┐\n│▀  █▀│\n└─────┘\n"
            "out\n┌─────┐\n│▄██  │\n└─────┘\n");
}

class Output : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { fs::remove_all(folder_); }

  std::string Path(const std::string& name) const { return folder_ + "/" + name; }
  std::string Content(const std::string& name) const {
    std::ifstream file(Path(name));
    return {std::istreambuf_iterator<char>(file), {}};
  }
  size_t Files() const { return std::distance(fs::directory_iterator(folder_), {}); }

 private:
  std::string folder_ = testing::TempDir() + "sdm-output-XXXXXX";
};

TEST_F(Output, WritesByExtensionWhatReadsBack) {
  const BitRows rows = Rows("011\n100\n");
  for (const char* name : {"a.txt", "a.csv", "a.tsv", "a.NPY"}) {
    ASSERT_TRUE(WriteBitFile(Path(name), rows).ok());
    EXPECT_EQ(Outcome(ReadBitFile(Path(name))), "011/100/");
  }
  EXPECT_EQ(Content("a.txt"), "011\n100\n");
  EXPECT_EQ(Content("a.csv"), "0,1,1\n1,0,0\n");
  EXPECT_TRUE(Content("a.NPY").starts_with("\x93NUMPY"));
}

TEST_F(Output, ReplacesAFileOnlyOnCommitAndKeepsItsLinkAndMode) {
  std::ofstream(Path("old")) << "old";
  fs::permissions(Path("old"), fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("old", Path("link"));
  for (const bool commit : {false, true}) {
    auto file = *OutputFile::Create(Path("link"));
    ASSERT_TRUE(file->Write("new").ok() && file->Flush().ok());
    EXPECT_EQ(Content("old"), "old");
    ASSERT_TRUE(!commit || file->Commit().ok());
    file.reset();
    EXPECT_EQ(Content("old"), commit ? "new" : "old");
    EXPECT_EQ(Files(), 2);
  }
  EXPECT_EQ(fs::status(Path("old")).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(Output, RefusesAnInputButNotAFileThatGetsItsInodeLater) {
  std::ofstream(Path("input")) << "0";
  ASSERT_TRUE(InputFile::Open(Path("input")).ok());
  EXPECT_TRUE(absl::IsInvalidArgument(OutputFile::Create(Path("input")).status()));
  fs::remove(Path("input"));
  std::ofstream(Path("other")) << "0";
  EXPECT_TRUE(OutputFile::Create(Path("other")).ok());
}

TEST_F(Output, ReportsAFullDiskAndLeavesNothing) {
  const BitRows rows(1000, 100);
  EXPECT_TRUE(absl::IsResourceExhausted(WriteBitFile("/dev/full", rows.Slice(0, 1))));

  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{.rlim_cur = 10'000, .rlim_max = usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const absl::Status status = WriteBitFile(Path("a.npy"), rows);
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_FALSE(status.ok());
  EXPECT_EQ(Files(), 0);
}

TEST_F(Output, AnArrayMustFillItsShape) {
  auto array = *NpyWriter<int64_t>::Create(Path("a.npy"), {2});
  EXPECT_FALSE(array.Append(std::vector<int64_t>{1, 2, 3}).ok());
  ASSERT_TRUE(array.Append(std::vector<int64_t>{-1}).ok());
  EXPECT_FALSE(array.Commit().ok());
  ASSERT_TRUE(array.Append(std::vector<int64_t>{1}).ok() && array.Commit().ok());
  EXPECT_EQ(Outcome(ReadBitFile(Path("a.npy"))), "01/");
}

}  // namespace
}  // namespace sdm::cli
