/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernels/cpu/epilogue.h"

#include "kernels/cpu/arithmetic.h"
#include "kernels/cpu/block.h"

void
gst_cudamat_cpu_epilogue (
    const CpuEpilogue *epilogue, gint64 start, gint count, gpointer sums)
{
  const GstCudamatScalars *scalars = &epilogue->scalars;
  GstCudamatDType dtype = epilogue->work_dtype;
  gconstpointer c = NULL;
  CpuBlock spare;

  if (epilogue->c.at.data)
    c = gst_cudamat_cpu_read (&epilogue->c, start, count, dtype, &spare);
  if (c || scalars->alpha != 1) {
    gst_cudamat_cpu_combine (GST_CUDAMAT_BINARY_ADD, dtype, sums,
        scalars->alpha, sums, scalars->beta, c, count);
  }
  if (epilogue->bias.at.data) {
    gst_cudamat_cpu_combine (GST_CUDAMAT_BINARY_ADD, dtype, sums, 1, sums, 1,
        gst_cudamat_cpu_read (&epilogue->bias, start, count, dtype, &spare),
        count);
  }
  gst_cudamat_cpu_finish (
      &epilogue->out, start, count, dtype, sums, scalars->activation);
}
