#include <random>

#include "io/helpers.h"

namespace sporadic::test {
namespace {

constexpr DType kText = DType::kString;

Tensor ReadTable(const std::string& text, const PartialSpec& spec = {},
                 const std::string& prefix = "") {
  const ScratchFolder folder;
  return std::get<Tensor>(ReadTensorAs(prefix + folder.Write("a.csv", text).string(), spec));
}

TEST(Csv, ReadsWhatASpreadsheetSaves) {
  EXPECT_THAT(ReadDense(Fixture("spreadsheet.csv"), {.dtype = DType::kFloat32}),
              IsTensor(Tensor::Of<float>({1.5, -2, 3, 4e3}, {2, 2})));
}

TEST(Csv, EverySpellingOfATableGivesTheSameNumbers) {
  std::mt19937 random(1);
  const auto any_of = [&](const std::vector<std::string>& all) {
    return all[random() % all.size()];
  };
  for (int round = 0; round < 300; ++round) {
    const Shape shape{1 + round % 4, 1 + round / 4 % 4};
    const std::string separator = any_of({",", ";", "\t", ", "});
    const std::string ending = any_of({"\n", "\r\n", "\r"});
    std::string text = any_of({"", "\xef\xbb\xbf"}) +
                       any_of({"", ending, std::string("sep=") + separator[0] + ending});
    std::vector<double> values;
    for (int64_t i = random() % 2 == 0 ? 0 : -shape[1]; i < shape.size(); ++i) {
      if (i >= 0) values.push_back(static_cast<double>(random() % 4000) / 4 - 500);
      const std::string quote = any_of({"", "\""});
      AppendAll(text,
                {quote, i < 0 ? any_of({"x1", "é", "a b"}) : std::to_string(values.back()), quote});
      if ((i + 1) % shape[1] != 0) text += separator;
      if ((i + 1) % shape[1] == 0 && i + 1 < shape.size()) text += ending;
    }
    for (const char* line : {"", "", " ", ""}) {
      if (random() % 2 == 0) AppendAll(text, {ending, line});
    }
    EXPECT_THAT(ReadTable(text, {.shape = Shape::Unknown(2)}), IsTensor(Tensor::Of(values, shape)))
        << text;
  }
}

TEST(Csv, TheCellsChooseADTypeThatKeepsThem) {
  EXPECT_THAT(ReadTable("9007199254740993\n-1\n"), IsTensor(Int64s({9007199254740993, -1})));
  EXPECT_THAT(ReadTable("1\n18446744073709551615"),
              IsTensor(Tensor::Of<uint64_t>({1, UINT64_MAX})));
  EXPECT_THAT(ReadTable("0.5\n1\n"), IsTensor(Doubles({0.5, 1})));
  EXPECT_THAT(ReadTable("kept\nTrue\nFALSE\n"), IsTensor(Tensor::Of<bool>({true, false})));
  EXPECT_THAT(ReadTable("a\nb\n", {}, "header:"), IsTensor(Strings({"b"})));
}

TEST(Csv, TheDeclaredRankChoosesAVectorOrAMatrix) {
  const Tensor vector = Int64s({0, 5, 7});
  EXPECT_THAT(ReadTable("0\n5\n7\n"), IsTensor(vector));
  EXPECT_THAT(ReadTable("0,5,7", {.shape = {kUnknown}}), IsTensor(vector));
  EXPECT_THAT(ReadTable("0,5,7"), IsTensor(vector.Reshape({1, 3})));
  EXPECT_THAT(ReadTable("id\n0\n5\n7", {.shape = {kUnknown, 1}}), IsTensor(vector.Reshape({3, 1})));
  EXPECT_EQ(ReadTable("a,b\n", {.dtype = DType::kInt8}).shape(), (Shape{0, 2}));
}

TEST(Csv, APrefixOrTheNumberOfRowsSettlesTheFirstLine) {
  const Tensor both = Tensor::Of<int64_t>({0, 1, 5, 6}, {2, 2});
  const Tensor second = Tensor::Of<int64_t>({5, 6}, {1, 2});
  EXPECT_THAT(ReadTable("0,1\n5,6\n", {}, "noheader:"), IsTensor(both));
  EXPECT_THAT(ReadTable("0,1\n5,6\n", {.shape = {2, kUnknown}}), IsTensor(both));
  EXPECT_THAT(ReadTable("0,1\n5,6\n", {}, "header:"), IsTensor(second));
  EXPECT_THAT(ReadTable("0,1\n5,6\n", {.shape = {1, 2}}), IsTensor(second));
  EXPECT_THAT(ReadTable("007,\n\"a,\"\"\nb\", c\n", {.dtype = kText}, "noheader:"),
              IsTensor(Strings({"007", "", "a,\"\nb", " c"}).Reshape({2, 2})));
}

TEST(Csv, WhatIsAmbiguousOrBrokenIsRefusedWithItsPlace) {
  const std::vector<Refused> cases{
      {"1,5;2\n3;4\n", R"(line 1, column 1: "1,5" is not a number; write a point for a decimal)"},
      {"price\n1,5\n", "line 2: the number of cells is 2, but on line 1 it is 1; remove any title"},
      {"1,2\n\"1,234\",3\n", "no thousands separators"},
      {"0,1,2\n1.5,2.5,3.5\n", "line 1 may be a header or a row, as pandas numbers its columns"},
      {"0\n1.5\n2.0\n", "line 1 may be a header or a row"},
      {"\nred\nblue\n", "line 2 may be a header or a row, as the table holds strings"},
      {",a,b\n0,1,2\n", "line 1: column 1 has no name, so it may be an index"},
      {",0\n0,1\n", "column 1 has no name"},
      {"1,2\r\n\r\n3\r\n", "line 3: the number of cells is 1, but on line 1 it is 2"},
      {"a,b\n1,\n", "line 2, column 2: the cell is empty"},
      {"1,2\n,\n", "line 2, column 1: the cell is empty"},
      {"a,b,\n1,2,\n", "line 1 ends in an empty cell"},
      {"a,b\n", "line 1 may be a header or a row"},
      {"a;b\n1,5;2,5\n", "line 2, column 1: \"1,5\" is not a number; write a point"},
      {"\r\n", "it is empty"},
      {"1\n\n2\n", "line 2: it is blank"},
      {"NA\n1\n", R"(line 1, column 1: "NA" is not a number)"},
      {"$5\n1\n", R"("$5" is not a number)"},
      {"id,2020\n1,2\n", "if this line is a header, name the file as header:FILE"},
      {"\"a\nb\",c\n1,x\n", R"(line 3, column 2: "x" is not a number)"},
      {"1,2\n3,\"4\n", "line 2: a quotation mark is not closed"},
      {"1 2\n3 4\n", "a cell holds one number"},
      {"0.5\n9007199254740993\n", "float64 may round 9007199254740993"},
      {"\xff\xfe"
       "1",
       "UTF-16"},
      {{'1', 0, '2', 0}, "UTF-16"},
      {"text_0\n\xe9\n", "line 2, column 1: \"\\xe9\" is not UTF-8"}};
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(Refusal([&] { ReadTable(text); }), HasSubstr(message));
  }
  EXPECT_THAT(Refusal([] { ReadTable("1,5\n2,5\n", {.shape = {kUnknown}}); }),
              HasSubstr("decimal comma"));
  EXPECT_THAT(Refusal([] { ReadTable("1\n300\n", {.dtype = DType::kUInt8}); }),
              HasSubstr("line 2, column 1: 300 does not fit uint8"));
  EXPECT_THAT(Refusal([] { ReadTable("a;b,c\n", {.dtype = kText}, "noheader:"); }),
              HasSubstr("more than one of comma, semicolon and tab"));
}

TEST(Csv, AnyTextReadsBackAsText) {
  const std::vector<std::string> pieces{"",   " ",  "\"",  ",",   ";", "\t",
                                        "\r", "\n", "007", "nan", "é"};
  const ScratchFolder folder;
  std::mt19937 random(2);
  for (int round = 0; round < 60; ++round) {
    const int64_t rows = round % 5;
    const Shape shape = round % 3 == 0 ? Shape{rows} : Shape{rows, 1 + round % 3};
    std::vector<std::string> cells(shape.size());
    for (std::string& cell : cells) {
      while (random() % 3 != 0) cell += pieces[random() % pieces.size()];
    }
    const auto path = folder / (round % 2 == 0 ? "a.csv" : "a.tsv.gz");
    WriteTensor(path, Tensor::Of(cells, shape));
    EXPECT_THAT(ReadDense(path), IsTensor(Tensor::Of(cells, shape)));
  }
}

TEST(Csv, ARowThatLooksLikeAHeaderReadsBack) {
  const ScratchFolder folder;
  const Tensor counting = Tensor::Of<int64_t>({0, 1, 2, 3}, {2, 2});
  WriteTensor(folder / "a.csv", counting);
  EXPECT_EQ(ReadFile(folder / "a.csv"), "+0,1\n2,3\n");
  EXPECT_THAT(ReadDense(folder / "a.csv"), IsTensor(counting));
}

}  // namespace
}  // namespace sporadic::test
