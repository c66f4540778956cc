#include <numeric>

#include "io/helpers.h"

namespace sporadic::test {
namespace {

using namespace std::string_literals;

std::string Npy(const std::string& header, const std::string& body) {
  return "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + body;
}

std::string Header(const std::string& descr, const std::string& shape) {
  return "{'descr': '" + descr + "', 'fortran_order': False, 'shape': " + shape + "}\n";
}

TEST(Npy, OrderEndiannessAndVersionDoNotChangeTheValues) {
  std::vector<int16_t> counting(24);
  std::iota(counting.begin(), counting.end(), 0);
  for (const char* name :
       {"fortran.npy", "big_endian_fortran.npy", "version2.npy", "version3.npy"}) {
    EXPECT_TRUE(Same(ReadTensor(Fixture(name)), Tensor::Of(counting, {2, 3, 4}))) << name;
  }
}

TEST(Npy, BigEndianComplexNumbersKeepTheirPartsInOrder) {
  EXPECT_TRUE(Same(ReadTensor(Fixture("big_endian_complex.npy")),
                   Tensor::Of<std::complex<float>>({{1, 2}, {4, -3.5}})));
}

TEST(Npy, TextBecomesUtf8AndBytesStayAsTheyAre) {
  EXPECT_TRUE(Same(ReadTensor(Fixture("big_endian_fortran_text.npy")),
                   Strings({"a", "n\xc3\xa9", "", "\xf0\x9f\x98\x80"}).Reshape({2, 2})));
  EXPECT_TRUE(Same(ReadTensor(Fixture("bytes.npy")), Strings({"a\0b"s, "\xff"})));
}

TEST(Npy, StringsAreWrittenAsTextOnlyIfAllAreUtf8) {
  const ScratchFolder folder;
  const std::vector<std::pair<std::string, std::string>> descr_by_string{
      {"a\0\xc3\xa9"s, "U3"}, {"\xf4\x8f\xbf\xbf", "U1"}, {"\xf4\x90\x80\x80", "S4"},
      {"\xed\xa0\x80", "S3"}, {"\xc0\xaf", "S2"},         {"\xe2\x82", "S2"}};
  for (const auto& [string, descr] : descr_by_string) {
    const Tensor strings = Strings({"", string, "z"});
    WriteTensor(folder / "a.npy", strings);
    EXPECT_THAT(ReadFile(folder / "a.npy"), ::testing::HasSubstr(descr + "'"));
    EXPECT_TRUE(Same(ReadTensor(folder / "a.npy"), strings));
  }
}

TEST(Npy, AnyByteButZeroIsTrue) {
  EXPECT_TRUE(Same(ReadFrom("a.npy", Npy(Header("|b1", "(3L,)"), "\0\1\xff"s)),
                   Tensor::Of<bool>({false, true, true})));
}

TEST(Npy, BFloat16IsWrittenAsFloat32) {
  const ScratchFolder folder;
  WriteTensor(folder / "a.npy", Tensor::Scalar(BFloat16(1.5)));
  EXPECT_TRUE(Same(ReadTensor(folder / "a.npy"), Tensor::Scalar(1.5F)));
}

TEST(Npy, HeadersThatLieOrAreUnsupportedAreRefused) {
  const std::vector<Refused> cases{
      {"", "a.npy: it is not a NumPy .npy file"},
      {"\x93NUMPY\4\0\0\0\0\0"s, "version 4 of the .npy format"},
      {"\x93NUMPY\2\0\xff\xff\xff\xff{}"s, "the file ends inside its header"},
      {Npy(Header("<f4", "(2,)"), "1234"), "float32[2] takes 8 bytes, but 4 follow it"},
      {Npy(Header("<f4", "()"), "12345"), "float32[] takes 4 bytes, but 5 follow it"},
      {Npy(Header("<f4", "(1000000000000,)"), ""), "takes 4000000000000 bytes, but 0 follow"},
      {Npy(Header("<f4", "(4294967296, 4294967296)"), ""), "more elements than int64 can count"},
      {Npy(Header("<f4", "(-1,)"), ""), "header: expected a dim at \"-1"},
      {Npy(Header("|S0", "(1000000000000,)"), ""), "the dtype \"|S0\" is not supported"},
      {Npy(Header("<M8[s]", "(0,)"), ""), "the dtype \"<M8[s]\" is not supported"},
      {Npy(Header("<U1", "(1,)"), "\0\xd8\0\0"s), "element 0 is not valid Unicode"},
      {Npy(Header("<U1", "(2,)"), "a\0\0\0\0\0\x11\0"s), "element 1 is not valid Unicode"},
      {Npy("{'descr': '<f4'}", "1234"), "header: descr or shape is missing"},
      {ReadFile(Fixture("objects.npy")), "it holds pickled objects"},
      {ReadFile(Fixture("records.npy")), "arrays of records are not supported"},
  };
  for (const Refused& bad : cases) {
    EXPECT_THAT(Refusal([&] { ReadFrom("a.npy", bad.text); }), HasSubstr(bad.message));
  }
}

TEST(Npz, EveryEncodingOfAMatrixArrivesSortedAndSummedWithItsStoredZero) {
  const Tensor values = Floats({3, 4, 0});
  for (const char* name : {"coo.npz", "csc.npz", "csr.npz", "csr_compressed.npz",
                           "csr_unsorted.npz", "csr_zip64.npz"}) {
    SCOPED_TRACE(name);
    EXPECT_TRUE(Same(ReadTensor(Fixture(name), {Layout::kCoo}),
                     MakeCoo({2, 3}, {0, 1, 1, 0, 1, 2}, values)));
    EXPECT_TRUE(Same(
        ReadTensor(Fixture(name), {Layout::kCsr}),
        CsrTensor{Int32s({0, 1, 3}), Int32s({1, 0, 2}), values, Int32s({2, 3}), Int32s({0, 3})}));
    EXPECT_TRUE(Same(ReadTensor(Fixture(name), {}), Floats({0, 3, 0, 4, 0, 0}).Reshape({2, 3})));
  }
}

TEST(Npz, OtherRanksThanTwoArriveAsCoo) {
  EXPECT_TRUE(Same(ReadTensor(Fixture("csr_vector.npz")), MakeCoo({3}, {1}, Doubles({5}))));
  EXPECT_TRUE(Same(ReadTensor(Fixture("coo_rank3.npz")),
                   MakeCoo({2, 1, 2}, {0, 0, 1, 1, 0, 0}, Doubles({5, 6}))));
}

TEST(Npz, OtherArchivesAreRefusedWithTheRemedy) {
  EXPECT_THAT(Refusal([] { ReadTensor(Fixture("dia.npz")); }),
              HasSubstr("dia.npz: the sparse format \"dia\" is not supported; convert it with"));
  EXPECT_THAT(Refusal([] { ReadFrom("a.npz", "text"); }), HasSubstr("it is not an .npz file"));
}

TEST(Npz, MembersAreStoredUnderAFixedDate) {
  const ScratchFolder folder;
  WriteTensor(folder / "a.npz", Floats({1}));
  // The first member's compression method, time and date: none, midnight and 1980-01-01.
  EXPECT_EQ(ReadFile(folder / "a.npz").substr(8, 6), "\0\0\0\0\x21\0"s);
}

TEST(Npz, AChangedValueFailsTheChecksum) {
  std::string archive = ReadFile(Fixture("csr.npz"));
  archive.at(archive.find("\0\0\x40\x40\0\0\x80\x40"s)) = 1;  // The values 3 and 4.
  EXPECT_THAT(Refusal([&] { ReadFrom("a.npz", archive); }),
              HasSubstr("member \"data.npy\": the archive is damaged"));
}

}  // namespace
}  // namespace sporadic::test
