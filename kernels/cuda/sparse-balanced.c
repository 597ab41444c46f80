/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Cuts a matrix's compressed rows into tiles. */

#include <string.h>

#include "kernels/cuda/sparse.h"

/* However short they are, so that no tile is much slower than the others. */
#define MAX_TILE_ROWS 1024

static CudaTile
tile_at (gint64 entry, gint64 row)
{
  return (CudaTile){ entry, entry * (gint64) sizeof (gint32), (gint32) row,
    .base = -1, .partial = -1 };
}

static void
cut_long_row (GstCudamatSparse *matrix, const GstCudamatCsr *csr, gint64 row,
    gint64 capacity, GArray *tiles, GArray *long_rows)
{
  gint64 end = csr->row_ptr[row + 1];
  CudaLongRow parts = { (gint32) row, (gint32) matrix->n_partials };

  for (gint64 at = csr->row_ptr[row]; at < end; at += capacity) {
    CudaTile tile = tile_at (at, row);

    tile.entries = (guint16) MIN (capacity, end - at);
    tile.partial = parts.first_partial + parts.partials++;
    g_array_append_val (tiles, tile);
  }
  matrix->n_partials += parts.partials;
  g_array_append_val (long_rows, parts);
}

static void
cut_tiles (GstCudamatSparse *matrix, const GstCudamatCsr *csr,
    guint16 *row_ends, GArray *tiles, GArray *long_rows)
{
  gint64 capacity = CUDA_TILE_BYTES / cuda_wide_size (csr->dtype);

  for (gint64 row = 0; row < csr->rows;) {
    CudaTile tile = tile_at (csr->row_ptr[row], row);

    while (row < csr->rows && tile.rows < MAX_TILE_ROWS &&
        csr->row_ptr[row + 1] - tile.first_entry <= capacity) {
      tile.entries = (guint16) (csr->row_ptr[row + 1] - tile.first_entry);
      row_ends[row++] = tile.entries;
      tile.rows++;
    }

    if (tile.rows > 0)
      g_array_append_val (tiles, tile);
    else
      cut_long_row (matrix, csr, row++, capacity, tiles, long_rows);
  }
}

/* Packs each tile's columns into 16 bits where they fit, and returns the size.
 */
static gint64
pack_indices (const GstCudamatCsr *csr, GArray *tiles, guint8 *indices)
{
  gint64 size = 0;

  for (guint t = 0; t < tiles->len; t++) {
    CudaTile *tile = &g_array_index (tiles, CudaTile, t);
    const gint32 *columns = csr->columns + tile->first_entry;
    guint16 *narrow = (guint16 *) (indices + size);

    tile->indices = size;
    tile->base = cuda_sparse_narrow_base (columns, tile->entries);
    if (tile->base < 0) {
      memcpy (indices + size, columns, tile->entries * sizeof *columns);
      size += tile->entries * (gint64) sizeof *columns;
      continue;
    }

    for (guint i = 0; i < tile->entries; i++)
      narrow[i] = (guint16) (columns[i] - tile->base);
    size += cuda_round_up (
        tile->entries * (gint64) sizeof *narrow, sizeof *columns);
  }
  return size;
}

void
cuda_sparse_balance (CudaCall *call, GstCudamatSparse *matrix,
    const GstCudamatCsr *csr, gboolean uniform, gboolean narrow)
{
  g_autoptr (GArray) tiles = g_array_new (FALSE, FALSE, sizeof (CudaTile));
  g_autoptr (GArray) long_rows =
      g_array_new (FALSE, FALSE, sizeof (CudaLongRow));
  g_autofree guint16 *row_ends =
      cuda_sparse_host_alloc (call, csr->rows, sizeof *row_ends);
  g_autofree guint8 *packed =
      cuda_sparse_host_alloc (call, narrow ? csr->nnz : 0, sizeof (gint32));

  if (!row_ends || !packed)
    return;

  cut_tiles (matrix, csr, row_ends, tiles, long_rows);
  matrix->indices = narrow
      ? cuda_upload (call, packed, pack_indices (csr, tiles, packed))
      : cuda_upload (call, csr->columns, csr->nnz * sizeof (gint32));
  if (!uniform) {
    matrix->values = cuda_upload (
        call, csr->values, csr->nnz * gst_cudamat_dtype_size (csr->dtype));
  }

  matrix->n_tiles = tiles->len;
  matrix->tiles =
      cuda_upload (call, tiles->data, tiles->len * sizeof (CudaTile));
  matrix->row_ends = cuda_upload (call, row_ends, csr->rows * sizeof *row_ends);
  matrix->n_long_rows = long_rows->len;
  matrix->long_rows = cuda_upload (
      call, long_rows->data, long_rows->len * sizeof (CudaLongRow));
}
