// The instruction sets for 64-bit Arm.
#include <arm_neon.h>

#include "../instruction-set.h"
#include "../target.h"
#include "ggml-backend.h"

#define GGML_COMMON_DECL_CPP
#include "ggml-common.h"

// The extensions appear only in assembly, since compilers disagree on when their intrinsics are declared.
#ifdef __clang__
LAV_BEGIN_TARGET("dotprod,i8mm")
#else
LAV_BEGIN_TARGET("arch=armv8.2-a+dotprod+i8mm")
#endif

namespace lav::kernels {
namespace {

constexpr int lanes = 4;
constexpr int registers = 32;

#include "../vectors.inc"

INLINE Floats fma(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
INLINE Floats max(Floats a, Floats b) { return vmaxq_f32(a, b); }
INLINE Floats round(Floats x) { return vrndnq_f32(x); }
INLINE Ints roundToInts(Floats x) { return vcvtnq_s32_f32(x); }
INLINE Floats sqrt(Floats x) { return vsqrtq_f32(x); }
INLINE Floats loadHalves(const ggml_fp16_t* from) { return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from))); }
INLINE Floats lowHalves(Ints x) { return vcvt_f32_f16(vreinterpret_f16_s16(vmovn_s32(x))); }
INLINE void storeShorts(void* to, Ints x) { store(to, vmovn_s32(x)); }

INLINE void storeBytes(void* to, Ints x) {
  const int16x4_t shorts = vmovn_s32(x);
  store(to, vget_lane_s32(vreinterpret_s32_s8(vmovn_s16(vcombine_s16(shorts, shorts))), 0));
}

// The exponent is a whole number up to 0. The result is exactly 0 below the range of a float.
INLINE Floats timesPowerOfTwo(Floats x, Floats whole) {
  return x * Floats(roundToInts(max(whole + 127, Floats{})) << 23);
}

INLINE Floats select(uint16_t chosen, Floats yes, Floats no) {
  return vbslq_f32(vtstq_s32(splat(chosen), Ints{1, 2, 4, 8}), yes, no);
}

INLINE Ints lowPairs(Ints a, Ints b) { return Ints(vzip1q_s64(int64x2_t(a), int64x2_t(b))); }
INLINE Ints highPairs(Ints a, Ints b) { return Ints(vzip2q_s64(int64x2_t(a), int64x2_t(b))); }

INLINE Columns loadColumns(const char* from, size_t stride) {
  Ints rows[4];
  UNROLL for (int i = 0; i < 4; i++) rows[i] = load<Ints>(from + i * stride);
  const Ints low01 = vzip1q_s32(rows[0], rows[1]), high01 = vzip2q_s32(rows[0], rows[1]);
  const Ints low23 = vzip1q_s32(rows[2], rows[3]), high23 = vzip2q_s32(rows[2], rows[3]);
  return {{lowPairs(low01, low23), highPairs(low01, low23), lowPairs(high01, high23), highPairs(high01, high23)}};
}

INLINE LongColumns loadLongColumns(const char* from, size_t stride) {
  return joined(loadColumns(from, stride), loadColumns(from + 16, stride));
}

#include "../maths.inc"
#include "../formats.inc"
#include "../activations.inc"
#include "../matmul.inc"
#include "../attention.inc"
#include "../delta-net.inc"
#include "dots.inc"

}  // namespace
}  // namespace lav::kernels

LAV_END_TARGET

namespace {

// Each operating system reports Arm's features in its own way, and llama.cpp has already asked it.
bool cpuHas(const char* name) {
  ggml_backend_reg_t cpu = ggml_backend_dev_backend_reg(ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU));
  void* address = ggml_backend_reg_get_proc_address(cpu, "ggml_backend_get_features");
  const auto features = reinterpret_cast<ggml_backend_get_features_t>(address);
  for (const ggml_backend_feature* feature = features(cpu); feature->name; feature++) {
    if (std::strcmp(feature->name, name) == 0) return true;
  }
  return false;
}

}  // namespace

std::vector<lav::kernels::InstructionSet> lav::kernels::neonSets() {
  const auto attention = attend<WideningShorts, FloatValues>;
  return {
      {"neon-i8mm", cpuHas("MATMUL_INT8"), lanes, matmulFor<I8mm>, attention, gatedDeltaNet},
      {"neon-dotprod", cpuHas("DOTPROD"), lanes, matmulFor<DotProd>, attention, gatedDeltaNet},
  };
}
