/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tests/check/counter.h"

#include <gst/base/base.h>

#include "elements/common.h"
#include "elements/tensor/buffer.h"

/* Small multiples of the values are exact in float32. */
#define VALUE_MASK 0xffff

/* Each property is an int, and its id the offset of its field. */
static void
set_field (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  G_STRUCT_MEMBER (gint, object, id) = g_value_get_int (value);
}

static void
add_field (gpointer klass, guint offset, const gchar *name, gint initial)
{
  G_OBJECT_CLASS (klass)->set_property = set_field;
  g_object_class_install_property (klass, offset,
      g_param_spec_int (name, NULL, NULL, G_MININT, G_MAXINT, initial,
          G_PARAM_WRITABLE | G_PARAM_CONSTRUCT | G_PARAM_STATIC_STRINGS));
}

static void
describe (gpointer klass, const gchar *pad, GstPadDirection direction)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (GST_CUDAMAT_CAPS);

  GST_MINI_OBJECT_FLAG_SET (caps, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  gst_element_class_add_pad_template (
      klass, gst_pad_template_new (pad, direction, GST_PAD_ALWAYS, caps));
  gst_element_class_set_static_metadata (
      klass, "Counter", "Debug", "Numbered tensors", GST_CUDAMAT_AUTHOR);
}

static gfloat
value_at (guint index, guint place)
{
  return (gfloat) (gint) ((index * 3 + place) & VALUE_MASK);
}

G_DECLARE_FINAL_TYPE (CountSrc, count_src, COUNT, SRC, GstPushSrc)

struct _CountSrc
{
  GstPushSrc parent;
  gint count, rows;
  guint next;
  /* The buffers come from the pool that downstream offers. */
  gint pooled;
};

G_DEFINE_TYPE (CountSrc, count_src, GST_TYPE_PUSH_SRC)

static gboolean
count_src_start (GstBaseSrc *src)
{
  gst_base_src_set_blocksize (
      src, COUNT_SRC (src)->rows * COUNTER_COLUMNS * sizeof (gfloat));
  return TRUE;
}

static GstCaps *
count_src_get_caps (GstBaseSrc *src, GstCaps *filter)
{
  GstCudamatShape shape = { 2, { COUNT_SRC (src)->rows, COUNTER_COLUMNS } };
  GstCudamatInfo info;

  gst_cudamat_info_init (&info, GST_CUDAMAT_FLOAT32, &shape, NULL);
  return gst_cudamat_info_to_caps (&info);
}

static gboolean
count_src_decide_allocation (GstBaseSrc *src, GstQuery *query)
{
  if (COUNT_SRC (src)->pooled) {
    return GST_BASE_SRC_CLASS (count_src_parent_class)
        ->decide_allocation (src, query);
  }
  while (gst_query_get_n_allocation_pools (query) > 0)
    gst_query_remove_nth_allocation_pool (query, 0);
  while (gst_query_get_n_allocation_params (query) > 0)
    gst_query_remove_nth_allocation_param (query, 0);
  return TRUE;
}

static gboolean
count_src_is_seekable (GstBaseSrc *src)
{
  return TRUE;
}

static gboolean
count_src_do_seek (GstBaseSrc *src, GstSegment *segment)
{
  segment->time = segment->start;
  COUNT_SRC (src)->next = segment->start / GST_MSECOND;
  return TRUE;
}

static GstFlowReturn
count_src_fill (GstPushSrc *src, GstBuffer *buffer)
{
  CountSrc *self = COUNT_SRC (src);
  guint index = self->next++;
  GstMapInfo map;

  if (index >= (guint) self->count)
    return GST_FLOW_EOS;
  if (!gst_buffer_map (buffer, &map, GST_MAP_WRITE))
    return GST_FLOW_ERROR;

  for (guint i = 0, n = map.size / sizeof (gfloat); i < n; i++)
    ((gfloat *) map.data)[i] = value_at (index, i);
  gst_buffer_unmap (buffer, &map);
  GST_BUFFER_PTS (buffer) = index * GST_MSECOND;
  GST_BUFFER_DURATION (buffer) = GST_MSECOND;
  return GST_FLOW_OK;
}

static void
count_src_class_init (CountSrcClass *klass)
{
  GstBaseSrcClass *src_class = GST_BASE_SRC_CLASS (klass);

  src_class->start = count_src_start;
  src_class->get_caps = count_src_get_caps;
  src_class->decide_allocation = count_src_decide_allocation;
  src_class->is_seekable = count_src_is_seekable;
  src_class->do_seek = count_src_do_seek;
  GST_PUSH_SRC_CLASS (klass)->fill = count_src_fill;
  add_field (klass, offsetof (CountSrc, count), "count", G_MAXINT);
  add_field (klass, offsetof (CountSrc, rows), "rows", 2);
  add_field (klass, offsetof (CountSrc, pooled), "pooled", FALSE);
  describe (klass, "src", GST_PAD_SRC);
}

static void
count_src_init (CountSrc *self)
{
  gst_base_src_set_format (GST_BASE_SRC (self), GST_FORMAT_TIME);
}

G_DECLARE_FINAL_TYPE (CountSink, count_sink, COUNT, SINK, GstBaseSink)

struct _CountSink
{
  GstBaseSink parent;
  gint scale, offset, spread, delay;
  gint first, received; /* atomic */
};

G_DEFINE_TYPE (CountSink, count_sink, GST_TYPE_BASE_SINK)

static gboolean
count_sink_event (GstBaseSink *sink, GstEvent *event)
{
  if (GST_EVENT_TYPE (event) == GST_EVENT_SEGMENT ||
      GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_STOP)
    g_atomic_int_set (&COUNT_SINK (sink)->received, 0);
  return GST_BASE_SINK_CLASS (count_sink_parent_class)->event (sink, event);
}

static gboolean
check_values (const CountSink *self, guint index, const GstMapInfo *map)
{
  const gfloat *values = (const gfloat *) map->data;
  gfloat scale = (gfloat) self->scale;
  gfloat offset = values[0] - scale * value_at (index, 0);
  guint wrong = 0;

  for (guint i = 0, n = map->size / sizeof (gfloat); i < n; i++)
    wrong += values[i] != scale * value_at (index, i) + offset;
  return wrong == 0 && offset >= (gfloat) self->offset &&
      offset <= (gfloat) (self->offset + self->spread);
}

static GstFlowReturn
count_sink_render (GstBaseSink *sink, GstBuffer *buffer)
{
  CountSink *self = COUNT_SINK (sink);
  gint index = (gint) (GST_BUFFER_PTS (buffer) / GST_MSECOND);
  gint received = g_atomic_int_get (&self->received);
  g_autoptr (GError) error = NULL;
  GstMapInfo map;

  if (self->delay > 0)
    g_usleep (self->delay);
  if (received == 0)
    g_atomic_int_set (&self->first, index);

  gint due = g_atomic_int_get (&self->first) + received;

  if (index != due) {
    GST_CUDAMAT_FAIL (&error, FORMAT, "buffer %d came for %d", index, due);
  } else if (gst_cudamat_buffer_map (buffer, &map, &error)) {
    if (!check_values (self, index, &map))
      GST_CUDAMAT_FAIL (&error, FORMAT, "buffer %d has wrong values", index);
    gst_buffer_unmap (buffer, &map);
  }
  if (error)
    return gst_cudamat_post_error (self, error);

  g_atomic_int_inc (&self->received);
  return GST_FLOW_OK;
}

static void
count_sink_class_init (CountSinkClass *klass)
{
  GST_BASE_SINK_CLASS (klass)->event = count_sink_event;
  GST_BASE_SINK_CLASS (klass)->render = count_sink_render;
  add_field (klass, offsetof (CountSink, scale), "scale", 1);
  add_field (klass, offsetof (CountSink, offset), "offset", 0);
  add_field (klass, offsetof (CountSink, spread), "spread", 0);
  add_field (klass, offsetof (CountSink, delay), "delay", 0);
  describe (klass, "sink", GST_PAD_SINK);
}

static void
count_sink_init (CountSink *self)
{
  gst_base_sink_set_sync (GST_BASE_SINK (self), FALSE);
  gst_base_sink_set_last_sample_enabled (GST_BASE_SINK (self), FALSE);
}

void
counter_register (void)
{
  static gsize done;

  if (g_once_init_enter (&done)) {
    gst_element_register (
        NULL, "countsrc", GST_RANK_NONE, count_src_get_type ());
    gst_element_register (
        NULL, "countsink", GST_RANK_NONE, count_sink_get_type ());
    g_once_init_leave (&done, TRUE);
  }
}

gint
counter_received (GstElement *sink)
{
  return g_atomic_int_get (&COUNT_SINK (sink)->received);
}

gint
counter_first (GstElement *sink)
{
  return g_atomic_int_get (&COUNT_SINK (sink)->first);
}
