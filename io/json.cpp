#include <sporadic/internal/json.h>
#include <sporadic/internal/message.h>

#include <algorithm>
#include <set>

#include "file.h"
#include "formats/packing.h"
#include "limits_in_force.h"

namespace sporadic {
namespace {

/// The library's own builder lets a repeated key win, and takes quadratic time on a large object.
class Builder final : public nlohmann::json_sax<Json> {
 public:
  Json TakeDocument() { return std::move(open_[0].values[0]); }

  bool null() override { return Add(nullptr); }
  bool boolean(bool value) override { return Add(value); }
  /// Only numbers with a minus sign come here, so a zero was written -0.
  bool number_integer(int64_t value) override { return value == 0 ? Add(-0.0) : Add(value); }
  bool number_unsigned(uint64_t value) override { return Add(value); }
  bool number_float(double value, const std::string& /*text*/) override { return Add(value); }
  bool string(std::string& value) override { return Add(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_array(size_t /*size*/) override { return Open(); }
  bool start_object(size_t /*size*/) override { return Open(); }
  bool end_array() override { return Add(std::move(Close().values)); }

  bool key(std::string& name) override {
    if (!open_.back().seen.insert(name).second) {
      Fail("{}the key {} is repeated", Place(open_.size() - 1), Excerpt(name));
    }
    open_.back().keys.push_back(std::move(name));
    return true;
  }

  bool end_object() override {
    Container members = Close();
    Json::object_t object;
    object.reserve(members.keys.size());
    for (size_t i = 0; i < members.keys.size(); ++i) {
      object.emplace_back(std::move(members.keys[i]), std::move(members.values[i]));
    }
    return Add(std::move(object));
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    constexpr size_t kLongestCause = 200;  // It quotes the last token, which may be the whole file.
    const std::string_view message = error.what();
    Fail("{}{}", Place(open_.size()), message.substr(message.find("] ") + 2, kLongestCause));
  }

 private:
  struct Container {
    Json::array_t values;
    std::vector<std::string> keys;
    std::set<std::string> seen;  // Keys can be chosen to collide in a hash table.
  };

  bool Add(Json value) {
    open_.back().values.push_back(std::move(value));
    return true;
  }

  bool Open() {
    if (std::ssize(open_) > deepest_) {
      Fail(ErrorKind::kLimit, "JSON is nested deeper than {}", deepest_);
    }
    open_.emplace_back();
    return true;
  }

  Container Close() {
    Container closed = std::move(open_.back());
    open_.pop_back();
    return closed;
  }

  /// The JSON pointer through the first `depth` open containers, as the start of a message.
  std::string Place(size_t depth) const {
    std::string pointer;
    for (size_t i = 1; i < depth; ++i) {
      const Container& container = open_[i];
      pointer += "/" + (container.keys.empty() ? std::to_string(container.values.size())
                                               : container.keys.back());
    }
    return pointer.empty() ? "" : fmt::format("at {}: ", Excerpt(pointer));
  }

  int64_t deepest_ = LimitsInForce::Current().json_depth;
  std::vector<Container> open_{1};  // The first holds the document.
};

}  // namespace

Json ParseJson(std::string_view text) {
  // The parser would take a zero byte for the end of the text.
  if (const size_t at = text.find('\0'); at != std::string_view::npos) {
    Fail("byte {} is zero, which JSON in UTF-8 never holds", at);
  }
  Builder builder;
  Json::sax_parse(text, &builder);
  return builder.TakeDocument();
}

Json ReadJson(const std::filesystem::path& path) {
  return ParseJson(ReadText(*Unpack(OpenFile(path), path)));
}

std::string Sketch(const Json& json) {
  if (json.is_structured()) return fmt::format("an {}", json.type_name());
  return json.is_string() ? Excerpt(json.get_ref<const std::string&>()) : json.dump();
}

const Json::object_t& AsObject(const Json& json, std::string_view what) {
  if (!json.is_object()) Fail("{} is {}; expected an object", what, Sketch(json));
  return json.get_ref<const Json::object_t&>();
}

const Json::array_t& AsArray(const Json& json, std::string_view what) {
  if (!json.is_array()) Fail("{} is {}; expected an array", what, Sketch(json));
  return json.get_ref<const Json::array_t&>();
}

const std::string& AsString(const Json& json, std::string_view what) {
  if (!json.is_string()) Fail("{} is {}; expected a string", what, Sketch(json));
  return json.get_ref<const std::string&>();
}

int64_t AsInteger(const Json& json, std::string_view what) {
  if (!json.is_number_integer() ||
      (json.is_number_unsigned() && json.get<uint64_t>() > INT64_MAX)) {
    Fail("{} is {}; expected an integer of 64 bits", what, Sketch(json));
  }
  return json.get<int64_t>();
}

void ExpectKeys(const Json& json, const std::vector<std::string>& known, std::string_view kind) {
  if (!json.is_object()) Fail("got {}; expected an object", Sketch(json));
  for (const auto& [key, value] : json.get_ref<const Json::object_t&>()) {
    if (std::ranges::find(known, key) == known.end()) FailUnknown(kind, key, known);
  }
}

const Json* FindMember(const Json& object, std::string_view key) {
  const auto found = object.find(key);
  return found == object.end() ? nullptr : &*found;
}

const Json& Member(const Json& object, std::string_view key) {
  const Json* member = FindMember(object, key);
  if (member == nullptr) Fail("{} is missing", Quote(key));
  return *member;
}

std::string JsonString(std::string_view text) {
  try {
    return Json(text).dump();
  } catch (const Json::type_error&) {
    Fail("{} is not UTF-8, so JSON cannot hold it", Excerpt(text));
  }
}

}  // namespace sporadic
