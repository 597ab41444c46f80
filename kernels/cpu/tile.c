/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernels/cpu/tile.h"

#include "kernels/cpu/loops.h"

G_STATIC_ASSERT (CPU_BLOCK <= 1 << CPU_TILE_RANK);

/* Lines shorter than this are folded side by side, however they lie. */
#define SHORT_LINE 16

/* A line of at least this length gets a tile to itself if its reductions are
 * used along it. That costs more to begin and end, but they then need not be
 * spread over a block. */
#define LONG_LINE 256

/* The side of a tile that transposes. */
#define SIDE 32

/* An input with more values than this does not stay in the cache. */
#define LARGE_INPUT (1 << 17)

/* Cuts @axis evenly into tiles of at most @room, and returns their length. */
static gint
cut_axis (CpuTiling *tiling, gint axis, gint room)
{
  gint64 dim = tiling->layout->dims[axis], length = MIN (dim, room);

  tiling->counts[axis] = 1;
  if (dim > room) {
    gint64 even = (dim - 1) / ((dim - 1) / room + 1) + 1;

    /* Whole vectors keep the tiles aligned alike. */
    length = MIN ((even + CPU_LANES - 1) / CPU_LANES * CPU_LANES, room);
    tiling->counts[axis] = (dim - 1) / length + 1;
  }
  tiling->lengths[axis] = length;
  return length;
}

/* Makes tiles of at most @room consecutive positions of the axes from @first up
 * to @end, apart from @skipped, and returns their size. */
static gint
cut_axes (CpuTiling *tiling, gint first, gint end, gint skipped, gint room)
{
  gint size = 1;

  for (gint axis = end - 1; axis >= first; axis--) {
    if (axis == skipped)
      continue;
    size *= cut_axis (tiling, axis, room);
    room = tiling->counts[axis] > 1 ? 1 : room / tiling->lengths[axis];
  }
  return size;
}

/* Returns the axis from @first up to @end along which @view has its smallest
 * stride other than 0, or -1 if there is none. */
static gint
densest_axis (
    const GstCudamatMapLayout *layout, guint view, gint first, gint end)
{
  const gint64 *strides = layout->strides[view];
  gint densest = -1;

  for (gint axis = first; axis < end; axis++) {
    if (strides[axis] != 0 &&
        (densest < 0 || ABS (strides[axis]) <= ABS (strides[densest])))
      densest = axis;
  }
  return densest;
}

/* The number of positions of a view that are not broadcast. */
static gint64
count_values (const GstCudamatMapLayout *layout, guint view)
{
  gint64 count = 1;

  for (gint axis = 0; axis < layout->rank; axis++)
    count *= layout->strides[view][axis] != 0 ? layout->dims[axis] : 1;
  return count;
}

static guint
largest_view (const GstCudamatMapLayout *layout, guint n_views)
{
  guint largest = 0;

  for (guint view = 1; view < n_views; view++) {
    if (count_values (layout, view) > count_values (layout, largest))
      largest = view;
  }
  return largest;
}

static gboolean
has_dense_lines (const GstCudamatMapLayout *layout, guint n_views)
{
  return layout->length >= SHORT_LINE &&
      densest_axis (layout, largest_view (layout, n_views), 0, layout->rank) >=
      layout->n_kept;
}

/* Returns a kept axis, other than the last, along which a large view is
 * densest. Such a view is transposed. Returns -1 if there is none. */
static gint
find_transposed_axis (const GstCudamatMapLayout *layout, guint n_views)
{
  gint last = layout->n_kept - 1;

  for (guint view = 0; view < n_views && last > 0; view++) {
    gint densest = densest_axis (layout, view, 0, layout->rank);

    if (densest >= 0 && densest < last &&
        ABS (layout->strides[view][last]) > 1 &&
        count_values (layout, view) > CPU_BLOCK)
      return densest;
  }
  return -1;
}

/* Whether the result of a reduction meets the values of its line again, as in
 * a softmax. */
static gboolean
spreads_reductions (
    const GstCudamatMapLayout *layout, const GstCudamatNode *node)
{
  for (guint i = 0; i < node->map.n_instructions; i++) {
    if (layout->varies[i] && layout->passes[i] > 0)
      return TRUE;
  }
  return FALSE;
}

/* The most lines in a tile. */
static gint
count_lines (const CpuTiling *tiling, const GstCudamatNode *node)
{
  const GstCudamatMapLayout *layout = tiling->layout;

  if (!tiling->by_columns)
    return CPU_BLOCK;
  if (layout->length >= LONG_LINE && spreads_reductions (layout, node))
    return 1;
  return MAX (CPU_BLOCK / layout->length, 1);
}

static gint
cut_kept_axes (CpuTiling *tiling, guint n_views, gint room)
{
  const GstCudamatMapLayout *layout = tiling->layout;
  gint turned =
      tiling->by_columns ? -1 : find_transposed_axis (layout, n_views);

  if (turned < 0)
    return cut_axes (tiling, 0, layout->n_kept, -1, room);

  /* The tile reaches along both axes, so that each cache line is used whole. */
  gint64 inner = 1;

  for (gint axis = turned + 1; axis < layout->n_kept; axis++)
    inner *= layout->dims[axis];

  gint side = cut_axis (tiling, turned, room / MIN (inner, SIDE));

  return side * cut_axes (tiling, 0, layout->n_kept, turned, room / side);
}

static gint64
count_sweeps (const CpuTiling *tiling, guint n_inputs)
{
  const GstCudamatMapLayout *layout = tiling->layout;

  for (guint view = 0; view < n_inputs && layout->n_kept > 1; view++) {
    if (layout->strides[view][0] == 0 &&
        count_values (layout, view) > LARGE_INPUT)
      return tiling->counts[0];
  }
  return 1;
}

/* Lists the axes from @first up to @end that a tile reaches along. */
static void
list_axes (CpuTiling *tiling, gint first, gint end)
{
  for (gint axis = first; axis < end; axis++) {
    *(axis < tiling->layout->n_kept ? &tiling->groups : &tiling->steps) *=
        tiling->counts[axis];
    if (tiling->lengths[axis] > 1)
      tiling->axes[tiling->n_axes++] = axis;
  }
}

void
gst_cudamat_cpu_tiling_init (CpuTiling *tiling,
    const GstCudamatMapLayout *layout, const GstCudamatNode *node)
{
  guint n_views = gst_cudamat_node_n_views (node);

  tiling->layout = layout;
  tiling->by_columns = layout->lines == 1 || has_dense_lines (layout, n_views);
  tiling->columns = cut_kept_axes (tiling, n_views, count_lines (tiling, node));

  /* Rows that are folded side by side each have a state, and those must be
   * merged in the end. That pays only after several steps. */
  gint rows = CPU_BLOCK / tiling->columns;

  if (!tiling->by_columns)
    rows = CLAMP (layout->length / 8, 1, rows);
  tiling->rows = cut_axes (tiling, layout->n_kept, layout->rank, -1, rows);

  gint outermost = tiling->by_columns ? 0 : layout->n_kept;

  tiling->n_axes = 0;
  tiling->groups = tiling->steps = 1;
  list_axes (tiling, outermost, layout->rank);
  list_axes (tiling, 0, outermost);
  tiling->sweeps = count_sweeps (tiling, node->n_inputs);
}
