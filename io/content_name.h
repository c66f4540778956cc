#pragma once

#include <sporadic/sparse.h>

#include <string>
#include <string_view>

// A save names each tensor file for its contents: STEM.NUMBER-HASH.npy, or .json for strings. So no
// save changes what another graph's file holds, and a load can tell damage.

namespace sporadic {

std::string HashOf(const Tensor& tensor);
std::string ContentName(std::string_view stem, size_t number, const Tensor& tensor);
/// If `name` is of that form, refuses other `contents` than those it was made for.
/// `declared` is the dtype that the graph asks for.
void ExpectNamedContents(std::string_view name, const AnyTensor& contents, DType declared);

}  // namespace sporadic
