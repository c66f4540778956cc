#include "log.h"

#include <fmt/chrono.h>
#include <poll.h>
#include <unistd.h>

#include <ctime>
#include <mutex>

#include "json_writer.h"

namespace sporadic::serve {

void Log(std::string_view event, std::initializer_list<LogField> fields) {
  constexpr size_t kLongestField = 1000;
  std::string line =
      fmt::format(R"({{"time":"{:%FT%TZ}","event":"{}")", fmt::gmtime(std::time(nullptr)), event);
  for (const auto& [key, text] : fields) {
    // With its escapes too, a line stays so short that a pipe with room takes it whole.
    std::string shown = JsonString(text.substr(0, kLongestField));
    for (size_t length = kLongestField; shown.size() > kLongestField;) {
      shown = JsonString(text.substr(0, length /= 2) + "...");
    }
    line += fmt::format(R"(,"{}":{})", key, shown);
  }
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  pollfd out{.fd = STDERR_FILENO, .events = POLLOUT, .revents = 0};
  if (poll(&out, 1, 0) == 1) std::fputs((line + "}\n").c_str(), stderr);
}

void LogRefusal(std::string_view target, const Response& response) {
  constexpr int kMostInASecond = 10;
  static std::mutex mutex;
  static std::time_t second = 0;
  static int64_t count = 0;
  {
    const std::scoped_lock lock(mutex);
    if (const std::time_t now = std::time(nullptr); std::exchange(second, now) != now) count = 0;
    if (++count > kMostInASecond && response.status != kOwnFault) return;
  }
  const LogField status{"status", std::to_string(response.status)};
  const LogField path{"target", std::string(target.substr(0, target.find('?')))};
  // What is wrong with a request is for its client alone, as the message quotes its values.
  if (response.status < kOwnFault) return Log("refused", {status, path});
  Log("refused", {status, path, {"error", response.cause}});
}

}  // namespace sporadic::serve
