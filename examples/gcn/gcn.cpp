// The two-layer graph convolutional network of Kipf and Welling (2017). See training.h for its use.

#include "training.h"

using namespace sporadic;
using namespace sporadic::ops;

namespace {

constexpr int kHidden = 16;

/// D^-1/2 (A + I) D^-1/2. It depends on constants alone, so a session computes it only once.
CsrValue Propagation(const Problem& p) {
  const CsrValue adj =
      EdgesToCSR(p.edges, p.nodes, {.weights = p.edge_weights, .self_loops = true});
  const Value scale = Rsqrt(CSRReduceSum(adj));
  return CSRMul(CSRMul(adj, scale), Reshape(scale, {-1}));
}

Prediction Gcn(const Problem& p) {
  const CsrValue a = Propagation(p);
  const Value w1 = p.Weights("w1", p.words, kHidden, 1);
  const Value w2 = p.Weights("w2", kHidden, p.classes, 2);
  const Value hidden = ReLU(CSRMM(a, CSRMM(Dropout(p.features, p.dropout, {p.seed, 3}), w1)));
  const Value logits = CSRMM(a, MatMul(Dropout(hidden, p.dropout, {p.seed, 4}), w2));
  return {logits, ReduceSum(w1 * w1) * 2.5e-4, {w1, w2}};
}

}  // namespace

int main(int argc, char** argv) { return Main(Gcn, argc, argv); }
