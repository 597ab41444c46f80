/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "elements/convert/slice.h"

#include <string.h>

#include "elements/convert/axisnames.h"
#include "kernels/error.h"

/* This stands for a bound that is left out. */
#define OPEN G_MININT64

typedef enum
{
  ITEM_RANGE,
  ITEM_INDEX,
  ITEM_NEW_AXIS,
  ITEM_ELLIPSIS,
} ItemKind;

typedef struct
{
  ItemKind kind;
  gint64 start, stop, step;
} Item;

struct _GstCudamatSlice
{
  gchar *text;
  /* Exactly one is an ellipsis, which is the last if none was written. */
  GArray *items;
  /* How many are ranges or indices. */
  gint n_axes;
};

/* The positions that an item takes from an axis. */
typedef struct
{
  gint64 first, count, step;
} Pick;

/* The axes that have been made so far, and how many of the rows they keep. */
typedef struct
{
  GstCudamatStridedLayout layout;
  const GstCudamatNames *names[GST_CUDAMAT_MAX_RANK];
  gint64 rows;
} Result;

static gboolean
parse_item (Item *item, gchar *text)
{
  *item = (Item){ ITEM_RANGE, OPEN, OPEN, 1 };

  if (g_str_equal (g_strstrip (text), "...")) {
    item->kind = ITEM_ELLIPSIS;
    return TRUE;
  }
  if (g_str_equal (text, "None") || g_str_equal (text, "newaxis")) {
    item->kind = ITEM_NEW_AXIS;
    return TRUE;
  }

  gint64 *fields[] = { &item->start, &item->stop, &item->step };
  g_auto (GStrv) parts = g_strsplit (text, ":", G_N_ELEMENTS (fields));
  guint n_parts = g_strv_length (parts);

  if (n_parts == 1)
    item->kind = ITEM_INDEX;
  for (guint i = 0; i < MIN (n_parts, G_N_ELEMENTS (fields)); i++) {
    if (*g_strstrip (parts[i]) &&
        !g_ascii_string_to_signed (
            parts[i], 10, -G_MAXINT64, G_MAXINT64, fields[i], NULL))
      return FALSE;
  }
  return n_parts > 0 && item->step != 0;
}

GstCudamatSlice *
gst_cudamat_slice_parse (const gchar *text, GError **error)
{
  GstCudamatSlice *slice = g_new0 (GstCudamatSlice, 1);
  gsize length = strlen (text);
  gsize bracket = text[0] == '[' && text[length - 1] == ']';
  g_autofree gchar *inner = g_strndup (text + bracket, length - 2 * bracket);
  g_auto (GStrv) parts = g_strsplit (inner, ",", -1);
  guint ellipses = 0;
  Item item;

  slice->text = g_strdup (text);
  slice->items = g_array_new (FALSE, FALSE, sizeof (Item));

  for (guint i = 0; parts[i]; i++) {
    if (!parse_item (&item, parts[i]) ||
        (item.kind == ITEM_ELLIPSIS && ellipses++ > 0)) {
      GST_CUDAMAT_FAIL (error, SETTINGS,
          "slice=%s: \"%s\" is not an index, start:stop:step with a step other "
          "than 0, None, or the only \"...\"",
          text, parts[i]);
      gst_cudamat_slice_free (slice);
      return NULL;
    }
    slice->n_axes += item.kind == ITEM_RANGE || item.kind == ITEM_INDEX;
    g_array_append_val (slice->items, item);
  }

  if (ellipses == 0) {
    item = (Item){ ITEM_ELLIPSIS, OPEN, OPEN, 1 };
    g_array_append_val (slice->items, item);
  }
  return slice;
}

void
gst_cudamat_slice_free (GstCudamatSlice *slice)
{
  g_free (slice->text);
  g_array_unref (slice->items);
  g_free (slice);
}

static gint64
resolve_bound (gint64 bound, gint64 length, gboolean forward, gboolean is_start)
{
  gint64 low = forward ? 0 : -1, high = length + low;

  if (bound == OPEN)
    return is_start == forward ? low : high;
  if (bound < 0)
    bound += length;
  return CLAMP (bound, low, high);
}

static Pick
pick_range (const Item *item, gint64 length)
{
  gboolean forward = item->step > 0;
  gint64 first = resolve_bound (item->start, length, forward, TRUE);
  gint64 stop = resolve_bound (item->stop, length, forward, FALSE);
  gint64 span = forward ? stop - first : first - stop;

  if (span <= 0)
    return (Pick){ 0, 0, 1 };

  gint64 count = ABS ((span - 1) / item->step) + 1;

  return (Pick){ first, count, count > 1 ? item->step : 1 };
}

/* Returns @item relative to the piece of a stream that begins at @position. */
static Item
shift_range (const Item *item, gint64 position)
{
  Item own = *item;

  own.start = (item->start == OPEN ? 0 : item->start) - position;
  if (own.start < 0)
    own.start = (own.step - -own.start % own.step) % own.step;
  if (own.stop != OPEN)
    own.stop = MAX (own.stop - position, 0);
  return own;
}

static gboolean
suits_stream (const Item *item)
{
  return item->kind != ITEM_INDEX && item->step > 0 &&
      (item->start == OPEN || item->start >= 0) &&
      (item->stop == OPEN || item->stop >= 0);
}

/* Adjusts the timestamp and duration of a piece of a stream to the rows that
 * are picked. */
static void
retime (GstCudamatTensorView *view, const Pick *pick, gint64 step)
{
  if (step == 1 && pick->count == gst_cudamat_shape_rows (&view->shape))
    return;

  GstBuffer *metadata = gst_buffer_make_writable (view->metadata->pdata[0]);

  view->metadata->pdata[0] = metadata;
  if (view->rate > 0 && GST_BUFFER_PTS_IS_VALID (metadata)) {
    gdouble row = GST_SECOND / view->rate;

    GST_BUFFER_PTS (metadata) = gst_cudamat_time_after (
        (gint64) GST_BUFFER_PTS (metadata), pick->first * row);
    GST_BUFFER_DURATION (metadata) =
        gst_cudamat_time_after (0, pick->count * row * step);
  }
  GST_BUFFER_OFFSET (metadata) = GST_BUFFER_OFFSET_NONE;
  GST_BUFFER_OFFSET_END (metadata) = GST_BUFFER_OFFSET_NONE;
}

static gboolean
add_axis (Result *result, gint64 length, gint64 stride,
    const GstCudamatNames *names, GError **error)
{
  GstCudamatStridedLayout *layout = &result->layout;
  gint axis = layout->lengths.rank++;

  if (axis == GST_CUDAMAT_MAX_RANK) {
    return GST_CUDAMAT_FAIL (
        error, LIMIT, "slice gives more than %d axes", GST_CUDAMAT_MAX_RANK);
  }
  layout->lengths.dims[axis] = length;
  layout->strides[axis] = stride;
  result->names[axis] = names;
  return TRUE;
}

static gboolean
pick_index (const GstCudamatSlice *slice, const Item *item,
    const GstCudamatShape *shape, gint axis, Pick *pick, GError **error)
{
  gint64 length = shape->dims[axis];

  *pick = (Pick){ item->start + (item->start < 0 ? length : 0), 1, 1 };
  return (pick->first >= 0 && pick->first < length) ||
      GST_CUDAMAT_FAIL (error, SHAPE,
          "slice=%s: index %" G_GINT64_FORMAT " is outside axis %d of %s",
          slice->text, item->start, axis, GST_CUDAMAT_SHAPE_STR (shape));
}

/* Applies @item to the view's @axis, and adds what is left of it to @result. */
static gboolean
take_axis (const GstCudamatSlice *slice, const Item *item, gint axis,
    GstCudamatTensorView *view, gint64 *position, Result *result,
    GError **error)
{
  gint64 length = view->shape.dims[axis], stride = view->layout.strides[axis];
  Pick pick;

  if (position && axis == 0) {
    if (!suits_stream (item)) {
      return GST_CUDAMAT_FAIL (error, SETTINGS,
          "slice=%s: the first axis of audio or bytes runs through the whole "
          "stream, and takes only start:stop:step with nothing negative",
          slice->text);
    }

    Item own = shift_range (item, *position);

    pick = pick_range (&own, length);
    retime (view, &pick, item->step);
    *position += length;
    view->shape.dims[0] = pick.count;
    view->rate /= item->step;
  } else if (item->kind != ITEM_INDEX) {
    pick = pick_range (item, length);
  } else if (!pick_index (slice, item, &view->shape, axis, &pick, error)) {
    return FALSE;
  }

  if (axis == 0 && !position) {
    gst_cudamat_tensor_view_pick_rows (view, pick.first, pick.count, pick.step);
    result->rows = pick.count;
  }
  view->start +=
      pick.first * stride * (gint64) gst_cudamat_dtype_size (view->stored);
  return item->kind == ITEM_INDEX ||
      add_axis (result, pick.count, stride * pick.step,
          gst_cudamat_axis_names_slice (
              view->names[axis], pick.first, pick.count, pick.step),
          error);
}

gboolean
gst_cudamat_slice_apply (const GstCudamatSlice *slice,
    GstCudamatTensorView *view, gint64 *position, GError **error)
{
  gint unnamed = view->shape.rank - slice->n_axes, axis = 0;
  Result result = { .rows = 1 };

  if (unnamed < 0) {
    return GST_CUDAMAT_FAIL (error, SHAPE,
        "slice=%s has %d axes, but the input, %s, has %d", slice->text,
        slice->n_axes, GST_CUDAMAT_SHAPE_STR (&view->shape), view->shape.rank);
  }

  for (guint i = 0; i < slice->items->len; i++) {
    const Item *item = &g_array_index (slice->items, Item, i);

    for (gint n = item->kind == ITEM_ELLIPSIS ? unnamed : 1; n > 0; n--) {
      if (item->kind == ITEM_NEW_AXIS ? !add_axis (&result, 1, 0, NULL, error)
                                      : !take_axis (slice, item, axis++, view,
                                            position, &result, error))
        return FALSE;
    }
  }

  view->layout = result.layout;
  memcpy (view->names, result.names, sizeof view->names);
  gst_cudamat_tensor_view_set_shape (view, &result.layout.lengths);
  gst_cudamat_tensor_view_regroup_rows (view, result.rows);
  return TRUE;
}

gboolean
gst_cudamat_slice_adds_axis (const GstCudamatSlice *slice)
{
  for (guint i = 0; i < slice->items->len; i++) {
    if (g_array_index (slice->items, Item, i).kind == ITEM_NEW_AXIS)
      return TRUE;
  }
  return FALSE;
}
