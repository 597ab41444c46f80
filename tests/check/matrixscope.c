/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* matrixscope as a stream, and its pictures at sizes and values that are odd.
 */

#include "tests/check/suite.h"

#include <gst/check/gstharness.h>
#include <math.h>

#include "elements/scope/picture.h"
#include "elements/tensor/info.h"

#define CAPS(dimensions) \
  GST_CUDAMAT_CAPS ", types = float64, dimensions = (string) " dimensions
#define VIDEO(size) "video/x-raw, format = RGBx, " size

static GstBuffer *
draw (GstHarness *harness, const gdouble *values, gsize count)
{
  GstBuffer *tensor = count > 0
      ? gst_buffer_new_memdup (values, count * sizeof *values)
      : gst_buffer_new ();

  GST_BUFFER_PTS (tensor) = 3 * GST_SECOND;
  GST_BUFFER_DURATION (tensor) = GST_SECOND;
  assert_equals_int (gst_harness_push (harness, tensor), GST_FLOW_OK);
  return gst_harness_pull (harness);
}

static gboolean
same (GstBuffer *a, GstBuffer *b)
{
  GstMapInfo map;

  fail_unless (gst_buffer_map (a, &map, GST_MAP_READ));

  gboolean equal = gst_buffer_memcmp (b, 0, map.data, map.size) == 0;

  gst_buffer_unmap (a, &map);
  return equal;
}

GST_START_TEST (test_frames_keep_their_times_and_caps)
{
  GstHarness *harness = gst_harness_new ("matrixscope");
  const gdouble values[] = { 1, 2, 3, 4 };
  g_autoptr (GstCaps) expected = gst_caps_from_string (
      VIDEO ("width = 800, height = 450, framerate = 25/1"));

  gst_harness_set_src_caps_str (harness, CAPS ("2:2") ", rate = 50");
  gst_buffer_unref (draw (harness, values, 4));
  gst_harness_set_src_caps_str (harness, CAPS ("2:1") ", rate = 50");

  g_autoptr (GstBuffer) frame = draw (harness, values, 2);
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (harness->sinkpad);

  fail_unless (gst_caps_is_equal (caps, expected));
  assert_equals_uint64 (GST_BUFFER_PTS (frame), 3 * GST_SECOND);
  assert_equals_uint64 (GST_BUFFER_DURATION (frame), GST_SECOND);

  gst_harness_set_sink_caps_str (harness, VIDEO ("width = 30, height = 20"));

  g_autoptr (GstBuffer) small = draw (harness, values, 2);

  assert_equals_int (gst_buffer_get_size (small), 30 * 20 * 4);
  gst_harness_teardown (harness);
}
GST_END_TEST;

GST_START_TEST (test_a_flush_clears_the_waterfall)
{
  GstHarness *harness = gst_harness_new_parse ("matrixscope style=waterfall");
  const gdouble values[] = { 1, 2, 3, 4 };
  GstSegment segment;

  gst_harness_set_src_caps_str (harness, CAPS ("2:1"));

  g_autoptr (GstBuffer) alone = draw (harness, values, 2);
  gst_buffer_unref (draw (harness, values + 2, 2));
  g_autoptr (GstBuffer) third = draw (harness, values, 2);

  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_harness_push_event (harness, gst_event_new_flush_start ());
  gst_harness_push_event (harness, gst_event_new_flush_stop (TRUE));
  gst_harness_push_event (harness, gst_event_new_segment (&segment));

  g_autoptr (GstBuffer) fresh = draw (harness, values, 2);

  fail_if (same (alone, third));
  fail_unless (same (alone, fresh));
  gst_harness_teardown (harness);
}
GST_END_TEST;

GST_START_TEST (test_empty_tensors_give_an_empty_plot)
{
  GstHarness *harness = gst_harness_new ("matrixscope");

  gst_harness_set_src_caps_str (harness, CAPS ("0:1000000000000"));
  g_autoptr (GstBuffer) narrow = draw (harness, NULL, 0);
  gst_harness_set_src_caps_str (harness, CAPS ("1000000000000:0"));
  g_autoptr (GstBuffer) flat = draw (harness, NULL, 0);

  fail_unless (same (narrow, flat));
  gst_harness_teardown (harness);
}
GST_END_TEST;

/* Every pixel is painted, and none outside the picture. */
static void
check_picture (gint width, gint height, const gdouble *values)
{
  gsize count = (gsize) width * height, guard = 4 * (gsize) width;
  g_autofree guint32 *pixels = g_new0 (guint32, count + 2 * guard);
  GstCudamatCanvas canvas = { pixels + guard, width, height };
  GstCudamatBox plot = gst_cudamat_picture_plot (width, height);
  GstCudamatGrid grid = { NULL };
  gsize wrong = 0;

  fail_unless (plot.width > 0 && plot.height > 0);
  fail_unless (
      gst_cudamat_grid_prepare (&grid, plot.height, plot.width, 2, NULL));
  gst_cudamat_grid_append (
      &grid, (const guint8 *) values, GST_CUDAMAT_FLOAT64, 1);
  gst_cudamat_picture_draw (&canvas, &grid, FALSE, NAN, NAN);
  gst_cudamat_grid_clear (&grid);

  for (gsize i = 0; i < count + 2 * guard; i++)
    wrong += (pixels[i] != 0) != (i >= guard && i < guard + count);
  assert_equals_int (wrong, 0);
}

GST_START_TEST (test_any_size_and_any_range)
{
  static const gint sizes[] = { 1, 2, 15, 16, 19, 23, 47, 56, 64, 333 };
  static const gdouble ranges[][2] = { { -1, 1 }, { 0, 0 }, { NAN, INFINITY },
    { -G_MAXDOUBLE, G_MAXDOUBLE }, { G_MAXDOUBLE, G_MAXDOUBLE }, { 0, 5e-324 },
    { 5e-324, 2e-323 }, { 1, 1 + 0x1p-52 } };

  for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++) {
    for (gsize j = 0; j < G_N_ELEMENTS (sizes); j++) {
      for (gsize k = 0; k < G_N_ELEMENTS (ranges); k++)
        check_picture (sizes[i], sizes[j], ranges[k]);
    }
  }
}
GST_END_TEST;

SUITE (matrixscope, ON_HOST, TEST (test_frames_keep_their_times_and_caps),
    TEST (test_a_flush_clears_the_waterfall),
    TEST (test_empty_tensors_give_an_empty_plot),
    TEST (test_any_size_and_any_range));
