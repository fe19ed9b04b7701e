// Matrix products on the file's own blocks of weights, for every instruction set. A panel of weight rows is unpacked
// into the L1 cache, and the tokens pass it in tiles. Where it can, a prompt takes wide-matmul.inc instead.
//
// The dot product of a block is an exact integer, and the blocks are added up in their order. A result therefore does
// not depend on the batch, the number of threads or the instruction set.
//
// A set supplies only the integer dot products, as a type `Dot<bits>` for weights of that many bits:
//   signedWeights            Whether 8-bit weights should be signed bytes, and not offset by 128.
//   arrange(block)           Reorders an unpacked block, if its instruction needs that.
//   add<first, count>(dots, weights, input)
//                            Adds the products of words `first` to `first + count` to dots[token][vector].

constexpr int panelVectors = 2;
constexpr int panelBlocks = 256 / lanes;  // A panel takes 20 kB, which leaves room in a 32 kB cache.
constexpr int panelRows = panelVectors * lanes;
static_assert(rowMultiple % panelRows == 0);
constexpr int tokensPerFetch = 3;  // Their work on a block takes about as long as unpacking it.
constexpr int cachedTokens = 32;  // The input of this many tokens stays in the L2 cache.

using Panel = WeightBlock[panelVectors][panelBlocks];

// One block of each of a panel's vectors.
struct PanelBlock {
  const WeightBlock* first;

  INLINE const WeightBlock& operator[](int vector) const { return first[vector * panelBlocks]; }
};

// Where a panel's sums go.
struct Output {
  float* data;  // The panel's first column, in row 0.
  int64_t stride;
  bool started;  // Whether it holds the sums of earlier blocks.
  const MatmulPlan::Slot *slots, *end;

  INLINE float* row(int token) const { return data + slots[token].outputRow * stride; }
};

// A block has two parts if its halves are scaled apart, and otherwise one.
template <typename Dot, Scaling scaling, int part = 0, int tokens, int vectors>
INLINE void addBlock(Floats (&sums)[tokens][vectors], PanelBlock weights, const ActivationBlock* input) {
  constexpr int parts = scaling == Scaling::halves ? 2 : 1, words = blockWidth / 4 / parts;
  Ints dots[tokens][vectors];
  UNROLL for (int t = 0; t < tokens; t++) {
    UNROLL for (int v = 0; v < vectors; v++) {
      dots[t][v] = scaling == Scaling::minimum ? Ints{} : splat(input[t].bias[part]);
    }
  }
  Dot::template add<part * words, words>(dots, weights, input);
  UNROLL for (int t = 0; t < tokens; t++) {
    UNROLL for (int v = 0; v < vectors; v++) {
      const Floats* scales = weights[v].scales;
      sums[t][v] = fma(toFloats(dots[t][v]), scales[part] * input[t].scale, sums[t][v]);
      if (scaling == Scaling::minimum) sums[t][v] = fma(scales[1], splat(input[t].sum), sums[t][v]);
    }
  }
  if constexpr (part + 1 < parts) addBlock<Dot, scaling, part + 1>(sums, weights, input);
}

template <typename Dot, Scaling scaling, int tokens>
NOINLINE void multiplyTile(const Panel& panel, int blocks, const ActivationBlock* input, int64_t width,
                           const Output& output, Prefetcher& shared) {
  Prefetcher prefetcher = shared;
  Floats sums[tokens][panelVectors];
  UNROLL for (int t = 0; t < tokens; t++) {
    UNROLL for (int v = 0; v < panelVectors; v++) {
      sums[t][v] = output.started ? load<Floats>(output.row(t) + v * lanes) : Floats{};
    }
  }
  for (int t = tokens; t < 2 * tokens && output.slots + t < output.end; t++) {
    UNROLL for (int i = 0; i < panelRows; i += 16) __builtin_prefetch(output.row(t) + i, 1);
  }
  for (int b = 0; b < blocks; b++, input += tileTokens) {
    UNROLL for (int t = 0; t < tokens; t += tokensPerFetch) prefetcher.fetch();
    if (tokens == tileTokens && output.end - output.slots > cachedTokens) {
      // A large batch outgrows the L2 cache, and the CPU's own prefetcher loses track at the jump between tiles.
      const char* nextTile = reinterpret_cast<const char*>(input + width * tileTokens);
      UNROLL for (size_t i = 0; i < tileTokens * sizeof *input; i += 64) prefetchToL2(nextTile + i);
    }
    addBlock<Dot, scaling>(sums, {&panel[0][b]}, input);
  }
  UNROLL for (int t = 0; t < tokens; t++) {
    UNROLL for (int v = 0; v < panelVectors; v++) store(output.row(t) + v * lanes, sums[t][v]);
  }
  shared = prefetcher;
}

// `width` is the number of blocks in a whole row of the input.
template <typename Dot, Scaling scaling>
void multiplyPanel(Panel& panel, int blocks, const ActivationBlock* input, int64_t width, Output output,
                   Prefetcher& prefetcher) {
  for (int v = 0; v < panelVectors; v++) {
    for (int b = 0; b < blocks; b++) Dot::arrange(panel[v][b]);
  }
  constexpr decltype(&multiplyTile<Dot, scaling, 1>) kernels[tileTokens]{
      multiplyTile<Dot, scaling, 1>, multiplyTile<Dot, scaling, 2>, multiplyTile<Dot, scaling, 3>,
      multiplyTile<Dot, scaling, 4>, multiplyTile<Dot, scaling, 5>, multiplyTile<Dot, scaling, 6>};
  for (const ActivationBlock* tile = input; output.slots < output.end; tile += width * tileTokens) {
    const int count = std::min<int64_t>(tileTokens, output.end - output.slots);
    kernels[count - 1](panel, blocks, tile, width, output, prefetcher);
    output.slots += count;
  }
}

// Unpacks `blocks` blocks, from block `first` on, of the rows that begin at `rows`.
template <typename Format>
void unpackPanel(const char* rows, size_t stride, int64_t first, int blocks, Panel& panel, Prefetcher& prefetcher) {
  constexpr size_t storedSize = sizeof(typename Format::Stored);
  for (int v = 0; v < panelVectors; v++) {
    RowReader reader{rows + v * lanes * stride + first / Format::blocks * storedSize, stride, prefetcher};
    for (int b = 0; b < blocks; b += Format::blocks, reader.data += storedSize) Format::unpack(reader, &panel[v][b]);
    prefetcher = reader.prefetcher;
  }
}

// A lone token uses each weight once, so each block is multiplied as soon as it is unpacked. This does `lanes` rows.
template <typename Dot, typename Format>
void multiplyLoneToken(RowReader rows, const ActivationBlock* input, int64_t width, float* output) {
  Floats sum[1][1]{};
  for (int64_t first = 0; first < width; first += Format::blocks, rows.data += sizeof(typename Format::Stored)) {
    WeightBlock blocks[Format::blocks];
    Format::unpack(rows, blocks);
    UNROLL for (int b = 0; b < Format::blocks; b++) {
      rows.prefetcher.fetch();
      Dot::arrange(blocks[b]);
      addBlock<Dot, Format::scaling>(sum, {blocks + b}, input + (first + b) * tileTokens);
    }
  }
  store(output, sum[0][0]);
}

// The functions for one format of weights and one instruction set.
struct Routines {
  void (*unpackPanel)(const char*, size_t, int64_t, int, Panel&, Prefetcher&);
  void (*multiplyPanel)(Panel&, int, const ActivationBlock*, int64_t, Output, Prefetcher&);
  void (*multiplyLoneToken)(RowReader, const ActivationBlock*, int64_t, float*);
};

// A task is one panel of one matrix. This is not a template, so that it is compiled only once.
NOINLINE void multiplyGroups(const Routines& routines, const ggml_tensor& node, const MatmulPlan& plan,
                             const ActivationBlock* input, const Worker& worker) {
  const ggml_tensor& weights = *node.src[0];
  const size_t stride = weights.nb[1];
  const int64_t width = weights.ne[0] / blockWidth;
  const int panels = weights.ne[1] / panelRows, tasks = panels * plan.groups.size();
  const auto rowsOf = [&](int task) {
    const size_t offset = plan.groups[task / panels].matrix * weights.nb[2] + task % panels * panelRows * stride;
    return static_cast<const char*>(weights.data) + offset;
  };
  Panel panel;
  for (int task = worker.index, next; task < tasks; task = next) {
    next = worker.nextTask();
    const char* const nextRows = next < tasks ? rowsOf(next) : nullptr;
    const MatmulPlan::Group& group = plan.groups[task / panels];
    const MatmulPlan::Slot* slots = &plan.slots[group.firstSlot];
    const ActivationBlock* const tokens = input + group.firstSlot * width;
    float* const columns = static_cast<float*>(node.data) + task % panels * panelRows;
    if (group.slotCount == 1) {
      for (int row = 0; row < panelRows; row += lanes) {
        const char* const rows = rowsOf(task) + row * stride;
        const Prefetcher prefetcher(row + lanes < panelRows ? rows + lanes * stride : nextRows, lanes * stride);
        float* const output = columns + slots->outputRow * node.ne[0] + row;
        routines.multiplyLoneToken({rows, stride, prefetcher}, tokens, width, output);
      }
      continue;
    }
    const int fetchesPerBlock = 1 + (group.slotCount + tokensPerFetch - 1) / tokensPerFetch;
    Prefetcher prefetcher(nextRows, panelRows * stride, width * fetchesPerBlock);
    for (int64_t first = 0; first < width; first += panelBlocks) {
      const int blocks = std::min<int64_t>(panelBlocks, width - first);
      routines.unpackPanel(rowsOf(task), stride, first, blocks, panel, prefetcher);
      const Output output{columns, node.ne[0], first > 0, slots, slots + group.slotCount};
      routines.multiplyPanel(panel, blocks, tokens + first * tileTokens, width, output, prefetcher);
    }
  }
}

template <template <int> typename Dots, typename Format>
void multiply(const ggml_tensor& node, const MatmulPlan& plan, const ActivationBlock* input, const Worker& worker) {
  using Dot = Dots<Format::bits>;
  const Routines routines{unpackPanel<Format>, multiplyPanel<Dot, Format::scaling>, multiplyLoneToken<Dot, Format>};
  multiplyGroups(routines, node, plan, input, worker);
}

template <template <int> typename Dot, typename Format>
constexpr MatmulKernel matmulKernel{quantize<Format::scaling, Format::offset>, multiply<Dot, Format>};

template <template <int> typename Dot>
const MatmulKernel* matmulFor(ggml_type type) {
  switch (type) {
    case GGML_TYPE_Q8_0: return &matmulKernel<Dot, Q8_0<Dot<8>::signedWeights>>;
    case GGML_TYPE_Q4_0: return &matmulKernel<Dot, Q4_0>;
    case GGML_TYPE_Q5_0: return &matmulKernel<Dot, Q5_0>;
    case GGML_TYPE_Q4_K: return &matmulKernel<Dot, Q4_K>;
    case GGML_TYPE_Q5_K: return &matmulKernel<Dot, Q5_K>;
    case GGML_TYPE_Q6_K: return &matmulKernel<Dot, Q6_K>;
    default: return nullptr;
  }
}
