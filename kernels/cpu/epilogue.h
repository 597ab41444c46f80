/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What follows a product: out = act (alpha * sums + beta * c + bias). */

#pragma once

#include "kernels/operations.h"

G_BEGIN_DECLS

/* c and bias may have no address. */
typedef struct
{
  GstCudamatDType work_dtype;
  GstCudamatScalars scalars;
  GstCudamatView c, bias, out;
} CpuEpilogue;

/* For a block of the result. @sums is overwritten, and may be that block. */
void gst_cudamat_cpu_epilogue (
    const CpuEpilogue *epilogue, gint64 start, gint count, gpointer sums);

G_END_DECLS
