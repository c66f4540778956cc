#include "io/helpers.h"

namespace sporadic::test {
namespace {

/// What fixtures/state_v1.npz holds. That file must open in every release: never write it again.
TensorMap SampleState() {
  return {{"weights", Tensor::Of<float>({1, -2, 3.5, 4}, {2, 2})},
          {"version", Tensor::Scalar(true)},
          {"größe/1", Tensor::Of<BFloat16>({BFloat16::FromBits(0x7fc1), BFloat16(-1.5)})},
          {"words", Tensor::Of<std::string>({"", std::string("a\0", 2), "\xff", "é"}, {2, 2})},
          {"nothing", Tensor::Zeros(DType::kString, {0, 3})},
          {"bag", MakeCoo({2, 3}, {1, 2, 0, 1, 1, 2}, Strings({"x", "y", "z"}))},
          {"matrix", CsrTensor{Int32s({0, 0, 2}), Int32s({2, 0}), Doubles({5, 6}), Int32s({2, 3}),
                               Int32s({0, 2})}},
          {"pairs", Int64s({42, 9, INT64_MIN})}};
}

void ExpectSample(const TensorMap& state) {
  EXPECT_EQ(state.size(), SampleState().size());
  for (const auto& [name, tensor] : SampleState())
    EXPECT_TRUE(Same(state.at(name), tensor)) << name;
}

TEST(StateFile, KeepsEveryBitAndTheOrderOfEntries) {
  const ScratchFolder folder;
  WriteState(folder / "state.npz", SampleState());
  ExpectSample(ReadState(folder / "state.npz"));
  WriteState(folder / "empty.npz", {});
  EXPECT_EQ(ReadState(folder / "empty.npz").size(), 0);
}

TEST(StateFile, Version1Opens) { ExpectSample(ReadState(Fixture("state_v1.npz"))); }

TEST(StateFile, RefusesOtherFilesAndNamesItCannotHold) {
  const ScratchFolder folder;
  EXPECT_THAT(Refusal([] { ReadState(Fixture("csr.npz")); }),
              HasSubstr("csr.npz: it is not a state file"));
  EXPECT_THAT(Refusal([&] { WriteState(folder / "s.npz", {{"a.b", Floats({1})}}); }),
              HasSubstr(R"("a.b" cannot be saved)"));
  EXPECT_FALSE(exists(folder / "s.npz"));
}

TEST(StateFile, ACutFileIsRefused) {
  const ScratchFolder folder;
  const std::string whole = ReadFile(Fixture("state_v1.npz"));
  for (size_t size = 0; size < whole.size(); size += 97) {
    EXPECT_THAT(Refusal([&] { ReadState(folder.Write("cut.npz", whole.substr(0, size))); }),
                HasSubstr("cut.npz: "));
  }
}

TEST(StateFile, AResumedSessionContinuesBitForBit) {
  FuncGraph graph;
  const auto number = [&](int value) { return graph.Constant("", Tensor::Scalar(value)); };
  const Value words = graph.Variable("words", Int64s({1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}));
  const std::vector<Value> halves = ops::ReadVariableXlaSplitND(words, {{2}});
  ops::AssignVariableXlaConcatND(words, {halves[1], halves[0]}, {{2}});
  const ops::SkipGramWindow window{number(0), number(9), number(0), number(-1),
                                   graph.Constant("", Tensor::Scalar(true))};
  graph.Output("labels",
               ops::SkipGramGenerateCandidates(words, window).labels);  // Seeded by entropy.

  const ScratchFolder folder;
  const Session first(graph);
  first.Run();
  WriteState(folder / "state.npz", first.state());
  WriteGraph(folder / "graph.json", graph);
  Session resumed(ReadGraph(folder / "graph.json"));
  resumed.RestoreState(ReadState(folder / "state.npz"));
  for (int run = 0; run < 3; ++run)
    EXPECT_THAT(resumed.Run()["labels"], IsTensor(first.Run()["labels"]));
}

}  // namespace
}  // namespace sporadic::test
