#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "ops/helpers.h"
#include "support/recorded.h"

namespace sporadic::test {
namespace {

/// A copy whose last byte comes right before a page that cannot be read. GCC's AddressSanitizer
/// does not see masked loads; the processor does.
Tensor BeforeUnreadablePage(const Tensor& tensor) {
  if (tensor.dtype() == DType::kString) return tensor;
  const int64_t page = sysconf(_SC_PAGESIZE);
  const int64_t readable = (tensor.byte_size() / page + 1) * page;
  void* const start = mmap(nullptr, readable + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  EXPECT_EQ(mprotect(start, readable, PROT_READ | PROT_WRITE), 0);
  const std::shared_ptr<void> pages(start, [=](void* all) { munmap(all, readable + page); });
  char* const data = static_cast<char*>(start) + readable - tensor.byte_size();
  std::copy_n(static_cast<const char*>(tensor.data()), tensor.byte_size(), data);
  return Tensor::Borrow(tensor.dtype(), data, tensor.shape(), pages);
}

TEST(Kernels, ReadNothingPastTheEndOfAnInput) {
  for (const PrimitivePtr primitive : AllPrimitives()) {
    for (const char* folder : {"conformance/cases", "conformance/cases/recorded"}) {
      for (const RecordedCall& call : ValidCalls(primitive, folder)) {
        const CallGraph built(primitive, call, [](size_t) { return Given::kInputOfItsShape; });
        TensorMap guarded;
        for (const auto& [name, tensor] : built.feeds)
          guarded.Add(name, BeforeUnreadablePage(std::get<Tensor>(tensor)));
        ForEachInstructionSet([&] {
          Session session(built.graph, {.device = "cpu", .threads = 1});
          const TensorMap state = session.state();
          const TensorMap expected = session.Run(built.feeds);
          session.SetState(state);
          EXPECT_TRUE(AreIdentical(session.Run(guarded), expected)) << call.name;
        });
      }
    }
  }
}

TEST(MatMul, ReadsNothingPastTheEndOfAnOperandOfAnyShape) {
  const auto ones = [](const Shape& shape) {
    return BeforeUnreadablePage(Tensor::Of(std::vector<float>(shape.size(), 1), shape));
  };
  std::vector<int64_t> sizes{97, 100, 193, 513, 516};
  for (int64_t size = 1; size < 36; ++size) sizes.push_back(size);
  for (const int64_t form : {0, 1, 2, 3}) {
    const bool transposes_a = form / 2 == 1;
    const bool transposes_b = form % 2 == 1;
    FuncGraph graph;
    graph.Output("y",
                 graph
                     .Apply(kPrimMatMul,
                            {graph.Input("a", DType::kFloat32), graph.Input("b", DType::kFloat32)},
                            {{"transpose_a", transposes_a}, {"transpose_b", transposes_b}})
                     .output());
    const Session session(graph, {.threads = 1});
    for (const int64_t m : sizes) {
      for (const int64_t n : sizes) {
        const Tensor y = session.Run({{"a", ones(transposes_a ? Shape{9, m} : Shape{m, 9})},
                                      {"b", ones(transposes_b ? Shape{n, 9} : Shape{9, n})}})["y"];
        ASSERT_EQ(std::ranges::count(y.values<float>(), 9), m * n) << m << " by " << n;
      }
    }
  }
}

}  // namespace
}  // namespace sporadic::test
