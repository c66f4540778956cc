// Trains the two-layer graph convolutional network of Kipf and Welling (2017) to classify the nodes
// of a graph, such as the papers of Cora, and prints its test accuracy over five seeds.
//
// FOLDER holds adjacency.mtx, features.mtx and labels.npy, and the nodes of each split in
// train.npy, val.npy and test.npy. With --save, it only writes the graph of one training epoch.

#include <sporadic/sporadic.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <string>

using namespace sporadic;

namespace {

// The paper's recipe, but for its early stopping.
constexpr int kHidden = 16;
constexpr int kEpochs = 200;
constexpr float kDropout = 0.5;
constexpr float kWeightDecay = 5e-4;
constexpr double kLearningRate = 0.01;
constexpr int kSeeds = 5;

struct Dataset {
  explicit Dataset(const std::filesystem::path& folder)
      : adjacency(ReadMatrix(folder / "adjacency.mtx")),
        features(ReadMatrix(folder / "features.mtx")),
        labels(ReadVector(folder / "labels.npy")),
        train(ReadVector(folder / "train.npy")),
        val(ReadVector(folder / "val.npy")),
        test(ReadVector(folder / "test.npy")) {}

  static CooTensor ReadMatrix(const std::filesystem::path& path) {
    return std::get<CooTensor>(
        ReadTensor(path, {Layout::kCoo, DType::kFloat32, Shape::Unknown(2)}));
  }
  static Tensor ReadVector(const std::filesystem::path& path) {
    return std::get<Tensor>(ReadTensor(path, {Layout::kDense, DType::kInt64, Shape::Unknown(1)}));
  }

  CooTensor adjacency, features;
  Tensor labels, train, val, test;
};

template <class T>
Value Number(FuncGraph& graph, T number) {
  return graph.Constant("", Tensor::Scalar(number));
}

/// Glorot's initial weights, from a graph of their own.
Tensor RandomWeights(int64_t rows, int64_t columns, ops::Seeds seeds) {
  FuncGraph graph;
  const float limit = std::sqrt(6 / static_cast<float>(rows + columns));
  const Value uniform =
      ops::UniformReal(graph.Constant("", Tensor::Of<int64_t>({rows, columns})), seeds);
  graph.Output("w", ops::Sub(ops::Mul(uniform, Number(graph, 2 * limit)), Number(graph, limit)));
  return Session(graph).Run()["w"];
}

/// D^-1/2 (A + I) D^-1/2. It depends on constants alone, so a session computes it only once.
CsrValue Propagation(FuncGraph& graph, const CooTensor& adjacency) {
  const CooValue edges = graph.Constant("adjacency", adjacency);
  const Value nodes =
      ops::Range(Number<int64_t>(graph, 0), Number(graph, adjacency.dense_shape.integer(0)),
                 Number<int64_t>(graph, 1));
  const Value ones = ops::BroadcastTo(Number(graph, 1.F), ops::TensorShape(nodes));
  const CooValue loops{ops::Stack({nodes, nodes}, 1), ones, edges.dense_shape};
  const CooValue all = ops::SparseAdd(edges, loops, Number(graph, 0.F));
  const Value scale = ops::Rsqrt(ops::SparseReduceSum(all, ops::Along(1)));
  return ops::SparseTensorToCSRSparseMatrix(
      ops::SparseDenseCwiseMul(ops::SparseDenseCwiseMul(all, scale), ops::ExpandDims(scale, 1)));
}

CsrValue WithRowSumsOfOne(const CooValue& x) {
  const Value sums = ops::SparseReduceSum(x, ops::Along(1, true));
  return ops::SparseTensorToCSRSparseMatrix(ops::SparseDenseCwiseDiv(x, sums));
}

/// A run gives the loss on the nodes that it is fed, and then takes a step or gives the accuracy.
FuncGraph Model(const Dataset& data, int seed, bool trains) {
  int64_t classes = 0;
  for (const int64_t label : data.labels.values<int64_t>()) classes = std::max(classes, label + 1);

  FuncGraph graph;
  const Value nodes = graph.Input("nodes", DType::kInt64, {kUnknown});
  const Value dropout = graph.Input("dropout", DType::kFloat32, {});
  const CsrValue a = Propagation(graph, data.adjacency);
  const CsrValue x = WithRowSumsOfOne(graph.Constant("features", data.features));
  const Value w1 =
      graph.Variable("w1", RandomWeights(data.features.dense_shape.integer(1), kHidden, {seed, 1}));
  const Value w2 = graph.Variable("w2", RandomWeights(kHidden, classes, {seed, 2}));

  const Value hidden =
      ops::ReLU(ops::CSRMM(a, ops::CSRMM(ops::Dropout(x, dropout, {seed, 3}), w1)));
  const Value all_logits = ops::CSRMM(a, ops::MatMul(ops::Dropout(hidden, dropout, {seed, 4}), w2));

  const Value logits = ops::Gather(all_logits, nodes);
  const Value labels = ops::Gather(graph.Constant("labels", data.labels), nodes);
  const Value decay = ops::Mul(ops::ReduceSum(ops::Mul(w1, w1)), Number(graph, kWeightDecay / 2));
  const Value loss =
      ops::Add(ops::ReduceMean(ops::SparseSoftmaxCrossEntropyWithLogits(logits, labels)), decay);
  graph.Output("loss", loss);
  if (trains) {
    Minimize(loss, {w1, w2}, Adam{.learning_rate = kLearningRate});
  } else {
    const Value is_right = ops::Equal(ops::Argmax(logits), labels);
    graph.Output("accuracy", ops::ReduceMean(ops::Cast(is_right, DType::kFloat32)));
  }
  return graph;
}

/// Returns the test accuracy, in percent.
double Train(const Dataset& data, int seed) {
  const Session trainer(Model(data, seed, true));
  Session judge(Model(data, seed, false));
  const auto accuracy_on = [&](const Tensor& nodes) {
    const TensorMap state = trainer.state();
    judge.SetState({{"w1", state["w1"]}, {"w2", state["w2"]}});
    const Tensor accuracy =
        judge.Run({{"nodes", nodes}, {"dropout", Tensor::Scalar(0.F)}})["accuracy"];
    return 100.0 * accuracy.values<float>()[0];
  };

  const auto start = std::chrono::steady_clock::now();
  for (int epoch = 1; epoch <= kEpochs; ++epoch) {
    const Tensor loss =
        trainer.Run({{"nodes", data.train}, {"dropout", Tensor::Scalar(kDropout)}})["loss"];
    if (epoch % 40 != 0) continue;
    std::printf("seed %d, epoch %3d: loss %.3f, validation accuracy %.1f%%\n", seed, epoch,
                loss.values<float>()[0], accuracy_on(data.val));
  }
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  const double accuracy = accuracy_on(data.test);
  std::printf("seed %d: test accuracy %.1f%%, after %.2f s\n", seed, accuracy, time.count());
  return accuracy;
}

}  // namespace

int main(int argc, char** argv) try {
  const bool saves = argc == 4 && argv[2] == std::string("--save");
  if ((argc != 2 && !saves) || argv[1][0] == '-') {
    std::fputs("usage: gcn FOLDER [--save MODEL.sporadic]\n", stderr);
    return 2;
  }
  const Dataset data(argv[1]);
  if (saves) {
    WriteGraph(argv[3], Model(data, 1, true));
    return 0;
  }
  double sum = 0;
  for (int seed = 1; seed <= kSeeds; ++seed) sum += Train(data, seed);
  std::printf("mean test accuracy over %d seeds: %.1f%%\n", kSeeds, sum / kSeeds);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
