/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tests/check/converter.h"

GstHarness *
converter_new (const gchar *settings, const gchar *caps)
{
  g_autofree gchar *line =
      g_strdup_printf ("matrixconvert device=%s %s", suite_device (), settings);
  g_autoptr (GstElement) element =
      gst_object_ref_sink (gst_parse_launch (line, NULL));
  g_autoptr (GstBus) bus = gst_bus_new ();

  gst_element_set_bus (element, bus);

  GstHarness *h = gst_harness_new_with_element (element, "sink", "src");

  gst_harness_set_src_caps_str (h, caps);
  return h;
}

void
converter_free (GstHarness *h)
{
  /* Its messages would keep the element alive. */
  gst_bus_set_flushing (GST_ELEMENT_BUS (h->element), TRUE);
  gst_harness_teardown (h);
}

GstBuffer *
converter_ramp (guint first, gsize size)
{
  guint8 *data = g_malloc (size);

  for (gsize i = 0; i < size; i++)
    data[i] = first + i;

  GstBuffer *buffer = gst_buffer_new_wrapped (data, size);

  GST_BUFFER_PTS (buffer) = first * GST_MSECOND;
  GST_BUFFER_DURATION (buffer) = size * GST_MSECOND;
  return buffer;
}

void
converter_push (GstHarness *h, GstBuffer *buffer)
{
  ck_assert_int_eq (gst_harness_push (h, buffer), GST_FLOW_OK);
}

void
converter_expect (GstHarness *h, const guint8 *bytes, gsize size)
{
  g_autoptr (GstBuffer) buffer = gst_harness_try_pull (h);

  fail_unless (buffer != NULL);
  gst_check_buffer_data (buffer, bytes, size);
}

void
converter_expect_message (
    GstHarness *h, GstMessageType type, const gchar *words)
{
  GstBus *bus = GST_ELEMENT_BUS (h->element);
  g_autoptr (GstMessage) message = gst_bus_pop_filtered (bus, type);
  g_autoptr (GError) error = NULL;

  fail_unless (message != NULL, "no message has \"%s\"", words);
  gst_structure_get (gst_message_get_structure (message), "gerror",
      G_TYPE_ERROR, &error, NULL);
  fail_unless (strstr (error->message, words), "%s", error->message);
  fail_if (gst_bus_pop_filtered (bus, type));
}

guint64
converter_stat (GstHarness *h, const gchar *name)
{
  g_autoptr (GstStructure) stats = NULL;
  guint64 value = 0;

  g_object_get (h->element, "stats", &stats, NULL);
  fail_unless (gst_structure_get_uint64 (stats, name, &value));
  return value;
}

GstBuffer *
converter_with_rows (
    GstBuffer *buffer, GstVideoFormat format, gsize offset, gint stride)
{
  gsize offsets[GST_VIDEO_MAX_PLANES] = { offset };
  gint strides[GST_VIDEO_MAX_PLANES] = { stride };

  gst_buffer_add_video_meta_full (buffer, 0, format, 2, 2, 1, offsets, strides);
  return buffer;
}
