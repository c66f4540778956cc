#pragma once

#include "thread_pool.h"
#include "workspace.h"

namespace sporadic {

/// For a node that has refused `inputs` with `error`: runs the nodes that it replaced, and throws
/// their refusal, which names the user's own node. It returns if they have none.
void BlameReplacedNodes(const CNode& node, const Error& error, std::vector<Tensor> inputs,
                        const ThreadPool& threads, Workspace& workspace, const Watch& watch);

}  // namespace sporadic
