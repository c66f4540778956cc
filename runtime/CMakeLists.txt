sporadic_add_folder(runtime
  SOURCES binding.cpp blame.cpp budget.cpp buffer_pool.cpp compiler.cpp copy.cpp device_registry.cpp
          frame.cpp journal.cpp kernel_registry.cpp plan.cpp quantize.cpp scheduler.cpp
          scheduler_pool.cpp selection.cpp session.cpp state.cpp thread_pool.cpp waiting_line.cpp
          watch.cpp workers.cpp workspace.cpp
          passes/common_subexpressions.cpp passes/constant_folding.cpp passes/dead_code.cpp
          passes/edits.cpp passes/expansion.cpp passes/pass_through.cpp passes/placement.cpp
          passes/result_shapes.cpp passes/rules.cpp passes/host_work.cpp
  USES sporadic_core sporadic_ops TBB::tbb ${CMAKE_DL_LIBS})
