#include "support/support.h"
#include "support/test_ops.h"

namespace sporadic::test {
namespace {

/// Made during static initialisation, perhaps before the primitive's own file is initialised.
const std::string kNameReadEarly = kPrimTestAdd->name;

TEST(Primitive, IsUsableDuringStaticInitialisation) { EXPECT_EQ(kNameReadEarly, "TestAdd"); }

TEST(Primitive, IsFoundByNameOrTheNearestIsSuggested) {
  EXPECT_EQ(FindPrimitive("CSRMM"), kPrimCSRMM);
  EXPECT_EQ(Refusal([] { FindPrimitive("SparseSegmentMaen"); }),
            R"(unknown operator "SparseSegmentMaen"; did you mean "SparseSegmentMean"?)");
}

class Graph : public ::testing::Test {
 protected:
  std::string RefusalOf(PrimitivePtr primitive, const std::vector<Argument>& inputs,
                        const Attrs& attrs = {}) {
    const size_t before = graph.nodes().size();
    const std::string message = Refusal([&] { graph.Apply(primitive, inputs, attrs, {"n"}); });
    EXPECT_EQ(graph.nodes().size(), before);
    return message;
  }

  FuncGraph graph;
  Value floats = graph.Input("floats", DType::kFloat32, {kUnknown, 2});
  Value ids = graph.Input("ids", DType::kInt64, {3});
};

TEST_F(Graph, ChecksInputsAgainstTheDeclaration) {
  EXPECT_EQ(RefusalOf(kPrimTestAdd, {floats}), R"(node "n" (TestAdd): got 1 inputs; expected 2)");
  EXPECT_THAT(RefusalOf(kPrimTestAdd, {floats, ids}), HasSubstr("y is int64 but x is float32"));
  EXPECT_THAT(RefusalOf(kPrimTestJoin, {ids}), HasSubstr("pieces[0] is int64; expected string"));
  EXPECT_THAT(RefusalOf(kPrimTestAdd, {std::vector{ids, ids}, ids}),
              HasSubstr("x takes one tensor"));
  EXPECT_THAT(RefusalOf(kPrimTestAccumulate, {ids, ids}), HasSubstr("must name a dense variable"));
  EXPECT_THAT(RefusalOf(kPrimTestBucket, {graph.Input("m", DType::kInt64, {1, 1})}, {{"count", 1}}),
              HasSubstr("x has shape [1, 1]; expected rank 1"));
}

TEST_F(Graph, ChecksAttributesAgainstTheDeclaration) {
  EXPECT_THAT(RefusalOf(kPrimTestBucket, {ids}), HasSubstr("attribute count is missing"));
  EXPECT_THAT(RefusalOf(kPrimTestBucket, {ids}, {{"cont", 2}}), HasSubstr(R"(mean "count"?)"));
  EXPECT_THAT(RefusalOf(kPrimTestBucket, {ids}, {{"count", "2"}}), HasSubstr("expected int"));
  EXPECT_EQ(graph.Apply(kPrimTestJoin, {Argument()}).attrs, (Attrs{{"separator", "-"}}));
}

TEST_F(Graph, RefusesValuesThatAreNotItsOwn) {
  FuncGraph other;
  EXPECT_THAT(RefusalOf(kPrimTestAdd, {ids, other.Input("y", DType::kInt64)}),
              HasSubstr("y belongs to another graph"));
  EXPECT_THAT(RefusalOf(kPrimTestAdd, {ids, Value()}), HasSubstr("y is undefined"));
  EXPECT_THAT(RefusalOf(kPrimTestAdd, {ids, Value{.node = ids.node, .output = 1}}),
              HasSubstr("has no output 1"));
}

TEST_F(Graph, RefusesBadAndRepeatedNames) {
  EXPECT_THAT(Refusal([&] { graph.Input("ids", DType::kBool); }), HasSubstr("used twice"));
  EXPECT_THAT(Refusal([&] { graph.Input("a.b", DType::kBool); }), HasSubstr("holds '.'"));
  graph.Output("ids", ids);
  EXPECT_THAT(Refusal([&] { graph.Output("ids", floats); }), HasSubstr("used twice"));
}

TEST_F(Graph, ValuesFollowAMovedGraph) {
  const FuncGraph moved = std::move(graph);
  EXPECT_EQ(&ids.graph(), &moved);
}

TEST_F(Graph, OwnsItsConstants) {
  std::vector<float> memory{1, 2};
  const Value constant = graph.Constant("", Tensor::Borrow(memory.data(), {2}));
  memory[0] = 7;
  EXPECT_THAT(constant.abstract().value, IsTensor(Tensor::Of<float>({1, 2})));
}

TEST_F(Graph, PrintsOneNodeALine) {
  const CsrValue adj = graph.CsrInput("adj", DType::kFloat32, {5, kUnknown});
  graph.Constant("odd name", Tensor::Of<int32_t>({4, 5}));
  graph.Output("out", ops::CSRMM(adj, floats, {.name = "h", .device = "cpu"}));
  graph.Output("even", graph.Apply(kPrimTestBucket, {ids}, {{"count", 2}}, {"b"}).list()[0]);
  EXPECT_EQ(ToString(graph), R"(input floats: float32[?, 2]
input ids: int64[3]
input adj: csr float32[5, ?]
constant "odd name": int32[2] {4, 5}
h = CSRMM(adj.indptr, adj.indices, adj.values, adj.dense_shape, floats) -> float32[5, 2] on cpu
b = TestBucket(ids, count=2) -> (buckets: [int64[?], int64[?]], total: int64[])
output out = h
output even = b.buckets[0]
)");
}

TEST_F(Graph, NamesStayTextInDot) {
  graph.Apply(kPrimTestForward, {ids}, {}, {R"(a"\N&lt;)"});
  EXPECT_THAT(ToDot(graph), HasSubstr(R"(label="\"a\\\"\\\\N&amp;lt;\" = TestForward\nint64[3]")"));
  EXPECT_THAT(ToDot(graph), HasSubstr(R"(n1 -> n2 [label="x"];)"));
}

}  // namespace
}  // namespace sporadic::test
