#include <sporadic/internal/message.h>

#include <algorithm>
#include <cctype>

#include "judges/judges.h"

namespace sporadic::kit {
namespace {

using Names = std::vector<std::string>;

bool HasWord(std::string_view text, std::string_view word) {
  const auto is_in_word = [&](size_t i) {
    return i < text.size() &&
           (std::isalnum(static_cast<unsigned char>(text[i])) != 0 || text[i] == '_');
  };
  for (size_t at = text.find(word); at != text.npos; at = text.find(word, at + 1)) {
    if ((!is_in_word(at) || !is_in_word(at - 1)) && !is_in_word(at + word.size())) return true;
  }
  return false;
}

Names NamedIn(std::string_view message, Names names) {
  std::erase_if(names, [&](const std::string& name) {
    std::string capitalized = name;  // As at the start of a sentence.
    capitalized[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(name[0])));
    return !HasWord(message, name) && !HasWord(message, ": " + capitalized);
  });
  return names;
}

}  // namespace

void ExpectNamesTheFault(const Call& call, const Error& refusal, const Names& at_fault,
                         const SessionOptions& tested) {
  const Primitive& primitive = *call.primitive;
  const std::string_view message = refusal.what();
  if (refusal.kind() == ErrorKind::kInternal)
    Fail("{}; a refusal must be a sporadic::Error of the kind kBadInput", message);
  if (message.find(primitive.name) == std::string_view::npos)
    Fail("the refusal does not name the operator: {}", message);
  // A result may be too large through no one input, and a node within another names its own inputs.
  const bool is_inner = message.find("in its step") != std::string_view::npos ||
                        (primitive.runs_bodies && message.find("node \"", 1) != message.npos);
  if (at_fault.empty() && (refusal.kind() == ErrorKind::kLimit || is_inner)) return;
  if (tested.expand) return;

  Names wanted = at_fault;
  if (wanted.empty()) {
    for (const InputDef& def : primitive.inputs) {
      wanted.push_back(def.name);
      const std::string& group = def.member.group;
      if (!group.empty() && std::ranges::count(wanted, group) == 0) wanted.push_back(group);
    }
    for (const AttrDef& def : primitive.attrs) wanted.push_back(def.name);
    const std::optional<Error> oracles = AskOracle(call, tested.device).refusal;
    if (Names named = NamedIn(oracles ? oracles->what() : "", wanted); !named.empty())
      wanted = std::move(named);
  }
  if (NamedIn(message, wanted).empty())
    Fail("the refusal does not name {}: {}", Alternatives(wanted), message);
}

}  // namespace sporadic::kit
