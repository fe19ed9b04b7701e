#include "rewrite.h"

#include "ggml-backend.h"
#include "kernels.h"
#include "plan.h"
#include "visibility.h"
#include "wide-weights.h"

namespace lav::kernels {
namespace {

bool isComputed(const ggml_tensor& node) { return node.flags & GGML_TENSOR_FLAG_COMPUTE && !ggml_is_empty(&node); }

bool canMultiply(const ggml_tensor& node) {
  const ggml_tensor& weights = *node.src[0];
  const ggml_tensor& input = *node.src[1];
  const bool repacked = !weights.buffer || !ggml_backend_buffer_is_host(weights.buffer);
  const ggml_prec precision = ggml_prec_get_src(&node, 1);
  return !repacked && (node.op == GGML_OP_MUL_MAT_ID || ggml_is_matrix(&weights)) && ggml_is_contiguous(&weights) &&
         weights.ne[1] % rowMultiple == 0 && input.type == GGML_TYPE_F32 && ggml_is_contiguous(&input) &&
         node.type == GGML_TYPE_F32 && ggml_is_contiguous(&node) &&
         (precision == GGML_PREC_UNDEFINED || precision >= GGML_PREC_Q8);
}

bool canAttend(const ggml_tensor& node) {
  const auto isPlainCache = [](const ggml_tensor& cache) {
    return cache.type == GGML_TYPE_F16 && cache.ne[0] % 16 == 0 && cache.ne[0] <= maxHeadWidth && cache.ne[3] == 1;
  };
  const bool alibi = ggml_get_op_params_f32(&node, 1) != 0;
  const bool softcap = ggml_get_op_params_f32(&node, 2) != 0;
  const bool sinks = node.src[4];
  return !alibi && !softcap && !sinks && node.src[0]->type == GGML_TYPE_F32 && isPlainCache(*node.src[1]) &&
         isPlainCache(*node.src[2]) && node.src[1]->ne[2] == node.src[2]->ne[2] && ggml_is_contiguous(&node);
}

bool canRunDeltaNet(const ggml_tensor& node) {
  const bool oneGateForEachHead = node.src[3]->ne[0] == 1;
  const bool onlyFinalState = ggml_get_op_params_i32(&node, 0) == 1;
  const int64_t width = node.src[2]->ne[0];
  return oneGateForEachHead && onlyFinalState && width % deltaNetMultiple == 0 && width <= maxHeadWidth;
}

void clearRows(const ggml_tensor& node, const std::vector<int32_t>& rows) {
  for (const int32_t row : rows) std::memset(static_cast<char*>(node.data) + row * node.nb[1], 0, node.nb[1]);
}

}  // namespace

Rewrite::Rewrite(const ggml_cgraph& original, const InstructionSet& set, Workspace& workspace)
    : original(original), set(set), workspace(workspace) {
  for (int i = 0; i < original.n_nodes; i++) {
    ggml_tensor* node = original.nodes[i];
    if (addSwiGlu(i)) {
      i += 2;
    } else if (!replace(*node)) {
      keep(node);
    }
  }
}

ggml_cgraph Rewrite::graph() {
  ggml_cgraph result = original;
  result.nodes = nodes.data();
  result.size = result.n_nodes = nodes.size();
  return result;
}

bool Rewrite::replace(const ggml_tensor& node) {
  if (!isComputed(node)) return false;
  switch (node.op) {
    case GGML_OP_MUL_MAT:
    case GGML_OP_MUL_MAT_ID: return canMultiply(node) && addMatmul(node);
    case GGML_OP_FLASH_ATTN_EXT: return canAttend(node) && addAttention(node);
    case GGML_OP_GATED_DELTA_NET: return canRunDeltaNet(node) && addDeltaNet(node);
    default: return false;
  }
}

void Rewrite::keep(ggml_tensor* node) {
  const bool writesInPlace = node->view_src && !ggml_op_is_empty(node->op);
  if (writesInPlace && quantizedFor) {
    const ggml_tensor* input = quantizedFor->src[1];
    if (node->view_src == input || node->view_src == input->view_src) quantizedFor = nullptr;
  }
  nodes.push_back(node);
}

bool Rewrite::addMatmul(const ggml_tensor& node) {
  const MatmulKernel* kernel = set.matmul(node.src[0]->type);
  if (!kernel) return false;
  if (isWide(node)) {
    addWideProduct(node, nullptr, node);
    return true;
  }
  if (!canReuseActivations(node)) {
    quantizedFor = &node;
    const ggml_tensor& input = *node.src[1];
    workspace.activations.reserve<ActivationBlock>(maxSlots(node) * input.ne[0] / blockWidth);
    MatmulPlan& plan = plans.emplace_back();
    if (node.op == GGML_OP_MUL_MAT) {
      plan = planMatmul(node);
    } else {
      addStep([&node, &plan](const Worker& worker) {
        if (worker.index == 0) plan = planMatmul(node);
      });
    }
    addStep([this, kernel, &input, &plan](const Worker& worker) {
      kernel->quantize(input, plan, workspace.activations.data<ActivationBlock>(), worker);
    });
  }
  addStep([this, kernel, &node, &plan = plans.back()](const Worker& worker) {
    if (worker.index == 0) clearRows(node, plan.zeroRows);
    kernel->multiply(node, plan, workspace.activations.data<ActivationBlock>(), worker);
  });
  return true;
}

bool Rewrite::isWide(const ggml_tensor& node) const {
  return set.wide && currentDecoding().prompt && node.op == GGML_OP_MUL_MAT && isComputed(node) && canMultiply(node) &&
         canWiden(*node.src[0]);
}

// Takes a feed-forward block's two products and their SwiGLU as one step, so that neither product goes to memory.
bool Rewrite::addSwiGlu(int first) {
  if (first + 2 >= original.n_nodes) return false;
  const ggml_tensor& result = *original.nodes[first + 2];
  if (result.op != GGML_OP_GLU || ggml_get_glu_op(&result) != GGML_GLU_OP_SWIGLU || !isComputed(result)) return false;
  const ggml_tensor *gate = result.src[0], *up = result.src[1];
  for (const int index : {first, first + 1}) {
    const ggml_tensor* node = original.nodes[index];
    if ((node != gate && node != up) || !isWide(*node) || !ggml_node_has_n_uses(&original, index, 1)) return false;
  }
  if (gate->src[1] != up->src[1] || !ggml_is_contiguous(&result)) return false;
  addWideProduct(*up, gate, result);
  return true;
}

void Rewrite::addWideProduct(const ggml_tensor& node, const ggml_tensor* gate, const ggml_tensor& result) {
  const ggml_tensor& input = *node.src[1];
  if (!canReuseActivations(node)) {
    quantizedFor = &node;
    workspace.activations.reserve<char>(WideInput::size(input));
    addStep([this, &input](const Worker& worker) {
      set.wide->quantize(input, {input, workspace.activations}, worker);
    });
  }
  WideWeights& copies = *currentDecoding().prompt;
  const WideProduct product{copies.of(*node.src[0]), gate ? copies.of(*gate->src[0]) : WideMatrix{}, &result};
  addStep([this, &input, product](const Worker& worker) {
    set.wide->multiply(product, {input, workspace.activations}, worker);
  });
}

// Several products often share an input, as a layer's queries, keys and values do.
bool Rewrite::canReuseActivations(const ggml_tensor& node) const {
  const ggml_tensor* last = quantizedFor;
  if (!last || last->src[1] != node.src[1] || isWide(*last) != isWide(node)) return false;
  if (isWide(node)) return true;
  return last->src[2] == node.src[2] && last->src[0]->ne[2] == node.src[0]->ne[2] &&
         set.matmul(last->src[0]->type)->quantize == set.matmul(node.src[0]->type)->quantize;
}

bool Rewrite::addAttention(const ggml_tensor& node) {
  const Visibility* visibility = visibilityOf(node);
  if (!visibility) return false;
  if (attendsAsPrompt(node)) {
    addStep([this, &node, visibility](const Worker& worker) { set.attendPrompt(node, visibility->tracks, worker); });
  } else {
    addStep([this, &node, visibility](const Worker& worker) { set.attend(node, visibility->groups, worker); });
  }
  return true;
}

bool Rewrite::attendsAsPrompt(const ggml_tensor& node) const {
  return set.attendPrompt && currentDecoding().prompt && node.src[1]->ne[0] % promptHeadMultiple == 0 &&
         node.src[2]->ne[0] % promptHeadMultiple == 0;
}

// Reads each mask once, however many layers use it.
const Rewrite::Visibility* Rewrite::visibilityOf(const ggml_tensor& node) {
  for (const Visibility& known : visibilities) {
    const ggml_tensor& other = *known.attention;
    if (sameVisibility(other, node) && attendsAsPrompt(other) == attendsAsPrompt(node)) return &known;
  }
  if (node.src[3] && !isPlainMask(*node.src[3])) return nullptr;
  if (attendsAsPrompt(node)) return &visibilities.emplace_back(Visibility{&node, {}, {}, findTracks(node)});
  Visibility& visibility = visibilities.emplace_back(Visibility{&node, cellOrder(cellPositions(node)), {}, {}});
  addStep([this, &node, &visibility](const Worker& worker) {
    if (worker.index == 0) visibility.groups = groupQueries(node, set.lanes, worker.count);
  });
  addStep([this, &node, &visibility](const Worker& worker) {
    for (size_t task = worker.index; task < visibility.groups.size(); task = worker.nextTask()) {
      listVisibleCells(node, visibility.order, set.lanes, visibility.groups[task]);
    }
  });
  return &visibility;
}

bool Rewrite::addDeltaNet(const ggml_tensor& node) {
  addStep([this, &node](const Worker& worker) { set.gatedDeltaNet(node, worker); });
  return true;
}

void Rewrite::addStep(std::function<void(const Worker&)> run) {
  Step& step = steps.emplace_back();
  step.run = std::move(run);
  step.workspace = &workspace;
  step.node.op = GGML_OP_CUSTOM;
  step.node.flags = GGML_TENSOR_FLAG_COMPUTE;
  std::fill_n(step.node.ne, GGML_MAX_DIMS, 1);
  const auto runStep = [](ggml_tensor*, int thread, int threads, void* data) {
    Step& step = *static_cast<Step*>(data);
    step.run({thread, threads, step.taken, step.workspace->threads[thread]});
  };
  const ggml_custom_op_params params{runStep, GGML_N_TASKS_MAX, &step};
  ggml_set_op_params(&step.node, &params, sizeof params);
  nodes.push_back(&step.node);
}

}  // namespace lav::kernels
