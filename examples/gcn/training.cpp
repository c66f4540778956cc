#include "training.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <filesystem>

using namespace sporadic;

namespace {

// The recipe of Kipf and Welling, but for its early stopping.
constexpr int kEpochs = 200;
constexpr float kDropout = 0.5;
constexpr double kLearningRate = 0.01;
constexpr int kSeeds = 5;

struct Dataset {
  explicit Dataset(const std::filesystem::path& folder)
      : adjacency(ReadCoo(folder / "adjacency.mtx", kMatrix)),
        features(ReadCsr(folder / "features.mtx", kMatrix)),
        labels(ReadDense(folder / "labels.npy", kVector)),
        train(ReadDense(folder / "train.npy", kVector)),
        val(ReadDense(folder / "val.npy", kVector)),
        test(ReadDense(folder / "test.npy", kVector)) {}

  const TensorSpec kMatrix{.dtype = DType::kFloat32, .shape = {kUnknown, kUnknown}};
  const TensorSpec kVector{.dtype = DType::kInt64, .shape = {kUnknown}};
  CooTensor adjacency;
  CsrTensor features;
  Tensor labels, train, val, test;
};

/// A run gives the loss and the accuracy on the nodes that it is fed, and then takes a step.
FuncGraph Model(Network network, const Dataset& data, int seed) {
  int64_t classes = 0;
  for (const int64_t label : data.labels.values<int64_t>()) classes = std::max(classes, label + 1);

  FuncGraph graph;
  const Value nodes = graph.Input("nodes", DType::kInt64, {kUnknown});
  const CooValue links = graph.Constant("adjacency", data.adjacency);
  const CsrValue x = graph.Constant("features", data.features);
  const auto [all_logits, penalty, weights] =
      network({.edges = ops::Transpose(links.indices, {1, 0}),
               .edge_weights = links.values,
               .features = ops::CSRDiv(x, ops::CSRReduceSum(x)),
               .dropout = graph.Input("dropout", DType::kFloat32, {}),
               .nodes = data.features.dense_shape.integer(0),
               .words = data.features.dense_shape.integer(1),
               .classes = classes,
               .seed = seed});

  const Value logits = ops::Gather(all_logits, nodes);
  const Value labels = ops::Gather(data.labels, nodes);
  const Value loss =
      ops::ReduceMean(ops::SparseSoftmaxCrossEntropyWithLogits(logits, labels)) + penalty;
  graph.Output("loss", loss);
  graph.Output("accuracy",
               ops::ReduceMean(ops::Cast(ops::Argmax(logits) == labels, DType::kFloat32)));
  Minimize(loss, weights, Adam{.learning_rate = kLearningRate});
  return graph;
}

/// Returns the test accuracy, in percent.
double Train(Network network, const Dataset& data, int seed) {
  const Session trainer(Model(network, data, seed));
  const auto accuracy_on = [&](const Tensor& nodes) {
    const Tensor accuracy =
        Session(trainer.Freeze({"accuracy"})).Run({{"nodes", nodes}})["accuracy"];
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

Value Problem::Weights(const std::string& name, int64_t rows, int64_t columns, int stream) const {
  FuncGraph own;
  const float limit = std::sqrt(6 / static_cast<float>(rows + columns));
  const Value shape = own.Constant("", Tensor::Of<int64_t>({rows, columns}));
  own.Output("w", ops::UniformReal(shape, {seed, stream}) * (2 * limit) - limit);
  return edges.graph().Variable(name, Session(own).Run()["w"]);
}

int Main(Network network, int argc, char** argv) try {
  const bool saves = argc == 4 && argv[2] == std::string("--save");
  if ((argc != 2 && !saves) || argv[1][0] == '-') {
    std::fprintf(stderr, "usage: %s FOLDER [--save MODEL.sporadic]\n", argv[0]);
    return 2;
  }
  const Dataset data(argv[1]);
  if (saves) {
    WriteGraph(argv[3], Model(network, data, 1));
    return 0;
  }
  double sum = 0;
  for (int seed = 1; seed <= kSeeds; ++seed) sum += Train(network, data, seed);
  std::printf("mean test accuracy over %d seeds: %.1f%%\n", kSeeds, sum / kSeeds);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
