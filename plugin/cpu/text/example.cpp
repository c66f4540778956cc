#include <sporadic/ops/parsing.h>

#include "algorithms/hash_tables.h"
#include "text/example_format.h"
#include "text/records.h"

// One pass over the records finds, checks and counts the values of every feature. A second copies
// them to the outputs, whose sizes are then known.

namespace sporadic::cpu {
namespace {

constexpr DTypeSet kFeatureNumbers = DType::kFloat32 | DType::kInt64;

/// What one record has for one key.
struct FoundFeature {
  std::string_view bytes;  // Without data if the record lacks the key.
  int64_t count = 0;       // Of its values.
  int64_t first = 0;       // The values that the earlier records have.
};

int64_t CountValues(std::string_view list, DType dtype) {
  int64_t count = 0;
  DispatchParsed<kFeatureNumbers>(
      dtype, [&]<class T>() { example::ForEachValue<T>(list, [&](T) { ++count; }); });
  return count;
}

/// Returns their number.
int64_t CopyValues(std::string_view list, const ParsedColumn& column, int64_t first) {
  int64_t next = first;
  DispatchParsed<kFeatureNumbers>(column.dtype(), [&]<class T>() {
    example::ForEachValue<T>(list, [&next, out = column.elements<T>()](T x) { out[next++] = x; });
  });
  return next - first;
}

/// The keys that a node reads, and what the records have for them.
class FeatureKernel : public KernelMod {
 protected:
  void SetKeys(const InitContext& context, std::initializer_list<const char*> attrs) {
    places_ = std::make_unique<KeyPositions<std::string_view>>(0, context.lasting_memory());
    for (const char* attr : attrs) {
      for (const std::string& key : context.attr<std::vector<std::string>>(attr)) {
        places_->emplace(key, std::ssize(keys_));
        keys_.emplace_back(key);
      }
    }
  }

  int64_t key_count() const { return std::ssize(keys_); }
  int64_t PlaceOf(std::string_view key) const { return places_->find(key)->second; }

  /// A row for each record, with an element for each key. `examine(row, k, found)` checks and
  /// counts one. Keys from `first_dense` on take an empty value for none.
  template <class Examine>
  std::span<FoundFeature> Find(KernelContext& context, example::Map map, int64_t first_dense,
                               const Examine& examine) const {
    const int64_t count = key_count();
    const auto all = context.Scratch<FoundFeature>(Shape{context.input(0).size(), count}.size());
    ForEachRecord(context, count, [&](int64_t row, std::string_view record) {
      const std::span<FoundFeature> found = all.subspan(row * count, count);
      std::ranges::fill(found, FoundFeature());
      example::Decoding([&] {
        example::ForEachEntry(record, map, [&](std::string_view key, std::string_view value) {
          const auto place = places_->find(key);
          if (place == places_->end() || (value.empty() && place->second >= first_dense)) return;
          found[place->second].bytes = value;
        });
      });
      int64_t k = 0;
      Within([&] { return "feature " + Excerpt(keys_[k]); },
             [&] {
               example::Decoding([&] {
                 for (; k < count; ++k) examine(row, k, found[k]);
               });
             });
    });
    return all;
  }

  struct Extent {
    int64_t total = 0;
    int64_t longest = 0;
  };

  /// Of each key's values. Sets where those of each record go.
  std::vector<Extent> Measure(const KernelContext& context, std::span<FoundFeature> all) const {
    std::vector<Extent> extents(keys_.size());
    Heartbeat beat(context);
    for (auto found = all.begin(); found != all.end(); beat(key_count())) {
      for (Extent& extent : extents) {
        found->first = std::exchange(extent.total, extent.total + found->count);
        extent.longest = std::max(extent.longest, found++->count);
      }
    }
    return extents;
  }

 private:
  std::vector<std::string_view> keys_;
  std::unique_ptr<KeyPositions<std::string_view>> places_;
};

class ParseExamples final : public FeatureKernel {
 public:
  void Init(const InitContext& context) override {
    SetKeys(context, {"sparse_keys", "dense_keys"});
    sizes_ = context.attr<std::vector<int64_t>>("dense_sizes");
    sparse_ = key_count() - std::ssize(sizes_);
  }

  void Launch(KernelContext& context) const override {
    const int64_t count = key_count();
    std::vector<Feature> features(count);
    for (int64_t k = 0; k < count; ++k) {
      features[k].dtype = context.output_dtype(OutputOf(k));
      if (k >= sparse_) features[k].fallback = &context.input(1, k - sparse_);
    }
    const auto examine = [&](int64_t /*row*/, int64_t k, FoundFeature& found) {
      const bool is_present = !found.bytes.empty();
      found.bytes = example::ListOf(found.bytes, features[k].dtype);
      found.count = CountValues(found.bytes, features[k].dtype);
      if (k >= sparse_) CheckDense(is_present, found.count, sizes_[k - sparse_], features[k]);
    };
    const std::span<FoundFeature> all = Find(context, example::kFeatures, sparse_, examine);
    const std::vector<Extent> extents = Measure(context, all);
    for (int64_t k = 0; k < count; ++k) Allocate(context, k, extents[k], features[k]);

    const auto copy_range = [&](int64_t first, Pointers own) {
      Heartbeat beat(context);
      for (int64_t k = 0; k < count; ++k) {
        for (int64_t row = first; row < first + RowCount(own); ++row) {
          beat(1 + features[k].width);
          Copy(all[row * count + k], row, features[k]);
        }
      }
    };
    ForEachRowRange(context, OffsetsOf(context.input(0)), copy_range, kParseCost);
    for (const Feature& feature : features) feature.values.Finish(context);
  }

 private:
  struct Feature {
    DType dtype = DType::kString;
    ParsedColumn values;
    int64_t* indices = nullptr;        // If it is sparse.
    const Tensor* fallback = nullptr;  // If it is dense, with `width` elements in each row.
    int64_t width = 0;
  };

  OutputId OutputOf(int64_t k) const {
    return k < sparse_ ? OutputId(1, k) : OutputId(3, k - sparse_);
  }

  static void CheckDense(bool is_present, int64_t count, int64_t size, const Feature& feature) {
    if (size < 0) {
      if (count % size != 0) Fail("it has {} values; expected a multiple of {}", count, -size);
    } else if (is_present) {
      if (count != size) Fail("it has {} values; expected {}", count, size);
    } else if (feature.fallback->size() == 0) {
      Fail("it is missing, and has no default");
    }
  }

  void Allocate(KernelContext& context, int64_t k, Extent extent, Feature& feature) const {
    const int64_t rows = context.input(0).size();
    Shape shape{extent.total};
    if (k < sparse_) {
      feature.indices = MutableData<int64_t>(context.AllocateOutput(OutputId(0, k), {shape[0], 2}));
      SetDims(context, OutputId(2, k), {rows, extent.longest});
    } else {
      const int64_t size = sizes_[k - sparse_];
      feature.width = size < 0 ? extent.longest : size;
      shape = size < 0 ? Shape{rows, extent.longest / -size, -size} : Shape{rows, size};
    }
    feature.values = ParsedColumn(context, OutputOf(k), shape);
  }

  static void Copy(const FoundFeature& found, int64_t row, const Feature& feature) {
    if (feature.fallback == nullptr) {
      CopyValues(found.bytes, feature.values, found.first);
      for (int64_t i = 0; i < found.count; ++i) {
        feature.indices[2 * (found.first + i)] = row;
        feature.indices[2 * (found.first + i) + 1] = i;
      }
    } else if (CopyValues(found.bytes, feature.values, row * feature.width) < feature.width) {
      DispatchParsed<kFeatureNumbers>(feature.dtype, [&]<class T>() {
        T* const out = feature.values.elements<T>() + row * feature.width;
        for (int64_t i = found.count; i < feature.width; ++i) {
          out[i] = ElementAt<T>(*feature.fallback, feature.fallback->size() == 1 ? 0 : i);
        }
      });
    }
  }

  int64_t sparse_ = 0;  // How many keys, from the first on, are sparse.
  std::vector<int64_t> sizes_;
};

class ParseLists final : public FeatureKernel {
 public:
  void Init(const InitContext& context) override {
    SetKeys(context, {"keys"});
    sizes_ = context.attr<std::vector<int64_t>>("sizes");
    is_required_.resize(sizes_.size());
    for (const std::string& key : context.attr<std::vector<std::string>>("required")) {
      is_required_[PlaceOf(key)] = true;
    }
  }

  void Launch(KernelContext& context) const override {
    const int64_t rows = context.input(0).size();
    const int64_t count = key_count();
    std::vector<int64_t*> lengths(count);
    std::vector<DType> dtypes(count);
    for (int64_t k = 0; k < count; ++k) {
      lengths[k] = MutableData<int64_t>(context.AllocateOutput(OutputId(3, k)));
      dtypes[k] = context.output_dtype(OutputId(1, k));
    }
    const auto examine = [&](int64_t row, int64_t k, FoundFeature& found) {
      if (found.bytes.data() == nullptr && is_required_[k]) Fail("it is missing, but required");
      int64_t& steps = lengths[k][row] = 0;
      example::ForEachElement(found.bytes, [&](std::string_view step) {
        const int64_t values = CountValues(example::ListOf(step, dtypes[k]), dtypes[k]);
        if (sizes_[k] >= 0 && values != sizes_[k]) {
          Fail("step {} has {} values; expected {}", steps, values, sizes_[k]);
        }
        found.count += values;
        ++steps;
      });
    };
    const std::span<FoundFeature> all = Find(context, example::kFeatureLists, count, examine);
    const std::vector<Extent> extents = Measure(context, all);
    for (int64_t k = 0; k < count; ++k) {
      const int64_t widest = SetEntries(context, k, all, extents[k].total);
      const int64_t longest = Largest(context, rows, [&](int64_t row) { return lengths[k][row]; });
      SetDims(context, OutputId(2, k), {rows, longest, widest});
    }
  }

 private:
  /// Returns the most values that a step has.
  int64_t SetEntries(KernelContext& context, int64_t k, std::span<const FoundFeature> all,
                     int64_t total) const {
    const ParsedColumn values(context, OutputId(1, k), {total});
    auto* const indices = MutableData<int64_t>(context.AllocateOutput(OutputId(0, k), {total, 3}));
    const std::span<int64_t> widths = context.Scratch<int64_t>(context.input(0).size());
    ForEachRecord(context, 1, [&](int64_t row, std::string_view /*record*/) {
      const FoundFeature& found = all[row * key_count() + k];
      int64_t next = found.first;
      int64_t step = widths[row] = 0;
      example::ForEachElement(found.bytes, [&](std::string_view feature) {
        const int64_t width = CopyValues(example::ListOf(feature, values.dtype()), values, next);
        for (int64_t i = 0; i < width; ++i) {
          std::ranges::copy(std::array{row, step, i}, indices + 3 * next++);
        }
        widths[row] = std::max(widths[row], width);
        ++step;
      });
    });
    values.Finish(context);
    return Largest(context, std::ssize(widths), [=](int64_t row) { return widths[row]; });
  }

  std::vector<int64_t> sizes_;
  std::vector<bool> is_required_;
};

const KernelRegistration kExampleKernels[] = {
    {kPrimParseExample, kCpu, MakeKernel<ParseExamples>()},
    {kPrimParseFeatureLists, kCpu, MakeKernel<ParseLists>()},
};

}  // namespace
}  // namespace sporadic::cpu
