#include "declaration.h"

#include <sporadic/kernel.h>

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <sstream>

namespace sporadic::cli {
namespace {

struct Row {
  std::string_view kind;
  std::string name;
  std::string text;
};

/// Such as "; indices of the COO x1". Nothing for a tensor on its own.
std::string Membership(const GroupPart& member) {
  if (member.group.empty()) return "";
  const std::string_view kind = member.kind == GroupKind::kCoo   ? "COO"
                                : member.kind == GroupKind::kCsr ? "CSR"
                                                                 : "ragged";
  return fmt::format("; {} of the {} {}", member.part, kind, member.group);
}

std::vector<Row> SignatureOf(const Primitive& primitive) {
  std::map<std::string_view, DTypeSet> variables;
  const auto type_of = [&](const auto& def) {
    if (!def.type.variable.empty()) variables.emplace(def.type.variable, def.type.allowed);
    return (def.list ? "list of " : "") + (def.type.variable.empty()
                                               ? ToString(def.type.allowed)
                                               : std::string(def.type.variable));
  };
  std::vector<Row> rows;
  rows.reserve(primitive.inputs.size() + primitive.outputs.size());
  for (const InputDef& def : primitive.inputs) {
    rows.push_back({def.resource ? "variable" : "input", def.name,
                    type_of(def) + ", " + ToString(def.rank) + (def.optional ? ", optional" : "") +
                        Membership(def.member)});
  }
  for (const OutputDef& def : primitive.outputs)
    rows.push_back({"output", def.name, type_of(def) + Membership(def.member)});
  for (const AttrDef& def : primitive.attrs) {
    const std::string absent = def.optional ? "optional" : "required";
    rows.push_back(
        {"attribute", def.name,
         ToString(def.type) + ", " +
             (def.default_value ? "by default " + ToString(*def.default_value) : absent)});
  }
  for (const auto& [name, allowed] : variables)
    rows.push_back({"where", std::string(name), ToString(allowed)});
  return rows;
}

/// In lines of up to 100 characters, followed by a blank one. Nothing for no text.
std::string Paragraph(const std::string& text) {
  constexpr size_t kWidth = 100;
  std::string lines;
  size_t line_start = 0;
  std::istringstream words(text);
  for (std::string word; words >> word; lines += word) {
    if (lines.empty()) continue;
    const bool fits = lines.size() - line_start + word.size() < kWidth;
    lines += fits ? ' ' : '\n';
    if (!fits) line_start = lines.size();
  }
  return lines.empty() ? lines : lines + "\n\n";
}

std::string Composition(const Primitive& primitive) {
  if (primitive.expand == nullptr) return "";
  const bool inherits = primitive.gradient == nullptr && IsDifferentiable(primitive);
  return fmt::format("It is a composite of other operators, which runs on every device{}.",
                     inherits ? " and has the gradient of its expansion" : "");
}

std::string Prose(const Primitive& primitive) {
  return Paragraph(primitive.details) + Paragraph(Composition(primitive)) +
         Paragraph(primitive.differences.empty() ? "" : "Differences: " + primitive.differences) +
         Paragraph(primitive.no_gradient.empty()
                       ? ""
                       : "It has no gradient, as " + primitive.no_gradient + ".");
}

std::string Traits(const Primitive& primitive) {
  return std::string(primitive.stateful ? " Stateful." : "") +
         (IsDifferentiable(primitive) ? " Differentiable." : "");
}

std::string KernelsOf(PrimitivePtr primitive) {
  std::vector<std::string> devices = DevicesOf(primitive);
  std::ranges::replace(devices, std::string(kAnyDevice), std::string("every device"));
  return devices.empty() ? primitive->expand != nullptr ? "those of its expansion" : "none"
                         : fmt::format("{}", fmt::join(devices, ", "));
}

/// Summaries are plain text, in which a product has an asterisk.
std::string EscapedForMarkdown(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (letter == '*' || letter == '|') escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

}  // namespace

bool IsDifferentiable(const Primitive& primitive) {
  if (primitive.gradient != nullptr) return true;
  const auto may_be_float = [](const auto& port) {
    return port.type.allowed.contains(DType::kFloat32);
  };
  return primitive.expand != nullptr && primitive.no_gradient.empty() &&
         std::ranges::any_of(primitive.inputs, may_be_float) &&
         std::ranges::any_of(primitive.outputs, may_be_float);
}

std::string DeclarationText(PrimitivePtr primitive) {
  const std::vector<Row> rows = SignatureOf(*primitive);
  size_t width = 0;
  for (const Row& row : rows) width = std::max(width, row.name.size());
  std::string text = fmt::format("{}: {}{}\n\n{}", primitive->name, primitive->summary,
                                 Traits(*primitive), Prose(*primitive));
  for (const Row& row : rows)
    text += fmt::format("  {:<10} {:<{}}  {}\n", row.kind, row.name, width, row.text);
  return text + fmt::format("\nKernels: {}\n", KernelsOf(primitive));
}

std::string ReferencePage(const std::vector<PrimitivePtr>& primitives) {
  std::string page =
      "# Operator reference\n\n"
      "`sporadic ops --markdown` generates this page. [Operators](operators.md) has the layouts, "
      "and\n"
      "the rules that all operators share.\n\n"
      "| Operator | Result |\n| --- | --- |\n";
  for (const PrimitivePtr primitive : primitives) {
    std::string anchor = primitive->name;
    for (char& letter : anchor) letter = std::tolower(letter, std::locale::classic());
    page += fmt::format("| [{}](#{}) | {} |\n", primitive->name, anchor,
                        EscapedForMarkdown(primitive->summary));
  }
  for (const PrimitivePtr primitive : primitives) {
    page += fmt::format("\n## {}\n\n{}{}| | Name | Type |\n| --- | --- | --- |\n", primitive->name,
                        Paragraph(EscapedForMarkdown(primitive->summary) + Traits(*primitive)),
                        Prose(*primitive));
    for (const Row& row : SignatureOf(*primitive))
      page += fmt::format("| {} | `{}` | {} |\n", row.kind, row.name, row.text);
  }
  return page;
}

}  // namespace sporadic::cli
