#pragma once

#include <stdexcept>

#define SPORADIC_API __attribute__((visibility("default")))

namespace sporadic {

/// Every refusal: of a graph, a file, a value or an allocation. The message names place and cause.
class SPORADIC_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What a device has refused in work that was queued earlier. It names its own node.
class SPORADIC_API DeferredError : public Error {
 public:
  using Error::Error;
};

}  // namespace sporadic
