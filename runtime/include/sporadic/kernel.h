#pragma once

#include <sporadic/device.h>
#include <sporadic/ir.h>

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

namespace sporadic {

/// An output of a node, or one element of a list output.
struct OutputId {
  OutputId(size_t output, size_t list_element = 0)  // NOLINT(*-explicit-*)
      : index(output), element(list_element) {}
  size_t index;
  size_t element;
};

/// All that one launch reads and writes. Inference has accepted the inputs' dtypes and shapes, and
/// the values of the `shape_like` ones; checking other data is the kernel's duty.
///
/// Only the thread that called `Launch` may use the non-const functions.
class SPORADIC_API KernelContext {
 public:
  virtual const CNode& node() const = 0;

  /// An optional input that is left out is an undefined tensor, which has no elements.
  virtual const Tensor& input(size_t index, size_t list_element) const = 0;
  const Tensor& input(size_t index) const { return input(index, 0); }
  size_t list_size(size_t index) const { return node().inputs.at(index).size(); }
  /// The first inputs, for a structured binding.
  template <size_t kCount>
  auto inputs() const {
    return [this]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      return std::tie(input(kIndex)...);
    }(std::make_index_sequence<kCount>());
  }

  /// These change the variable that a stateful node's `resource` input names. If the run fails, the
  /// change is undone. For that, the first gives the elements of a copy, unless it is called within
  /// an `Update`. The second refuses another dtype or shape.
  virtual void* MutableVariable(size_t index) = 0;
  virtual void SetVariable(size_t index, Tensor value) = 0;

  using Action = std::function<void(KernelContext&)>;
  /// Changes variables in place. `write` may use the launch's inputs and scratch memory, but must
  /// not allocate or fail. It runs once the whole run has succeeded, or at once if a later node or
  /// an output reads the variables. They are then copied first, unless there is `save`, which keeps
  /// what `write` will change and returns what puts that back.
  virtual void Update(Action write, const std::function<Action()>& save) = 0;
  void Update(Action write) { Update(std::move(write), nullptr); }

  /// The elements of the node's own state (see `Primitive::initial_state`), in host memory. If the
  /// run fails, changes are undone.
  virtual void* MutableState() = 0;

  /// As inferred for this launch: only dims that depend on the data are `kUnknown`.
  virtual const Shape& output_shape(OutputId output) const = 0;
  virtual DType output_dtype(OutputId output) const = 0;
  /// An output that has been given: by the kernel, or by inference if it is `on_host`.
  virtual const Tensor& output(OutputId output) const = 0;
  /// An uninitialised output, of the inferred shape or of one that it admits.
  Tensor& AllocateOutput(OutputId output) {
    return AllocateOutput(output, output_shape(output), 0);
  }
  virtual Tensor& AllocateOutput(OutputId output, Shape shape, int64_t string_bytes) = 0;
  Tensor& AllocateOutput(OutputId output, Shape shape) {
    return AllocateOutput(output, std::move(shape), 0);
  }
  /// As `AllocateOutput`, but the result may have the very buffer of an input of its shape and
  /// dtype that nothing else will read. For a kernel that reads each element before it writes that
  /// one.
  virtual Tensor& AllocateOutputOverInput(OutputId output) = 0;
  /// Passes on a tensor that exists, such as an input, without a copy.
  virtual void SetOutput(OutputId output, Tensor tensor) = 0;

  /// Uninitialised memory of the device, until `Launch` returns.
  template <class T>
  std::span<T> Scratch(int64_t count) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= Memory::kAlignment);
    return {static_cast<T*>(AllocateScratch(count, sizeof(T))), static_cast<size_t>(count)};
  }

  /// The same for as long as it is kept. It counts against the session's limit until the run ends.
  virtual std::shared_ptr<void> Borrow(int64_t bytes) = 0;

  /// Host memory that counts against the session's limit, and that any task may ask for. The first
  /// is for tables that end with the launch, and the second for what the kernel keeps.
  virtual const Memory& working_memory() const = 0;
  virtual const Memory& lasting_memory() const = 0;

  /// Refuses now if so many bytes could not be allocated. It is slow, and meant for a kernel that
  /// takes long to learn the size of its result, or whose result is many tensors.
  virtual void ExpectRoom(int64_t bytes) = 0;

  virtual Stream& stream() = 0;

  /// Runs the body in the attribute `name`, for an operator that `runs_bodies`. Its inputs and
  /// outputs are in the memory of this node's device, and it shares this run's limits.
  virtual std::vector<Tensor> RunBody(std::string_view name, std::span<const Tensor> inputs) = 0;

  /// Throws if the run is cancelled or past its deadline. That is checked before each node and each
  /// task, so only a loop that may take longer than some milliseconds needs this.
  virtual void CheckCancelled() const = 0;

  /// How many the session may use. Only work whose bits do not depend on its cut may follow this.
  virtual int threads() const = 0;

  /// Calls `task(i)` for each i in [0, count) on the session's threads; a single task runs inline.
  /// Of the tasks that throw, the first one's exception is passed on. To get the same bits at every
  /// thread count, cut the work by the inputs alone.
  template <class Task>
  void ParallelFor(int64_t count, const Task& task) const {
    if (count == 1) task(int64_t{0});
    if (count > 1) RunTasks(count, std::cref(task));
  }

 protected:
  ~KernelContext() = default;

 private:
  virtual void* AllocateScratch(int64_t count, int64_t element_size) = 0;
  virtual void RunTasks(int64_t count, const std::function<void(int64_t)>& task) const = 0;
};

/// What a kernel can know before the first run.
class InitContext {
 public:
  explicit InitContext(
      const CNode& node, const Memory& lasting_memory = HostMemory(),
      std::function<void()> check_cancelled = [] {})
      : node_(&node),
        lasting_memory_(&lasting_memory),
        check_cancelled_(std::move(check_cancelled)) {}

  /// It lives as long as the kernel. The abstracts of its inputs have the values of constants.
  const CNode& node() const { return *node_; }
  template <class T>
  const T& attr(const std::string& name) const {
    return std::get<T>(node_->attrs.at(name));
  }
  /// Host memory for what the kernel prepares. It counts against the session's limit.
  const Memory& lasting_memory() const { return *lasting_memory_; }
  /// Throws if making the session is cancelled or past its deadline.
  void CheckCancelled() const { check_cancelled_(); }

 private:
  const CNode* node_;
  const Memory* lasting_memory_;
  std::function<void()> check_cancelled_;
};

/// One operator on one device. A session makes one for each node and shares it among its runs.
class SPORADIC_API KernelMod {
 public:
  virtual ~KernelMod() = default;
  /// Runs once: reads attributes and dtypes, and may prepare constant inputs.
  virtual void Init(const InitContext& /*context*/) {}
  /// Gives every output. It refuses data by throwing `Error`; the node's name is added.
  virtual void Launch(KernelContext& context) const = 0;
};

using KernelFactory = std::function<std::unique_ptr<KernelMod>()>;

/// The factory of `Mod(arguments...)`.
template <class Mod, class... Arguments>
KernelFactory MakeKernel(Arguments... arguments) {
  return [... arguments = std::move(arguments)] { return std::make_unique<Mod>(arguments...); };
}

/// The factory of a kernel that needs no `Init`.
SPORADIC_API KernelFactory MakeKernel(std::function<void(KernelContext&)> launch);

/// In the place of a device's name, for a kernel that only runs bodies and copies on its stream.
inline constexpr const char* kAnyDevice = "any";

/// As a static object, registers a kernel for the nodes that meet each rule of `supported`. A rule
/// such as `{dtypes::kFloat, "T"}` holds for that type variable; one without a variable, for every
/// input and output. Where several kernels fit, the latest wins, so a plugin can replace ours.
struct SPORADIC_API KernelRegistration {
  KernelRegistration(PrimitivePtr primitive, std::string device, KernelFactory factory,
                     std::vector<TypeRule> supported = {});
};

/// The devices that have a kernel for some form of `primitive`, in order of name.
SPORADIC_API std::vector<std::string> DevicesOf(PrimitivePtr primitive);

}  // namespace sporadic
