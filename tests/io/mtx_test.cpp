#include "io/helpers.h"

namespace sporadic::test {
namespace {

using Complex = std::complex<double>;

std::string Mtx(const std::string& rest) { return "%%MatrixMarket matrix " + rest; }
AnyTensor Read(const std::string& rest) { return ReadFrom("a.mtx", Mtx(rest)); }

TEST(Mtx, CoordinatesArriveSortedAndSummedWithStoredZeros) {
  EXPECT_TRUE(Same(Read("coordinate real general\n2 3 4\n2 3 0\n1 2 1.5\n2 1 4\n1 2 1\n"),
                   MakeCoo({2, 3}, {0, 1, 1, 0, 1, 2}, Doubles({2.5, 4, 0}))));
}

TEST(Mtx, SymmetricPatternsAreMirroredOnesWithOneDiagonal) {
  EXPECT_TRUE(Same(Read("coordinate pattern symmetric\n2 2 2\n1 1\n2 1\n"),
                   MakeCoo({2, 2}, {0, 0, 0, 1, 1, 0}, Doubles({1, 1, 1}))));
}

TEST(Mtx, AnEntryMayBeInEitherTriangleButNotInBoth) {
  EXPECT_TRUE(Same(Read("coordinate real symmetric\n3 3 3\n1 1 4\n1 2 5\n3 1 6\n"),
                   MakeCoo({3, 3}, {0, 0, 0, 1, 0, 2, 1, 0, 2, 0}, Doubles({4, 5, 6, 5, 6}))));
  EXPECT_THAT(Refusal([] { Read("coordinate real symmetric\n3 3 3\n1 3 5\n2 2 1\n3 1 5\n"); }),
              HasSubstr("both (3, 1) and (1, 3) are listed"));
}

TEST(Mtx, SkewSymmetryFlipsTheSign) {
  EXPECT_TRUE(Same(Read("coordinate integer skew-symmetric\n2 2 1\n2 1 7\n"),
                   MakeCoo({2, 2}, {0, 1, 1, 0}, Int64s({-7, 7}))));
  EXPECT_TRUE(Same(Read("array real skew-symmetric\n3 3\n1\n2\n3\n"),
                   Doubles({0, -1, -2, 1, 0, -3, 2, 3, 0}).Reshape({3, 3})));
}

TEST(Mtx, OnlyHermitianSymmetryConjugates) {
  EXPECT_TRUE(Same(Read("coordinate complex hermitian\n2 2 1\n2 1 1 2\n"),
                   MakeCoo({2, 2}, {0, 1, 1, 0}, Tensor::Of<Complex>({{1, -2}, {1, 2}}))));
  EXPECT_TRUE(Same(Read("coordinate complex symmetric\n2 2 1\n2 1 1 2\n"),
                   MakeCoo({2, 2}, {0, 1, 1, 0}, Tensor::Of<Complex>({{1, 2}, {1, 2}}))));
  EXPECT_TRUE(Same(Read("array complex hermitian\n2 2\n1 0\n2 3\n4 0\n"),
                   Tensor::Of<Complex>({1, {2, -3}, {2, 3}, 4}, {2, 2})));
}

TEST(Mtx, ArraysRunDownTheirColumns) {
  EXPECT_TRUE(Same(Read("array integer general\n2 3\n1\n2\n3\n4\n5\n6\n"),
                   Int64s({1, 3, 5, 2, 4, 6}).Reshape({2, 3})));
  EXPECT_TRUE(Same(Read("array integer symmetric\n3 3\n1\n2\n3\n4\n5\n6\n"),
                   Int64s({1, 2, 3, 2, 4, 5, 3, 5, 6}).Reshape({3, 3})));
}

TEST(Mtx, AnArrayKeepsItsZerosAsEntries) {
  EXPECT_TRUE(Same(ReadFrom("a.mtx", Mtx("array real general\n1 2\n0\n5\n"), {Layout::kCoo}),
                   MakeCoo({1, 2}, {0, 0, 0, 1}, Floats({0, 5}))));
}

TEST(Mtx, VectorsComeFromVectorFilesAndFromSingleColumns) {
  EXPECT_TRUE(Same(ReadFrom("a.mtx", "%%MatrixMarket vector coordinate real general\n3 1\n2 5\n"),
                   MakeCoo({3}, {1}, Doubles({5}))));
  EXPECT_TRUE(Same(ReadFrom("a.mtx", Mtx("array real general\n2 1\n4\n5\n"), {.shape = {kUnknown}}),
                   Floats({4, 5})));
}

TEST(Mtx, FreeFormattingIsRead) {
  EXPECT_TRUE(
      Same(ReadFrom("A.MTX",
                    "\xef\xbb\xbf%%MatrixMarket MATRIX Coordinate Real General \r\n%% b\r\n\r\n"
                    "  1\t3  3\r\n 1 1 +.5\r\n\r\n% between\r\n1 2 1.5D+01\r\n1 3 1e-999"),
           MakeCoo({1, 3}, {0, 0, 0, 1, 0, 2}, Doubles({0.5, 15, 0}))));
}

TEST(Mtx, WhatSciPyToleratesIsRead) {
  for (const std::string entry :
       {"1 2 -1.5 7", "1 2 -1.5 % note", "1 2 -1.5#note", "1 2-1.5", "1 2 -15e-1;", "1 2 -1.5f"}) {
    EXPECT_TRUE(Same(Read("coordinate float general by hand\n1 2 1\n" + entry),
                     MakeCoo({1, 2}, {0, 1}, Doubles({-1.5}))))
        << entry;
  }
  EXPECT_TRUE(Same(Read("coordinate pattern general\n1 2 1\n1 2 5\n"),
                   MakeCoo({1, 2}, {0, 1}, Doubles({1}))));
  EXPECT_TRUE(
      Same(Read("array complex general\n1 1\n3e-0-4j\n"), Tensor::Of<Complex>({{3, -4}}, {1, 1})));
  EXPECT_TRUE(Same(Read("coordinate real skew-symmetric\n1 1 1\n1 1 3\n"),
                   MakeCoo({1, 1}, {0, 0}, Doubles({3}))));
}

TEST(Mtx, AnUnknownExtensionIsReadByItsBanner) {
  EXPECT_TRUE(
      Same(ReadFrom("a.mm", Mtx("array real general\n1 1\n5\n")), Doubles({5}).Reshape({1, 1})));
  EXPECT_THAT(Refusal([] { ReadFrom("a.mm", "5\n"); }),
              HasSubstr("a.mm: the name of a tensor file"));
}

TEST(Mtx, IntegersUnderARealBannerKeepEveryBit) {
  EXPECT_TRUE(Same(ReadFrom("a.mtx", Mtx("array real general\n1 1\n9007199254740993\n"),
                            {.dtype = DType::kInt64}),
                   Tensor::Of<int64_t>({9007199254740993}, {1, 1})));
}

TEST(Mtx, RefusalsNameTheLineAndTheCause) {
  const std::string real = Mtx("coordinate real general\n");
  const std::vector<Refused> cases{
      {"", "a.mtx: line 1: expected a banner"},
      {Mtx("coordinate real symetric\n"),
       R"(line 1: unknown symmetry "symetric"; did you mean "symmetric"?)"},
      {Mtx("coordinate real\n"), "line 1: the banner's symmetry is missing"},
      {Mtx("array pattern general\n"), "line 1: an array cannot be a pattern"},
      {Mtx("array real symmetric\n2 3\n"), "line 2: a matrix of 2 by 3 cannot have a symmetry"},
      {Mtx("array real general\n1000000 1000000\n1\n"), "too short for its 1000000000000 entries"},
      {Mtx("array real general\n2 1\n1 2\n3 4\n"), "line 3: expected the end of the line"},
      {real + "2 2\n", "line 2: the number of entries is missing"},
      {real + "-2 2 0\n", "line 2: the number of rows is negative"},
      {real + "2 2 1000000000000\n1 1 1\n", "the file ends after 1 of its 1000000000000 entries"},
      {real + "2 2 1\n1 1 1\n2 2 1\n", "line 4: there are more entries than the 1"},
      {real + "2 2 1\n0 1 1\n", "line 3: the row, 0, is outside [1, 2]"},
      {real + "2 2 1\n1 3 1\n", "line 3: the column, 3, is outside [1, 2]"},
      {real + "2 2 1\ntrue 1 1\n", "line 3: \"true\" is not a number"},
      {real + "2 2 1\n1 1\n", "line 3: the value is missing"},
      {real + "2 2 1\n1 1 1,5\n", "line 3: \"1,5\" is not a number"},
      {real + "2 2 1\n1 1 1.5-100\n", "line 3: \"1.5-100\" is not a number"},
      {real + "2 2 1\n1 1 0x10\n", "line 3: \"0x10\" is not a number"},
      {real + "2 2 1\n1 1 1e999\n", "line 3: \"1e999\" does not fit float64"},
      {Mtx("coordinate integer general\n1 1 1\n1 1 1.5\n"), "line 3: 1.5 does not fit int64"},
      {Mtx("coordinate complex general\n1 1 1\n1 1 1\n"), "line 3: the imaginary part is missing"},
      {Mtx("array integer skew-symmetric\n2 2\n-9223372036854775808\n"),
       "line 3: minus -9223372036854775808 does not fit"},
  };
  for (const Refused& bad : cases) {
    EXPECT_THAT(Refusal([&] { ReadFrom("a.mtx", bad.text); }), HasSubstr(bad.message));
  }
}

}  // namespace
}  // namespace sporadic::test
