#include "fuzz/mutator.h"

#include <array>
#include <cstring>
#include <limits>

namespace sporadic::test {
namespace {

constexpr int kMostChanges = 8;
constexpr int64_t kMostElements = 4096;

std::vector<std::string> StringsOf(const Tensor& tensor) {
  std::vector<std::string> strings(tensor.size());
  for (int64_t i = 0; i < tensor.size(); ++i) strings[i] = tensor.string(i);
  return strings;
}

/// The elements of `tensor`, repeated or cut off to fill `shape`.
Tensor Refilled(const Tensor& tensor, const Shape& shape) {
  Tensor result = Tensor::Zeros(tensor.dtype(), shape);
  if (tensor.size() == 0) return result;
  if (tensor.dtype() == DType::kString) {
    std::vector<std::string> strings = StringsOf(result);
    for (int64_t i = 0; i < result.size(); ++i) strings[i] = tensor.string(i % tensor.size());
    return Tensor::Of(strings, shape);
  }
  auto* const to = static_cast<std::byte*>(result.mutable_data());
  for (int64_t at = 0; at < result.byte_size(); at += tensor.byte_size())
    std::memcpy(to + at, tensor.data(), std::min(tensor.byte_size(), result.byte_size() - at));
  return result;
}

}  // namespace

size_t Mutator::Choose(size_t count) {
  size_t choice = 0;
  for (size_t range = 1; range < count && !bytes_.empty(); range *= 256) {
    choice += range * static_cast<uint8_t>(bytes_.front());
    bytes_.remove_prefix(1);
  }
  return choice % count;
}

int64_t Mutator::NumberNear(int64_t old) {
  const uint64_t step = Choose(9) - 4;
  switch (Choose(5)) {
    case 0: return static_cast<int64_t>(old + step);
    case 1: return static_cast<int64_t>(step);
    case 2: return static_cast<int64_t>(Choose(256));
    case 3: return static_cast<int64_t>((uint64_t{1} << Choose(64)) + step);
    default: return static_cast<int64_t>(step - (uint64_t{1} << Choose(64)));
  }
}

double Mutator::Real() {
  using Limits = std::numeric_limits<double>;
  constexpr std::array kReals{0.0,
                              -0.0,
                              0.5,
                              1.0,
                              -1.0,
                              1e-30,
                              6e4,
                              1e19,
                              -3e38,
                              Limits::max(),
                              Limits::denorm_min(),
                              Limits::infinity(),
                              -Limits::infinity(),
                              Limits::quiet_NaN()};
  return OneOf(kReals);
}

std::string Mutator::Text() {
  const std::string_view text = bytes_.substr(0, Choose(24));
  bytes_.remove_prefix(std::min(text.size(), bytes_.size()));
  return std::string(text);
}

void Mutator::ChangeElement(Tensor& tensor) {
  if (tensor.size() == 0) return;
  const size_t i = Choose(tensor.size());
  if (tensor.dtype() == DType::kString) {
    std::vector<std::string> strings = StringsOf(tensor);
    strings[i] = Text();
    tensor = Tensor::Of(strings, tensor.shape());
    return;
  }
  Dispatch<dtypes::kAll - DType::kString>(tensor.dtype(), [&]<class T>() {
    T& element = tensor.mutable_values<T>()[i];
    if constexpr (std::is_integral_v<T>) {
      element = static_cast<T>(NumberNear(static_cast<int64_t>(+element)));
    } else {
      element = T(Real());
    }
  });
}

void Mutator::ChangeShape(Tensor& tensor) {
  std::vector<int64_t> dims(tensor.shape().begin(), tensor.shape().end());
  const auto place = dims.begin() + static_cast<int64_t>(Choose(dims.size() + 1));
  const size_t how = Choose(4);
  if (how == 0 || place == dims.end()) {
    dims.insert(place, static_cast<int64_t>(Choose(3)));
  } else if (how == 1) {
    dims.erase(place);
  } else {
    *place = NumberNear(*place) & INT64_MAX;
  }
  // Beside a dim of 0, the others may be huge.
  if (const Shape shape(dims); shape.size() <= kMostElements) tensor = Refilled(tensor, shape);
}

void Mutator::ChangeAttr(Attr& attr) {
  const auto change = [&]<class T>(T& value) {
    if constexpr (std::is_same_v<T, bool>) value = !value;
    if constexpr (std::is_same_v<T, int64_t>) value = NumberNear(value);
    if constexpr (std::is_same_v<T, double>) value = Real();
    if constexpr (std::is_same_v<T, std::string>) value = Text();
  };
  const auto change_any = [&]<class T>(T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
      change(value);
    } else if constexpr (std::is_same_v<T, Body>) {
      return;  // The graph parser's fuzzer changes those.
    } else if (value.empty() || Choose(3) == 0) {
      value.resize(Choose(6));
    } else {
      change(OneOf(value));
    }
  };
  std::visit(change_any, attr);
}

RecordedCall Mutator::Mutate(const std::vector<RecordedCall>& calls) {
  RecordedCall call = OneOf(calls);
  for (int change = 0; change < kMostChanges && !bytes_.empty(); ++change) {
    const size_t index = Choose(call.inputs.size());
    std::vector<Tensor>& input = call.inputs[index];
    const size_t how = Choose(12);
    if (how == 0 || input.empty()) {
      input = OneOf(calls).inputs[index];
    } else if (how == 1) {
      const Attrs& others = OneOf(calls).attrs;
      for (const auto& [name, attr] : others) call.attrs[name] = attr;
    } else if (how <= 3 && !call.attrs.empty()) {
      ChangeAttr(
          std::next(call.attrs.begin(), static_cast<int64_t>(Choose(call.attrs.size())))->second);
    } else if (how == 4) {
      input.resize(Choose(5), Tensor(input.back()));
    } else if (how <= 7) {
      ChangeShape(OneOf(input));
    } else {
      ChangeElement(OneOf(input));
    }
  }
  return call;
}

}  // namespace sporadic::test
