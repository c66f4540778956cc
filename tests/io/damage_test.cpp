#include <random>

#include "io/helpers.h"

namespace sporadic::test {
namespace {

/// `intact` cut at each length, and with each byte changed in turn.
std::vector<std::string> DamagedCopies(const std::string& intact) {
  constexpr std::string_view kTellingBytes = "09-.e[]{}\",\n \xff";
  std::mt19937 random(intact.size());
  std::vector<std::string> copies;
  for (size_t at = 0; at < intact.size(); ++at) {
    copies.push_back(intact.substr(0, at));
    copies.emplace_back(intact)[at] = static_cast<char>(intact[at] ^ (1 << random() % 8));
    copies.emplace_back(intact)[at] = kTellingBytes[random() % kTellingBytes.size()];
  }
  return copies;
}

/// `read` may accept a damaged copy of the file, or throw an `Error` that names it.
void ExpectSurvival(std::string_view name, const std::string& intact,
                    const std::function<void(const std::filesystem::path&)>& read) {
  const ScratchFolder folder;
  ASSERT_EQ(Refusal([&] { read(folder.Write(name, intact)); }), "(accepted)");
  for (const std::string& copy : DamagedCopies(intact)) {
    std::filesystem::remove(folder / name);  // Overwriting in place makes ext4 wait for the disk.
    const std::string outcome = Refusal([&] { read(folder.Write(name, copy)); });
    ASSERT_TRUE(outcome == "(accepted)" || outcome.starts_with((folder / name).string() + ": "))
        << outcome;
  }
}

void ReadAsComplex(const std::filesystem::path& path) {
  ReadTensor(path, {.dtype = DType::kComplex64});
}

TEST(Damage, NpyFilesAreReadOrRefused) {
  for (const char* name :
       {"big_endian_fortran.npy", "big_endian_fortran_text.npy", "version2.npy"}) {
    ExpectSurvival(name, ReadFile(Fixture(name)), [](const auto& path) { ReadTensor(path); });
  }
}

TEST(Damage, NpzFilesAreReadUnchangedOrRefused) {
  for (const char* name : {"coo.npz", "csr_zip64.npz"}) {
    const AnyTensor intact = ReadTensor(Fixture(name));
    ExpectSurvival(name, ReadFile(Fixture(name)),
                   [&](const auto& path) { EXPECT_TRUE(Same(ReadTensor(path), intact)); });
  }
}

TEST(Damage, TextFilesAreReadOrRefused) {
  ExpectSurvival(
      "a.mtx",
      "%%MatrixMarket matrix coordinate complex hermitian\n3 3 3\n1 1 1 0\n3 2 .5 -2e1\n3 2 1 1\n",
      ReadAsComplex);
  ExpectSurvival("a.mtx", "%%MatrixMarket matrix array integer skew-symmetric\n3 3\n1\n2\n3\n",
                 ReadAsComplex);
  ExpectSurvival("a.txt", "1.5 -2e3\r\nnan inf\n", ReadAsComplex);
  const CsrTensor batch{Int32s({0, 2, 0, 1}), Int32s({1, 0, 1}), Floats({1, 2, 3}),
                        Int32s({2, 1, 2}), Int32s({0, 2, 3})};
  const ScratchFolder folder;
  WriteTensor(folder / "a.json", batch);
  ExpectSurvival("a.json", ReadFile(folder / "a.json"), ReadAsComplex);
}

TEST(Damage, GraphFilesAreReadOrRefused) {
  ExpectSurvival("graph.json", R"({"version": 1,
    "inputs": {"m": {"layout": "coo", "dtype": "int64", "shape": [-1, 2]}},
    "variables": {"v": {"dtype": "int64", "data": [1, 2]}},
    "nodes": [{"name": "b", "op": "TestBucket", "inputs": {"x": "m.values"}, "attrs": {"count": 2}},
      {"name": "a", "op": "TestAccumulate", "inputs": {"resource": "v", "step": "b.buckets[1]"}}],
    "outputs": {"m": "m", "total": "b.total"}})",
                 [](const auto& path) { ReadGraph(path); });
}

}  // namespace
}  // namespace sporadic::test
