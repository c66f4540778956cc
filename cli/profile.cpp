#include "profile.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "summary.h"

namespace sporadic::cli {
namespace {

double Microseconds(std::chrono::nanoseconds time) {
  return std::chrono::duration<double, std::micro>(time).count();
}

}  // namespace

std::string ChromeTrace(const Profile& profile) {
  auto events = nlohmann::json::array();
  for (const NodeTiming& timing : profile) {
    events.push_back(
        {{"name", timing.node->name},
         {"cat", timing.node->primitive->name},
         {"ph", "X"},
         {"ts", Microseconds(timing.start)},
         {"dur", Microseconds(timing.duration)},
         {"pid", 0},
         {"tid", timing.lane},
         {"args", {{"op", timing.node->primitive->name}, {"device", timing.node->device}}}});
  }
  return nlohmann::json{{"traceEvents", events}}.dump() + "\n";
}

std::string TimeTable(Profile profile) {
  std::ranges::sort(profile, {}, [](const NodeTiming& timing) {
    return std::pair(-timing.duration, timing.node->id);
  });
  double total = 0;
  for (const NodeTiming& timing : profile) total += Microseconds(timing.duration);
  std::string table = fmt::format("{:>10} {:>6}  node\n", "ms", "share");
  for (const NodeTiming& timing : profile) {
    const double time = Microseconds(timing.duration);
    table += fmt::format("{:10.3f} {:5.1f}%  {} ({} on {})\n", time / 1000,
                         total > 0 ? 100 * time / total : 0, Printable(timing.node->name),
                         timing.node->primitive->name, timing.node->device);
  }
  return table;
}

}  // namespace sporadic::cli
