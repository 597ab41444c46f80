/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Links to NNStreamer with no capsfilter. The caps here are those that the
 * elements of its version 2.7 send and ask for. */

#include <gst/check/gstharness.h>

#include "tests/check/suite.h"

#define ANY_RATE "framerate=[0/1,2147483647/1]"
#define STATIC "other/tensors,format=static,num_tensors=1,"
#define FLEXIBLE "other/tensors,format=flexible," ANY_RATE
#define LEGACY "other/tensor," ANY_RATE

/* The sink pads of tensor_transform and tensor_sink, and of tensor_converter.
 */
#define TRANSFORM LEGACY "; other/tensors,format={static,flexible}," ANY_RATE
#define CONVERTER \
  "video/x-raw; audio/x-raw; application/octet-stream; " FLEXIBLE

#define GEMM "cudagemm b=[[1.],[2.],[3.]]"

static const guint8 values[] = { 1, 2, 3, 4, 5, 6 };

/* Sends two rows of three through @line, and checks the caps that come out. */
static GstHarness *
run (const gchar *line, const gchar *in, const gchar *peer, const gchar *out)
{
  GstHarness *h = gst_harness_new_parse (line);
  g_autoptr (GstCaps) wanted = gst_caps_from_string (out);

  gst_harness_set_sink_caps_str (h, peer);
  gst_harness_set_src_caps_str (h, in);
  ck_assert_int_eq (
      gst_harness_push (h, gst_buffer_new_memdup (values, sizeof values)),
      GST_FLOW_OK);

  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (h->sinkpad);
  g_autofree gchar *found = gst_caps_to_string (caps);

  fail_unless (gst_caps_is_subset (caps, wanted), "the caps are %s", found);
  return h;
}

static void
finish (GstHarness *h, gconstpointer bytes, gsize size)
{
  g_autoptr (GstBuffer) buffer = gst_harness_pull (h);

  gst_check_buffer_data (buffer, bytes, size);
  gst_harness_teardown (h);
}

GST_START_TEST (test_video_and_audio_from_its_converter)
{
  const gfloat products[] = { 14, 32 };

  finish (
      run (GEMM, STATIC "framerate=30/1,dimensions=(string)3:1:2:1,types=uint8",
          TRANSFORM,
          STATIC "framerate=30/1,dimensions=(string)1:1:2:1,types=float32"),
      products, sizeof products);
  finish (
      run (GEMM, STATIC "framerate=44100/1,dimensions=(string)3:2,types=uint8",
          TRANSFORM,
          STATIC "framerate=44100/1,dimensions=(string)1:2:1:1,types=float32"),
      products, sizeof products);
}
GST_END_TEST;

/* Given the choice, its elements send the legacy form. */
GST_START_TEST (test_operators_offer_only_static_tensors)
{
  GstHarness *h = gst_harness_new_parse (GEMM);
  g_autoptr (GstCaps) caps = gst_pad_peer_query_caps (h->srcpad, NULL);
  g_autoptr (GstCaps) others = gst_caps_from_string (LEGACY "; " FLEXIBLE);

  fail_if (gst_caps_can_intersect (caps, others));
  fail_if (
      gst_structure_has_field (gst_caps_get_structure (caps, 0), "dimensions"));
  gst_harness_teardown (h);
}
GST_END_TEST;

/* Its converter of flexible tensors sends these before it has seen one. */
GST_START_TEST (test_placeholder_caps_are_no_error)
{
  const gchar *lines[] = { GEMM, "matrixconvert slice=:,2" };

  for (guint i = 0; i < G_N_ELEMENTS (lines); i++) {
    GstHarness *h = gst_harness_new_parse (lines[i]);

    gst_harness_set_src_caps_str (
        h, STATIC "framerate=30/1,dimensions=(string)1,types=uint8");
    gst_harness_set_src_caps_str (
        h, STATIC "framerate=30/1,dimensions=(string)3:2:1:1,types=uint8");
    ck_assert_int_eq (
        gst_harness_push (h, gst_buffer_new_memdup (values, sizeof values)),
        GST_FLOW_OK);
    if (i == 0)
      finish (h, (gfloat[]){ 14, 32 }, 2 * sizeof (gfloat));
    else
      finish (h, (guint8[]){ 3, 6 }, 2);
  }
}
GST_END_TEST;

GST_START_TEST (test_legacy_tensors_in_and_out)
{
  const gchar *in =
      "other/tensor,framerate=30/1,dimension=(string)3:2:1:1,type=uint8";

  finish (run ("matrixconvert", in, TRANSFORM,
              STATIC "framerate=30/1,dimensions=(string)3:2:1:1,types=uint8"),
      values, sizeof values);
  finish (run ("matrixconvert", in, LEGACY, in), values, sizeof values);
  finish (run ("matrixconvert", STATIC "dimensions=(string)3:2,types=uint8",
              "other/tensor,dimension=(string)3:2:1",
              "other/tensor,dimension=(string)3:2:1,type=uint8,framerate=0/1"),
      values, sizeof values);
}
GST_END_TEST;

GST_START_TEST (test_flexible_tensors_out)
{
  struct
  {
    guint32 header[32];
    gint16 values[6];
  } wanted = { { 0xfeedcced, 0xde001000, 2, 2, 3, [20] = 4 },
    { 1, 4, 2, 5, 3, 6 } };
  GstHarness *h = run ("matrixconvert dtype=int16 axes=1,0",
      STATIC "dimensions=(string)3:2,types=uint8", CONVERTER,
      "other/tensors,format=flexible,framerate=0/1");
  g_autoptr (GstBuffer) buffer = gst_harness_pull (h);

  ck_assert_int_eq (gst_buffer_n_memory (buffer), 1);
  gst_check_buffer_data (buffer, &wanted, sizeof wanted);
  gst_harness_teardown (h);
}
GST_END_TEST;

SUITE (nnstreamer, ON_ALL, TEST (test_video_and_audio_from_its_converter),
    TEST (test_operators_offer_only_static_tensors),
    TEST (test_placeholder_caps_are_no_error),
    TEST (test_legacy_tensors_in_and_out), TEST (test_flexible_tensors_out));
