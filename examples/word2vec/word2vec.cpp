// Learns word vectors by skip-grams with negative sampling (Mikolov et al., 2013), and prints the
// nearest neighbours of some words. A step updates only the rows of the words in its batch.
//
// TEXT is a file, or a folder of them. With --save, it only writes the graph of one training step.

#include <sporadic/sporadic.h>

#include <cmath>
#include <cstdio>
#include <numeric>

#include "corpus.h"

using namespace sporadic;

namespace {

constexpr int64_t kDims = 64;
constexpr int32_t kBatch = 512;  // Words, each of which gives several pairs.
constexpr int32_t kWindow = 5;
constexpr int64_t kCandidates = 6;  // For each pair: the true neighbour, and negative samples.
constexpr int kEpochs = 10;
constexpr double kLearningRate = 0.1;
constexpr size_t kNeighbours = 6;

Tensor RandomVectors(int64_t words) {
  FuncGraph graph;
  const Value shape = graph.Constant("", Tensor::Of<int64_t>({words, kDims}));
  graph.Output("vectors", ops::StandardNormal(shape, {.seed = 1}) / kDims);
  return Session(graph).Run()["vectors"];
}

/// A run takes a step on the next batch of the text, and gives its loss.
FuncGraph Model(const Corpus& corpus) {
  FuncGraph graph;
  const int64_t size = std::ssize(corpus.words);
  const Value vectors = graph.Variable("vectors", RandomVectors(size));
  const Value contexts = graph.Variable("contexts", Tensor::Zeros(DType::kFloat32, {size, kDims}));
  // As a variable, the place in the text is saved and resumed with the rest of the state.
  const Value start = graph.Variable("start", Tensor::Scalar(0));

  const auto [words, neighbours] =
      ops::SkipGramGenerateCandidates(graph.Constant("text", Tensor::Of(corpus.text)),
                                      {.min_skips = 1,
                                       .max_skips = kWindow,
                                       .start = start,
                                       .limit = kBatch,
                                       .emit_self_as_target = false},
                                      {.seed = 2}, {.name = "pairs"});

  // Each word has a row of candidates: its true neighbour, and then random words.
  const Value weights = ops::Pow(graph.Constant("counts", Tensor::Of(corpus.counts)), 0.75);
  const Value noise = ops::RandomChoice(weights, {words.size(0), kCandidates - 1}, {.seed = 3});
  const Value candidates =
      ops::Concat({ops::ExpandDims(neighbours, 1), noise}, 1, {.name = "candidates"});

  // Those rows make a sparse matrix, at whose entries SDDMM gives the dot products of the vectors.
  const Value columns = ops::Reshape(candidates, {-1});
  const Value splits = ops::Range(0, columns.size(0) + 1, kCandidates);
  const Value rows = ops::Gather(vectors, words);
  const Value logits = ops::SDDMM({splits, columns, {}, {}}, rows, contexts).values;

  const Value labels = ops::Tile({1.F, 0, 0, 0, 0, 0}, {words.size(0)});
  const Value losses = ops::SigmoidCrossEntropyWithLogits(logits, labels);
  const Value loss = ops::ReduceMean(losses);
  graph.Output("loss", loss);
  Minimize(loss, {vectors, contexts}, Adagrad{.learning_rate = kLearningRate});

  // A batch starts before the last word, so it always has a pair.
  ops::Assign(start, (start + kBatch) % (corpus.text.size() - 1));
  return graph;
}

Tensor Train(const Corpus& corpus) {
  const Session session(Model(corpus));
  const size_t steps = corpus.text.size() / kBatch + 1;
  for (int epoch = 1; epoch <= kEpochs; ++epoch) {
    double sum = 0;
    for (size_t step = 0; step < steps; ++step) {
      const Tensor loss = session.Run()["loss"];
      sum += loss.values<float>()[0];
    }
    std::printf("epoch %2d: loss %.4f\n", epoch, sum / static_cast<double>(steps));
    std::fflush(stdout);
  }
  return session.state()["vectors"];
}

/// By the cosine of their vectors.
void PrintNearest(const Corpus& corpus, const Tensor& vectors, int64_t word) {
  FuncGraph graph;
  const Value all = graph.Constant("", vectors);
  const Value unit = all * ops::Rsqrt(ops::ReduceSum(all * all, ops::Along(1, true)));
  graph.Output("cosines", ops::MatMul(unit, ops::Gather(unit, {word}), {.transpose_b = true}));
  const Tensor cosines = Session(graph).Run()["cosines"];

  std::vector<int64_t> others(corpus.words.size());
  std::iota(others.begin(), others.end(), 0);
  std::erase(others, word);
  std::ranges::sort(others, std::greater(), [&](int64_t i) { return cosines.values<float>()[i]; });
  others.resize(std::min(others.size(), kNeighbours));
  std::printf("%s:", corpus.words[word].c_str());
  for (const int64_t other : others) std::printf(" %s", corpus.words[other].c_str());
  std::printf("\n");
}

}  // namespace

int main(int argc, char** argv) try {
  const bool saves = argc > 2 && argv[2] == std::string("--save");
  if (argc < 2 || argv[1][0] == '-' || (saves && argc != 4)) {
    std::fputs("usage: word2vec TEXT [WORD... | --save MODEL.sporadic]\n", stderr);
    return 2;
  }
  const Corpus corpus(argv[1]);
  if (saves) {
    WriteGraph(argv[3], Model(corpus));
    return 0;
  }
  std::vector<int64_t> shown;
  for (const std::string word : std::span(argv + 2, argv + argc)) {
    if (!corpus.ids.contains(word))
      throw std::runtime_error('"' + word + "\" is rare in the text, absent, or not in lower case");
    shown.push_back(corpus.ids.at(word));
  }
  for (size_t rank = 1; argc == 2 && rank < corpus.words.size(); rank *= 2)
    shown.push_back(static_cast<int64_t>(rank));

  std::printf("%zu words, of which %zu differ\n", corpus.text.size(), corpus.words.size());
  const Tensor vectors = Train(corpus);
  for (const int64_t word : shown) PrintNearest(corpus, vectors, word);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
