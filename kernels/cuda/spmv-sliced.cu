/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The product of sliced ELL with one vector, or with several at a time. */

#include "kernels/cuda/spmv.cuh"

namespace {

/* The bytes of x that a thread has in flight, for one vector and for several.
 */
constexpr int LONE_BYTES = 32;
constexpr int GROUP_BYTES = 96;
constexpr int GROUP_SUM_BYTES = 32;
constexpr int GROUP_FROM = 3;

/* Each gives the column of a thread's entry in a step, or -1. */
struct Diagonals
{
  const CudaDiagonal *steps;
  int row;

  DEVICE int column (int step) const
  {
    uint2 diagonal = __ldg (reinterpret_cast<const uint2 *> (steps) + step);

    return diagonal.y >> threadIdx.x % WARP & 1 ? row + int (diagonal.x) : -1;
  }
};

template <typename I>
struct Listed
{
  const I *mine;
  int base;

  DEVICE int column (int step) const
  {
    I index = load_streaming (mine + int64_t (step) * WARP);

    return index == I (-1) ? -1 : base + int (index);
  }
};

template <int DEPTH, typename T, int VECTORS, typename Columns>
DEVICE void
walk (const SparseParams<T> &p, const CudaSlice &slice, Columns source,
    const T *x, int vectors, Wide<T> (&sums)[VECTORS])
{
  const T *mine =
      p.values () + int64_t (slice.first_step) * WARP + threadIdx.x % WARP;
  int width = slice.width;

#pragma unroll 1
  for (int step = 0; step < width; step += DEPTH, mine += DEPTH * WARP) {
    int columns[DEPTH];
    T values[DEPTH], xs[DEPTH][VECTORS];

#pragma unroll
    for (int d = 0; d < DEPTH; d++) {
      columns[d] = step + d < width ? source.column (step + d) : -1;
      values[d] = p.values () && step + d < width
          ? load_streaming (mine + d * WARP)
          : p.uniform;
    }
#pragma unroll
    for (int d = 0; d < DEPTH; d++) {
#pragma unroll
      for (int v = 0; v < VECTORS; v++) {
        if (columns[d] >= 0 && v < vectors)
          xs[d][v] = x[v * p.matrix.cols + columns[d]];
      }
    }
#pragma unroll
    for (int d = 0; d < DEPTH; d++) {
#pragma unroll
      for (int v = 0; v < VECTORS; v++) {
        if (columns[d] >= 0 && v < vectors)
          sums[v] = sums[v] + widen (values[d]) * widen (xs[d][v]);
      }
    }
  }
}

/* The blocks for one part of the matrix are neighbours, so that they share it
 * in the cache and it comes from memory once for all the vectors. */
template <typename T, int VECTORS>
KERNEL
spmv_sliced (PARAMS SparseParams<T> p)
{
  constexpr int DEPTH =
      (VECTORS == 1 ? LONE_BYTES : GROUP_BYTES) / (VECTORS * sizeof (Wide<T>));
  unsigned groups = unsigned ((p.count + VECTORS - 1) / VECTORS);
  unsigned part = groups == 1 ? blockIdx.x : blockIdx.x / groups;
  int64_t first = int64_t (blockIdx.x - part * groups) * VECTORS;
  unsigned row = part * THREADS + threadIdx.x;

  if (row >= p.matrix.rows)
    return;

  auto slice = same_bits<CudaSlice> (
      __ldg (reinterpret_cast<const uint4 *> (p.matrix.slices) + row / WARP));
  const CudaDiagonal *indices =
      static_cast<const CudaDiagonal *> (p.matrix.indices) + slice.indices;
  const T *x = p.x + first * p.matrix.cols;
  int vectors =
      VECTORS == 1 ? 1 : int (min (p.count - first, int64_t (VECTORS)));
  int lane = threadIdx.x % WARP;
  Wide<T> sums[VECTORS] = {};

  if (slice.kind == CUDA_SLICE_DIAGONAL) {
    walk<DEPTH> (p, slice, Diagonals{ indices, int (row) }, x, vectors, sums);
  } else if (slice.kind == CUDA_SLICE_NARROW) {
    walk<DEPTH> (p, slice,
        Listed<uint16_t>{ (const uint16_t *) indices + lane, slice.base }, x,
        vectors, sums);
  } else {
    walk<DEPTH> (p, slice,
        Listed<uint32_t>{ (const uint32_t *) indices + lane, 0 }, x, vectors,
        sums);
  }

#pragma unroll
  for (int v = 0; v < VECTORS; v++) {
    if (v < vectors)
      p.epilogue.store (0, first + v, row, sums[v]);
  }
}

} // namespace

void
cuda_spmv_sliced (CudaCall *call, const GstCudamatSparse *matrix,
    const GstCudamatSpmv *op, gconstpointer x)
{
  with_compute_type (matrix->dtype, [&] (auto zero) {
    using T = decltype (zero);
    constexpr int GROUP = GROUP_SUM_BYTES / sizeof (Wide<T>);
    bool grouped = op->count >= GROUP_FROM;

    launch (call, grouped ? spmv_sliced<T, GROUP> : spmv_sliced<T, 1>,
        cuda_ceil_div (matrix->rows, THREADS) *
            cuda_ceil_div (op->count, grouped ? GROUP : 1),
        SparseParams<T> (matrix, op, x, nullptr));
  });
}
