/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernels/cpu/fold.h"

#include "kernels/cpu/arithmetic.h"
#include "kernels/cpu/block.h"

static gint
components (GstCudamatDType wide, gint count)
{
  return wide == GST_CUDAMAT_COMPLEX128 ? 2 * count : count;
}

GST_CUDAMAT_VECTORIZED static void
add_squares (gdouble *restrict sums, const gdouble *restrict values, gint count)
{
  for (gint i = 0; i < count; i++)
    sums[i] += values[i] * values[i];
}

void
gst_cudamat_cpu_fold (GstCudamatReduceOp op, GstCudamatDType wide,
    gpointer state, gconstpointer values, gint count, gboolean first)
{
  if (op == GST_CUDAMAT_REDUCE_NORM) {
    if (first)
      memset (state, 0, count * gst_cudamat_dtype_size (wide));
    add_squares (state, values, components (wide, count));
  } else if (first) {
    memcpy (state, values, count * gst_cudamat_dtype_size (wide));
  } else {
    gst_cudamat_cpu_combine (op == GST_CUDAMAT_REDUCE_MIN
            ? GST_CUDAMAT_BINARY_MIN
            : op == GST_CUDAMAT_REDUCE_MAX ? GST_CUDAMAT_BINARY_MAX
                                           : GST_CUDAMAT_BINARY_ADD,
        wide, state, 1, state, 1, values, count);
  }
}

GST_CUDAMAT_VECTORIZED static void
divide (gdouble *out, const gdouble *values, gdouble divisor, gint count)
{
#pragma omp simd
  for (gint i = 0; i < count; i++)
    out[i] = values[i] / divisor;
}

void
gst_cudamat_cpu_divide (GstCudamatDType wide, gpointer out,
    gconstpointer values, gdouble divisor, gint count)
{
  divide (out, values, divisor, components (wide, count));
}

void
gst_cudamat_cpu_finish_wide (const GstCudamatView *out, gint64 start,
    gint count, GstCudamatDType wide, gconstpointer values,
    GstCudamatDType dtype, GstCudamatActivation activation)
{
  GstCudamatDType work = cpu_work_dtype (dtype);
  gpointer place = gst_cudamat_cpu_view_run (out, start, count, work);
  CpuBlock spare;

  if (!place)
    place = &spare;
  if (work == GST_CUDAMAT_INT32) {
    for (gint i = 0; i < count; i++)
      ((guint32 *) place)[i] = (guint32) ((const guint64 *) values)[i];
  } else {
    gst_cudamat_cast (place, work, values, wide, count);
  }
  gst_cudamat_cpu_finish (out, start, count, work, place, activation);
}
