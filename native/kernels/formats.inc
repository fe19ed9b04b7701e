// Unpacks ggml's formats of weights to one form: a byte for each weight, with a row of weights in each lane.

enum class Scaling {
  whole,    // weight = scales[0] * (byte - offset)
  halves,   // The same, with scales[1] for the second half of the block.
  minimum,  // weight = scales[0] * byte + scales[1]
};

// `blockWidth` weights of each of `lanes` rows. Lane r of bytes[i] holds weights 4i to 4i + 3 of row r.
struct WeightBlock {
  Ints bytes[blockWidth / 4];
  Floats scales[2];
};

// Fetches the weights that are needed next into the cache, a few lines at a time, since a long burst would stall. Each
// line is from another part of them, because memory serves several streams faster than one.
struct Prefetcher {
  // Found by measuring. With few tokens, this spreads the fetches over the work on the rows before them.
  static constexpr int streams = lanes / 4;

  size_t part;
  const char* next;
  const char* end;
  size_t step;

  // `from` is null when no weights follow. The lines are spread over about `fetches` calls, but over at most 4 each.
  INLINE Prefetcher(const char* from, size_t bytes, size_t fetches = 1)
      : part(bytes / streams), next(from), end(from ? from + part : from),
        step(std::clamp<size_t>(part / fetches, 16, 64)) {}

  INLINE void fetch() {
    if (next >= end) return;
    UNROLL for (int i = 0; i < streams; i++) __builtin_prefetch(next + i * part);
    next += step;
  }
};

// Reads one stored block from each of `lanes` rows.
struct RowReader {
  const char* data;
  size_t stride;
  Prefetcher prefetcher;

  INLINE Columns read(size_t offset) {
    prefetcher.fetch();
    return loadColumns(data + offset, stride);
  }

  INLINE LongColumns readLong(size_t offset) {
    prefetcher.fetch();
    return loadLongColumns(data + offset, stride);
  }
};

constexpr int32_t eachByte(uint32_t value) { return value * 0x01010101u; }

// Takes a bit field from every byte, and moves it to bit `to`.
INLINE Ints field(Ints x, int from, int bits, int to = 0) {
  return Ints(from >= to ? Bits(x) >> (from - to) : Bits(x) << (to - from)) & eachByte(((1 << bits) - 1) << to);
}

// What a format's unpacked bytes mean. They are signed if `bits` is 8 and `offset` is 0.
template <typename Block, int weights, Scaling blockScaling, int byteBits, int byteOffset>
struct Format {
  using Stored = Block;
  static constexpr int blocks = weights / blockWidth;  // Unpacked blocks for each stored one.
  static constexpr Scaling scaling = blockScaling;
  static constexpr int bits = byteBits;
  static constexpr int offset = byteOffset;
};

template <bool isSigned>
struct Q8_0 : Format<block_q8_0, QK8_0, Scaling::whole, 8, isSigned ? 0 : 128> {
  static INLINE void unpack(RowReader& rows, WeightBlock* to) {
    to->scales[0] = lowHalves(rows.read(0).words[0]);
    const LongColumns values = rows.readLong(offsetof(block_q8_0, qs));
    UNROLL for (int i = 0; i < 8; i++) to->bytes[i] = values.words[i] ^ eachByte(Q8_0::offset);
  }
};

struct Q4_0 : Format<block_q4_0, QK4_0, Scaling::whole, 4, 8> {
  static INLINE void unpack(RowReader& rows, WeightBlock* to) {
    to->scales[0] = lowHalves(rows.read(0).words[0]);
    const Columns values = rows.read(offsetof(Stored, qs));
    UNROLL for (int i = 0; i < 8; i++) to->bytes[i] = field(values.words[i % 4], i / 4 * 4, 4);
  }
};

struct Q5_0 : Format<block_q5_0, QK5_0, Scaling::whole, 5, 16> {
  static INLINE void unpack(RowReader& rows, WeightBlock* to) {
    const Columns head = rows.read(0);
    to->scales[0] = lowHalves(head.words[0]);
    const Columns values = rows.read(offsetof(Stored, qs));
    UNROLL for (int i = 0; i < 8; i++) {
      const int firstBit = 16 + 4 * i;
      const Ints fourBits = head.words[firstBit / 32] >> firstBit % 32 & 15;
      const Ints fifth = fourBits * 0x02040810 & eachByte(16);  // This moves bit n to bit 4 of byte n.
      to->bytes[i] = field(values.words[i % 4], i / 4 * 4, 4) | fifth;
    }
  }
};

// Q4_K, and Q5_K, which adds a bit to each weight.
template <typename Block, int bits>
struct KWithMinimum : Format<Block, QK_K, Scaling::minimum, bits, 0> {
  static INLINE void unpack(RowReader& rows, WeightBlock* to) {
    const Columns head = rows.read(0);
    UNROLL for (int kind = 0; kind < 2; kind++) {
      const Floats unit = kind == 0 ? lowHalves(head.words[0]) : -lowHalves(head.words[0] >> 16);
      const Ints first = field(head.words[1 + kind], 0, 6);
      const Ints last = field(head.words[3], 4 * kind, 4) | field(head.words[1 + kind], 6, 2, 4);
      UNROLL for (int b = 0; b < 8; b++) {
        to[b].scales[kind] = unit * toFloats(Ints(Bits(b < 4 ? first : last) >> b % 4 * 8 & 255));
      }
    }
    LongColumns high{};
    if constexpr (bits == 5) high = rows.readLong(offsetof(Block, qh));
    UNROLL for (int b = 0; b < 8; b += 2) {
      const LongColumns low = rows.readLong(offsetof(Block, qs) + 16 * b);
      UNROLL for (int i = 0; i < 8; i++) {
        to[b].bytes[i] = field(low.words[i], 0, 4) | field(high.words[i], b, 1, 4);
        to[b + 1].bytes[i] = field(low.words[i], 4, 4) | field(high.words[i], b + 1, 1, 4);
      }
    }
  }
};
using Q4_K = KWithMinimum<block_q4_K, 4>;
using Q5_K = KWithMinimum<block_q5_K, 5>;

struct Q6_K : Format<block_q6_K, QK_K, Scaling::halves, 6, 32> {
  static INLINE void unpack(RowReader& rows, WeightBlock* to) {
    const Floats unit = lowHalves(rows.read(sizeof(Stored) - 16).words[3] >> 16);
    const Columns scales = rows.read(offsetof(Stored, scales));
    UNROLL for (int i = 0; i < 16; i++) {
      to[i / 2].scales[i % 2] = unit * toFloats(Ints(Bits(scales.words[i / 4]) << (24 - i % 4 * 8)) >> 24);
    }
    for (int first = 0; first < 8; first += 4) {
      const LongColumns high = rows.readLong(offsetof(Stored, qh) + 8 * first);
      UNROLL for (int b = 0; b < 2; b++) {
        const LongColumns low = rows.readLong(offsetof(Stored, ql) + 16 * first + 32 * b);
        UNROLL for (int i = 0; i < 16; i++) {
          const int nibble = i / 8, block = b + 2 * nibble;
          to[first + block].bytes[i % 8] =
              field(low.words[i % 8], 4 * nibble, 4) | field(high.words[i % 8], 2 * block, 2, 4);
        }
      }
    }
  }
};
