/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "elements/convert/rowadapter.h"

#include <string.h>

#include "elements/convert/axisnames.h"
#include "elements/formats/read/limit.h"
#include "elements/tensor/buffer.h"
#include "elements/tensor/memory.h"
#include "elements/tensor/metadata.h"

/* Pieces are joined this many at a time, and only up to this size, which bounds
 * how often a byte is copied. */
#define JOIN_PIECES 8
#define JOIN_BYTES ((gsize) 1 << 20)
/* About how much of the heap a mark takes, with its list link. */
#define MARK_BYTES 64
/* The same for a row's time, in an array that doubles, and for a short id. */
#define TIME_BYTES 16
#define ID_BYTES 64

typedef struct
{
  guint64 row;
  GstClockTime pts;
  gdouble row_time;
} Mark;

void
gst_cudamat_row_adapter_clear (GstCudamatRowAdapter *adapter)
{
  g_queue_clear_full (&adapter->pieces, (GDestroyNotify) gst_buffer_unref);
  adapter->size = adapter->skip = adapter->fresh = 0;
  g_queue_clear_full (&adapter->marks, g_free);
  gst_cudamat_rows_clear (&adapter->labels);
  adapter->head = adapter->tail = adapter->named_from = 0;
  adapter->discont = FALSE;
}

static gint64
get_row_length (const GstCudamatTensorView *view)
{
  return view->shape.rank > 0 ? view->layout.strides[0]
                              : gst_cudamat_tensor_view_parts (view);
}

gboolean
gst_cudamat_row_adapter_accepts (
    const GstCudamatRowAdapter *adapter, const GstCudamatTensorView *view)
{
  const GstCudamatTensorView *format = &adapter->format;

  return adapter->tail == 0 ||
      (get_row_length (view) == adapter->row_length &&
          view->stored == format->stored &&
          view->pair_stride == format->pair_stride &&
          view->cast.dtype == format->cast.dtype &&
          view->cast.scale == format->cast.scale &&
          view->cast.offset == format->cast.offset);
}

gint64
gst_cudamat_row_adapter_available (const GstCudamatRowAdapter *adapter)
{
  return adapter->tail > adapter->head
      ? (gint64) (adapter->tail - adapter->head)
      : 0;
}

gsize
gst_cudamat_row_adapter_row_size (const GstCudamatRowAdapter *adapter)
{
  return adapter->row_length * gst_cudamat_dtype_size (adapter->format.stored);
}

static gint64
count_times (const GstCudamatRowAdapter *adapter)
{
  return adapter->labels.times ? adapter->labels.times->len : 0;
}

static gint64
count_ids (const GstCudamatRowAdapter *adapter)
{
  return adapter->labels.ids ? adapter->labels.ids->len : 0;
}

/* Lets go of the bytes, the times and the ids before the head. */
static void
drop_passed (GstCudamatRowAdapter *adapter)
{
  gint64 rows = gst_cudamat_row_adapter_available (adapter);
  gsize kept = rows * gst_cudamat_row_adapter_row_size (adapter);
  GstBuffer *first;

  if (count_times (adapter) > rows)
    g_array_remove_range (
        adapter->labels.times, 0, count_times (adapter) - rows);
  if (count_ids (adapter) > rows)
    g_ptr_array_remove_range (
        adapter->labels.ids, 0, count_ids (adapter) - rows);

  adapter->skip += adapter->size - kept;
  adapter->size = kept;
  while ((first = g_queue_peek_head (&adapter->pieces)) &&
      adapter->skip >= gst_buffer_get_size (first)) {
    adapter->skip -= gst_buffer_get_size (first);
    gst_buffer_unref (g_queue_pop_head (&adapter->pieces));
  }
  adapter->fresh = MIN (adapter->fresh, adapter->pieces.length);
}

/* Drops the marks that no longer give the timestamp of any waiting row. */
static void
drop_marks (GstCudamatRowAdapter *adapter)
{
  while (adapter->marks.length > 1 &&
      ((const Mark *) adapter->marks.head->next->data)->row <= adapter->head)
    g_free (g_queue_pop_head (&adapter->marks));
}

/* Counts @rows new rows, and notes their timestamp and DISCONT flag. */
static void
add_time (GstCudamatRowAdapter *adapter, GstBuffer *metadata, gint64 rows,
    gdouble rate)
{
  if (rate > 0)
    adapter->row_time = GST_SECOND / rate;
  else if (GST_BUFFER_DURATION_IS_VALID (metadata))
    adapter->row_time = (gdouble) GST_BUFFER_DURATION (metadata) / rows;
  else
    adapter->row_time = 0;

  if (GST_BUFFER_PTS_IS_VALID (metadata)) {
    Mark mark = { adapter->tail, GST_BUFFER_PTS (metadata), adapter->row_time };

    g_queue_push_tail (&adapter->marks, g_memdup2 (&mark, sizeof mark));
  }
  adapter->discont |= GST_BUFFER_IS_DISCONT (metadata);
  adapter->tail += rows;
}

static void
add_labels (GstCudamatRowAdapter *adapter, GstBuffer *metadata, gint64 rows)
{
  const GstCudamatRows *labels = gst_cudamat_buffer_get_rows (metadata, rows);
  const GArray *times = labels ? labels->times : NULL;
  gint64 held = count_times (adapter);

  /* The times of a second file may begin again. */
  if (!times ||
      (held > 0 &&
          g_array_index (times, gint64, 0) <
              g_array_index (adapter->labels.times, gint64, held - 1)))
    g_clear_pointer (&adapter->labels.times, g_array_unref);
  if (!labels || !labels->ids)
    g_clear_pointer (&adapter->labels.ids, g_ptr_array_unref);
  gst_cudamat_rows_append (&adapter->labels, labels, 0, rows, 1);
}

gboolean
gst_cudamat_row_adapter_push (GstCudamatRowAdapter *adapter,
    const GstCudamatTensorView *view, GError **error)
{
  if (adapter->max_bytes == 0)
    adapter->max_bytes = gst_cudamat_limit_default ();
  if (adapter->size + (guint64) adapter->marks.length * MARK_BYTES +
          count_times (adapter) * TIME_BYTES + count_ids (adapter) * ID_BYTES >
      adapter->max_bytes) {
    return GST_CUDAMAT_FAIL (error, LIMIT,
        "more than half of the free memory waits to become one buffer; make "
        "shape, window or windows smaller, or do not gather");
  }

  if (memcmp (adapter->format.names, view->names, sizeof view->names) != 0)
    adapter->named_from = adapter->tail;
  adapter->format = *view;
  adapter->format.data = adapter->format.metadata = NULL;
  adapter->row_length = get_row_length (view);

  for (guint i = 0; i < view->data->len; i++) {
    g_queue_push_tail (&adapter->pieces, gst_buffer_ref (view->data->pdata[i]));
    adapter->size += gst_buffer_get_size (view->data->pdata[i]);
    adapter->fresh++;
  }
  for (guint i = 0; i < view->metadata->len; i++) {
    add_labels (adapter, view->metadata->pdata[i],
        gst_cudamat_shape_rows (&view->shape));
    add_time (adapter, view->metadata->pdata[i],
        gst_cudamat_shape_rows (&view->shape), view->rate);
  }
  drop_marks (adapter);
  return TRUE;
}

/* Adds to @view's data the @size bytes that begin @skip bytes into @link. */
static void
add_pieces (
    GstCudamatTensorView *view, const GList *link, gsize skip, gsize size)
{
  for (; link && size > 0; link = link->next, skip = 0) {
    gsize length = MIN (size, gst_buffer_get_size (link->data) - skip);

    g_ptr_array_add (
        view->data, gst_cudamat_buffer_ref_part (link->data, skip, length));
    size -= length;
  }
}

void
gst_cudamat_row_adapter_peek (
    GstCudamatRowAdapter *adapter, gint64 rows, GstCudamatTensorView *view)
{
  const GstCudamatTensorView *format = &adapter->format;
  GstCudamatShape shape = { 2,
    { rows, adapter->row_length / gst_cudamat_tensor_view_parts (format) } };

  drop_passed (adapter);
  gst_cudamat_tensor_view_init (view, format->stored, &shape);
  add_pieces (view, adapter->pieces.head, adapter->skip,
      rows * gst_cudamat_row_adapter_row_size (adapter));
  view->pair_stride = format->pair_stride;
  view->cast = format->cast;
  view->rate = format->rate;
  view->segment = format->segment;
  gst_cudamat_tensor_view_lay_out (view, &shape);
}

gboolean
gst_cudamat_row_adapter_is_mixed (const GstCudamatRowAdapter *adapter)
{
  return adapter->head < adapter->named_from;
}

void
gst_cudamat_row_adapter_get_names (const GstCudamatRowAdapter *adapter,
    gint64 rows, const GstCudamatShape *shape, const GstCudamatNames **names)
{
  GstCudamatShape held = adapter->format.shape;

  if (gst_cudamat_row_adapter_is_mixed (adapter))
    return;

  held.dims[0] = rows;
  memcpy (names, adapter->format.names, sizeof adapter->format.names);
  names[0] = NULL;
  gst_cudamat_axis_names_reshape (names, &held, shape);
}

static GstClockTime
get_time (const Mark *mark, guint64 row)
{
  return gst_cudamat_time_after (
      (gint64) mark->pts, (row - mark->row) * mark->row_time);
}

void
gst_cudamat_row_adapter_advance (
    GstCudamatRowAdapter *adapter, gint64 rows, GstCudamatTensorView *view)
{
  const Mark *mark = g_queue_peek_head (&adapter->marks);
  GstBuffer *metadata = gst_buffer_new ();

  if (mark && mark->row <= adapter->head) {
    GST_BUFFER_PTS (metadata) = get_time (mark, adapter->head);
    if (mark->row_time > 0) {
      GST_BUFFER_DURATION (metadata) =
          get_time (mark, adapter->head + rows) - GST_BUFFER_PTS (metadata);
    }
  }
  if (adapter->discont)
    GST_BUFFER_FLAG_SET (metadata, GST_BUFFER_FLAG_DISCONT);
  g_ptr_array_add (view->metadata, metadata);

  adapter->discont = FALSE;
  adapter->head += rows;
  drop_marks (adapter);
}

void
gst_cudamat_row_adapter_advance_labelled (GstCudamatRowAdapter *adapter,
    gint64 count, gint64 step, gboolean ids, GstCudamatTensorView *view)
{
  gint64 waiting = gst_cudamat_row_adapter_available (adapter);
  GstCudamatRows labels = { NULL };

  if (count_times (adapter) >= waiting) {
    gst_cudamat_rows_append (&labels,
        &(GstCudamatRows){
            adapter->labels.times, NULL, adapter->labels.inferred },
        count_times (adapter) - waiting, count, step);
  }
  if (ids && count_ids (adapter) >= waiting) {
    gst_cudamat_rows_append (&labels,
        &(GstCudamatRows){ .ids = adapter->labels.ids },
        count_ids (adapter) - waiting, count, step);
  }
  gst_cudamat_row_adapter_advance (adapter, count * step, view);
  gst_cudamat_buffer_take_rows (
      view->metadata->pdata[view->metadata->len - 1], &labels);
}

/* Whether @piece can be kept without a copy. It can if it is on a device, and
 * neither a pool nor a lender waits to have it back. */
static gboolean
may_keep (GstBuffer *piece)
{
  return gst_cudamat_launcher_locate (piece) && !piece->pool &&
      gst_cudamat_buffer_has_only_plain_metas (piece) &&
      !gst_cudamat_block_is_borrowed (
          gst_cudamat_buffer_peek_block (piece, NULL));
}

static GstBuffer *
join_on_host (const GPtrArray *pieces, gsize size, GError **error)
{
  guint8 *data = g_try_malloc (size);
  gsize done = 0;
  GstMapInfo map;

  if (!data) {
    GST_CUDAMAT_FAIL (error, NO_MEMORY,
        "there is no memory for the rows that wait to become one buffer; make "
        "shape, window or windows smaller, or do not gather");
    return NULL;
  }

  g_autoptr (GstBuffer) joined = gst_buffer_new_wrapped (data, size);

  for (guint i = 0; i < pieces->len; i++) {
    if (!gst_cudamat_buffer_map (pieces->pdata[i], &map, error))
      return NULL;
    memcpy (data + done, map.data, map.size);
    done += map.size;
    gst_buffer_unmap (pieces->pdata[i], &map);
  }
  return g_steal_pointer (&joined);
}

static GstBuffer *
join_on_device (
    GstCudamatTensorView *view, GstCudamatLauncher *launcher, GError **error)
{
  g_ptr_array_add (view->metadata, gst_buffer_new ());
  return gst_cudamat_launcher_compute_now (launcher, view, error)
      ? gst_buffer_ref (view->data->pdata[0])
      : NULL;
}

/* The bytes in the pieces from @first on, without those already consumed. */
static gsize
measure_from (const GstCudamatRowAdapter *adapter, const GList *first)
{
  gsize size = 0;

  for (const GList *link = first; link; link = link->next)
    size += gst_buffer_get_size (link->data);
  return first == adapter->pieces.head ? size - adapter->skip : size;
}

static GList *
peek_last (GstCudamatRowAdapter *adapter, guint count)
{
  return g_queue_peek_nth_link (
      &adapter->pieces, adapter->pieces.length - count);
}

/* Replaces the last @count pieces with one copy. That is on the device if the
 * newest piece is, and otherwise on the host. */
static gboolean
join_last (GstCudamatRowAdapter *adapter, guint count,
    GstCudamatLauncher *launcher, GError **error)
{
  g_auto (GstCudamatTensorView) view = { 0 };
  gboolean all = count == adapter->pieces.length;
  const GList *first = peek_last (adapter, count);
  gsize size = measure_from (adapter, first);

  gst_cudamat_tensor_view_init (
      &view, GST_CUDAMAT_UINT8, &(GstCudamatShape){ 1, { (gint64) size } });
  add_pieces (&view, first, all ? adapter->skip : 0, size);

  GstBuffer *joined =
      gst_cudamat_launcher_locate (g_queue_peek_tail (&adapter->pieces))
      ? join_on_device (&view, launcher, error)
      : join_on_host (view.data, size, error);

  if (!joined)
    return FALSE;

  while (count-- > 0)
    gst_buffer_unref (g_queue_pop_tail (&adapter->pieces));
  g_queue_push_tail (&adapter->pieces, joined);
  if (all)
    adapter->skip = 0;
  return TRUE;
}

/* Whether the last pieces are small, and together at least twice the size of
 * the oldest of them. */
static gboolean
should_join (GstCudamatRowAdapter *adapter)
{
  if (adapter->pieces.length < JOIN_PIECES)
    return FALSE;

  const GList *first = peek_last (adapter, JOIN_PIECES);
  gsize size = measure_from (adapter, first);

  return size <= JOIN_BYTES && 2 * gst_buffer_get_size (first->data) <= size;
}

gboolean
gst_cudamat_row_adapter_settle (
    GstCudamatRowAdapter *adapter, GstCudamatLauncher *launcher, GError **error)
{
  guint to_copy = 0;
  gboolean ok = TRUE;

  drop_passed (adapter);

  const GList *link = adapter->pieces.tail;

  for (guint count = 1; count <= adapter->fresh; count++, link = link->prev) {
    if (!may_keep (link->data))
      to_copy = count;
  }
  adapter->fresh = 0;

  if (to_copy > 0)
    ok = join_last (adapter, to_copy, launcher, error);
  while (ok && should_join (adapter))
    ok = join_last (adapter, JOIN_PIECES, launcher, error);
  return ok;
}
