sporadic_add_room(runtime
  SOURCES binding.cpp budget.cpp buffer_pool.cpp copy.cpp device_registry.cpp frame.cpp journal.cpp
          kernel_registry.cpp plan.cpp scheduler.cpp scheduler_pool.cpp session.cpp state.cpp
          strided.cpp thread_pool.cpp waiting_line.cpp watch.cpp workers.cpp
          passes/common_subexpressions.cpp passes/constant_folding.cpp passes/dead_code.cpp
          passes/known_shapes.cpp passes/placement.cpp passes/uses.cpp
          passes/fusion/chain.cpp passes/fusion/fusion.cpp passes/fusion/lookup.cpp
          passes/fusion/term.cpp
  USES sporadic_core sporadic_ops TBB::tbb ${CMAKE_DL_LIBS})
