#include <random>

#include "io/helpers.h"

// A graph with its weights: as one .sporadic file, and as JSON with tensor files.

namespace sporadic::test {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;

/// What the fixtures of this file hold. Every release must open those: never write them again.
TensorMap SampleWeights() {
  std::vector<int64_t> numbers;
  std::vector<int64_t> backwards;
  std::vector<bool> flags;
  std::vector<std::string> words;
  for (int64_t n = 0; n < 67; ++n) {
    numbers.push_back(n);
    backwards.push_back(66 - n);
    flags.push_back(n % 3 == 0);
    words.push_back("w" + std::to_string(n));
  }
  const auto as = [&](DType dtype) {
    return std::get<Tensor>(ConvertTensor(Int64s(numbers), {.dtype = dtype}));
  };
  return {{"floats", as(DType::kFloat32)},
          {"bytes", as(DType::kInt8)},
          {"flags", Tensor::Of(flags)},
          {"halves", as(DType::kBFloat16)},
          {"words", Strings(words)},
          {"small", Floats({1, 2})},
          {"sparse", MakeCoo({67}, backwards, as(DType::kFloat64))}};
}

FuncGraph GraphOf(const TensorMap& weights) {
  FuncGraph graph;
  for (const auto& [name, tensor] : weights) graph.Constant(name, tensor);
  return graph;
}

void ExpectWeights(const FuncGraph& graph, const TensorMap& expected) {
  const TensorMap found = ConstantsOf(graph);
  ASSERT_EQ(found.size(), expected.size());
  auto next = found.begin();
  for (const auto& [name, tensor] : expected) ASSERT_TRUE(Same(next++->second, tensor)) << name;
}

/// Overwriting in place makes ext4 wait for the disk.
void Replace(const ScratchFolder& folder, const std::string& name, std::string_view contents) {
  fs::remove(folder / name);
  folder.Write(name, contents);
}

std::string Flipped(std::string bytes, size_t at, size_t bit) {
  bytes[at] = static_cast<char>(bytes[at] ^ 1 << bit % 8);
  return bytes;
}

TEST(Model, StoredOnesOpen) {
  ExpectWeights(ReadGraph(Fixture("model_v1.sporadic")), SampleWeights());
  ExpectWeights(ReadGraph(Fixture("graph_v1_hashed/model.json")), SampleWeights());
  // Some of these NaNs were signalling, and were stored as quiet ones.
  const Tensor nans = ConstantsOf(ReadGraph(Fixture("graph_v1_hashed/nans.json")))["nans"];
  EXPECT_TRUE(std::isnan(float{nans.values<BFloat16>()[1]}));
}

TEST(Model, AStoredQuantisedOneRuns) {
  const Session session(ReadGraph(Fixture("quantized_v1.sporadic")));
  EXPECT_THAT(session.Run({{"ids", Tensor::Of<int64_t>({1, 0})}})["y"],
              IsTensor(Tensor::Of<float>({-1, 14, 0, 2, 5, 0, 15, 3, 7, 1}, {2, 5})));
}

TEST(Model, KeepsEveryBitOfEveryDType) {
  std::mt19937 random(1);
  TensorMap weights = SampleWeights();
  for (DTypeSet left = dtypes::kAll - DType::kString - DType::kBool; left.size() > 0;
       left = left - left.first()) {
    Tensor tensor = Tensor::Uninitialized(left.first(), {3, 1000 + int64_t{left.size()}});
    std::generate_n(static_cast<uint8_t*>(tensor.mutable_data()), tensor.byte_size(),
                    std::ref(random));
    weights.Add(ToString(left.first()), tensor);
  }
  const ScratchFolder folder;
  for (const char* name : {"m.sporadic", "m.json"}) {
    WriteGraph(folder / name, GraphOf(weights));
    ExpectWeights(ReadGraph(folder / name), weights);
  }
}

TEST(Model, IsOneFileWhoseBytesDependOnTheGraphAlone) {
  const ScratchFolder folder;
  WriteGraph(folder / "a.sporadic", GraphOf(SampleWeights()));
  WriteGraph(folder / "B.SPORADIC", ReadGraph(folder / "a.sporadic"));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 2);
  EXPECT_TRUE(ReadFile(folder / "a.sporadic") == ReadFile(folder / "B.SPORADIC"));
}

TEST(Model, IsKnownByItsContents) {
  const ScratchFolder folder;
  fs::create_symlink("m.sporadic", folder / "current");
  WriteGraph(folder / "current", GraphOf(SampleWeights()));
  fs::rename(folder / "m.sporadic", folder / "blob");
  ExpectWeights(ReadGraph(folder / "blob"), SampleWeights());
  folder.Write("text.sporadic", R"({"version": 1, "nodes": [], "outputs": {}})");
  ExpectWeights(ReadGraph(folder / "text.sporadic"), {});
  EXPECT_THAT(Refusal([] { ReadGraph(Fixture("csr.npz")); }),
              HasSubstr(R"(csr.npz: member "graph.json": it is missing from the archive)"));
}

TEST(Model, LoadsWithinTheSizeOfItsWeights) {
  const ScratchFolder folder;
  for (const DType dtype : {DType::kFloat32, DType::kBFloat16}) {
    const Tensor table = Tensor::Zeros(dtype, {100'000});
    WriteGraph(folder / "m.sporadic", GraphOf({{"table", table}}));
    const auto load = [&](int64_t memory) { ReadGraph(folder / "m.sporadic", {.memory = memory}); };
    EXPECT_NO_THROW(load(table.byte_size()));
    EXPECT_EQ(KindOf([&] { load(table.byte_size() - 1); }), ErrorKind::kLimit);
  }
}

TEST(Model, WithAFlippedBitIsReadUnchangedOrRefused) {
  const ScratchFolder folder;
  const TensorMap expected = SampleWeights();
  const std::string intact = ReadFile(Fixture("model_v1.sporadic"));
  std::mt19937 random(1);
  for (size_t at = 0; at < intact.size(); ++at) {
    Replace(folder, "m.sporadic", Flipped(intact, at, random()));
    try {
      ExpectWeights(ReadGraph(folder / "m.sporadic"), expected);
    } catch (const Error& error) {
      ASSERT_THAT(error.what(), HasSubstr("m.sporadic: "));
      ASSERT_EQ(error.kind(), ErrorKind::kBadInput) << error.what();
    }
  }
}

TEST(Model, ARefusalNamesTheMemberAndTheCause) {
  const ScratchFolder folder;
  const std::string intact = ReadFile(Fixture("model_v1.sporadic"));
  const auto refusal = [&](const std::string& bytes) {
    Replace(folder, "m.sporadic", bytes);
    return Refusal([&] { ReadGraph(folder / "m.sporadic"); });
  };
  EXPECT_THAT(
      refusal(Flipped(intact, intact.find("NUMPY") + 200, 0)),
      AllOf(HasSubstr(R"(constant "floats": member "graph.0-)"), HasSubstr("damaged: CRC")));
  EXPECT_THAT(refusal(Flipped(intact, intact.find("[1.0, 2.0]") + 1, 1)),
              HasSubstr(R"(member "graph.json": the archive is damaged: CRC)"));
  for (size_t size = 1; size < intact.size(); size += 13) {
    ASSERT_THAT(refusal(intact.substr(0, size)), HasSubstr("it is damaged or cut short"));
  }
}

TEST(TensorFiles, DamageIsRefusedInThoseOfThisReleaseAndOfTheFirst) {
  const TensorMap expected = SampleWeights();
  const ScratchFolder first;
  fs::copy(Fixture("graph_v1_hashed"), first.path());
  const ScratchFolder present;
  WriteGraph(present / "model.json", GraphOf(expected));
  std::mt19937 random(1);
  for (const ScratchFolder* folder : {&first, &present}) {
    const std::vector<fs::path> files(fs::directory_iterator(folder->path()), {});
    for (const fs::path& file : files) {
      const std::string name = file.filename();
      if (!name.starts_with("model.") || name == "model.json") continue;
      const std::string intact = ReadFile(file);
      for (size_t at = 0; at < intact.size(); at += 1 + random() % 4) {
        for (const std::string& copy : {Flipped(intact, at, random()), intact.substr(0, at)}) {
          Replace(*folder, name, copy);
          const std::string outcome =
              Refusal([&] { ExpectWeights(ReadGraph(*folder / "model.json"), expected); });
          ASSERT_TRUE(outcome == "(accepted)" || outcome.find(name + ": ") != std::string::npos)
              << outcome;
        }
      }
      Replace(*folder, name, intact);
    }
  }
}

TEST(TensorFiles, ASwappedOneIsRefusedUntilTheNextSave) {
  const ScratchFolder folder;
  const TensorMap weights{{"a", Floats(std::vector<float>(100, 1))},
                          {"b", Floats(std::vector<float>(100, 2))}};
  WriteGraph(folder / "m.json", GraphOf(weights));
  std::vector<fs::path> files(fs::directory_iterator(folder.path()), {});
  std::ranges::sort(files);
  fs::copy(files[1], files[0], fs::copy_options::overwrite_existing);
  EXPECT_THAT(Refusal([&] { ReadGraph(folder / "m.json"); }),
              HasSubstr(files[0].filename().string() + ": it is damaged, or another file"));
  WriteGraph(folder / "m.json", GraphOf(weights));
  ExpectWeights(ReadGraph(folder / "m.json"), weights);
}

TEST(TensorFiles, AnAuthorMayNameThemAndConvertSavedOnes) {
  const ScratchFolder folder;
  fs::copy(Fixture("graph_v1_hashed"), folder.path());
  const auto read = [&](const std::string& file, const std::string& keys) {
    return ConstantsOf(ParseGraph(R"({"version": 1, "nodes": [], "outputs": {},
        "constants": {"c": {"file": ")" +
                                      file + "\"" + keys + "}}}",
                                  folder.path()))["c"];
  };
  const std::string declared = R"(, "dtype": "float64", "shape": [-1])";
  for (const auto& [name, keys] :
       std::vector<std::pair<std::string, std::string>>{{"w.npy", declared},
                                                        {"w.1-2.npy", declared},
                                                        {"w-0123456789abcdef.npy", declared},
                                                        {"w.1-2026010112000000.npy", ""}}) {
    WriteTensor(folder / name, Doubles({5}));
    EXPECT_THAT(read(name, keys), IsTensor(Doubles({5})));
  }
  const std::string json = ReadFile(folder / "model.json");
  for (const char* start : {"model.0-", "model.3-"}) {  // The float32 and bfloat16 ones.
    const Tensor converted = read(json.substr(json.find(start), 28), declared);
    EXPECT_EQ(converted.values<double>()[66], 66);
  }
}

}  // namespace
}  // namespace sporadic::test
