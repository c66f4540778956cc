#pragma once

#include <sporadic/primitive.h>

#include <string>
#include <vector>

// An operator's declaration, for people to read.

namespace sporadic::cli {

/// Whether it has a gradient rule, or is a composite from floats to floats.
bool IsDifferentiable(const Primitive& primitive);

std::string DeclarationText(PrimitivePtr primitive);
/// A Markdown page with an index, and a section for each operator.
std::string ReferencePage(const std::vector<PrimitivePtr>& primitives);

}  // namespace sporadic::cli
