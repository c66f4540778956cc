#include <random>

#include "io/helpers.h"

namespace sporadic::test {
namespace {

AnyTensor ReadEdgeText(const std::string& text, const PartialSpec& spec = {}) {
  return ReadTensorAs(ScratchFolder().Write("a.edges", text), spec, {.memory = 1 << 20});
}

std::string AsEdges(const std::filesystem::path& path) { return "edges:" + path.string(); }

TEST(Edges, AreReadAsSnapOgbAndPyTorchGeometricGiveThem) {
  const CooTensor expected = MakeCoo({4, 4}, {0, 1, 0, 3, 2, 0}, Floats({1, 1, 1}));
  EXPECT_TRUE(Same(ReadCoo(Fixture("snap.edges")), expected));
  EXPECT_TRUE(Same(ReadCoo(AsEdges(Fixture("edge.csv.gz"))), expected));
  EXPECT_TRUE(Same(ReadCoo(AsEdges(Fixture("arrays.npz:edge_index"))), expected));
  EXPECT_THAT(ReadCsr(Fixture("snap.edges")).indptr, IsTensor(Int32s({0, 2, 2, 3, 3})));
}

TEST(Edges, EverySpellingGivesTheSameMatrix) {
  std::mt19937 random(3);
  const auto any_of = [&](const std::vector<std::string>& all) {
    return all[random() % all.size()];
  };
  for (int round = 0; round < 200; ++round) {
    const std::string gap = any_of({" ", "\t", " \t ", ",", ", ", ";"});
    const std::string ending = any_of({"\n", "\r\n", "\r", "\n\n", " # 1 2\n", "\n% 1 2\n"});
    const std::string quote = any_of({"", "\""});
    std::string text = any_of({"", "\xef\xbb\xbf"});
    if (random() % 2 == 0) AppendAll(text, {"from", gap, "to", ending});
    std::vector<float> dense(12);
    for (int edge = 0; edge < round % 9; ++edge) {
      const size_t at = random() % dense.size();
      const bool has_value = random() % 2 == 0;
      dense[at] += has_value ? 2.5 : 1;
      AppendAll(text, {quote, std::to_string(at / 4), quote, gap, std::to_string(at % 4)});
      if (has_value) AppendAll(text, {gap, "2.5"});
      text += ending;
    }
    EXPECT_TRUE(Same(ReadEdgeText(text, {Layout::kDense, DType::kFloat32, {3, 4}}),
                     Tensor::Of(dense, {3, 4})))
        << text;
  }
}

TEST(Edges, ADeclaredShapeIsHonouredAndChecked) {
  const auto has_shape = [](const Shape& declared, const std::vector<int64_t>& shape) {
    return Same(ReadEdgeText("1 4 7", {.shape = declared}), MakeCoo(shape, {1, 4}, Int64s({7})));
  };
  EXPECT_TRUE(has_shape(Shape::Unknown(), {5, 5}));
  EXPECT_TRUE(has_shape(Shape::Unknown(2), {5, 5}));
  EXPECT_TRUE(has_shape({9, kUnknown}, {9, 5}));
  EXPECT_TRUE(has_shape({kUnknown, 6}, {2, 6}));
  EXPECT_THAT(Refusal([] { ReadEdgeText("0 0\n1 4", {.shape = {kUnknown, 4}}); }),
              HasSubstr("line 2: the column 4 is outside [0, 4)"));
  EXPECT_THAT(Refusal([] { ReadEdgeText("# sporadic shape: 2 2\n", {.shape = {3, 3}}); }),
              HasSubstr("got the shape [2, 2]; expected [3, 3]"));
}

TEST(Edges, BadLinesAreRefusedWithTheirNumber) {
  const std::vector<Refused> cases{
      {"# x\n0 1\n2\n", "line 3: the number of cells is 1"},
      {"0 1 2 3\n", "line 1: the number of cells is 4"},
      {"0 -1\n", "line 1: the column -1 is negative"},
      {"0.5 1\n", "line 1: 0.5 does not fit int64"},
      {"0 1 0,5\n", "decimal comma"},
      {"0,1,\n", "line 1: the cell is empty"},
      {"ann bob\nbob cy\n", R"(line 2: "bob" is not a number)"},
      {"0 9223372036854775807\n", "is outside"},
      {"%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 1\n", "read it as .mtx"}};
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(Refusal([&] { ReadEdgeText(text); }), HasSubstr(message));
  }
  EXPECT_THAT(Refusal([] { ReadCoo(AsEdges(Fixture("fortran.npy"))); }),
              HasSubstr("expected edges of shape [2, E]"));
}

TEST(Edges, AHugeIdFitsOnlyCoo) {
  const std::string text = "0 2000000000\n";
  EXPECT_TRUE(
      Same(ReadEdgeText(text), MakeCoo({2000000001, 2000000001}, {0, 2000000000}, Floats({1}))));
  for (const Layout layout : {Layout::kCsr, Layout::kDense}) {
    EXPECT_THAT(Refusal([&] { ReadEdgeText(text, {layout}); }),
                HasSubstr("its ids, as rows and columns, make a " + ToString(layout)));
    EXPECT_EQ(KindOf([&] { ReadEdgeText(text, {layout}); }), ErrorKind::kLimit);
  }
}

}  // namespace
}  // namespace sporadic::test
