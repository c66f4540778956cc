#include <nlohmann/json.hpp>

#include <sys/wait.h>

#include <cstdlib>

#include "support/support.h"

namespace sporadic::test {
namespace {

using ::testing::EndsWith;
using ::testing::StartsWith;

class Program : public ::testing::Test {
 protected:
  Program() {
    std::filesystem::copy(SourcePath("examples/propagate"), folder.path());
    folder.Write("add.json",
                 R"({"version": 1, "inputs": {"x": {"dtype": "float32"}}, "outputs": {"y": "y"},
        "nodes": [{"name": "y", "op": "TestAdd", "inputs": {"x": "x", "y": "x"}}]})");
    folder.Write("feeds.json", R"({"x": {"dtype": "float64", "data": [1.5, 2]}})");
  }

  /// Runs in the scratch folder, and returns the exit status.
  int Call(const std::string& arguments) {
    const std::string command = "cd '" + folder.path().string() + "' && '" SPORADIC_PROGRAM "' " +
                                arguments + " >stdout 2>stderr";
    const int status = std::system(command.c_str());
    out = ReadFile(folder / "stdout");
    err = ReadFile(folder / "stderr");
    return WEXITSTATUS(status);
  }

  const ScratchFolder folder;
  const std::string example =
      "graph.json --input adj=borders.mtx --input x=languages.mtx --input members=members.txt "
      "--input groups=groups.txt";
  const std::string plugin = " --plugin '" SPORADIC_TEST_PLUGIN "'";
  std::string out;
  std::string err;
};

TEST_F(Program, RunsTheExampleAndWritesItsOutput) {
  ASSERT_EQ(Call("run " + example + " --output pooled=pooled.npy"), 0) << err;
  EXPECT_THAT(out, StartsWith("pooled: float32[4, 5], from "));
  // Brazil, alone in its group, has ten neighbours, and each of them borders it back.
  const auto pooled = ReadDense(folder / "pooled.npy");
  EXPECT_EQ(pooled.values<float>()[2 * 5 + 1], 10);
}

TEST_F(Program, ComputesOnlyTheOutputsThatAreNamed) {
  folder.Write("two.json",
               R"({"version": 1, "inputs": {"x": {"dtype": "float32"}, "y": {"dtype": "bool"}},
      "nodes": [{"name": "a", "op": "Mul", "inputs": ["x", 2]}], "outputs": {"a": "a", "b": "y"}})");
  ASSERT_EQ(Call("run two.json --inputs feeds.json --only a --output a=a.csv"), 0) << err;
  EXPECT_EQ(ReadFile(folder / "a.csv"), "3.0\n4.0\n");
  EXPECT_EQ(Call("run two.json --inputs feeds.json --only b"), 1);
  EXPECT_EQ(Call("run two.json --inputs feeds.json --only a --profile trace.json"), 0) << err;
  EXPECT_EQ(Call("run two.json --inputs feeds.json --only a --output b=b.csv"), 1);
  EXPECT_THAT(err, HasSubstr("which --only leaves out"));
}

TEST_F(Program, ConvertsThroughEveryFormatAndSaysWhatAFileKeeps) {
  ASSERT_EQ(Call("convert borders.mtx a.npz --layout csr --dtype float32"), 0) << err;
  EXPECT_EQ(out, "a.npz: csr float32[13, 13]\n");
  std::string last = "a.npz";
  for (const std::string next :
       {"a.edges.gz", "a.safetensors", "a.tsv", "a.json", "a.npy", "a.csv"}) {
    ASSERT_EQ(Call("convert " + std::exchange(last, next).append(" " + next)), 0) << err;
  }
  EXPECT_THAT(ReadDense(folder / "a.csv"), IsTensor(ReadDense(folder / "borders.mtx")));
  ASSERT_EQ(Call("convert a.npz a.npy --dtype bfloat16"), 0) << err;
  EXPECT_THAT(out, HasSubstr("csr bfloat16[13, 13], which is read as float32[13, 13]"));
}

TEST_F(Program, ConvertsEdgesAndRefusesToChangeAValue) {
  folder.Write("edge.csv", "0,1,0.5\n");
  ASSERT_EQ(Call("convert edges:edge.csv a.csv --shape 2,3"), 0) << err;
  EXPECT_EQ(ReadFile(folder / "a.csv"), "0.0,0.5,0.0\n0.0,0.0,0.0\n");
  EXPECT_EQ(Call("convert a.csv b.npy --dtype int32"), 1);
  EXPECT_THAT(err, HasSubstr("a.csv: line 1, column 2: 0.5 does not fit int32"));
  EXPECT_FALSE(std::filesystem::exists(folder / "b.npy"));
  EXPECT_EQ(Call("convert a.csv b.npy --layout csc"), 2);
}

TEST_F(Program, PrintsNothingButJsonWhenAsked) {
  ASSERT_EQ(
      Call("run --inputs feeds.json add.json --json --profile trace.json --threads 7" + plugin), 0)
      << err;
  EXPECT_EQ(nlohmann::json::parse(out),
            R"({"y": {"dtype": "float32", "shape": [2], "data": [3, 4]}})"_json);
  EXPECT_THAT(err, HasSubstr("y (TestAdd on cpu)"));
  const auto event = nlohmann::json::parse(ReadFile(folder / "trace.json"))["traceEvents"].at(0);
  EXPECT_EQ(event["name"], "y");
  EXPECT_EQ(event["ph"], "X");
}

TEST_F(Program, RefusesBadInputWithStatusOneAndTouchesNoFile) {
  folder.Write("old.npy", "old");
  EXPECT_EQ(Call("run " + example + " --output pooled=old.npy --output pooled=matrix.txt"), 1);
  EXPECT_THAT(err, HasSubstr("matrix.txt: a .txt file holds a vector"));
  EXPECT_EQ(Call("run " + example + " --output poled=old.npy"), 1);
  EXPECT_THAT(err, HasSubstr(R"(did you mean "pooled"?)"));
  folder.Write("members.txt", "13\n");
  folder.Write("groups.txt", "0\n");
  EXPECT_EQ(Call("run " + example + " --output pooled=old.npy"), 1);
  EXPECT_EQ(err,
            "sporadic: node \"pool\" (SparseSegmentMean): indices[0] = 13 is outside [0, 13), the "
            "rows of x\n");
  EXPECT_EQ(out, "");
  EXPECT_EQ(ReadFile(folder / "old.npy"), "old");
  EXPECT_EQ(Call("run graph.json --input adj=none.mtx"), 1);
  EXPECT_THAT(err, HasSubstr(R"(input "adj": none.mtx: cannot open it)"));
}

TEST_F(Program, RefusesWrongUsageWithStatusTwo) {
  for (const char* arguments :
       {"", "fly", "run", "run graph.json --fast", "run graph.json --input adj",
        "run graph.json --threads 0", "bench graph.json --repeat x", "conform --seed -1",
        "run graph.json --profile ''"}) {
    EXPECT_EQ(Call(arguments), 2) << arguments;
    EXPECT_NE(err, "") << arguments;
  }
}

TEST_F(Program, HasHelpWithAnExampleForEachCommand) {
  for (const std::string command : {"run", "bench", "check", "ops", "conform"}) {
    EXPECT_EQ(Call(command + " --help"), 0);
    EXPECT_THAT(out, HasSubstr("Example:\n  sporadic " + command));
  }
}

TEST_F(Program, BenchPrintsItsFigures) {
  ASSERT_EQ(Call("bench " + example + " --repeat 3 --json"), 0) << err;
  const auto figures = nlohmann::json::parse(out);
  EXPECT_EQ(figures["repeat"], 3);
  EXPECT_GT(figures["median_ms"], 0);
  EXPECT_GT(figures["peak_memory_mb"], 0);
}

TEST_F(Program, CheckShowsShapesAndDevices) {
  ASSERT_EQ(Call("check graph.json"), 0) << err;
  EXPECT_THAT(out,
              HasSubstr("pool = SparseSegmentMean(hop2, members, groups) -> float32[?, ?] on cpu"));
  ASSERT_EQ(Call("check graph.json --dot"), 0) << err;
  EXPECT_THAT(out, StartsWith("digraph"));
}

TEST_F(Program, FindsADevicesPluginByItself) {
  ASSERT_EQ(Call("check graph.json --device mock"), 0) << err;
  ASSERT_EQ(Call("check add.json --device mock" + plugin), 0) << err;
  EXPECT_THAT(out, HasSubstr("y = TestAdd(x_on_mock, x_on_mock)"));
  EXPECT_EQ(Call("check graph.json --device mock --no-fallback"), 1);
  EXPECT_THAT(err, HasSubstr("no kernel"));
  EXPECT_EQ(Call("check graph.json --device absent"), 1);
  EXPECT_EQ(Call("check graph.json --plugin graph.json"), 1);
  EXPECT_THAT(err, HasSubstr("cannot load a plugin"));
}

TEST_F(Program, QuantizeReportsEachTableAndWritesASmallerModel) {
  FuncGraph graph;
  const Value table =
      graph.Constant("users", Tensor::Of(std::vector<float>(64'000, 0.5), {1000, 64}));
  graph.Output("y", ops::ReduceSum(ops::Gather(table, graph.Input("ids", DType::kInt64))));
  WriteGraph(folder / "m.sporadic", graph);
  ASSERT_EQ(Call("quantize m.sporadic --bits 8 -o small.sporadic"), 0) << err;
  EXPECT_THAT(out,
              HasSubstr(R"("users" [1000, 64]: 0.256 MB to 0.072 MB; the largest error is 0,)"));
  folder.Write("ids.txt", "7\n999\n");
  ASSERT_EQ(Call("run small.sporadic --map --memory-limit 50kB --input ids=ids.txt --json"), 0)
      << err;
  EXPECT_EQ(nlohmann::json::parse(out)["y"]["data"], "[64]"_json);
  EXPECT_EQ(Call("quantize small.sporadic -o again.sporadic"), 1);
  EXPECT_THAT(err, HasSubstr("no table that can be quantised"));
  EXPECT_FALSE(std::filesystem::exists(folder / "again.sporadic"));
  EXPECT_EQ(Call("quantize m.sporadic --bits 5 -o again.sporadic"), 2);
}

TEST_F(Program, GradWritesAGraphThatRunsFromAnotherFolder) {
  std::filesystem::create_directory(folder / "out");
  WriteTensor(folder / "w.npy", Tensor::Of(std::vector<float>(200, 2), {2, 100}));
  folder.Write("a.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 3\n2 2 4\n");
  folder.Write("g.json", R"({"version": 1, "inputs": {"a": {"layout": "coo", "dtype": "float32"}},
      "variables": {"w": {"file": "w.npy"}}, "outputs": {"y": "y", "best": "best"},
      "nodes": [{"name": "y", "op": "SparseTensorDenseMatmul", "inputs": {"indices": "a.indices",
                 "values": "a.values", "sparse_shape": "a.dense_shape", "dense": "w"}},
                {"name": "best", "op": "Argmax", "inputs": {"x": "y"}}]})");
  ASSERT_EQ(Call("grad --wrt a --wrt w g.json --of y -o out/grad.json"), 0) << err;
  std::filesystem::rename(folder / "w.npy", folder / "away.npy");
  ASSERT_EQ(Call("run out/grad.json --input a=a.mtx --json"), 0) << err;
  const auto outputs = nlohmann::json::parse(out);
  EXPECT_EQ(outputs["grad_a"]["data"], "[200, 200]"_json);
  EXPECT_EQ(outputs["grad_w"]["shape"], "[2, 100]"_json);
  EXPECT_EQ(outputs["grad_w"]["data"][99], 0);
  EXPECT_EQ(outputs["grad_w"]["data"][100], 7);

  EXPECT_EQ(Call("grad out/grad.json --of y --wrt w -o none.json"), 1);
  EXPECT_THAT(err, HasSubstr(R"(already has an output "grad_w")"));
  std::filesystem::rename(folder / "away.npy", folder / "w.npy");
  EXPECT_EQ(Call("grad g.json --of best --wrt w -o none.json"), 1);
  EXPECT_THAT(err, HasSubstr(R"("best" is int64)"));
  EXPECT_EQ(Call("grad out/grad.json --of y -o none.json"), 2);
  EXPECT_FALSE(exists(folder / "none.json"));
}

TEST_F(Program, ReadsAndWritesOneFileModelsAndPackedText) {
  ASSERT_EQ(Call("grad graph.json --of pooled --wrt x -o grad.sporadic"), 0) << err;
  const std::string inputs = example.substr(example.find(' '));
  ASSERT_EQ(Call("run grad.sporadic" + inputs + " --output pooled=new.mtx.gz"), 0) << err;
  EXPECT_THAT(out, HasSubstr("grad_x: "));
  ASSERT_EQ(Call("run " + example + " --output pooled=old.mtx"), 0) << err;
  EXPECT_THAT(ReadDense(folder / "new.mtx.gz"), IsTensor(ReadDense(folder / "old.mtx")));
  std::filesystem::resize_file(folder / "grad.sporadic", 500);
  EXPECT_EQ(Call("check grad.sporadic"), 1);
  EXPECT_THAT(err, HasSubstr("grad.sporadic: it is not a .sporadic file, or it is damaged"));
}

TEST_F(Program, HoldsFilesAndRunsToTheGivenLimits) {
  EXPECT_EQ(Call("run " + example + " --memory-limit 1MB --node-limit 7 --nesting-limit 4"), 0)
      << err;
  EXPECT_EQ(Call("run " + example + " --memory-limit 100"), 1);
  EXPECT_THAT(err, HasSubstr("borders.mtx"));
  EXPECT_EQ(Call("check graph.json --node-limit 6"), 1);
  EXPECT_EQ(Call("check graph.json --nesting-limit 3"), 1);
  folder.Write("one.txt", "1\n");
  folder.Write("far.txt", "1000000\n");
  EXPECT_EQ(
      Call("run graph.json --input adj=borders.mtx --input x=languages.mtx --memory-limit 1MB "
           "--input members=one.txt --input groups=far.txt"),
      1);
  EXPECT_THAT(err, HasSubstr("20000020 bytes: the memory limit is 1000000"));
  for (const std::string size : {"much", "-1", "99999999999TB"})
    EXPECT_EQ(Call("check graph.json --memory-limit=" + size), 2) << size;
}

TEST_F(Program, OpsDerivesFromTheDeclarations) {
  ASSERT_EQ(Call("ops --json"), 0);
  EXPECT_EQ(nlohmann::json::parse(out).size(), AllPrimitives().size());
  ASSERT_EQ(Call("ops TestAdd --json" + plugin), 0);
  EXPECT_EQ(nlohmann::json::parse(out).at(0)["devices"], R"(["cpu", "mock"])"_json);
  ASSERT_EQ(Call("ops TestJoin" + plugin), 0);
  EXPECT_THAT(out, HasSubstr(R"(string, by default "-")"));
  EXPECT_EQ(Call("ops csrmm"), 1);
}

TEST_F(Program, OpsShowsGroupsAndOptionalInputs) {
  ASSERT_EQ(Call("ops SparseEmbeddingBag"), 0);
  EXPECT_THAT(out, HasSubstr("rank 1; values of the COO bags\n"));
  EXPECT_THAT(out, HasSubstr("T, rank 1, optional\n"));
  ASSERT_EQ(Call("ops SparseEmbeddingBag --json"), 0);
  const nlohmann::json inputs = nlohmann::json::parse(out).at(0)["inputs"];
  EXPECT_EQ(inputs[2]["group"], R"({"name": "bags", "layout": "coo", "part": "values"})"_json);
  EXPECT_EQ(inputs[4]["optional"], true);
}

TEST_F(Program, OpsMarksWhatIsDifferentiable) {
  const std::map<std::string, bool> expected{
      {"Mul", true}, {"LayerNorm", true}, {"LeftShift", false}, {"StopGradient", false}};
  for (const auto& [name, is_differentiable] : expected) {
    ASSERT_EQ(Call("ops " + name), 0);
    EXPECT_EQ(out.find("Differentiable.") != std::string::npos, is_differentiable) << name;
    ASSERT_EQ(Call("ops --json " + name), 0);
    EXPECT_EQ(nlohmann::json::parse(out).at(0)["differentiable"], is_differentiable) << name;
  }
}

TEST_F(Program, TheOperatorReferenceIsCurrent) {
  ASSERT_EQ(Call("ops --markdown"), 0);
  EXPECT_TRUE(out == ReadFile(SourcePath("docs/operator-reference.md")))
      << "Run: build/bin/sporadic ops --markdown > docs/operator-reference.md";
  for (const PrimitivePtr primitive : AllPrimitives())
    EXPECT_NE(primitive->details, "") << primitive->name;
}

TEST_F(Program, StateCarriesARandomStreamToTheNextCall) {
  folder.Write("words.txt", "a\nb\nc\nd\ne\nf\ng\nh\n");
  const std::filesystem::path graph = SourcePath("examples/skip_grams/graph.json");
  const std::string run = "run '" + graph.string() + "' --input words=words.txt --json ";
  const Session session(ReadGraph(graph));
  const TensorMap words{{"words", ReadTensor(folder / "words.txt")}};
  for (const std::string options :
       {"--save-state s.npz", "--load-state s.npz --save-state s.npz", "--load-state s.npz"}) {
    ASSERT_EQ(Call(run + options), 0) << err;
    EXPECT_EQ(out, ToJson(session.Run(words)) + "\n");
  }

  EXPECT_EQ(Call("run " + example + " --load-state s.npz"), 1);
  EXPECT_THAT(err, HasSubstr(R"(s.npz: unknown variable "pairs")"));
  ASSERT_EQ(Call("run " + example + " --save-state none.npz"), 0) << err;
  EXPECT_EQ(Call(run + "--load-state none.npz"), 1);
  EXPECT_THAT(err, HasSubstr(R"(none.npz: variable "pairs" is missing)"));
}

TEST_F(Program, ConformFailsIfAnyCaseFailsOrNonePasses) {
  const std::string cases =
      "conform --rounds 0 '" + SourcePath("conformance/cases/CSR2COO.json").string() + "'";
  EXPECT_EQ(Call(cases), 0);
  EXPECT_THAT(out, ::testing::MatchesRegex("[0-9]+ passed, 0 failed, 0 skipped\n"));
  EXPECT_EQ(Call(cases + " graph.json"), 1);
  EXPECT_THAT(out, EndsWith(" passed, 1 failed, 0 skipped\n"));
  EXPECT_EQ(Call(cases + " --device mock"), 1);
  EXPECT_THAT(out, StartsWith("Skipped cases: no kernel on mock (CSR2COO)\n0 passed, 0 failed, "));
}

TEST_F(Program, ConformFindsItsOwnCasesAndReportsInThreeForms) {
  ASSERT_EQ(Call("conform --op LogicalNot --rounds 1 --seed 7 --json --junit report.xml"), 0)
      << err;
  const auto report = nlohmann::json::parse(out);
  EXPECT_EQ(report["seed"], 7);
  EXPECT_EQ(report["operators"].size(), 1);
  EXPECT_GT(report["operators"]["LogicalNot"]["large"], 30);
  EXPECT_THAT(ReadFile(folder / "report.xml"),
              HasSubstr("<testsuites tests=\"" + report["passed"].dump() + "\" failures=\"0\""));

  folder.Write("wrong.json", R"({"op": "Neg", "cases": [{"name": "a<b",
      "inputs": {"x": {"dtype": "int32", "data": 1}}, "outputs": {"output": {"dtype": "int32", "data": 1}}}]})");
  EXPECT_EQ(Call("conform wrong.json --rounds 0 --junit report.xml"), 1);
  EXPECT_THAT(out, HasSubstr("\n"
                             R"({"op":"Neg","cases":[{"name":"a<b")"));
  EXPECT_THAT(ReadFile(folder / "report.xml"),
              ::testing::AllOf(HasSubstr("a&lt;b"), HasSubstr("is -1; expected 1")));

  EXPECT_EQ(Call("conform --op Nothing"), 1);
  EXPECT_THAT(err, HasSubstr("Nothing"));
  EXPECT_EQ(Call("conform --junit none/report.xml"), 1);
  EXPECT_THAT(err, HasSubstr("none/report.xml: cannot write it"));
}

}  // namespace
}  // namespace sporadic::test
