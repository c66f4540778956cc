#include "formats/packing.h"

#include <sporadic/internal/message.h>
#include <sporadic/memory.h>

#include <bzlib.h>
#include <zlib.h>

#include <algorithm>
#include <span>
#include <vector>

namespace sporadic {
namespace {

constexpr size_t kPackingBlock = 1 << 20;
constexpr int kGzipWindow = MAX_WBITS + 16;  // The 16 asks zlib for gzip's header and checksum.

/// Lets `step` of zlib or bzip2 take the start of `input`, and gives `sink` what it made of that.
template <class Stream, class Step>
int Advance(Stream& stream, const Step& step, std::string_view& input, std::span<char> block,
            const Sink& sink) {
  const size_t offered = std::min(input.size(), kPackingBlock);
  stream.next_in = reinterpret_cast<decltype(stream.next_in)>(const_cast<char*>(input.data()));
  stream.avail_in = offered;
  stream.next_out = reinterpret_cast<decltype(stream.next_out)>(block.data());
  stream.avail_out = block.size();
  const int status = step(&stream);
  input.remove_prefix(offered - stream.avail_in);
  sink({block.data(), block.size() - stream.avail_out});
  return status;
}

struct Gzip {
  using Stream = z_stream;
  static constexpr std::string_view kName = "gzip";
  static constexpr std::string_view kMagic = "\x1f\x8b";
  static constexpr int kMore = Z_OK;
  static constexpr int kEnd = Z_STREAM_END;
  static constexpr int kNoMemory = Z_MEM_ERROR;
  static int Start(Stream* stream) { return inflateInit2(stream, kGzipWindow); }
  static int Step(Stream* stream) { return inflate(stream, Z_NO_FLUSH); }
  static void Stop(Stream* stream) { inflateEnd(stream); }
};

struct Bzip2 {
  using Stream = bz_stream;
  static constexpr std::string_view kName = "bzip2";
  static constexpr std::string_view kMagic = "BZh";
  static constexpr int kMore = BZ_OK;
  static constexpr int kEnd = BZ_STREAM_END;
  static constexpr int kNoMemory = BZ_MEM_ERROR;
  static int Start(Stream* stream) { return BZ2_bzDecompressInit(stream, 0, 0); }
  static int Step(Stream* stream) { return BZ2_bzDecompress(stream); }
  static void Stop(Stream* stream) { BZ2_bzDecompressEnd(stream); }
};

/// A file may be several streams, as `cat`, bgzip and pbzip2 make them, and be padded with zeros.
template <class Codec>
void UnpackStreams(std::string_view packed, const Sink& sink) {
  if (!packed.starts_with(Codec::kMagic)) Fail("it is not a {} file", Codec::kName);
  std::vector<char> block(kPackingBlock);
  while (!packed.empty()) {
    typename Codec::Stream stream{};
    int status = Codec::Start(&stream);
    const std::unique_ptr<typename Codec::Stream, decltype(&Codec::Stop)> stop(&stream,
                                                                               Codec::Stop);
    while (status == Codec::kMore) {
      status = Advance(stream, Codec::Step, packed, block, sink);
      if (packed.empty() && stream.avail_out > 0) break;
    }
    if (status == Codec::kNoMemory) throw std::bad_alloc();
    if (status != Codec::kEnd) Fail("its {} data is damaged or cut short", Codec::kName);
    packed.remove_prefix(std::min(packed.find_first_not_of('\0'), packed.size()));
  }
}

/// Neither format states a size that can be trusted, so a first pass measures. The memory that it
/// reserves is never touched.
template <class Codec>
std::string UnpackWithinLimit(std::string_view packed) {
  size_t size = 0;
  std::vector<std::shared_ptr<void>> reserved;
  UnpackStreams<Codec>(packed, [&](std::string_view piece) {
    size += piece.size();
    reserved.push_back(Within([&] { return fmt::format("it unpacks to {} bytes or more", size); },
                              [&] { return HostMemory().Allocate(std::ssize(piece)); }));
  });
  reserved.clear();
  std::string text;
  text.reserve(size);
  UnpackStreams<Codec>(packed, [&](std::string_view piece) { text += piece; });
  return text;
}

}  // namespace

bool IsPacked(const std::filesystem::path& name) {
  return HasExtension(name, ".gz") || HasExtension(name, ".bz2");
}

std::unique_ptr<Source> Unpack(std::unique_ptr<Source> source, const std::filesystem::path& name) {
  if (!IsPacked(name)) return source;
  const auto unpack =
      HasExtension(name, ".gz") ? UnpackWithinLimit<Gzip> : UnpackWithinLimit<Bzip2>;
  return OpenBytes(unpack(source->ReadAll()));
}

void WriteGzip(const Sink& sink, std::string_view text) {
  constexpr int kDefaultMemoryLevel = 8;
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindow, kDefaultMemoryLevel,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> stop(&stream, deflateEnd);
  const auto step = [&](z_stream* at) { return deflate(at, text.empty() ? Z_FINISH : Z_NO_FLUSH); };
  std::vector<char> block(kPackingBlock);
  while (Advance(stream, step, text, block, sink) != Z_STREAM_END) continue;
}

}  // namespace sporadic
