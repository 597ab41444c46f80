/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Strided copies from any type to any other. */

#include <limits>

#include "kernels/cuda/strided.cuh"

namespace {

/* The values that a thread has in flight. */
constexpr int DEPTH = 4;

enum
{
  IN,
  OUT,
  N_VIEWS
};

struct Params
{
  const void *in;
  void *out;
  GstCudamatDType in_dtype;
  bool scaled, conjugate;
  double scale, offset;
  Strided<N_VIEWS> index;
};

template <typename T>
constexpr T LOWEST = std::numeric_limits<T>::min ();
template <typename T>
constexpr T HIGHEST = std::numeric_limits<T>::max ();

template <typename To, typename From>
DEVICE To
saturate (From x)
{
  if constexpr (std::is_signed_v<From>) {
    if (x < 0)
      return To (max (int64_t (x), int64_t (LOWEST<To>)));
  }
  return To (min (uint64_t (x), uint64_t (HIGHEST<To>)));
}

template <typename To, typename From>
DEVICE To
cast (From x)
{
  if constexpr (is_complex<To> && is_complex<From>)
    return as<To> (x);
  else if constexpr (is_complex<From>)
    return cast<To> (x.re);
  else if constexpr (is_complex<To>)
    return { cast<Real<To>> (x), 0 };
  else if constexpr (is_real_float<From> && sizeof (From) == 2)
    return cast<To> (float (x));
  else if constexpr (is_integer<To> && is_integer<From>)
    return saturate<To> (x);
  else if constexpr (std::is_unsigned_v<To>)
    return isnan (x) ? 0 : saturate<To> (__double2ull_rn (x));
  else if constexpr (is_integer<To>)
    return isnan (x) ? 0 : saturate<To> (__double2ll_rn (x));
  else if constexpr (sizeof (To) == 2 && is_integer<From>)
    return To (double (x));
  else
    return To (x);
}

template <typename To, typename From>
DEVICE To
transform (const Params &p, From x)
{
  x = conjugate_if (p.conjugate, x);
  if (!p.scaled)
    return cast<To> (x);

  auto z = cast<Complex<double>> (x);

  z.re = __dadd_rn (__dmul_rn (z.re, p.scale), p.offset);
  if constexpr (is_complex<From>)
    z.im *= p.scale;
  return cast<To> (z);
}

template <typename To>
KERNEL
convert (PARAMS Params p)
{
  int64_t first = int64_t (blockIdx.x) * DEPTH * THREADS + threadIdx.x;
  int64_t at[DEPTH][N_VIEWS];
  To results[DEPTH];

  /* A thread past the end does the last value again, and stores nothing. */
#pragma unroll
  for (int d = 0; d < DEPTH; d++)
    p.index.locate (min (first + d * THREADS, p.index.steps - 1), 1, at[d]);

  with_any_type (p.in_dtype, [&] (auto zero) {
    decltype (zero) values[DEPTH];

#pragma unroll
    for (int d = 0; d < DEPTH; d++)
      values[d] = static_cast<const decltype (zero) *> (p.in)[at[d][IN]];
#pragma unroll
    for (int d = 0; d < DEPTH; d++)
      results[d] = transform<To> (p, values[d]);
  });

#pragma unroll
  for (int d = 0; d < DEPTH; d++) {
    if (first + d * THREADS < p.index.steps)
      static_cast<To *> (p.out)[at[d][OUT]] = results[d];
  }
}

} // namespace

void
cuda_convert (CudaCall *call, const GstCudamatConvert *op, gboolean conjugate)
{
  GstCudamatView views[] = { op->in, op->out };
  Params params{ op->in.at.data, op->out.at.data, op->in.dtype,
    op->scale != 1 || op->offset != 0, conjugate != FALSE, op->scale,
    op->offset, { views, 1 } };

  with_any_type (op->out.dtype, [&] (auto zero) {
    launch (call, convert<decltype (zero)>,
        cuda_ceil_div (params.index.steps, DEPTH * THREADS), params);
  });
}

gconstpointer
cuda_unmap (
    CudaCall *call, GstCudamatPointer at, GstCudamatDType dtype, gint64 count)
{
  if (!at.mapped || count == 0)
    return at.data;

  GstCudamatConvert copy{ { at, dtype, 1, { count }, { 1 } }, {}, 1, 0 };

  /* A kernel starts sooner than the copy engine does. */
  copy.out = copy.in;
  copy.out.at = { cuda_scratch (call, count * gst_cudamat_dtype_size (dtype)) };
  cuda_convert (call, &copy, FALSE);
  return copy.out.at.data;
}
