#include <unistd.h>

#include <array>
#include <cmath>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/csv/csv_writer.h"
#include "google/protobuf/text_format.h"
#include "gtest/gtest.h"
#include "tests/client/read_table.h"

namespace sdm::cli {
namespace {

using Cases = std::vector<std::pair<std::string, std::string>>;

// Text is 'quoted', a date is @seconds, a boolean is !0 or !1, and a missing cell is _.
std::string Show(const table::BatchColumn& cells, size_t row, v1::ColumnType type) {
  if (cells.missing(row)) return "_ ";
  if (type == v1::COLUMN_TYPE_BOOLEAN) return cells.name(row) == "true" ? "!1 " : "!0 ";
  if (type == v1::COLUMN_TYPE_CATEGORY) return absl::StrCat("'", cells.name(row), "' ");
  return absl::StrFormat("%s%.12g ", type == v1::COLUMN_TYPE_DATE ? "@" : "", cells.number(row));
}

// The names and the rows, joined by "/", or the error.
std::string Read(const std::string& text, const TableOptions& options = {}) {
  const auto source = OpenRows(InputFile::FromBytes("f", text), options);
  const auto read = source.ok() ? ReadTable(**source) : source.status();
  if (!read.ok()) return std::string(read.status().message());
  std::string table;
  for (const v1::ColumnSpec& spec : read->config.columns()) table += spec.name() + " ";
  const table::Batch batch = server::ToBatch(read->rows);
  for (size_t row = 0; row < batch.rows; ++row) {
    table += "/ ";
    for (int i = 0; i < read->config.columns_size(); ++i) {
      table += Show(batch.columns[i], row, read->config.columns(i).type());
    }
  }
  table.pop_back();
  return table;
}

TableOptions WithFormat(const std::string& format) {
  TableOptions options;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(format, &options.format));
  return options;
}

void ExpectTables(const Cases& cases, const TableOptions& options = {}) {
  for (const auto& [text, table] : cases) EXPECT_EQ(Read(text, options), table) << text;
}

void ExpectErrors(const Cases& cases, const TableOptions& options = {}) {
  for (const auto& [text, part] : cases) {
    const std::string message = Read(text, options);
    EXPECT_NE(message.find(part), std::string::npos) << message.substr(0, 300);
  }
}

TEST(TableLayout, SavedFormsGiveTheCleanTable) {
  for (const char* text : {
           "x,kind\n1.5,a\n2,b\n-3,a\n",
           "\xef\xbb\xbfx;kind\r\n1,5;a\r\n2;b\r\n-3;a",
           "x\tkind\r1,5\ta\r2\tb\r-3\ta\r",
           "x|kind|\n1.5|a|\n2|b|\n-3|a|\n||\n",
           "x,kind\n1.5,a,\n2,b,\n-3,a,\n",
           " x , \" kind \"\n\n\"1,5\", \"a\"\n   \n2\u00a0,b\n,\n-3,a\n",
           "Sales, by kind\n\nx,kind\n1.5,a\n2,b\n-3,a\n",
           "Sales;\n;\nx;kind\n1.5;a\n2;b\n-3;a\n",
           "Group,\nx,kind\n1.5,a\n2,b\n-3,a\n",
           "sep=;\nx;kind\n1.5;a\n2;b\n-3;a\n",
           "```csv\nx,kind\n1.5,a\n2,b\n-3,a\n```\n",
           "# made 2024-01-31\nx,kind\n1.5,a\n# a remark\n2,b\nx,kind\n-3,a\n",
       }) {
    EXPECT_EQ(Read(text), "x kind / 1.5 'a' / 2 'b' / -3 'a'") << text;
  }
}

TEST(TableLayout, FindsOddShapes) {
  ExpectTables({
      {"x\n1\n2\n", "x / 1 / 2"},
      {"x\n1,5\n2,25\n", "x / 1.5 / 2.25"},
      {"Laser\n\nx\n1\n2\n3\n", "x / 1 / 2 / 3"},
      {"# Made today\n# by us\nx\n-\n1\n2\n3\n4\n5\n", "x / 1 / 2 / 3 / 4 / 5"},
      {"city\nNew York\nLos Angeles\n", "city / 'New York' / 'Los Angeles'"},
      {"x,y\n1,5\n2,25\n", "x y / 1 5 / 2 25"},
      {"a,b\nu,v\nw,z\n", "a b / 'u' 'v' / 'w' 'z'"},
      {"a,b\n", "a b"},
      {"2m_temp,10m_wind\n1,2\n", "2m_temp 10m_wind / 1 2"},
      {"1,5\n2,6\n", "column1 column2 / 1 5 / 2 6"},
      {"1,5;2,5\n3,5;4,5\n", "column1 column2 / 1.5 2.5 / 3.5 4.5"},
      {"1,a\n2,a\n", "column1 column2 / 1 'a' / 2 'a'"},
      {"1,?\n2,3\n4,5\n", "column1 column2 / 1 _ / 2 3 / 4 5"},
      {"1,\n2,3\n4,5\n", "column1 column2 / 1 _ / 2 3 / 4 5"},
      {"# x y\n1.0e+00  2.0e+00\n3.0e+00 4.0e+00\n", "x y / 1 2 / 3 4"},
      {",x\n0,5\n1,6\n", "column1 x / 0 5 / 1 6"},
      {"\"x\" \"y\"\n\"1\" 5.5 2\n\"2\" 6.5 3\n", "column1 x y / 1 5.5 2 / 2 6.5 3"},
      {"x\ty\nFiat 128\t5\t2\nValiant\t6\t3\n", "column1 x y / 'Fiat 128' 5 2 / 'Valiant' 6 3"},
      {"x\ty\n1\t5\t\n2\t6\t\n", "x y / 1 5 / 2 6"},
      {"a,b,c\n1,,\n2,,3\n", "a b c / 1 _ _ / 2 _ 3"},
      {"k,x\na,1\nb,2\nTotal,3\n", "k x / 'a' 1 / 'b' 2"},
      {"k,x\na,1\nb,3\nSum,4\nAverage,2\n", "k x / 'a' 1 / 'b' 3"},
      {"k,x\na,1\nb,3\nmean,4\nc,2\n", "k x / 'a' 1 / 'b' 3 / 'mean' 4 / 'c' 2"},
      {"k,x\ntotal,1\nb,2\ntotal,3\n", "k x / 'total' 1 / 'b' 2 / 'total' 3"},
      {"a,b\n5\" nail,\"x,\r\n\"\"y\"\"\"\n", "a b / '5\" nail' 'x,\r\n\"y\"'"},
      {"k\ne\u0301\n", "k / '\u00e9'"},
  });
  ExpectTables({{"k,2023\na,1\nb,2\n", "k 2023 / 'a' 1 / 'b' 2"}}, {.header_lines = {1}});
  ExpectTables({{"a,b\nc,d\n", "column1 column2 / 'a' 'b' / 'c' 'd'"}}, {.header_lines = {0}});
  ExpectTables({{"x:y\nm:s\n1:2\n", "x y / 1 2"}}, {.delimiter = ':', .skip_lines = {2}});
}

TEST(TableLayout, JoinsHeaderRowsAndPassesPreambles) {
  const std::string body = "1,2,3\n4,5,6\n7,8,9\n";
  const std::string rows = " / 1 2 3 / 4 5 6 / 7 8 9";
  ExpectTables({
      {"a,a,b\n" + body, "a a.1 b" + rows},
      {"Price,Close,High\nTicker,X,X\nDay,,\n" + body, "Day Close X High X" + rows},
      {"Price,Close,Close\nTicker,X,Y\nDay,,\n" + body, "Day Close X Close Y" + rows},
      {"Take 3\n100\n,left,right\nn,x,x\n,mm,mm\n" + body, "n left x right x" + rows},
      {"n,hip,hip\n,x,y\n" + body, "n hip x hip y" + rows},
      {"n,x,y\ns,m,m\n" + body, "n x y" + rows},
      {"n,x,y\n,[m],\n" + body, "n x y" + rows},
      {"n,x,y\n-,min,-\n" + body, "n x y" + rows},
      {"Details,Values,More\nDate,Open,Close\n" + body, "Date Open Close" + rows},
      {"n,x,y\nNA,NA,NA\n" + body, "n x y / _ _ _" + rows},
      {"part,a,a\naxis,x,y\n0,2,3\n1,5,6\n2,8,9\n", "column1 a x a y / 0 2 3 / 1 5 6 / 2 8 9"},
      {"Source,WDI\n\nk,2022,2023\na,1,2\nb,3,4\nc,5,6\n",
       "k 2022 2023 / 'a' 1 2 / 'b' 3 4 / 'c' 5 6"},
      {"k,1/22/20,1/23/20\na,1,2\nb,3,4\n", "k 1/22/20 1/23/20 / 'a' 1 2 / 'b' 3 4"},
      {"born,died\n1901,1905\n1850,1920\n1930,1932\n",
       "born died / 1901 1905 / 1850 1920 / 1930 1932"},
  });
  ExpectTables({{"n,a,\n,x,y\n" + body, "n a x a y" + rows}}, {.header_lines = {1, 2}});
}

TEST(TableLayout, DecodesTheEncodingThatIsNamed) {
  ExpectTables({{"\xb0"
                 "C;Ort\n1,5;Z\xfcrich\n",
                 "°C Ort / 1.5 'Zürich'"}},
               {.encoding = "cp1252"});
  std::string wide = "\xff\xfe";
  for (const char c : std::string("x\ty\n1\t2\n")) wide += {c, '\0'};
  ExpectTables({{wide, "x y / 1 2"}}, {.encoding = "utf-16"});
  ExpectErrors({{wide, "--encoding utf-16"}});
  ExpectErrors({{"x\na\n\x81\n", "line 3: the text is not UTF-8, or not in"}},
               {.encoding = "cp1252"});
  ExpectErrors({{"x\n", "no encoding \"klingon\""}}, {.encoding = "klingon"});
}

TEST(TableLayout, NamesTheLineOfDamage) {
  ExpectErrors({
      {"id,price\n1,3,5\n2,4,5\n", "line 2: the row has 3 cells"},
      {"x;y\n1.5;2;3\n2.5;3;4\n", "line 2: the row has 3 cells"},
      {"", "f is empty"},
      {"a,b\r\n\"1\r\n\",2\r\n\r\n3\r\n", "line 5: the row has 1 cell, but the table has 2"},
      {"a,b\n1,2\n3,4,5\n6,7\n", "line 3: the row has 3 cells"},
      {"a,b\n1,2,3\n4,5,6\n", "line 2: the row has 3 cells"},
      {"a,b\n1,2\n3,\"x\n4,y\n", "line 3: a quote"},
      {"a,b\n1,\"x\n2,\"y\"\n", "line 2: a quote"},
      {"a,b\n1,caf\xe9\n", "line 2: the text is not UTF-8"},
      {"0,1,2\n5,6,7\n8,9,9\n", "line 1: the row may be column names or data"},
      {"k,2023\na,1\nb,2\n", "--header-line 1"},
      {"k,x\na,oops\nb,2\nc,4\nd,6\n", "row 0, column \"x\": \"oops\""},
      {"PK\3\4", "save one array as .npy, or one sheet as CSV"},
      {"a\n" + std::string(5 << 20, 'x'), "line 2: the row is longer"},
      {std::string(70'000, ',') + "a\n", "line 1: the row has more than 65536 cells"},
  });
}

TEST(TableCells, ReadsNumbersByTheirColumn) {
  ExpectTables({
      {"x\n+1\n.5\n1e3\n\u22122\n(3)\n4-\n", "x / 1 / 0.5 / 1000 / -2 / -3 / -4"},
      {"x;y\n1.234;1,234\n2,5;2.5\n", "x y / 1234 1234 / 2.5 2.5"},
      {"x;y\n1.234;1\n7;2,5\n", "x y / 1234 1 / 7 2.5"},
      {"x,y\n1.234,1\n", "x y / 1.234 1"},
      {"x\n1 234,5\n1'000\n", "x / 1234.5 / 1000"},
      {"x,y\n\"12,34,567\",\"-$1,200.50\"\n", "x y / 1234567 -1200.5"},
      {"x,y\n12%,3 kg\n5 %,4.5kg\n", "x y / 0.12 3 / 0.05 4.5"},
      {"x,y\n1,None\n?,NA\n-,-\nNone,a\n", "x y / 1 'None' / _ _ / _ '-' / _ 'a'"},
      {"x,y\nTRUE,yes\nfalse,no\n", "x y / !1 'yes' / !0 'no'"},
      {"x\n3A\n4B\n", "x / '3A' / '4B'"},
  });
  ExpectErrors({
      {"x;y\n1,234;1\n", "row 0, column \"x\": \"1,234\" may be 1234 or 1.234; pass --decimal"},
      {"x;y\n1.234;1\n", "pass --decimal"},
      {"x;y\n1.5;1\n2.5;1\n3,5;1\n", "row 2, column \"x\": \"3,5\" does not fit"},
      {"x\n1\n2%\n", "row 1, column \"x\": \"2%\" has a unit"},
      {"x\n1\n2\ninf\n", "\"inf\" is not a finite number"},
      {"x\n1\n2\n1e999\n", "\"1e999\" is not a finite number"},
  });
  ExpectTables({{"x;y\n1,234;-999\n", "x y / 1.234 _"}},
               WithFormat("missing_words: '-999' decimal_mark: DECIMAL_MARK_COMMA"));
}

TEST(TableCells, ShortDecimalsRoundAsTheStandardLibraryDoes) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 100'000; ++i) {
    std::string text = absl::StrCat(i % 2 == 0 ? "-" : "", random() >> random() % 64);
    text.insert(text.size() - 1 - random() % (text.size() - (i + 1) % 2), ".");
    ASSERT_EQ(rows::ReadNumber(text).with_point, std::stod(text)) << text;
  }
}

TEST(TableCells, AStrayWordIsAnErrorButCategoriesAreNot) {
  std::string measured = "x\n";
  std::string doors = "x\n";
  std::string mostly_unknown = "x\n";
  for (int i = 0; i < 500; ++i) {
    absl::StrAppend(&measured, i, "\n");
    absl::StrAppend(&doors, i % 4 == 0 ? "5more" : absl::StrCat(i % 4), "\n");
    absl::StrAppend(&mostly_unknown, i, "\nunknown\nunknown\n");
  }
  ExpectErrors({{measured + "oops\n", "row 500, column \"x\": \"oops\" is not a finite number"},
                {measured + "oops\n", "--type \"x\"=category"},
                {mostly_unknown, "--missing \"unknown\""},
                {measured + "<0.1\n<0.2\n<0.5\n>600\n", "\"<0.1\" is not a finite number"}});
  for (const std::string& text : {doors, measured + "PC 17599\nA/5 21171\nC.A. 2315\n113A\n"}) {
    const TypedTable table = *ReadTable(**OpenRows(InputFile::FromBytes("f", text)));
    EXPECT_EQ(table.config.columns(0).type(), v1::COLUMN_TYPE_CATEGORY);
    EXPECT_EQ(table.notes.size(), 1);
  }
}

TEST(TableCells, IdsKeepEveryDigit) {
  ExpectTables({
      {"x\n1234567890123456789\n1234567890123456788\n",
       "x / '1234567890123456789' / '1234567890123456788'"},
      {"x\n7\n123456789012345678\n", "x / '7' / '123456789012345678'"},
      {"x\n7\n20000000000000000000\n", "x / 7 / 2e+19"},
  });
}

TEST(TableCells, ReadsDatesByTheirColumn) {
  for (const char* date : {"2024-01-31", "2024/1/31", "31/01/2024", "1/31/2024", "31.01.2024",
                           "31.01.24", "1/31/24", "31 Jan 2024", "31-JAN-24", "January 31st, 2024",
                           "Wed, 31 Jan 2024 00:00:00 GMT", "2024-01-31T02:00:00.000+02:00",
                           "2024-01-31 00:00Z", "1/31/2024 12:00 AM", "2024-01-30T19:00-0500"}) {
    EXPECT_EQ(Read(absl::StrCat("d\n", date, "\n")), "d / @1706659200") << date;
  }
  ExpectTables({
      {"d\n02/01/1970\n13/01/1970\n", "d / @86400 / @1036800"},
      {"d\n01/02/1970\n01/13/1970\n", "d / @86400 / @1036800"},
      {"d,e\n02/01/1970,13/01/1970\n", "d e / @86400 @1036800"},
      {"d\n02.01.1970\n", "d / @86400"},
      {"d\n1970-02\nFeb 1970\n1:30 pm\n", "d / @2678400 / @2678400 / @48600"},
      {"Date,end_date,n\n19700102,25570,19700102\n", "Date end_date n / @86400 @86400 19700102"},
      {"q\n1970Q1\n1970-Q2\n", "q / @0 / @7776000"},
      {"v\n1.2.10\n", "v / '1.2.10'"},
  });
  ExpectErrors({
      {"d\n01/02/2024\n", "row 0, column \"d\": \"01/02/2024\" is a date in more than one order"},
      {"d\n24-01-31\n", "--date-order"},
      {"d\n13/01/2024\n14/01/2024\n01/15/2024\n", "row 2, column \"d\": \"01/15/2024\" does not"},
      {"d\n2023-02-27\n2023-02-28\n2023-02-29\n", "\"2023-02-29\" is not a date"},
  });
  ExpectTables({{"d\n01/02/1970\n", "d / @86400"}}, WithFormat("date_order: DATE_ORDER_MDY"));
}

TEST(TableCells, TakesTypesFromTheCallerByLooseName) {
  const TableOptions options = WithFormat(R"(types {name: "zip_code" type: COLUMN_TYPE_CATEGORY}
                                             types {name: "day" type: COLUMN_TYPE_DATE}
                                             types {name: "ok" type: COLUMN_TYPE_BOOLEAN})");
  ExpectTables({{"Zip Code,DAY,ok,x\n08123,45322,Yes,1\n1,20240131,0,2\n",
                 "Zip Code DAY ok x / '08123' @1706659200 !1 1 / '1' @1706659200 !0 2"}},
               options);
  ExpectErrors({{"zip_code,day,ok\n1,red,1\n", "\"red\" is not a date"},
                {"x\n1\n", "no column \"zip_code\"; it has x"}},
               options);
}

class Pipe : public testing::Test {
 protected:
  void SetUp() override { ASSERT_EQ(pipe(ends_.data()), 0); }
  void TearDown() override {
    close(ends_[0]);
    Close();
  }

  std::string ReadEnd() const { return absl::StrCat("/dev/fd/", ends_[0]); }
  std::string WriteEnd() const { return absl::StrCat("/dev/fd/", ends_[1]); }
  void Send(const std::string& text) { ASSERT_GT(write(ends_[1], text.data(), text.size()), 0); }
  void Close() { close(std::exchange(ends_[1], -1)); }

 private:
  std::array<int, 2> ends_{};
};

TEST_F(Pipe, IsReadTwice) {
  Send("x;y\n1,234;1\n2,5;2\n");
  auto file = *InputFile::Open(ReadEnd());
  Close();
  const auto source = *OpenRows(std::move(file));
  for (int pass = 0; pass < 2; ++pass) {
    EXPECT_EQ(ReadTable(*source)->rows.columns(0).numbers(0), 1.234);
    ASSERT_TRUE(source->Restart(/*last=*/false).ok());
  }
}

TEST_F(Pipe, IsFollowedRowByRow) {
  Send("x,y\r\n1,\r\n");
  const auto source = *OpenRows(*InputFile::Open(ReadEnd()), {.follow = true});
  Record row;
  ASSERT_TRUE(source->AwaitRow({}) && source->Next(row).value());
  EXPECT_EQ(row.cells, (std::vector<std::string>{"1", ""}));
  Send("\r\n2.5,");
  EXPECT_FALSE(source->AwaitRow({}));
  Send("\r\n3,4,5\r\n");
  ASSERT_TRUE(source->AwaitRow({}) && source->Next(row).value());
  EXPECT_EQ(row.cells[0], "2.5");
  EXPECT_EQ(row.line, 4);
  EXPECT_FALSE(source->Next(row).ok());
}

TEST_F(Pipe, WrittenTextIsNeverAFormula) {
  {
    const auto file = *OutputFile::Create(WriteEnd());
    CsvWriter csv(*file);
    ASSERT_TRUE(csv.Text("=1+1").Text(" @x").Text("-2+3").Text("\tx").Text("-1").EndRow().ok());
    ASSERT_TRUE(csv.Text("a,\"b\"").Number(-0.1).Number(1e5).Number(1.0 / 3, 3).EndRow().ok());
    ASSERT_TRUE(csv.Number(NAN).EndRow().ok() && file->Commit().ok());
  }
  EXPECT_EQ(*(*InputFile::Open(ReadEnd()))->Peek(),
            "'=1+1,' @x,'-2+3,\"'\tx\",-1\n\"a,\"\"b\"\"\",-0.1,100000,0.333\n\"\"\n");
}

}  // namespace
}  // namespace sdm::cli
