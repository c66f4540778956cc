#include <sporadic/ops/text.h>

#include "random_stream.h"

namespace sporadic {
namespace {

constexpr TypeRule kWord{DType::kInt16 | dtypes::kIndex | DType::kString, "T"};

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

void InferCandidates(InferContext& context) {
  constexpr int64_t kLargestRange = int64_t{1} << 53;  // Draws are made as doubles.
  const int64_t count = context.attr<int64_t>("num_sampled");
  const int64_t range = context.attr<int64_t>("range_max");
  if (count < 1) Fail("num_sampled = {} is below 1", count);
  if (range < 1 || range > kLargestRange) Fail("range_max = {} is outside [1, 2^53]", range);
  if (context.attr<bool>("unique") && count > range) {
    Fail("num_sampled = {} unique classes cannot be drawn below range_max = {}", count, range);
  }
  context.AddOutput(0, Shape{count});
  context.AddOutput(1, context.input(0).shape);
  context.AddOutput(2, Shape{count});
}

}  // namespace

GVAR_DEF(PrimitivePtr, kPrimSkipGramGenerateCandidates,
         Primitive{
             .name = "SkipGramGenerateCandidates",
             .summary = "Pairs of a word and each neighbour in a window of random width.",
             .details =
                 "It takes up to `limit` words from `start` on, or all the rest if `limit` is "
                 "negative. For each word it draws a distance from `min_skips` to `max_skips`, and "
                 "pairs the word with each taken word within that distance, in order; with itself "
                 "only if "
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
             .attrs = SeedAttrs(),
             .stateful = true,
             .initial_state = NewRandomStream,
             .infer = InferSkipGrams});

GVAR_DEF(
    PrimitivePtr, kPrimLogUniformCandidateSampler,
    Primitive{
        .name = "LogUniformCandidateSampler",
        .summary = "Random classes below range_max, by Zipf's law, as negative samples.",
        .details = "Class c has the probability `log((c + 2) / (c + 1)) / log(range_max + 1)`. "
                   "With `unique`, it draws until `num_sampled` differ. The counts say how often "
                   "each true and each drawn class is expected among the draws. These are "
                   "TensorFlow's for the same seeds; if both are 0, each session takes them from "
                   "system entropy. A run advances the stream by 512 blocks for each sample.",
        .inputs = {{"true_classes", kInt64Type, Rank(2)}},
        .outputs = {{"sampled_candidates", kInt64Type},
                    {"true_expected_count", {DType::kFloat32}},
                    {"sampled_expected_count", {DType::kFloat32}}},
        .attrs = Join(
            {{"num_sampled", AttrType::kInt}, Flag("unique", true), {"range_max", AttrType::kInt}},
            SeedAttrs()),
        .stateful = true,
        .initial_state = NewRandomStream,
        .infer = InferCandidates});

namespace ops {

Candidates LogUniformCandidateSampler(Value true_classes, const Sampling& sampling,
                                      NodeOptions options) {
  const CNode& node = AddNode(kPrimLogUniformCandidateSampler, {true_classes}, std::move(options),
                              WithSeeds(sampling.seeds, {{"num_sampled", sampling.num_sampled},
                                                         {"unique", sampling.unique},
                                                         {"range_max", sampling.range_max}}));
  return {node.output(0), node.output(1), node.output(2)};
}

SkipGrams SkipGramGenerateCandidates(ValueLike words, const SkipGramWindow& window, Seeds seeds,
                                     NodeOptions options) {
  const CNode& node = AddNode(kPrimSkipGramGenerateCandidates,
                              {words, window.min_skips, window.max_skips, window.start,
                               window.limit, window.emit_self_as_target},
                              std::move(options), WithSeeds(seeds));
  return {node.output(0), node.output(1)};
}

}  // namespace ops
}  // namespace sporadic
