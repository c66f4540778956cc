#include "random_stream.h"

#include <sporadic/internal/training_state.h>

#include <random>

namespace sporadic {

Tensor NewRandomStream(const Attrs& attrs) {
  std::vector<int64_t> stream{std::get<int64_t>(attrs.at("seed")),
                              std::get<int64_t>(attrs.at("seed2")), 0};
  if (stream[0] == 0 && stream[1] == 0) {
    std::random_device entropy;
    std::uniform_int_distribution<int64_t> any(INT64_MIN, INT64_MAX);
    stream = {any(entropy), any(entropy), 0};
  }
  return Tensor::Of(stream);
}

bool CanBeRandomStream(const AnyTensor& value) {
  const auto* stream = std::get_if<Tensor>(&value);
  return stream != nullptr && stream->dtype() == DType::kInt64 && stream->shape() == Shape{3};
}

}  // namespace sporadic
