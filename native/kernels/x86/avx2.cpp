// The instruction sets with 256-bit vectors.
#include "../instruction-set.h"
#include "../target.h"
#include "cpu.h"
#include "intrinsics.h"

#define GGML_COMMON_DECL_CPP
#include "ggml-common.h"

// AVX-VNNI is AVX-512's VNNI in a shorter encoding. A test defines an empty prefix, to run the same loops on AVX-512.
#ifndef VNNI_PREFIX
#define VNNI_PREFIX "%{vex%} "
#endif

LAV_BEGIN_TARGET("avx2,fma,f16c")

namespace lav::kernels {
namespace {

constexpr int lanes = 8;
constexpr int registers = 16;

#include "../vectors.inc"

INLINE Floats fma(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
INLINE Floats max(Floats a, Floats b) { return _mm256_max_ps(a, b); }
INLINE Floats round(Floats x) { return _mm256_round_ps(x, _MM_FROUND_NO_EXC); }
INLINE Ints roundToInts(Floats x) { return Ints(_mm256_cvtps_epi32(x)); }
INLINE Floats sqrt(Floats x) { return _mm256_sqrt_ps(x); }
INLINE Floats loadHalves(const ggml_fp16_t* from) { return _mm256_cvtph_ps(load<__m128i>(from)); }

// The exponent is a whole number up to 0. The result is exactly 0 below the range of a float.
INLINE Floats timesPowerOfTwo(Floats x, Floats whole) {
  return x * Floats(roundToInts(max(whole + 127, Floats{})) << 23);
}

INLINE Floats timesPowerOfFloor(Floats x, Floats exponent) { return timesPowerOfTwo(x, _mm256_floor_ps(exponent)); }
INLINE Floats fraction(Floats x) { return x - Floats(_mm256_floor_ps(x)); }

INLINE Floats select(uint16_t chosen, Floats yes, Floats no) {
  return _mm256_blendv_ps(no, yes, Floats(Bits(splat(chosen)) << Bits{31, 30, 29, 28, 27, 26, 25, 24}));
}

INLINE void storeShorts(void* to, Ints x) {
  store(to, _mm_packs_epi32(_mm256_castsi256_si128(__m256i(x)), _mm256_extracti128_si256(__m256i(x), 1)));
}

INLINE void storeBytes(void* to, Ints x) {
  __m128i shorts;
  storeShorts(&shorts, x);
  _mm_storel_epi64(static_cast<__m128i*>(to), _mm_packs_epi16(shorts, shorts));
}

INLINE Floats lowHalves(Ints x) {
  __m128i halves;
  storeShorts(&halves, Ints(Bits(x) << 16) >> 16);
  return _mm256_cvtph_ps(halves);
}

INLINE Ints absBytes(Ints x) { return Ints(_mm256_abs_epi8(__m256i(x))); }
INLINE Ints signBytes(Ints x, Ints signs) { return Ints(_mm256_sign_epi8(__m256i(x), __m256i(signs))); }

INLINE Columns loadColumns(const char* from, size_t stride) {
  __m256i rows[4];
  UNROLL for (int i = 0; i < 4; i++) {
    rows[i] = _mm256_set_m128i(load<__m128i>(from + (i + 4) * stride), load<__m128i>(from + i * stride));
  }
  const __m256i low01 = _mm256_unpacklo_epi32(rows[0], rows[1]), high01 = _mm256_unpackhi_epi32(rows[0], rows[1]);
  const __m256i low23 = _mm256_unpacklo_epi32(rows[2], rows[3]), high23 = _mm256_unpackhi_epi32(rows[2], rows[3]);
  return {{Ints(_mm256_unpacklo_epi64(low01, low23)), Ints(_mm256_unpackhi_epi64(low01, low23)),
           Ints(_mm256_unpacklo_epi64(high01, high23)), Ints(_mm256_unpackhi_epi64(high01, high23))}};
}

INLINE LongColumns loadLongColumns(const char* from, size_t stride) {
  return joined(loadColumns(from, stride), loadColumns(from + 16, stride));
}

#include "../maths.inc"
#include "../formats.inc"
#include "../activations.inc"
#include "../matmul.inc"
#include "../wide-rounding.inc"
#include "../wide-matmul.inc"
#include "../attention.inc"
#include "../prompt-forms.inc"
#include "../prompt-attention.inc"
#include "../delta-net.inc"
#include "dots.inc"

}  // namespace
}  // namespace lav::kernels

LAV_END_TARGET

std::vector<lav::kernels::InstructionSet> lav::kernels::avx2Sets() {
  const CpuFeatures cpu = cpuFeatures();
  return {
// The assemblers that come with older compilers do not know AVX-VNNI.
#if __GNUC__ >= 11 || __clang_major__ >= 13
      {"avx-vnni", sizeof VNNI_PREFIX > 1 ? cpu.avxVnni : cpu.avx512Vnni, lanes, matmulFor<Vnni>,
       attend<VnniShorts, FloatValues>, gatedDeltaNet, attendPrompt<IntegerForm<VnniShorts, VnniQuads>>,
       &wideKernel<VnniSums>},
#endif
      {"avx2", cpu.avx2, lanes, matmulFor<Madd>, attend<MaddShorts, FloatValues>, gatedDeltaNet,
       attendPrompt<IntegerForm<MaddShorts, MaddShorts>>},
  };
}
