/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The values of test tensors. */

#pragma once

#include "kernels/shape.h"

G_BEGIN_DECLS

typedef enum
{
  GST_CUDAMAT_PATTERN_RANDOM,
  GST_CUDAMAT_PATTERN_ZEROS,
  GST_CUDAMAT_PATTERN_ONES,
  GST_CUDAMAT_PATTERN_IDENTITY,
  GST_CUDAMAT_PATTERN_ROW_INDEX,
} GstCudamatPattern;

/* Fills a tensor that is not empty. Random values depend on @seed and on the
 * tensor's @index in its stream, and on nothing before it. */
void gst_cudamat_pattern_fill (guint8 *data, GstCudamatDType dtype,
    const GstCudamatShape *shape, GstCudamatPattern pattern, guint64 seed,
    guint64 index);

/* Fills a tensor that is not empty with @values, whose shape @from broadcasts
 * to @shape. */
void gst_cudamat_pattern_broadcast (guint8 *data, GstCudamatDType dtype,
    const GstCudamatShape *shape, const guint8 *values,
    const GstCudamatShape *from);

G_END_DECLS
