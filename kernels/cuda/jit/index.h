/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Works out how a generated kernel will index its views. */

#pragma once

#include "kernels/cuda/jit/index-form.h"
#include "kernels/graph/layout.h"

G_BEGIN_DECLS

/* A space is some axes of a layout, from the innermost outward, that one index
 * counts through. */
typedef struct
{
  gint rank;
  gint axes[GST_CUDAMAT_LAYOUT_RANK];
  gint64 count;
} CudaSpace;

/* Makes the axes from @begin up to @end, but for @skip, a space. */
CudaSpace cuda_space_make (
    const GstCudamatMapLayout *layout, gint begin, gint end, gint skip);

/* A space has the length 1 and the stride 0 beyond its rank. */
gint64 cuda_space_length (
    const CudaSpace *space, const GstCudamatMapLayout *layout, gint index);
gint64 cuda_space_stride (const CudaSpace *space,
    const GstCudamatMapLayout *layout, guint view, gint index);

/* Whether the address of a map's @view, and its strides in all but the first
 * @free axes of @space, are multiples of a vector of @count values. */
gboolean cuda_space_is_aligned (const CudaSpace *space,
    const GstCudamatMapLayout *layout, const GstCudamatNode *map, guint view,
    gint free, gint64 count);

/* The first axes of a space, through which a view steps with one stride. */
typedef struct
{
  gint rank;
  gint64 count, stride;
} CudaRun;

CudaRun cuda_space_run (
    const CudaSpace *space, const GstCudamatMapLayout *layout, guint view);

/* Where @view has the values of @pack neighbours in @space, of which the first
 * has an index that is a multiple of @pack. */
CudaAccess cuda_space_classify (const CudaSpace *space,
    const GstCudamatMapLayout *layout, const GstCudamatNode *map, guint view,
    gint64 pack);

/* Whether an index or an offset of @map may pass 31 bits. */
gboolean cuda_needs_wide_indices (const GstCudamatNode *map);

/* Works out the constants with which a kernel divides by @length, which is at
 * least 1. */
CudaAxis cuda_axis (gint64 length);

/* The address of @view or, for a POSITION, its offset. */
static inline gint64
cuda_view_origin (const GstCudamatView *view)
{
  return view->at.data ? (gint64) view->at.data : view->at.offset;
}

G_END_DECLS
