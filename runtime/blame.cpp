#include "blame.h"

#include <sporadic/internal/message.h>
#include <sporadic/internal/registry.h>

#include "compiler.h"
#include "copy.h"
#include "scheduler.h"

namespace sporadic {

void BlameReplacedNodes(const CNode& node, const Error& error, std::vector<Tensor> inputs,
                        const ThreadPool& threads, Workspace& workspace, const Watch& watch) {
  FuncGraph placed;
  Plan plan;
  try {
    const Compiler compiler({.device = node.device, .optimize = false}, threads, watch);
    placed = compiler.CompileBody(*node.origin.replaced, kCpu);
    plan = MakePlan(placed, workspace.plan(), watch);
    for (Tensor& input : inputs) input = Transfer(input, FindDevice(node.device), HostMemory());
  } catch (const Error&) {
    return;
  }
  try {
    Scheduler(plan, threads, workspace).RunBody(inputs, watch);
  } catch (const Error& cause) {
    if (cause.kind() != ErrorKind::kBadInput) return;
    // A composite speaks of its own inputs, which the user can find. Inner nodes may not.
    if (node.primitive->expand != nullptr)
      Fail("{}; it runs as part of {}", cause.what(), error.what());
    throw;
  }
}

}  // namespace sporadic
