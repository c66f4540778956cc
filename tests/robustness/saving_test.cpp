#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <thread>

#include "support/recorded.h"

namespace sporadic::test {
namespace {

namespace fs = std::filesystem;

/// Kills a program that saves two versions of `count` tensors in turn, at many moments.
void ExpectOneVersionSurvives(const std::string& file, int count, size_t size,
                              const std::function<void(const fs::path&, const TensorMap&)>& save,
                              const std::function<TensorMap(const fs::path&)>& load) {
  std::array<TensorMap, 2> versions;
  for (int k = 0; k < 2 * count; ++k)
    versions[k % 2].Add("v" + std::to_string(k / 2), Tensor::Of(std::vector(size, k)));
  const ScratchFolder folder;
  const fs::path path = folder / file;
  save(path, versions[0]);
  const auto files = [&] { return std::distance(fs::directory_iterator(folder.path()), {}); };
  const int64_t files_of_one = files();

  for (int kill_after = 0; kill_after < 30; ++kill_after) {
    const pid_t saver = fork();
    ASSERT_GE(saver, 0);
    if (saver == 0) {
      for (size_t turn = 1;; ++turn) save(path, versions[turn % 2]);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(kill_after));
    kill(saver, SIGKILL);
    int status = 0;
    waitpid(saver, &status, 0);
    ASSERT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    const TensorMap left = load(path);
    ASSERT_TRUE(AreIdentical(left, versions[0]) || AreIdentical(left, versions[1]));
  }
  EXPECT_GT(files(), files_of_one);  // So some saves were indeed cut short.
}

TEST(Saving, AKilledProgramLeavesTheOldStateOrTheNewOne) {
  ExpectOneVersionSurvives("state.npz", 2, 200'000, WriteState,
                           [](const fs::path& path) { return ReadState(path); });
}

TEST(Saving, AKilledProgramLeavesTheOldGraphOrTheNewOne) {
  const auto save = [](const fs::path& path, const TensorMap& variables) {
    FuncGraph graph;
    for (const auto& [name, tensor] : variables) graph.Variable(name, std::get<Tensor>(tensor));
    WriteGraph(path, graph);
  };
  const auto load = [](const fs::path& path) {
    const FuncGraph graph = ReadGraph(path);
    TensorMap variables;
    for (const auto& node : graph.nodes())
      variables.Add(node->name, node->as<Parameter>()->initial_value.value_or(Tensor()));
    return variables;
  };
  ExpectOneVersionSurvives("graph.json", 5, 100, save, load);
  ExpectOneVersionSurvives("model.sporadic", 2, 200'000, save, load);
}

}  // namespace
}  // namespace sporadic::test
