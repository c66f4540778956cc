#include "runtime/queue.h"

#include <sporadic/internal/kernel_support.h>
#include <sporadic/internal/node.h>
#include <sporadic/internal/refusals.h>

#include <utility>

namespace sporadic::gpu {
namespace {

/// As the driver aligns blocks. cuBLAS may choose its kernel by that.
int64_t Padded(int64_t bytes) { return CeilDiv(bytes, 256) * 256; }

struct CopyBytes {
  void operator()(backend::Handle stream) const { backend::Copy(stream, to, from, bytes); }

  void* to;
  const void* from;
  int64_t bytes;
};

}  // namespace

/// Keeps the blocks that are let go of, on any thread, while queued work may still use them.
class Queue::Retired {
 public:
  using Blocks = std::list<std::shared_ptr<void>>;

  void Add(Blocks blocks) {
    const std::scoped_lock lock(mutex_);
    if (keeps_) blocks_.splice(blocks_.end(), blocks);
  }
  void SetKeeping(bool keeps) {
    Blocks freed;
    const std::scoped_lock lock(mutex_);
    keeps_ = keeps;
    freed.swap(blocks_);
  }
  bool empty() {
    const std::scoped_lock lock(mutex_);
    return blocks_.empty();
  }

 private:
  std::mutex mutex_;
  bool keeps_ = false;
  Blocks blocks_;
};

Queue::Queue(const GpuCard& card)
    : card_(&card),
      lent_(card.LendLane()),
      lane_(&lent_.front()),
      retired_(std::make_shared<Retired>()) {}

Queue::~Queue() {
  try {
    commands_ = {};
    downloads_.clear();
    Synchronize();
  } catch (...) {  // NOLINT(*-empty-catch): only a queue whose user has failed has work left.
  }
  EndRun();
  if (*lane_->alarm == 0) card_->TakeBack(lent_);
}

void Queue::StartWork() {
  is_busy_ = true;
  retired_->SetKeeping(true);
}

void Queue::Submit() {
  if (const int64_t sent = std::exchange(parcel_sent_, parcel_filled_); sent < parcel_filled_) {
    commands_.AddFirst(CopyBytes{static_cast<std::byte*>(lane_->parcel_there.get()) + sent,
                                 lane_->parcel + sent, parcel_filled_ - sent});
  }
  if (!commands_.empty()) commands_.Submit(lane_->stream);
}

void Queue::Finish() {
  if (!is_busy_) return;
  const OnCard here(card_->number());
  const std::vector<Download> downloads = std::exchange(downloads_, {});
  Submit();
  backend::Wait(lane_->stream);
  for (const Download& download : downloads)
    std::memcpy(download.to, download.staged, download.bytes);
  staged_ = 0;
  is_busy_ = false;
  retired_->SetKeeping(false);
}

FaultRecord Queue::TakeRecord() {
  const OnCard here(card_->number());
  FaultRecord found;
  const FaultRecord clear{.alarm = lane_->alarm};
  backend::Copy(lane_->stream, &found, record(), sizeof(found));
  backend::Copy(lane_->stream, record(), &clear, sizeof(clear));
  backend::Wait(lane_->stream);
  *lane_->alarm = 0;
  return found;
}

void Queue::Synchronize() {
  Finish();
  if (*lane_->alarm == 0) return checks_.clear();
  note.reset();  // The kernels that were to write it may have done nothing.
  const FaultRecord found = TakeRecord();
  const std::vector<Check> checks = std::exchange(checks_, {});
  if (found.check == kNoFault) throw DeferredError("a check on the GPU has failed");
  const Check& failed = checks.at(found.check);
  throw DeferredError(Describe(*failed.node) + ": " +
                      FillIn(failed.message, std::span(found.numbers, found.count)));
}

void Queue::EndRun() noexcept {
  note.reset();
  parcel_sent_ = parcel_filled_ = 0;
  if (lane_->parcel_there.use_count() < 2) return;
  // An input has become an output or a variable. It holds the whole parcel, so once is enough.
  lane_->parcel_there.reset();
  shares_inputs_ = false;
}

std::shared_ptr<void> Queue::Allocate(const Memory& /*memory*/, int64_t bytes) {
  if (!retired_->empty()) Finish();  // The pool has let go of those to make room.
  const OnCard here(card_->number());
  if (!is_busy_) StartWork();
  Retired::Blocks block{card_->Allocate(lane_->stream, bytes)};
  void* const address = block.front().get();
  return {address, [block = std::move(block), retired = retired_](void*) mutable {
            retired->Add(std::move(block));
          }};
}

const void* Queue::Share(const void* data, int64_t bytes) {
  if (Padded(bytes) > Lane::kParcelBytes - parcel_filled_) return nullptr;
  if (!lane_->parcel_there) lane_->parcel_there = card_->Allocate(Lane::kParcelBytes);
  if (!is_busy_) StartWork();
  const int64_t offset = std::exchange(parcel_filled_, parcel_filled_ + Padded(bytes));
  std::copy_n(static_cast<const std::byte*>(data), bytes, lane_->parcel + offset);
  return static_cast<std::byte*>(lane_->parcel_there.get()) + offset;
}

std::optional<Tensor> Queue::UploadTogether(const Tensor& tensor) {
  const void* const there = shares_inputs_ ? Share(tensor.data(), tensor.byte_size()) : nullptr;
  if (there == nullptr) return std::nullopt;
  return Tensor::Adopt(tensor.dtype(), tensor.shape(),
                       {lane_->parcel_there, const_cast<void*>(there)}, *card_);
}

std::byte* Queue::Stage(int64_t bytes) {
  if (Padded(bytes) > Lane::kStagingBytes - staged_) return nullptr;
  return lane_->staging + std::exchange(staged_, staged_ + Padded(bytes));
}

void Queue::CopyNow(void* to, const void* from, int64_t bytes) {
  const OnCard here(card_->number());
  if (!is_busy_) StartWork();
  Submit();
  backend::Copy(lane_->stream, to, from, bytes);
  Finish();
}

void Queue::Upload(void* to, const void* from, int64_t bytes) {
  if (std::byte* const staged = Stage(bytes))
    return Add(CopyBytes{to, std::memcpy(staged, from, bytes), bytes});
  CopyNow(to, from, bytes);
}

void Queue::StartDownload(void* to, const void* from, int64_t bytes, const Tensor& keeper) {
  if (std::byte* const staged = Stage(bytes)) {
    Add(CopyBytes{staged, from, bytes});
    downloads_.push_back({to, staged, bytes, keeper});
    return;
  }
  CopyNow(to, from, bytes);
}

void Queue::Copy(const Tensor& from, Tensor& to) {
  if (from.size() == 0) return;
  void* const target = to.mutable_data();
  if (from.is_on_host()) return Upload(target, from.data(), from.byte_size());
  if (to.is_on_host()) return StartDownload(target, from.data(), from.byte_size(), to);
  Add(CopyBytes{target, from.data(), from.byte_size()});
}

void Queue::Read(void* to, const void* from, int64_t bytes) {
  if (bytes > 0) StartDownload(to, from, bytes, {});
  Synchronize();
}

void Queue::AddProduct(backend::MultiplyMatrices product) {
  if (!lane_->product_workspace) {
    const OnCard here(card_->number());
    if (lane_->products == nullptr) lane_->products = backend::NewProducts();
    lane_->product_workspace = card_->Allocate(backend::kProductWorkspace);
  }
  product.library = lane_->products;
  product.workspace = lane_->product_workspace.get();
  Add(product);
}

int64_t Queue::Expect(const CNode& node, std::string message) {
  checks_.push_back({&node, std::move(message)});
  return std::ssize(checks_) - 1;
}

bool Queue::Attempt(const std::function<void()>& work) {
  if (!is_careful_) {
    work();
    return true;
  }
  Synchronize();
  const std::unique_ptr<bool, void (*)(bool*)> until_return(&is_careful_,
                                                            [](bool* flag) { *flag = true; });
  is_careful_ = false;
  std::any earlier = note;  // It is complete, and the caller may be using it.
  try {
    work();
    Synchronize();
  } catch (const DeferredError&) {
    note = std::move(earlier);
    return false;
  }
  return true;
}

bool Queue::Guess(const CNode& node, Hope hope, const std::function<void()>& work) {
  if (!wrong_guesses_.contains({&node, hope}) && Attempt(work)) return true;
  wrong_guesses_.emplace(&node, hope);
  return false;
}

}  // namespace sporadic::gpu
