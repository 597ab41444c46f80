/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Sparse matrices on the host, in compressed rows. */

#pragma once

#include "kernels/dtype.h"

G_BEGIN_DECLS

/* Owns its arrays, which come from g_malloc(). The entries of a row may be in
 * any order, and repeated ones add up. Both sides are at most G_MAXINT32. */
typedef struct
{
  GstCudamatDType dtype;
  gint64 rows;
  gint64 cols;
  gint64 nnz;
  gint64 *row_ptr; /* rows + 1, from 0 to nnz */
  gint32 *columns; /* nnz, from 0 */
  gpointer values; /* nnz */
} GstCudamatCsr;

/* The arrays are uninitialised. */
GstCudamatCsr *gst_cudamat_csr_new (GstCudamatDType dtype, gint64 rows,
    gint64 cols, gint64 nnz, GError **error);
void gst_cudamat_csr_free (GstCudamatCsr *csr);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstCudamatCsr, gst_cudamat_csr_free)

/* Checks the row pointers and columns; the error names the first bad one. */
gboolean gst_cudamat_csr_validate (const GstCudamatCsr *csr, GError **error);

GstCudamatCsr *gst_cudamat_csr_transpose (
    const GstCudamatCsr *csr, GError **error);

/* A copy of a real floating matrix with each column divided by its sum, unless
 * that is zero. */
GstCudamatCsr *gst_cudamat_csr_stochastic (
    const GstCudamatCsr *csr, GError **error);

/* Keeps the elements of a row-major matrix that have any bit set. */
GstCudamatCsr *gst_cudamat_csr_from_dense (gconstpointer data,
    GstCudamatDType dtype, gint64 rows, gint64 cols, GError **error);

G_END_DECLS
