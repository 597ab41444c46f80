/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Elementwise arithmetic, with broadcasting. */

#include "kernels/cuda/output.cuh"
#include "kernels/cuda/strided.cuh"

namespace {

/* The words that a thread has in flight from each input. */
constexpr int DEPTH = 2;

enum
{
  X,
  B,
  OUT,
  N_VIEWS
};

template <typename T>
struct Params
{
  GstCudamatBinaryOp op;
  Real<T> alpha, beta;
  const T *x, *b;
  Output<T> out;
  Strided<N_VIEWS> index;
};

template <typename T>
DEVICE Wide<T>
combine (const Params<T> &p, Wide<T> x, Wide<T> b)
{
  if (p.op == GST_CUDAMAT_BINARY_ADD)
    return p.b ? x * p.alpha + b * p.beta : x * p.alpha;
  if (p.op == GST_CUDAMAT_BINARY_MULTIPLY)
    return x * b;

  if constexpr (is_complex<T>) {
    return x / b;
  } else if constexpr (is_integer<T>) {
    return (T (x) < T (b)) == (p.op == GST_CUDAMAT_BINARY_MIN) ? x : b;
  } else {
    if (p.op == GST_CUDAMAT_BINARY_DIVIDE)
      return x / b;
    return isnan (x) || (p.op == GST_CUDAMAT_BINARY_MIN ? x < b : x > b) ? x
                                                                         : b;
  }
}

template <typename T>
KERNEL
binary (PARAMS Params<T> p)
{
  constexpr int N = PER_WORD<T>;
  Pack<T, N> x[DEPTH], b[DEPTH];
  int64_t out[DEPTH];
  int valid[DEPTH];

#pragma unroll
  for (int d = 0; d < DEPTH; d++) {
    int64_t step = (int64_t (blockIdx.x) * DEPTH + d) * THREADS + threadIdx.x;
    int64_t at[N_VIEWS];

    valid[d] = 0;
    if (step < p.index.steps) {
      valid[d] = int (min (p.index.locate (step, N, at), int64_t (N)));
      out[d] = at[OUT];
      x[d] = load_pack<N> (p.x + at[X], p.index.strides[X][0], valid[d]);
      b[d] =
          load_pack<N> (p.b + at[B], p.index.strides[B][0], p.b ? valid[d] : 0);
    }
  }

#pragma unroll
  for (int d = 0; d < DEPTH; d++) {
    Wide<T> result[N];

    if (valid[d] == 0)
      break;
#pragma unroll
    for (int i = 0; i < N; i++)
      result[i] = combine (p, widen (x[d].at[i]), widen (b[d].at[i]));
    p.out.store (out[d], result, valid[d]);
  }
}

} // namespace

void
cuda_binary (CudaCall *call, const GstCudamatBinary *op)
{
  GstCudamatView views[] = { op->x, op->b.at.data ? op->b : op->x, op->out };

  with_compute_type (op->x.dtype, [&] (auto zero) {
    using T = decltype (zero);
    Params<T> params{ op->op, scalar<T> (op->scalars.alpha),
      scalar<T> (op->scalars.beta), static_cast<const T *> (op->x.at.data),
      static_cast<const T *> (op->b.at.data),
      { op->out.at.data, op->scalars.activation }, { views, PER_WORD<T> } };

    launch (call, binary<T>,
        cuda_ceil_div (params.index.steps, DEPTH * THREADS), params);
  });
}
