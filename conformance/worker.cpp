#include "worker.h"

#include <poll.h>
#include <sporadic/internal/message.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <utility>

#ifdef __linux__
#include <sys/prctl.h>
#endif

namespace sporadic::kit {
namespace {

using Clock = std::chrono::steady_clock;

/// A message is one line. A peer that has gone shows when its answer is waited for.
void SendLine(int socket, const Json& message) {
  const std::string line = message.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
  for (size_t sent = 0; sent < line.size();) {
    const ssize_t count = send(socket, line.data() + sent, line.size() - sent, MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return;
    sent += std::max<ssize_t>(count, 0);
  }
}

/// Nothing if the peer has gone, or the deadline has passed.
std::optional<Json> ReceiveLine(int socket, Clock::time_point deadline) {
  std::string line;
  std::array<char, 1 << 14> buffer{};
  while (!line.ends_with('\n')) {
    if (Clock::now() >= deadline) return std::nullopt;
    pollfd readable{socket, POLLIN, 0};
    if (poll(&readable, 1, /*milliseconds=*/50) <= 0) continue;
    const ssize_t count = read(socket, buffer.data(), buffer.size());
    if (count == 0 || (count < 0 && errno != EINTR)) return std::nullopt;
    line.append(buffer.data(), std::max<ssize_t>(count, 0));
  }
  return Json::parse(line);
}

[[noreturn]] void ServeRequests(int socket, const Worker::Handler& handle) noexcept {
#ifdef __linux__
  prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
  const rlimit no_core_files{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_files);
  dup2(STDERR_FILENO, STDOUT_FILENO);  // What a kernel prints must not end up in the report.
  while (const std::optional<Json> request = ReceiveLine(socket, Clock::time_point::max())) {
    const Json answer = handle(*request);
    std::fflush(stdout);
    SendLine(socket, answer);
  }
  _exit(0);
}

}  // namespace

void Worker::Start() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    Fail(ErrorKind::kLimit, "cannot connect to a process for the cases: {}", std::strerror(errno));
  std::fflush(nullptr);  // Or a kernel that calls exit would write what is buffered once more.
  const pid_t process = fork();
  const int cause = errno;
  close(ends[process == 0 ? 0 : 1]);
  if (process == 0) ServeRequests(ends[1], handle_);
  if (process < 0) {
    close(ends[0]);
    Fail(ErrorKind::kLimit, "cannot start a process for the cases: {}", std::strerror(cause));
  }
  process_ = process;
  socket_ = ends[0];
}

int Worker::Stop() {
  if (!is_running()) return 0;
  close(std::exchange(socket_, -1));  // That ends a process which waits for a request.
  int status = 0;
  while (waitpid(process_, &status, 0) < 0 && errno == EINTR) continue;
  process_ = 0;
  return status;
}

Worker::Reply Worker::Ask(const Json& request, Seconds limit) {
  if (!is_running()) Start();
  const Clock::time_point deadline =
      Clock::now() + std::chrono::duration_cast<Clock::duration>(limit);
  SendLine(socket_, request);
  if (std::optional<Json> answer = ReceiveLine(socket_, deadline)) return {std::move(answer)};
  const bool has_hung = Clock::now() >= deadline;
  kill(process_, SIGKILL);  // One that is already ending keeps its own status.
  const int status = Stop();
  if (has_hung)
    return {.ending = fmt::format("it hung: no answer in {:.3g} s", limit.count()),
            .has_hung = true};
  if (WIFSIGNALED(status))
    return {.ending = fmt::format("it crashed: {}", strsignal(WTERMSIG(status)))};
  return {.ending =
              fmt::format("it crashed: the process exited with status {}", WEXITSTATUS(status))};
}

}  // namespace sporadic::kit
