// Node-API bindings. They convert values and hold no policy; src/addon/bindings.ts describes them.
#include <napi.h>

#include <algorithm>
#include <functional>
#include <optional>

#include "context.h"
#include "failure.h"
#include "kernels/bindings.h"
#include "llama-ext.h"
#include "model.h"
#include "quantize.h"
#include "runtime.h"

namespace lav {
namespace {

using Call = const Napi::CallbackInfo&;

int integer(Napi::Value value) { return value.As<Napi::Number>().Int32Value(); }
int integerOr(Napi::Value value, int fallback) { return value.IsUndefined() ? fallback : integer(value); }
std::string text(Napi::Value value) { return value.As<Napi::String>(); }

std::vector<int> integers(Napi::Value value) {
  auto list = value.As<Napi::Array>();
  std::vector<int> values;
  for (uint32_t index = 0; index < list.Length(); index++) values.push_back(integer(list.Get(index)));
  return values;
}

Placement placement(Napi::Value value) {
  auto object = value.As<Napi::Object>();
  const Napi::Value path = object.Get("path"), identity = object.Get("identity");
  return {text(path), text(identity.IsUndefined() ? path : identity), integers(object.Get("gpus")),
          integer(object.Get("gpuLayers")), integerOr(object.Get("cpuExpertLayers"), 0)};
}

Capacity capacity(Napi::Value value) {
  auto object = value.As<Napi::Object>();
  const Napi::Value wideBytes = object.Get("wideBytes");
  return {integer(object.Get("cells")), integer(object.Get("sequences")), integer(object.Get("batch")),
          object.Get("probes").ToBoolean(),
          size_t(wideBytes.IsUndefined() ? 0 : wideBytes.As<Napi::Number>().Int64Value())};
}

ProbeRequest probeRequest(Napi::Value value, size_t width) {
  if (value.IsUndefined()) return {};
  auto object = value.As<Napi::Object>();
  ProbeRequest request = {integerOr(object.Get("exitLayer"), 0)};
  auto sums = object.Get("sums").As<Napi::Array>();
  for (uint32_t index = 0; index < sums.Length(); index++) {
    auto sum = sums.Get(index).As<Napi::Object>();
    auto into = sum.Get("into").As<Napi::Float64Array>();
    if (into.ElementLength() != width) throw std::length_error("A sum is not as wide as the model");
    const int layer = integer(sum.Get("layer"));
    request.sums.push_back({layer, integer(sum.Get("start")), integer(sum.Get("end")), into.Data()});
  }
  return request;
}

Napi::Int32Array int32Array(Napi::Env env, const std::vector<int32_t>& values) {
  auto array = Napi::Int32Array::New(env, values.size());
  std::copy(values.begin(), values.end(), array.Data());
  return array;
}

Napi::Error codedError(Napi::Env env, const char* code, const char* message) {
  auto error = Napi::Error::New(env, message);
  error.Set("code", code);
  return error;
}

// A JavaScript function that runs `body`, and whose errors carry their codes.
template <typename Body>
Napi::Function function(Napi::Env env, Body body) {
  return Napi::Function::New(env, [body](Call call) {
    clearLoggedError();
    try {
      return body(call);
    } catch (const Failure& failure) {
      throw codedError(call.Env(), failure.code, failure.what());
    } catch (const std::bad_alloc&) {
      throw codedError(call.Env(), "OUT_OF_MEMORY", "An allocation failed");
    }
  });
}

// A JavaScript object that owns one resource until its `free` is called.
template <typename Resource>
class Owner {
 public:
  template <typename... Arguments>
  explicit Owner(Napi::Env env, Arguments&&... arguments)
      : object(Napi::Object::New(env)),
        slot(std::make_shared<std::optional<Resource>>(std::in_place, std::forward<Arguments>(arguments)...)) {
    object["free"] = Napi::Function::New(env, [slot = slot](Call) { slot->reset(); });
  }

  template <typename Body>
  void method(const char* name, Body body) {
    object[name] = function(object.Env(), [slot = slot, body](Call call) {
      if (!*slot) throw std::logic_error("Used after it was freed");
      return body(**slot, call);
    });
  }

  Napi::Object object;

 private:
  std::shared_ptr<std::optional<Resource>> slot;
};

Napi::Value openMetadata(Call call) {
  auto model = loadMetadata(placement(call[0]));
  const auto* vocabulary = llama_model_get_vocab(model.get());
  const char* chatTemplate = llama_model_chat_template(model.get(), nullptr);
  const auto rope = llama_model_rope_type(model.get());
  std::vector<llama_token> markers;
  for (llama_token token = 0; token < llama_vocab_n_tokens(vocabulary); token++) {
    if (isMarker(model, token)) markers.push_back(token);
  }

  Owner<Model> owner(call.Env(), model);
  owner.object["handle"] = Napi::External<llama_model>::New(call.Env(), model.get());
  owner.object["chatTemplate"] = chatTemplate ? chatTemplate : "";
  owner.object["bos"] = llama_vocab_bos(vocabulary);
  owner.object["eos"] = llama_vocab_eos(vocabulary);
  owner.object["addsBos"] = llama_vocab_get_add_bos(vocabulary);
  owner.object["markers"] = int32Array(call.Env(), markers);
  owner.object["layers"] = llama_model_n_layer(model.get());
  owner.object["offloadLayers"] = llama_model_n_layer(model.get()) + llama_model_n_layer_nextn(model.get()) + 1;
  owner.object["hasExperts"] = llama_model_n_expert(model.get()) > 0;
  owner.object["width"] = llama_model_n_embd(model.get());
  owner.object["parameters"] = double(llama_model_n_params(model.get()));
  owner.object["recurrent"] = llama_model_is_recurrent(model.get()) || llama_model_is_hybrid(model.get());
  owner.object["windowed"] = llama_model_n_swa(model.get()) > 0;
  owner.object["multiRope"] = rope == LLAMA_ROPE_TYPE_MROPE || rope == LLAMA_ROPE_TYPE_IMROPE;
  owner.method("wideBytes", [path = placement(call[0]).path](Model&, Call call) {
    return Napi::Number::New(call.Env(), wideBytesOf(path));
  });
  owner.method("tokenize", [](Model& model, Call call) {
    return int32Array(call.Env(), tokenize(model, text(call[0]), call[1].ToBoolean()));
  });
  owner.method("text", [](Model& model, Call call) {
    std::string bytes;
    for (int token : integers(call[0])) bytes += piece(model, token);
    return Napi::String::New(call.Env(), bytes);
  });
  owner.method("measure", [](Model& model, Call call) {
    auto devices = Napi::Array::New(call.Env());
    for (const Footprint& footprint : Context(model, capacity(call[0]), 1, nullptr).footprints()) {
      auto bytes = Napi::Object::New(call.Env());
      bytes["weights"] = double(footprint.weights);
      bytes["context"] = double(footprint.context);
      devices[devices.Length()] = bytes;
    }
    return devices;
  });
  return owner.object;
}

Napi::Value openContext(Call call) {
  auto interrupt = call[3].As<Napi::Int32Array>();
  Owner<Context> owner(call.Env(), loadWeights(placement(call[0])), capacity(call[1]), integer(call[2]),
                       interrupt.Data());
  owner.object["interrupt"] = interrupt;  // Keeps the flag's memory alive.
  owner.method("decode", [](Context& context, Call call) {
    auto tokens = call[0].As<Napi::Int32Array>(), positions = call[1].As<Napi::Int32Array>();
    auto sequences = call[2].As<Napi::Int32Array>();
    auto wantsLogits = call[3].As<Napi::Int8Array>();
    auto count = std::min(
        {tokens.ElementLength(), positions.ElementLength(), sequences.ElementLength(), wantsLogits.ElementLength()});
    bool finished = context.decode(count, tokens.Data(), positions.Data(), sequences.Data(), wantsLogits.Data(),
                                   probeRequest(call[4], context.width()), call[5].ToBoolean());
    return Napi::Boolean::New(call.Env(), finished);
  });
  owner.method("decodeTile", [](Context& context, Call call) {
    auto embeddings = call[0].As<Napi::Float32Array>();
    auto positions = call[1].As<Napi::Int32Array>();
    bool finished = context.decodeTile(positions.ElementLength() / AXES, embeddings.Data(), embeddings.ElementLength(),
                                       positions.Data(), integer(call[2]), call[3].ToBoolean(), integerOr(call[4], 0));
    return Napi::Boolean::New(call.Env(), finished);
  });
  owner.method("probabilities", [](Context& context, Call call) {
    auto next = context.next(integer(call[0]));
    auto tokens = call[1].As<Napi::Array>();
    auto probabilities = Napi::Array::New(call.Env(), tokens.Length());
    for (uint32_t i = 0; i < tokens.Length(); i++) probabilities[i] = next.probability(integer(tokens.Get(i)));
    return probabilities;
  });
  owner.method("sample", [](Context& context, Call call) {
    return Napi::Number::New(call.Env(), context.next(integer(call[0])).sample(call[1].As<Napi::Number>()));
  });
  owner.method("fork", [](Context& context, Call call) {
    context.fork(integer(call[0]), integer(call[1]), integerOr(call[2], -1));
  });
  owner.method("resize", [](Context& context, Call call) { context.resize(integer(call[0]), call[1].ToBoolean()); });
  owner.method("drop", [](Context& context, Call call) { context.drop(integer(call[0])); });
  owner.method("save", [](Context& context, Call call) { context.save(integer(call[0]), integer(call[1])); });
  owner.method("restore", [](Context& context, Call call) { context.restore(integer(call[0]), integer(call[1])); });
  owner.method("discard", [](Context& context, Call call) { context.discard(integer(call[0])); });
  return owner.object;
}

Napi::Value describeGpus(Call call) {
  auto list = Napi::Array::New(call.Env());
  for (auto device : gpus()) {
    size_t free, total;
    ggml_backend_dev_memory(device, &free, &total);
    auto gpu = Napi::Object::New(call.Env());
    gpu["name"] = ggml_backend_dev_description(device);
    gpu["freeBytes"] = double(free);
    gpu["integrated"] = ggml_backend_dev_type(device) == GGML_BACKEND_DEVICE_TYPE_IGPU;
    list[list.Length()] = gpu;
  }
  return list;
}

// Runs work on a thread of Node's pool, and settles a promise with the bytes that it gives.
class Background : public Napi::AsyncWorker {
 public:
  using Work = std::function<std::vector<uint8_t>()>;

  static Napi::Value run(Napi::Env env, Work work) {
    auto* worker = new Background(env, std::move(work));  // It deletes itself when it is done.
    worker->Queue();
    return worker->done.Promise();
  }

 private:
  Background(Napi::Env env, Work work) : AsyncWorker(env), done(env), work(std::move(work)) {}

  void Execute() override {
    clearLoggedError();
    bytes = work();
  }
  void OnOK() override { done.Resolve(Napi::Buffer<uint8_t>::Copy(Env(), bytes.data(), bytes.size())); }
  void OnError(const Napi::Error& error) override { done.Reject(error.Value()); }

  Napi::Promise::Deferred done;
  Work work;
  std::vector<uint8_t> bytes;
};

Napi::Value startQuantizingFile(Call call) {
  return Background::run(call.Env(), [input = text(call[0]), output = text(call[1]), type = integer(call[2])] {
    quantizeFile(input, output, llama_ftype(type));
    return std::vector<uint8_t>();
  });
}

Napi::Value startQuantizingRows(Call call) {
  const auto array = call[0].As<Napi::Uint8Array>();
  std::vector<uint8_t> rows(array.Data(), array.Data() + array.ElementLength());
  const int columns = integer(call[1]);
  const auto from = ggml_type(integer(call[2])), to = ggml_type(integer(call[3]));
  return Background::run(call.Env(), [=, rows = std::move(rows)] { return quantizeRows(rows, columns, from, to); });
}

Napi::Value chooseTensorTypes(Call call) {
  const auto shape = call[0].As<Napi::Object>();
  const std::string architecture = text(shape.Get("architecture"));
  llama_quant_model_desc model = {architecture.c_str()};
  model.n_layer = integer(shape.Get("layers"));
  model.n_head = integer(shape.Get("heads"));
  model.n_head_kv = integer(shape.Get("keyHeads"));
  const auto list = call[1].As<Napi::Array>();
  std::vector<TensorInfo> tensors;
  for (uint32_t index = 0; index < list.Length(); index++) {
    const auto tensor = list.Get(index).As<Napi::Object>();
    const auto sizes = integers(tensor.Get("sizes"));
    tensors.push_back({text(tensor.Get("name")), ggml_type(integer(tensor.Get("type"))), {sizes.begin(), sizes.end()}});
  }
  return int32Array(call.Env(), tensorTypes(model, tensors, llama_ftype(integer(call[2]))));
}

Napi::Object init(Napi::Env env, Napi::Object exports) {
  exports["loadBackends"] = function(env, [](Call call) { loadBackends(text(call[0]), text(call[1])); });
  exports["unloadAccelerators"] = function(env, [](Call) { unloadAccelerators(); });
  exports["enableKernels"] = Napi::Function::New(env, [](Call call) {
    const char* instructionSet = enableKernels();
    return instructionSet ? Napi::String::New(call.Env(), instructionSet) : call.Env().Undefined();
  });
  kernels::addBindings(env, exports);
  exports["gpus"] = Napi::Function::New(env, describeGpus);
  exports["openMetadata"] = function(env, openMetadata);
  exports["openContext"] = function(env, openContext);
  exports["quantizeFile"] = Napi::Function::New(env, startQuantizingFile);
  exports["quantizeRows"] = Napi::Function::New(env, startQuantizingRows);
  exports["tensorTypes"] = function(env, chooseTensorTypes);
  return exports;
}

}  // namespace

NODE_API_MODULE(lav, init)

}  // namespace lav
