#include "runtime/card.h"

#include <sporadic/internal/message.h>

#include <map>

#include "runtime/queue.h"

namespace sporadic::gpu {
namespace {

const GpuCard& CardNumbered(int number) {
  static std::mutex mutex;
  static auto* const cards = new std::map<int, GpuCard>;
  const std::scoped_lock lock(mutex);
  if (!cards->contains(number)) {
    if (const int count = backend::CountCards(); number >= count)
      Fail("there is no card {}; this process sees {}, counted from 0", number, count);
  }
  return cards->try_emplace(number, number).first->second;
}

/// What the name "gpu" is registered as. It opens no card until one is asked for.
class AllCards final : public Device {
 public:
  AllCards() { backend::CountCards(); }

  const Memory& memory() const override { return Card({}).memory(); }
  std::unique_ptr<Stream> NewStream() const override { return Card({}).NewStream(); }
  const Device& Card(std::optional<int> number) const override {
    return CardNumbered(number ? *number : backend::CurrentCard());
  }
};

class AnyCardsMemory final : public Memory {
 public:
  std::shared_ptr<void> Allocate(int64_t /*bytes*/) const override {
    Fail(ErrorKind::kInternal, "a kernel has asked for memory without naming its card");
  }
};

const DeviceRegistration kDevice(backend::kName, [] { return std::make_unique<AllCards>(); });

}  // namespace

OnCard::OnCard(int number) {
  const int current = backend::CurrentCard();
  if (current == number) return;
  backend::SetCard(number);
  before_ = current;
}

OnCard::~OnCard() {
  try {
    if (before_) backend::SetCard(*before_);
  } catch (const Error&) {  // NOLINT(*-empty-catch): the caller's next use of that card will tell.
  }
}

GpuCard::GpuCard(int number) : number_(number) {
  const OnCard here(number);
  pool_ = backend::OpenCard();
  errands_ = backend::NewStream();
}

std::unique_ptr<Stream> GpuCard::NewStream() const { return std::make_unique<Queue>(*this); }

const Device& GpuCard::Card(std::optional<int> number) const {
  return CardNumbered(number.value_or(number_));
}

std::shared_ptr<void> GpuCard::Allocate(int64_t bytes) const {
  const OnCard here(number_);
  std::shared_ptr<void> block = Allocate(errands_, bytes);
  backend::Wait(errands_);
  return block;
}

std::shared_ptr<void> GpuCard::Allocate(backend::Handle stream, int64_t bytes) const {
  return {backend::Allocate(pool_, stream, bytes), [this](void* block) {
            try {
              const OnCard here(number_);
              backend::Free(errands_, block);
            } catch (const Error&) {  // NOLINT(*-empty-catch): the process is ending.
            }
          }};
}

std::list<Lane> GpuCard::LendLane() const {
  std::list<Lane> lent;
  if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
    lent.splice(lent.end(), idle_, idle_.begin());
    return lent;
  }
  const OnCard here(number_);
  Lane& lane = lent.emplace_back();
  lane.record = Allocate(sizeof(FaultRecord));
  lane.stream = backend::NewStream();
  lane.parcel = backend::AllocatePinned(Lane::kParcelBytes + Lane::kStagingBytes);
  lane.staging = lane.parcel + Lane::kParcelBytes;
  lane.alarm = new (backend::AllocatePinned(sizeof(int))) int(0);
  const FaultRecord clear{.alarm = lane.alarm};
  backend::Copy(lane.stream, lane.record.get(), &clear, sizeof(clear));
  backend::Wait(lane.stream);
  return lent;
}

void GpuCard::TakeBack(std::list<Lane>& lane) const noexcept {
  const std::scoped_lock lock(mutex_);
  idle_.splice(idle_.begin(), lane);
}

const Memory& TheMemory() {
  static const AnyCardsMemory memory;
  return memory;
}

}  // namespace sporadic::gpu
