#include <random>

#include "io/helpers.h"

namespace sporadic::test {
namespace {

using ::testing::AllOf;

CooTensor PackedSample() { return MakeCoo({2, 3}, {0, 1, 1, 2}, Int64s({4, -5})); }

TEST(Packing, FilesOfSeveralStreamsAreReadWhole) {
  for (const std::string name : {"streams.mtx.gz", "streams.mtx.bz2"}) {
    EXPECT_TRUE(Same(ReadTensor(Fixture(name)), PackedSample()));
    EXPECT_TRUE(
        Same(ReadFrom(name, ReadFile(Fixture(name)) + std::string(9, '\0')), PackedSample()));
  }
}

TEST(Packing, EachTextFormatIsWrittenAndReadBack) {
  std::mt19937_64 random(1);
  const ScratchFolder folder;
  for (const size_t length : {0, 1, 150'000}) {  // The last is several blocks, also when packed.
    std::vector<int64_t> numbers(length);
    std::ranges::generate(numbers, std::ref(random));
    for (const char* name : {"a.mtx.gz", "a.json.gz", "A.TXT.GZ"}) {
      WriteTensor(folder / name, Int64s(numbers));
      EXPECT_TRUE(ReadFile(folder / name).starts_with("\x1f\x8b"));
      EXPECT_TRUE(Same(ReadTensor(folder / name, {Layout::kDense, DType::kInt64, {kUnknown}}),
                       Int64s(numbers)));
    }
  }
}

TEST(Packing, DamageIsRefused) {
  for (const std::string name : {"streams.mtx.gz", "streams.mtx.bz2"}) {
    const std::string intact = ReadFile(Fixture(name));
    for (size_t at = 0; at < intact.size(); ++at) {
      EXPECT_EQ(KindOf([&] { ReadFrom(name, intact.substr(0, at)); }), ErrorKind::kBadInput);
      std::string flipped = intact;
      flipped[at] = static_cast<char>(flipped[at] ^ 1 << at % 8);
      Refusal([&] { EXPECT_TRUE(Same(ReadFrom(name, flipped), PackedSample())); });
    }
    EXPECT_THAT(Refusal([&] { ReadFrom(name, intact + "more"); }),
                HasSubstr("damaged or cut short"));
  }
}

TEST(Packing, UnpackingStopsAtTheMemoryLimit) {
  const ScratchFolder folder;
  WriteTensor(folder / "one.txt.gz", Strings({std::string(1 << 20, ' ')}));
  const std::string mebibyte = ReadFile(folder / "one.txt.gz");
  std::string bomb;
  for (int i = 0; i < 1000; ++i) bomb += mebibyte;
  // Were its end reached, the refusal would be for damage.
  const auto path = folder.Write("bomb.txt.gz", bomb + "damage");
  const auto read = [&] { ReadTensor(path, {}, {.memory = 3'000'000}); };
  EXPECT_THAT(Refusal(read), AllOf(HasSubstr("bomb.txt.gz: it unpacks to 3145730 bytes or more"),
                                   HasSubstr("the memory limit is 3000000")));
  EXPECT_EQ(KindOf(read), ErrorKind::kLimit);
}

TEST(Packing, WrongNamesAreRefused) {
  EXPECT_THAT(Refusal([] { ReadFrom("a.txt.gz", "1\n"); }), HasSubstr("it is not a gzip file"));
  EXPECT_THAT(Refusal([] { ReadFrom("a.npy.gz", ""); }), HasSubstr("only a text format may be"));
  EXPECT_THAT(Refusal([] { WriteTensor(ScratchFolder() / "a.txt.bz2", Floats({1})); }),
              HasSubstr("write a .gz file"));
}

}  // namespace
}  // namespace sporadic::test
