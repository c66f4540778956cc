#include <sporadic/internal/message.h>
#include <sporadic/internal/quantized.h>

#include "compiler.h"
#include "passes/passes.h"

namespace sporadic {

Quantized Quantize(const FuncGraph& graph, int bits) {
  if (bits != 4 && bits != 8 && bits != 16) Fail("bits = {}; expected 4, 8 or 16", bits);
  const ThreadPool threads(0);
  FuncGraph plain = Compiler({}, threads, Watch::Never()).Simplify(graph);
  // An idiom could no longer be raised once its table has changed.
  RaiseForAnyDevice(plain);
  return QuantizeTables(plain, bits);
}

}  // namespace sporadic
