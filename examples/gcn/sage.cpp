// Two layers of GraphSAGE (Hamilton et al., 2017), on all neighbours. See training.h for its use.

#include "training.h"

using namespace sporadic;
using namespace sporadic::ops;

namespace {

constexpr int kHidden = 16;

Value Sage(const CsrValue& adj, Value x, Value own, Value others) {
  return MatMul(x, own) + SpMM(adj, MatMul(x, others), Aggregation::kMean);
}

Prediction GraphSage(const Problem& p) {
  const CsrValue adj = EdgesToCSR(p.edges, p.nodes, {.transpose = true});
  const std::vector w{
      p.Weights("own1", p.words, kHidden, 1), p.Weights("others1", p.words, kHidden, 2),
      p.Weights("own2", kHidden, p.classes, 3), p.Weights("others2", kHidden, p.classes, 4)};
  const Value x = CSRSparseMatrixToDense(Dropout(p.features, p.dropout, {p.seed, 5}));
  const Value hidden = Dropout(ReLU(Sage(adj, x, w[0], w[1])), p.dropout, {p.seed, 6});
  return {Sage(adj, hidden, w[2], w[3]), ReduceSum(w[0] * w[0] + w[1] * w[1]) * 2.5e-4, w};
}

}  // namespace

int main(int argc, char** argv) { return Main(GraphSage, argc, argv); }
