#include <sporadic/internal/message.h>
#include <sporadic/shape.h>

namespace sporadic {

Shape Shape::Unknown(int64_t rank) {
  Shape shape;
  if (rank == kUnknown) shape.rank_ = kUnknown;
  for (int64_t axis = 0; axis < rank; ++axis) shape.push_back(kUnknown);
  return shape;
}

void Shape::push_back(int64_t dim) {
  if (!has_rank()) Fail("a shape of unknown rank cannot be extended");
  if (rank_ < std::ssize(local_)) {
    local_[rank_] = dim;
  } else {
    if (spilled_.empty()) spilled_.assign(local_.begin(), local_.end());
    spilled_.push_back(dim);
  }
  ++rank_;
}

int64_t Shape::size() const {
  if (!has_rank() || std::any_of(begin(), end(), [](int64_t dim) { return dim < 0; })) {
    Fail("the shape {} has a negative or unknown dim", *this);
  }
  if (std::find(begin(), end(), 0) != end()) return 0;
  int64_t product = 1;
  for (const int64_t dim : *this) {
    if (__builtin_mul_overflow(product, dim, &product)) {
      Fail("the shape {} has more elements than int64 can count", *this);
    }
  }
  return product;
}

bool Shape::Admits(const Shape& other) const {
  const auto admits = [](int64_t mine, int64_t theirs) {
    return mine == kUnknown || mine == theirs;
  };
  return !has_rank() || (rank_ == other.rank_ && std::equal(begin(), end(), other.begin(), admits));
}

std::string ToString(const Shape& shape) {
  if (!shape.has_rank()) return "[...]";
  std::vector<std::string> dims;
  for (const int64_t dim : shape) dims.push_back(dim == kUnknown ? "?" : std::to_string(dim));
  return fmt::format("[{}]", fmt::join(dims, ", "));
}

}  // namespace sporadic
