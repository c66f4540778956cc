#pragma once

#include <sporadic/internal/prepared.h>
#include "algorithms/counted.h"
#include "algorithms/row_gather.h"
#include "algorithms/sliced_matrix.h"
#include "unified/steps.h"

namespace sporadic::cpu {

/// The sparse side of a node's product with a dense matrix, and the chain after that.
class SparseFactor {
 public:
  /// The matrix is made of the inputs `parts`.
  void Init(const CNode& node, std::initializer_list<size_t> parts) {
    is_constant_ = AreConstant(node, parts);
    chain_ = Chain(node);
  }

  /// Gives the output. `read()` checks the parts and gives their `SparseRows`; for a constant
  /// matrix that happens once.
  template <class Read>
  void Multiply(KernelContext& context, const Read& read, const Tensor& dense) const {
    Tensor& product = context.AllocateOutput(0);
    if (!is_constant_ || product.size() == 0)
      return MultiplyByRows(context, read(), dense, product);
    if (dense.dim(1) == 1 && SlicedMatrix::Suits(dense.dtype(), dense.dim(0))) {
      sliced_.Get([&] { return Slice(context, read(), dense); }).Multiply(context, dense, product);
      return ChainRun(chain_, context, product).Apply(0, product.size());
    }
    const Kept& kept = kept_.Get([&] { return Keep(context, read(), dense); });
    MultiplyByRows(context, {Pointers(kept.pointers), {"indices", kept.columns}, kept.values},
                   dense, product);
  }

 private:
  /// With columns as narrow as they can be.
  struct Kept {
    CountedVector<int64_t> pointers;
    Tensor columns;
    Tensor values;
  };

  void MultiplyByRows(KernelContext& context, const SparseRows& matrix, const Tensor& dense,
                      Tensor& product) const;
  static SlicedMatrix Slice(KernelContext& context, const SparseRows& matrix, const Tensor& dense);
  static Kept Keep(KernelContext& context, const SparseRows& matrix, const Tensor& dense);

  bool is_constant_ = false;
  Chain chain_;
  Prepared<SlicedMatrix> sliced_;
  Prepared<Kept> kept_;
};

}  // namespace sporadic::cpu
