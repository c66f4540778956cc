#include <sys/resource.h>

#include <csignal>

#include "io/helpers.h"

namespace sporadic::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

std::vector<std::string> FilesIn(const ScratchFolder& folder) {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder.path())) {
    names.push_back(entry.path().filename());
  }
  return names;
}

/// While it lives, writing a file beyond `bytes` fails, as on a full disk.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : old_handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &old_limit_);
    const rlimit limit{bytes, old_limit_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  FileSizeLimit(const FileSizeLimit&) = delete;
  FileSizeLimit& operator=(const FileSizeLimit&) = delete;
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &old_limit_);
    std::signal(SIGXFSZ, old_handler_);
  }

 private:
  void (*old_handler_)(int);
  rlimit old_limit_{};
};

TEST(Writing, RunningOutOfSpaceLeavesTheOldFileAndNoOther) {
  for (const std::string name : {"a.npy", "a.npz", "a.mtx", "a.json", "a.txt"}) {
    for (const size_t length : {100, 50000}) {  // Within a stream's buffer, and beyond it.
      const ScratchFolder folder;
      folder.Write(name, "old");
      const auto write = [&] {
        const FileSizeLimit limit(100);
        WriteTensor(folder / name, Floats(std::vector<float>(length, 1)));
      };
      EXPECT_EQ(KindOf(write), ErrorKind::kLimit);
      EXPECT_THAT(Refusal(write), ContainsRegex(name + ": cannot write it: .*File too large"));
      EXPECT_EQ(ReadFile(folder / name), "old");
      EXPECT_THAT(FilesIn(folder), ElementsAre(name));
    }
  }
}

TEST(Writing, RunningOutOfSpaceLeavesTheOldGraph) {
  FuncGraph graph;
  graph.Constant("small", Tensor::Zeros(DType::kInt8, {100}));
  graph.Constant("large", Tensor::Zeros(DType::kInt8, {10'000}));
  for (const char* name : {"m.sporadic", "m.json"}) {
    const ScratchFolder folder;
    folder.Write(name, "old");
    const auto write = [&] {
      const FileSizeLimit limit(5000);
      WriteGraph(folder / name, graph);
    };
    EXPECT_EQ(KindOf(write), ErrorKind::kLimit);
    EXPECT_EQ(ReadFile(folder / name), "old");
    EXPECT_THAT(FilesIn(folder), ElementsAre(name));
  }
}

TEST(Writing, WhatAFormatCannotHoldIsRefusedAndLeavesNothing) {
  const ScratchFolder folder;
  const auto refusal = [&](std::string_view name, const AnyTensor& tensor) {
    return Refusal([&] { WriteTensor(folder / name, tensor); });
  };
  const Tensor cube = Tensor::Zeros(DType::kInt8, {1, 1, 1});
  EXPECT_THAT(refusal("a.mtx", cube),
              HasSubstr("a.mtx: a Matrix Market file cannot hold the shape"));
  EXPECT_THAT(refusal("a.mtx", Strings({"a"})), HasSubstr("cannot hold strings"));
  EXPECT_THAT(refusal("a.txt", cube), HasSubstr("holds a vector, not the shape [1, 1, 1]"));
  EXPECT_THAT(refusal("a.txt", MakeCoo({1'000'000, 1'000'000}, {}, Floats({}))),
              HasSubstr("holds a vector"));
  EXPECT_THAT(refusal("a.txt", Strings({"a\nb"})), HasSubstr("would not read back as one line"));
  EXPECT_THAT(refusal("a.txt", Strings({"caf\xe9"})), HasSubstr("as one line of text; use .json"));
  EXPECT_THAT(refusal("a.txt", Tensor()), HasSubstr("the tensor is undefined"));
  EXPECT_THAT(refusal("a.npy", Strings({"a\0"s})), HasSubstr("element 0 ends in a zero byte"));
  EXPECT_THAT(refusal("a.npz", Tensor::Scalar(1.0)), HasSubstr("cannot hold a scalar"));
  EXPECT_THAT(refusal("a.xls", cube), HasSubstr("must end in .npy, .npz, .safetensors, .csv"));
  EXPECT_THAT(refusal("a.csv", cube), HasSubstr("a table cannot hold the shape"));
  EXPECT_THAT(refusal("a.edges", cube), HasSubstr("an edge list cannot hold the shape"));
  EXPECT_THAT(refusal("a.tsv", Strings({"\xff"})), HasSubstr("is not UTF-8 text"));
  EXPECT_THAT(refusal("a.safetensors", Strings({"a"})), HasSubstr("cannot hold string"));
  EXPECT_THAT(refusal("absent/a.npy", cube), HasSubstr("cannot write it: No such file"));
  EXPECT_THAT(FilesIn(folder), IsEmpty());
}

TEST(Writing, ABatchAppearsOnlyWhenCommitted) {
  const ScratchFolder folder;
  FileBatch().AddText(folder / "dropped.txt", "text");
  EXPECT_THAT(FilesIn(folder), IsEmpty());

  FileBatch batch;
  batch.AddText(folder / "a.txt", "text");
  batch.AddTensor(folder / "b.npy", Floats({1}));
  EXPECT_THAT(Refusal([&] { batch.AddText(folder / "./a.txt", ""); }), HasSubstr("written twice"));
  EXPECT_FALSE(fs::exists(folder / "a.txt"));
  batch.Commit();
  EXPECT_THAT(FilesIn(folder), UnorderedElementsAre("a.txt", "b.npy"));
}

TEST(Writing, AGraphThatCannotBeWrittenLeavesNoneOfItsFiles) {
  const ScratchFolder folder;
  FuncGraph graph;
  graph.Constant("large", Tensor::Zeros(DType::kInt8, {1000}));
  graph.Input("\xff", DType::kInt8);
  EXPECT_THAT(Refusal([&] { WriteGraph(folder / "graph.json", graph); }),
              HasSubstr("is not UTF-8"));
  EXPECT_THAT(FilesIn(folder), IsEmpty());
}

TEST(Writing, ReplacingAFileKeepsItsLinksAndPermissions) {
  const ScratchFolder folder;
  constexpr fs::perms kPrivate = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(folder.Write("target.txt", "old"), kPrivate);
  fs::create_symlink("target.txt", folder / "link.txt");
  WriteTensor(folder / "link.txt", Int32s({1}));
  EXPECT_EQ(ReadFile(folder / "target.txt"), "1\n");
  EXPECT_EQ(fs::status(folder / "target.txt").permissions(), kPrivate);
}

TEST(Files, AFolderOrAnAbsentFileIsRefusedByName) {
  const ScratchFolder folder;
  for (const std::string name : {"a.npy", "a.npz", "a.mtx", "a.json", "a.txt"}) {
    const auto read = [&] { ReadTensor(folder / name); };
    EXPECT_THAT(Refusal(read), HasSubstr(name + ": cannot open it: No such file"));
    fs::create_directory(folder / name);
    EXPECT_THAT(Refusal(read), HasSubstr(name + ": it is not a file"));
    EXPECT_THAT(Refusal([&] { WriteTensor(folder / name, Floats({1})); }),
                HasSubstr(name + ": cannot write it: it is not a file"));
  }
}

}  // namespace
}  // namespace sporadic::test
