#include "support/support.h"

// Inputs by position, sparse values whole, and literals, in graph JSON.

namespace sporadic::test {
namespace {

FuncGraph WithNodes(const std::string& nodes, const std::string& output = "y") {
  return ParseGraph(R"({"$schema": "graph.schema.json", "version": 1, "constants": {
    "x": {"dtype": "float32", "data": [[1, 2], [3, 4]]},
    "n": {"dtype": "int8", "data": [5, 6]},
    "csr": {"layout": "csr", "indptr": {"dtype": "int64", "data": [0, 2, 3]},
            "indices": {"dtype": "int64", "data": [0, 1, 1]}, "values": {"dtype": "float32", "data": [1, 2, 3]},
            "dense_shape": {"dtype": "int64", "data": [2, 2]}},
    "coo": {"layout": "coo", "indices": {"dtype": "int64", "data": [[1, 0], [0, 1]]},
            "values": {"dtype": "float32", "data": [7, 8]}, "dense_shape": {"dtype": "int64", "data": [2, 2]}}},
    "nodes": [)" + nodes +
                    R"(], "outputs": {"y": ")" + output + "\"}}");
}

std::string Node(const std::string& name, const std::string& op, const std::string& inputs) {
  return R"({"name": ")" + name + R"(", "op": ")" + op + R"(", "inputs": )" + inputs + "}";
}

/// The output, which the saved form of the graph must give too.
Tensor ResultOf(const std::string& nodes) {
  const FuncGraph graph = WithNodes(nodes);
  const ScratchFolder folder;
  WriteGraph(folder / "long.json", graph);
  const Tensor result = Session(graph).Run()["y"];
  EXPECT_THAT(Session(ReadGraph(folder / "long.json")).Run()["y"], IsTensor(result));
  return result;
}

auto IsMatrix(const std::vector<float>& elements) {
  return IsTensor(Tensor::Of(elements, {2, std::ssize(elements) / 2}));
}

TEST(ShortForms, GiveASparseValueByPositionOrByItsGroup) {
  for (const char* inputs : {R"(["csr", "x"])", R"({"x": "csr", "dense": [[1, 2], [3, 4]]})",
                             R"(["csr.indptr", [0, 1, 1], "csr.values", [2, 2], "x"])"}) {
    EXPECT_THAT(ResultOf(Node("y", "CSRMM", inputs)), IsMatrix({7, 10, 9, 12})) << inputs;
  }
  EXPECT_THAT(ResultOf(Node("y", "CSRMM", R"({"x": "csr", "values": [1, 1, 1], "dense": "x"})")),
              IsMatrix({4, 6, 3, 4}));
  EXPECT_THAT(ResultOf(Node("y", "CSRGather", R"(["csr", "x"])")),
              IsTensor(Tensor::Of<float>({1, 2, 4})));
}

TEST(ShortForms, ChainSparseResults) {
  EXPECT_THAT(ResultOf(Node("s", "SDDMM", R"(["csr", "x", "x"])") + "," +
                       Node("t", "SparseMatrixTranspose", R"(["s"])") + "," +
                       Node("y", "CSRSparseMatrixToDense", R"(["t"])")),
              IsMatrix({5, 0, 11, 25}));
  EXPECT_THAT(ResultOf(Node("r", "SparseReshape", R"(["coo", [2, -1]])") + "," +
                       Node("c", "SparseConcat", R"([["r", "coo"]], "attrs": {"concat_dim": 1})") +
                       "," + Node("p", "SparseSplit", R"([1, "c"], "attrs": {"num_split": 2})") +
                       "," + Node("y", "SparseToDense", R"(["p[1]"])")),
              IsMatrix({0, 8, 7, 0}));
  const std::string split = Node("y", "SparseSplit", R"([1, "coo"], "attrs": {"num_split": 2})");
  for (const char* output : {"y", "y[2]"})
    EXPECT_THAT(Refusal([&] { WithNodes(split, output); }), HasSubstr("has 2 sparse results"));
  const TensorMap sorted = Session(WithNodes(Node("y", "SparseReorder", R"(["coo"])"))).Run();
  EXPECT_THAT(sorted.coo("y").values, IsTensor(Tensor::Of<float>({8, 7})));
  // A node's only output stays a dense one.
  EXPECT_THAT(ResultOf(Node("y", "CSRMul", R"(["csr", 2])")),
              IsTensor(Tensor::Of<float>({2, 4, 6})));
}

TEST(ShortForms, GiveLiteralsTheDTypeThatIsNeeded) {
  EXPECT_THAT(ResultOf(Node("y", "Add", R"({"x": 1, "y": "n"})")),
              IsTensor(Tensor::Of<int8_t>({6, 7})));
  EXPECT_THAT(ResultOf(Node("y", "Select", R"([[true, false], "x", -0.5])")),
              IsMatrix({1, -0.5, 3, -0.5}));
  EXPECT_THAT(ResultOf(Node("y", "Concat", R"([["n", [7], []]])")),
              IsTensor(Tensor::Of<int8_t>({5, 6, 7})));
  EXPECT_THAT(ResultOf(Node("y", "LayerNorm", R"(["x", null, 2], "attrs": {"epsilon": 0})")),
              IsMatrix({1, 3, 1, 3}));
  EXPECT_THAT(ResultOf(Node("y", "Range", "[0, 3, 2]")), IsTensor(Tensor::Of<int64_t>({0, 2})));
  // The constant of a literal takes no name that a later node has.
  EXPECT_THAT(ResultOf(Node("a", "Mul", R"(["x", 2])") + "," + Node("a_y", "Neg", R"(["a"])") +
                       "," + Node("y", "Neg", R"(["a_y"])")),
              IsMatrix({2, 4, 6, 8}));
}

TEST(ShortForms, AreRefusedWithThePlaceAndTheCause) {
  for (const auto& [op, inputs, words] : std::vector<std::array<std::string, 3>>{
           {"Mul", R"(["n", 0.5])", "0.5 does not fit int8"},
           {"Mul", R"(["x", [[1], [2, 3]]])", "is not an array of 1"},
           {"Mul", R"(["x", ["x"]])", R"(input "y": got "x"; expected)"},
           {"Mul", R"(["x", null])", R"(input "y": got null)"},
           {"Mul", R"(["x"])", R"(input "y" is missing)"},
           {"Mul", R"(["x", 1, 2])", "inputs has 3 elements"},
           {"Mul", R"(["csr", 1])", "has several parts"},
           {"Mul", R"("x")", "expected an object or an array"},
           {"Sspaddmm", R"(["coo", "coo", "x", 1, 1])", "needs the part transposed_indices"},
           {"CSRMM", R"(["coo", "x"])", "got a coo value; expected csr"},
           {"CSRMM", R"(["x", "csr"])", R"("x", which is not a sparse value)"},
           {"CSRMM", R"({"x": "x", "dense": "x"})", "not a sparse value"},
           {"Neg", R"(["csr[1]"])", "has several parts"}}) {
    const std::string node = Node("y", op, inputs);
    EXPECT_THAT(Refusal([&] { WithNodes(node); }),
                ::testing::AllOf(HasSubstr(R"(node "y")"), HasSubstr(words)))
        << node;
  }
}

}  // namespace
}  // namespace sporadic::test
