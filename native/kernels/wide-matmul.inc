// Wide products, for prompts. Both sides come from wide-rounding.inc with one scale for each row, so a result is one
// long integer sum, which no batch, thread count or instruction set can change.
//
// A set supplies the sums, as a type with:
//   tokens    The tokens in a tile.
//   Session   An object that a thread holds while it multiplies.
//   add(sums, started, weights, input, steps, count, lookahead)
//             Sums the products of `steps` steps for at least `count` tokens, on top of `sums` if `started`.

using PanelSums = Ints[panelVectors];

// Fetches the weights that are needed next into the L2 cache, spread evenly over the work before them.
struct Lookahead {
  const char* next;
  const char* end;
  int lines;

  INLINE void fetch() {
    for (int i = 0; i < lines && next < end; i++, next += 64) prefetchToL2(next);
  }
};

// One thread's part of a product. A task is a run of panels, which take each chunk of the input in turn.
template <typename Sums>
class WideMultiplier {
 public:
  WideMultiplier(const WideProduct& product, const WideInput& input, const Worker& worker)
      : product(product), input(input), worker(worker) {
    const size_t sumBytes = taskPanels * matrices * tiles * tile * sizeof(PanelSums);
    const size_t spareBytes = taskPanels * matrices * panelBytes;
    char* const memory = worker.scratch.reserve<char>(sumBytes + spareBytes + width * sizeof(Floats));
    sums = reinterpret_cast<PanelSums*>(memory);
    spare = memory + sumBytes;
    expanded = reinterpret_cast<Floats*>(spare + spareBytes);
  }

  void run() {
    [[maybe_unused]] typename Sums::Session session;
    for (int task = worker.index, next; task * taskPanels < panels; task = next) {
      next = worker.nextTask();
      const int first = task * taskPanels, count = std::min(taskPanels, panels - first) * matrices;
      const WideStep* wide[maxTaskPanels * 2];
      for (int i = 0; i < count; i++) wide[i] = widened(matrixOf(i), first + i / matrices, spare + i * panelBytes);
      for (int step = 0; step < steps; step += chunkSteps) {
        for (int i = 0; i < count; i++) {
          const WideStep* following = i + 1 < count               ? wide[i + 1] + step
                                      : step + chunkSteps < steps ? wide[0] + step + chunkSteps
                                      : next * taskPanels < panels ? copyOf(matrixOf(0), next * taskPanels)
                                                                   : nullptr;
          addChunk(wide, i, first + i / matrices, step, following);
        }
      }
    }
  }

 private:
  static constexpr int tile = Sums::tokens;
  static constexpr int maxChunkSteps = 16;  // A chunk of a panel takes up to 32 kB, and stays in the L1 cache.
  static constexpr int maxTaskPanels = 8;
  static constexpr int64_t inputInL2 = 1100 << 10;

  // A task's panels are numbered with each of the gate's before the one that it goes with.
  const WideMatrix& matrixOf(int index) const {
    return index % matrices + 1 < matrices ? product.gate : product.matrix;
  }

  WideStep* copyOf(const WideMatrix& matrix, int panel) const {
    return matrix.copy ? reinterpret_cast<WideStep*>(matrix.copy + panel * panelBytes) : nullptr;
  }

  // Another worker may be filling in the same panel of the copy. This thread then makes its own, and does not wait.
  const WideStep* widened(const WideMatrix& matrix, int panel, char* own) const {
    using Panel = WideMatrix::Panel;
    Panel state = matrix.copy ? matrix.panels[panel].load(std::memory_order_acquire) : Panel::claimed;
    if (state == Panel::ready) return copyOf(matrix, panel);
    const bool keep = state == Panel::missing && matrix.panels[panel].compare_exchange_strong(state, Panel::claimed);
    WideStep* const to = keep ? copyOf(matrix, panel) : reinterpret_cast<WideStep*>(own);
    widenPanel(*matrix.weights, panel, expanded, to);
    if (keep) matrix.panels[panel].store(Panel::ready, std::memory_order_release);
    return to;
  }

  // Passes every token over one chunk of the task's panel number `index`.
  NOINLINE void addChunk(const WideStep* const* wide, int index, int panel, int step, const WideStep* following) const {
    const int count = std::min(chunkSteps, steps - step);
    const bool finishes = step + count == steps && index % matrices + 1 == matrices;
    const char* const ahead = reinterpret_cast<const char*>(following);
    const int lines = chunkSteps * sizeof(WideStep) / 64, turns = tiles * count;
    Lookahead lookahead{ahead, ahead ? ahead + 64 * lines : ahead, (lines + turns - 1) / turns};
    for (int token = 0; token < tokens; token += tile) {
      const int inTile = std::min(tile, tokens - token);
      PanelSums* const own = sums + index * tiles * tile + token;
      float* const output = static_cast<float*>(product.result->data) + token * rows + panel * panelRows;
      for (int t = 0; finishes && t < inTile; t++) {
        UNROLL for (int i = 0; i < panelRows; i += 16) prefetchToL2(output + t * rows + i);
      }
      const int8_t* const bytes = input.bytes + token * width + step * tile * wideStep;
      Sums::add(own, step > 0, wide[index] + step, bytes, count, inTile, lookahead);
      if (finishes) finish(wide + index, own, input.tokens + token, inTile, output);
    }
  }

  INLINE void finish(const WideStep* const* wide, const PanelSums* own, const WideToken* token, int count,
                     float* output) const {
    const auto* const scales = reinterpret_cast<const Floats*>(wide[0] + steps);
    const auto* const gateScales = reinterpret_cast<const Floats*>(wide[1 - matrices] + steps);
    const PanelSums* const gates = own - (matrices - 1) * tiles * tile;
    const bool gated = matrices == 2;
    const int64_t stride = rows;
    for (int t = 0; t < count; t++, output += stride) {
      const Bits bias = Bits(splat(token[t].bias));
      const Floats scale = splat(token[t].scale);
      UNROLL for (int v = 0; v < panelVectors; v++) {
        Floats x = toFloats(Ints(Bits(own[t][v]) + bias)) * scales[v] * scale;
        if (gated) x *= silu(toFloats(Ints(Bits(gates[t][v]) + bias)) * gateScales[v] * scale);
        store(output + v * lanes, x);
      }
    }
  }

  const WideProduct& product;
  const WideInput& input;
  const Worker& worker;
  const int matrices = product.gate.weights ? 2 : 1;
  const int64_t width = product.matrix.weights->ne[0], rows = product.matrix.weights->ne[1];
  const int tokens = ggml_nrows(product.result), tiles = (tokens + tile - 1) / tile, panels = rows / panelRows;
  const int steps = width / wideStep, chunks = (steps + maxChunkSteps - 1) / maxChunkSteps;
  const int chunkSteps = (steps + chunks - 1) / chunks;
  const size_t panelBytes = panelRows * WideMatrix::rowBytes(*product.matrix.weights);
  // An input that outgrows the L2 cache is read once for each task, so its tasks are longer.
  const int taskPanels = tokens * width <= inputInL2 ? 1 : std::clamp(panels / (4 * worker.count), 1, maxTaskPanels);
  PanelSums* sums;
  char* spare;  // For panels that have no copy.
  Floats* expanded;
};

template <typename Sums>
void multiplyWide(const WideProduct& product, const WideInput& input, const Worker& worker) {
  WideMultiplier<Sums>(product, input, worker).run();
}

template <typename Sums>
constexpr WideKernel wideKernel{quantizeWide<Sums::tokens>, multiplyWide<Sums>};
