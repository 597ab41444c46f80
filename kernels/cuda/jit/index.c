/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernels/cuda/jit/index.h"

#include "kernels/cuda/call.h"

/* From this, an index plus a block's worth of positions may pass 31 bits. */
#define WIDE_FROM ((gint64) 1 << 30)

CudaSpace
cuda_space_make (
    const GstCudamatMapLayout *layout, gint begin, gint end, gint skip)
{
  CudaSpace space = { .count = 1 };

  for (gint axis = end - 1; axis >= begin; axis--) {
    if (axis != skip) {
      space.axes[space.rank++] = axis;
      space.count *= layout->dims[axis];
    }
  }
  return space;
}

gint64
cuda_space_length (
    const CudaSpace *space, const GstCudamatMapLayout *layout, gint index)
{
  return index < space->rank ? layout->dims[space->axes[index]] : 1;
}

gint64
cuda_space_stride (const CudaSpace *space, const GstCudamatMapLayout *layout,
    guint view, gint index)
{
  return index < space->rank ? layout->strides[view][space->axes[index]] : 0;
}

gboolean
cuda_space_is_aligned (const CudaSpace *space,
    const GstCudamatMapLayout *layout, const GstCudamatNode *map, guint view,
    gint free, gint64 count)
{
  const GstCudamatView *it = gst_cudamat_node_view (map, view);
  gint64 size = (gint64) gst_cudamat_dtype_size (it->dtype);
  gint64 bits = (gint64) it->at.data;

  for (gint axis = 0; axis < layout->rank; axis++) {
    gboolean is_free = FALSE;

    for (gint i = 0; i < free; i++)
      is_free |= space->axes[i] == axis;
    bits |= is_free ? 0 : layout->strides[view][axis] * size;
  }
  return it->at.data &&
      (bits & (MIN (count * size, CUDA_VECTOR_BYTES) - 1)) == 0;
}

CudaRun
cuda_space_run (
    const CudaSpace *space, const GstCudamatMapLayout *layout, guint view)
{
  CudaRun run = { 0, 1, cuda_space_stride (space, layout, view, 0) };

  while (run.rank < space->rank &&
      cuda_space_stride (space, layout, view, run.rank) ==
          run.stride * run.count)
    run.count *= cuda_space_length (space, layout, run.rank++);
  return run;
}

CudaAccess
cuda_space_classify (const CudaSpace *space, const GstCudamatMapLayout *layout,
    const GstCudamatNode *map, guint view, gint64 pack)
{
  CudaRun run = cuda_space_run (space, layout, view);

  if (run.rank < space->rank && run.count % pack != 0)
    return CUDA_ACCESS_SCATTERED;
  if (run.stride == 0)
    return CUDA_ACCESS_SAME;
  return run.stride == 1 &&
          cuda_space_is_aligned (space, layout, map, view, run.rank, pack)
      ? CUDA_ACCESS_VECTOR
      : CUDA_ACCESS_STRIDED;
}

gboolean
cuda_needs_wide_indices (const GstCudamatNode *map)
{
  gboolean wide = gst_cudamat_view_count (&map->outputs[0]) >= WIDE_FROM;

  for (guint i = 0; i < gst_cudamat_node_n_views (map); i++)
    wide |= gst_cudamat_view_span (gst_cudamat_node_view (map, i)) >= WIDE_FROM;
  return wide;
}

CudaAxis
cuda_axis (gint64 length)
{
  guint64 above = cuda_power_of_two (length);

  if (length > G_MAXINT32)
    return (CudaAxis){ length };
  return (CudaAxis){ length, ((above - length) << 32) / length + 1,
    g_bit_storage (above) - 1 };
}
