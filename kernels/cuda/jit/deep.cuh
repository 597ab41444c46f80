/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The kernel for deep products. See deep.c. The generator defines Depth, which
 * says how a block covers k, and Small and Large for the factors' lines. Along
 * each of the three, a block has LANES threads with PACKS packs each.
 *
 * With TENSOR, a warp has eight lanes on the lines of both factors, by four on
 * k. That is how the tensor cores take their factors, and it does not matter to
 * them which lines and which steps of k those are. */

#pragma once

#include "kernels/cuda/jit/layers.cuh"

struct Params : CudaDeepHeader
{
  CudaInlineArgs args[MAPS];
};

using I = Depth::Index;
using T = Layer0::T;
using W = Wide<T>;

template <typename Axis>
constexpr int EACH_HAS = Axis::PACK *Axis::PACKS;
template <typename Axis>
constexpr int BLOCK_HAS = EACH_HAS<Axis> *Axis::LANES;

constexpr int TS = EACH_HAS<Small>, TL = EACH_HAS<Large>;
constexpr int STEPS = EACH_HAS<Depth>;
/* The tensor cores add up the sums of four lanes on k, and give each of those
 * the sums of two small lanes. */
constexpr int MERGED = TENSOR ? 4 : 1, SPREAD = TENSOR ? 2 : 1;
/* Of a matrix times its transpose, only the lanes on and above the diagonal
 * have threads. */
constexpr bool TRIANGLE = GRAM && !TENSOR;

using Sums = W[TS * SPREAD][TL];

/* A thread's place along each axis. One that is past the last on k is idle. */
struct Lanes
{
  int small, large, depth;
};

DEVICE Lanes
find_lanes ()
{
  constexpr unsigned PAIRS = TRIANGLE ? Large::LANES * (Large::LANES + 1) / 2
                                      : Large::LANES * Small::LANES;
  unsigned t = threadIdx.x;

  if constexpr (TENSOR) {
    return { int (t / 4 % 8), int (t / 4 % Large::LANES),
      int (t / 4 / Large::LANES * 4 + t % 4) };
  }

  /* Neighbouring threads read neighbouring bytes of the large factor. */
  unsigned pair = Large::ALONG_K ? t / Depth::LANES : t;
  int depth = Large::ALONG_K && pair < PAIRS ? t % Depth::LANES : t / PAIRS;
  Lanes lanes = { 0, int (pair % PAIRS), depth };

  if constexpr (!TRIANGLE)
    return { lanes.large / Large::LANES, lanes.large % Large::LANES, depth };
  while (lanes.large >= Large::LANES)
    lanes.large -= Large::LANES - ++lanes.small;
  return lanes;
}

/* The @i-th position of a thread along an axis, within its block. */
template <typename Axis>
DEVICE int
position (int lane, int i)
{
  return (i / Axis::PACK * Axis::LANES + lane) * Axis::PACK + i % Axis::PACK;
}

/* A thread's lines of a factor, a step of k at a time. */
template <typename Side, int SIDE>
struct Factor
{
  using M = Either<Side::IS_B, B, A>;
  static constexpr int LINES = EACH_HAS<Side>;
  /* Packs lie along whichever axis is contiguous. */
  static constexpr int PACK = Side::ALONG_K ? Depth::PACK : Side::PACK;
  static constexpr int ACROSS = Side::ALONG_K ? LINES : Side::PACKS;
  static constexpr int DOWN = Side::ALONG_K ? Depth::PACKS : STEPS;

  struct Raw
  {
    typename M::template Raw<PACK> at[DOWN][ACROSS];
  };

  const CudaInlineArgs &args;
  /* A line past the end is read as the last one. */
  I starts[ACROSS], k_stride;
  int depth_lane;

  DEVICE Factor (const Params &p, I batch, I first, int lane, int depth_lane)
      : args (p.args[M::NUMBER]), depth_lane (depth_lane)
  {
    I lines = Side::LENGTH ? Side::LENGTH : I (p.stored[SIDE]);

    k_stride = Side::ALONG_K ? 1 : lines;
    EACH (ACROSS)
    {
      I line = first + position<Side> (lane, Side::ALONG_K ? e : e * PACK);

      starts[e] = batch * lines * I (p.k) +
          (Side::ALONG_K ? min (line, lines - 1) * I (p.k)
                         : min (line, lines - PACK));
    }
  }

  DEVICE int step (int d) const
  {
    return position<Depth> (depth_lane, Side::ALONG_K ? d * PACK : d);
  }

  /* Only the first @left of the block's steps exist. */
  DEVICE bool exists (int d, int left) const
  {
    return left == BLOCK_HAS<Depth> || step (d) < left;
  }

  DEVICE Raw fetch (I k, int left) const
  {
    Raw raw;

    EACH (DOWN * ACROSS)
    {
      int d = e / ACROSS, i = e % ACROSS;

      raw.at[d][i] = M::template fetch<PACK> (
          args, starts[i] + (k + (exists (d, left) ? step (d) : 0)) * k_stride);
    }
    return raw;
  }

  DEVICE void unpack (T (&values)[STEPS][LINES], const Raw &raw, int left) const
  {
    UNROLL for (int j = 0; j < DOWN * ACROSS; j++)
    {
      int d = j / ACROSS, i = j % ACROSS;
      auto pack = M::template compute<PACK> (args, raw.at[d][i]);

      EACH (PACK)
      {
        (Side::ALONG_K ? values[d * PACK + e][i] : values[d][i * PACK + e]) =
            exists (d, left) ? pack.at[e] : T{};
      }
    }
  }
};

/* Adds up @count values for each of @columns columns, with up to a warp on
 * each, and gives the sums to @done. The order is always the same. */
template <typename Read, typename Done>
DEVICE void
sum_columns (int columns, int count, Read read, Done done)
{
  int group = 1;

  while (group < WARP && group < count && 2 * group * columns <= THREADS)
    group *= 2;

  int teams = THREADS / group;

  for (int base = 0; base < columns; base += teams) {
    int column = base + threadIdx.x / group, member = threadIdx.x % group;
    W sum{};

#pragma unroll 8
    for (int i = member; i < (column < columns ? count : 0); i += group)
      sum = sum + read (i, column);
    sum = sum_lanes (sum, group);
    if (column < columns && member == 0)
      done (column, sum);
  }
}

DEVICE void
store (const Params &p, I index, W sum)
{
  using After = Layer0::After;

  After::store (
      p.args[After::NUMBER], finish<Layer0, 1> (p.args, &sum, index), index);
}

/* The same as sum_columns(), for more columns than threads. A thread reads all
 * its columns together, so that it waits for memory once. */
template <typename Read, typename Done>
DEVICE void
sum_many_columns (int columns, int count, Read read, Done done)
{
  int own = threadIdx.x;
  W sums[CUDA_DEEP_COLUMNS] = {};

#pragma unroll 4
  for (int i = 0; i < count; i++) {
    EACH (CUDA_DEEP_COLUMNS)
    sums[e] = sums[e] + read (i, min (own + e * THREADS, columns - 1));
  }
  EACH (CUDA_DEEP_COLUMNS)
  {
    if (own + e * THREADS < columns)
      done (own + e * THREADS, sums[e]);
  }
}

DEVICE void
collect (const Params &p)
{
  I first = I (blockIdx.x) * I (p.to_collect);
  const W *partials = static_cast<const W *> (p.partials) + first;
  int columns = int (min (I (p.to_collect), I (p.results) - first));
  auto read = [&] (int part, int i) { return partials[part * p.results + i]; };
  auto done = [&] (int i, W sum) { store (p, first + i, sum); };

  if (p.to_collect > THREADS)
    sum_many_columns (columns, int (p.splits), read, done);
  else
    sum_columns (columns, int (p.splits), read, done);
}

/* Takes a block's sum for line @small and line @large. */
DEVICE void
put (const Params &p, I batch, int split, I small, I large, W sum)
{
  I index = batch * I (p.lines[0] * p.lines[1]) + small * I (p.out_strides[0]) +
      large * I (p.out_strides[1]);

  if (small >= p.lines[0] || large >= p.lines[1])
    return;
  if (p.splits == 1)
    store (p, index, sum);
  else
    static_cast<W *> (p.partials)[split * p.results + index] = sum;
}

/* Adds up the sums of the threads that differ only in k, and passes them on. */
DEVICE void
deliver (
    const Params &p, const Sums &sums, Lanes lanes, I batch, I first, int split)
{
  constexpr bool HERMITIAN = Layer0::CONJUGATE_A != Layer0::CONJUGATE_B;
  constexpr int SHARES = Depth::LANES / MERGED, WIDTH = BLOCK_HAS<Large>;
  /* A round takes as many of each thread's small lines as fit. */
  constexpr int ROW = Small::LANES / SPREAD * WIDTH;
  constexpr int FIT = 16384 / (SHARES * ROW * sizeof (W));
  constexpr int ROUND = FIT < 1 ? 1 : least (FIT, TS * SPREAD);
  __shared__ W all[SHARES][ROUND * ROW | 1];
  int down = TENSOR ? lanes.depth % MERGED : lanes.small;

  UNROLL for (int base = 0; base < TS * SPREAD; base += ROUND)
  {
    int count = least (ROUND, TS * SPREAD - base);

    __syncthreads ();
    EACH (ROUND * TL)
    {
      if (e / TL < count && lanes.depth < Depth::LANES) {
        all[lanes.depth / MERGED][e / TL * ROW + down * WIDTH +
            position<Large> (lanes.large, e % TL)] =
            sums[base + e / TL][e % TL];
      }
    }
    __syncthreads ();
    sum_columns (
        count * ROW, SHARES, [&] (int i, int at) { return all[i][at]; },
        [&] (int at, W sum) {
          int i = base + at / ROW;
          int lane = at % ROW / WIDTH * SPREAD + i % SPREAD;
          int above = at % WIDTH / Large::PACK % Large::LANES - lane;
          I small = position<Small> (lane, i / SPREAD);
          I large = first + at % WIDTH;

          if (!TRIANGLE || above >= 0)
            put (p, batch, split, small, large, sum);
          if (TRIANGLE && above > 0)
            put (p, batch, split, large, small, conjugate_if (HERMITIAN, sum));
        });
  }
}

template <typename V>
DEVICE void
add_on_tensor_cores (
    Wide<V> (&sums)[TS * SPREAD][TL], V (&x)[STEPS][TS], V (&y)[STEPS][TL])
{
  if constexpr (is_same<V, double>) {
    EACH (STEPS * TS * TL)
    {
      int d = e / (TS * TL), i = e / TL % TS, j = e % TL;

      asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 "
          "{%0, %1}, {%2}, {%3}, {%0, %1};"
          : "+d"(sums[2 * i][j]), "+d"(sums[2 * i + 1][j])
          : "d"(y[d][j]), "d"(x[d][i]));
    }
  } else {
    constexpr int PAIRS = (TL + 1) / 2;
    auto word = [] (V first, V second) {
      return same_bits<uint32_t> (Pack<V, 2>{ { first, second } });
    };

    /* An odd line at the end is taken twice. */
    EACH (STEPS / 4 * TS * PAIRS)
    {
      int d = e / (TS * PAIRS) * 4, i = e / PAIRS % TS;
      int j = e % PAIRS * 2, next = least (j + 1, TL - 1);
      float *own[] = { &sums[2 * i][j], &sums[2 * i + 1][j], &sums[2 * i][next],
        &sums[2 * i + 1][next] };
      float c[] = { *own[0], *own[1], *own[2], *own[3] };

      mma<V> (c,
          { word (y[d][j], y[d + 1][j]), word (y[d][next], y[d + 1][next]),
              word (y[d + 2][j], y[d + 3][j]),
              word (y[d + 2][next], y[d + 3][next]) },
          { word (x[d][i], x[d + 1][i]), word (x[d + 2][i], x[d + 3][i]) });
      UNROLL for (int part = 0; part < 4; part++) * own[part] = c[part];
    }
  }
}

template <int LINES>
DEVICE bool
fits_int32 (const int64_t (&values)[STEPS][LINES])
{
  uint32_t excess = 0;

  EACH (STEPS * LINES)
  {
    int64_t x = values[e / LINES][e % LINES];

    excess |= uint32_t (x >> 32) ^ uint32_t (int32_t (x) >> 31);
  }
  return excess == 0;
}

/* Adds the products of a step, of which @x is from the small factor. */
template <typename V>
DEVICE void
add_products (
    Wide<V> (&sums)[TS * SPREAD][TL], V (&x)[STEPS][TS], V (&y)[STEPS][TL])
{
  constexpr bool CONJUGATE[] = { Layer0::CONJUGATE_A, Layer0::CONJUGATE_B };

  /* Few int64 values need their high half, which takes most of the time. */
  if constexpr (is_same<V, int64_t> && TS > 1) {
    if (fits_int32 (x) && fits_int32 (y)) {
      EACH (STEPS * TS * TL)
      {
        int d = e / (TS * TL), i = e / TL % TS, j = e % TL;

        asm("mad.wide.s32 %0, %1, %2, %0;"
            : "+l"(sums[i][j])
            : "r"(int32_t (x[d][i])), "r"(int32_t (y[d][j])));
      }
      return;
    }
  }
  EACH (STEPS * TS * TL)
  {
    int d = e / (TS * TL), i = e / TL % TS, j = e % TL;

    sums[i][j] =
        multiply_add (conjugate_if (CONJUGATE[Small::IS_B], widen (x[d][i])),
            conjugate_if (CONJUGATE[Large::IS_B], widen (y[d][j])), sums[i][j]);
  }
}

DEVICE void
multiply (const Params &p)
{
  constexpr int STRIDE = BLOCK_HAS<Depth>;
  /* Each thread has the same lines of both factors. */
  constexpr bool SAME = GRAM && Large::LANES == (TENSOR ? 8 : 1);
  unsigned tiles = unsigned (p.tiles), rest = blockIdx.x / tiles;
  Lanes lanes = find_lanes ();
  int split = rest % unsigned (p.splits);
  I batch = rest / unsigned (p.splits);
  I first = I (blockIdx.x % tiles) * BLOCK_HAS<Large>;
  I k = split * I (p.stretch), end = min (k + I (p.stretch), I (p.k));
  int depth_lane = min (lanes.depth, Depth::LANES - 1);
  Factor<Small, 0> small (p, batch, 0, lanes.small, depth_lane);
  Factor<Large, 1> large (p, batch, first, lanes.large, depth_lane);
  Sums sums = {};

  auto add = [&] (const decltype (large)::Raw &raw, int left) {
    T x[STEPS][TS], y[STEPS][TL];

    large.unpack (y, raw, left);
    if constexpr (SAME)
      EACH (STEPS * TS) x[e / TS][e % TS] = y[e / TS][e % TS];
    else
      small.unpack (x, small.fetch (k, left), left);
    if constexpr (TENSOR)
      add_on_tensor_cores (sums, x, y);
    else
      add_products (sums, x, y);
  };

  if (k + STRIDE <= end) {
    auto next = large.fetch (k, STRIDE);

#pragma unroll 1
    for (; k + STRIDE <= end; k += STRIDE) {
      auto raw = next;

      if (k + 2 * STRIDE <= end)
        next = large.fetch (k + STRIDE, STRIDE);
      add (raw, STRIDE);
    }
  }
  if (k < end)
    add (large.fetch (k, int (end - k)), int (end - k));
  deliver (p, sums, lanes, batch, first, split);
}
