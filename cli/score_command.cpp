#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

#include "commands.h"

namespace sporadic::cli {
namespace {

std::atomic<bool> is_interrupted = false;

/// So that Ctrl-C leaves no temporary file.
void CatchInterrupts() {
  struct sigaction action = {};
  action.sa_handler = [](int /*signal*/) {
    is_interrupted = true;
    alarm(1);  // A signal ends a wait for a pipe, which may begin only after this one.
  };
  sigaction(SIGALRM, &action, nullptr);
  action.sa_flags = SA_RESETHAND;
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
    // One that is ignored, as under nohup, stays so.
    if (std::signal(signal, SIG_IGN) != SIG_IGN) sigaction(signal, &action, nullptr);
  }
}

/// One line on a terminal, rewritten as the work goes on, and erased at its end.
class ProgressLine {
 public:
  ~ProgressLine() {
    if (is_shown_) std::fputs("\r\x1b[K", stderr);
  }

  void Show(int64_t rows, double share) {
    const auto now = std::chrono::steady_clock::now();
    if (!is_shown_ || now < next_) return;
    next_ = now + std::chrono::milliseconds(200);
    const std::chrono::duration<double> time = now - start_;
    fmt::print(stderr, "\r{}{} rows, {:.0f} a second\x1b[K",
               share > 0 ? fmt::format("{:.0f}%: ", 100 * share) : "", rows,
               static_cast<double>(rows) / time.count());
  }

 private:
  bool is_shown_ = isatty(STDERR_FILENO) != 0;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point next_ = start_;
};

}  // namespace

int Score(const Arguments& arguments) {
  const FuncGraph graph = ReadGivenGraph(arguments);
  serve::ExpectNoTraining(graph);
  SessionOptions alone = arguments.session;
  alone.threads = 1;  // The threads take a batch each.
  const Session session(graph, alone);

  ScoreOptions options = arguments.score;
  options.outputs = arguments.only;
  options.threads = arguments.session.threads;
  CatchInterrupts();
  int64_t rows = 0;
  try {
    ProgressLine line;
    options.progress = [&](int64_t done, double share) {
      if (is_interrupted) throw Error("interrupted", ErrorKind::kCancelled);
      line.Show(done, share);
    };
    const RunOptions stoppable{.is_interrupted = [] { return is_interrupted.load(); },
                               .outputs = arguments.only};
    rows = ScoreTable(
        graph, [&](const TensorMap& inputs) { return session.Run(inputs, stoppable); },
        arguments.table, arguments.result, options);
  } catch (const Error&) {
    if (is_interrupted) throw Error("interrupted; nothing was written");
    throw;
  }
  fmt::print("{}: {} row{}\n", arguments.result, rows, rows == 1 ? "" : "s");
  return 0;
}

}  // namespace sporadic::cli
