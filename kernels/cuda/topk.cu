/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The k largest of each line, by selection. A warp keeps the best so far in
 * order, one in each lane, and nearly every value fails its one comparison with
 * the last of them. A k above 32 takes several rounds, each of which looks only
 * below the last value of the round before. */

#include "kernels/cuda/rank.cuh"

namespace {

constexpr int DEPTH = 4;
/* A line is cut into segments for several warps, of at least this length. */
constexpr int MIN_SEGMENT = 4096;
constexpr int MAX_SEGMENTS = 256;
constexpr int WARPS_PER_MULTIPROCESSOR = 32;

template <typename T>
struct Params
{
  Lines<T> lines;
  Choices<T> choices;
  /* This round's first place, and how many it fills. */
  int first, count;
  int64_t segments, segment_length;
  /* Each segment's best, and each line's last of the round before. */
  Ranked<Key<T>> *candidates, *bounds;
};

template <typename T>
DEVICE void
put_out (const Params<T> &p, int64_t line, const Podium<Key<T>> &podium)
{
  int lane = threadIdx.x % WARP;

  if (lane < p.count && p.lines.x)
    p.choices.store (p.lines, line, p.first + lane, podium.mine.index);
  else if constexpr (is_same<Wide<T>, float>) {
    if (lane < p.count)
      p.choices.store (p.lines, line, lane, podium.mine.index,
          T (float_of (podium.mine.key)));
  }
  if (lane == 0 && p.bounds)
    p.bounds[line] = podium.last;
}

template <typename T>
KERNEL
select_from_segments (PARAMS Params<T> p)
{
  constexpr int N = PER_WORD<T>;
  int64_t line = thread_index () / WARP;
  int64_t segment = split_index (line, p.segments);
  int lane = threadIdx.x % WARP;

  if (line >= p.lines.count)
    return;

  const T *x = p.lines.at (line);
  int64_t stride = p.lines.inner, begin = segment * p.segment_length;
  int64_t end = min (begin + p.segment_length, p.lines.length);
  Ranked<Key<T>> bound = { ~Key<T> (0), -1 };
  Podium<Key<T>> podium{ p.count };

  if (p.first > 0)
    bound = p.bounds[line];

  for (int64_t base = begin; base < end; base += DEPTH * WARP * N) {
    int64_t mine = base + lane * N;
    Pack<T, N> packs[DEPTH];

#pragma unroll
    for (int d = 0; d < DEPTH; d++) {
      int64_t at = mine + d * WARP * N;

      packs[d] = load_pack<N> (x + at * stride, stride, end - at);
    }

#pragma unroll
    for (int d = 0; d < DEPTH; d++) {
      Key<T> highest = 0;

#pragma unroll
      for (int i = 0; i < N; i++)
        highest = max (highest, key_of (packs[d].at[i], p.lines.smallest));
      if (!__any_sync (ALL_LANES, highest >= podium.last.key))
        continue;

#pragma unroll
      for (int i = 0; i < N; i++) {
        Ranked<Key<T>> value{ key_of (packs[d].at[i], p.lines.smallest),
          mine + d * WARP * N + i };

        podium.offer (value, value.index < end && bound.beats (value));
      }
    }
  }

  if (p.segments == 1)
    put_out (p, line, podium);
  else if (lane < p.count)
    p.candidates[(line * p.segments + segment) * p.count + lane] = podium.mine;
}

template <typename T>
KERNEL
select_from_candidates (PARAMS Params<T> p)
{
  int64_t line = thread_index () / WARP;
  int total = int (p.segments) * p.count;
  Podium<Key<T>> podium{ p.count };

  if (line >= p.lines.count)
    return;

  for (int base = 0; base < total; base += WARP) {
    int i = base + threadIdx.x % WARP;

    podium.offer (p.candidates[line * total + min (i, total - 1)], i < total);
  }
  put_out (p, line, podium);
}

/* Whether selecting by radix is faster, as measured on an H100. It reads a line
 * several times, where this has a cost for each candidate, and more for the
 * ties that 16 bits leave. */
template <typename T>
bool
radix_is_faster (int64_t k, int64_t length, int64_t segments)
{
  if (length > INT32_MAX)
    return k > 8 * WARP;
  if (length < MIN_SEGMENT)
    return k > (sizeof (T) == 2 ? 0 : int64_t (sizeof (T)) / 2);
  return k > (sizeof (T) == 2 ? 8 : WARP) ||
      k * segments > 256 * int64_t (sizeof (T));
}

template <typename T>
void
select (CudaCall *call, const GstCudamatReduce &op)
{
  Params<T> p{ { op, op.x.data }, { op, op.k } };
  int64_t wanted = cuda_ceil_div (
      WARPS_PER_MULTIPROCESSOR * call->device->multiprocessors, p.lines.count);

  p.segment_length = cuda_round_up (
      cuda_ceil_div (op.length, MIN (wanted, MAX_SEGMENTS)), MIN_SEGMENT);
  p.segments = cuda_ceil_div (op.length, p.segment_length);
  if (radix_is_faster<T> (op.k, op.length, p.segments))
    return cuda_topk_by_radix (call, &op);

  if (p.segments > 1)
    p.candidates =
        scratch<Ranked<Key<T>>> (call, p.lines.count * p.segments * WARP);
  if (op.k > WARP)
    p.bounds = scratch<Ranked<Key<T>>> (call, p.lines.count);

  for (; p.first < op.k; p.first += WARP) {
    p.count = int (MIN (op.k - p.first, WARP));
    launch (call, select_from_segments<T>,
        cuda_ceil_div (p.lines.count * p.segments, WARPS), p);
    if (p.segments > 1)
      launch (call, select_from_candidates<T>,
          cuda_ceil_div (p.lines.count, WARPS), p);
  }
}

} // namespace

void
cuda_topk (CudaCall *call, const GstCudamatReduce *op)
{
  with_compute_type (op->dtype, [&] (auto zero) {
    if constexpr (!is_complex<decltype (zero)>)
      select<decltype (zero)> (call, *op);
  });
}

void
cuda_topk_merge (CudaCall *call, const GstCudamatReduce *op,
    gpointer candidates, gint64 segments)
{
  with_compute_type (op->dtype, [&] (auto zero) {
    using T = decltype (zero);

    if constexpr (is_same<Wide<T>, float>) {
      launch (call, select_from_candidates<T>, cuda_ceil_div (op->outer, WARPS),
          Params<T>{ { *op, nullptr }, { *op, op->k }, 0, int (op->k), segments,
              0, static_cast<Ranked<Key<T>> *> (candidates) });
    }
  });
}
