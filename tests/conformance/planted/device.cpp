#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "planted.h"

namespace planted {
namespace {

std::string Setting(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

/// Fresh memory is often zero, which hides an output that is not written.
class ZeroedMemory final : public Memory {
  std::shared_ptr<void> Allocate(int64_t bytes) const override {
    std::shared_ptr<void> block = HostMemory().Allocate(bytes);
    std::memset(block.get(), 0, bytes);
    return block;
  }
};

class CopyingStream final : public Stream {
  void Copy(const Tensor& from, Tensor& to) override {
    std::memcpy(to.mutable_data(), from.data(), from.byte_size());
  }
  void Synchronize() override {}
};

class PlantedDevice final : public Device {
  const Memory& memory() const override { return memory_; }
  std::unique_ptr<Stream> NewStream() const override { return std::make_unique<CopyingStream>(); }

  ZeroedMemory memory_;
};

const DeviceRegistration kDevice("planted", [] { return std::make_unique<PlantedDevice>(); });

template <class Wide, DTypeSet kSet>
std::vector<Wide> Widened(const Tensor& tensor) {
  return Dispatch<kSet>(tensor.dtype(), [&]<class T>() {
    const auto* elements = static_cast<const T*>(tensor.data());
    return std::vector<Wide>(elements, elements + tensor.size());
  });
}

}  // namespace

bool Makes(std::string_view mistake) {
  static const std::string kChosen = Setting("PLANTED_MISTAKE", "");
  return mistake == kChosen;
}

KernelRegistration Register(PrimitivePtr primitive, KernelFactory factory) {
  return {primitive, Setting("PLANTED_DEVICE", "planted"), std::move(factory), {{kData, "T"}}};
}

std::vector<int64_t> IndicesOf(const Tensor& tensor) {
  return Widened<int64_t, dtypes::kIndex>(tensor);
}
std::vector<double> ValuesOf(const Tensor& tensor) { return Widened<double, kData>(tensor); }

void Store(Tensor& tensor, int64_t i, double value) {
  Dispatch<kData | dtypes::kIndex>(tensor.dtype(), [&]<class T>() {
    static_cast<T*>(tensor.mutable_data())[i] = static_cast<T>(value);
  });
}

void StoreAll(Tensor& tensor, const std::vector<double>& values) {
  for (int64_t i = 0; i < tensor.size(); ++i) Store(tensor, i, values[i]);
}

void ExpectPointers(const std::vector<int64_t>& pointers, int64_t entries,
                    const std::string& name) {
  if (pointers.front() != 0 || pointers.back() != entries || !std::ranges::is_sorted(pointers))
    throw Error(name + " must rise from 0 to " + std::to_string(entries));
}

}  // namespace planted
