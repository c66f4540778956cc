#include <cstdlib>
#include <random>

#include "support/support.h"

namespace sporadic::test {
namespace {

/// The examples that read a CSV log.
class CsvExample : public ::testing::Test {
 protected:
  CsvExample() {
    // In place of a trained model, one whose score is the hash of the column b.
    FuncGraph graph;
    graph.Input("a", DType::kString);
    graph.Input("c", DType::kString);
    const Value hash = ops::StringToHashBucketFast(graph.Input("b", DType::kString), 100'000);
    graph.Output("score", ops::Cast(hash, DType::kFloat32));
    WriteGraph(folder / "model.sporadic", graph);
  }

  /// What the command prints, after "refused: " if it fails.
  std::string Printed(const std::string& command, const std::string& log) const {
    folder.Write("log.csv", log);
    const int status = std::system(
        ("cd '" + folder.path().string() + "' && " + command + " >output 2>&1").c_str());
    return (status == 0 ? "" : "refused: ") + ReadFile(folder / "output");
  }
  std::string Crosses(const std::string& log) const {
    return Printed("'" + SourcePath("examples/crosses/run.sh").string() +
                       "' '" SPORADIC_PROGRAM "' log.csv a b c --json",
                   log);
  }
  std::string Scores(const std::string& log) const {
    return Printed("'" SPORADIC_WIDE_AND_DEEP "' model.sporadic log.csv", log);
  }

  const ScratchFolder folder;
};

TEST_F(CsvExample, QuotesAndLineEndingsChangeNothing) {
  const std::string plain = "a,b,c,label\nx,y,z,0\n,w,v,1\n";
  const std::string saved =
      "\xef\xbb\xbf\"a\",b,c,label\r\n\"x\",\"y\",z,\"a, \"\"b\"\"\nc\"\r\n\r\n\"\",w,\"v\",1";
  EXPECT_THAT(Crosses(plain), HasSubstr(R"("shape": [3])"));
  EXPECT_EQ(Crosses(saved), Crosses(plain));
  EXPECT_EQ(Scores(saved), Scores(plain));
}

TEST_F(CsvExample, AFieldArrivesByteForByte) {
  constexpr std::string_view kLetters = "ab ,\"\n\r\xe9";
  std::mt19937 random(1);
  std::vector<std::string> fields(50);
  std::string log = "a,b,c\n";
  for (std::string& field : fields) {
    log += ",\"";
    for (size_t length = 1 + random() % 5; length > 0; --length) {
      field += kLetters[random() % kLetters.size()];
      log.append(field.back() == '"' ? 2 : 1, field.back());
    }
    log += "\",x\n";
  }
  const Tensor b = Tensor::Of(fields);

  const Tensor scores =
      Session(ReadGraph(folder / "model.sporadic")).Run({{"a", b}, {"b", b}, {"c", b}})["score"];
  std::string expected;
  for (const float score : scores.values<float>()) {
    expected += std::to_string(static_cast<int>(score)) + "\n";
  }
  EXPECT_EQ(Scores(log), expected);

  const auto column = [](const Tensor& dense) {
    return ConvertTensor(dense, {Layout::kCoo, DType::kString});
  };
  const Tensor buckets =
      Session(ReadGraph(SourcePath("examples/crosses/graph.json")))
          .Run({{"a", column(Tensor::Zeros(DType::kString, b.shape()))},
                {"b", column(b)},
                {"c", column(Tensor::Of(std::vector<std::string>(50, "x")))},
                {"table", Tensor::Zeros(DType::kFloat32, {1000, 1})}})["buckets"];
  const std::string json = ToJson({{"buckets", buckets}});
  EXPECT_THAT(Crosses(log), HasSubstr(json.substr(0, json.size() - 1)));
}

TEST_F(CsvExample, ABrokenRowIsRefusedByItsNumber) {
  for (const std::string row : {"x,y", "x,y,z,w", "x,\"y,z", "x,\"y\"y,z"}) {
    const std::string log = "a,b,c\nx,y,z\n" + row + "\n";
    EXPECT_THAT(Crosses(log), HasSubstr("refused: log.csv: line 3: "));
    EXPECT_THAT(Scores(log), HasSubstr("refused: log.csv: row 3: "));
  }
  EXPECT_THAT(Crosses("a;b;c\n"), HasSubstr("expected one column a, in the header ['a;b;c']"));
}

}  // namespace
}  // namespace sporadic::test
