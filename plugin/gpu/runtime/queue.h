#pragma once

#include <any>
#include <set>
#include <string>
#include <vector>

#include "runtime/card.h"
#include "runtime/commands.h"

namespace sporadic::gpu {

enum class Hope : uint8_t { kKeysAreSorted, kRowsAreShort };

/// One run's stream. It holds back its work until the host waits, and its kernels report bad data
/// without the host waiting for them.
class Queue final : public Stream {
 public:
  explicit Queue(const GpuCard& card);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue() override;

  void Copy(const Tensor& from, Tensor& to) override;
  void Synchronize() override;
  std::shared_ptr<void> Allocate(const Memory& memory, int64_t bytes) override;
  std::optional<Tensor> UploadTogether(const Tensor& tensor) override;
  void SetCareful(bool is_careful) override { is_careful_ = is_careful; }
  void EndRun() noexcept override;

  const GpuCard& card() const { return *card_; }
  template <class Command>
  void Add(const Command& command) {
    if (!is_busy_) StartWork();
    commands_.Add(command);
  }
  void AddProduct(backend::MultiplyMatrices product);
  /// Host bytes on the device, until the run ends. Null if they are too many to go with the others.
  const void* Share(const void* data, int64_t bytes);
  void Upload(void* to, const void* from, int64_t bytes);
  /// Gets bytes that queued work computes. It waits, so it may throw what a check has found.
  void Read(void* to, const void* from, int64_t bytes);

  bool is_careful() const { return is_careful_; }
  FaultRecord* record() const { return static_cast<FaultRecord*>(lane_->record.get()); }
  /// Once this is set, no further kernel does anything.
  const int64_t* fault() const { return is_careful_ ? &record()->check : &record()->first_bad; }
  /// Returns the number of a check that is about to be queued. Its message is for `FillIn`.
  int64_t Expect(const CNode& node, std::string message);

  /// Queues `work`, whose kernels report a fault if the data is not as they need it. Whether it
  /// was: a hasty run takes that for granted, and a careful one waits to see.
  bool Attempt(const std::function<void()>& work);
  /// The same, for a guess that is not made again for a node once it has been wrong.
  bool Guess(const CNode& node, Hope hope, const std::function<void()>& work);

  /// What a kernel leaves for later ones of this run.
  std::any note;

 private:
  class Retired;

  struct Check {
    const CNode* node;
    std::string message;
  };
  struct Download {
    void* to;
    const void* staged;
    int64_t bytes;
    Tensor keeper;
  };

  void StartWork();
  void Submit();
  /// Waits, and leaves a fault to be seen.
  void Finish();
  /// Null if the bytes do not fit.
  std::byte* Stage(int64_t bytes);
  /// To or from pageable memory, so it waits.
  void CopyNow(void* to, const void* from, int64_t bytes);
  void StartDownload(void* to, const void* from, int64_t bytes, const Tensor& keeper);
  /// Clears it, too.
  FaultRecord TakeRecord();

  const GpuCard* card_;
  std::list<Lane> lent_;
  Lane* lane_;
  Commands commands_;
  std::shared_ptr<Retired> retired_;
  bool is_busy_ = false;
  bool is_careful_ = false;
  bool shares_inputs_ = true;
  int64_t parcel_sent_ = 0;
  int64_t parcel_filled_ = 0;
  int64_t staged_ = 0;
  std::vector<Download> downloads_;
  std::vector<Check> checks_;  // Those that the host has not seen pass.
  std::set<std::pair<const CNode*, Hope>> wrong_guesses_;
};

inline Queue& QueueOf(KernelContext& context) { return static_cast<Queue&>(context.stream()); }

}  // namespace sporadic::gpu
