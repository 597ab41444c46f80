/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* NORMALIZE and SOFTMAX, which scale each line by something measured over it.
 */

#include "kernels/cuda/fold.cuh"

namespace {

/* The words of its line that a lane can hold. */
constexpr int HELD = 8;

/* The result is x / divisor, or for a softmax exp (x - highest) / divisor. */
template <typename T>
struct Scale
{
  Real<T> highest;
  double divisor;
};

template <typename T>
struct MeasureNorm : SumOfSquares<T>
{
  Scale<T> *scales;

  DEVICE void finish (const Lines<T> &, int64_t line, double state) const
  {
    scales[line] = { 0, state == 0 ? 1 : sqrt (state) };
  }
};

/* The sum follows the highest value so far, so that one pass finds both. */
template <typename T>
struct MeasureSoftmax
{
  using State = Scale<T>;

  State *scales;

  DEVICE State start () const
  {
    return { -INFINITY, 0 };
  }

  DEVICE void add (State &state, T stored, int64_t) const
  {
    Real<T> x = widen (stored);

    if (x > state.highest)
      state = { x, state.divisor * exp (state.highest - x) };
    if (x != -INFINITY)
      state.divisor += exp (x - state.highest);
  }

  DEVICE void merge (State &state, State other) const
  {
    Real<T> highest = fmax (state.highest, other.highest);

    if (highest == -INFINITY)
      state.divisor += other.divisor;
    else
      state = { highest,
        state.divisor * exp (state.highest - highest) +
            other.divisor * exp (other.highest - highest) };
  }

  DEVICE void finish (const Lines<T> &, int64_t line, State state) const
  {
    scales[line] = state;
  }
};

template <typename T>
struct Params
{
  Lines<T> lines;
  Output<T> out;
  bool softmax;
  Scale<T> *scales;
};

template <typename T>
KERNEL
apply_scales (PARAMS Params<T> p)
{
  int64_t at = thread_index (), outer = at;

  if (at >= p.lines.count * p.lines.length)
    return;

  int64_t across = p.lines.inner == 1 ? 0 : split_index (outer, p.lines.inner);

  split_index (outer, p.lines.length);

  Scale<T> scale = p.scales[outer * p.lines.inner + across];
  Wide<T> x = widen (p.lines.x[at]);

  if constexpr (!is_complex<T>)
    x = p.softmax ? exp (x - scale.highest) : x;
  p.out.store (at, as<Wide<T>> (as<Sum<T>> (x) / scale.divisor));
}

/* A softmax in one pass, by a warp that holds its whole line. */
template <typename T>
KERNEL
softmax_in_registers (PARAMS Params<T> p)
{
  constexpr int N = PER_WORD<T>;
  int64_t line = thread_index () / WARP;
  int first = threadIdx.x % WARP * N, left = int (p.lines.length) - first;
  int64_t at = line * p.lines.length + first;
  Real<T> values[HELD][N], highest = -INFINITY, sum = 0;
  Pack<T, N> packs[HELD];

  if (line >= p.lines.count)
    return;

#pragma unroll
  for (int h = 0; h < HELD; h++)
    packs[h] =
        load_pack<N> (p.lines.x + at + h * WARP * N, 1, left - h * WARP * N);
#pragma unroll
  for (int h = 0; h < HELD; h++) {
#pragma unroll
    for (int i = 0; i < N; i++) {
      values[h][i] =
          h * WARP * N + i < left ? widen (packs[h].at[i]) : -INFINITY;
      highest = fmax (highest, values[h][i]);
    }
  }
  for (int mask = WARP / 2; mask > 0; mask /= 2)
    highest = fmax (highest, exchange (highest, mask));

#pragma unroll
  for (int h = 0; h < HELD; h++) {
#pragma unroll
    for (int i = 0; i < N && h * WARP * N < left; i++)
      sum += values[h][i] = exp (values[h][i] - highest);
  }

  Real<T> factor = 1 / sum_lanes (sum);

#pragma unroll
  for (int h = 0; h < HELD; h++) {
#pragma unroll
    for (int i = 0; i < N; i++)
      values[h][i] *= factor;
    if (h * WARP * N < left)
      p.out.store (at + h * WARP * N, values[h], left - h * WARP * N);
  }
}

template <typename T>
void
rescale (CudaCall *call, const GstCudamatReduce &op)
{
  Params<T> p{ { op, op.x.data }, { op.out.data, op.activation },
    op.op == GST_CUDAMAT_REDUCE_SOFTMAX };

  if constexpr (is_real_float<T>) {
    if (p.softmax && op.inner == 1 && op.length <= HELD * WARP * PER_WORD<T>) {
      launch (
          call, softmax_in_registers<T>, cuda_ceil_div (op.outer, WARPS), p);
      return;
    }
  }

  p.scales = scratch<Scale<T>> (call, p.lines.count);
  if (!p.softmax)
    fold (call, p.lines, MeasureNorm<T>{ {}, p.scales });
  else if constexpr (is_real_float<T>)
    fold (call, p.lines, MeasureSoftmax<T>{ p.scales });
  launch (call, apply_scales<T>,
      cuda_ceil_div (p.lines.count * op.length, THREADS), p);
}

} // namespace

void
cuda_rescale (CudaCall *call, const GstCudamatReduce *op)
{
  with_compute_type (op->dtype, [&] (auto zero) {
    if constexpr (!is_integer<decltype (zero)>)
      rescale<decltype (zero)> (call, *op);
  });
}
