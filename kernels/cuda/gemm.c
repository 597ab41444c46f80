/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Chooses how to do a dense product. */

#include "kernels/cuda/gemm.h"

#include "kernels/cuda/blaslt.h"

/* The cost up to which our small kernel is done before a cuBLASLt call has been
 * made, and up to which it beats the tiled kernel. */
#define SMALL_AGAINST_LIBRARY 3
#define SMALL_AGAINST_TILED 8
/* Up to this many rows, most of a tile would be idle. */
#define FEW_ROWS 16
/* Multiplications in one matrix of a batch, from which cutting the factors pays
 * for its launches, and from which a wait for a stream's range is hidden. */
#define PARTS_FROM 0x1p29
#define MEASURE_FROM 0x1p33
#define PARTS_MIN_SIDE 32
#define BFLOAT16_CAPABILITY 80

GstCudamatGemmCache *
cuda_gemm_cache_new (CudaCall *call)
{
  /* Now, since a stream could not spare the time for it later. */
  if (!cuda_blaslt_load (call))
    return NULL;

  GstCudamatGemmCache *cache = g_new0 (GstCudamatGemmCache, 1);

  cache->algorithms = cuda_blaslt_algorithms_new ();
  return cache;
}

void
cuda_gemm_cache_free (CudaCall *call, GstCudamatGemmCache *cache)
{
  for (gsize i = 0; i < G_N_ELEMENTS (cache->planes); i++)
    cuda_free (call, cache->planes[i].data);
  g_hash_table_unref (cache->algorithms);
  g_free (cache);
}

static gdouble
multiplications (const GstCudamatGemm *op)
{
  return (gdouble) op->m * (gdouble) op->n * (gdouble) op->k;
}

static gboolean
parts_pay (const GstCudamatGemm *op)
{
  return op->path != GST_CUDAMAT_GEMM_AUTO ||
      (multiplications (op) >= PARTS_FROM &&
          MIN (op->m, MIN (op->n, op->k)) >= PARTS_MIN_SIDE);
}

/* Returns FALSE if it is left to our own kernels. */
static gboolean
try_library (
    CudaCall *call, GstCudamatGemmCache *cache, const GstCudamatGemm *op)
{
  if (op->k == 0 || op->dtype == GST_CUDAMAT_INT64)
    return FALSE;

  if (op->dtype == GST_CUDAMAT_INT32) {
    return parts_pay (op) &&
        cuda_gemm_by_parts (call, cache, op,
            op->path == GST_CUDAMAT_GEMM_LIBRARY_FIT ||
                multiplications (op) >= MEASURE_FROM);
  }

  return (op->dtype == GST_CUDAMAT_FLOAT32 &&
             op->precision == GST_CUDAMAT_PRECISION_SPLIT &&
             call->device->capability >= BFLOAT16_CAPABILITY &&
             parts_pay (op) && cuda_gemm_by_parts (call, cache, op, FALSE)) ||
      cuda_gemm_library (call, cache, op);
}

void
cuda_gemm (CudaCall *call, GstCudamatGemmCache *cache, const GstCudamatGemm *op)
{
  gint64 cost = cuda_gemm_small_cost (call->device, op);
  gboolean automatic = op->path == GST_CUDAMAT_GEMM_AUTO;

  if (automatic ? cost > SMALL_AGAINST_LIBRARY
                : op->path >= GST_CUDAMAT_GEMM_LIBRARY) {
    if (try_library (call, cache, op))
      return;
  }

  if (automatic ? cost <= SMALL_AGAINST_TILED || op->m <= FEW_ROWS
                : op->path == GST_CUDAMAT_GEMM_SMALL)
    cuda_gemm_small (call, op);
  else
    cuda_gemm_tiled (call, op);
}
