#pragma once

#include <string_view>
#include <vector>

#include "support/recorded.h"

namespace sporadic::test {

/// Changes calls as some bytes say. Once they run out, each choice is the first.
class Mutator {
 public:
  explicit Mutator(std::string_view bytes) : bytes_(bytes) {}

  /// Below `count`, which is positive.
  size_t Choose(size_t count);
  /// One of `calls`, with a few changes to its elements, shapes, dtypes, lists and attributes.
  RecordedCall Mutate(const std::vector<RecordedCall>& calls);

 private:
  template <class Range>
  auto& OneOf(Range& range) {
    return range[Choose(std::size(range))];
  }
  int64_t NumberNear(int64_t old);
  double Real();
  std::string Text();
  void ChangeElement(Tensor& tensor);
  void ChangeShape(Tensor& tensor);
  void ChangeAttr(Attr& attr);

  std::string_view bytes_;
};

}  // namespace sporadic::test
