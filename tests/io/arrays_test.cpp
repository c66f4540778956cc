#include "io/helpers.h"

namespace sporadic::test {
namespace {

namespace fs = std::filesystem;

std::string Safetensors(const std::string& header, const std::string& data) {
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), 8) + header + data;
}

std::string BytesEntry(const std::string& name, int count, int begin, int end) {
  return "\"" + name + R"(": {"dtype": "U8", "shape": [)" + std::to_string(count) +
         R"(], "data_offsets": [)" + std::to_string(begin) + "," + std::to_string(end) + "]}";
}

TEST(Arrays, OneOfSeveralIsChosenByName) {
  for (const std::string file : {"arrays.npz", "arrays.safetensors"}) {
    EXPECT_THAT(ReadDense(Fixture(file + ":dense/kernel:0")), IsTensor(Floats({1.5, -2})));
    EXPECT_THAT(Refusal([&] { ReadDense(Fixture(file)); }),
                ::testing::AllOf(HasSubstr("FILE:NAME"), HasSubstr(R"("edge_index")"),
                                 HasSubstr(R"("dense/kernel:0")")));
    EXPECT_THAT(Refusal([&] { ReadDense(Fixture(file + ":edge_idnex")); }),
                HasSubstr(R"(did you mean "edge_index"?)"));
  }
  EXPECT_THAT(ReadDense(Fixture("dense.npz")), IsTensor(Int64s({0, 1, 2})));
  EXPECT_THAT(ReadDense(Fixture("coo.npz:data")), IsTensor(Floats({4, 1, 0, 2})));
}

TEST(Arrays, OnlyTheChosenOneCountsTowardsTheLimit) {
  for (const std::string file : {"arrays.npz", "arrays.safetensors"}) {
    EXPECT_EQ(ReadDense(Fixture(file + ":dense/kernel:0"), {}, {.memory = 16}).size(), 2);
  }
}

TEST(Arrays, AColonInARealNameIsALetter) {
  const ScratchFolder folder;
  fs::copy(Fixture("arrays.npz"), folder / "a.npz");
  fs::copy(Fixture("arrays.npz"), folder / "12:30.npz");
  WriteTensor(folder / "a.npz:b.npy", Int32s({7}));
  EXPECT_THAT(ReadDense(folder / "a.npz:b.npy"), IsTensor(Int32s({7})));
  EXPECT_EQ(ReadDense(folder / "12:30.npz:edge_index").shape(), (Shape{2, 3}));
  EXPECT_THAT(Refusal([&] { WriteTensor(folder / "a.npz:c", Int32s({7})); }),
              HasSubstr("only for reading"));
}

TEST(Arrays, AGraphNamesThemOnlyInsideItsFolder) {
  const ScratchFolder folder;
  fs::create_directory(folder / "in");
  fs::copy(Fixture("arrays.npz"), folder / "out.npz");
  fs::copy(Fixture("arrays.npz"), folder / "in/a.npz");
  fs::create_symlink(folder / "out.npz", folder / "in/link.npz");
  folder.Write("in/edges:b.csv", "5,6\n");
  const auto constant = [&](const std::string& file) {
    const std::string json = R"({"version": 1, "nodes": [], "outputs": {}, "constants": {"c": )"
                             R"({"file": ")" +
                             file + "\"}}}";
    return ConstantsOf(ParseGraph(json, folder / "in"))["c"];
  };
  EXPECT_EQ(constant("a.npz:edge_index").shape(), (Shape{2, 3}));
  EXPECT_EQ(constant("edges:a.npz:edge_index").shape(), (Shape{4, 4}));
  EXPECT_EQ(constant("edges:b.csv").shape(), (Shape{1, 2}));
  for (const std::string prefix : {"", "edges:", "header:"}) {
    for (const fs::path& file :
         {fs::path("../out.npz"), fs::path("link.npz"), folder / "out.npz"}) {
      EXPECT_THAT(Refusal([&] { constant(prefix + file.string() + ":edge_index"); }),
                  HasSubstr("stay inside the graph's folder"));
    }
  }
}

TEST(Safetensors, ReadsBFloat16BesideADTypeThatWeLack) {
  EXPECT_THAT(ReadDense(Fixture("arrays.safetensors:halves")),
              IsTensor(Tensor::Of<BFloat16>({BFloat16(0.5), BFloat16(-3.0)})));
  EXPECT_THAT(Refusal([] { ReadDense(Fixture("arrays.safetensors:eighths")); }),
              HasSubstr(R"(the dtype "F8_E4M3" is not supported)"));
}

TEST(Safetensors, TheHeaderMustAccountForEveryByte) {
  const std::string a = BytesEntry("a", 2, 0, 2);
  const std::vector<Refused> cases{
      {"", "cut short"},
      {std::string(8, '\xff'), "above the format's limit"},
      {Safetensors("{" + a + "}", "").substr(0, 20), "and has fewer"},
      {Safetensors("{" + a + "}", "x"), "no range within the file's 1 bytes"},
      {Safetensors("{" + a + "}", "xyz"), "1 bytes follow the last array"},
      {Safetensors("{" + a + "," + a + "}", "xy"), "is repeated"},
      {Safetensors("{" + a + "," + BytesEntry("b", 2, 1, 3) + "}", "xyz"), "it overlaps another"},
      {Safetensors("{" + BytesEntry("b", 1, 1, 2) + "}", "xy"), "there is a gap"},
      {Safetensors("{" + BytesEntry("b", 3, 0, 2) + "}", "xy"), "uint8[3] takes 3 bytes"},
      {Safetensors("{" + BytesEntry("b", -1, 0, 2) + "}", "xy"), "negative"},
      {Safetensors("{" + BytesEntry("b", 0, 2, 0) + "}", "xy"), "no range"},
      {Safetensors(R"({"__metadata__": {"a": "b"}})", ""), "it holds no array"},
      {Safetensors("[]", ""), "expected an object"}};
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(Refusal([&] { ReadFrom("a.safetensors", text); }), HasSubstr(message));
  }
}

TEST(Columns, AVectorAndAColumnStandForEachOtherInEveryFormat) {
  const ScratchFolder folder;
  const Tensor vector = Floats({1, 2, 3});
  const Tensor column = vector.Reshape({3, 1});
  for (const std::string format : {"npy", "npz", "safetensors", "csv", "mtx", "json", "txt"}) {
    const fs::path path = folder / ("a." + format);
    WriteTensor(path, vector);
    EXPECT_THAT(ReadDense(path, {.shape = {kUnknown, 1}}), IsTensor(column));
    EXPECT_THAT(ReadCsr(path, {.shape = {3, 1}}).indptr, IsTensor(Int32s({0, 1, 2, 3})));
    EXPECT_THAT(Refusal([&] { ReadDense(path, {.shape = {2, 1}}); }), HasSubstr("expected [2, 1]"));
    if (format == "txt") continue;
    WriteTensor(path, column);
    EXPECT_THAT(ReadDense(path, {.shape = {kUnknown}}), IsTensor(vector));
  }
}

TEST(Columns, ARunTakesAVectorForAColumn) {
  FuncGraph graph;
  graph.Output("y", ops::Neg(graph.Input("x", DType::kFloat32, {kUnknown, 1})));
  EXPECT_THAT(Session(graph).Run({{"x", Floats({1, 2})}})["y"],
              IsTensor(Tensor::Of<float>({-1, -2}, {2, 1})));
}

}  // namespace
}  // namespace sporadic::test
