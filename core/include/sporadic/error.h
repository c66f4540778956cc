#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#define SPORADIC_API __attribute__((visibility("default")))

namespace sporadic {

/// Whose fault an error is, and so what a server should answer.
enum class ErrorKind : uint8_t {
  kBadInput,   ///< A wrong graph, file, value or option. The same call would fail again.
  kLimit,      ///< It needs more memory, disk or other room than it may have.
  kCancelled,  ///< The run was cancelled, or its deadline passed.
  kInternal,   ///< A fault of Sporadic, of a plugin or of the machine: no verdict on the input.
};

/// "bad_input", "limit", "cancelled" or "internal".
SPORADIC_API std::string ToString(ErrorKind kind);

/// Every refusal: of a graph, a file, a value or an allocation. The message names place and cause.
class SPORADIC_API Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, ErrorKind kind = ErrorKind::kBadInput)
      : runtime_error(message), kind_(kind) {}

  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

/// What a device has refused in work that was queued earlier. It names its own node.
class SPORADIC_API DeferredError : public Error {
 public:
  using Error::Error;
};

}  // namespace sporadic
