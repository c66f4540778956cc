// Trains the graph attention network of Velickovic et al. (2018) to classify the nodes of a graph,
// prints its test accuracy over five seeds, and saves the last model. See docs/tutorial.md.
//
// FOLDER holds features.mtx and labels.npy, and the nodes of two splits in train.npy and test.npy.

#include <sporadic/sporadic.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <random>

using namespace sporadic;
using namespace sporadic::ops;

namespace {

constexpr int kSeeds = 5;
constexpr int kEpochs = 300;

struct Weights {
  Value w;     // [inputs, heads * width]
  Value to;    // [heads, width]
  Value from;  // [heads, width]
};

Value Attention(CsrValue adj, Value projected, const Weights& p, Seeds seeds) {
  const Value h = Reshape(projected, {-1, p.to.size(0), p.to.size(1)});
  adj = EdgeSum(adj, ReduceSum(h * p.to, Along(-1)), ReduceSum(h * p.from, Along(-1)));
  adj.values = LeakyReLU(adj.values, 0.2);
  return Reshape(SpMM(Dropout(EdgeSoftmax(adj), 0.6, seeds), h), {-1, p.w.size(1)});
}

/// Adds a layer's variables, as Glorot would start them.
Weights AddWeights(FuncGraph& graph, const std::string& name, int64_t inputs, int64_t heads,
                   int64_t width, std::mt19937& random) {
  const auto variable = [&](const char* suffix, int64_t rows, int64_t columns) {
    const float limit = std::sqrt(6 / static_cast<float>(rows + columns));
    std::vector<float> start(rows * columns);
    for (float& x : start) x = std::uniform_real_distribution(-limit, limit)(random);
    return graph.Variable(name + suffix, Tensor::Of(start, {rows, columns}));
  };
  return {variable("_w", inputs, heads * width), variable("_to", heads, width),
          variable("_from", heads, width)};
}

FuncGraph Model(int64_t words, int64_t classes, int seed) {
  FuncGraph graph;
  std::mt19937 random(seed);
  const Weights first = AddWeights(graph, "first", words, 8, 8, random);
  const Weights second = AddWeights(graph, "second", 64, 1, classes, random);

  const CooValue links = graph.CooInput("links", DType::kFloat32, {kUnknown, kUnknown});
  CsrValue x = graph.CsrInput("features", DType::kFloat32, {kUnknown, words});
  const Value edges = Transpose(links.indices, {1, 0});
  const CsrValue adj =
      EdgesToCSR(edges, x.indptr.size(0) - 1, {.transpose = true, .self_loops = true});

  x = Dropout(CSRDiv(x, CSRReduceSum(x)), 0.6, {seed, 1});
  const Value hidden =
      Dropout(Elu(Attention(adj, SpMM(x, first.w), first, {seed, 2})), 0.6, {seed, 3});
  const Value logits = Attention(adj, MatMul(hidden, second.w), second, {seed, 4});
  graph.Output("classes", Argmax(logits));

  const Value nodes = graph.Input("nodes", DType::kInt64, {kUnknown});
  const Value labels = Gather(graph.Input("labels", DType::kInt64, {kUnknown}), nodes);
  const Value chosen = Gather(logits, nodes);
  graph.Output("accuracy", ReduceMean(Cast(Argmax(chosen) == labels, DType::kFloat32)) * 100);
  Minimize(ReduceMean(SparseSoftmaxCrossEntropyWithLogits(chosen, labels)),
           {first.w, first.to, first.from, second.w, second.to, second.from},
           Adam{.learning_rate = 0.005, .weight_decay = 5e-4});
  return graph;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::fputs("usage: gat EDGES FOLDER MODEL\n", stderr);
    return 2;
  }
  const std::filesystem::path folder = argv[2];
  const CooTensor links = ReadCoo(argv[1], {.dtype = DType::kFloat32});
  const CsrTensor features = ReadCsr(folder / "features.mtx", {.dtype = DType::kFloat32});
  const Tensor labels = ReadDense(folder / "labels.npy", {.dtype = DType::kInt64});
  const auto with_nodes = [&](const char* file) {
    const Tensor nodes = ReadDense(folder / file, {.dtype = DType::kInt64});
    return TensorMap{
        {"links", links}, {"features", features}, {"labels", labels}, {"nodes", nodes}};
  };
  const TensorMap train = with_nodes("train.npy");
  const TensorMap test = with_nodes("test.npy");
  int64_t classes = 0;
  for (const int64_t label : labels.values<int64_t>()) classes = std::max(classes, label + 1);

  double sum = 0;
  for (int seed = 1; seed <= kSeeds; ++seed) {
    const Session trainer(Model(features.dense_shape.integer(1), classes, seed));
    for (int epoch = 0; epoch < kEpochs; ++epoch) trainer.Run(train);
    const Tensor accuracy = Session(trainer.Freeze({"accuracy"})).Run(test)["accuracy"];
    if (seed == kSeeds) WriteGraph(argv[3], trainer.Freeze({"classes"}));
    std::printf("seed %d: test accuracy %.1f%%\n", seed, accuracy.values<float>()[0]);
    sum += accuracy.values<float>()[0];
  }
  std::printf("mean test accuracy over %d seeds: %.1f%%\n", kSeeds, sum / kSeeds);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
