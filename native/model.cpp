#include "model.h"

#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <tuple>

#include "failure.h"
#include "ggml-cpp.h"
#include "kernels/wide-weights.h"
#include "llama-ext.h"
#include "runtime.h"

namespace lav {
namespace {

// Matches the expert tensors of the first `layers` layers.
std::string expertPattern(int layers) {
  std::string indices = "0";
  for (int layer = 1; layer < layers; layer++) indices += "|" + std::to_string(layer);
  return "blk\\.(" + indices + ")\\.ffn_(up|down|gate|gate_up)_(ch|)exps";
}

Model load(const Placement& placement, llama_model_params params) {
  std::vector<ggml_backend_dev_t> devices;
  for (int index : placement.gpus) devices.push_back(gpus().at(index));
  devices.push_back(nullptr);
  params.devices = devices.data();
  params.n_gpu_layers = placement.gpuLayers;
  const std::string experts = expertPattern(placement.cpuExpertLayers);
  const llama_model_tensor_buft_override overrides[] = {{experts.c_str(), ggml_backend_cpu_buffer_type()}, {}};
  if (placement.cpuExpertLayers > 0) params.tensor_buft_overrides = overrides;
  auto* model = llama_model_load_from_file(placement.path.c_str(), params);
  if (!model) throw loggedFailure("INVALID_MODEL", "llama.cpp could not load the model");
  return {model, llama_model_free};
}

// Reads only the headers, of every part if the model is split.
void forEachTensor(const std::string& path, const std::function<void(const ggml_tensor&)>& visit) {
  std::string part = path;
  for (int index = 1, parts = 1; index <= parts; index++) {
    ggml_context* shapes = nullptr;
    const gguf_context_ptr file(gguf_init_from_file(part.c_str(), {/*no_alloc=*/true, &shapes}));
    if (!file) break;
    const ggml_context_ptr owner(shapes);
    for (auto* tensor = ggml_get_first_tensor(shapes); tensor; tensor = ggml_get_next_tensor(shapes, tensor)) {
      visit(*tensor);
    }
    const int64_t key = gguf_find_key(file.get(), "split.count");
    if (key >= 0 && gguf_get_kv_type(file.get(), key) == GGUF_TYPE_UINT16) parts = gguf_get_val_u16(file.get(), key);
    std::vector<char> prefix(path.size() + 1), next(path.size() + 1);
    if (!llama_split_prefix(prefix.data(), prefix.size(), path.c_str(), 0, parts)) break;
    llama_split_path(next.data(), next.size(), prefix.data(), index, parts);
    part = next.data();
  }
}

// llama.cpp repacks weights for its own matrix product, and ours cannot read them after that.
bool suitsOurKernels(const std::string& path) {
  size_t ours = 0, others = 0;
  forEachTensor(path, [&](const ggml_tensor& tensor) {
    (kernels::multiplies(tensor.type) ? ours : others) += ggml_nbytes(&tensor);
  });
  return ours > others;
}

}  // namespace

Model loadWeights(const Placement& placement) {
  static std::mutex mutex;
  static std::map<std::tuple<std::string, std::vector<int>, int, int>, std::weak_ptr<llama_model>> loaded;
  std::lock_guard lock(mutex);
  auto& slot = loaded[{placement.identity, placement.gpus, placement.gpuLayers, placement.cpuExpertLayers}];
  auto model = slot.lock();
  if (!model) {
    auto params = llama_model_default_params();
    params.use_extra_bufts = !(kernelsEnabled() && suitsOurKernels(placement.path));
    slot = model = load(placement, params);
  }
  return model;
}

std::shared_ptr<kernels::WideWeights> wideWeightsOf(const Model& model, size_t allowedBytes) {
  if (llama_model_n_devices(model.get()) > 0) return nullptr;
  static std::mutex mutex;
  static std::map<const llama_model*, std::weak_ptr<kernels::WideWeights>> shared;
  std::lock_guard lock(mutex);
  auto copies = shared[model.get()].lock();
  if (!copies) shared[model.get()] = copies = std::make_shared<kernels::WideWeights>();
  copies->allow(allowedBytes);
  return copies;
}

size_t wideBytesOf(const std::string& path) {
  size_t bytes = 0;
  forEachTensor(path, [&](const ggml_tensor& tensor) {
    if (kernels::canWiden(tensor)) bytes += kernels::WideMatrix::bytes(tensor);
  });
  return bytes;
}

Model loadMetadata(const Placement& placement) {
  // Prompts are tokenised in pieces, and SentencePiece would put a space before each one.
  llama_model_kv_override overrides[2] = {};
  overrides[0].tag = LLAMA_KV_OVERRIDE_TYPE_BOOL;
  std::strcpy(overrides[0].key, "tokenizer.ggml.add_space_prefix");

  auto params = llama_model_default_params();
  params.kv_overrides = overrides;
  params.no_alloc = true;
  params.load_mode = LLAMA_LOAD_MODE_NONE;
  return load(placement, params);
}

std::vector<llama_token> tokenize(const Model& model, const std::string& text, bool parseSpecial) {
  std::vector<llama_token> tokens(text.size());
  auto attempt = [&] {
    return llama_tokenize(llama_model_get_vocab(model.get()), text.data(), text.size(), tokens.data(), tokens.size(),
                          /*add_special=*/false, parseSpecial);
  };
  int count = attempt();
  tokens.resize(std::abs(count));
  if (count < 0) attempt();
  return tokens;
}

std::string piece(const Model& model, llama_token token) {
  const auto* vocabulary = llama_model_get_vocab(model.get());
  if (token < 0 || token >= llama_vocab_n_tokens(vocabulary)) return "";
  std::string bytes(-llama_token_to_piece(vocabulary, token, nullptr, 0, 0, /*special=*/true), '\0');
  llama_token_to_piece(vocabulary, token, bytes.data(), bytes.size(), 0, /*special=*/true);
  return bytes;
}

bool isMarker(const Model& model, llama_token token) {
  const auto* vocabulary = llama_model_get_vocab(model.get());
  auto attributes = llama_vocab_get_attr(vocabulary, token);
  if (llama_vocab_is_eog(vocabulary, token) || attributes & LLAMA_TOKEN_ATTR_CONTROL) return true;
  // Some vocabularies also give this attribute to runs of white space.
  return attributes & LLAMA_TOKEN_ATTR_USER_DEFINED && piece(model, token).find_first_of("<[") != std::string::npos;
}

}  // namespace lav
