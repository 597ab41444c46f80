/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Folds each line of a tensor, with an operation F that has
 *
 *   State                      what is folded
 *   start ()                   its first value
 *   add (state, x, index)      in rising order of index
 *   merge (state, other)
 *   finish (lines, line, state)
 *
 * Several threads share a line, and when lines are few, several blocks. */

#pragma once

#include "kernels/cuda/rank.cuh"

/* The loads that a thread has in flight, and that it should have to do in all.
 */
constexpr int FOLD_DEPTH = 4;
constexpr int FOLD_LOADS = 8;
constexpr int FOLD_BLOCKS_PER_MULTIPROCESSOR = 8;

template <typename T, typename F>
struct FoldParams
{
  Lines<T> lines;
  F fold;
  /* The threads of a line, and how far apart they are in their block. */
  int group, apart;
  int64_t segments, segment_length;
  typename F::State *partials;
};

/* Leaves the whole in the state of @member 0. */
template <typename F>
DEVICE void
merge_group (
    const F &fold, typename F::State &state, int member, int group, int apart)
{
  __shared__ typename F::State states[THREADS];

  for (int half = group / 2; half > 0; half /= 2) {
    if (member >= half && member < 2 * half)
      states[threadIdx.x] = state;
    __syncthreads ();
    if (member < half)
      fold.merge (state, states[threadIdx.x + half * apart]);
  }
}

/* Adds runs of N values from @i on, @step apart and DEPTH at a time, for as
 * long as there are that many, and returns where it has stopped. */
template <int N, int DEPTH, typename T, typename F>
DEVICE int64_t
fold_whole_runs (const F &fold, typename F::State &state, const T *x,
    int64_t stride, int64_t i, int64_t end, int64_t step)
{
#pragma unroll 1
  for (; i + (DEPTH - 1) * step + N <= end; i += DEPTH * step) {
    const T *at = x + i * stride;
    Pack<T, N> packs[DEPTH];

#pragma unroll
    for (int d = 0; d < DEPTH; d++, at += step * stride)
      packs[d] = *reinterpret_cast<const Pack<T, N> *> (at);
#pragma unroll
    for (int d = 0; d < DEPTH; d++) {
#pragma unroll
      for (int j = 0; j < N; j++)
        fold.add (state, packs[d].at[j], i + d * step + j);
    }
  }
  return i;
}

/* Adds every @group-th run of N values, from @begin. */
template <int N, typename T, typename F>
DEVICE void
fold_runs (const F &fold, typename F::State &state, const T *x, int64_t stride,
    int64_t begin, int64_t end, int group)
{
  int64_t i = begin, step = group * N;

  if (is_aligned_for<Pack<T, N>> (x + i * stride)) {
    /* Narrow loads take more of them to keep the memory busy. */
    if constexpr (N * sizeof (T) <= sizeof (float))
      i = fold_whole_runs<N, 3 * FOLD_DEPTH> (
          fold, state, x, stride, i, end, step);
    i = fold_whole_runs<N, FOLD_DEPTH> (fold, state, x, stride, i, end, step);
  }

#pragma unroll 1
  for (; i < end; i += step) {
    Pack<T, N> pack = load_pack<N> (x + i * stride, stride, end - i);

#pragma unroll
    for (int j = 0; j < N; j++) {
      if (i + j < end)
        fold.add (state, pack.at[j], i + j);
    }
  }
}

template <typename T, typename F>
KERNEL
fold_lines (PARAMS FoldParams<T, F> p)
{
  int member = threadIdx.x / p.apart % p.group;
  int64_t line = blockIdx.x;
  int64_t segment = split_index (line, p.segments);
  int64_t begin = segment * p.segment_length;
  int64_t end = min (begin + p.segment_length, p.lines.length);
  typename F::State state = p.fold.start ();

  line = line * (THREADS / p.group) +
      (p.apart == 1 ? threadIdx.x / p.group : threadIdx.x % p.apart);
  if (line < p.lines.count && p.lines.inner == 1) {
    fold_runs<PER_WORD<T>> (p.fold, state, p.lines.at (line), 1,
        begin + member * PER_WORD<T>, end, p.group);
  } else if (line < p.lines.count) {
    fold_runs<1> (p.fold, state, p.lines.at (line), p.lines.inner,
        begin + member, end, p.group);
  }

  merge_group (p.fold, state, member, p.group, p.apart);
  if (member != 0 || line >= p.lines.count)
    return;
  if (p.segments == 1)
    p.fold.finish (p.lines, line, state);
  else
    p.partials[line * p.segments + segment] = state;
}

/* A block for each line. */
template <typename T, typename F>
KERNEL
fold_partials (PARAMS FoldParams<T, F> p)
{
  typename F::State state = p.fold.start ();

  for (int64_t i = threadIdx.x; i < p.segments; i += THREADS)
    p.fold.merge (state, p.partials[blockIdx.x * p.segments + i]);
  merge_group (p.fold, state, threadIdx.x, THREADS, 1);
  if (threadIdx.x == 0)
    p.fold.finish (p.lines, blockIdx.x, state);
}

template <typename T, typename F>
void
fold (CudaCall *call, const Lines<T> &lines, const F &operation)
{
  bool along = lines.inner == 1;
  int64_t per_thread = FOLD_LOADS * (along ? PER_WORD<T> : 1);
  FoldParams<T, F> p{ lines, operation, 1, 1, 1, lines.length };
  /* Neighbouring threads must read neighbouring values: along a line if it is
   * contiguous, and else across the lines. */
  int across = 1;

  while (across < MIN (lines.inner, WARP))
    across *= 2;
  while (p.group < THREADS / across && p.group * per_thread < lines.length)
    p.group *= 2;
  p.apart = along ? 1 : THREADS / p.group;

  int64_t blocks = cuda_ceil_div (lines.count, THREADS / p.group);
  int64_t wanted =
      FOLD_BLOCKS_PER_MULTIPROCESSOR * call->device->multiprocessors;

  if (2 * blocks <= wanted && lines.length > 4 * p.group * per_thread) {
    p.segment_length = cuda_round_up (
        cuda_ceil_div (lines.length, wanted / blocks), p.group * per_thread);
    p.segments = cuda_ceil_div (lines.length, p.segment_length);
    p.partials = scratch<typename F::State> (call, lines.count * p.segments);
  }

  launch (call, fold_lines<T, F>, blocks * p.segments, p);
  if (p.segments > 1)
    launch (call, fold_partials<T, F>, lines.count, p);
}

/* The squared magnitude, which in 64 bits cannot overflow for a float32. */
template <typename T>
DEVICE double
square (T x)
{
  if constexpr (is_complex<T>)
    return square (x.re) + square (x.im);
  else
    return double (widen (x)) * double (widen (x));
}

/* All of an operation but finish(). */
template <typename T>
struct SumOfSquares
{
  using State = double;

  DEVICE State start () const
  {
    return 0;
  }

  DEVICE void add (State &state, T x, int64_t) const
  {
    state += square (x);
  }

  DEVICE void merge (State &state, State other) const
  {
    state += other;
  }
};
