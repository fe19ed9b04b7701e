// The instruction sets with 512-bit vectors.
#include "../instruction-set.h"
#include "../target.h"
#include "cpu.h"
#include "intrinsics.h"

#define GGML_COMMON_DECL_CPP
#include "ggml-common.h"

#define VNNI_PREFIX ""

LAV_BEGIN_TARGET("avx512f,avx512bw,avx512dq,avx512vl,avx2,fma,f16c")

namespace lav::kernels {
namespace {

constexpr int lanes = 16;
constexpr int registers = 32;

#include "../vectors.inc"

INLINE Floats fma(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
INLINE Floats max(Floats a, Floats b) { return _mm512_max_ps(a, b); }
INLINE Floats round(Floats x) { return _mm512_roundscale_ps(x, _MM_FROUND_NO_EXC); }
INLINE Ints roundToInts(Floats x) { return Ints(_mm512_cvtps_epi32(x)); }
INLINE Floats sqrt(Floats x) { return _mm512_sqrt_ps(x); }
INLINE Floats timesPowerOfTwo(Floats x, Floats whole) { return _mm512_scalef_ps(x, whole); }
INLINE Floats timesPowerOfFloor(Floats x, Floats exponent) { return _mm512_scalef_ps(x, exponent); }
INLINE Floats fraction(Floats x) { return _mm512_reduce_ps(x, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC); }
INLINE Floats select(uint16_t chosen, Floats yes, Floats no) { return _mm512_mask_mov_ps(no, chosen, yes); }
INLINE Floats loadHalves(const ggml_fp16_t* from) { return _mm512_cvtph_ps(load<__m256i>(from)); }
INLINE Floats lowHalves(Ints x) { return _mm512_cvtph_ps(_mm512_cvtepi32_epi16(__m512i(x))); }
INLINE void storeShorts(void* to, Ints x) { store(to, _mm512_cvtepi32_epi16(__m512i(x))); }
INLINE void storeBytes(void* to, Ints x) { store(to, _mm512_cvtepi32_epi8(__m512i(x))); }

INLINE Ints absBytes(Ints x) { return Ints(_mm512_abs_epi8(__m512i(x))); }

// Negates the bytes of x where `signs` is negative.
INLINE Ints signBytes(Ints x, Ints signs) {
  return Ints(_mm512_mask_sub_epi8(__m512i(x), _mm512_movepi8_mask(__m512i(signs)), __m512i{}, __m512i(x)));
}

// Transposes the words of four vectors, in each quarter apart.
INLINE Columns transposeQuarters(const __m512i* rows) {
  const __m512i low01 = _mm512_unpacklo_epi32(rows[0], rows[1]), high01 = _mm512_unpackhi_epi32(rows[0], rows[1]);
  const __m512i low23 = _mm512_unpacklo_epi32(rows[2], rows[3]), high23 = _mm512_unpackhi_epi32(rows[2], rows[3]);
  return {{Ints(_mm512_unpacklo_epi64(low01, low23)), Ints(_mm512_unpackhi_epi64(low01, low23)),
           Ints(_mm512_unpacklo_epi64(high01, high23)), Ints(_mm512_unpackhi_epi64(high01, high23))}};
}

INLINE Columns loadColumns(const char* from, size_t stride) {
  __m512i rows[4];
  UNROLL for (int i = 0; i < 4; i++) {
    const char* row = from + i * stride;
    rows[i] = _mm512_castsi128_si512(load<__m128i>(row));
    rows[i] = _mm512_inserti32x4(rows[i], load<__m128i>(row + 4 * stride), 1);
    rows[i] = _mm512_inserti32x4(rows[i], load<__m128i>(row + 8 * stride), 2);
    rows[i] = _mm512_inserti32x4(rows[i], load<__m128i>(row + 12 * stride), 3);
  }
  return transposeQuarters(rows);
}

// This takes half the loads of two calls of loadColumns, and loads are what a small batch waits for.
INLINE LongColumns loadLongColumns(const char* from, size_t stride) {
  Columns halves[2];
  UNROLL for (int half = 0; half < 2; half++) {
    __m512i rows[4];
    UNROLL for (int i = 0; i < 4; i++) {
      const char* row = from + (8 * half + i) * stride;
      rows[i] = _mm512_inserti32x8(_mm512_castsi256_si512(load<__m256i>(row)), load<__m256i>(row + 4 * stride), 1);
    }
    halves[half] = transposeQuarters(rows);
  }
  LongColumns columns;
  UNROLL for (int i = 0; i < 4; i++) {
    const __m512i first = __m512i(halves[0].words[i]), second = __m512i(halves[1].words[i]);
    columns.words[i] = Ints(_mm512_shuffle_i32x4(first, second, 0x88));
    columns.words[4 + i] = Ints(_mm512_shuffle_i32x4(first, second, 0xdd));
  }
  return columns;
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
#include "amx.inc"

// Multiplies the values of two cells in one instruction. The earlier cell is in the high half of each lane.
struct Bf16Values {
  static constexpr int cells = 2;
  static INLINE Ints pack(const Floats* x) { return bf16Pair(x[0], x[1]); }
  static INLINE void multiplyAdd(Floats& sum, Ints a, Ints b) { ACCUMULATE("vdpbf16ps", sum, a, b); }
};

}  // namespace
}  // namespace lav::kernels

LAV_END_TARGET

std::vector<lav::kernels::InstructionSet> lav::kernels::avx512Sets() {
  const CpuFeatures cpu = cpuFeatures();
  const auto attention = attend<VnniShorts, FloatValues>;
  const auto promptAttention = attendPrompt<IntegerForm<VnniShorts, VnniQuads>>;
  return {
#ifdef LAV_AMX
      {"amx", cpu.amx, lanes, matmulFor<Vnni>, attention, gatedDeltaNet, attendPrompt<Bf16Form<AmxPairs>>,
       &wideKernel<AmxSums>},
#endif
      // Intel's BF16 dot product is no faster than two FMAs.
      {"avx512-bf16", cpu.avx512Bf16 && cpu.amd, lanes, matmulFor<Vnni>, attend<VnniShorts, Bf16Values>, gatedDeltaNet,
       promptAttention, &wideKernel<VnniSums>},
      {"avx512-vnni", cpu.avx512Vnni, lanes, matmulFor<Vnni>, attention, gatedDeltaNet, promptAttention,
       &wideKernel<VnniSums>},
      {"avx512", cpu.avx512, lanes, matmulFor<Madd>, attend<MaddShorts, FloatValues>, gatedDeltaNet,
       attendPrompt<IntegerForm<MaddShorts, MaddShorts>>},
  };
}
