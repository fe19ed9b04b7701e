// Keeps the wide copies of one model's matrices, as far as there is room. See wide-matmul.inc.
#pragma once

#include <map>
#include <mutex>

#include "instruction-set.h"

namespace lav::kernels {

// Whether a prompt's products with these weights are wide, on a set that has such products.
bool canWiden(const ggml_tensor& weights);

// Every context of the model shares it. A matrix gets its copy when it is first used, so unused layers have none.
class WideWeights {
 public:
  // The copies may take this many bytes in all, if that is more than before.
  void allow(size_t bytes);

  WideMatrix of(const ggml_tensor& weights);

 private:
  struct Copy {
    std::unique_ptr<char[]> memory;
    std::unique_ptr<std::atomic<WideMatrix::Panel>[]> panels;
    char* start;
  };

  std::mutex mutex;
  size_t allowed = 0, used = 0;
  std::map<const ggml_tensor*, Copy> copies;
};

}  // namespace lav::kernels
