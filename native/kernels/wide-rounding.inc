// Rounds a row of weights, or a token's input, to bytes with one scale, for wide-matmul.inc.
//
// One scale would be too coarse for an input's few large values. Both sides are therefore rotated first by the same
// Hadamard transform, which keeps their product and spreads each large value over up to 256 others.

constexpr int maxRotation = 256;

// The transform works on blocks of the largest power of two that divides a row.
INLINE int rotationOf(int64_t width) { return std::min<int64_t>(maxRotation, width & -width); }

// Values get fixed random signs first. Otherwise the transform would gather a block's mean into one large value.
struct Signs {
  alignas(64) float values[maxRotation]{};
  constexpr Signs() {
    uint64_t state = 1;
    for (float& value : values) value = (state = state * 6364136223846793005u + 1442695040888963407u) >> 63 ? -1 : 1;
  }
};
constexpr Signs signs;

// The transform across `count` vectors, in each lane apart.
template <int count, int half = 1>
INLINE void rotateVectors(Floats* x) {
  UNROLL for (int pair = 0; pair < count / 2; pair++) {
    const int i = pair / half * 2 * half + pair % half;
    const Floats a = x[i], b = x[i + half];
    x[i] = a + b, x[i + half] = a - b;
  }
  if constexpr (2 * half < count) rotateVectors<count, 2 * half>(x);
}

// The transform across one vector's lanes.
template <int half = 1, int... lane>
INLINE Floats rotateLanes(Floats x, std::integer_sequence<int, lane...> all) {
  x = fma(x, Floats{(lane & half ? -1.0f : 1.0f)...}, swapRuns<half>(x, all));
  if constexpr (2 * half < lanes) return rotateLanes<2 * half>(x, all);
  return x;
}

template <int rotation>
NOINLINE float rotateInput(const float* from, int64_t width, Floats* to) {
  constexpr int count = rotation / lanes;
  Floats largest[2]{splat(1e-30f)}, check{};
  for (const float* end = from + width; from < end; from += rotation, to += count) {
    Floats x[count];
    UNROLL for (int i = 0; i < count; i++) {
      __builtin_prefetch(from + 2 * maxRotation + i * lanes);
      const Floats values = load<Floats>(from + i * lanes) * load<Floats>(signs.values + i * lanes);
      x[i] = rotateLanes(values, std::make_integer_sequence<int, lanes>());
    }
    rotateVectors<count>(x);
    check += x[0] - x[0];  // A maximum can lose a NaN.
    UNROLL for (int i = 0; i < count; i++) largest[i % 2] = max(largest[i % 2], magnitude(to[i] = x[i]));
  }
  return acrossLanes<max>(max(largest[0], largest[1]))[0] + check[0];
}

// Returns the largest magnitude of the result, or NaN if it has one.
INLINE float rotate(const float* from, int64_t width, Floats* to) {
  const int rotation = rotationOf(width);
  return (rotation == 256 ? rotateInput<256> : rotation == 128 ? rotateInput<128> : rotateInput<64>)(from, width, to);
}

template <int tile>
void quantizeWide(const ggml_tensor& input, const WideInput& to, const Worker& worker) {
  constexpr int taskTokens = 4;
  const int64_t width = input.ne[0], tokens = ggml_nrows(&input);
  Floats* const rotated = worker.scratch.reserve<Floats>(width / lanes);
  for (int64_t task = worker.index; task * taskTokens < tokens; task = worker.nextTask()) {
    for (int64_t token = task * taskTokens; token < std::min(tokens, (task + 1) * taskTokens); token++) {
      const float largest = rotate(static_cast<const float*>(input.data) + token * width, width, rotated);
      const Floats toBytes = splat(127 / largest);
      int8_t* bytes = to.bytes + token / tile * tile * width + token % tile * wideStep;
      Ints sums{};
      for (const Floats* x = rotated; x < rotated + width / lanes; bytes += tile * wideStep) {
        UNROLL for (int i = 0; i < wideStep; i += lanes) {
          const Ints rounded = roundToInts(*x++ * toBytes);
          storeBytes(bytes + i, rounded);
          sums += rounded;
        }
      }
      to.tokens[token] = {largest / 127, int32_t(sumOfLanes(sums) * -128u)};
    }
  }
}

// A wide panel is its steps and then its rows' scales. Lane r of step[v][i] holds weights 4i to 4i + 3 of row r of
// vector v, each plus 128.
using WideStep = Ints[panelVectors][wideStep / 4];

// The weights are rotated in two passes, each on as many vectors as the registers hold. This is the first.
constexpr int firstPass = 16;

// Expands `lanes` rows to floats, with a row in each lane.
template <typename Format>
NOINLINE void expandRows(RowReader rows, int64_t width, Floats* to) {
  const int rotation = rotationOf(width);
  for (int64_t column = 0; column < width; rows.data += sizeof(typename Format::Stored)) {
    WeightBlock blocks[Format::blocks];
    Format::unpack(rows, blocks);
    for (int half = 0; half < 2 * Format::blocks; half++, column += firstPass) {
      const WeightBlock& block = blocks[half / 2];
      const Floats scale = block.scales[Format::scaling == Scaling::halves ? half % 2 : 0];
      const Floats base = Format::scaling == Scaling::minimum ? block.scales[1] : scale * float(-Format::offset);
      const float* sign = signs.values + (column & (rotation - 1));
      Floats x[firstPass];
      UNROLL for (int i = 0; i < firstPass; i++) {
        const Ints bytes = Ints(Bits(block.bytes[half % 2 * 4 + i / 4]) >> i % 4 * 8 & 255);
        x[i] = fma(toFloats(bytes), scale, base) * sign[i];
      }
      rotateVectors<firstPass>(x);
      UNROLL for (int i = 0; i < firstPass; i++) to[column + i] = x[i];
    }
  }
}

// The second pass. It returns each row's largest magnitude, or NaN for a row that has one.
template <int rotation>
NOINLINE Floats finishRotation(Floats* rows, int64_t width) {
  constexpr int count = rotation / firstPass;
  Floats largest[2]{splat(1e-30f)}, check{};
  for (Floats* block = rows; block < rows + width; block += rotation) {
    for (Floats* first = block; first < block + firstPass; first++) {
      Floats x[count];
      UNROLL for (int i = 0; i < count; i++) x[i] = first[i * firstPass];
      rotateVectors<count>(x);
      UNROLL for (int i = 0; i < count; i++) {
        first[i * firstPass] = x[i];
        largest[i % 2] = max(largest[i % 2], magnitude(x[i]));
      }
    }
    check += *block - *block;
  }
  return max(largest[0], largest[1]) + check;
}

// `rows` is scratch memory, with a vector for each column.
NOINLINE void widenPanel(const ggml_tensor& weights, int panel, Floats* rows, WideStep* to) {
  const int64_t width = weights.ne[0], rotation = rotationOf(width);
  const size_t stride = weights.nb[1];
  const auto finish = rotation == 256   ? finishRotation<256>
                      : rotation == 128 ? finishRotation<128>
                                        : finishRotation<64>;
  for (int v = 0; v < panelVectors; v++) {
    const int64_t row = panel * panelRows + v * lanes;
    const char* data = static_cast<const char*>(weights.data) + row * stride;
    const char* next = row + lanes < weights.ne[1] ? data + lanes * stride : nullptr;
    const RowReader reader{data, stride, {next, lanes * stride}};
    switch (weights.type) {
      case GGML_TYPE_Q4_0: expandRows<Q4_0>(reader, width, rows); break;
      case GGML_TYPE_Q5_0: expandRows<Q5_0>(reader, width, rows); break;
      case GGML_TYPE_Q4_K: expandRows<Q4_K>(reader, width, rows); break;
      case GGML_TYPE_Q5_K: expandRows<Q5_K>(reader, width, rows); break;
      case GGML_TYPE_Q6_K: expandRows<Q6_K>(reader, width, rows); break;
      default: expandRows<Q8_0<false>>(reader, width, rows);
    }
    const Floats largest = finish(rows, width), toBytes = 127 / largest;
    for (int64_t word = 0; word < width / 4; word++) {
      Bits bytes = Bits(splat(eachByte(128)));
      UNROLL for (int i = 0; i < 4; i++) bytes += Bits(roundToInts(rows[4 * word + i] * toBytes)) << 8 * i;
      to[word / (wideStep / 4)][v][word % (wideStep / 4)] = Ints(bytes);
    }
    // The two transforms together multiply a product by the length of their block.
    reinterpret_cast<Floats*>(to + width / wideStep)[v] = largest / float(127 * rotation);
  }
}
