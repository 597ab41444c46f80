/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The launchers of the operations that need no state. */

#pragma once

#include "kernels/cuda/call.h"

G_BEGIN_DECLS

void cuda_convert (
    CudaCall *call, const GstCudamatConvert *op, gboolean conjugate);
void cuda_binary (CudaCall *call, const GstCudamatBinary *op);
void cuda_reduce (CudaCall *call, const GstCudamatReduce *op);
void cuda_accumulate (CudaCall *call, const GstCudamatAccumulate *op);

/* NORMALIZE and SOFTMAX. */
void cuda_rescale (CudaCall *call, const GstCudamatReduce *op);

/* TOPK and ARGTOPK: in registers for a small k, and by radix for any. */
void cuda_topk (CudaCall *call, const GstCudamatReduce *op);
void cuda_topk_by_radix (CudaCall *call, const GstCudamatReduce *op);

/* The @count values at @at, in device memory: copied to scratch if they are
 * mapped, for a kernel that reads them more than once. */
gconstpointer cuda_unmap (
    CudaCall *call, GstCudamatPointer at, GstCudamatDType dtype, gint64 count);

G_END_DECLS
