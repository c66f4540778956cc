#include <sys/wait.h>

#include <algorithm>
#include <cstdlib>
#include <random>
#include <regex>

#include "support/support.h"

namespace sporadic::test {
namespace {

class TrainingExample : public ::testing::Test {
 protected:
  /// Runs in the scratch folder, and returns the exit status.
  int Call(const std::string& program, const std::string& arguments) {
    const std::string command =
        "cd '" + folder.path().string() + "' && '" + program + "' " + arguments + " >output 2>&1";
    const int status = std::system(command.c_str());
    output = ReadFile(folder / "output");
    return WEXITSTATUS(status);
  }

  /// Each number that the output has after `words`.
  std::vector<double> NumbersAfter(const std::string& words) const {
    const std::regex pattern(words + " ([0-9.]+)");
    std::vector<double> numbers;
    for (std::sregex_iterator match(output.begin(), output.end(), pattern), end; match != end;
         ++match)
      numbers.push_back(std::stod((*match)[1]));
    return numbers;
  }

  int64_t Below(int64_t limit) { return static_cast<int64_t>(random() % limit); }

  const ScratchFolder folder;
  std::mt19937 random{1};
  std::string output;
};

/// Node n has the class n % 3. Its neighbours share it, but its one word does so only half the time
/// beyond chance: without the edges, no model gets more than two thirds right.
class Gcn : public TrainingExample {
 protected:
  static constexpr int64_t kNodes = 300;
  static constexpr int64_t kClasses = 3;
  static constexpr int64_t kWords = 6;

  Gcn() {
    std::vector<float> edges(kNodes * kNodes);
    std::vector<float> words(kNodes * kWords);
    std::vector<int64_t> labels;
    std::array<std::vector<int64_t>, 3> splits;
    for (int64_t node = 0; node < kNodes; ++node) {
      const auto alike = [&](int64_t limit) {
        return Below(limit / kClasses) * kClasses + node % kClasses;
      };
      for (const int64_t other : {alike(kNodes), alike(kNodes), alike(kNodes)})
        edges[node * kNodes + other] = edges[other * kNodes + node] = 1;
      words[node * kWords + (Below(2) == 0 ? alike(kWords) : Below(kWords))] = 1;
      labels.push_back(node % kClasses);
      splits[node * 3 / kNodes].push_back(node);
    }
    const TensorSpec sparse{.layout = Layout::kCoo};
    WriteTensor(folder / "adjacency.mtx",
                ConvertTensor(Tensor::Of(edges, {kNodes, kNodes}), sparse));
    WriteTensor(folder / "features.mtx",
                ConvertTensor(Tensor::Of(words, {kNodes, kWords}), sparse));
    WriteTensor(folder / "labels.npy", Tensor::Of(labels));
    WriteTensor(folder / "train.npy", Tensor::Of(splits[0]));
    WriteTensor(folder / "val.npy", Tensor::Of(splits[1]));
    WriteTensor(folder / "test.npy", Tensor::Of(splits[2]));
  }
};

TEST_F(Gcn, LearnsFromTheEdges) {
  ASSERT_EQ(Call(SPORADIC_GCN, "."), 0) << output;
  EXPECT_EQ(NumbersAfter("validation accuracy").size(), 25);
  EXPECT_THAT(NumbersAfter("over 5 seeds:"), ::testing::ElementsAre(::testing::Gt(90))) << output;
}

TEST_F(Gcn, AndSoDoesGraphSage) {
  ASSERT_EQ(Call(SPORADIC_SAGE, "."), 0) << output;
  EXPECT_THAT(NumbersAfter("over 5 seeds:"), ::testing::ElementsAre(::testing::Gt(90))) << output;
}

TEST_F(Gcn, NamesAMissingFileAndABadNode) {
  EXPECT_EQ(Call(SPORADIC_GCN, "nowhere"), 1);
  EXPECT_THAT(output, HasSubstr("nowhere/adjacency.mtx"));
  WriteTensor(folder / "train.npy", Tensor::Of<int64_t>({0, kNodes}));
  EXPECT_EQ(Call(SPORADIC_GCN, "."), 1);
  EXPECT_THAT(output, HasSubstr("= 300 is outside [0, 300)"));
}

/// Its text dwells on one topic for 30 words at a time. A topic is eight words with one initial.
class Word2vec : public TrainingExample {
 protected:
  Word2vec() {
    std::string text;
    for (int passage = 0; passage < 200; ++passage) {
      const auto initial = static_cast<char>('A' + Below(6));
      for (int word = 0; word < 30; ++word)
        text += {initial, static_cast<char>('a' + Below(8)), ',', ' '};
    }
    create_directory(folder / "texts");
    folder.Write("texts/topics.txt", text);
  }
};

TEST_F(Word2vec, LowersItsLossAndFindsTheWordsOfATopic) {
  ASSERT_EQ(Call(SPORADIC_WORD2VEC, "texts ab fc"), 0) << output;
  const std::vector<double> losses = NumbersAfter("loss");
  ASSERT_EQ(losses.size(), 10);
  EXPECT_LT(losses.back(), 0.9 * losses.front()) << output;
  EXPECT_THAT(output, ::testing::ContainsRegex("\nab:( a[a-h]){6}\nfc:( f[a-h]){6}\n"));
}

TEST_F(Word2vec, RefusesAMissingTextAnEmptyOneAndAnUnknownWord) {
  folder.Write("empty.txt", "");
  for (const auto& [arguments, words] : {std::pair("nowhere.txt", "nowhere.txt cannot be read"),
                                         {"empty.txt", "empty.txt repeats too few words"},
                                         {"texts/topics.txt zz", R"("zz" is rare in the text)"}}) {
    EXPECT_EQ(Call(SPORADIC_WORD2VEC, arguments), 1);
    EXPECT_THAT(output, HasSubstr(words));
  }
}

}  // namespace
}  // namespace sporadic::test
