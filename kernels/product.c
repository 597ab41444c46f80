/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernels/product.h"

#define N_VIEWS GST_CUDAMAT_PRODUCT_N_VIEWS

static void
swap (gint64 *a, gint64 *b)
{
  gint64 first = *a;

  *a = *b;
  *b = first;
}

/* (a b)' is b' a'. */
static void
transpose (GstCudamatGemm *op)
{
  GstCudamatMatrix *all[] = { &op->a, &op->b, &op->c, &op->bias, &op->out };
  GstCudamatMatrix a = op->a;

  op->a = op->b;
  op->b = a;
  swap (&op->m, &op->n);
  for (gsize i = 0; i < G_N_ELEMENTS (all); i++)
    swap (&all[i]->row_stride, &all[i]->col_stride);
}

/* A batch that shares b is one product with more rows, if they are evenly
 * spaced. */
static void
fold_batch (GstCudamatGemm *op)
{
  GstCudamatMatrix *by_row[] = { &op->a, &op->c, &op->bias, &op->out };

  if (op->batch == 1 || op->b.batch_stride != 0)
    return;

  for (gsize i = 0; i < G_N_ELEMENTS (by_row); i++) {
    if (op->m == 1)
      by_row[i]->row_stride = by_row[i]->batch_stride;
    else if (by_row[i]->batch_stride != op->m * by_row[i]->row_stride)
      return;
  }
  op->m *= op->batch;
  op->batch = 1;
}

static void
simplify (GstCudamatGemm *op)
{
  /* A matrix times columns is better done as rows times a matrix. */
  if (op->n == 1 && op->batch > 1 && op->a.batch_stride == 0 &&
      (op->m == 1 || op->out.row_stride == 1))
    transpose (op);
  fold_batch (op);
  if (op->n == 1)
    op->out.col_stride = 1;
  if (op->m == 1)
    op->out.row_stride = op->n;
}

gboolean
gst_cudamat_product (GstCudamatDevice *device, GstCudamatGemmCache *cache,
    const GstCudamatGemm *op, GstCudamatView *views, GError **error)
{
  GstCudamatView *all[N_VIEWS];
  const GstCudamatView *out = &views[GST_CUDAMAT_PRODUCT_OUT];

  for (guint i = 0; i < N_VIEWS; i++)
    all[i] = &views[i];
  gst_cudamat_views_collapse (all, N_VIEWS, 2);

  /* The device takes the longest batch axis, and the others are looped over. */
  gint last = out->rank - 3, longest = last;
  gint64 calls = 1;

  for (gint axis = 0; axis < last; axis++) {
    if (out->dims[axis] > out->dims[longest])
      longest = axis;
  }
  for (guint i = 0; i < N_VIEWS; i++) {
    swap (&views[i].dims[longest], &views[i].dims[last]);
    swap (&views[i].strides[longest], &views[i].strides[last]);
  }
  for (gint axis = 0; axis < last; axis++)
    calls *= out->dims[axis];

  for (gint64 call = 0; call < calls; call++) {
    GstCudamatGemm one = *op;
    GstCudamatMatrix *to[] = { &one.a, &one.b, &one.c, &one.bias, &one.out };

    one.batch = out->dims[last];
    one.m = out->dims[last + 1];
    one.n = out->dims[last + 2];
    one.k = views[GST_CUDAMAT_PRODUCT_A].dims[last + 2];
    for (guint i = 0; i < N_VIEWS; i++) {
      gint64 offset = gst_cudamat_view_offset (&views[i], last, call);

      to[i]->at = gst_cudamat_pointer_add (views[i].at, views[i].dtype, offset);
      to[i]->batch_stride = views[i].strides[last];
      to[i]->row_stride = views[i].strides[last + 1];
      to[i]->col_stride = views[i].strides[last + 2];
      /* A version stands for the whole of a factor. */
      if (offset != 0)
        to[i]->version = 0;
    }

    simplify (&one);
    if (!device->ops->gemm (device, cache, &one, error))
      return FALSE;
  }
  return TRUE;
}
