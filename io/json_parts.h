#pragma once

#include <sporadic/internal/json.h>
#include <sporadic/internal/message.h>
#include <sporadic/internal/parts.h>

#include <string>
#include <vector>

// A sparse value in JSON is an object of its parts, whether those are tensors, files or references.

namespace sporadic {

template <class ReadPart>
auto PartsFromJson(const Json& json, Layout layout, const ReadPart& read_part) {
  std::vector<std::string> keys = PartNames(layout);
  keys.emplace_back("layout");
  ExpectKeys(json, keys, "part");
  std::vector<decltype(read_part(json))> parts;
  for (const std::string& name : PartNames(layout)) {
    if (name == "batch_pointers" && !json.contains(name)) break;
    const Json& part = Member(json, name);
    parts.push_back(Within(name, [&] { return read_part(part); }));
  }
  return FromParts(layout, std::move(parts));
}

/// The members, without braces around them.
template <class Part, class WritePart>
std::string PartsToJson(const AnyLayout<Part>& whole, const WritePart& write_part) {
  std::vector<std::string> members;
  for (const Part& part : PartsOf(whole)) {
    members.push_back(
        fmt::format(R"("{}": {})", PartNames(LayoutOf(whole))[members.size()], write_part(part)));
  }
  return fmt::format("{}", fmt::join(members, ", "));
}

}  // namespace sporadic
