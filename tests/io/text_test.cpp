#include <limits>

#include "io/helpers.h"

// Tensor JSON, feeds and .txt files.

namespace sporadic::test {
namespace {

using namespace std::string_literals;

std::string Json(const std::string& dtype, const std::string& data) {
  return R"({"dtype": ")" + dtype + R"(", "data": )" + data + "}";
}
AnyTensor Read(const std::string& dtype, const std::string& data) {
  return ReadFrom("a.json", Json(dtype, data));
}

TEST(TensorJson, WithoutAShapeTheNestingGivesIt) {
  EXPECT_TRUE(Same(Read("int32", "7"), Tensor::Scalar<int32_t>(7)));
  EXPECT_TRUE(Same(Read("int32", "[[1, 2], [3, 4.0]]"), Int32s({1, 2, 3, 4}).Reshape({2, 2})));
  EXPECT_TRUE(Same(Read("int32", "[[], []]"), Int32s({}).Reshape({2, 0})));
  EXPECT_TRUE(Same(Read("complex64", "[1, 2]"), Tensor::Scalar(std::complex<float>(1, 2))));
  EXPECT_TRUE(Same(Read("complex64", "[[1, 2]]"), Tensor::Of<std::complex<float>>({{1, 2}})));
}

TEST(TensorJson, FloatsRoundToTheDType) {
  EXPECT_TRUE(Same(Read("float32", "[0.1, 16777217, 1e-60]"), Floats({0.1F, 16777216, 0})));
  EXPECT_TRUE(Same(Read("float16", "65519"), Tensor::Scalar(Float16(65504))));
}

TEST(TensorJson, MinusZeroKeepsItsSignWithoutAPoint) {
  EXPECT_TRUE(Same(Read("float32", "[-0, 0]"), Floats({-0.0F, 0})));
  EXPECT_TRUE(Same(Read("int32", "[-0]"), Int32s({0})));
}

TEST(TensorJson, IsWrittenInTheDocumentedForm) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  EXPECT_EQ(ToJson({{"x", Floats({0.1F, 2, -kInfinity})}}),
            R"({"x": {"dtype": "float32", "shape": [3], "data": [0.1, 2.0, "-inf"]}})");
  EXPECT_EQ(ToJson({{"s", Strings({"a\n", "\xff"})}}),
            R"({"s": {"dtype": "string", "shape": [2], "data": ["a\n", {"base64": "/w=="}]}})");
}

TEST(TensorJson, RefusalsNameThePlaceAndTheCause) {
  const std::vector<Refused> cases{
      {Json("int8", "[[1], [128]]"), "a.json: data[1, 0]: 128 does not fit int8"},
      {Json("uint64", "[-1]"), "data[0]: -1 does not fit uint64"},
      {Json("uint64", "18446744073709551616"), "does not fit uint64"},
      {Json("int64", "-9223372036854775809"), "does not fit int64"},
      {Json("int64", "9007199254740993.0"), "is not written as a plain integer"},
      {Json("int32", "[1.5]"), "data[0]: 1.5 does not fit int32"},
      {Json("int32", R"(["nan"])"), "data[0]: nan does not fit int32"},
      {Json("bool", "[2]"), "data[0]: 2 does not fit bool"},
      {Json("float32", "[1e39]"), "data[0]: 1e+39 does not fit float32"},
      {Json("float16", "[65520]"), "data[0]: 65520 does not fit float16"},
      {Json("float64", "[1e999]"), "number overflow"},
      {Json("float32", R"(["1"])"), R"(data[0]: got "1"; expected float32)"},
      {Json("float32", "[null]"), "data[0]: got null; expected float32"},
      {Json("float32", "[[1, 2], [3]]"), "data[1] is not an array of 2"},
      {Json("complex64", "[[1, 2, 3]]"), "expected [re, im]"},
      {Json("string", "[1]"), "data[0]: it is 1; expected a string"},
      {Json("string", R"([{"base64": "a!"}])"), R"(data[0]: "a!" is not base64)"},
      {Json("flaot32", "1"), R"(did you mean "float32"?)"},
      {Json("int8", R"([1], "shape": [2])"), "1 elements do not fill the shape [2]"},
      {Json("int8", R"([[1, 2]], "shape": [2, 1])"),
       "data is nested as [1, 2], but shape is [2, 1]"},
      {Json("int8", R"(1, "data": 2)"), R"(the key "data" is repeated)"},
      {Json("int8", std::string(100000, '[')), "nested deeper than 128"},
      {Json("int8", "1") + "\0junk"s, "is zero"},
      {Json("int8", "\n[1,]"), "line 2, column 4"},
      {R"({"data": 1})", R"("dtype" is missing)"},
      {"[1]", "got an array; expected an object"},
  };
  for (const Refused& bad : cases) {
    EXPECT_THAT(Refusal([&] { ReadFrom("a.json", bad.text); }), HasSubstr(bad.message));
  }
}

const std::string& UnsortedCoo() {
  static const std::string parts = R"({"indices": )" + Json("int32", "[[1, 0], [0, 1], [1, 0]]") +
                                   R"(, "values": )" + Json("int8", "[1, 2, 3]") +
                                   R"(, "dense_shape": )" + Json("int32", "[2, 2]") + "}";
  return parts;
}

TEST(TensorJson, ASparseFileIsSortedAndSummed) {
  EXPECT_TRUE(Same(ReadFrom("a.json", UnsortedCoo(), {Layout::kCoo}),
                   MakeCoo({2, 2}, {0, 1, 1, 0}, Floats({2, 4}))));
}

TensorMap Feed(const std::string& json) {
  FuncGraph graph;
  graph.Input("dense", DType::kFloat32);
  graph.CooInput("coo", DType::kFloat32);
  graph.CsrInput("csr", DType::kFloat32);
  return ReadInputs(ScratchFolder().Write("feeds.json", json), graph);
}

TEST(Feeds, PartsInTheDeclaredLayoutKeepTheirOrderAndDuplicates) {
  EXPECT_TRUE(Same(Feed(R"({"coo": )" + UnsortedCoo() + "}").at("coo"),
                   MakeCoo({2, 2}, {1, 0, 0, 1, 1, 0}, Floats({1, 2, 3}))));
}

TEST(Feeds, OtherLayoutsAndDTypesAreConverted) {
  const TensorMap inputs =
      Feed(R"({"csr": )" + UnsortedCoo() + R"(, "dense": )" + Json("int64", "[1, 2]") + "}");
  EXPECT_TRUE(Same(inputs.at("dense"), Floats({1, 2})));
  EXPECT_TRUE(Same(inputs.at("csr"), CsrTensor{Int32s({0, 1, 2}), Int32s({1, 0}), Floats({2, 4}),
                                               Int32s({2, 2}), Int32s({0, 2})}));
}

TEST(Feeds, RefusalsNameTheFileAndTheInput) {
  const std::vector<Refused> cases{
      {R"({"dens": 1})", R"(feeds.json: unknown input "dens"; did you mean "dense"?)"},
      {R"({"dense": [1]})", R"(input "dense": got an array; expected an object)"},
      {R"({"dense": )" + Json("string", R"("a")") + "}",
       R"(input "dense": got string; expected float32)"},
      {R"({"coo": {"indices": )" + Json("int64", "[]") + "}}",
       R"(input "coo": "values" is missing)"},
      {R"({"csr": {"indptr": 1, "value": 1}})", R"(unknown part "value"; did you mean "values"?)"},
      {"[]", "the file is an array; expected an object"},
  };
  for (const Refused& bad : cases) {
    EXPECT_THAT(Refusal([&] { Feed(bad.text); }), HasSubstr(bad.message));
  }
}

TEST(Txt, HoldsWholeLinesUnlessNumbersAreDeclared) {
  const std::string text = "\xef\xbb\xbf 1\r\n\n+2e0\t\r3";
  EXPECT_TRUE(Same(ReadFrom("a.txt", text), Strings({" 1", "", "+2e0\t", "3"})));
  EXPECT_TRUE(Same(ReadFrom("a.txt", text, {.dtype = DType::kInt32}), Int32s({1, 2, 3})));
}

TEST(Txt, TrueAndFalseAreBoolsButNotNumbers) {
  EXPECT_TRUE(Same(ReadFrom("a.txt", "TRUE\nfalse\n1\n", {.dtype = DType::kBool}),
                   Tensor::Of<bool>({true, false, true})));
  EXPECT_THAT(Refusal([] { ReadFrom("a.txt", "true\n", {}); }),
              HasSubstr("line 1: \"true\" is not a number"));
}

TEST(Txt, OtherEncodingsAreRefused) {
  for (const std::string& other : {std::string("a\ncaf\xe9\n"), std::string("a\nb\0c\0", 6)}) {
    EXPECT_THAT(Refusal([&] { ReadFrom("a.txt", other); }),
                ::testing::ContainsRegex("line 2: .* is not UTF-8 text"));
  }
}

TEST(Txt, ANumberTooSmallForADoubleIsZeroHoweverItIsWritten) {
  EXPECT_TRUE(
      Same(ReadFrom("a.txt", "1e-400\n0." + std::string(400, '0') + "1", {}), Floats({0, 0})));
}

TEST(Txt, RefusalsNameTheLineAndTheCause) {
  const std::vector<Refused> cases{
      {"1\n\n2,5\n", "a.txt: line 3: \"2,5\" is not a number"},
      {"1 2\n", "line 1: expected the end of the line, not \"2\""},
      {"1\n1e39\n", "line 2: 1e+39 does not fit float32"},
      {"1" + std::string(400, '0') + "e-1", "line 1"},
      {"\xff\xfe\x31\0"s, "it is UTF-16 text; save it as UTF-8"},
  };
  for (const Refused& bad : cases) {
    EXPECT_THAT(Refusal([&] { ReadFrom("a.txt", bad.text, {}); }), HasSubstr(bad.message));
  }
}

}  // namespace
}  // namespace sporadic::test
