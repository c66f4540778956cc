// A fusion: RowMax(splits, Abs(x)) in one pass, which never stores the magnitudes.

#include <sporadic/ops.h>
#include <sporadic/rewrite.h>

#include "row_max.h"

namespace example {
namespace {

/// Only the rule below names it, so it needs no `GVAR_DEF` and no cases.
const Primitive& RowMaxOfAbs() {
  static const Primitive definition = [] {
    Primitive fused = *kPrimRowMax;
    fused.name = "RowMaxOfAbs";
    return fused;
  }();
  return definition;
}
constexpr PrimitivePtr kPrimRowMaxOfAbs(RowMaxOfAbs);

void Launch(KernelContext& context) {
  FindRowMaxima(context, std::get<double>(context.node().attrs.at("empty_value")), true);
}

void Fuse(RewriteContext& context) {
  const Match maxima = context.result().Of(kPrimRowMax);
  const Match x = maxima[1].Of(kPrimAbs).Used(1)[0];
  if (!x) return;
  const std::vector<Argument> inputs{maxima[0].value(), x.value()};
  context.Replace(context.graph().Apply(kPrimRowMaxOfAbs, inputs, context.node().attrs).output());
}

const KernelRegistration kKernel(kPrimRowMaxOfAbs, "cpu", MakeKernel(Launch));
const RewriteRegistration kRule({"row max of abs", Stage::kFuse, "cpu", Fuse});

}  // namespace
}  // namespace example
