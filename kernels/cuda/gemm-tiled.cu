/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The product for any type, size and strides: int64, int32 too small to be
 * worth cutting into limbs, and whatever cuBLASLt refuses. */

#include "kernels/cuda/gemm.h"
#include "kernels/cuda/output.cuh"

namespace {

constexpr int TILE = 64;
constexpr int PER_THREAD = 4;
constexpr int ACROSS = TILE / PER_THREAD;
constexpr int DEPTH = 16;
constexpr int LOADS = TILE * DEPTH / THREADS;

template <typename T>
struct Params
{
  int64_t m, n, k;
  int64_t row_blocks, column_blocks;
  /* b is transposed, so that both have k along their rows. */
  Matrix<T> a, b;
  Epilogue<T> epilogue;
};

/* One factor's way from global to shared memory, through registers. */
template <typename T>
struct Stage
{
  /* One more, so that stores along k fall into different banks. */
  using Shared = Pack<Wide<T>, PER_THREAD>[DEPTH][ACROSS + 1];

  T values[LOADS];

  /* Neighbouring threads take neighbouring values, whichever way those run. */
  static DEVICE void place (
      const Matrix<T> &matrix, int load, int &line, int &k)
  {
    int i = load * THREADS + threadIdx.x;

    line = matrix.col_stride == 1 ? i / DEPTH : i % TILE;
    k = matrix.col_stride == 1 ? i % DEPTH : i / TILE;
  }

  DEVICE void fetch (const Matrix<T> &matrix, int64_t batch, int64_t first_line,
      int64_t lines, int64_t base, int64_t length)
  {
#pragma unroll
    for (int load = 0, line, k; load < LOADS; load++) {
      place (matrix, load, line, k);
      values[load] = first_line + line < lines && base + k < length
          ? *matrix.at (batch, first_line + line, base + k)
          : T{};
    }
  }

  DEVICE void share (const Matrix<T> &matrix, Shared &tile) const
  {
#pragma unroll
    for (int load = 0, line, k; load < LOADS; load++) {
      place (matrix, load, line, k);
      tile[k][line / PER_THREAD].at[line % PER_THREAD] =
          matrix.read (values[load]);
    }
  }
};

template <typename T>
KERNEL
gemm_tiled (PARAMS Params<T> p)
{
  __shared__ typename Stage<T>::Shared a_tile, b_tile;

  int64_t batch = blockIdx.x;
  int64_t first_column = split_index (batch, p.column_blocks) * TILE;
  int64_t first_row = split_index (batch, p.row_blocks) * TILE;
  int across = threadIdx.x % ACROSS, down = threadIdx.x / ACROSS;
  Wide<T> sums[PER_THREAD][PER_THREAD] = {};
  Stage<T> a, b;

  a.fetch (p.a, batch, first_row, p.m, 0, p.k);
  b.fetch (p.b, batch, first_column, p.n, 0, p.k);
  for (int64_t base = 0; base < p.k; base += DEPTH) {
    __syncthreads ();
    a.share (p.a, a_tile);
    b.share (p.b, b_tile);
    __syncthreads ();

    a.fetch (p.a, batch, first_row, p.m, base + DEPTH, p.k);
    b.fetch (p.b, batch, first_column, p.n, base + DEPTH, p.k);

#pragma unroll 4
    for (int k = 0; k < DEPTH; k++) {
      auto of_a = a_tile[k][down], of_b = b_tile[k][across];

#pragma unroll
      for (int r = 0; r < PER_THREAD; r++) {
#pragma unroll
        for (int c = 0; c < PER_THREAD; c++)
          sums[r][c] = sums[r][c] + of_a.at[r] * of_b.at[c];
      }
    }
  }

  int64_t column = first_column + across * PER_THREAD;

#pragma unroll
  for (int r = 0; r < PER_THREAD; r++) {
    int64_t row = first_row + down * PER_THREAD + r;

    if (row < p.m && column < p.n)
      p.epilogue.store (batch, row, column, sums[r], p.n - column);
  }
}

} // namespace

void
cuda_gemm_tiled (CudaCall *call, const GstCudamatGemm *op)
{
  int64_t row_blocks = cuda_ceil_div (op->m, TILE);
  int64_t column_blocks = cuda_ceil_div (op->n, TILE);
  GstCudamatMatrix b = op->b;

  b.row_stride = op->b.col_stride;
  b.col_stride = op->b.row_stride;
  with_compute_type (op->dtype, [&] (auto zero) {
    using T = decltype (zero);

    launch (call, gemm_tiled<T>, op->batch * row_blocks * column_blocks,
        Params<T>{
            op->m, op->n, op->k, row_blocks, column_blocks, op->a, b, *op });
  });
}
