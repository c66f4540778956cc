#pragma once

// See task_group.h. As no thread takes up another's task, arenas and isolation have nothing to do.

namespace tbb {

struct task_arena {
  task_arena(int /*slots*/, unsigned /*reserved*/) {}
  void initialize() {}
  void execute(const auto& work) { work(); }
};

namespace this_task_arena {
void isolate(const auto& work) { work(); }
}  // namespace this_task_arena

}  // namespace tbb
