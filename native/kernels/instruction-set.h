// The interface between the graph rewriter and the vector code, and the table of instruction sets.
#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "ggml.h"

namespace lav::kernels {

// Memory that is aligned for any vector, and is not cleared. It grows, and then loses its contents.
class Scratch {
 public:
  template <typename T>
  T* reserve(size_t count) {
    const size_t needed = (count * sizeof(T) + sizeof(Line) - 1) / sizeof(Line);
    if (needed > size) {
      lines.reset(), size = 0;  // First, so that the two are never in memory together.
      lines.reset(new Line[needed]);
      size = needed;
    }
    return data<T>();
  }
  template <typename T>
  T* data() const {
    return reinterpret_cast<T*>(lines.get());
  }

 private:
  struct alignas(64) Line {
    char bytes[64];
  };
  std::unique_ptr<Line[]> lines;
  size_t size = 0;
};

// One thread's view of an operation. Its first task is `index`, and it then takes tasks until none is left.
struct Worker {
  int index;
  int count;
  std::atomic<int>& taken;
  Scratch& scratch;  // The thread's own.

  int nextTask() const { return count + taken.fetch_add(1, std::memory_order_relaxed); }
};

constexpr int blockWidth = 32;   // Values that share a scale.
constexpr int tileTokens = 6;    // Tokens that are multiplied by a panel of weights at once.
constexpr int rowMultiple = 32;  // Every set's panel of weight rows divides this.

// Activations are stored as [slot / tileTokens][block][slot % tileTokens], which is the order in which they are read.
struct ActivationBlock {
  int8_t values[blockWidth];
  float scale;
  union {
    float sum;        // The sum of the scaled values, for weights that have a minimum.
    int32_t bias[2];  // What each dot product starts from, to cancel the offset that makes the weights unsigned.
  };
};

// Says which input rows are multiplied by which matrix. Each pairing has a slot, and a matrix's slots are adjacent.
struct MatmulPlan {
  struct Slot {
    int32_t inputRow, outputRow;
  };
  struct Group {
    int matrix;     // The expert, or 0.
    int firstSlot;  // A multiple of tileTokens.
    int slotCount;
  };
  static constexpr Slot padding{-1, -1};

  std::vector<Slot> slots;
  std::vector<Group> groups;
  std::vector<int32_t> zeroRows;  // Output rows for which no expert was chosen.
};

struct MatmulKernel {
  void (*quantize)(const ggml_tensor& input, const MatmulPlan&, ActivationBlock* blocks, const Worker&);
  void (*multiply)(const ggml_tensor& node, const MatmulPlan&, const ActivationBlock* blocks, const Worker&);
};

constexpr int wideStep = 64;    // The rows of a wide product are multiples of this.
constexpr int wideTokens = 96;  // Every set's tile of tokens divides this.

// A matrix of weights for wide-matmul.inc. Its copy is filled in panel by panel, by the first thread that needs each.
struct WideMatrix {
  enum class Panel : char { missing, claimed, ready };

  const ggml_tensor* weights;
  char* copy = nullptr;  // Without one, each product widens the weights again.
  std::atomic<Panel>* panels = nullptr;

  // A byte for each weight, and a scale for each row.
  static size_t rowBytes(const ggml_tensor& weights) { return weights.ne[0] + sizeof(float); }
  static size_t bytes(const ggml_tensor& weights) { return weights.ne[1] * rowBytes(weights); }
};

// With a gate, the result is that of SwiGLU: silu(gate · input) * (matrix · input).
struct WideProduct {
  WideMatrix matrix, gate;
  const ggml_tensor* result;
};

// A wide product's input: first a WideToken for each token, and then the bytes, as [tile][step][token][wideStep].
struct WideToken {
  float scale;
  int32_t bias;  // Cancels the offset that makes the weights unsigned.
};
struct WideInput {
  WideToken* tokens;
  int8_t* bytes;

  static size_t padded(const ggml_tensor& input) {
    return (ggml_nrows(&input) + wideTokens - 1) / wideTokens * wideTokens;
  }
  static size_t size(const ggml_tensor& input) { return padded(input) * (sizeof(WideToken) + input.ne[0]); }
  WideInput(const ggml_tensor& input, const Scratch& memory)
      : tokens(memory.data<WideToken>()), bytes(reinterpret_cast<int8_t*>(tokens + padded(input))) {}
};

struct WideKernel {
  void (*quantize)(const ggml_tensor& input, const WideInput&, const Worker&);
  void (*multiply)(const WideProduct&, const WideInput&, const Worker&);
};

constexpr int maxHeadWidth = 512;
constexpr int groupVectors = 3;

// A query row is one token's query for one of the heads that share a KV head: token * headsPerKv + head.
// A group is a run of rows that go through the KV cache together, one in each vector lane.
struct VisibleCell {
  int32_t cell;
  uint16_t lanes[groupVectors];  // For each vector, a bit for each row that may see the cell.
};
struct QueryGroup {
  int firstRow;
  int rowCount;
  std::vector<VisibleCell> cells;
};

constexpr int promptHeadMultiple = 32;

// Tokens of a prompt that each see a range of one list of cells, as those of one sequence do. A cell's slot is the same
// in any batch: a token's first cell has its position for a slot, and the others follow it.
struct Track {
  struct Token {
    int index;
    int first, end;  // Slots.
  };
  int firstSlot;
  std::vector<int32_t> cells;
  std::vector<Token> tokens;
};

constexpr int deltaNetMultiple = 64;  // The width of a delta net's heads must be a multiple of this.

struct InstructionSet {
  const char* name;
  bool supported;                            // Whether this CPU can run it.
  int lanes;                                 // Floats in a vector.
  const MatmulKernel* (*matmul)(ggml_type);  // Gives nullptr for a type of weights that it does not take.
  void (*attend)(const ggml_tensor& node, const std::vector<QueryGroup>& groups, const Worker&);
  void (*gatedDeltaNet)(const ggml_tensor& node, const Worker&);
  // The rest are for prompts, and a set without them uses those above.
  void (*attendPrompt)(const ggml_tensor& node, const std::vector<Track>& tracks, const Worker&) = nullptr;
  const WideKernel* wide = nullptr;  // Only for sets that multiply whole bytes in one instruction.
};

// The sets for this architecture, the fastest first. Call it after llama.cpp's CPU backend is loaded.
const std::vector<InstructionSet>& instructionSets();

// Each file of vector code gives its own rows of that table.
std::vector<InstructionSet> avx512Sets();
std::vector<InstructionSet> avx2Sets();
std::vector<InstructionSet> neonSets();

}  // namespace lav::kernels
