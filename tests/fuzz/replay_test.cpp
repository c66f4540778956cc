#include <random>

#include "fuzz/targets.h"
#include "support/support.h"

namespace sporadic::test {
namespace {

TEST(Fuzzing, WhatItFoundStaysMended) {
  int replayed = 0;
  for (const auto& file :
       std::filesystem::recursive_directory_iterator(SourcePath("tests/fuzz/findings"))) {
    if (file.is_directory()) continue;
    EXPECT_EQ(Fuzz(file.path().parent_path().filename(), ReadFile(file)), "") << file;
    ++replayed;
  }
  EXPECT_GT(replayed, 0);
}

TEST(Fuzzing, EveryOperatorSurvivesSomeRandomChanges) {
  std::mt19937 random(1);
  for (const PrimitivePtr primitive : AllPrimitives()) {
    for (size_t length = 2; length < 40; ++length) {
      std::string bytes = primitive->name + "\n";
      for (size_t i = 0; i < length; ++i) bytes += static_cast<char>(random());
      ASSERT_EQ(FuzzOperator(bytes), "");
    }
  }
}

}  // namespace
}  // namespace sporadic::test
