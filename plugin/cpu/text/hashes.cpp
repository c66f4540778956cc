#include "text/hashes.h"

#include <sporadic/internal/cross_hash.h>
#include <sporadic/internal/murmur_hash.h>

#include <farmhash.h>
#include <highwayhash/sip_hash.h>

#include "text/writer.h"

namespace sporadic::cpu {
namespace {

constexpr uint64_t kTensorFlowSeed = 0xdecafcaffe;

void HashStrings(KernelContext& context) {
  const auto set = [bucket_of = StringBuckets(context.node()), strings = Strings(context.input(0)),
                    out = MutableData<int64_t>(context.AllocateOutput(0))](int64_t i) {
    out[i] = bucket_of(strings[i]);
  };
  ForEach(context, context.input(0).size(), set, kStringCost);
}

const KernelRegistration kHashKernels[] = {
    {kPrimStringToHashBucketFast, kCpu, MakeKernel(HashStrings)},
    {kPrimStringHash, kCpu, MakeKernel(HashStrings)},
};

}  // namespace

StringBuckets::StringBuckets(const CNode& node)
    : buckets_(std::get<int64_t>(node.attrs.find("num_buckets")->second)),
      divide_(std::max<int64_t>(buckets_, 1)) {
  if (node.primitive != kPrimStringHash) return;
  method_ = ChoiceOf<ops::HashMethod>(node.attrs, "method", kHashMethods);
  if (method_ == ops::HashMethod::kSipHash)
    std::ranges::copy(std::get<std::vector<int64_t>>(node.attrs.at("key")), key_.begin());
}

uint64_t StringBuckets::Hash(std::string_view text) const {
  if (method_ == ops::HashMethod::kFarmHash) return util::Fingerprint64(text.data(), text.size());
  if (method_ == ops::HashMethod::kMurmurHash) return MurmurHash(text, kTensorFlowSeed);
  const highwayhash::SipHashState::Key key{key_[0], key_[1]};
  return highwayhash::SipHash(key, text.data(), text.size());
}

}  // namespace sporadic::cpu
