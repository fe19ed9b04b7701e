// Times operations on one thread, by CPU time. timing.ts builds and runs it.
//
// Its arguments are the folder of llama.cpp's backends and the instruction sets to time, by default all. It prints
// those that this CPU can run, and then reads lines of `product TYPE WIDTH ROWS TOKENS EXPERTS`, `attention TOKENS
// CELLS`, `delta-net TOKENS` or `peak`. For each, it prints the billions of operations a second of llama.cpp, of each
// set and, for a product, of each set's register-only loop. More than 32 tokens are taken to be a prompt's.
#include <ctime>
#include <functional>
#include <iostream>
#include <memory>
#include <random>

#include "../../native/kernels/backend.h"
#include "../../native/kernels/kernels.h"
#include "../../native/kernels/wide-weights.h"
#include "ggml-cpp.h"
#include "peak.h"

using namespace lav::kernels;

namespace {

constexpr int rounds = 5;
constexpr int chosenExperts = 8;
constexpr int mostGenerated = 32;

struct Shape {
  ggml_type type;
  int64_t width, rows, tokens, experts;  // A plain matrix has 0 experts.
};

ggml_backend_dev_t cpu() { return ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU); }

template <typename Function>
Function cpuFunction(const char* name) {
  return reinterpret_cast<Function>(ggml_backend_reg_get_proc_address(ggml_backend_dev_backend_reg(cpu()), name));
}

std::vector<float> randomValues(size_t count) {
  std::mt19937 random(1);
  std::vector<float> values(count);
  for (float& value : values) value = random() / float(1u << 31) - 1;
  return values;
}

class Workload {
 public:
  // Returns the number of operations.
  double run(ggml_backend_t backend) {
    ggml_backend_graph_compute(backend, graph);
    return operations;
  }

 protected:
  void allocate() {
    buffer.reset(ggml_backend_alloc_ctx_tensors_from_buft(context.get(), ggml_backend_dev_buffer_type(cpu())));
  }

  ggml_context_ptr context{ggml_init({1 << 20, nullptr, true})};
  ggml_cgraph* graph = ggml_new_graph(context.get());
  ggml_backend_buffer_ptr buffer;
  double operations;
};

// A graph of products with distinct weights. With few tokens, these outgrow the CPU's caches as a model's do.
class Products : public Workload {
 public:
  Products(const Shape& shape, bool repacked) {
    const int64_t matrices = std::max<int64_t>(1, shape.experts), used = shape.experts ? chosenExperts : 1;
    const size_t bytes = ggml_row_size(shape.type, shape.width) * shape.rows * matrices;
    const int count = std::clamp<int64_t>((256 << 20) / bytes / (1 + shape.tokens / 4), 1, 256);
    ggml_tensor* input = ggml_new_tensor_3d(context.get(), GGML_TYPE_F32, shape.width, 1, shape.tokens);
    ggml_tensor* ids = ggml_new_tensor_2d(context.get(), GGML_TYPE_I32, used, shape.tokens);
    for (int i = 0; i < count; i++) {
      ggml_tensor* matrix = ggml_new_tensor_3d(weights.get(), shape.type, shape.width, shape.rows, matrices);
      ggml_set_name(matrix, "blk.0");
      // Each product has its own view of the input, so that each pays for quantising it.
      ggml_tensor* view = ggml_reshape_3d(context.get(), input, shape.width, shape.experts ? 1 : shape.tokens,
                                          shape.experts ? shape.tokens : 1);
      ggml_build_forward_expand(graph, shape.experts ? ggml_mul_mat_id(context.get(), matrix, view, ids)
                                                     : ggml_mul_mat(context.get(), matrix, view));
    }
    allocate();
    weightBuffer.reset(ggml_backend_alloc_ctx_tensors_from_buft(weights.get(), bufferType(repacked)));
    fillWeights(shape, bytes);
    ggml_backend_tensor_set(input, randomValues(ggml_nelements(input)).data(), 0, ggml_nbytes(input));
    std::mt19937 random(1);
    for (int64_t i = 0; i < ggml_nelements(ids); i++) {
      static_cast<int32_t*>(ids->data)[i] = (random() % matrices / used * used + i % used) % matrices;
    }
    operations = 2.0 * count * shape.width * shape.rows * shape.tokens * used;
  }

 private:
  // llama.cpp gets the first of its special layouts that supports the product, as it does when it loads a model.
  ggml_backend_buffer_type_t bufferType(bool repacked) {
    auto* types = cpuFunction<ggml_backend_dev_get_extra_bufts_t>("ggml_backend_dev_get_extra_bufts")(cpu());
    for (ggml_tensor* product = ggml_graph_node(graph, -1); repacked && *types; types++) {
      const ggml_backend_buffer_ptr trial(ggml_backend_buft_alloc_buffer(*types, 0));
      product->src[0]->buffer = trial.get();
      const bool supported = ggml_backend_dev_supports_op(cpu(), product);
      product->src[0]->buffer = nullptr;
      if (supported) return *types;
    }
    return ggml_backend_dev_buffer_type(cpu());
  }

  // Quantising is slow, so one row is repeated.
  void fillWeights(const Shape& shape, size_t bytes) {
    std::vector<char> data(bytes);
    const size_t row =
        ggml_quantize_chunk(shape.type, randomValues(shape.width).data(), data.data(), 0, 1, shape.width, nullptr);
    for (size_t offset = row; offset < bytes; offset += row) std::memcpy(&data[offset], data.data(), row);
    ggml_tensor* matrix = ggml_get_first_tensor(weights.get());
    for (; matrix; matrix = ggml_get_next_tensor(weights.get(), matrix)) {
      ggml_backend_tensor_set(matrix, data.data(), 0, bytes);
    }
  }

  ggml_context_ptr weights{ggml_init({1 << 20, nullptr, true})};
  ggml_backend_buffer_ptr weightBuffer;
};

// One recurrent layer, with 32 heads that are 128 wide.
class DeltaNet : public Workload {
 public:
  explicit DeltaNet(int64_t tokens) {
    constexpr int64_t width = 128, heads = 32;
    const auto tensor = [&](int64_t ne0, int64_t ne1, int64_t ne2) {
      return ggml_new_tensor_3d(context.get(), GGML_TYPE_F32, ne0, ne1, ne2);
    };
    ggml_tensor* node = ggml_gated_delta_net(context.get(), tensor(width, heads / 2, tokens),
                                             tensor(width, heads / 2, tokens), tensor(width, heads, tokens),
                                             tensor(1, heads, tokens), tensor(1, heads, tokens),
                                             tensor(width, width, heads), 1);
    ggml_build_forward_expand(graph, node);
    allocate();
    for (ggml_tensor** input = node->src; *input; input++) {
      std::vector<float> values = randomValues(ggml_nelements(*input));
      for (float& value : values) value /= width;
      ggml_backend_tensor_set(*input, values.data(), 0, ggml_nbytes(*input));
    }
    operations = 7.0 * width * width * heads * tokens;
  }
};

// Causal attention over the last `tokens` of `cells`, with 16 heads that are 128 wide and share 4 KV heads.
class Attention : public Workload {
 public:
  Attention(int64_t tokens, int64_t cells) {
    constexpr int64_t width = 128, heads = 16;
    ggml_tensor* q = ggml_new_tensor_3d(context.get(), GGML_TYPE_F32, width, heads, tokens);
    ggml_tensor* k = ggml_new_tensor_3d(context.get(), GGML_TYPE_F16, width, heads / 4, cells);
    ggml_tensor* v = ggml_dup_tensor(context.get(), k);
    ggml_tensor* mask = ggml_new_tensor_2d(context.get(), GGML_TYPE_F16, cells, tokens);
    const auto byHead = [&](ggml_tensor* tensor) { return ggml_permute(context.get(), tensor, 0, 2, 1, 3); };
    ggml_tensor* node = ggml_flash_attn_ext(context.get(), byHead(q), byHead(k), byHead(v), mask, 0.25f, 0, 0);
    ggml_build_forward_expand(graph, node);
    allocate();
    ggml_backend_tensor_set(q, randomValues(ggml_nelements(q)).data(), 0, ggml_nbytes(q));
    const std::vector<float> cache = randomValues(ggml_nelements(k));
    for (ggml_tensor* each : {k, v}) {
      ggml_fp32_to_fp16_row(cache.data(), static_cast<ggml_fp16_t*>(each->data), cache.size());
    }
    for (int64_t i = 0; i < cells * tokens; i++) {
      const bool visible = i % cells <= cells - tokens + i / cells;
      static_cast<ggml_fp16_t*>(mask->data)[i] = ggml_fp32_to_fp16(visible ? 0 : -INFINITY);
    }
    operations = 4.0 * width * heads * tokens * (cells - tokens / 2);
  }
};

std::function<double()> runner(Workload& workload, const InstructionSet* set, int tokens) {
  const std::shared_ptr<ggml_backend> backend(createBackend(set), ggml_backend_free);
  cpuFunction<ggml_backend_set_n_threads_t>("ggml_backend_set_n_threads")(backend.get(), 1);
  const auto copies = tokens > mostGenerated ? std::make_shared<WideWeights>() : nullptr;
  if (copies) copies->allow(SIZE_MAX);
  return [&workload, backend, copies] {
    const DecodingScope scope({nullptr, copies.get()});
    return workload.run(backend.get());
  };
}

// The runs take turns, so that a change in the machine's load reaches all of them.
void printMedianRates(const std::vector<std::function<double()>>& runs) {
  std::vector<std::vector<double>> rates(runs.size());
  for (int round = 0; round < rounds; round++) {
    for (size_t i = 0; i < runs.size(); i++) {
      const std::clock_t start = std::clock();
      const double operations = runs[i]();
      rates[i].push_back(operations * CLOCKS_PER_SEC / (std::clock() - start) / 1e9);
    }
  }
  for (std::vector<double>& measured : rates) {
    std::sort(measured.begin(), measured.end());
    std::cout << measured[rounds / 2] << ' ';
  }
  std::cout << std::endl;
}

}  // namespace

int main(int count, char** arguments) {
  ggml_log_set([](ggml_log_level, const char*, void*) {}, nullptr);
  ggml_backend_load_all_from_path(arguments[1]);
  std::vector<const InstructionSet*> sets;
  for (const InstructionSet& set : instructionSets()) {
    const bool wanted = count == 2 || std::count(arguments + 2, arguments + count, std::string(set.name));
    if (set.supported && wanted) sets.push_back(&set), std::cout << set.name << ' ';
  }
  std::cout << std::endl;

  for (std::string operation; std::cin >> operation;) {
    std::vector<std::function<double()>> runs;
    const auto addRuns = [&](Workload& stock, Workload& ours, int tokens) {
      runs.push_back(runner(stock, nullptr, tokens));
      for (const InstructionSet* set : sets) runs.push_back(runner(ours, set, tokens));
    };
    const auto addPeaks = [&] {
      for (const InstructionSet* set : sets) runs.push_back([set] { return runPeakLoop(set->name); });
    };
    int type, tokens, cells;
    if (operation == "product") {
      Shape shape;
      std::cin >> type >> shape.width >> shape.rows >> shape.tokens >> shape.experts;
      shape.type = ggml_type(type);
      Products repacked(shape, true), plain(shape, false);
      addRuns(repacked, plain, shape.tokens), addPeaks(), printMedianRates(runs);
    } else if (operation == "attention") {
      std::cin >> tokens >> cells;
      Attention layer(tokens, cells);
      addRuns(layer, layer, tokens), printMedianRates(runs);
    } else if (operation == "delta-net") {
      std::cin >> tokens;
      DeltaNet layer(tokens);
      addRuns(layer, layer, tokens), printMedianRates(runs);
    } else {
      addPeaks(), printMedianRates(runs);
    }
  }
}
