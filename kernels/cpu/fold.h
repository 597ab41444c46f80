/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What reductions share. They work in the widest type of their input's kind. */

#pragma once

#include "kernels/operations.h"

G_BEGIN_DECLS

/* Folds a run of a wide type into @state, element by element. SUM and MEAN add;
 * NORM adds the squares of the components. */
void gst_cudamat_cpu_fold (GstCudamatReduceOp op, GstCudamatDType wide,
    gpointer state, gconstpointer values, gint count, gboolean first);

/* Divides each component of a run of a wide floating type. */
void gst_cudamat_cpu_divide (GstCudamatDType wide, gpointer out,
    gconstpointer values, gdouble divisor, gint count);

/* Narrows a block from @wide to what @dtype is computed in, wrapping integers,
 * then activates and writes it. */
void gst_cudamat_cpu_finish_wide (const GstCudamatView *out, gint64 start,
    gint count, GstCudamatDType wide, gconstpointer values,
    GstCudamatDType dtype, GstCudamatActivation activation);

/* ARGMAX, TOPK and ARGTOPK. */
gboolean gst_cudamat_cpu_rank (const GstCudamatReduce *op, GError **error);

G_END_DECLS
