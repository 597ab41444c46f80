/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The operations in the CPU's table, as GstCudamatDeviceOps describes them. */

#pragma once

#include "kernels/device.h"

G_BEGIN_DECLS

gboolean gst_cudamat_cpu_convert (
    GstCudamatDevice *device, const GstCudamatConvert *op, GError **error);
gboolean gst_cudamat_cpu_binary (
    GstCudamatDevice *device, const GstCudamatBinary *op, GError **error);
gboolean gst_cudamat_cpu_reduce (
    GstCudamatDevice *device, const GstCudamatReduce *op, GError **error);
gboolean gst_cudamat_cpu_accumulate (
    GstCudamatDevice *device, const GstCudamatAccumulate *op, GError **error);

GstCudamatGemmCache *gst_cudamat_cpu_gemm_cache_new (
    GstCudamatDevice *device, GError **error);
void gst_cudamat_cpu_gemm_cache_free (
    GstCudamatDevice *device, GstCudamatGemmCache *cache);
gboolean gst_cudamat_cpu_gemm (GstCudamatDevice *device,
    GstCudamatGemmCache *cache, const GstCudamatGemm *op, GError **error);

GstCudamatSparse *gst_cudamat_cpu_sparse_new (GstCudamatDevice *device,
    const GstCudamatCsr *csr, GstCudamatSparseForm form, GError **error);
void gst_cudamat_cpu_sparse_free (
    GstCudamatDevice *device, GstCudamatSparse *matrix);
gboolean gst_cudamat_cpu_spmv (GstCudamatDevice *device,
    GstCudamatSparse *matrix, const GstCudamatSpmv *op, GError **error);

G_END_DECLS
