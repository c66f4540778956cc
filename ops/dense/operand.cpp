#include "dense/operand.h"

#include <sporadic/internal/suggestion.h>

namespace sporadic {

Shape BroadcastShapes(const Shape& a, std::string_view a_is, const Shape& b,
                      std::string_view b_is) {
  if (!a.has_rank() || !b.has_rank()) return Shape::Unknown();
  Shape result = a.rank() < b.rank() ? b : a;
  const Shape& other = a.rank() < b.rank() ? a : b;
  for (int64_t d = 0; d < other.rank(); ++d) {
    int64_t& dim = result[result.rank() - other.rank() + d];
    if (other[d] == 1 || other[d] == dim) continue;
    if (dim == 1 || dim == kUnknown) {
      dim = other[d];
    } else if (other[d] != kUnknown) {
      Fail("{} ({}) and {} ({}) do not broadcast", a_is, a, b_is, b);
    }
  }
  return result;
}

Shape WithTrailingDims(Shape front, const Shape& shape, int64_t begin) {
  if (!front.has_rank() || !shape.has_rank()) return Shape::Unknown();
  for (int64_t d = begin; d < shape.rank(); ++d) front.push_back(shape[d]);
  return front;
}

DType DTypeAttr(const InferContext& context, const std::string& name, DTypeSet allowed) {
  const auto& given = context.attr<std::string>(name);
  std::vector<std::string> names;
  for (DTypeSet rest = allowed; rest.size() > 0; rest = rest - rest.first()) {
    if (names.emplace_back(ToString(rest.first())) == given) return rest.first();
  }
  Fail("{} is {}; expected {}{}", name, Excerpt(given), allowed, Suggestion(given, names));
}

}  // namespace sporadic
