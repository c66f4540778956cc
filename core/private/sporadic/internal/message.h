#pragma once

#include <sporadic/dtype.h>
#include <sporadic/error.h>
#include <sporadic/shape.h>

#include <fmt/format.h>

#include <functional>
#include <new>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// The wording of errors.

namespace sporadic {

template <class... Args>
[[noreturn]] void Fail(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...), kind);
}

/// Refuses bad input.
template <class... Args>
[[noreturn]] void Fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

/// Runs `action`, and starts the message of its failure with `place`: a string, or a function that
/// makes one only when needed. Whatever standard exception it throws becomes an `Error`.
template <class Place, class Action>
decltype(auto) Within(const Place& place, const Action& action) {
  const auto located = [&](std::string_view cause) {
    if constexpr (std::is_invocable_v<Place>) {
      return fmt::format("{}: {}", place(), cause);
    } else {
      return fmt::format("{}: {}", place, cause);
    }
  };
  try {
    return action();
  } catch (const DeferredError&) {
    throw;
  } catch (const Error& error) {
    throw Error(located(error.what()), error.kind());
  } catch (const std::bad_alloc&) {
    throw Error(located("out of memory"), ErrorKind::kLimit);
  } catch (const std::exception& error) {
    throw Error(located(error.what()), ErrorKind::kInternal);
  }
}

/// In double quotes, with what a terminal would not show escaped.
std::string Quote(std::string_view text);
/// As `Quote`, but shortened if long: for text that may be anything.
std::string Excerpt(std::string_view text);
/// "a, b or c".
std::string Alternatives(const std::vector<std::string>& words);

/// Refuses a `name` that is not among the `known` ones of its `kind`, suggesting a close one.
[[noreturn]] void FailUnknown(std::string_view kind, std::string_view name,
                              const std::vector<std::string>& known);
/// The place of `name` among them, or else that refusal.
size_t PlaceAmong(std::string_view kind, std::string_view name,
                  const std::vector<std::string>& known);

/// The names of `items`, for `FailUnknown`.
template <class Range, class Projection>
std::vector<std::string> NamesOf(const Range& items, Projection name_of) {
  std::vector<std::string> names;
  names.reserve(std::size(items));
  for (const auto& item : items) names.emplace_back(std::invoke(name_of, item));
  return names;
}

}  // namespace sporadic

/// Messages show each of our types by its `ToString`, which only argument-dependent lookup finds.
template <class T>
  requires requires(const T& value) { ToString(value); }
struct fmt::formatter<T> : fmt::formatter<std::string_view> {
  auto format(const T& value, fmt::format_context& context) const {
    return fmt::formatter<std::string_view>::format(ToString(value), context);
  }
};
