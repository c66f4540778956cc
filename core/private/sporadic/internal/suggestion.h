#pragma once

#include <sporadic/error.h>

#include <string>
#include <string_view>
#include <vector>

// What a name that is not known may have meant.

namespace sporadic {

/// Such as `; did you mean "x"?`. Empty unless a `known` name is close, or a synonym.
std::string Suggestion(std::string_view name, const std::vector<std::string>& known);

/// The message of `FailUnknown`. Without a suggestion it lists the known names, if they are few.
SPORADIC_API std::string UnknownName(std::string_view kind, std::string_view name,
                                     const std::vector<std::string>& known);

}  // namespace sporadic
