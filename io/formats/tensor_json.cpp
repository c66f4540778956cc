#include <sporadic/internal/json.h>
#include <sporadic/internal/message.h>
#include <sporadic/internal/parts.h>

#include <algorithm>
#include <array>

#include "file.h"
#include "formats/formats.h"
#include "json_parts.h"
#include "number.h"

namespace sporadic {
namespace {

Number NumberFromJson(const Json& json, DType dtype) {
  if (json.is_number_unsigned()) return json.get<uint64_t>();
  if (json.is_number_integer()) return json.get<int64_t>();
  if (json.is_number_float()) return FromDecimal(json.get<double>(), dtype);
  if (json.is_boolean() && dtype == DType::kBool) return ToNumber(json.get<bool>());
  if (json == "nan" || json == "inf" || json == "-inf") {
    return ParseNumber(json.get_ref<const std::string&>(), dtype);
  }
  Fail("got {}; expected {}", Sketch(json), dtype);
}

template <class T>
T ElementFromJson(const Json& json) {
  if constexpr (std::is_same_v<T, std::string>) {
    if (!json.is_object()) return AsString(json, "it");
    ExpectKeys(json, {"base64"});
    return DecodeBase64(AsString(Member(json, "base64"), "base64"));
  } else if constexpr (ComplexElement<T>) {
    if (!json.is_array() || json.size() != 2) Fail("got {}; expected [re, im]", Sketch(json));
    using Real = typename T::value_type;
    return {ElementFromJson<Real>(json[0]), ElementFromJson<Real>(json[1])};
  } else {
    return FromNumber<T>(NumberFromJson(json, DTypeOf<T>()));
  }
}

/// As the first array of each level has it.
Shape NestedShape(const Json& data, DType dtype) {
  Shape shape;
  for (const Json* level = &data; level->is_array(); level = &level->front()) {
    const bool is_pair =
        dtypes::kComplex.contains(dtype) && !level->empty() && !level->front().is_array();
    if (is_pair) break;
    shape.push_back(std::ssize(*level));
    if (level->empty()) break;
  }
  return shape;
}

std::vector<const Json*> Flatten(const Json& data, const Shape& shape) {
  std::vector<const Json*> level{&data};
  for (int64_t axis = 0; axis < shape.rank(); ++axis) {
    std::vector<const Json*> next;
    for (size_t i = 0; i < level.size(); ++i) {
      if (!level[i]->is_array() || std::ssize(*level[i]) != shape[axis]) {
        Fail("data{} is not an array of {}, as its neighbours are",
             PositionToString(Shape(std::span(shape.begin(), axis)), static_cast<int64_t>(i)),
             shape[axis]);
      }
      for (const Json& element : *level[i]) next.push_back(&element);
    }
    level = std::move(next);
  }
  return level;
}

Tensor DataFromJson(const Json& data, DType dtype) {
  const Shape shape = NestedShape(data, dtype);
  const std::vector<const Json*> elements = Flatten(data, shape);
  return Dispatch<dtypes::kAll>(dtype, [&]<class T>() {
    std::vector<T> values(elements.size());
    int64_t i = 0;
    Within([&] { return "data" + (shape.rank() > 0 ? PositionToString(shape, i) : ""); },
           [&] {
             for (; i < std::ssize(elements); ++i) values[i] = ElementFromJson<T>(*elements[i]);
           });
    return Tensor::Of(values, shape);
  });
}

template <class T>
void AppendJson(std::string& text, const T& element) {
  if constexpr (std::is_convertible_v<T, std::string_view>) {
    try {
      text += JsonString(element);
    } catch (const Error&) {
      text += fmt::format(R"({{"base64": "{}"}})", EncodeBase64(element));
    }
  } else if constexpr (std::is_same_v<T, bool>) {
    text += element ? "true" : "false";
  } else if constexpr (ComplexElement<T>) {
    AppendJson(text += '[', element.real());
    AppendJson(text += ", ", element.imag());
    text += ']';
  } else {
    const char* quote = std::isfinite(+element) ? "" : "\"";
    AppendElement(text += quote, element);
    text += quote;
  }
}

std::string DenseToJson(const Tensor& tensor) {
  std::string text =
      fmt::format(R"({{"dtype": "{}", "shape": {}, "data": [)", tensor.dtype(), tensor.shape());
  Dispatch<dtypes::kAll>(tensor.dtype(), [&]<class T>() {
    for (int64_t i = 0; i < tensor.size(); ++i) {
      if (i > 0) text += ", ";
      if constexpr (std::is_same_v<T, std::string>) {
        AppendJson(text, tensor.string(i));
      } else {
        AppendJson(text, tensor.values<T>()[i]);
      }
    }
  });
  return text += "]}";
}

template <class T>
std::vector<T> ListFromJson(const Json& json) {
  std::vector<T> list;
  for (const Json& element : AsArray(json, "it")) list.push_back(ElementFromJson<T>(element));
  return list;
}

Attr AttrFromJson(const Json& json, AttrType type, const BodyReader& read_body) {
  switch (type) {
    case AttrType::kBool:
      if (!json.is_boolean()) Fail("got {}; expected true or false", Sketch(json));
      return json.get<bool>();
    case AttrType::kInt: return ElementFromJson<int64_t>(json);
    case AttrType::kFloat: return ElementFromJson<double>(json);
    case AttrType::kString: return ElementFromJson<std::string>(json);
    case AttrType::kInts: return ListFromJson<int64_t>(json);
    case AttrType::kFloats: return ListFromJson<double>(json);
    case AttrType::kBody: return read_body(json);
    case AttrType::kStrings: break;
  }
  return ListFromJson<std::string>(json);
}

std::string AttrToJson(const Attr& attr, const BodyWriter& write_body) {
  std::string text;
  const auto append = [&]<class T>(const T& value) {
    if constexpr (std::is_same_v<T, Body>) {
      text = write_body(*value);
    } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
      AppendJson(text, value);
    } else {
      text += '[';
      for (size_t i = 0; i < value.size(); ++i) AppendJson(text += i > 0 ? ", " : "", value[i]);
      text += ']';
    }
  };
  std::visit(append, attr);
  return text;
}

}  // namespace

Shape ShapeFromJson(const Json& json) {
  Shape shape;
  for (const Json& dim : AsArray(json, "shape")) {
    shape.push_back(AsInteger(dim, "a dim of the shape"));
  }
  return shape;
}

Tensor TensorFromJson(const Json& json) {
  ExpectKeys(json, {"dtype", "shape", "data"});
  Tensor tensor =
      DataFromJson(Member(json, "data"), ParseDType(AsString(Member(json, "dtype"), "dtype")));
  const Json* stated = FindMember(json, "shape");
  if (stated == nullptr) return tensor;
  const Shape shape = ShapeFromJson(*stated);
  if (tensor.rank() > 1 && tensor.shape() != shape) {
    Fail("data is nested as {}, but shape is {}", tensor.shape(), shape);
  }
  return tensor.Reshape(shape);
}

Layout LayoutOfJson(const Json& json) {
  if (const Json* layout = FindMember(json, "layout"))
    return ParseLayout(AsString(*layout, "layout"));
  if (json.contains("indptr")) return Layout::kCsr;
  return json.contains("indices") || json.contains("dense_shape") ? Layout::kCoo : Layout::kDense;
}

AnyTensor AnyTensorFromJson(const Json& json) {
  const Layout layout = LayoutOfJson(json);
  return layout == Layout::kDense ? TensorFromJson(json)
                                  : PartsFromJson(json, layout, TensorFromJson);
}

std::string ToJson(const AnyTensor& tensor) {
  ExpectOnHost(tensor);
  if (const auto* dense = std::get_if<Tensor>(&tensor)) return DenseToJson(*dense);
  return fmt::format("{{{}}}", PartsToJson(tensor, DenseToJson));
}

Attrs AttrsFromJson(const Json& json, const Primitive& primitive, const BodyReader& read_body) {
  AsObject(json, "attrs");
  ExpectKeys(json, NamesOf(primitive.attrs, &AttrDef::name), "attribute");
  Attrs attrs;
  for (const AttrDef& def : primitive.attrs) {
    if (const Json* value = FindMember(json, def.name)) {
      attrs[def.name] = Within("attribute " + def.name,
                               [&] { return AttrFromJson(*value, def.type, read_body); });
    }
  }
  return attrs;
}

std::string ToJson(const Attrs& attrs, const BodyWriter& write_body) {
  const auto member = [&](const auto& attr) {
    return JsonString(attr.first) + ": " + AttrToJson(attr.second, write_body);
  };
  return fmt::format("{{{}}}", fmt::join(NamesOf(attrs, member), ", "));
}

constinit const TensorFormat kJsonFormat{
    .extension = ".json",
    .is_text = true,
    .read = [](Source& source, const TensorName&,
               const PartialSpec&) { return AnyTensorFromJson(ParseJson(ReadText(source))); },
    .write = [](const Sink& sink, const AnyTensor& tensor) { sink(ToJson(tensor) + "\n"); }};

}  // namespace sporadic
