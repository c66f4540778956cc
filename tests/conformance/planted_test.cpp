#include <sys/wait.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "support/support.h"

namespace sporadic::test {
namespace {

struct Mistake {
  std::string name;
  std::string op;
  std::string reason;  ///< A part of what the kit must say.
  bool shows_in_small_cases = false;
};

const std::vector<Mistake> kMistakes{
    {"keeps_8_entries_of_a_row", "CSRMM", "expected"},
    {"row_length_in_8_bits", "CSRMM", "expected"},
    {"drops_one_term_of_a_long_row", "CSRMM", "expected"},
    {"drops_a_full_warp", "CSRMM", "expected"},
    {"empty_rows_unwritten", "CSRMM", "garbage", true},
    {"duplicates_overwritten", "CSRMM", "expected"},
    {"assumes_sorted", "CSRMM", "expected"},
    {"columns_in_16_bits", "CSRMM", "expected"},
    {"pointers_in_16_bits", "CSRMM", "expected"},
    {"half_accumulator", "CSRMM", "expected"},
    {"float64_in_float32", "CSRMM", "expected", true},
    {"wrong_past_the_first_task", "CSRMM", "expected"},
    {"last_block_of_columns", "CSRMM", "expected"},
    {"keeps_the_last_matrix", "CSRMM", "after other inputs"},
    {"workspace_of_the_first_run", "CSRMM", "after other inputs"},
    {"stays_failed_after_a_refusal", "CSRMM", "after other inputs"},
    {"shares_its_workspace", "CSRMM", "beside another run"},
    {"inputs_in_tf32", "CSRMM", "expected"},
    {"no_bounds_check", "CSRMM", "must be refused", true},
    {"checks_only_the_first_block", "CSRMM", "must be refused"},
    {"narrows_before_the_check", "CSRMM", "must be refused"},
    {"vague_refusal", "CSRMM", "does not name indices", true},
    {"blames_another_input", "CSRMM", "does not name indices", true},
    {"unstable_sort", "SparseReorder", "expected"},
    {"sort_keys_in_32_bits", "SparseReorder", "expected", true},
    {"stops_at_1024", "ReLU", "expected"},
    {"drops_the_vector_tail", "ReLU", "expected"},
    {"one_dtype_at_large_size", "ReLU", "expected"},
    {"grid_of_65535_blocks", "ReLU", "expected"},
    {"loses_nan", "ReLU", "expected nan"},
    {"multiplies_by_a_mask", "ReLU", "expected 0"},
    {"overwrites_its_input", "ReLU", "changed its input"},
    {"refuses_a_large_input", "ReLU", "too large"},
    {"segfault", "ReLU", "crashed"},
    {"abort", "ReLU", "crashed"},
    {"exit", "ReLU", "exited with status"},
    {"foreign_exception", "ReLU", "exception"},
    {"hang", "ReLU", "hung"},
    {"zeros_for_long_rows", "Softmax", "expected"},
    {"fast_path_for_aligned_sizes", "Softmax", "expected"},
    {"no_maximum", "Softmax", "expected"},
    {"maximum_of_the_first_block", "Softmax", "expected"},
    {"first_block_all_masked", "Softmax", "expected"},
    {"drops_small_terms", "Softmax", "expected"},
    {"maximum_starts_at_0", "Softmax", "expected"},
    {"order_varies_between_runs", "Softmax", "but was"},
    {"attribute_ignored", "CumSum", "expected"},
    {"carry_lost_between_blocks", "CumSum", "expected"},
    {"skips_the_last_element", "Argmax", "expected"},
    {"later_block_wins_a_tie", "Argmax", "expected"},
    {"gradient_lacks_a_factor", "RowSquares", "differences give"},
    {"gradient_wrong_past_32_rows", "RowSquares", "differences give"},
    {"gradient_whole_for_each_tie", "Top", "differences give"},
    {"own_keeps_256_fractions", "RowSquares", "expected"},
    {"own_keeps_256_entries", "RowSquares", "expected"},
    {"own_wrong_past_the_first_task", "RowSquares", "expected"},
    {"own_wrong_path_for_long_rows", "RowSquares", "copies of a small call"},
    {"own_wrong_path_for_many_rows", "RowSquares", "copies of a small call"},
    {"own_half_accumulator", "RowSquares", "in 64 bits"},
    {"own_empty_rows_unwritten", "RowSquares", "but was"},
};

bool IsOwn(const std::string& op) { return op == "RowSquares" || op == "Top"; }

class Planted : public ::testing::Test {
 protected:
  /// Runs `sporadic conform` with the plugin's kernels on `device`, and returns the exit status.
  int Conform(const std::string& mistake, const std::string& device, const std::string& arguments) {
    const std::string command = "cd '" + folder.path().string() +
                                "' && PLANTED_MISTAKE=" + mistake + " PLANTED_DEVICE=" + device +
                                " '" SPORADIC_PROGRAM "' conform --json --plugin '" SPORADIC_PLANTED
                                "' --device " +
                                device + " " + arguments + " >report.json";
    const int status = std::system(command.c_str());
    report = nlohmann::json::parse(ReadFile(folder / "report.json"));
    return WEXITSTATUS(status);
  }

  static std::string CasesOf(const std::string& op) {
    const std::string folder = IsOwn(op) ? "tests/conformance/planted/" : "conformance/cases/";
    return "'" + SourcePath(folder + op + ".json").string() + "'";
  }

  void ExpectCaught(const Mistake& mistake, const std::string& device) {
    // One round is the least that an operator ever gets.
    const std::string effort =
        mistake.name == "hang" ? " --rounds 1 --timeout 2" : " --rounds 1 --timeout 100";
    ASSERT_EQ(Conform(mistake.name, device, CasesOf(mistake.op) + effort), 1);
    EXPECT_GT(report["passed"], 0);
    ASSERT_FALSE(report["failures"].empty());
    const nlohmann::json failure = report["failures"][0];
    EXPECT_EQ(failure["op"], mistake.op);
    if (!mistake.shows_in_small_cases) {
      EXPECT_NE(failure["kind"], "recorded") << failure["reason"];
    }
    EXPECT_THAT(report["failures"].dump(), HasSubstr(mistake.reason));

    EXPECT_LT(failure["case"].dump().size(), 100'000);
    folder.Write("again.json", failure["case"].dump());
    EXPECT_EQ(Conform(mistake.name, device, "again.json" + effort), 1);
    EXPECT_EQ(report["failures"].at(0)["name"], failure["name"]);
    EXPECT_EQ(Conform("none", device, "again.json --rounds 0"), 0) << report["failures"];
  }

  const ScratchFolder folder;
  nlohmann::json report;
};

class PlantedMistake : public Planted, public ::testing::WithParamInterface<Mistake> {};
INSTANTIATE_TEST_SUITE_P(Each, PlantedMistake, ::testing::ValuesIn(kMistakes),
                         [](const auto& tried) { return tried.param.name; });

TEST_P(PlantedMistake, IsCaughtByACaseThatFailsAgain) {
  ExpectCaught(GetParam(), IsOwn(GetParam().op) ? "cpu" : "planted");
}

TEST_F(Planted, MistakesAreCaughtInThePlaceOfTheCpusKernelsToo) {
  ExpectCaught({"keeps_8_entries_of_a_row", "CSRMM", "expected"}, "cpu");
  ExpectCaught({"overwrites_its_input", "ReLU", "changed its input"}, "cpu");
  ExpectCaught({"reads_past_its_input", "ReLU", "crashed"}, "cpu");
}

TEST_F(Planted, KernelsWithoutMistakesPass) {
  EXPECT_EQ(Conform("none", "planted", "--rounds 1 --timeout 100"), 0) << report["failures"];
  for (const char* op : {"Argmax", "CSRMM", "CumSum", "ReLU", "Softmax", "SparseReorder"})
    EXPECT_GT(report["operators"][op]["most_elements"], 100'000) << op;
  EXPECT_EQ(Conform("none", "cpu", CasesOf("RowSquares") + " --rounds 1 --timeout 100"), 0)
      << report["failures"];
  EXPECT_GT(report["operators"]["RowSquares"]["gradient"], 0);
}

TEST_F(Planted, ACaseIsShrunkToTheSizeAtWhichItFails) {
  ASSERT_EQ(Conform("segfault", "planted", "--op ReLU --op Softmax --rounds 1"), 1);
  EXPECT_THAT(report["failures"][0]["case"]["cases"][0]["inputs"]["x"]["data"].size(),
              ::testing::AllOf(::testing::Gt(700), ::testing::Lt(800)));
  EXPECT_GT(report["operators"]["Softmax"]["large"], 50) << "The rest must still run.";
}

}  // namespace
}  // namespace sporadic::test
