/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The elementwise operations of a map, as loops over a block of values.
 *
 * A loop works on CPU_LANES values at a time and has no scalar remainder: its
 * last iteration overlaps the one before. So the same instructions compute
 * every value, wherever it lies in a block. */

#pragma once

#include "kernels/dtype.h"
#include "kernels/graph/ops.h"

G_BEGIN_DECLS

#define CPU_LANES 16

/* The most values in a block. */
#define CPU_BLOCK 1024

typedef struct
{
  gconstpointer data;
  /* Whether the values are all the same. Only CPU_LANES of them are then
   * stored. */
  gboolean uniform;
  /* The memory that the next block of them will probably be made from, or NULL.
   * It need not exist. */
  gconstpointer next;
} CpuValues;

/* Whether @op takes longer to compute than its values take to load. */
static inline gboolean
cpu_op_is_slow (GstCudamatOp op)
{
  return (op >= GST_CUDAMAT_OP_GELU && op <= GST_CUDAMAT_OP_TANH) ||
      (op >= GST_CUDAMAT_OP_SQRT && op <= GST_CUDAMAT_OP_ERF) ||
      (op >= GST_CUDAMAT_OP_FLOOR_DIVIDE && op <= GST_CUDAMAT_OP_HYPOT);
}

/* @count is CPU_LANES or more, and @out overlaps no argument. An argument that
 * the operation does not have is not NULL, but its values are not read. */
typedef void (*CpuLoop) (gpointer out, const CpuValues *x, const CpuValues *y,
    const CpuValues *z, gint count);

/* @op is elementwise or WHERE, and takes @dtype. */
CpuLoop gst_cudamat_cpu_loop (GstCudamatOp op, GstCudamatDType dtype);

G_END_DECLS
