/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernels/cpu/arithmetic.h"
#include "kernels/cpu/block.h"
#include "kernels/cpu/entries.h"
#include "kernels/cpu/parallel.h"

static void
binary_block (gpointer job, gint64 start, gint64 end)
{
  const GstCudamatBinary *op = job;
  GstCudamatDType dtype = cpu_work_dtype (op->x.dtype);
  gint count = end - start;
  CpuBlock x_spare, b_spare;
  gconstpointer x =
      gst_cudamat_cpu_read (&op->x, start, count, dtype, &x_spare);
  gconstpointer b = op->b.at.data
      ? gst_cudamat_cpu_read (&op->b, start, count, dtype, &b_spare)
      : NULL;
  gpointer place = gst_cudamat_cpu_view_run (&op->out, start, count, dtype);
  gpointer values = place ? place : &x_spare;

  gst_cudamat_cpu_combine (
      op->op, dtype, values, op->scalars.alpha, x, op->scalars.beta, b, count);
  gst_cudamat_cpu_finish (
      &op->out, start, count, dtype, values, op->scalars.activation);
}

gboolean
gst_cudamat_cpu_binary (
    GstCudamatDevice *device, const GstCudamatBinary *op, GError **error)
{
  GstCudamatBinary job;

  job.op = op->op;
  job.scalars = op->scalars;
  job.b.at = op->b.at;
  gst_cudamat_cpu_view_copy (&job.x, &op->x);
  gst_cudamat_cpu_view_copy (&job.out, &op->out);
  if (op->b.at.data)
    gst_cudamat_cpu_view_copy (&job.b, &op->b);
  gst_cudamat_cpu_parallel_blocks (binary_block, &job,
      gst_cudamat_view_count (&job.out),
      1 + cpu_activation_cost (op->scalars.activation));
  return TRUE;
}
