#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <future>
#include <map>
#include <random>

#include "io/helpers.h"

// What holds for each kind of file that weights are saved in.

namespace sporadic::test {
namespace {

namespace fs = std::filesystem;
using ::testing::AnyOf;
using ::testing::Each;

Tensor Weights(int version) { return Int32s(std::vector<int32_t>(1000, version)); }

class Save : public ::testing::TestWithParam<std::string> {
 protected:
  static bool IsGraph() { return GetParam() == ".json" || GetParam() == ".sporadic"; }
  fs::path File(const std::string& stem) const { return folder / (stem + GetParam()); }

  static void Put(const fs::path& path, int version) {
    if (GetParam() == ".npz") return WriteState(path, {{"w", Weights(version)}});
    if (!IsGraph()) return WriteTensor(path, Weights(version));
    FuncGraph graph;
    graph.Constant("same", Weights(-1));
    graph.Constant("w", Weights(version));
    WriteGraph(path, graph);
  }

  /// The version that was put there.
  static int Get(const fs::path& path) {
    const Tensor weights = GetParam() == ".npz" ? ReadState(path)["w"]
                           : IsGraph()          ? ConstantsOf(ReadGraph(path))["w"]
                                                : ReadDense(path, {.dtype = DType::kInt32});
    const int version = weights.values<int32_t>()[0];
    EXPECT_THAT(weights, IsTensor(Weights(version)));
    return version;
  }

  /// Of all the files in the folder.
  std::vector<mode_t> Modes() const {
    std::vector<mode_t> modes;
    for (const auto& file : fs::directory_iterator(folder.path())) {
      modes.push_back(static_cast<mode_t>(file.status().permissions()));
    }
    return modes;
  }

  const ScratchFolder folder;
};

INSTANTIATE_TEST_SUITE_P(Files, Save,
                         ::testing::Values(".sporadic", ".json", ".npz", ".npy", ".txt.gz"));

TEST_P(Save, HarmsNoOtherFileNorAnyCopy) {
  std::mt19937 random(1);
  std::map<fs::path, int> expected;
  const std::vector<std::string> stems{"model", "model.best", "model.last", "model.0", "copy"};
  for (int step = 0; step < 40; ++step) {
    const fs::path path = File(stems[random() % stems.size()]);
    const fs::path other = File(stems[random() % stems.size()]);
    if (other != path && expected.contains(other) && random() % 2 == 0) {
      fs::copy(other, path, fs::copy_options::overwrite_existing);
      expected[path] = expected[other];
    } else {
      Put(path, expected[path] = static_cast<int>(random() % 4));
    }
    for (const auto& [file, version] : expected) ASSERT_EQ(Get(file), version) << file;
  }
}

TEST_P(Save, AReaderGetsOneVersionWhileAThreadAndAProcessSave) {
  Put(File("m"), 0);
  const auto save_many = [&](int first) {
    for (int i = 0; i < 40; ++i) Put(File("m"), first + i);
  };
  const pid_t process = fork();
  ASSERT_GE(process, 0);
  if (process == 0) _exit(Refusal([&] { save_many(1); }) == "(accepted)" ? 0 : 1);
  auto thread = std::async(std::launch::async, save_many, 11);
  do {
    EXPECT_EQ(Refusal([&] { Get(File("m")); }), "(accepted)");
  } while (thread.wait_for(std::chrono::seconds(0)) != std::future_status::ready);
  thread.get();
  int status = -1;
  waitpid(process, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_THAT(Get(File("m")), AnyOf(40, 50));
}

TEST_P(Save, GoesThroughLinksWhichStay) {
  fs::create_directory(folder / "v1");
  fs::create_symlink("v1/model" + GetParam(), File("stable"));  // To nothing, at first.
  fs::create_symlink(File("stable"), File("current"));
  for (const int version : {1, 2}) {
    Put(File("current"), version);
    for (const char* stem : {"current", "stable", "v1/model"}) EXPECT_EQ(Get(File(stem)), version);
  }
  Put(File("v1/model"), 3);
  EXPECT_EQ(Get(File("current")), 3);
  EXPECT_TRUE(fs::is_symlink(File("current")) && fs::is_symlink(File("stable")));
  EXPECT_EQ(Modes().size(), 3);
}

TEST_P(Save, RefusesALoopOfLinks) {
  fs::create_symlink(File("loop"), File("loop"));
  for (const auto& action : std::vector<std::function<void()>>{[&] { Put(File("loop"), 1); },
                                                               [&] { Get(File("loop")); }}) {
    EXPECT_THAT(Refusal(action), HasSubstr("Too many levels of symbolic links"));
    EXPECT_EQ(KindOf(action), ErrorKind::kBadInput);
  }
}

TEST_P(Save, GivesNewFilesTheModeOfTheOneItReplaces) {
  for (const mode_t mode : {0600, 0640, 0400, 0664}) {
    for (const auto& file : fs::directory_iterator(folder.path())) fs::remove(file);
    chmod(folder.Write("m" + GetParam(), "old").c_str(), mode);
    Put(File("m"), 1);
    EXPECT_THAT(Modes(), Each(mode));
  }
}

TEST_P(Save, FollowsTheUmaskWhereItReplacesNothing) {
  const mode_t before = umask(027);
  Put(File("m"), 1);
  umask(before);
  EXPECT_THAT(Modes(), Each(0640));
}

TEST_P(Save, KeepsTheGroup) {
  constexpr gid_t kGroup = 4321;
  if (chown(folder.Write("m" + GetParam(), "old").c_str(), geteuid(), kGroup) != 0) {
    GTEST_SKIP() << "only root can give a file to any group";
  }
  Put(File("m"), 1);
  for (const auto& file : fs::directory_iterator(folder.path())) {
    struct stat status = {};
    stat(file.path().c_str(), &status);
    EXPECT_EQ(status.st_gid, kGroup) << file;
  }
}

TEST_P(Save, KeepsTheAccessListAndInheritsNoOther) {
  // Linux's form of user::rw- user:4321:r-- group::--- mask::r-- other::---.
  constexpr std::array<uint32_t, 11> kList{2,   0x60001, ~0U, 0x40002, 4321, 0x00004,
                                           ~0U, 0x40010, ~0U, 0x00020, ~0U};
  const auto set = [&](const fs::path& path, const char* name) {
    return setxattr(path.c_str(), name, kList.data(), sizeof kList, 0) == 0;
  };
  const auto has_list = [&](const fs::path& path) {
    std::array<uint32_t, 11> list{};
    return getxattr(path.c_str(), "system.posix_acl_access", list.data(), sizeof list) > 0 &&
           list == kList;
  };
  chmod(folder.Write("plain" + GetParam(), "old").c_str(), 0640);
  if (!set(folder.Write("listed" + GetParam(), "old"), "system.posix_acl_access")) {
    GTEST_SKIP() << "this file system has no access control lists";
  }
  Put(File("listed"), 1);
  EXPECT_TRUE(has_list(File("listed")));
  ASSERT_TRUE(set(folder.path(), "system.posix_acl_default"));
  Put(File("plain"), 1);
  EXPECT_FALSE(has_list(File("plain")));
}

TEST(SavedFiles, ATemporaryFileIsAsPrivateAsItsDestination) {
  const ScratchFolder folder;
  chmod(folder.Write("state.npz", "old").c_str(), 0600);
  FileBatch batch;
  batch.AddState(folder / "state.npz", {{"w", Weights(1)}});
  int files = 0;
  for (const auto& file : fs::directory_iterator(folder.path())) {
    EXPECT_EQ(file.status().permissions(), fs::perms{0600}) << file;
    ++files;
  }
  EXPECT_EQ(files, 2);
}

TEST(SavedFiles, NewWeightsAreAsPrivateAsTheOldOnes) {
  const ScratchFolder folder;
  const auto save = [&](int version) {
    FuncGraph graph;
    graph.Constant("w", Weights(version));
    WriteGraph(folder / "m.json", graph);
  };
  save(1);
  for (const auto& file : fs::directory_iterator(folder.path()))
    chmod(file.path().c_str(), file.path().extension() == ".npy" ? 0600 : 0644);
  save(2);
  std::vector<mode_t> modes;
  for (const auto& file : fs::directory_iterator(folder.path()))
    modes.push_back(static_cast<mode_t>(file.status().permissions()));
  EXPECT_THAT(modes, ::testing::UnorderedElementsAre(0600, 0600, 0644));
}

TEST(SavedFiles, SmallWeightsInTheGraphsTextAreCheckedToo) {
  const ScratchFolder folder;
  FuncGraph graph;
  graph.Constant("bias", Tensor::Of<float>({1.25, -NAN}));
  WriteGraph(folder / "m.json", graph);
  const auto first = [](const fs::path& path) {
    const Tensor bias = ConstantsOf(ReadGraph(path))["bias"];
    return bias.values<float>()[0];
  };
  EXPECT_EQ(first(folder / "m.json"), 1.25);
  std::string text = ReadFile(folder / "m.json");
  text.replace(text.find("1.25"), 4, "1.75");
  EXPECT_THAT(Refusal([&] { first(folder.Write("m.json", text)); }),
              HasSubstr(R"(constant "bias": it is damaged)"));
  text.erase(text.find(R"(, "hash")"), 28);
  EXPECT_EQ(first(folder.Write("m.json", text)), 1.75);
}

TEST(SavedFiles, GraphsOfOneStemShareTensorFilesAndDeleteNone) {
  const ScratchFolder folder;
  const auto save = [&](const char* name, int version) {
    FuncGraph graph;
    graph.Constant("w", Weights(version));
    WriteGraph(folder / name, graph);
  };
  save("model.best", 1);
  save("model.last", 1);
  save("model.last", 2);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 4);
  EXPECT_THAT(ConstantsOf(ReadGraph(folder / "model.best"))["w"], IsTensor(Weights(1)));
  EXPECT_THAT(ConstantsOf(ReadGraph(folder / "model.last"))["w"], IsTensor(Weights(2)));
}

TEST(SavedFiles, ALinkedGraphFindsFilesBesideTheLinkAndBesideItsTarget) {
  const ScratchFolder folder;
  fs::create_directory(folder / "shared");
  folder.Write("shared/graph.json", R"({"version": 1, "nodes": [], "outputs": {},
      "constants": {"own": {"file": "own.txt"}, "common": {"file": "common.txt"}}})");
  folder.Write("shared/common.txt", "common");
  folder.Write("own.txt", "own");
  fs::create_symlink("shared/graph.json", folder / "graph.json");
  const TensorMap constants = ConstantsOf(ReadGraph(folder / "graph.json"));
  EXPECT_THAT(constants["own"], IsTensor(Strings({"own"})));
  EXPECT_THAT(constants["common"], IsTensor(Strings({"common"})));
}

}  // namespace
}  // namespace sporadic::test
