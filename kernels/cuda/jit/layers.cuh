/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What the kernels that multiply layers share. The generator defines:
 *
 *   A, B              the loads of the first layer's factors, if it has them
 *   Layer0, Layer1    each with T, CONJUGATE_A, CONJUGATE_B, Epilogue and After
 *   MAPS              how many maps there are
 *
 * Each map is an Inline, and has the NUMBER of its arguments. */

#pragma once

#include "kernels/cuda/jit/inline.cuh"
#include "kernels/cuda/jit/layers-form.h"

#define UNROLL _Pragma ("unroll")

template <typename M, int N>
struct Numbered : M
{
  static constexpr int NUMBER = N;
};

/* What lies between two layers if no map does. */
template <typename T>
struct Unchanged
{
  using Out = T;
  static constexpr int NUMBER = 0;

  template <int N>
  static DEVICE Pack<T, N> apply (
      const CudaInlineArgs &, const Pack<T, N> &values, int64_t)
  {
    return values;
  }
};

__host__ __device__ constexpr int
least (int a, int b)
{
  return a < b ? a : b;
}

/* The longest pack of T, up to a vector, that divides @count. */
template <typename T>
__host__ __device__ constexpr int
pack_dividing (int count)
{
  return (count | PER_WORD<T>) &-(count | PER_WORD<T>);
}

/* Generated kernels contract nothing by themselves. */
template <typename W>
DEVICE W
multiply_add (W a, W b, W sum)
{
  if constexpr (is_complex<W>) {
    return { fma (-a.im, b.im, fma (a.re, b.re, sum.re)),
      fma (a.im, b.re, fma (a.re, b.im, sum.im)) };
  } else if constexpr (is_integer<W>) {
    return a * b + sum;
  } else {
    return fma (a, b, sum);
  }
}

#define MMA(type) \
  asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32 " \
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3]) \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b.x), "r"(b.y))

/* A warp adds the product of 16 x 16 and 16 x 8 values of T to @c. Each word of
 * @a and @b is a pair of them. */
template <typename T>
DEVICE void
mma (float (&c)[4], const uint32_t (&a)[4], uint2 b)
{
  if constexpr (is_same<T, Half>)
    MMA ("f16");
  else
    MMA ("bf16");
}

/* The results of layer L at the N positions from @index, given their sums. */
template <typename L, int N, typename W, typename I>
DEVICE auto
finish (const CudaInlineArgs *args, const W *sums, I index)
{
  using Epilogue = typename L::Epilogue;
  Pack<typename Epilogue::In, N> values;

  EACH (N) values.at[e] = typename Epilogue::In (sums[e]);
  return Epilogue::apply (args[Epilogue::NUMBER], values, index);
}
