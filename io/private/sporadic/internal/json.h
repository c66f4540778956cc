#pragma once

#include <sporadic/primitive.h>
#include <sporadic/sparse.h>

#include <nlohmann/json.hpp>

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

// Strict JSON, and our values in it.

namespace sporadic {

using Json = nlohmann::ordered_json;

/// Keeps the order of keys. Refuses a repeated key, and nesting deeper than the limit.
Json ParseJson(std::string_view text);
Json ReadJson(const std::filesystem::path& path);

/// The value in a few words, for a message.
std::string Sketch(const Json& json);

// These refuse a value of another kind, calling it `what`.
const Json::object_t& AsObject(const Json& json, std::string_view what);
const Json::array_t& AsArray(const Json& json, std::string_view what);
const std::string& AsString(const Json& json, std::string_view what);
int64_t AsInteger(const Json& json, std::string_view what);

/// Refuses anything but an object whose keys are all `known`; `kind` is what to call a key.
void ExpectKeys(const Json& json, const std::vector<std::string>& known,
                std::string_view kind = "key");
/// Null if the object lacks it.
const Json* FindMember(const Json& object, std::string_view key);
const Json& Member(const Json& object, std::string_view key);

/// A JSON string. Refuses text that is not UTF-8.
std::string JsonString(std::string_view text);

Shape ShapeFromJson(const Json& json);
Tensor TensorFromJson(const Json& json);
/// Tensor JSON, or an object of parts, as it stands.
AnyTensor AnyTensorFromJson(const Json& json);
/// Whether this is an object of parts, and of which layout.
Layout LayoutOfJson(const Json& json);
std::string ToJson(const AnyTensor& tensor);

/// A body that refers to no file.
Body BodyFromJson(const Json& json);

using BodyReader = std::function<Body(const Json&)>;
using BodyWriter = std::function<std::string(const FuncGraph&)>;
Attrs AttrsFromJson(const Json& json, const Primitive& primitive,
                    const BodyReader& read_body = BodyFromJson);
std::string ToJson(const Attrs& attrs, const BodyWriter& write_body);

}  // namespace sporadic
