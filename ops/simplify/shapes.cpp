#include <sporadic/ops/array.h>
#include <sporadic/rewrite.h>

#include <algorithm>

namespace sporadic {
namespace {

/// Puts a constant in the place of a shape that inference knows.
void FoldKnownShape(RewriteContext& context) {
  const Match measured = context.result().Of(kPrimTensorShape)[0];
  if (!measured || !measured.shape().is_known()) return;
  // A node keeps one reader, or it would be dropped along with its checks.
  const auto stays = [&](const CNode* reader) {
    return reader == nullptr || reader->primitive != kPrimTensorShape ||
           reader->id < context.node().id;
  };
  const AnfNode& source = *measured.value().node;
  if (source.as<CNode>() != nullptr && std::ranges::none_of(context.ReadersOf(source), stays))
    return;
  context.Replace(context.graph().Constant("", context.result().value().abstract().value));
}

const RewriteRegistration kKnownShapeRule({.name = "known shape", .apply = FoldKnownShape});

}  // namespace
}  // namespace sporadic
