#include <sporadic/conformance.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "ops/fixture.h"
#include "ops/philox.h"

namespace sporadic::test {
namespace {

struct Window {
  int32_t min_skips;
  int32_t max_skips;
  int32_t start = 0;
  int32_t limit = -1;
  bool emit_self = false;
};

/// A session of one node, and a reference for its stream.
class Generator {
 public:
  Generator(DType dtype, ops::Seeds seeds, int threads = 1)
      : dtype_(dtype), seeds_(seeds), session_(Graph(dtype, seeds), TestedOptions(threads)) {}

  /// Over the words 1, 2, ..., `length`.
  TensorMap Run(int64_t length, const Window& window) const {
    std::vector<Exact> words(length);
    for (int64_t i = 0; i < length; ++i) words[i] = static_cast<double>(i + 1);
    return session_.Run({{"words", Make(words, dtype_, {length})},
                         {"min", Tensor::Scalar(window.min_skips)},
                         {"max", Tensor::Scalar(window.max_skips)},
                         {"start", Tensor::Scalar(window.start)},
                         {"limit", Tensor::Scalar(window.limit)},
                         {"self", Tensor::Scalar(window.emit_self)}});
  }

  void ExpectNextRun(int64_t length, const Window& window) {
    const int64_t start = window.start;
    const int64_t end = window.limit < 0 ? length : std::min(start + window.limit, length);
    const int64_t choices = int64_t{window.max_skips} - window.min_skips + 1;
    int64_t word = position_ * 4;
    std::vector<Exact> tokens;
    std::vector<Exact> labels;
    for (int64_t i = start; i < end; ++i) {
      int64_t drawn = -1;
      for (; drawn < (int64_t{1} << 32) % choices; ++word)
        drawn = PhiloxBlock(seeds_, word / 4)[word % 4];
      const int64_t skips = window.min_skips + drawn % choices;
      for (int64_t j = std::max(start, i - skips); j <= std::min(end - 1, i + skips); ++j) {
        if (j == i && !window.emit_self) continue;
        tokens.emplace_back(i + 1);
        labels.emplace_back(j + 1);
      }
    }
    if (start <= length) position_ += (end - start) / 4 + 1;

    const TensorMap got = Run(length, window);
    EXPECT_THAT(got["tokens"], IsTensor(Make(tokens, dtype_, {std::ssize(tokens)})));
    EXPECT_THAT(got["labels"], IsTensor(Make(labels, dtype_, {std::ssize(labels)})));
  }

 private:
  static FuncGraph Graph(DType dtype, ops::Seeds seeds) {
    FuncGraph graph;
    const auto number = [&](const char* name) { return graph.Input(name, DType::kInt32); };
    const ops::SkipGramWindow window{number("min"), number("max"), number("start"), number("limit"),
                                     graph.Input("self", DType::kBool)};
    const auto pairs = ops::SkipGramGenerateCandidates(graph.Input("words", dtype), window, seeds);
    graph.Output("tokens", pairs.tokens);
    graph.Output("labels", pairs.labels);
    return graph;
  }

  DType dtype_;
  ops::Seeds seeds_;
  Session session_;
  int64_t position_ = 0;
};

class SkipGram : public OperatorTest {
 protected:
  int32_t Int32Below(int64_t limit) { return static_cast<int32_t>(Below(limit)); }

  ops::SkipGramWindow ConstantWindow() {
    const auto number = [&](int32_t value) { return Constant(Tensor::Scalar(value)); };
    return {number(1), number(5), number(0), number(-1), Constant(Tensor::Scalar(false))};
  }
};

TEST_F(SkipGram, TheReferenceGivesTheCheckBlock) {
  EXPECT_THAT(PhiloxBlock({42, 9}, 0),
              ::testing::ElementsAre(0x4965E5C1, 0xA63FC3A3, 0xB356118F, 0xE9962EC4));
}

TEST_F(SkipGram, FollowsItsStreamRunAfterRun) {
  for (const DType dtype : Members(DType::kInt16 | dtypes::kIndex | DType::kString)) {
    for (const ops::Seeds seeds : {ops::Seeds{42, 9}, {0, 1}, {1, 0}, {-kVast, INT64_MIN + 5}}) {
      Generator generator(dtype, seeds);
      for (int run = 0; run < 50 && !HasFailure(); ++run) {
        const int32_t length = Int32Below(30);
        const int32_t min_skips = Int32Below(3);
        generator.ExpectNextRun(length, {.min_skips = min_skips,
                                         .max_skips = min_skips + Int32Below(5),
                                         .start = Int32Below(2) * Int32Below(length + 3),
                                         .limit = Below(4) == 0 ? INT32_MAX : Int32Below(40) - 9,
                                         .emit_self = Below(2) == 0});
      }
    }
  }
}

TEST_F(SkipGram, FollowsItThroughLongTextsAtEveryThreadCount) {
  for (const int threads : {1, 2, 7}) {
    Generator generator(threads == 2 ? DType::kString : DType::kInt32, {3, 4}, threads);
    generator.ExpectNextRun(100'003, {.min_skips = 0, .max_skips = 2, .start = 5});
    generator.ExpectNextRun(600, {.min_skips = 0, .max_skips = 300, .emit_self = true});
  }
}

TEST_F(SkipGram, AdvancesEquallyHoweverManyWordsHugeSkipsReject) {
  Generator generator(DType::kInt32, {7, 7});
  // With just over a third of 2^32 choices, a third of the words are rejected.
  for (const int32_t max_skips : {1'431'655'765, INT32_MAX - 1, INT32_MAX}) {
    for (const int32_t min_skips : {0, 1, max_skips}) {
      generator.ExpectNextRun(41, {min_skips, max_skips});
      generator.ExpectNextRun(41, {0, 9});
    }
  }
}

TEST_F(SkipGram, RejectsTheWordsBelowTheRemainder) {
  // Few huge draws give a window narrower than the text. The second word of this stream does, and
  // goes to the first position only because the first word is rejected.
  constexpr ops::Seeds kSeeds{364'095'078, 0};
  constexpr int32_t kChoices = 1'431'655'766;
  ASSERT_LT(PhiloxBlock(kSeeds, 0)[0], (int64_t{1} << 32) % kChoices);
  ASSERT_EQ(PhiloxBlock(kSeeds, 0)[1] % kChoices, 76);
  Generator(DType::kInt32, kSeeds).ExpectNextRun(120, {0, kChoices - 1});
}

TEST_F(SkipGram, StaysInPlaceWhenRefusedOrStartedPastTheEnd) {
  Generator generator(DType::kInt64, {5, 6});
  for (const Window& bad : {Window{-1, 3}, Window{4, 3}, Window{1, 3, -1}}) {
    EXPECT_THAT(Refusal([&] { generator.Run(20, bad); }),
                HasSubstr("(SkipGramGenerateCandidates)"));
    generator.ExpectNextRun(20, {0, 9});
  }
  for (const int32_t start : {20, 21, 24, 100, INT32_MAX}) {
    generator.ExpectNextRun(20, {0, 9, start, INT32_MAX});
    generator.ExpectNextRun(20, {0, 9});
  }
}

TEST_F(SkipGram, ZeroSeedsDifferFromSessionToSession) {
  const auto labels = [] { return Generator(DType::kInt32, {}).Run(300, {0, 9})["labels"]; };
  EXPECT_FALSE(Identical(labels(), labels()));
}

TEST_F(SkipGram, EqualNodesOfConstantsKeepAStreamEach) {
  const Value words = Constant(RandomIndices(random(), 99, 1000));
  const ops::SkipGramWindow window = ConstantWindow();
  for (const char* name : {"a", "b"}) {
    const Value labels = ops::SkipGramGenerateCandidates(words, window, {1, 2}).labels;
    EXPECT_EQ(Inferred(labels), "[?]");
    graph().Output(name, labels);
  }
  const Session session(graph(), TestedOptions());
  const TensorMap first = session.Run();
  const TensorMap second = session.Run();
  EXPECT_THAT(first["a"], IsTensor(first["b"]));
  EXPECT_THAT(second["a"], IsTensor(second["b"]));
  EXPECT_FALSE(Identical(first["a"], second["a"]));
}

/// What `LogUniformCandidateSampler` draws in a session's run number `run`.
Ints DrawnCandidates(const ops::Sampling& sampling, int64_t run, int64_t& tries) {
  Ints drawn;
  std::vector<bool> is_drawn(sampling.range_max);
  for (tries = 0; std::ssize(drawn) < sampling.num_sampled; ++tries) {
    const auto block = PhiloxBlock(sampling.seeds, run * 512 * sampling.num_sampled + tries / 2);
    const uint64_t bits = uint64_t{block[tries % 2 * 2] & 0xfffff} << 32 | block[tries % 2 * 2 + 1];
    const double power = std::exp(std::ldexp(bits, -52) * std::log1p(sampling.range_max));
    const int64_t candidate = static_cast<int64_t>(power) - 1;
    if (!sampling.unique || !is_drawn[candidate]) drawn.push_back(candidate);
    is_drawn[candidate] = true;
  }
  return drawn;
}

class CandidateSampler : public OperatorTest {};

TEST_F(CandidateSampler, FollowsItsStreamRunAfterRun) {
  for (const ops::Sampling& sampling : {ops::Sampling{1, 1, true, {1, 0}},
                                        {64, 64, true, {0, -3}},
                                        {37, 10'000, true, {42, 9}},
                                        {5, 3, false, {7, 7}},
                                        {40'001, 1000, false, {3, 4}}}) {
    FuncGraph graph;
    const Value classes = graph.Constant("", Tensor::Zeros(DType::kInt64, {1, 1}));
    const ops::Candidates candidates = ops::LogUniformCandidateSampler(classes, sampling);
    graph.Output("drawn", candidates.sampled_candidates);
    graph.Output("expected", candidates.true_expected_count);
    const Session session(graph, TestedOptions(7));
    for (int64_t run = 0; run < 3; ++run) {
      const TensorMap got = session.Run();
      int64_t tries = 0;
      EXPECT_THAT(got["drawn"], IsTensor(Tensor::Of(DrawnCandidates(sampling, run, tries))));
      const double chance = std::log(2) / std::log1p(sampling.range_max);
      const double count = tries == sampling.num_sampled ? chance * static_cast<double>(tries)
                                                         : 1 - std::pow(1 - chance, tries);
      EXPECT_EQ(Mismatch(got["expected"], Make({count}, DType::kFloat32, {1, 1})), std::nullopt);
    }
  }
}

TEST_F(CandidateSampler, InfersAllThatIsKnown) {
  const auto [drawn, of_true, of_drawn] =
      ops::LogUniformCandidateSampler(Input(DType::kInt64, {kUnknown, 2}), {5, 100});
  EXPECT_EQ(Inferred({drawn, of_true, of_drawn}), "[5] [?, 2] [5]");
}

}  // namespace
}  // namespace sporadic::test
