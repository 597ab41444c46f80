/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernels/csr.h"

#include <string.h>

#include "kernels/cast.h"
#include "kernels/error.h"

GstCudamatCsr *
gst_cudamat_csr_new (
    GstCudamatDType dtype, gint64 rows, gint64 cols, gint64 nnz, GError **error)
{
  if (rows > G_MAXINT32 || cols > G_MAXINT32) {
    GST_CUDAMAT_FAIL (error, LIMIT,
        "a sparse matrix of %" G_GINT64_FORMAT "x%" G_GINT64_FORMAT
        " is too large: a side is at most %d",
        rows, cols, G_MAXINT32);
    return NULL;
  }

  GstCudamatCsr *csr = g_new (GstCudamatCsr, 1);

  *csr = (GstCudamatCsr){
    .dtype = dtype,
    .rows = rows,
    .cols = cols,
    .nnz = nnz,
    .row_ptr = g_try_new (gint64, rows + 1),
    .columns = g_try_new (gint32, MAX (nnz, 1)),
    .values = g_try_malloc_n (MAX (nnz, 1), gst_cudamat_dtype_size (dtype)),
  };
  if (!csr->row_ptr || !csr->columns || !csr->values) {
    GST_CUDAMAT_FAIL (error, NO_MEMORY,
        "out of memory for a sparse matrix of %" G_GINT64_FORMAT
        " rows and %" G_GINT64_FORMAT " entries",
        rows, nnz);
    g_clear_pointer (&csr, gst_cudamat_csr_free);
  }
  return csr;
}

void
gst_cudamat_csr_free (GstCudamatCsr *csr)
{
  g_free (csr->row_ptr);
  g_free (csr->columns);
  g_free (csr->values);
  g_free (csr);
}

gboolean
gst_cudamat_csr_validate (const GstCudamatCsr *csr, GError **error)
{
  if (csr->row_ptr[0] != 0 || csr->row_ptr[csr->rows] != csr->nnz) {
    return GST_CUDAMAT_FAIL (error, FORMAT,
        "the row pointers run from %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT
        ", not from 0 to the %" G_GINT64_FORMAT " entries",
        csr->row_ptr[0], csr->row_ptr[csr->rows], csr->nnz);
  }

  for (gint64 row = 0; row < csr->rows; row++) {
    if (csr->row_ptr[row + 1] < csr->row_ptr[row]) {
      return GST_CUDAMAT_FAIL (error, FORMAT,
          "the row pointers fall from %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT
          " at row %" G_GINT64_FORMAT,
          csr->row_ptr[row], csr->row_ptr[row + 1], row);
    }
  }

  for (gint64 i = 0; i < csr->nnz; i++) {
    if (csr->columns[i] < 0 || csr->columns[i] >= csr->cols) {
      return GST_CUDAMAT_FAIL (error, FORMAT,
          "column index %d of entry %" G_GINT64_FORMAT
          " is out of range for %" G_GINT64_FORMAT " columns",
          csr->columns[i], i, csr->cols);
    }
  }
  return TRUE;
}

GstCudamatCsr *
gst_cudamat_csr_transpose (const GstCudamatCsr *csr, GError **error)
{
  gsize size = gst_cudamat_dtype_size (csr->dtype);
  GstCudamatCsr *result =
      gst_cudamat_csr_new (csr->dtype, csr->cols, csr->rows, csr->nnz, error);

  if (!result)
    return NULL;

  /* Each pointer starts at its row's end, and falls as the row is filled. */
  memset (result->row_ptr, 0, (result->rows + 1) * sizeof (gint64));
  for (gint64 i = 0; i < csr->nnz; i++)
    result->row_ptr[csr->columns[i]]++;
  for (gint64 row = 0; row < result->rows; row++)
    result->row_ptr[row + 1] += result->row_ptr[row];

  for (gint64 row = csr->rows - 1; row >= 0; row--) {
    for (gint64 i = csr->row_ptr[row + 1] - 1; i >= csr->row_ptr[row]; i--) {
      gint64 at = --result->row_ptr[csr->columns[i]];

      result->columns[at] = (gint32) row;
      memcpy ((guint8 *) result->values + at * size,
          (const guint8 *) csr->values + i * size, size);
    }
  }
  return result;
}

GstCudamatCsr *
gst_cudamat_csr_stochastic (const GstCudamatCsr *csr, GError **error)
{
  GstCudamatCsr *result =
      gst_cudamat_csr_new (csr->dtype, csr->rows, csr->cols, csr->nnz, error);

  if (!result)
    return NULL;

  gdouble *values = g_try_new0 (gdouble, csr->nnz + csr->cols + 1);

  if (!values) {
    GST_CUDAMAT_FAIL (error, NO_MEMORY,
        "out of memory for summing a sparse matrix of %" G_GINT64_FORMAT
        " entries",
        csr->nnz);
    gst_cudamat_csr_free (result);
    return NULL;
  }

  gdouble *sums = values + csr->nnz;

  gst_cudamat_cast (
      values, GST_CUDAMAT_FLOAT64, csr->values, csr->dtype, csr->nnz);
  for (gint64 i = 0; i < csr->nnz; i++)
    sums[csr->columns[i]] += values[i];
  for (gint64 i = 0; i < csr->nnz; i++) {
    result->columns[i] = csr->columns[i];
    if (sums[csr->columns[i]] != 0)
      values[i] /= sums[csr->columns[i]];
  }
  gst_cudamat_cast (
      result->values, csr->dtype, values, GST_CUDAMAT_FLOAT64, csr->nnz);
  memcpy (result->row_ptr, csr->row_ptr, (csr->rows + 1) * sizeof (gint64));
  g_free (values);
  return result;
}

GstCudamatCsr *
gst_cudamat_csr_from_dense (gconstpointer data, GstCudamatDType dtype,
    gint64 rows, gint64 cols, GError **error)
{
  static const guint8 zero[16];
  gsize size = gst_cudamat_dtype_size (dtype);
  const guint8 *element = data;
  gint64 nnz = 0;

  for (gint64 i = 0; i < rows * cols; i++)
    nnz += memcmp (element + i * size, zero, size) != 0;

  GstCudamatCsr *csr = gst_cudamat_csr_new (dtype, rows, cols, nnz, error);

  if (!csr)
    return NULL;

  nnz = 0;
  for (gint64 row = 0; row < rows; row++) {
    csr->row_ptr[row] = nnz;
    for (gint32 column = 0; column < cols; column++, element += size) {
      if (memcmp (element, zero, size) != 0) {
        memcpy ((guint8 *) csr->values + nnz * size, element, size);
        csr->columns[nnz++] = column;
      }
    }
  }
  csr->row_ptr[rows] = nnz;
  return csr;
}
