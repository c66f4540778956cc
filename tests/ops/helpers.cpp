#include "ops/helpers.h"

#include <hwy/targets.h>

#include <algorithm>

namespace sporadic::test {

std::vector<DType> Members(DTypeSet set) {
  std::vector<DType> members;
  for (; set.size() > 0; set = set - set.first()) members.push_back(set.first());
  return members;
}

std::vector<Exact> RandomExact(std::mt19937& random, int64_t count, DType dtype) {
  const auto draw = [&] { return static_cast<double>(random() % 7) - 3; };
  std::vector<Exact> values(count);
  for (Exact& value : values) value = {draw(), dtypes::kComplex.contains(dtype) ? draw() : 0};
  return values;
}

Tensor Make(const std::vector<Exact>& values, DType dtype, const Shape& shape) {
  return Dispatch<dtypes::kAll>(dtype, [&]<class T>() {
    std::vector<T> elements(values.size());
    std::transform(values.begin(), values.end(), elements.begin(), [](Exact value) {
      if constexpr (std::is_same_v<T, std::string>) {
        const auto number = static_cast<uint64_t>(std::abs(value.real()));
        return number == 0 ? "" : std::to_string(number) + std::string(number % 19, '\xe9');
      } else if constexpr (std::is_same_v<T, bool>) {
        return static_cast<int64_t>(value.real()) % 3 != 0;
      } else if constexpr (std::is_integral_v<T>) {
        return static_cast<T>(static_cast<int64_t>(value.real()));
      } else if constexpr (dtypes::kComplex.contains(DTypeOf<T>())) {
        return static_cast<T>(value);
      } else {
        return static_cast<T>(value.real());
      }
    });
    return Tensor::Of(elements, shape);
  });
}

Tensor MakeIndices(const std::vector<int64_t>& values, DType dtype) {
  return dtype == DType::kInt64 ? Tensor::Of(values)
                                : Tensor::Of<int32_t>({values.begin(), values.end()});
}

Tensor RandomFloats(std::mt19937& random, const Shape& shape) {
  Tensor tensor = Tensor::Uninitialized(DType::kFloat32, shape);
  std::ranges::generate(tensor.mutable_values<float>(),
                        [&] { return static_cast<float>(random()) * 0x1p-32F; });
  return tensor;
}

std::vector<int64_t> RandomIndices(std::mt19937& random, int64_t count, int64_t limit) {
  std::vector<int64_t> indices(count);
  std::ranges::generate(indices, [&] { return random() % limit; });
  return indices;
}

std::vector<int64_t> SkewedRows(std::mt19937& random, int64_t rows, int64_t longest) {
  std::vector<int64_t> entries;
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t usual = random() % 3 == 0 ? 0 : (int64_t{1} << random() % 6) + row % 3;
    entries.insert(entries.end(), row == rows / 3 ? longest : usual, row);
  }
  return entries;
}

std::vector<int> FurtherThreadCounts() {
  return TestedDevice() == "gpu-emulated" ? std::vector<int>()
                                          : std::vector{2, 7};  // It has one thread.
}

Tensor RunOp(PrimitivePtr primitive, const std::vector<Tensor>& inputs, int threads) {
  FuncGraph graph;
  std::vector<Argument> arguments;
  TensorMap feeds;
  for (const Tensor& input : inputs) {
    const std::string& name = primitive->inputs[arguments.size()].name;
    Argument& argument = arguments.emplace_back();
    if (!input.defined()) continue;
    argument.push_back(graph.Input(name, input.dtype()));
    feeds.Add(name, input);
  }
  graph.Output("y", graph.Apply(primitive, arguments, {}, {"n"}).output());
  return Session(graph, TestedOptions(threads)).Run(feeds)["y"];
}

Tensor RunOpAtEveryThreadCount(PrimitivePtr primitive, const std::vector<Tensor>& inputs) {
  Tensor result = RunOp(primitive, inputs, 1);
  for (const int threads : FurtherThreadCounts())
    EXPECT_THAT(RunOp(primitive, inputs, threads), IsTensor(result)) << threads << " threads";
  return result;
}

void ForEachInstructionSet(const std::function<void()>& body) {
  if (TestedDevice() != "cpu") return body();
  const int64_t supported = hwy::SupportedTargets();
  for (const int64_t target :
       {HWY_AVX3, HWY_AVX2, HWY_SSE4, HWY_SSSE3, HWY_NEON, HWY_STATIC_TARGET}) {
    if ((supported & target) == 0) continue;
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    body();
  }
  hwy::SetSupportedTargetsForTest(0);
}

void ExpectCorruptionIsCaught(PrimitivePtr primitive, const std::vector<Tensor>& inputs,
                              const std::vector<size_t>& corrupted,
                              const std::function<bool(const std::vector<Tensor>&)>& is_valid) {
  constexpr int64_t kWrapsToOne = (int64_t{1} << 32) + 1;
  for (const size_t input : corrupted) {
    for (int64_t i = 0; i < inputs[input].size(); ++i) {
      for (const int64_t value :
           std::vector<int64_t>{INT64_MIN, -1, 0, 2, 3, 4, 9, kWrapsToOne, INT64_MAX}) {
        std::vector<Tensor> changed = inputs;
        changed[input].mutable_values<int64_t>()[i] = value;
        EXPECT_THAT(Refusal([&] { RunOp(primitive, changed); }),
                    ::testing::StartsWith(is_valid(changed) ? "(accepted)"
                                                            : R"(node "n" ()" + primitive->name))
            << primitive->inputs[input].name << "[" << i << "] = " << value;
      }
    }
  }
}

bool IsWithin(const Tensor& indices, int64_t limit) {
  return std::ranges::all_of(indices.values<int64_t>(),
                             [&](int64_t index) { return index >= 0 && index < limit; });
}

bool IsSorted(const Tensor& indices) { return std::ranges::is_sorted(indices.values<int64_t>()); }

}  // namespace sporadic::test
