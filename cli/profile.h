#pragma once

#include <sporadic/session.h>

#include <string>

namespace sporadic::cli {

/// In the Trace Event Format, which chrome://tracing and Perfetto open.
std::string ChromeTrace(const Profile& profile);
/// The nodes, slowest first.
std::string TimeTable(Profile profile);

}  // namespace sporadic::cli
