#pragma once

#include <sporadic/kernel.h>

#include <chrono>
#include <future>
#include <system_error>
#include <thread>

namespace sporadic::cpu {

/// For a long call into a library that cannot be stopped. A cancelled run leaves `work` to finish
/// on a thread of its own, so it must own all that it touches.
template <class Work>
auto RunAbandonably(const KernelContext& context, const Work& work) {
  std::packaged_task task(work);
  auto result = task.get_future();
  std::thread thread;
  try {
    thread = std::thread(std::move(task));
    while (result.wait_for(std::chrono::milliseconds(2)) != std::future_status::ready) {
      context.CheckCancelled();
    }
  } catch (const std::system_error&) {
    return work();  // No thread could start.
  } catch (...) {
    if (thread.joinable()) thread.detach();
    throw;
  }
  thread.join();
  return result.get();
}

}  // namespace sporadic::cpu
