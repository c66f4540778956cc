// Two hops of feature propagation over a triangle, and the mean of two of its nodes.

#include <sporadic/sporadic.h>

#include <iostream>

using namespace sporadic;

int main() try {
  FuncGraph graph;
  const CsrValue adj = graph.CsrInput("adj", DType::kFloat32);
  const Value x = graph.Input("x", DType::kFloat32, {kUnknown, 2});
  const Value h = ops::CSRMM(adj, ops::CSRMM(adj, x));
  graph.Output("mean", ops::SparseSegmentMean(h, {0, 1}, {0, 0}));  // Of rows 0 and 1.

  const Session session(graph);  // Compiles once; runs any number of times, from any thread.
  const CsrTensor triangle{.indptr = Tensor::Of<int>({0, 2, 4, 6}),
                           .indices = Tensor::Of<int>({1, 2, 0, 2, 0, 1}),
                           .values = Tensor::Of<float>({1, 1, 1, 1, 1, 1}),
                           .dense_shape = Tensor::Of<int>({3, 3})};
  const Tensor features = Tensor::Of<float>({1, 2, 1, 2, 3, 6}, {3, 2});
  const TensorMap result = session.Run({{"adj", triangle}, {"x", features}});
  std::cout << ToString(result["mean"]) << '\n';  // float32[1, 2] {6, 12}
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
