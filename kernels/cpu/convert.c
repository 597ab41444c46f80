/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernels/cpu/block.h"
#include "kernels/cpu/entries.h"
#include "kernels/cpu/parallel.h"

static void
cast_block (gpointer job, gint64 start, gint64 end)
{
  const GstCudamatConvert *op = job;
  GstCudamatDType dtype = op->out.dtype;
  gint count = end - start;
  gpointer place = gst_cudamat_cpu_view_run (&op->out, start, count, dtype);
  CpuBlock spare;

  gst_cudamat_cpu_write (&op->out, start, count, dtype,
      gst_cudamat_cpu_read (
          &op->in, start, count, dtype, place ? place : &spare));
}

GST_CUDAMAT_VECTORIZED static void
scale_block (gpointer job, gint64 start, gint64 end)
{
  const GstCudamatConvert *op = job;
  gboolean is_complex = gst_cudamat_dtype_is_complex (op->in.dtype);
  GstCudamatDType dtype =
      is_complex ? GST_CUDAMAT_COMPLEX128 : GST_CUDAMAT_FLOAT64;
  gdouble scale = op->scale, offset = op->offset;
  gint count = end - start;
  gdouble out[2 * CPU_BLOCK];
  CpuBlock spare;
  const gdouble *in =
      gst_cudamat_cpu_read (&op->in, start, count, dtype, &spare);

  if (is_complex) {
    for (gint i = 0; i < 2 * count; i += 2) {
      out[i] = in[i] * scale + offset;
      out[i + 1] = in[i + 1] * scale;
    }
  } else {
    for (gint i = 0; i < count; i++)
      out[i] = in[i] * scale + offset;
  }
  gst_cudamat_cpu_write (&op->out, start, count, dtype, out);
}

gboolean
gst_cudamat_cpu_convert (
    GstCudamatDevice *device, const GstCudamatConvert *op, GError **error)
{
  gboolean scaled = op->scale != 1 || op->offset != 0;
  GstCudamatConvert job;

  gst_cudamat_cpu_view_copy (&job.in, &op->in);
  gst_cudamat_cpu_view_copy (&job.out, &op->out);
  job.scale = op->scale;
  job.offset = op->offset;
  gst_cudamat_cpu_parallel_blocks (scaled ? scale_block : cast_block, &job,
      gst_cudamat_view_count (&job.out), 1 + scaled + (job.in.rank > 1));
  return TRUE;
}
