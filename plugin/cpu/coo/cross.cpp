#include <sporadic/internal/cross_hash.h>
#include <sporadic/internal/divider.h>
#include <sporadic/ops/coo.h>

#include <farmhash.h>

#include <charconv>
#include <vector>

#include "kernels.h"

namespace sporadic::cpu {
namespace {

constexpr std::string_view kSeparator = "_X_";

/// The rows that can have crosses, and where each column has their features. A batch may be far
/// larger than its entries, so these are the rows of the first sparse column, if there is one.
class Crosses {
 public:
  explicit Crosses(KernelContext& context) {
    const size_t sparse = context.list_size(0);
    std::vector<std::span<const int64_t>> entry_rows;
    for (size_t k = 0; k < sparse; ++k) {
      entry_rows.push_back(CheckedFeatureRows(context, k));
      batch_ = context.input(2, k).integer(0);
      columns_.push_back(&context.input(1, k));
    }
    for (size_t k = 0; k < context.list_size(3); ++k) {
      columns_.push_back(&context.input(3, k));
      batch_ = columns_.back()->dim(0);
    }
    ListRows(context, entry_rows);
    features_ = context.Scratch<Features>(Shape{std::ssize(rows_), std::ssize(columns_)}.size());
    for (size_t k = 0; k < columns_.size(); ++k) {
      k < sparse ? LocateSparse(context, k, entry_rows[k]) : LocateDense(context, k);
    }
    pointers_ =
        PointersOfLengths(context, std::ssize(rows_), [this](int64_t r) { return CountIn(r); });
  }

  const std::vector<const Tensor*>& columns() const { return columns_; }
  int64_t size() const { return pointers_.back(); }

  void SetPositions(KernelContext& context) const {
    auto* const out = MutableData<int64_t>(context.AllocateOutput(0, {size(), 2}));
    ForEachEntry(context, pointers_,
                 [out, rows = rows_, pointers = pointers_](int64_t r, int64_t cross) {
                   out[2 * cross] = rows[r];
                   out[2 * cross + 1] = cross - pointers[r];
                 });
    SetDims(context, 2, {batch_, LongestRow(context, pointers_)});
  }

  /// Calls `visit(cross, chosen, changed)`: `chosen` has an element of each column, and those
  /// before `changed` are as in this copy of `visit`'s last call.
  template <class Visit>
  void ForEach(const KernelContext& context, const Visit& visit) const {
    const size_t count = columns_.size();
    const auto visit_run = [this, count, own = visit, chosen = std::vector<int64_t>(count)](
                               int64_t r, int64_t begin, int64_t end) mutable {
      const Features* const features = &features_[r * count];
      for (int64_t k = std::ssize(chosen) - 1, rest = begin - pointers_[r]; k >= 0; --k) {
        chosen[k] = features[k].begin + (rest > 0 ? rest % features[k].size() : 0);
        if (rest > 0) rest /= features[k].size();
      }
      size_t changed = 0;
      for (int64_t cross = begin; cross < end; ++cross) {
        own(cross, chosen, changed);
        for (changed = count - 1; ++chosen[changed] == features[changed].end && changed > 0;
             --changed) {
          chosen[changed] = features[changed].begin;
        }
      }
    };
    ForEachRun(context, pointers_, visit_run, static_cast<int64_t>(count));
  }

 private:
  struct Features {
    int64_t begin;
    int64_t end;

    int64_t size() const { return end - begin; }
  };

  void ListRows(KernelContext& context, const std::vector<std::span<const int64_t>>& entry_rows) {
    if (std::ranges::any_of(columns_, [](const Tensor* column) { return column->size() == 0; }))
      return;
    if (entry_rows.empty()) {
      rows_ = Iota(context, batch_);
      return;
    }
    const Groups runs = FindRuns(context, Coordinates::OfVector(entry_rows[0]), {batch_});
    rows_ = Tabulate<int64_t>(context, runs.size(),
                              [&](int64_t g) { return entry_rows[0][runs.first(g)]; });
  }

  void LocateSparse(const KernelContext& context, size_t column,
                    std::span<const int64_t> entry_rows) {
    ForEachChunk(context, std::ssize(rows_), [&](int64_t first, int64_t last) {
      int64_t next = std::ranges::lower_bound(entry_rows, rows_[first]) - entry_rows.begin();
      for (int64_t r = first; r < last; ++r) {
        while (next < std::ssize(entry_rows) && entry_rows[next] < rows_[r]) ++next;
        const int64_t begin = next;
        while (next < std::ssize(entry_rows) && entry_rows[next] == rows_[r]) ++next;
        features_[r * columns_.size() + column] = {begin, next};
      }
    });
  }

  void LocateDense(const KernelContext& context, size_t column) {
    cpu::ForEach(context, std::ssize(rows_), [&, width = columns_[column]->dim(1)](int64_t r) {
      features_[r * columns_.size() + column] = {rows_[r] * width, (rows_[r] + 1) * width};
    });
  }

  int64_t CountIn(int64_t r) const {
    int64_t count = 1;
    bool overflows = false;
    for (const Features& features : features_.subspan(r * columns_.size(), columns_.size())) {
      if (features.size() == 0) return 0;
      overflows |= __builtin_mul_overflow(count, features.size(), &count);
    }
    if (overflows)
      throw Error(FillIn(kTooManyCrossesMessage, rows_.subspan(r, 1)), ErrorKind::kLimit);
    return count;
  }

  int64_t batch_ = 0;
  std::vector<const Tensor*> columns_;
  std::span<const int64_t> rows_;
  std::span<Features> features_;  // By row, and then by column.
  Pointers pointers_;
};

std::span<uint64_t> ScrambledCodes(KernelContext& context, const Tensor& column) {
  if (column.dtype() == DType::kInt64) {
    return Tabulate<uint64_t>(context, column.size(), [codes = Data<uint64_t>(column)](int64_t i) {
      return Scramble(codes[i]);
    });
  }
  return Tabulate<uint64_t>(context, column.size(), [strings = Strings(column)](int64_t i) {
    return Scramble(util::Fingerprint64(strings[i].data(), strings[i].size()));
  });
}

void SetHashes(KernelContext& context, const Crosses& crosses, ops::CrossHash options) {
  std::vector<const uint64_t*> codes;
  for (const Tensor* column : crosses.columns())
    codes.push_back(ScrambledCodes(context, *column).data());
  auto* const out = MutableData<int64_t>(context.AllocateOutput(1, {crosses.size()}));
  const Divider bucket_of(options.num_buckets > 0 ? options.num_buckets : INT64_MAX);
  // Neighbouring crosses share all but their last features, and so the hash of those.
  crosses.ForEach(context,
                  [=, prefixes = std::vector<uint64_t>(codes.size() + 1, options.hash_key)](
                      int64_t cross, std::span<const int64_t> chosen, size_t changed) mutable {
                    uint64_t hash = prefixes[changed];
                    for (size_t k = changed; k < chosen.size(); ++k)
                      prefixes[k + 1] = hash = Absorb(hash, codes[k][chosen[k]]);
                    out[cross] = bucket_of(hash).remainder;
                  });
}

std::span<std::string_view> AsText(KernelContext& context, const Tensor& column) {
  if (column.dtype() == DType::kString) return StringsOf(context, column);
  using Digits = std::array<char, 20>;
  const std::span<Digits> buffers = context.Scratch<Digits>(column.size());
  return Tabulate<std::string_view>(
      context, column.size(), [=, numbers = Data<int64_t>(column)](int64_t i) {
        char* const first = buffers[i].data();
        return std::string_view(first,
                                std::to_chars(first, first + sizeof(Digits), numbers[i]).ptr);
      });
}

void SetJoinedText(KernelContext& context, const Crosses& crosses) {
  std::vector<const std::string_view*> texts;
  for (const Tensor* column : crosses.columns()) texts.push_back(AsText(context, *column).data());
  const std::span<int64_t> offsets = context.Scratch<int64_t>(crosses.size() + 1);
  crosses.ForEach(context, [&](int64_t cross, std::span<const int64_t> chosen, size_t) {
    size_t length = (chosen.size() - 1) * kSeparator.size();
    for (size_t k = 0; k < chosen.size(); ++k) length += texts[k][chosen[k]].size();
    offsets[cross] = static_cast<int64_t>(length);
  });
  ScanToPointers(context, offsets);
  char* const bytes = AllocateStrings(context, 1, {crosses.size()}, offsets);
  crosses.ForEach(context, [&](int64_t cross, std::span<const int64_t> chosen, size_t) {
    char* next = bytes + offsets[cross];
    for (size_t k = 0; k < chosen.size(); ++k) {
      if (k > 0) next = std::ranges::copy(kSeparator, next).out;
      next = std::ranges::copy(texts[k][chosen[k]], next).out;
    }
  });
}

class Cross final : public KernelMod {
 public:
  void Init(const InitContext& context) override {
    if (!context.attr<bool>("hashed_output")) return;
    hash_ = {context.attr<int64_t>("num_buckets"), context.attr<int64_t>("hash_key")};
  }

  void Launch(KernelContext& context) const override {
    const Crosses crosses(context);
    crosses.SetPositions(context);
    hash_ ? SetHashes(context, crosses, *hash_) : SetJoinedText(context, crosses);
  }

 private:
  std::optional<ops::CrossHash> hash_;
};

const KernelRegistration kCooCrossKernel(kPrimSparseCross, kCpu, MakeKernel<Cross>());

}  // namespace
}  // namespace sporadic::cpu
