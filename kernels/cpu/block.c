/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernels/cpu/block.h"

#include "kernels/cpu/activation.h"

static void
set_axes (
    GstCudamatView *view, gint rank, const gint64 *dims, const gint64 *strides)
{
  view->rank = rank;
  for (gint i = 0; i < rank; i++) {
    view->dims[i] = dims[i];
    view->strides[i] = strides[i];
  }
  gst_cudamat_views_collapse (&view, 1, 0);
}

void
gst_cudamat_cpu_view_copy (GstCudamatView *view, const GstCudamatView *from)
{
  view->at = from->at;
  view->dtype = from->dtype;
  set_axes (view, from->rank, from->dims, from->strides);
}

void
gst_cudamat_cpu_view_matrix (GstCudamatView *view,
    const GstCudamatMatrix *matrix, GstCudamatDType dtype, gint64 batch,
    gint64 rows, gint64 cols)
{
  const gint64 dims[] = { batch, rows, cols };
  const gint64 strides[] = { matrix->batch_stride, matrix->row_stride,
    matrix->col_stride };

  view->at = matrix->at;
  view->dtype = dtype;
  set_axes (view, matrix->at.data ? G_N_ELEMENTS (dims) : 0, dims, strides);
}

void
gst_cudamat_cpu_view_line (GstCudamatView *view, gpointer data,
    GstCudamatDType dtype, gint64 length, gint64 stride)
{
  view->at = (GstCudamatPointer){ data };
  view->dtype = dtype;
  view->rank = 1;
  view->dims[0] = length;
  view->strides[0] = stride;
}

gpointer
gst_cudamat_cpu_view_run (
    const GstCudamatView *view, gint64 start, gint count, GstCudamatDType dtype)
{
  gint last = view->rank - 1;

  if (view->dtype != dtype || (view->strides[last] != 1 && count > 1))
    return NULL;
  if (last == 0)
    return cpu_element (view->at.data, dtype, start * view->strides[0]);
  if (start % view->dims[last] + count > view->dims[last])
    return NULL;
  return cpu_element (
      view->at.data, dtype, gst_cudamat_view_offset (view, view->rank, start));
}

/* Copies one run between a block and a view's last axis. */
GST_CUDAMAT_INLINE void
move_run (guint8 *restrict block, guint8 *restrict strided, gint64 stride,
    gint count, gint64 size, gboolean scatter)
{
  if (stride == 1 && count >= 8) {
    memcpy (scatter ? strided : block, scatter ? block : strided, count * size);
  } else if (scatter) {
    for (gint i = 0; i < count; i++)
      memcpy (strided + i * stride * size, block + i * size, size);
  } else if (stride == 0) {
    for (gint i = 0; i < count; i++)
      memcpy (block + i * size, strided, size);
  } else {
    for (gint i = 0; i < count; i++)
      memcpy (block + i * size, strided + i * stride * size, size);
  }
}

GST_CUDAMAT_INLINE void
move_sized (guint8 *block, const GstCudamatView *view, gint64 start, gint count,
    gint64 size, gboolean scatter)
{
  gint64 index[GST_CUDAMAT_VIEW_RANK];
  gint last = view->rank - 1;
  gint64 length = view->dims[last], stride = view->strides[last];
  gint64 column = start % length, row = 0;

  start /= length;
  for (gint axis = last - 1; axis >= 0; axis--) {
    index[axis] = start % view->dims[axis];
    start /= view->dims[axis];
    row += index[axis] * view->strides[axis];
  }

  while (count > 0) {
    gint run = MIN (count, length - column);

    move_run (block, (guint8 *) view->at.data + (row + column * stride) * size,
        stride, run, size, scatter);
    block += run * size;
    count -= run;
    column = 0;
    for (gint axis = last - 1; axis >= 0; axis--) {
      row += view->strides[axis];
      if (++index[axis] < view->dims[axis])
        break;
      row -= index[axis] * view->strides[axis];
      index[axis] = 0;
    }
  }
}

/* A constant size turns each memcpy() into one move. */
static void
move (gpointer block, const GstCudamatView *view, gint64 start, gint count,
    gboolean scatter)
{
  g_return_if_fail (view->at.data != NULL);

  switch (gst_cudamat_dtype_size (view->dtype)) {
    case 1:
      move_sized (block, view, start, count, 1, scatter);
      break;
    case 2:
      move_sized (block, view, start, count, 2, scatter);
      break;
    case 4:
      move_sized (block, view, start, count, 4, scatter);
      break;
    case 8:
      move_sized (block, view, start, count, 8, scatter);
      break;
    default:
      move_sized (block, view, start, count, 16, scatter);
      break;
  }
}

gconstpointer
gst_cudamat_cpu_read (const GstCudamatView *view, gint64 start, gint count,
    GstCudamatDType dtype, gpointer spare)
{
  gpointer run = gst_cudamat_cpu_view_run (view, start, count, view->dtype);
  CpuBlock gathered;

  if (view->dtype == dtype) {
    if (!run)
      move (spare, view, start, count, FALSE);
    return run ? run : spare;
  }

  if (!run)
    move (run = &gathered, view, start, count, FALSE);
  gst_cudamat_cast (spare, dtype, run, view->dtype, count);
  return spare;
}

void
gst_cudamat_cpu_write (const GstCudamatView *view, gint64 start, gint count,
    GstCudamatDType dtype, gconstpointer values)
{
  gpointer run = gst_cudamat_cpu_view_run (view, start, count, view->dtype);
  CpuBlock cast;

  if (run == values)
    return;
  gst_cudamat_cast (run ? run : &cast, view->dtype, values, dtype, count);
  if (!run)
    move (&cast, view, start, count, TRUE);
}

void
gst_cudamat_cpu_finish (const GstCudamatView *view, gint64 start, gint count,
    GstCudamatDType dtype, gpointer values, GstCudamatActivation activation)
{
  if (activation != GST_CUDAMAT_ACTIVATION_NONE)
    gst_cudamat_cpu_activate (values, dtype, count, activation);
  gst_cudamat_cpu_write (view, start, count, dtype, values);
}
