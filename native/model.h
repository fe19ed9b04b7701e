#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernels/kernels.h"
#include "llama.h"

namespace lav {

using Model = std::shared_ptr<llama_model>;

struct Placement {
  std::string path;
  // A hash of the file's content. Weights are shared by this, since the file at a path can be replaced.
  std::string identity;
  std::vector<int> gpus;  // Indices into lav::gpus(). None means the CPU.
  int gpuLayers;          // Counted back from the output layer. -1 means all.
  int cpuExpertLayers;    // The experts of this many first layers stay in host memory.
};

// The weights, loaded once for each placement and shared by every thread that asks.
Model loadWeights(const Placement& placement);

// The wide copies of a model's matrices, which its contexts share, or nullptr if a GPU takes any of its work.
// Hold the model for as long as them.
std::shared_ptr<kernels::WideWeights> wideWeightsOf(const Model& model, size_t allowedBytes);

// The room that those copies take if every layer runs.
size_t wideBytesOf(const std::string& path);

// The vocabulary and the shapes, without the weights. That is enough to tokenise, and to measure
// what a context would take.
Model loadMetadata(const Placement& placement);

std::vector<llama_token> tokenize(const Model& model, const std::string& text, bool parseSpecial);

// The bytes of one token, which need not be whole characters.
std::string piece(const Model& model, llama_token token);

// Whether the token has a meaning to the chat format, and so must never come from plain text.
bool isMarker(const Model& model, llama_token token);

}  // namespace lav
