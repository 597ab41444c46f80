/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernels/cpu/block.h"
#include "kernels/cpu/entries.h"
#include "kernels/cpu/fold.h"
#include "kernels/cpu/parallel.h"

static void
accumulate_block (gpointer job, gint64 start, gint64 end)
{
  const GstCudamatAccumulate *op = job;
  GstCudamatDType wide = gst_cudamat_dtype_widest (op->dtype);
  gpointer state = cpu_element (op->state.data, wide, start);
  gint64 steps = MAX (op->count, 1);
  gint count = end - start;
  GstCudamatView x, out;
  CpuBlock spare;

  gst_cudamat_cpu_view_line (
      &x, op->x.data, op->dtype, op->count * op->length, 1);
  gst_cudamat_cpu_view_line (&out, op->out.data,
      gst_cudamat_activation_dtype (op->activation, op->dtype),
      steps * op->length, 1);

  for (gint64 step = 0; step < steps; step++) {
    gint64 at = step * op->length + start;
    gpointer result = state;

    if (op->count > 0) {
      gst_cudamat_cpu_fold (op->op, wide, state,
          gst_cudamat_cpu_read (&x, at, count, wide, &spare), count,
          op->seen + step == 0);
    }
    if (!op->out.data)
      continue;
    if (op->op == GST_CUDAMAT_REDUCE_MEAN) {
      result = &spare;
      gst_cudamat_cpu_divide (
          wide, result, state, op->seen + MIN (step + 1, op->count), count);
    }
    gst_cudamat_cpu_finish_wide (
        &out, at, count, wide, result, op->dtype, op->activation);
  }
}

gboolean
gst_cudamat_cpu_accumulate (
    GstCudamatDevice *device, const GstCudamatAccumulate *op, GError **error)
{
  gst_cudamat_cpu_parallel_blocks (
      accumulate_block, (gpointer) op, op->length, 3.0 * MAX (op->count, 1));
  return TRUE;
}
