/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* When matrixsink gives its file its name, as an application sees it. */

#include "tests/check/suite.h"

#include <glib/gstdio.h>
#include <gst/check/gstharness.h>

#include "elements/tensor/info.h"
#include "elements/tensor/rows.h"

#define OLD "old\n"
#define CAPS GST_CUDAMAT_CAPS ", dimensions = (string) 1:1, types = uint8"

static struct
{
  gchar *folder, *path, *part;
  GstElement *pipeline, *sink;
  GstBus *bus;
  GstPad *pad;
} job;

static void
set_up (const gchar *old)
{
  job.folder = g_dir_make_tmp (NULL, NULL);
  job.path = g_build_filename (job.folder, "out.csv", NULL);
  job.part = g_strconcat (job.path, ".part", NULL);
  if (old)
    fail_unless (g_file_set_contents (job.path, old, -1, NULL));

  job.pipeline = gst_object_ref_sink (gst_pipeline_new (NULL));
  job.bus = gst_element_get_bus (job.pipeline);
  job.sink =
      gst_element_factory_make_full ("matrixsink", "location", job.path, NULL);
  job.pad = gst_element_get_static_pad (job.sink, "sink");
  gst_bin_add (GST_BIN (job.pipeline), job.sink);
}

static void
tear_down (void)
{
  gst_element_set_state (job.pipeline, GST_STATE_NULL);
  gst_object_unref (job.pad);
  gst_object_unref (job.bus);
  gst_object_unref (job.pipeline);
  g_remove (job.path);
  g_remove (job.part);
  assert_equals_int (g_rmdir (job.folder), 0);
  g_free (job.part);
  g_free (job.path);
  g_free (job.folder);
}

static void
send_segment (void)
{
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_pad_send_event (job.pad, gst_event_new_segment (&segment));
}

static void
play (void)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (CAPS);

  assert_equals_int (gst_element_set_state (job.pipeline, GST_STATE_PLAYING),
      GST_STATE_CHANGE_SUCCESS);
  gst_pad_send_event (job.pad, gst_event_new_stream_start ("test"));
  gst_pad_send_event (job.pad, gst_event_new_caps (caps));
  send_segment ();
}

static void
stop (void)
{
  gst_element_set_state (job.pipeline, GST_STATE_READY);
}

static GstFlowReturn
send_row (guint8 value)
{
  return gst_pad_chain (job.pad, gst_buffer_new_memdup (&value, 1));
}

static void
send_eos (void)
{
  gst_pad_send_event (job.pad, gst_event_new_eos ());
}

static void
flush (void)
{
  gst_pad_send_event (job.pad, gst_event_new_flush_start ());
  gst_pad_send_event (job.pad, gst_event_new_flush_stop (TRUE));
  send_segment ();
}

/* As another element of the pipeline would. */
static void
post_error (void)
{
  GstElement *other = gst_element_factory_make ("identity", NULL);

  gst_bin_add (GST_BIN (job.pipeline), other);
  GST_ELEMENT_ERROR (other, STREAM, FAILED, ("elsewhere"), (NULL));
}

static gboolean
holds (const gchar *path, const gchar *expected)
{
  g_autofree gchar *text = NULL;

  g_file_get_contents (path, &text, NULL, NULL);
  return g_strcmp0 (text, expected) == 0;
}

static gboolean
posted (GstMessageType type)
{
  g_autoptr (GstMessage) message = gst_bus_pop_filtered (job.bus, type);

  return message != NULL;
}

GST_START_TEST (test_the_file_is_there_at_eos_and_it_plays_twice)
{
  set_up (OLD);
  play ();
  send_row (1);
  fail_unless (holds (job.path, OLD));
  send_eos ();
  fail_unless (posted (GST_MESSAGE_EOS));
  fail_unless (holds (job.path, "1\n") && holds (job.part, NULL));

  stop ();
  play ();
  send_row (2);
  send_row (3);
  stop ();
  fail_unless (holds (job.path, "2\n3\n") && holds (job.part, NULL));
  tear_down ();
}
GST_END_TEST;

GST_START_TEST (test_an_error_after_eos_brings_the_old_file_back)
{
  static const gchar *const olds[] = { OLD, NULL };

  for (gsize i = 0; i < G_N_ELEMENTS (olds); i++) {
    set_up (olds[i]);
    play ();
    send_row (1);
    send_eos ();
    post_error ();
    fail_unless (holds (job.path, olds[i]));
    stop ();
    fail_unless (holds (job.path, olds[i]));
    tear_down ();
  }
}
GST_END_TEST;

GST_START_TEST (test_a_failed_run_does_not_spoil_the_next)
{
  set_up (OLD);
  play ();
  send_row (1);
  post_error ();
  stop ();
  fail_unless (holds (job.path, OLD) && holds (job.part, "1\n"));

  play ();
  send_row (2);
  send_eos ();
  fail_unless (holds (job.path, "2\n") && holds (job.part, NULL));
  tear_down ();
}
GST_END_TEST;

static GstBusSyncReply
drop_all (GstBus *bus, GstMessage *message, gpointer count)
{
  g_atomic_int_inc ((gint *) count);
  gst_message_unref (message);
  return GST_BUS_DROP;
}

GST_START_TEST (test_the_application_keeps_its_sync_handler)
{
  for (gint fails = 0; fails < 2; fails++) {
    gint count = 0;

    set_up (OLD);
    gst_bus_set_sync_handler (job.bus, drop_all, &count, NULL);
    play ();
    send_row (1);
    if (fails)
      post_error ();
    count = 0;
    send_eos ();
    fail_unless (count > 0);
    fail_unless (holds (job.path, fails ? OLD : "1\n"));
    stop ();
    fail_unless (holds (job.path, fails ? OLD : "1\n"));
    tear_down ();
  }
}
GST_END_TEST;

static void
fail_once_the_sink_has_stopped (GstBus *bus, GstMessage *message)
{
  GstState old, state;

  gst_message_parse_state_changed (message, &old, &state, NULL);
  if (GST_MESSAGE_SRC (message) == GST_OBJECT (job.sink) &&
      old == GST_STATE_PAUSED && state == GST_STATE_READY)
    post_error ();
}

/* As when the application stops the pipeline sooner than the failing thread
 * gets to tell the sink. */
GST_START_TEST (test_an_error_counts_until_the_pipeline_has_stopped)
{
  set_up (OLD);
  play ();
  send_row (1);
  g_signal_connect (job.bus, "sync-message::state-changed",
      G_CALLBACK (fail_once_the_sink_has_stopped), NULL);
  stop ();
  fail_unless (holds (job.path, OLD) && holds (job.part, "1\n"));
  tear_down ();

  set_up (OLD);
  play ();
  send_row (1);
  stop ();
  post_error ();
  fail_unless (holds (job.path, "1\n") && holds (job.part, NULL));
  tear_down ();
}
GST_END_TEST;

GST_START_TEST (test_a_late_error_leaves_no_empty_part_file)
{
  static const gchar *const olds[] = { OLD, NULL };

  for (gsize i = 0; i < G_N_ELEMENTS (olds); i++) {
    set_up (olds[i]);
    play ();
    g_signal_connect (job.bus, "sync-message::state-changed",
        G_CALLBACK (fail_once_the_sink_has_stopped), NULL);
    stop ();
    fail_unless (holds (job.path, olds[i]) && holds (job.part, NULL));
    tear_down ();
  }
}
GST_END_TEST;

GST_START_TEST (test_a_pipeline_that_never_plays_writes_nothing)
{
  set_up (OLD);
  gst_element_set_state (job.pipeline, GST_STATE_PAUSED);
  stop ();
  fail_unless (holds (job.path, OLD) && holds (job.part, NULL));
  fail_if (posted (GST_MESSAGE_WARNING));
  tear_down ();
}
GST_END_TEST;

GST_START_TEST (test_a_flush_starts_the_file_over)
{
  set_up (OLD);
  play ();
  send_row (1);
  flush ();
  send_row (2);
  send_eos ();
  fail_unless (holds (job.path, "2\n"));

  flush ();
  send_row (3);
  fail_unless (holds (job.path, "2\n"));
  send_eos ();
  fail_unless (holds (job.path, "3\n"));

  flush ();
  stop ();
  fail_unless (holds (job.path, "3\n") && holds (job.part, NULL));
  tear_down ();
}
GST_END_TEST;

GST_START_TEST (test_data_after_eos_is_refused)
{
  set_up (OLD);
  play ();
  send_row (1);
  send_eos ();
  gst_pad_send_event (job.pad, gst_event_new_stream_start ("second"));
  send_segment ();
  fail_if (send_row (2) == GST_FLOW_OK);
  tear_down ();
}
GST_END_TEST;

GST_START_TEST (test_a_failed_rename_comes_before_eos)
{
  set_up (NULL);
  play ();
  send_row (1);
  g_mkdir (job.path, 0700);
  send_eos ();

  g_autoptr (GstMessage) message =
      gst_bus_pop_filtered (job.bus, GST_MESSAGE_ERROR | GST_MESSAGE_EOS);

  assert_equals_int (GST_MESSAGE_TYPE (message), GST_MESSAGE_ERROR);
  fail_unless (holds (job.part, "1\n"));
  tear_down ();
}
GST_END_TEST;

GST_START_TEST (test_it_works_outside_a_pipeline)
{
  GstHarness *harness;

  set_up (OLD);
  gst_object_ref (job.sink);
  gst_bin_remove (GST_BIN (job.pipeline), job.sink);
  harness = gst_harness_new_with_element (job.sink, "sink", NULL);
  gst_harness_set_src_caps_str (harness, CAPS);
  send_row (1);
  send_eos ();
  fail_unless (holds (job.path, "1\n"));
  gst_harness_teardown (harness);
  gst_object_unref (job.sink);
  fail_unless (holds (job.path, "1\n"));
  tear_down ();
}
GST_END_TEST;

/* Sends a row with a time of its own, and with @id unless that is NULL. */
static GstFlowReturn
send_record (gint64 time, const gchar *id)
{
  GstBuffer *buffer = gst_buffer_new_memdup ("\7", 1);
  GstCudamatRows rows = { NULL };

  gst_cudamat_rows_add_time (&rows, time);
  if (id)
    gst_cudamat_rows_add_id (&rows, id);
  gst_cudamat_buffer_take_rows (buffer, &rows);
  return gst_pad_chain (job.pad, buffer);
}

GST_START_TEST (test_times_lose_no_digit)
{
  set_up (NULL);
  g_object_set (job.sink, "header", TRUE, "time", TRUE, NULL);
  play ();
  send_record (-G_MAXINT64, "a");
  send_record (-1, "");
  send_record (1700000000010000000, "=b");
  send_record (G_MAXINT64, "c\"");
  assert_equals_int (send_record (G_MAXINT64, NULL), GST_FLOW_ERROR);
  stop ();
  fail_unless (holds (job.part,
      "time,id,column0\n"
      "-9223372036.854775807,a,7\n"
      "-0.000000001,\"\",7\n"
      "1700000000.01,\"'=b\",7\n"
      "9223372036.854775807,\"c\"\"\",7\n"));
  tear_down ();
}
GST_END_TEST;

GST_START_TEST (test_a_large_buffer_is_posted_as_it_is)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (
      GST_CUDAMAT_CAPS ", dimensions = (string) 2000:1000, types = uint8");
  g_autoptr (GstBuffer) buffer =
      gst_buffer_new_wrapped (g_malloc0 (2000000), 2000000);

  set_up (NULL);
  g_object_set (job.sink, "location", NULL, "post-messages", TRUE, NULL);
  play ();
  gst_pad_send_event (job.pad, gst_event_new_caps (caps));
  gst_pad_chain (job.pad, gst_buffer_ref (buffer));

  g_autoptr (GstMessage) message =
      gst_bus_pop_filtered (job.bus, GST_MESSAGE_ELEMENT);
  const GstStructure *s = gst_message_get_structure (message);

  fail_if (gst_structure_has_field (s, "values"));
  fail_unless (
      gst_value_get_buffer (gst_structure_get_value (s, "buffer")) == buffer);
  tear_down ();
}
GST_END_TEST;

/* Whether the numbered file @name holds @expected. It is then removed. */
static gboolean
held (const gchar *name, const gchar *expected)
{
  g_autofree gchar *path = g_build_filename (job.folder, name, NULL);
  gboolean same = holds (path, expected);

  g_remove (path);
  return same;
}

/* Plays with a file for each row, of which the first two exist. */
static void
play_numbered (void)
{
  set_up (NULL);

  g_autofree gchar *location = g_build_filename (job.folder, "%d.csv", NULL);

  for (gint i = 0; i < 2; i++) {
    g_autofree gchar *path = g_strdup_printf ("%s/%d.csv", job.folder, i);

    fail_unless (g_file_set_contents (path, OLD, -1, NULL));
  }
  g_object_set (job.sink, "location", location, "max-rows", (guint64) 1, NULL);
  play ();
  for (guint8 row = 1; row <= 3; row++)
    send_row (row);
}

GST_START_TEST (test_an_error_after_eos_brings_numbered_files_back)
{
  play_numbered ();
  send_eos ();
  post_error ();
  fail_unless (held ("0.csv", OLD) && held ("0.csv.part", "1\n"));
  fail_unless (held ("1.csv", OLD) && held ("1.csv.part", "2\n"));
  fail_unless (held ("2.csv", NULL) && held ("2.csv.part", "3\n"));
  tear_down ();
}
GST_END_TEST;

GST_START_TEST (test_a_flush_starts_the_numbers_over)
{
  play_numbered ();
  flush ();
  send_row (4);
  send_eos ();
  fail_unless (held ("0.csv", "4\n") && held ("1.csv", OLD));
  tear_down ();
}
GST_END_TEST;

SUITE (matrixsink, ON_HOST,
    TEST (test_the_file_is_there_at_eos_and_it_plays_twice),
    TEST (test_an_error_after_eos_brings_the_old_file_back),
    TEST (test_a_failed_run_does_not_spoil_the_next),
    TEST (test_the_application_keeps_its_sync_handler),
    TEST (test_an_error_counts_until_the_pipeline_has_stopped),
    TEST (test_a_late_error_leaves_no_empty_part_file),
    TEST (test_a_pipeline_that_never_plays_writes_nothing),
    TEST (test_a_flush_starts_the_file_over),
    TEST (test_data_after_eos_is_refused),
    TEST (test_a_failed_rename_comes_before_eos),
    TEST (test_it_works_outside_a_pipeline), TEST (test_times_lose_no_digit),
    TEST (test_a_large_buffer_is_posted_as_it_is),
    TEST (test_an_error_after_eos_brings_numbered_files_back),
    TEST (test_a_flush_starts_the_numbers_over));
