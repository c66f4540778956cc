#pragma once

#include <sporadic/session.h>

#include <map>

#include "growth/form.h"

namespace sporadic::kit {

/// Those of the main input: the first that has a choice, and holds no indices.
DTypeSet MainDTypes(const Form& form);

class DTypeChooser {
 public:
  explicit DTypeChooser(const SessionOptions& tested) : tested_(&tested) {}

  /// A dtype for each part, such that the device has a kernel. Nothing if none is found.
  std::optional<std::vector<DType>> Choose(const Form& form, DType main, bool needs_int64,
                                           Random& random);

 private:
  bool HasKernel(const Form& form, const Recipe& recipe);

  const SessionOptions* tested_;
  std::map<std::pair<const Form*, std::vector<DType>>, bool> has_kernel_;
};

}  // namespace sporadic::kit
