/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* NORMALIZE and SOFTMAX, which scale each line by something measured over it.
 */

#include "kernels/cuda/fold.cuh"

namespace {

/* The words of its line that a thread holds, for short lines and for long. */
constexpr int FEW = 2;
constexpr int MANY = 8;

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
  /* The threads that hold a line together, a power of two. */
  int group;
  Scale<T> *scales;
};

/* A product with the reciprocal is as good, if that is taken in more bits. */
template <typename T>
DEVICE Wide<T>
divide (Wide<T> x, double divisor)
{
  if constexpr (std::is_same_v<Real<T>, double>)
    return x / divisor;
  else
    return as<Wide<T>> (as<Sum<T>> (x) * (1 / divisor));
}

/* A thread takes N neighbours on one line. */
template <typename T, int N>
KERNEL
apply_scales (PARAMS Params<T> p)
{
  int64_t outer = thread_index ();
  int64_t across = N > 1 ? 0 : split_index (outer, p.lines.inner);
  int64_t along = split_index (outer, (p.lines.length + N - 1) / N) * N;
  int64_t line = outer * p.lines.inner + across, left = p.lines.length - along;
  int64_t at = (outer * p.lines.length + along) * p.lines.inner + across;

  if (line >= p.lines.count)
    return;

  Pack<T, N> pack = load_pack<N> (p.lines.x + at, 1, left);
  Scale<T> scale = p.scales[line];
  Wide<T> results[N];

#pragma unroll
  for (int i = 0; i < N; i++) {
    Wide<T> x = widen (pack.at[i]);

    if constexpr (!is_complex<T>)
      x = p.softmax ? exp (x - scale.highest) : x;
    results[i] = divide<T> (x, scale.divisor);
  }
  p.out.store (at, results, left);
}

/* Gives all of each @group threads the same result. The whole block calls it.
 */
template <typename V, typename F>
DEVICE V
combine_group (V x, int group, F combine)
{
  __shared__ V of_warps[WARPS];

  for (int mask = min (group, WARP) / 2; mask > 0; mask /= 2)
    x = combine (x, exchange (x, mask));
  if (group <= WARP)
    return x;

  int warps = group / WARP, first = threadIdx.x / WARP & -warps;

  if (threadIdx.x % WARP == 0)
    of_warps[threadIdx.x / WARP] = x;
  __syncthreads ();
  x = of_warps[first];
  for (int i = 1; i < warps; i++)
    x = combine (x, of_warps[first + i]);
  return x;
}

/* In one pass, by threads that hold their whole line. */
template <typename T, int HELD, bool SOFTMAX>
KERNEL
rescale_in_registers (PARAMS Params<T> p)
{
  using R = Real<T>;
  constexpr int N = PER_WORD<T>;
  int64_t line = thread_index () >> (__ffs (p.group) - 1);
  int first = (threadIdx.x & (p.group - 1)) * N, step = p.group * N;
  int left = line < p.lines.count ? int (p.lines.length) - first : 0;
  int64_t at = line * p.lines.length + first;
  R values[HELD][N], highest = -INFINITY;
  std::conditional_t<SOFTMAX, R, double> sum = 0;
  Pack<T, N> packs[HELD];

#pragma unroll
  for (int h = 0; h < HELD; h++)
    packs[h] = load_pack<N> (p.lines.x + at + h * step, 1, left - h * step);
#pragma unroll
  for (int h = 0; h < HELD; h++) {
#pragma unroll
    for (int i = 0; i < N; i++) {
      values[h][i] =
          !SOFTMAX || h * step + i < left ? widen (packs[h].at[i]) : -INFINITY;
      highest = fmax (highest, values[h][i]);
    }
  }
  if constexpr (SOFTMAX)
    highest =
        combine_group (highest, p.group, [] (R a, R b) { return fmax (a, b); });

#pragma unroll
  for (int h = 0; h < HELD; h++) {
#pragma unroll
    for (int i = 0; i < N; i++) {
      if constexpr (SOFTMAX)
        sum += values[h][i] = exp (values[h][i] - highest);
      else
        sum += square (values[h][i]);
    }
  }
  sum = combine_group (sum, p.group, [] (auto a, auto b) { return a + b; });

  auto divisor = SOFTMAX ? sum : sum == 0 ? 1 : sqrt (sum);

#pragma unroll
  for (int h = 0; h < HELD; h++) {
#pragma unroll
    for (int i = 0; i < N; i++)
      values[h][i] = SOFTMAX ? values[h][i] * R (1 / divisor)
                             : divide<T> (values[h][i], divisor);
    if (h * step < left)
      p.out.store (at + h * step, values[h], left - h * step);
  }
}

template <typename T, int HELD>
void
run_in_registers (CudaCall *call, Params<T> p)
{
  for (p.group = 1; p.group * HELD * PER_WORD<T> < p.lines.length;)
    p.group *= 2;
  launch (call,
      p.softmax ? rescale_in_registers<T, HELD, true>
                : rescale_in_registers<T, HELD, false>,
      cuda_ceil_div (p.lines.count, THREADS / p.group), p);
}

template <typename T>
void
rescale (CudaCall *call, const GstCudamatReduce &op)
{
  Params<T> p{ { op, op.x.data }, { op.out.data, op.activation },
    op.op == GST_CUDAMAT_REDUCE_SOFTMAX };

  if constexpr (is_real_float<T>) {
    int64_t words = cuda_ceil_div (op.length, PER_WORD<T>);

    if (op.inner == 1 && words <= FEW * WARP)
      return run_in_registers<T, FEW> (call, p);
    if (op.inner == 1 && words <= MANY * THREADS)
      return run_in_registers<T, MANY> (call, p);
  }

  p.scales = scratch<Scale<T>> (call, p.lines.count);
  if (!p.softmax)
    fold (call, p.lines, MeasureNorm<T>{ {}, p.scales });
  else if constexpr (is_real_float<T>)
    fold (call, p.lines, MeasureSoftmax<T>{ p.scales });

  int step = op.inner == 1 ? PER_WORD<T> : 1;

  launch (call, step > 1 ? apply_scales<T, PER_WORD<T>> : apply_scales<T, 1>,
      cuda_ceil_div (p.lines.count * cuda_ceil_div (op.length, step), THREADS),
      p);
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
