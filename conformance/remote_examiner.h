#pragma once

#include "examiner.h"
#include "worker.h"

namespace sporadic::kit {

/// An `Examiner` in a process of its own. A crash or a hang there is a failure like any other.
class RemoteExaminer {
 public:
  struct Judged : Finding {
    bool has_hung = false;
  };

  struct Planned {
    size_t example = 0;
    Recipe recipe;
    int64_t cost = 0;
  };

  /// Refuses a device that cannot be opened.
  RemoteExaminer(const SessionOptions& tested, Seconds limit);

  Judged Judge(const std::string& op, const Json& json);
  /// Finds the form of a case's inputs, which runs kernels too.
  Judged Survey(const std::string& op, const Json& json);
  std::vector<Planned> Plan(const std::string& op, const Json& examples, Check check, uint64_t seed,
                            int rounds);
  std::optional<Json> Spell(const std::string& op, const Json& json, int64_t most_elements);

  /// Memory that one operator's kernel has damaged must not fail the next. A device that is slow to
  /// open gets a new process only after a failure.
  void StartAfresh();
  /// From now on, gradients are taken with the CPU's original kernels.
  void DistrustKernels() { distrusts_kernels_ = true; }
  /// Once something has hung, a case gets less time: several times what the slowest has taken.
  Seconds limit() const;

 private:
  Worker::Reply Ask(const Json& request, Seconds limit);
  Judged AskToJudge(const char* task, const std::string& op, const Json& json);

  Worker worker_;
  Seconds limit_;
  Seconds slowest_ = {};
  bool opens_quickly_ = false;
  bool has_failed_ = false;
  bool has_hung_ = false;
  bool distrusts_kernels_ = false;
};

}  // namespace sporadic::kit
