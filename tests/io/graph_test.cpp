#include "io/helpers.h"
#include "support/test_ops.h"

namespace sporadic::test {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kEveryFeature = R"({
  "version": 1,
  "inputs": {
    "x": {"dtype": "int64", "shape": [-1]},
    "m": {"layout": "csr", "dtype": "float32", "shape": [-1, 2], "index_dtype": "int64"},
    "any": {"dtype": "string"}
  },
  "constants": {
    "words": {"dtype": "string", "data": ["a", "b"]},
    "s": {"indices": {"dtype": "int64", "data": [[1], [0], [1]]},
          "values": {"dtype": "float32", "data": [1, 2, 3]},
          "dense_shape": {"dtype": "int64", "data": [2]}}
  },
  "variables": {"v": {"dtype": "int64", "data": [10, 20]}},
  "nodes": [
    {"name": "b", "op": "TestBucket", "inputs": {"x": "x"}, "attrs": {"count": 2}},
    {"name": "add", "op": "TestAccumulate", "inputs": {"resource": "v", "step": "b.buckets[1]"}},
    {"name": "j", "op": "TestJoin", "inputs": {"pieces": ["words", "any"]}, "device": "cpu"},
    {"name": "f", "op": "TestForward", "inputs": {"x": "m.values"},
     "attrs": {"flag": true, "count": -9223372036854775808, "scale": 2, "label": {"base64": "/w=="},
               "counts": [], "scales": [0.1, "-inf"], "labels": ["a", "\""]}}
  ],
  "outputs": {
    "x": "b.total", "joined": "j", "v": "v", "s": "s",
    "m": {"layout": "csr", "indptr": "m.indptr", "indices": "m.indices", "values": "f.y",
          "dense_shape": "m.dense_shape"}
  }
})";

void ExpectEveryFeature(const FuncGraph& graph) {
  const Attrs attrs{{"flag", true},
                    {"count", INT64_MIN},
                    {"scale", 2.0},
                    {"label", std::string("\xff")},
                    {"counts", std::vector<int64_t>{}},
                    {"scales", std::vector{0.1, -std::numeric_limits<double>::infinity()}},
                    {"labels", std::vector<std::string>{"a", "\""}}};
  EXPECT_TRUE(graph.Find("f")->as<CNode>()->attrs == attrs);
  EXPECT_EQ(graph.Find("j")->as<CNode>()->device, "cpu");
  EXPECT_EQ(graph.input("m").spec.shape, (Shape{kUnknown, 2}));
  EXPECT_EQ(graph.input("any").spec.shape, Shape::Unknown());

  const CsrTensor matrix{Int64s({0, 1}), Int64s({1}), Floats({5}), Int64s({1, 2})};
  const TensorMap outputs =
      Session(graph).Run({{"x", Int64s({1, 2, 3})}, {"m", matrix}, {"any", Strings({"c", "d"})}});
  EXPECT_TRUE(Same(outputs.at("x"), Tensor::Scalar<int64_t>(3)));
  EXPECT_TRUE(Same(outputs.at("joined"), Strings({"a-c", "b-d"})));
  EXPECT_TRUE(Same(outputs.at("v"), Int64s({13, 21})));
  EXPECT_TRUE(Same(outputs.at("s"), MakeCoo({2}, {1, 0, 1}, Floats({1, 2, 3}))));
  EXPECT_TRUE(Same(outputs.csr("m").values, matrix.values));
  EXPECT_TRUE(Same(outputs.csr("m").indptr, matrix.indptr));
}

TEST(GraphFile, EveryFeatureIsRead) { ExpectEveryFeature(ParseGraph(kEveryFeature)); }

TEST(GraphFile, EveryFeatureSurvivesWritingAndASecondWriteIsTheSame) {
  const ScratchFolder folder;
  WriteGraph(folder / "first.json", ParseGraph(kEveryFeature));
  ExpectEveryFeature(ReadGraph(folder / "first.json"));
  WriteGraph(folder / "second.json", ReadGraph(folder / "first.json"));
  EXPECT_EQ(ReadFile(folder / "second.json"), ReadFile(folder / "first.json"));
}

// These files stand for what users have stored, and are never rewritten.
TEST(GraphFile, Version1Opens) {
  const Session session(ReadGraph(Fixture("graph_v1/graph.json")));
  const TensorMap feeds{
      {"a", CsrTensor{Int64s({0, 2}), Int64s({0, 1}), Floats({100, 1}), Int64s({1, 2})}},
      {"words", Strings({"é4", "\xff"})}};
  // Row i of the table starts as i, and a run takes half of each of two rows from the other.
  const TensorMap outputs = session.Run(feeds);
  EXPECT_TRUE(Same(outputs.at("y"), Floats({469}).Reshape({1, 1})));
  EXPECT_TRUE(Same(outputs.at("grad_a"), Floats({4, 69})));
  EXPECT_EQ(ToString(outputs.coo("s").values), "bfloat16[3] {1, -inf, 3}");
  EXPECT_TRUE(Same(session.Run(feeds).at("grad_a"), Floats({-30.5, 67})));
}

TEST(GraphFile, LargeSparseValuesMoveWithTheirFolderAndKeepTheirOrder) {
  const CooTensor repeated =
      MakeCoo({1}, std::vector<int64_t>(100), Floats(std::vector<float>(100, 1)));
  FuncGraph graph;
  graph.Variable("v", repeated);
  const ScratchFolder folder;
  fs::create_directory(folder / "old");
  WriteGraph(folder / "old/model.json", graph);
  fs::rename(folder / "old", folder / "new");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder / "new"), {}), 3);
  const FuncGraph read = ReadGraph(folder / "new/model.json");
  EXPECT_TRUE(Same(read.Find("v")->as<Parameter>()->initial_value.value_or(Tensor()), repeated));
}

TEST(GraphFile, APassedLimitIsToldFromABadFile) {
  EXPECT_EQ(KindOf([] { ParseGraph(kEveryFeature, ".", {.memory = 10}); }), ErrorKind::kLimit);
  EXPECT_EQ(KindOf([] { ParseGraph(kEveryFeature, ".", {.nodes = 3}); }), ErrorKind::kLimit);
  EXPECT_EQ(KindOf([] { ParseGraph(kEveryFeature, ".", {.json_depth = 2}); }), ErrorKind::kLimit);
  EXPECT_EQ(KindOf([] { ParseGraph(kEveryFeature.substr(0, 99)); }), ErrorKind::kBadInput);
  for (const std::string& name : {std::string("absent.json"), std::string(5000, 'x')}) {
    EXPECT_EQ(KindOf([&] { ReadGraph(name); }), ErrorKind::kBadInput);
    EXPECT_EQ(KindOf([&] {
                ParseGraph(R"({"version": 1, "nodes": [], "constants": {"c": {"file": ")" + name +
                           "\"}}}");
              }),
              ErrorKind::kBadInput);
  }
}

void ExpectRefused(const std::vector<Refused>& cases, const std::string& before,
                   const std::string& after) {
  for (const Refused& bad : cases) {
    const std::string text = std::string(before).append(bad.text).append(after);
    EXPECT_THAT(Refusal([&] { ParseGraph(text); }), HasSubstr(bad.message)) << bad.text;
  }
}

TEST(GraphFile, FaultsOfTheWholeAreRefused) {
  ExpectRefused(
      {
          {R"("version": 2, "new": 1)",
           "the graph has version 2, and this release reads version 1"},
          {R"("version": "1")", R"(version is "1"; expected an integer)"},
          {R"("inputs": {})", R"("version" is missing)"},
          {R"("version": 1, "input": {})", R"(unknown key "input"; did you mean "inputs"?)"},
          {R"("version": 1, "nodes": [])", R"(the key "nodes" is repeated)"},
          {R"("version": 1, "inputs": [])", "inputs is an array; expected an object"},
      },
      "{", R"(, "nodes": [], "outputs": {}})");
}

TEST(GraphFile, FaultyInputsAreRefused) {
  ExpectRefused(
      {
          {R"("x": {"dtype": "int8", "shap": []})",
           R"(input "x": unknown key "shap"; did you mean "shape"?)"},
          {R"("x": {"shape": []})", R"(input "x": "dtype" is missing)"},
          {R"("x": {"dtype": "int8", "layout": "csc"})",
           R"(unknown layout "csc"; did you mean "csr"?)"},
          {R"("x": {"dtype": "int8", "shape": [-2]})",
           R"(input "x": the shape [-2] has a negative dim)"},
          {R"("x": {"dtype": "int8", "shape": [1.5]})", "a dim of the shape is 1.5"},
          {R"("x": {"dtype": "int8", "index_dtype": "int64"})",
           "index_dtype is for the csr layout only"},
          {R"("x": {"dtype": "int8", "layout": "csr", "index_dtype": "int8"})",
           "index_dtype is int8; expected int32 or int64"},
          {R"("x": {"dtype": "int8"}, "x": {"dtype": "int8"})",
           R"(at "/inputs": the key "x" is repeated)"},
          {R"("x.y": {"dtype": "int8"})", R"(the name "x.y" holds '.')"},
          {R"("c": {"dtype": "int8"})", R"(the name "c" is used twice)"},
      },
      R"({"version": 1, "inputs": {)",
      R"(}, "constants": {"c": {"dtype": "int8", "data": 1}}, "nodes": [], "outputs": {}})");
}

/// Up to and with the first node.
std::string GraphStart() {
  return R"({"version": 1,
    "inputs": {"ids": {"dtype": "int64"}, "m": {"layout": "coo", "dtype": "int64"}},
    "nodes": [{"name": "b", "op": "TestBucket", "inputs": {"x": "ids"}, "attrs": {"count": 2}})";
}

TEST(GraphFile, FaultyNodesAreRefused) {
  const std::string forward = R"("name": "n", "op": "TestForward", "inputs": {"x": "ids"})";
  ExpectRefused(
      {
          {R"("name": "n", "op": "TestFoward")",
           R"(node "n": unknown operator "TestFoward"; did you mean "TestForward"?)"},
          {R"("op": "TestForward")", R"(nodes[1]: "name" is missing)"},
          {R"("name": "")", "nodes[1]: a name cannot be empty"},
          {R"("name": "b", "op": "TestForward", "inputs": {"x": "ids"})",
           R"(the name "b" is used twice)"},
          {R"("name": "n", "op": "TestAdd", "inputs": {"x": "ids"})",
           R"(node "n" (TestAdd): input "y" is missing)"},
          {R"("name": "n", "op": "TestJoin", "inputs": {"piece": []})",
           R"(unknown input "piece"; did you mean "pieces"?)"},
          {R"("name": "n", "op": "TestJoin", "inputs": {"pieces": "ids"})",
           R"(input "pieces": the list is "ids"; expected an array)"},
          {R"("name": "n", "op": "TestBucket", "inputs": {"x": "ids"})",
           "attribute count is missing"},
          {R"("name": "n", "op": "TestAccumulate", "inputs": {"resource": "ids", "step": "ids"})",
           "resource must name a dense variable"},
          {forward + R"(, "atrs": {})", R"(nodes[1]: unknown key "atrs"; did you mean "attrs"?)"},
          {forward + R"(, "attrs": {"flg": true})",
           R"(unknown attribute "flg"; did you mean "flag"?)"},
          {forward + R"(, "attrs": {"flag": 1})", "attribute flag: got 1; expected true or false"},
          {forward + R"(, "attrs": {"count": 1.5})", "attribute count: 1.5 does not fit int64"},
          {forward + R"(, "attrs": {"scale": "1"})",
           R"(attribute scale: got "1"; expected float64)"},
          {forward + R"(, "attrs": {"counts": 1})", "attribute counts: it is 1; expected an array"},
          {forward + R"(, "device": 0)", "device is 0; expected a string"},
      },
      GraphStart() + ", {", R"(}], "outputs": {}})");
}

TEST(GraphFile, FaultyReferencesAreRefused) {
  ExpectRefused(
      {
          {"id", R"(node "n" (TestForward): input "x": unknown name "id"; did you mean "ids"?)"},
          {"n", R"("n" is not an earlier node)"},
          {"later", R"("later" is not an earlier node)"},
          {"m", R"("m" has several parts; name one of them: indices, values or dense_shape)"},
          {"b", R"("b" has several parts; name one of them: buckets or total)"},
          {"m.value", R"("m": unknown part "value"; did you mean "values"?)"},
          {"ids.values", R"("ids" has no parts)"},
          {"ids.", R"("ids" has no parts)"},
          {"b.buckets", "b.buckets is a list of 2; name an element"},
          {"b.buckets[2]", "b.buckets is a list of 2"},
          {"b.total[0]", "b.total is not a list"},
          {"b.buckets[-1]", "is not a reference"},
          {"b.buckets[0]x", "is not a reference"},
          {"b[0]", "has several parts"},
      },
      GraphStart() + R"(, {"name": "n", "op": "TestForward", "inputs": {"x": ")",
      R"("}}, {"name": "later"}], "outputs": {}})");
}

TEST(GraphFile, FaultyOutputsAreRefused) {
  ExpectRefused(
      {
          {R"("y": "idz")", R"(output "y": unknown name "idz")"},
          {R"("y": "b")", R"(output "y": "b" has several parts)"},
          {R"("y": ["ids"])", R"(output "y": the reference is an array; expected a string)"},
          {R"("y": {"indices": "m.indices"})", R"(output "y": "layout" is missing)"},
          {R"("y": {"layout": "coo", "indices": "m.indices"})",
           R"(output "y": "values" is missing)"},
          {R"("y": {"layout": "dense"})", "a dense output is a plain reference"},
          {R"("y": "ids", "y": "ids")", R"(the key "y" is repeated)"},
      },
      GraphStart() + R"(], "outputs": {)", "}}");
}

AnyTensor ConstantIn(const fs::path& folder, const std::string& json) {
  const FuncGraph graph = ParseGraph(
      R"({"version": 1, "constants": {"c": )" + json + R"(}, "nodes": [], "outputs": {}})", folder);
  return graph.Find("c")->as<ValueNode>()->value;
}

TEST(GraphFile, AFileConstantIsDenseInItsOwnDTypeUnlessDeclaredOtherwise) {
  const fs::path folder = Fixture("");
  EXPECT_TRUE(Same(ConstantIn(folder, R"({"file": "csc.npz"})"),
                   Floats({0, 3, 0, 4, 0, 0}).Reshape({2, 3})));
  EXPECT_TRUE(Same(ConstantIn(folder, R"({"file": "csc.npz", "layout": "coo", "dtype": "int32"})"),
                   MakeCoo({2, 3}, {0, 1, 1, 0, 1, 2}, Int32s({3, 4, 0}))));
  EXPECT_THAT(Refusal([&] { ConstantIn(folder, R"({"file": "csc.npz", "shape": [-1]})"); }),
              HasSubstr("csc.npz: got the shape [2, 3]; expected [?]"));
}

TEST(GraphFile, AFileConstantMustStayInTheFolder) {
  const ScratchFolder scratch;
  const fs::path folder = scratch / "graph";
  fs::create_directories(folder / "sub");
  fs::create_directory(scratch / "graph2");
  scratch.Write("graph/sub/in.txt", "in");
  scratch.Write("graph2/out.txt", "out");
  fs::create_symlink("../graph2/out.txt", folder / "link.txt");
  fs::create_directory_symlink("../graph2", folder / "linked");
  const auto read = [&](const std::string& path) {
    return ConstantIn(folder, R"({"file": ")" + path + "\"}");
  };

  EXPECT_TRUE(Same(read("sub/../sub/in.txt"), Strings({"in"})));
  EXPECT_THAT(Refusal([&] { read(R"(a\nb.npy)"); }), HasSubstr(R"(a\nb.npy: cannot)"));
  const std::vector<std::string> escapes{
      "../graph2/out.txt", "sub/../../graph2/out.txt", "link.txt",
      "linked/out.txt",    "link.txt\\u0000.txt",      folder / "sub/in.txt"};
  for (const std::string& path : escapes) {
    EXPECT_THAT(Refusal([&] { read(path); }), HasSubstr("stay inside the graph's folder")) << path;
  }
}

}  // namespace
}  // namespace sporadic::test
