#include <sporadic/ops/text.h>

#include <random>

#include "definition.h"

namespace sporadic {
namespace {

constexpr TypeRule kWord{DType::kInt16 | dtypes::kIndex | DType::kString, "T"};

/// (seed, seed2, the next block).
Tensor NewRandomStream(const Attrs& attrs) {
  std::vector<int64_t> stream{std::get<int64_t>(attrs.at("seed")),
                              std::get<int64_t>(attrs.at("seed2")), 0};
  if (stream[0] == 0 && stream[1] == 0) {
    std::random_device entropy;
    std::uniform_int_distribution<int64_t> any(INT64_MIN, INT64_MAX);
    stream = {any(entropy), any(entropy), 0};
  }
  return Tensor::Of(stream);
}

void InferSkipGrams(InferContext& context) {
  const auto [words, min_skips, max_skips, start] = context.inputs<4>();
  const int64_t fewest = min_skips.AsSize();
  const int64_t most = max_skips.AsSize();
  if (most != kUnknown && most < fewest)
    Fail("max_skips = {} is below min_skips = {}", most, fewest);
  start.AsSize();  // For its refusal of a negative one.
  const Shape pairs{words.dim(0) == 0 ? 0 : kUnknown};
  context.AddOutput(0, pairs);
  context.AddOutput(1, pairs);
}

}  // namespace

GVAR_DEF(PrimitivePtr, kPrimSkipGramGenerateCandidates,
         Primitive{
             .name = "SkipGramGenerateCandidates",
             .summary = "Pairs of a word and each neighbour in a window of random width.",
             .details =
                 "It takes up to `limit` words from `start` on, or all the rest if `limit` is "
                 "negative. For each it draws a width from `min_skips` to `max_skips`, and pairs "
                 "it with the taken words that near, in order; with itself only if "
                 "`emit_self_as_target`. The draws are those of TensorFlow Addons, bit for bit and "
                 "run after run: Philox4x32-10, keyed by the seeds. If both are 0, each session "
                 "takes them from system entropy. The node's state is int64 (seed, seed2, block); "
                 "a run advances the block by a quarter of the words taken, plus 1.",
             .differences = "MindSpore lacks it. A negative `start` is refused, and one past the "
                            "end does not move the stream; Addons reads out of bounds, or moves it "
                            "back.",
             .inputs = {{"input_tensor", kWord, Rank(1)},
                        ShapeInput("min_skips", {DType::kInt32}, Rank(0)),
                        ShapeInput("max_skips", {DType::kInt32}, Rank(0)),
                        ShapeInput("start", {DType::kInt32}, Rank(0)),
                        ShapeInput("limit", {DType::kInt32}, Rank(0)),
                        ShapeInput("emit_self_as_target", {DType::kBool}, Rank(0))},
             .outputs = {{"tokens", kWord}, {"labels", kWord}},
             .attrs = {IntAttr("seed", 0), IntAttr("seed2", 0)},
             .stateful = true,
             .initial_state = NewRandomStream,
             .infer = InferSkipGrams});

namespace ops {

SkipGrams SkipGramGenerateCandidates(Value words, const SkipGramWindow& window, Seeds seeds,
                                     NodeOptions options) {
  const CNode& node = AddNode(kPrimSkipGramGenerateCandidates,
                              {words, window.min_skips, window.max_skips, window.start,
                               window.limit, window.emit_self_as_target},
                              std::move(options), {{"seed", seeds.seed}, {"seed2", seeds.seed2}});
  return {node.output(0), node.output(1)};
}

}  // namespace ops
}  // namespace sporadic
