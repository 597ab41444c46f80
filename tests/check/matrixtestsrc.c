/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* matrixtestsrc as a stream: times, seeks, latency and allocation. */

#include "tests/check/suite.h"

#include <gst/app/gstappsink.h>
#include <gst/check/gstharness.h>

static GstElement *pipeline;
static GstAppSink *sink;

static void
prepare (const gchar *properties)
{
  g_autofree gchar *line = g_strdup_printf (
      "matrixtestsrc %s ! appsink name=sink sync=false max-buffers=1",
      properties);

  pipeline = gst_object_ref_sink (gst_parse_launch (line, NULL));
  sink = GST_APP_SINK (gst_bin_get_by_name (GST_BIN (pipeline), "sink"));
}

static void
play (void)
{
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  assert_equals_int (
      gst_element_get_state (pipeline, NULL, NULL, GST_CLOCK_TIME_NONE),
      GST_STATE_CHANGE_SUCCESS);
}

static void
finish (void)
{
  gst_element_set_state (pipeline, GST_STATE_NULL);
  gst_object_unref (sink);
  gst_object_unref (pipeline);
}

/* NULL at EOS. */
static GstBuffer *
pull (void)
{
  g_autoptr (GstSample) sample = gst_app_sink_pull_sample (sink);

  return sample ? gst_buffer_ref (gst_sample_get_buffer (sample)) : NULL;
}

static gboolean
seek (gdouble rate, GstClockTime time)
{
  return gst_element_seek (pipeline, rate, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
      GST_SEEK_TYPE_SET, (gint64) time, GST_SEEK_TYPE_NONE, 0);
}

/* The first bytes of the next buffer, which must have this number. */
static guint64
pull_numbered (guint64 number)
{
  g_autoptr (GstBuffer) buffer = pull ();
  guint64 bytes = 0;

  assert_equals_uint64 (GST_BUFFER_OFFSET (buffer), number);
  gst_buffer_extract (buffer, 0, &bytes, sizeof bytes);
  return bytes;
}

GST_START_TEST (test_the_rate_gives_times_without_drift)
{
  GstClockTime end = 0;
  gint64 duration;

  prepare ("shape=2x5 rate=6 num-buffers=30");
  play ();
  fail_unless (
      gst_element_query_duration (pipeline, GST_FORMAT_TIME, &duration));
  for (GstBuffer *buffer; (buffer = pull ()); gst_buffer_unref (buffer)) {
    assert_equals_uint64 (GST_BUFFER_PTS (buffer), end);
    end += GST_BUFFER_DURATION (buffer);
  }
  assert_equals_uint64 (end, 10 * GST_SECOND);
  assert_equals_uint64 (duration, end);
  finish ();
}
GST_END_TEST;

GST_START_TEST (test_a_seek_and_a_second_play_give_the_same_data)
{
  guint64 data[3];

  prepare ("shape=1x5 rate=3 num-buffers=3");
  play ();
  for (guint i = 0; i < 3; i++)
    data[i] = pull_numbered (i);
  fail_if (pull ());
  fail_if (data[0] == data[1] || data[1] == data[2]);

  fail_unless (seek (1, GST_SECOND / 3));
  assert_equals_uint64 (pull_numbered (1), data[1]);
  assert_equals_uint64 (pull_numbered (2), data[2]);
  fail_if (pull ());

  gst_element_set_state (pipeline, GST_STATE_NULL);
  play ();
  assert_equals_uint64 (pull_numbered (0), data[0]);
  finish ();
}
GST_END_TEST;

GST_START_TEST (test_a_refused_seek_leaves_the_stream_running)
{
  prepare ("num-buffers=5");
  play ();
  pull_numbered (0);
  fail_if (seek (1, GST_SECOND));
  fail_if (seek (-1, 0));
  pull_numbered (1);
  fail_unless (seek (1, 0));
  pull_numbered (0);
  finish ();
}
GST_END_TEST;

GST_START_TEST (test_a_live_source_waits_for_the_clock)
{
  GstHarness *harness = gst_harness_new ("matrixtestsrc");

  g_object_set (
      harness->element, "shape", "10x2", "rate", 100.0, "is-live", TRUE, NULL);
  gst_harness_use_testclock (harness);
  gst_harness_play (harness);
  assert_equals_uint64 (gst_harness_query_latency (harness), 100 * GST_MSECOND);

  for (guint i = 0; i < 3; i++) {
    fail_unless (gst_harness_wait_for_clock_id_waits (harness, 1, 20));
    assert_equals_int (gst_harness_buffers_received (harness), i);
    fail_unless (gst_harness_crank_single_clock_wait (harness));

    g_autoptr (GstBuffer) buffer = gst_harness_pull (harness);

    assert_equals_uint64 (GST_BUFFER_PTS (buffer), i * 100 * GST_MSECOND);
  }
  gst_harness_teardown (harness);
}
GST_END_TEST;

static GstPadProbeReturn
offer_pool (GstPad *pad, GstPadProbeInfo *info, gpointer pool)
{
  if (GST_QUERY_TYPE (info->data) != GST_QUERY_ALLOCATION)
    return GST_PAD_PROBE_OK;

  gst_query_add_allocation_pool (info->data, pool, 1, 0, 0);
  return GST_PAD_PROBE_HANDLED;
}

GST_START_TEST (test_it_uses_the_offered_pool)
{
  g_autoptr (GstBufferPool) pool = gst_buffer_pool_new ();

  prepare ("shape=3x5");
  gst_pad_add_probe (GST_BASE_SINK_PAD (sink),
      GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, offer_pool, pool, NULL);
  play ();

  g_autoptr (GstBuffer) buffer = pull ();

  fail_unless (buffer->pool == pool);
  assert_equals_int (gst_buffer_get_size (buffer), 60);
  finish ();
}
GST_END_TEST;

SUITE (matrixtestsrc, ON_HOST, TEST (test_the_rate_gives_times_without_drift),
    TEST (test_a_seek_and_a_second_play_give_the_same_data),
    TEST (test_a_refused_seek_leaves_the_stream_running),
    TEST (test_a_live_source_waits_for_the_clock),
    TEST (test_it_uses_the_offered_pool));
