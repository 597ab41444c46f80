/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* An inlined map, as a kernel uses it. See inline.h.
 *
 * Each function works on the N positions from @index, of which only the first
 * @valid exist. N is a power of two up to the variant's pack, and @index is a
 * multiple of N. What a position that does not exist gets is not defined.
 *
 *   M::In, M::Out                  the types that it is given and that it gives
 *   M::load<N> (args, index, valid)
 *   M::apply (args, values, index, valid)     gives what it would store first
 *   M::store (args, values, index, valid)
 *
 * To keep several loads in flight, a kernel can take those in two steps:
 *
 *   auto raw = M::fetch<N> (args, index, valid);       reads memory
 *   M::compute (args, raw, values)                     and is like apply
 *
 * After cuda_inline_set_period(), some periods on from an earlier fetch:
 *
 *   M::fetch_again (args, earlier, index, valid)       reads only what differs
 */

#pragma once

#include "kernels/cuda/jit/index.cuh"

/* GELU in a third of the time, for a result of 16 bits. The polynomial is the
 * logarithm of the normal distribution's tail. The relative error is below 4e-5
 * down to where float16 ends, and below 1e-3 from there on. */
DEVICE float
short_gelu (float x)
{
  constexpr float TERMS[] = { -2.4160652e-6F, 6.11923351e-5F, -8.82410535e-4F,
    8.18453623e-3F, -5.30606134e-2F, -0.459547582F, -1.15081627F, -1 };
  float size = fmin (fabs (x), 13.5F), tail = 4.09076813e-8F;

#pragma unroll
  for (float term : TERMS)
    tail = fma (tail, size, term);
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(tail));
  return x * (x < 0 ? tail : 1 - tail);
}

template <typename I, int RANK, int FIRST_LENGTH, int VIEW, int ACCESS,
    int MOVES>
struct InlineView
{
  static DEVICE I offset (const CudaInlineArgs &args, I index, int e)
  {
    const long *strides = args.views[VIEW].strides;
    I stride = ACCESS == CUDA_ACCESS_VECTOR ? 1 : I (strides[0]);
    I sum = ACCESS == CUDA_ACCESS_SCATTERED ? 0 : e * stride;

    if constexpr (MOVES == CUDA_INLINE_EVEN)
      return index * stride + sum;

    index += ACCESS == CUDA_ACCESS_SCATTERED ? e : 0;
#pragma unroll
    for (int a = 0; a < RANK; a++) {
      I along = index;

      if (a == 0 && FIRST_LENGTH > 0) {
        index = I (Wide<I> (index) / FIRST_LENGTH);
        along = I (Wide<I> (along) % FIRST_LENGTH);
      } else if (a < RANK - 1) {
        along = split_index (index, args.axes[a]);
      }
      if (MOVES >> a & 1)
        sum += along * (a == 0 ? stride : I (strides[a]));
    }
    return sum;
  }

  /* Gives the values in the form that they arrive in, so that the kernel can go
   * on without them. */
  template <typename T, int N>
  static DEVICE auto load (const CudaInlineArgs &args, I index, int valid)
  {
    const T *data = reinterpret_cast<const T *> (args.views[VIEW].data);

    if constexpr (ACCESS == CUDA_ACCESS_VECTOR) {
      return load_words<N> (data + offset (args, index, 0), valid);
    } else {
      Pack<T, N> pack;

      EACH (N)
      {
        pack.at[e] = ACCESS == CUDA_ACCESS_SAME && e > 0 ? pack.at[0]
            : e < valid ? data[offset (args, index, e)]
                        : T{};
      }
      return pack;
    }
  }

  template <typename T, int N>
  static DEVICE Pack<T, N> position (const CudaInlineArgs &args, I index, int)
  {
    Pack<T, N> pack;

    EACH (N) pack.at[e] = T (args.views[VIEW].data) + offset (args, index, e);
    return pack;
  }

  template <typename T, int N>
  static DEVICE void store (
      const CudaInlineArgs &args, const Pack<T, N> &pack, I index, int valid)
  {
    T *data = reinterpret_cast<T *> (args.views[VIEW].data);

    if (ACCESS == CUDA_ACCESS_VECTOR && valid >= N) {
      store_vector (data + offset (args, index, 0), pack);
      return;
    }
    EACH (N)
    {
      if (e < valid)
        data[offset (args, index, e)] = pack.at[e];
    }
  }
};

/* P is the generated program. */
template <typename P>
struct Inline : P
{
  using I = typename P::I;
  using In = typename P::In;
  using Out = typename P::Out;
  template <int N>
  using Raw = typename P::template Raw<N>;

  template <int N>
  static DEVICE Pack<Out, N> compute (const CudaInlineArgs &args,
      const Raw<N> &raw, const Pack<In, N> &values = {})
  {
    return P::template run<false> (args, raw, values, 0, 0);
  }

  template <int N>
  static DEVICE Pack<Out, N> apply (const CudaInlineArgs &args,
      const Pack<In, N> &values, I index, int valid = N)
  {
    return compute (args, P::template fetch<N> (args, index, valid), values);
  }

  template <int N>
  static DEVICE Pack<Out, N> load (
      const CudaInlineArgs &args, I index, int valid = N)
  {
    return apply<N> (args, {}, index, valid);
  }

  template <int N>
  static DEVICE void store (const CudaInlineArgs &args,
      const Pack<In, N> &values, I index, int valid = N)
  {
    P::template run<true> (
        args, P::template fetch<N> (args, index, valid), values, index, valid);
  }
};
