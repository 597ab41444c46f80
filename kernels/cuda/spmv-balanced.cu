/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The product of tiles with one vector at a time. A block multiplies its
 * entries in storage order, whatever rows they are in, and then sums the rows.
 */

#include "kernels/cuda/spmv.cuh"

namespace {

/* A row with more than this many entries for each of its lanes gets a warp. */
constexpr int MAX_PER_LANE = 24;

template <typename T>
struct Products
{
  /* Spread out, so that rows of equal length start in different banks. */
  Wide<T> spread[TILE_ENTRIES<T> + TILE_ENTRIES<T> / WARP];

  DEVICE Wide<T> &operator[] (unsigned i)
  {
    return spread[i + i / WARP];
  }

  DEVICE Wide<T> sum (int begin, int end, int step)
  {
    Wide<T> total{};

#pragma unroll 2
    for (int i = begin; i < end; i += step)
      total = total + (*this)[i];
    return total;
  }
};

/* The sum of each @group lanes' row. All the lanes must call it. */
template <typename T>
DEVICE Wide<T>
sum_rows (Products<T> &products, RowSpan span, int group)
{
  int lane = threadIdx.x % WARP, member = lane & (group - 1);
  bool is_long = group < WARP && span.end - span.begin > MAX_PER_LANE * group;
  Wide<T> result = sum_lanes (
      products.sum (span.begin + member, is_long ? 0 : span.end, group), group);

  for (unsigned owners = __ballot_sync (ALL_LANES, is_long && member == 0);
       owners; owners &= owners - 1) {
    int owner = __ffs (int (owners)) - 1;
    Wide<T> sum = sum_lanes (
        products.sum (__shfl_sync (ALL_LANES, span.begin, owner) + lane,
            __shfl_sync (ALL_LANES, span.end, owner), WARP));

    if (lane == owner)
      result = sum;
  }
  return result;
}

template <typename T>
KERNEL
spmv_balanced (PARAMS SparseParams<T> p)
{
  __shared__ Products<T> products;

  unsigned index = p.count == 1 ? blockIdx.x : blockIdx.x / unsigned (p.count);
  unsigned vector = blockIdx.x - index * unsigned (p.count);
  CudaTile tile = load_tile (p.matrix.tiles + index);
  TileEntries<T> mine (p, tile);
  const T *x = p.x + vector * p.matrix.cols;
  /* The fewer rows there are, the more lanes each gets. */
  int shift =
      min (max (__clz (max (tile.rows - 1, 1)) - __clz (THREADS - 1), 0), 5);
  int row = threadIdx.x >> shift;
  RowSpan span (p.matrix, tile, row);
  T xs[TILE_DEPTH<T>];

#pragma unroll
  for (int d = 0; d < TILE_DEPTH<T>; d++)
    xs[d] = mine.columns[d] >= 0 ? x[mine.columns[d]] : T{};
#pragma unroll
  for (int d = 0; d < TILE_DEPTH<T>; d++)
    products[d * THREADS + threadIdx.x] =
        widen (mine.values[d]) * widen (xs[d]);
  __syncthreads ();

  if (tile.partial >= 0) {
    if (threadIdx.x < WARP) {
      Wide<T> sum = sum_lanes (products.sum (threadIdx.x, tile.entries, WARP));

      if (threadIdx.x == 0)
        p.partials[tile.partial * p.count + vector] = sum;
    }
    return;
  }

  for (int done = 0; done < tile.rows; done += THREADS, row += THREADS) {
    RowSpan next (p.matrix, tile, row + THREADS);
    Wide<T> sum = sum_rows (products, span, 1 << shift);

    if (row < tile.rows && (threadIdx.x & ((1 << shift) - 1)) == 0)
      p.epilogue.store (0, vector, tile.first_row + row, sum);
    span = next;
  }
}

/* A warp for each long row and vector. */
template <typename T>
KERNEL
spmv_long_rows (PARAMS SparseParams<T> p)
{
  int64_t index = thread_index () / WARP;
  int64_t vector = split_index (index, p.count);
  Wide<T> sum{};

  if (index >= p.matrix.n_long_rows)
    return;

  CudaLongRow row = p.matrix.long_rows[index];

  for (int i = threadIdx.x % WARP; i < row.partials; i += WARP)
    sum = sum + p.partials[(row.first_partial + i) * p.count + vector];
  sum = sum_lanes (sum);
  if (threadIdx.x % WARP == 0)
    p.epilogue.store (0, vector, row.row, sum);
}

} // namespace

void
cuda_spmv_balanced (CudaCall *call, const GstCudamatSparse *matrix,
    const GstCudamatSpmv *op, gconstpointer x, gpointer partials)
{
  with_compute_type (matrix->dtype, [&] (auto zero) {
    using T = decltype (zero);

    launch (call, spmv_balanced<T>, matrix->n_tiles * op->count,
        SparseParams<T> (matrix, op, x, partials));
  });
}

void
cuda_spmv_long_rows (CudaCall *call, const GstCudamatSparse *matrix,
    const GstCudamatSpmv *op, gconstpointer partials)
{
  with_compute_type (matrix->dtype, [&] (auto zero) {
    using T = decltype (zero);

    launch (call, spmv_long_rows<T>,
        cuda_ceil_div (matrix->n_long_rows * op->count, WARPS),
        SparseParams<T> (matrix, op, nullptr, partials));
  });
}
