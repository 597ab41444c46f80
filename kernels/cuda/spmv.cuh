/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What the sparse kernels share. */

#pragma once

#include <cstring>

#include "kernels/cuda/output.cuh"
#include "kernels/cuda/sparse.h"

/* The epilogue's rows are the vectors, and its columns the matrix's rows. */
template <typename T>
struct SparseParams
{
  GstCudamatSparse matrix;
  T uniform;
  int64_t count;
  const T *x;
  Wide<T> *partials;
  Epilogue<T> epilogue;

  SparseParams (const GstCudamatSparse *matrix, const GstCudamatSpmv *op,
      const void *x, const void *partials)
      : matrix (*matrix), count (op->count), x (static_cast<const T *> (x)),
        partials (static_cast<Wide<T> *> (const_cast<void *> (partials))),
        epilogue (*op, matrix->rows)
  {
    memcpy (static_cast<void *> (&uniform), matrix->value, sizeof uniform);
  }

  DEVICE const T *values () const
  {
    return static_cast<const T *> (matrix.values);
  }
};

template <typename T>
constexpr int TILE_ENTRIES = CUDA_TILE_BYTES / sizeof (Wide<T>);
template <typename T>
constexpr int TILE_DEPTH = TILE_ENTRIES<T> / THREADS;

DEVICE CudaTile
load_tile (const CudaTile *tile)
{
  return same_bits<CudaTile> (
      *reinterpret_cast<const Pack<uint32_t, 8> *> (tile));
}

/* A thread's share of a tile: entries threadIdx.x, that plus THREADS, and so
 * on. Past the end, the column is -1. */
template <typename T>
struct TileEntries
{
  int columns[TILE_DEPTH<T>];
  T values[TILE_DEPTH<T>];

  DEVICE TileEntries (const SparseParams<T> &p, const CudaTile &tile)
  {
    const char *indices =
        static_cast<const char *> (p.matrix.indices) + tile.indices;
    int left = int (tile.entries) - int (threadIdx.x);

    if (tile.base >= 0)
      load_columns (
          reinterpret_cast<const uint16_t *> (indices), tile.base, left);
    else
      load_columns (reinterpret_cast<const uint32_t *> (indices), 0, left);

    const T *mine = p.values () + tile.first_entry + threadIdx.x;

#pragma unroll
    for (int d = 0; d < TILE_DEPTH<T>; d++) {
      values[d] = p.values () && d * THREADS < left
          ? load_streaming (mine + d * THREADS)
          : p.uniform;
    }
  }

  template <typename I>
  DEVICE void load_columns (const I *indices, int base, int left)
  {
    indices += threadIdx.x;
#pragma unroll
    for (int d = 0; d < TILE_DEPTH<T>; d++) {
      columns[d] = d * THREADS < left
          ? base + int (load_streaming (indices + d * THREADS))
          : -1;
    }
  }
};

/* The entries of a tile's @row; none if it has no such row. */
struct RowSpan
{
  int begin = 0, end = 0;

  DEVICE RowSpan (const GstCudamatSparse &matrix, const CudaTile &tile, int row)
  {
    const uint16_t *ends = matrix.row_ends + tile.first_row;

    if (row < tile.rows) {
      begin = row > 0 ? ends[row - 1] : 0;
      end = ends[row];
    }
  }
};
