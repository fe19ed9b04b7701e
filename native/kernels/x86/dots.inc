// The inner loops for x86, at either vector width, with VNNI and without it.
//
// They are assembly for two reasons. Compilers reorder a run of integer additions and then spill its terms, and GCC 12
// copies the accumulator of each VNNI intrinsic to another register and back.

#define ACCUMULATE(instruction, sum, a, b) asm(instruction " %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b))

INLINE Ints multiplyBytePairs(Ints unsignedBytes, Ints signedBytes) {
  Ints shorts;
  asm("vpmaddubsw %2, %1, %0" : "=v"(shorts) : "v"(unsignedBytes), "v"(signedBytes));
  return shorts;
}

// The dot products of attention scores: each lane holds two 16-bit values.
struct MaddShorts {
  using Sums = Ints;
  static constexpr int perWord = 2;
  static INLINE void add(Ints& sum, Ints a, Ints b) {
    Ints products;
    asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+v"(sum), "=&v"(products) : "v"(a), "v"(b));
  }
  static INLINE Ints total(Ints sum) { return sum; }
};

struct VnniShorts : MaddShorts {
  static INLINE void add(Ints& sum, Ints a, Ints b) { ACCUMULATE(VNNI_PREFIX "vpdpwssd", sum, a, b); }
};

// The same for four bytes, of which those of `a` are unsigned.
struct VnniQuads {
  static constexpr int perWord = 4;
  static INLINE void add(Ints& sum, Ints a, Ints b) { ACCUMULATE(VNNI_PREFIX "vpdpbusd", sum, a, b); }
};

INLINE Ints splatWord(const ActivationBlock& input, int word) { return splat(load<int32_t>(input.values + 4 * word)); }

struct VnniBytes {
  static constexpr bool signedWeights = false;
  static INLINE void arrange(WeightBlock&) {}

  template <int first, int count, int tokens, int vectors>
  static INLINE void add(Ints (&dots)[tokens][vectors], PanelBlock weights, const ActivationBlock* input) {
    UNROLL for (int i = first; i < first + count; i++) {
      UNROLL for (int t = 0; t < tokens; t++) {
        const Ints values = splatWord(input[t], i);
        UNROLL for (int v = 0; v < vectors; v++) {
          ACCUMULATE(VNNI_PREFIX "vpdpbusd", dots[t][v], weights[v].bytes[i], values);
        }
      }
    }
  }
};

// The compiler sees this addition, so it can leave it out where a sum starts from zero.
INLINE Ints addShortPairs(Ints sum, Ints shorts) {
  Ints pairs;
  asm("vpmaddwd %2, %1, %0" : "=v"(pairs) : "v"(shorts), "v"(splat(0x00010001)));
  sum += pairs;
  asm("" : "+v"(sum));
  return sum;
}

// Without VNNI, products come as 16-bit sums of two. Up to `run` of those are added in 16 bits before they are widened.
template <int run>
struct MaddBytes {
  static constexpr bool signedWeights = true;
  static INLINE void arrange(WeightBlock&) {}

  template <int first, int count, int tokens, int vectors>
  static INLINE void add(Ints (&dots)[tokens][vectors], PanelBlock weights, const ActivationBlock* input) {
    static_assert(count % run == 0);
    UNROLL for (int start = first; start < first + count; start += run) {
      Ints shorts[tokens][vectors];
      UNROLL for (int i = start; i < start + run; i++) {
        UNROLL for (int t = 0; t < tokens; t++) {
          const Ints values = splatWord(input[t], i);
          UNROLL for (int v = 0; v < vectors; v++) {
            // A pair of full bytes would saturate, so those weights pass their signs to the activations.
            const Ints bytes = weights[v].bytes[i];
            const Ints pairs = run == 1 ? multiplyBytePairs(absBytes(bytes), signBytes(values, bytes))
                                        : multiplyBytePairs(bytes, values);
            if (i == start) shorts[t][v] = pairs;
            if (i > start) asm("vpaddw %1, %0, %0" : "+v"(shorts[t][v]) : "v"(pairs));
            if (i == start + run - 1) dots[t][v] = addShortPairs(dots[t][v], shorts[t][v]);
          }
        }
      }
    }
  }
};

template <int bits>
using Vnni = VnniBytes;

// The largest sum is run * 2 * 127 * (2^bits - 1), which is below 2^15.
template <int bits>
using Madd = MaddBytes<bits == 8 ? 1 : 128 / (1 << bits)>;

// The long sums of wide-matmul.inc, with VNNI.
struct VnniSums {
  static constexpr int tokens = registers * 3 / 8;
  struct Session {};

  template <int count>
  static NOINLINE void addTokens(PanelSums* sums, bool started, const WideStep* weights, const int8_t* input, int steps,
                                 Lookahead& shared) {
    Lookahead lookahead = shared;
    Ints dots[count][panelVectors];
    UNROLL for (int t = 0; t < count; t++) {
      UNROLL for (int v = 0; v < panelVectors; v++) dots[t][v] = started ? sums[t][v] : Ints{};
    }
    for (const WideStep* end = weights + steps; weights < end; weights++, input += tokens * wideStep) {
      lookahead.fetch();
      UNROLL for (int t = 0; t < count; t++) __builtin_prefetch(input + (2 * tokens + t) * wideStep);
      LAV_PRAGMA(GCC unroll 4) for (int i = 0; i < wideStep / 4; i++) {
        UNROLL for (int t = 0; t < count; t++) {
          const Ints values = splat(load<int32_t>(input + t * wideStep + 4 * i));
          UNROLL for (int v = 0; v < panelVectors; v++) {
            ACCUMULATE(VNNI_PREFIX "vpdpbusd", dots[t][v], (*weights)[v][i], values);
          }
        }
      }
    }
    UNROLL for (int t = 0; t < count; t++) {
      UNROLL for (int v = 0; v < panelVectors; v++) sums[t][v] = dots[t][v];
    }
    shared = lookahead;
  }

  static INLINE void add(PanelSums* sums, bool started, const WideStep* weights, const int8_t* input, int steps,
                         int count, Lookahead& lookahead) {
    const auto kernel = count > tokens * 2 / 3 ? addTokens<tokens>
                        : count > tokens / 3   ? addTokens<tokens * 2 / 3>
                                               : addTokens<tokens / 3>;
    kernel(sums, started, weights, input, steps, lookahead);
  }
};
