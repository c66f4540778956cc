#include <sporadic/internal/message.h>
#include <sporadic/shape.h>

namespace sporadic {

Shape Shape::Unknown(int64_t rank) {
  if (rank < kUnknown) Fail("rank = {} is negative", rank);
  Shape shape;
  if (rank == kUnknown) shape.rank_ = kUnknown;
  for (int64_t axis = 0; axis < rank; ++axis) shape.push_back(kUnknown);
  return shape;
}

void Shape::RefuseAxis(int64_t axis) const { Fail("the shape {} has no axis {}", *this, axis); }

void Shape::Spill(int64_t dim) {
  if (!has_rank()) Fail("a shape of unknown rank cannot be extended");
  if (rank_ == kMaxRank) Fail(ErrorKind::kLimit, "a shape cannot have more than {} dims", kMaxRank);
  if (spilled_.empty()) spilled_.assign(local_.begin(), local_.end());
  spilled_.push_back(dim);
  ++rank_;
}

int64_t Shape::size() const {
  int64_t product = 1;
  bool is_negative = !has_rank();
  bool overflows = false;
  for (const int64_t dim : *this) {
    is_negative |= dim < 0;
    overflows |= __builtin_mul_overflow(product, dim, &product);
  }
  if (is_negative) Fail("the shape {} has a negative or unknown dim", *this);
  if (overflows && std::find(begin(), end(), 0) == end()) {
    Fail(ErrorKind::kLimit, "the shape {} has more elements than int64 can count", *this);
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
