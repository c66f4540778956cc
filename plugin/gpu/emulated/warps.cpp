#include <boost/context/fiber.hpp>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "launch.h"

namespace sporadic::gpu::backend {
namespace {

using boost::context::fiber;

/// The lanes of one warp, which serve each warp of a launch in turn.
class Warp {
 public:
  Warp(int64_t count, const std::function<void(int64_t)>& body) {
    for (int index = 0; index < kWarpSize; ++index) {
      lanes_[index].resume = fiber([this, index, count, &body](fiber&& scheduler) {
        lanes_[index].scheduler = std::move(scheduler);
        for (int64_t first = 0; first < count; first += kWarpSize) {
          lanes_[index].first_thread = IsDescending() ? count - kWarpSize - first : first;
          body(lanes_[index].first_thread + index);
        }
        return std::move(lanes_[index].scheduler);
      });
    }
  }

  void Run() {
    do {
      for (int turn = 0; turn < kWarpSize; ++turn) {
        current_ = IsDescending() ? kWarpSize - 1 - turn : turn;
        lanes_[current_].resume = std::move(lanes_[current_].resume).resume();
      }
      for (Lane& lane : lanes_) {
        if (!lane.resume != !lanes_[0].resume || lane.first_thread != lanes_[0].first_thread) {
          Abort("a lane left its warp before a shuffle");
        }
        lane.shown = lane.offered;
      }
    } while (lanes_[0].resume);
  }

  void Exchange(void* value, size_t size, int mask) {
    Lane& lane = lanes_[current_];
    if (size > lane.offered.size()) Abort("a shuffled value is too large");
    std::memcpy(lane.offered.data(), value, size);
    lane.scheduler = std::move(lane.scheduler).resume();
    std::memcpy(value, lanes_.at(current_ ^ mask).shown.data(), size);
  }

 private:
  struct Lane {
    fiber resume;
    fiber scheduler;
    int64_t first_thread = 0;
    std::array<std::byte, 64> offered{};
    std::array<std::byte, 64> shown{};  // The last turn's offer, which a lane may now replace.
  };

  std::array<Lane, kWarpSize> lanes_;
  int current_ = 0;
};

thread_local Warp* running_warp = nullptr;

}  // namespace

bool IsDescending() {
  static const bool is_descending = [] {
    const char* order = std::getenv("SPORADIC_EMULATED_ORDER");
    return order != nullptr && std::string_view(order) == "descending";
  }();
  return is_descending;
}

void Abort(const char* fault) {
  std::fprintf(stderr, "gpu-emulated: %s\n", fault);
  std::abort();
}

void RunWarps(int64_t count, const std::function<void(int64_t)>& body) {
  if (count % kWarpSize != 0) Abort("a kernel that shuffles has a partial warp");
  Warp warp(count, body);
  running_warp = &warp;
  warp.Run();
  running_warp = nullptr;
}

void ExchangeWithLane(void* value, size_t size, int mask) {
  if (running_warp == nullptr) Abort("a kernel shuffles, but was not launched so");
  running_warp->Exchange(value, size, mask);
}

}  // namespace sporadic::gpu::backend
