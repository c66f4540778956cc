#pragma once

#include "growth/form.h"

namespace sporadic::kit {

/// Whether, in so many small calls of the form, reversing every dim of the inputs reverses every
/// dim of the results. An operator that does so in those should do so at any size.
bool IsSymmetric(const Form& form, int samples, const std::string& device);

}  // namespace sporadic::kit
