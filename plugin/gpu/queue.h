#pragma once

#include <sporadic/kernel.h>

#include <string>
#include <vector>

#include "backend.h"

namespace sporadic::gpu {

/// In device memory: what a check has found. Once `check` is set, no further kernel does anything.
struct FaultRecord {
  static constexpr int64_t kNone = INT64_MAX;
  static constexpr int kMostNumbers = 64;

  int check = 0;  ///< Counted from 1.
  int count = 0;
  int64_t first_bad = kNone;
  int64_t numbers[kMostNumbers] = {};  ///< For the message.
};

/// One run's stream. Its kernels report bad data without the host waiting for them.
class Queue final : public Stream {
 public:
  Queue();

  void Copy(const Tensor& from, Tensor& to) override;
  void Synchronize() override;
  /// Numbers that queued work computes. It waits for them, so it may throw what a check has found.
  std::vector<int64_t> Read(const int64_t* numbers, int64_t count);

  backend::Handle handle() const { return handle_.get(); }
  FaultRecord* record() const { return static_cast<FaultRecord*>(record_.get()); }
  /// Returns the number of a check that is about to be queued. Its message is for `FillIn`.
  int Expect(const CNode& node, std::string message);

 private:
  struct Check {
    const CNode* node;
    std::string message;
  };

  void ClearRecord();

  std::shared_ptr<void> record_;
  std::unique_ptr<void, void (*)(void*)> handle_;
  std::vector<Check> checks_;  // Those that the host has not seen pass.
};

const Memory& TheMemory();

inline Queue& QueueOf(KernelContext& context) { return static_cast<Queue&>(context.stream()); }

}  // namespace sporadic::gpu
