#include "runtime/helpers.h"
#include "support/draws.h"

// Nodes that keep the rows of a batch apart run as one, and give what they give one by one.

namespace sporadic::test {
namespace {

using Dims = std::vector<int64_t>;

/// Grows a graph by random nodes. Some of them mix the rows, and so must stay outside.
class RandomRows : public DrawnGraph {
 protected:
  void Start(int64_t rows, bool is_fixed) {
    rows_ = rows;
    is_fixed_ = is_fixed;
    made_ = {{Given(Floats({rows, 1 + Below(3), 1 + Below(20)})), {}}};
    made_[0].shape = inputs["x0"].shape();
    for (int step = 0; step < 14; ++step) {
      const Made& x = made_[std::ssize(made_) - 1 - Below(std::min<int64_t>(std::ssize(made_), 3))];
      const Value y = Below(2) == 0 ? Move(x) : Compute(x);
      if (const Shape shape = ShapeInRun(y);
          shape.rank() > 0 && shape.rank() < 6 && shape.size() < 400 * rows + 400)
        made_.push_back({y, shape});
    }
  }

  Value Any() { return made_[Below(std::ssize(made_))].value; }
  Value Last() const { return made_.back().value; }

 private:
  struct Made {
    Value value;
    Shape shape;
  };

  Value Given(const Tensor& x) {
    if (!is_fixed_) return Fed(x);
    const std::string name = "x" + std::to_string(inputs.size());
    inputs.Add(name, x);
    return graph.Input(name, x.dtype(), x.shape());
  }

  /// Unknown if the node is refused.
  Shape ShapeInRun(Value y) {
    const Closure closure = Outline({}, std::array{y}, [](const AnfNode&) { return true; });
    TensorMap own;
    for (const Value x : closure.captured) {
      const auto& kept = x.node->as<Parameter>()->initial_value;
      own.Add(x.node->name, kept ? std::get<Tensor>(*kept) : inputs[x.node->name]);
    }
    try {
      return Session(*closure.body, {.optimize = false}).Run(own)["0"].shape();
    } catch (const Error&) {
      return Shape::Unknown();
    }
  }

  int64_t AxisOf(const Made& x) { return Below(x.shape.rank()); }
  bool IsOpen(const Made& x, int64_t axis) const {
    return x.value.abstract().shape[axis] == kUnknown;
  }

  /// Another tensor of its shape, or one that is broadcast to that.
  Value Partner(const Made& x) {
    for (const Made& other : made_) {
      if (other.shape == x.shape && Below(2) == 0) return other.value;
    }
    Shape shape = x.shape;
    for (int64_t d = 0; d < shape.rank(); ++d)
      shape[d] = IsOpen(x, d) || Below(2) == 0 ? 1 : shape[d];
    if (Below(3) == 0) shape = {shape[-1]};
    return Below(4) == 0 ? graph.Variable("v" + std::to_string(graph.nodes().size()), Floats(shape))
                         : Kept(Floats(shape));
  }

  Value Move(const Made& x) {
    const int64_t axis = AxisOf(x);
    const int64_t rank = x.shape.rank();
    Dims dims(rank);
    switch (Below(9)) {
      case 0:
        std::iota(dims.begin(), dims.end(), 0);
        std::shuffle(dims.begin(), dims.end(), random);
        return ops::Transpose(x.value, dims);
      case 1: {  // It joins two dims.
        std::vector<Value> sizes;
        for (int64_t d = 0; d < rank; ++d) {
          if (d != axis || d == 0) sizes.push_back(x.value.size(d));
          if (d == axis && d > 0) sizes.back() = sizes.back() * x.value.size(d);
        }
        return ops::Reshape(x.value, ops::Stack(sizes));
      }
      case 2:
        return ops::Reshape(
            x.value, Kept(Ints(Below(2) == 0 ? Dims{-1, x.shape[-1]} : Dims{x.shape[-1], -1})));
      case 3: return ops::Concat({x.value, ops::Neg(x.value), x.value}, axis);
      case 4: return ops::Stack({ops::Abs(x.value), x.value}, Below(rank + 1));
      case 5:
        return ops::Gather(x.value, Kept(Ids(Below(2) == 0 ? Shape{3} : Shape{}, x.shape[axis])),
                           {.axis = axis});
      case 6:
        std::ranges::fill(dims, 1);
        dims[axis] = Below(2) == 0 ? -1 : 2;
        return ops::StridedSlice(x.value, Kept(Ints(Dims(rank))), Kept(Ints(Dims(rank))),
                                 Kept(Ints(dims)), {.begin_mask = -1, .end_mask = -1});
      case 7:
        std::ranges::fill(dims, 1);
        dims[axis] = 2;
        return ops::Tile(x.value, Kept(Ints(dims)));
      default: return ops::ExpandDims(x.value, axis);
    }
  }

  Value Compute(const Made& x) {
    const int64_t width = x.shape[-1];
    const bool is_matrix = x.shape.rank() > 1;
    const ops::Axes axes{Dims{AxisOf(x)}, Below(2) == 0};
    switch (Below(12)) {
      case 0: return ops::Maximum(x.value, Partner(x));
      case 1: return ops::Tanh(Partner(x) * x.value);
      case 2: return ops::Select(x.value > Partner(x), Partner(x), x.value);
      case 3: return Below(2) == 0 ? ops::ReduceMax(x.value, axes) : ops::ReduceMean(x.value, axes);
      case 4:
        return Below(2) == 0 ? ops::Softmax(x.value) : ops::LayerNorm(x.value, {.epsilon = 1});
      case 5:
        return is_matrix ? ops::Tanh(ops::MatMul(x.value, x.value,
                                                 {Below(2) == 0 ? ops::Transposes{true, false}
                                                                : ops::Transposes{false, true}}) /
                                     64)
                         : x.value;
      case 6:
        return Joined(x, ops::Gather(Kept(Floats({5, 1 + Below(20)})), Given(Ids({rows_}, 5))));
      case 7: {  // The same for all rows.
        const Value row =
            ops::Gather(Kept(Floats({5, 3})),
                        graph.Variable("u" + std::to_string(graph.nodes().size()), Ids({1}, 5)));
        return Joined(x, ops::Abs(ops::BroadcastTo(row, {x.value.size(0), 3})));
      }
      default: break;
    }
    if (!is_matrix) return x.value;
    const int64_t columns = Below(3) == 0 ? 1 : 1 + Below(70);
    const bool is_turned = Below(2) == 0;
    Value y = ops::MatMul(x.value,
                          Kept(Floats(is_turned ? Shape{columns, width} : Shape{width, columns})),
                          {false, is_turned});
    for (int64_t k = Below(4); k > 0; --k) {
      const Value other = Kept(Floats(Below(4) == 0 ? Shape{} : Shape{columns}));
      y = std::array{y + other, y - other, y * (ops::Abs(other) + 0.5), ops::ReLU(y)}[Below(4)];
    }
    return Below(2) == 0 ? y / 64 : ops::Tanh(y / 64);
  }

  static Value Joined(const Made& x, Value column) {
    const Shape& shape = x.value.abstract().shape;
    const bool fits =
        shape.rank() == 2 && (shape[0] == column.abstract().shape[0] || shape[0] == kUnknown);
    return fits ? ops::Concat({column, x.value}, 1) : column;
  }

  int64_t rows_ = 0;
  bool is_fixed_ = false;
  std::vector<Made> made_;
};

TEST_F(RandomRows, AgreeWithTheirNodes) {
  int64_t regions = 0;
  for (int trial = 0; trial < 250; ++trial, Restart()) {
    SCOPED_TRACE(trial);
    Start(trial % 25 == 0 ? 700 : 1 + Below(7), trial % 3 == 0);
    graph.Output("any", Any());
    graph.Output("truths", ops::Abs(Any()) > 1e6);
    ExpectAsUnfused(Last(), "");
    regions += CountOf(Session(graph), "FusedRows");
  }
  EXPECT_EQ(refusals, 0);
  EXPECT_GT(regions, 150);
}

class FusedRows : public DrawnGraph {
 protected:
  Value Layer(Value x, int64_t columns) {
    return ops::ReLU(ops::MatMul(x, Kept(Floats({x.abstract().shape[1], columns}))) +
                     Kept(Floats({columns})));
  }

  Tensor Words(const Shape& shape) {
    std::vector<std::string> words(shape.size());
    for (std::string& word : words) word = Below(4) == 0 ? "" : std::to_string(Below(12));
    return Tensor::Of(words, shape);
  }

  /// By a hash, a vocabulary with buckets for the rest, or boundaries.
  Value IdsOf(Value values, int64_t how) {
    if (values.abstract().dtype != DType::kString)
      return ops::Cast(
          graph.Apply(kPrimBucketize, {values}, {{"boundaries", std::vector<double>{-1, 0, 2.5}}})
              .output(),
          DType::kInt64);
    const Value hashed =
        graph.Apply(kPrimStringToHashBucketFast, {values}, {{"num_buckets", int64_t{9}}}).output();
    const Value known =
        graph
            .Apply(kPrimLookup, {values, Kept(Tensor::Of<std::string>({"1", "7", "1"})),
                                 Kept(Ints({8, 3, 5})), Kept(Tensor::Scalar(int64_t{-1}))})
            .output();
    return std::array{hashed, known, ops::Select(known < 0, hashed, known)}[how];
  }

  /// As `tf.sparse.from_dense` leads to it.
  Value DenseColumn(int64_t rows) {
    const Shape shape{rows, 1 + Below(3)};
    const bool is_text = Below(3) > 0;
    const Value cells = Fed(is_text ? Words(shape) : Floats(shape));
    const Value places = ops::NonZero(
        ops::NotEqual(cells, Kept(is_text ? Tensor::Scalar(std::string()) : Tensor::Scalar(0.F))));
    const Value weights = Below(3) == 0 ? ops::GatherNd(Fed(Floats(shape)), places) : Value();
    return ops::SafeEmbeddingLookup(
        Kept(Floats({9, 1 + Below(9)})),
        {places, IdsOf(ops::GatherNd(cells, places), Below(3)), ops::TensorShape(cells)},
        {static_cast<ops::Combiner>(Below(3)), weights,
         Below(2) == 0 ? std::optional<int64_t>(4) : std::nullopt});
  }

  /// Bags by offsets, as PyTorch has them; of hashed words; or by segments, as TensorFlow has them.
  Value RaggedColumn(int64_t rows, int64_t kind, bool spoils) {
    Dims lengths(rows);
    Dims segments;
    for (int64_t row = 0; row < rows; ++row)
      segments.insert(segments.end(), lengths[row] = Below(4) + (row + 1) / rows, row);
    const int64_t count = std::ssize(segments);
    const Value table = Kept(Floats({9, 1 + Below(40)}));
    const Tensor splits = Spoiled(Splits(lengths), spoils, count + 1);
    const Value ids = kind == 1 ? IdsOf(Fed(Words({count})), 0) : Fed(Ids({count}, 9));
    const auto& all = splits.values<int64_t>();
    if (kind == 0)
      return ops::EmbeddingBag(
          table, ids,
          ops::Concat({Fed(Ints({all.begin(), all.end() - 1})), ops::TensorShape(ids)}));
    if (kind == 1) return ops::EmbeddingBag(table, ids, Fed(splits), {ops::Combiner::kMean});
    const Value segment_ids = Fed(Spoiled(Ints(segments), spoils, -1));
    if (kind == 2) return ops::SparseSegmentSqrtN(table, ids, segment_ids);
    return ops::SegmentSum(ops::Gather(table, ids) * Fed(Floats({count, 1})), segment_ids);
  }
};

TEST_F(FusedRows, ColumnsOfEveryKindAreOneNode) {
  for (int trial = 0; trial < 100; ++trial, Restart()) {
    SCOPED_TRACE(trial);
    const int64_t rows = trial % 20 == 0 ? 1500 : trial % 20 == 1 ? 0 : 1 + Below(6);
    std::vector<Value> columns;
    for (int64_t kind = 0; kind < 4; ++kind) {
      columns.push_back(DenseColumn(rows));
      columns.push_back(RaggedColumn(rows, kind, Below(20) == 0));
      if (rows < 100) columns.push_back(Column(1 + kind, rows, 1 + Below(20), Below(30) == 0));
    }
    ExpectAsUnfused(ops::Concat(columns, 1), "FusedRows");
    EXPECT_THAT(OperatorsRun(Session(graph)), ::testing::ElementsAre("FusedRows"));
  }
  EXPECT_GT(refusals, 10);
  EXPECT_LT(refusals, 50);
}

TEST_F(FusedRows, HoldNoTensorBetweenTheirNodes) {
  constexpr int64_t kRows = 20000;
  const Value user =
      ops::BroadcastTo(graph.Variable("user", Floats({1, 50})), {Fed(Floats({kRows})).size(0), 50});
  const Value x = ops::Concat(
      {user, DenseColumn(kRows), RaggedColumn(kRows, 0, false), RaggedColumn(kRows, 3, false)}, 1);
  const Value heads = ops::Reshape(Layer(x, 96), {-1, 2, 6, 8});
  const Value attended = ops::LayerNorm(ops::Attention(heads / 64, heads / 64, heads));
  graph.Output("y", ops::ReduceMax(attended, {Dims{1, 2, 3}}));
  const auto run = [&](bool fuse) {
    Session(graph, {.threads = 2, .fuse = fuse, .memory_limit = 3 << 20}).Run(inputs);
  };
  EXPECT_EQ(Refusal([&] { run(true); }), "(accepted)");
  EXPECT_THAT(Refusal([&] { run(false); }), HasSubstr("limit"));
}

TEST_F(FusedRows, TakeABatchOfOneThatIsBroadcast) {
  const Value sum = Layer(Fed(Floats({1, 5})), 7) + Layer(Fed(Floats({4, 3})), 7);
  ExpectAsUnfused(sum, "FusedRows");
  EXPECT_EQ(refusals, 0);
}

TEST_F(FusedRows, CheckALookupThatOnlyGivesItsShape) {
  const Value rows = ops::Gather(Kept(Floats({4, 3})), Fed(Ints({1, 4})), {}, {"unread"});
  ExpectAsUnfused(ops::Reshape(Layer(Fed(Floats({2, 5})), 3), ops::TensorShape(rows)), "FusedRows");
  EXPECT_THAT(Refusal([&] { Session(graph).Run(inputs); }),
              ::testing::StartsWith(R"(node "unread" (Gather): indices[1] = 4)"));
}

TEST_F(FusedRows, TakeOnlyTheElementsOfAVectorThatAMaskKeeps) {
  const Value ids = Fed(Ints({3, 0, 5, 0, 1}));
  const Value kept = ops::GatherNd(ids, ops::NonZero(ids > 0));
  graph.Output("column", Layer(ops::Cast(ops::ExpandDims(kept, 1), DType::kFloat32), 2));
  ExpectAsUnfused(Layer(ops::Gather(Kept(Floats({6, 4})), kept), 3), "FusedRows");
  EXPECT_EQ(Session(graph).Run(inputs)["y"].shape(), (Shape{3, 3}));
}

TEST_F(FusedRows, SpreadANaNThroughALayer) {
  const Value x = Fed(Tensor::Of<float>({1, NAN, 2, 3, INFINITY, 0}, {3, 2}));
  ExpectAsUnfused(ops::ReduceMax(ops::Softmax(Layer(x, 20) * Kept(Floats({20}))), ops::Along(1)),
                  "FusedRows");
}

TEST_F(FusedRows, ShareOneWideLayerAmongThreads) {
  ExpectAsUnfused(Layer(Fed(Floats({2, 700})), 900), "FusedRows");
}

}  // namespace
}  // namespace sporadic::test
