#include <fmt/format.h>

#include "commands.h"

namespace sporadic::cli {
namespace {

std::string TypeOfWhole(const AnyTensor& tensor) {
  const auto sparse = [&](const auto& parts) {
    Shape shape;
    for (int64_t i = 0; i < parts.dense_shape.size(); ++i) {
      shape.push_back(parts.dense_shape.integer(i));
    }
    return fmt::format("{} {}{}", ToString(static_cast<Layout>(tensor.index())),
                       ToString(parts.values.dtype()), ToString(shape));
  };
  if (const auto* coo = std::get_if<CooTensor>(&tensor)) return sparse(*coo);
  if (const auto* csr = std::get_if<CsrTensor>(&tensor)) return sparse(*csr);
  const auto& dense = std::get<Tensor>(tensor);
  return ToString(dense.dtype()) + ToString(dense.shape());
}

}  // namespace

int Convert(const Arguments& arguments) {
  const Conversion& conversion = arguments.conversion;
  PartialSpec spec;
  if (conversion.layout) spec.layout = ParseLayout(*conversion.layout);
  if (conversion.dtype) spec.dtype = ParseDType(*conversion.dtype);
  if (!conversion.shape.empty()) spec.shape = Shape(conversion.shape);
  const AnyTensor tensor = ReadTensorAs(conversion.from, spec, arguments.limits);
  WriteTensor(conversion.to, tensor);

  // Not every format states a layout, a dtype and a rank, so this shows what was kept.
  const std::string written = TypeOfWhole(tensor);
  const std::string kept = TypeOfWhole(ReadTensor(conversion.to));
  fmt::print("{}: {}{}\n", conversion.to, written,
             kept == written ? "" : ", which is read as " + kept + " unless it is declared");
  return 0;
}

}  // namespace sporadic::cli
