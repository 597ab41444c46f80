/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The product for small work, built for latency. A block takes a few rows and
 * 64 columns, and spreads k over its threads, each of which issues all its
 * loads at once. a is read once for each 64 columns, so it may well be in host
 * memory. */

#include "kernels/cuda/gemm.h"
#include "kernels/cuda/output.cuh"

namespace {

constexpr int COLUMNS = 64;
constexpr int PER_THREAD = 4;
constexpr int ACROSS = COLUMNS / PER_THREAD;
constexpr int SLICES = THREADS / ACROSS;
/* The bytes of sums, and of b, that a thread holds for each of its columns. */
constexpr int ROW_BYTES = 32;
constexpr int DEPTH_BYTES = 64;

template <typename T>
struct Params
{
  int64_t m, n, k;
  int64_t row_blocks, column_blocks;
  Matrix<T> a, b;
  Epilogue<T> epilogue;
};

template <typename T, int ROWS>
KERNEL
gemm_small (PARAMS Params<T> p)
{
  using W = Wide<T>;
  constexpr int DEPTH = DEPTH_BYTES / sizeof (W);
  constexpr int CHUNK = SLICES * DEPTH;
  __shared__ Pack<W, ROWS> a_tile[CHUNK];
  __shared__ Pack<W, PER_THREAD> partial[WARPS][ROWS][ACROSS];

  int64_t batch = blockIdx.x;
  int64_t first_column = split_index (batch, p.column_blocks) * COLUMNS;
  int64_t first_row = split_index (batch, p.row_blocks) * ROWS;
  int across = threadIdx.x % ACROSS, slice = threadIdx.x / ACROSS;
  int64_t column = first_column + across * PER_THREAD;
  int valid = int (min (p.n - column, int64_t (PER_THREAD)));
  W sums[ROWS][PER_THREAD] = {};

  for (int64_t base = 0; base < p.k; base += CHUNK) {
    int left = int (min (p.k - base, int64_t (CHUNK)));
    const T *b_at = p.b.at (batch, base + slice, column);
    Pack<T, PER_THREAD> b[DEPTH];
    T a[ROWS];

#pragma unroll
    for (int r = 0; r < ROWS; r++) {
      a[r] = threadIdx.x < left && first_row + r < p.m
          ? *p.a.at (batch, first_row + r, base + threadIdx.x)
          : T{};
    }

    /* Deciding once for all the loads lets them be issued back to back. */
    if (left == CHUNK && valid == PER_THREAD && p.b.col_stride == 1 &&
        is_aligned_for<Pack<T, PER_THREAD>> (b_at)) {
#pragma unroll
      for (int d = 0; d < DEPTH; d++) {
        b[d] = *reinterpret_cast<const Pack<T, PER_THREAD> *> (
            b_at + d * SLICES * p.b.row_stride);
      }
    } else {
#pragma unroll
      for (int d = 0; d < DEPTH; d++) {
#pragma unroll
        for (int c = 0; c < PER_THREAD; c++) {
          b[d].at[c] = c < valid && d * SLICES + slice < left
              ? b_at[d * SLICES * p.b.row_stride + c * p.b.col_stride]
              : T{};
        }
      }
    }

    __syncthreads ();
    if (threadIdx.x < CHUNK) {
#pragma unroll
      for (int r = 0; r < ROWS; r++)
        a_tile[threadIdx.x].at[r] = p.a.read (a[r]);
    }
    __syncthreads ();

#pragma unroll
    for (int d = 0; d < DEPTH; d++) {
      Pack<W, ROWS> of_a = a_tile[d * SLICES + slice];

#pragma unroll
      for (int r = 0; r < ROWS; r++) {
#pragma unroll
        for (int c = 0; c < PER_THREAD; c++)
          sums[r][c] = sums[r][c] + of_a.at[r] * p.b.read (b[d].at[c]);
      }
    }
  }

  /* A warp holds two slices. */
#pragma unroll
  for (int r = 0; r < ROWS; r++) {
    Pack<W, PER_THREAD> pair;

#pragma unroll
    for (int c = 0; c < PER_THREAD; c++)
      pair.at[c] = sums[r][c] + exchange (sums[r][c], ACROSS);
    if (slice % 2 == 0)
      partial[slice / 2][r][across] = pair;
  }
  __syncthreads ();

  for (int i = threadIdx.x; i < ROWS * COLUMNS; i += THREADS) {
    int r = i / COLUMNS, c = i % COLUMNS;
    W sum{};

#pragma unroll
    for (int warp = 0; warp < WARPS; warp++)
      sum = sum + partial[warp][r][c / PER_THREAD].at[c % PER_THREAD];
    if (first_row + r < p.m && first_column + c < p.n)
      p.epilogue.store (batch, first_row + r, first_column + c, sum);
  }
}

int64_t
count_blocks (const GstCudamatGemm *op, int rows)
{
  return op->batch * cuda_ceil_div (op->m, rows) *
      cuda_ceil_div (op->n, COLUMNS);
}

/* A row a block is quickest, while the blocks can all run at once. */
int
choose_rows (const CudaDevice *device, const GstCudamatGemm *op)
{
  return op->m == 1 || count_blocks (op, 1) <= device->multiprocessors
      ? 1
      : ROW_BYTES / cuda_wide_size (op->dtype);
}

} // namespace

gint64
cuda_gemm_small_cost (const CudaDevice *device, const GstCudamatGemm *op)
{
  int chunk = SLICES * DEPTH_BYTES / cuda_wide_size (op->dtype);

  return cuda_ceil_div (count_blocks (op, choose_rows (device, op)),
             device->multiprocessors) *
      MAX (cuda_ceil_div (op->k, chunk), 1);
}

void
cuda_gemm_small (CudaCall *call, const GstCudamatGemm *op)
{
  int rows = choose_rows (call->device, op);

  with_compute_type (op->dtype, [&] (auto zero) {
    using T = decltype (zero);

    launch (call,
        rows == 1 ? gemm_small<T, 1>
                  : gemm_small<T, ROW_BYTES / sizeof (Wide<T>)>,
        count_blocks (op, rows),
        Params<T>{ op->m, op->n, op->k, cuda_ceil_div (op->m, rows),
            cuda_ceil_div (op->n, COLUMNS), op->a, op->b, *op });
  });
}
