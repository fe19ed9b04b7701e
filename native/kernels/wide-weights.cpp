#include "wide-weights.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace lav::kernels {
namespace {

constexpr size_t hugePage = 2 << 20;
constexpr int fewestPanelRows = 16;

}  // namespace

// Only the layers' matrices are widened. Few of a prompt's tokens reach the output matrix, or any one expert. Q8_0
// keeps its blocks: its own rounding is so fine that a second one would add most of the error.
bool canWiden(const ggml_tensor& weights) {
  const std::vector<InstructionSet>& sets = instructionSets();
  const bool hasKernel = std::any_of(sets.begin(), sets.end(), [&](const InstructionSet& set) {
    return set.supported && set.wide && set.matmul(weights.type);
  });
  const bool isLayerMatrix =
      weights.op == GGML_OP_NONE && ggml_is_matrix(&weights) && std::strncmp(weights.name, "blk.", 4) == 0;
  return hasKernel && isLayerMatrix && weights.type != GGML_TYPE_Q8_0 && weights.ne[0] % wideStep == 0 &&
         weights.ne[1] % rowMultiple == 0;
}

void WideWeights::allow(size_t bytes) {
  const std::lock_guard lock(mutex);
  allowed = std::max(allowed, bytes);
}

WideMatrix WideWeights::of(const ggml_tensor& weights) {
  const std::lock_guard lock(mutex);
  Copy& copy = copies[&weights];
  const size_t bytes = WideMatrix::bytes(weights);
  if (!copy.memory && bytes <= allowed - used) {
    // Huge pages are quicker to fill and to read. The slack before the first one is never touched.
    const size_t alignment = bytes >= hugePage ? hugePage : 64;
    copy.panels.reset(new std::atomic<WideMatrix::Panel>[weights.ne[1] / fewestPanelRows]());
    copy.memory.reset(new (std::nothrow) char[bytes + alignment]);
    if (!copy.memory) return {&weights};
    copy.start = copy.memory.get() + -reinterpret_cast<uintptr_t>(copy.memory.get()) % alignment;
    used += bytes;
#ifdef __linux__
    if (bytes >= hugePage) madvise(copy.start, bytes / hugePage * hugePage, MADV_HUGEPAGE);
#endif
  }
  return {&weights, copy.start, copy.panels.get()};
}

}  // namespace lav::kernels
