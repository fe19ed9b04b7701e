// Vectors of `lanes` lanes. The .inc files are compiled once for each vector width: see x86/ and arm/.

using Floats = float __attribute__((vector_size(4 * lanes)));
using Ints = int32_t __attribute__((vector_size(4 * lanes)));
using Bits = uint32_t __attribute__((vector_size(4 * lanes)));

// Sixteen bytes from each of `lanes` rows. Lane r of words[i] holds bytes 4i to 4i + 3 of row r.
struct Columns {
  Ints words[4];
};

// The same for 32 bytes.
struct LongColumns {
  Ints words[8];
};

INLINE LongColumns joined(const Columns& first, const Columns& second) {
  const Ints *a = first.words, *b = second.words;
  return {{a[0], a[1], a[2], a[3], b[0], b[1], b[2], b[3]}};
}

template <typename T>
INLINE T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <typename T>
INLINE void store(void* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

INLINE void prefetchToL2(const void* address) { __builtin_prefetch(address, 0, 2); }

INLINE Floats splat(float x) { return x - Floats{}; }
INLINE Ints splat(int32_t x) { return x - Ints{}; }
INLINE Floats add(Floats a, Floats b) { return a + b; }
INLINE Floats toFloats(Ints x) { return __builtin_convertvector(x, Floats); }

// Treats a and b as one list, in runs of `run` lanes, and picks its even runs or its odd ones.
template <int run, int odd, int... lane>
INLINE Floats everyOther(Floats a, Floats b, std::integer_sequence<int, lane...>) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, (lane + (lane / run + odd) * run)...);
#else
  return __builtin_shuffle(a, b, Ints{(lane + (lane / run + odd) * run)...});
#endif
}

// Swaps each run of `run` lanes with its neighbour.
template <int run, int... lane>
INLINE Floats swapRuns(Floats x, std::integer_sequence<int, lane...>) {
#ifdef __clang__
  return __builtin_shufflevector(x, x, (lane ^ run)...);
#else
  return __builtin_shuffle(x, Ints{(lane ^ run)...});
#endif
}

// Lane i of the result combines the lanes of x[i], in the same order for every i. It overwrites x.
template <Floats (*combine)(Floats, Floats)>
INLINE Floats reduceEach(Floats* x) {
  constexpr auto all = std::make_integer_sequence<int, lanes>();
  UNROLL for (int i = 0; i < lanes - 1; i++) {
    const Floats a = x[2 * i % lanes], b = x[(2 * i + 1) % lanes];
    x[i] = combine(everyOther<1, 0>(a, b, all), everyOther<1, 1>(a, b, all));
  }
  return x[lanes - 2];
}
