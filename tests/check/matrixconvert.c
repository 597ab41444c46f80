/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What launch lines cannot show of matrixconvert: times, events, metas, and
 * where the data is. */

#include <gst/audio/audio.h>
#include <gst/check/gstharness.h>
#include <gst/video/video.h>

#include "elements/convert/cudaframe.h"
#include "kernels/late/late.h"
#include "tests/check/suite.h"

#define AUDIO "audio/x-raw,format=U8,channels=1,rate=1000,layout=interleaved"
#define VIDEO(format, w, h) \
  "video/x-raw,framerate=5/1,format=" format ",width=" #w ",height=" #h
#define TENSOR(dimensions) \
  "other/tensors,format=static,num_tensors=1,types=uint8,framerate=0/1," \
  "dimensions=(string)" dimensions

#define EXPECT(h, ...) \
  expect (h, (guint8[]){ __VA_ARGS__ }, sizeof ((guint8[]){ __VA_ARGS__ }))

/* An element on the suite's device, whose errors go to the bus. */
static GstHarness *
harness_new (const gchar *settings, const gchar *caps)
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

static void
harness_free (GstHarness *h)
{
  /* Its messages would keep the element alive. */
  gst_bus_set_flushing (GST_ELEMENT_BUS (h->element), TRUE);
  gst_harness_teardown (h);
}

/* The bytes @first, @first + 1 and so on, which are @first ms into a stream. */
static GstBuffer *
ramp (guint first, gsize size)
{
  guint8 *data = g_malloc (size);

  for (gsize i = 0; i < size; i++)
    data[i] = first + i;

  GstBuffer *buffer = gst_buffer_new_wrapped (data, size);

  GST_BUFFER_PTS (buffer) = first * GST_MSECOND;
  GST_BUFFER_DURATION (buffer) = size * GST_MSECOND;
  return buffer;
}

static void
push (GstHarness *h, GstBuffer *buffer)
{
  ck_assert_int_eq (gst_harness_push (h, buffer), GST_FLOW_OK);
}

static void
expect (GstHarness *h, const guint8 *bytes, gsize size)
{
  g_autoptr (GstBuffer) buffer = gst_harness_try_pull (h);

  fail_unless (buffer != NULL);
  gst_check_buffer_data (buffer, bytes, size);
}

static void
expect_time (GstHarness *h, guint pts, guint duration, gboolean discont)
{
  g_autoptr (GstBuffer) buffer = gst_harness_try_pull (h);

  fail_unless (buffer != NULL);
  assert_equals_uint64 (GST_BUFFER_PTS (buffer), pts * GST_MSECOND);
  assert_equals_uint64 (GST_BUFFER_DURATION (buffer), duration * GST_MSECOND);
  ck_assert_int_eq (GST_BUFFER_IS_DISCONT (buffer), discont);
}

static void
expect_caps (GstHarness *h, const gchar *text)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (h->sinkpad);
  g_autoptr (GstCaps) wanted = gst_caps_from_string (text);
  g_autofree gchar *found = gst_caps_to_string (caps);

  fail_unless (gst_caps_is_subset (caps, wanted), "the caps are %s", found);
}

/* Takes the next message of @type, which must have @words, and be the last. */
static void
expect_message (GstHarness *h, GstMessageType type, const gchar *words)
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

static void
expect_refusal (GstHarness *h, GstBuffer *buffer, const gchar *words)
{
  ck_assert_int_eq (gst_harness_push (h, buffer), GST_FLOW_ERROR);
  gst_harness_push_event (h, gst_event_new_eos ());
  expect_message (h, GST_MESSAGE_ERROR, words);
  harness_free (h);
}

static guint64
get_stat (GstHarness *h, const gchar *name)
{
  g_autoptr (GstStructure) stats = NULL;
  guint64 value = 0;

  g_object_get (h->element, "stats", &stats, NULL);
  fail_unless (gst_structure_get_uint64 (stats, name, &value));
  return value;
}

static void
push_segment (GstHarness *h, GstClockTime base)
{
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  segment.base = base;
  fail_unless (gst_harness_push_event (h, gst_event_new_segment (&segment)));
}

GST_START_TEST (test_nothing_to_do_passes_the_buffer)
{
  const gchar *cases[][2] = {
    { "", TENSOR ("4:2") },
    { "dtype=uint8 shape=2x2x2 slice=: axes=0,1,2", TENSOR ("4:2") },
    { "", VIDEO ("GRAY8", 4, 2) },
    { "dtype=uint8", AUDIO },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    GstHarness *h = harness_new (cases[i][0], cases[i][1]);
    GstBuffer *in = ramp (0, 8);
    g_autoptr (GstBuffer) out = gst_harness_push_and_pull (h, in);

    fail_unless (out == in && gst_buffer_is_writable (out));
    assert_equals_uint64 (get_stat (h, "launches"), 0);
    harness_free (h);
  }
}
GST_END_TEST;

GST_START_TEST (test_windows_have_the_time_of_their_first_row)
{
  GstHarness *h = harness_new ("window=10 hop=4 windows=2", AUDIO);
  GstBuffer *late = ramp (100, 14);

  push (h, ramp (20, 7));
  push (h, ramp (27, 16));
  expect_time (h, 20, 8, FALSE);
  expect_time (h, 28, 8, FALSE);
  expect_caps (h, "other/tensors,dimensions=(string)10:2:1:1,rate=250.0");

  GST_BUFFER_FLAG_SET (late, GST_BUFFER_FLAG_DISCONT);
  push (h, late);
  expect_time (h, 36, 8, TRUE);
  gst_harness_push_event (h, gst_event_new_eos ());
  expect_time (h, 101, 4, FALSE);
  expect_caps (h, "other/tensors,dimensions=(string)10:1:1:1,rate=250.0");
  ck_assert_int_eq (gst_harness_buffers_in_queue (h), 0);
  harness_free (h);
}
GST_END_TEST;

GST_START_TEST (test_windows_without_a_rate_go_by_durations)
{
  GstHarness *h = harness_new ("window=2 hop=5", TENSOR ("2:4"));

  for (guint i = 0; i < 3; i++)
    push (h, ramp (8 * i, 8));
  for (guint i = 0; i < 3; i++)
    expect_time (h, 10 * i, 10, FALSE);
  harness_free (h);
}
GST_END_TEST;

GST_START_TEST (test_a_step_divides_the_rate)
{
  GstHarness *h = harness_new ("slice=2::4", AUDIO);

  push (h, ramp (0, 7));
  push (h, ramp (7, 3));
  push (h, ramp (10, 2));
  expect_time (h, 2, 8, FALSE);
  expect_time (h, 10, 4, FALSE);
  expect_caps (h, "other/tensors,rate=250.0");
  harness_free (h);
}
GST_END_TEST;

GST_START_TEST (test_windows_add_latency)
{
  GstHarness *h = harness_new ("window=10 hop=4 windows=3", AUDIO);

  gst_harness_set_upstream_latency (h, 5 * GST_MSECOND);
  push (h, ramp (0, 1));
  assert_equals_uint64 (gst_harness_query_latency (h), 23 * GST_MSECOND);
  harness_free (h);
}
GST_END_TEST;

GST_START_TEST (test_a_flush_drops_what_is_held)
{
  GstHarness *h = harness_new ("dtype=uint8 slice=1: window=3 tail=pad", AUDIO);

  for (guint round = 0; round < 2; round++) {
    push (h, ramp (0, 3));
    gst_harness_push_event (h, gst_event_new_flush_start ());
    gst_harness_push_event (h, gst_event_new_flush_stop (TRUE));
    push_segment (h, 0);
  }
  push (h, ramp (50, 4));
  gst_harness_push_event (h, gst_event_new_eos ());
  EXPECT (h, 51, 52, 53);
  ck_assert_int_eq (gst_harness_buffers_in_queue (h), 0);
  harness_free (h);
}
GST_END_TEST;

GST_START_TEST (test_no_window_spans_a_break)
{
  GstHarness *h = harness_new ("dtype=uint8 window=3 tail=pad", AUDIO);

  push (h, ramp (1, 1));
  push_segment (h, 0);
  push (h, ramp (2, 1));
  push_segment (h, GST_SECOND);
  EXPECT (h, 1, 2, 0);

  push (h, ramp (3, 1));
  gst_harness_push_event (h, gst_event_new_gap (0, GST_SECOND));
  EXPECT (h, 3, 0, 0);

  push (h, ramp (4, 1));
  gst_harness_set_src_caps_str (h, TENSOR ("1:2"));
  EXPECT (h, 4, 0, 0);

  /* Fewer rows are no break, but longer rows are. */
  push (h, ramp (5, 2));
  gst_harness_set_src_caps_str (h, TENSOR ("1:2") ",rank=2");
  push (h, ramp (7, 2));
  EXPECT (h, 5, 6, 7);
  gst_harness_set_src_caps_str (h, TENSOR ("2:3"));
  push (h, ramp (10, 6));
  EXPECT (h, 8, 0, 0);
  EXPECT (h, 10, 11, 12, 13, 14, 15);
  harness_free (h);
}
GST_END_TEST;

GST_START_TEST (test_plays_twice)
{
  GstHarness *h = harness_new ("shape=2x2", "application/octet-stream");

  push (h, ramp (0, 3));
  gst_element_set_state (h->element, GST_STATE_READY);
  g_object_set (h->element, "shape", "1x2", NULL);
  gst_element_set_state (h->element, GST_STATE_PLAYING);
  gst_harness_push_event (h, gst_event_new_stream_start ("again"));
  push_segment (h, 0);
  push (h, ramp (7, 2));
  EXPECT (h, 7, 8);
  assert_equals_uint64 (get_stat (h, "buffers"), 1);
  harness_free (h);
}
GST_END_TEST;

GST_START_TEST (test_a_list_takes_one_launch)
{
  GstHarness *h = harness_new ("axes=1,0", TENSOR ("2:2"));
  GstBufferList *list = gst_buffer_list_new ();

  for (guint i = 0; i < 3; i++)
    gst_buffer_list_add (list, ramp (4 * i, 4));
  ck_assert_int_eq (gst_pad_push_list (h->srcpad, list), GST_FLOW_OK);
  EXPECT (h, 0, 2, 1, 3);
  expect_time (h, 4, 4, FALSE);
  EXPECT (h, 8, 10, 9, 11);
  assert_equals_uint64 (get_stat (h, "buffers"), 3);
  assert_equals_uint64 (get_stat (h, "launches"), 1);
  harness_free (h);
}
GST_END_TEST;

/* Gives @buffer the layout of a picture of 2 by 2. */
static GstBuffer *
with_rows (GstBuffer *buffer, GstVideoFormat format, gsize offset, gint stride)
{
  gsize offsets[GST_VIDEO_MAX_PLANES] = { offset };
  gint strides[GST_VIDEO_MAX_PLANES] = { stride };

  gst_buffer_add_video_meta_full (buffer, 0, format, 2, 2, 1, offsets, strides);
  return buffer;
}

GST_START_TEST (test_video_meta_gives_the_rows)
{
  GstHarness *h = harness_new ("", VIDEO ("GRAY8", 2, 2));

  push (h, with_rows (ramp (0, 20), GST_VIDEO_FORMAT_GRAY8, 3, 7));
  EXPECT (h, 3, 4, 10, 11);
  push (h, with_rows (ramp (0, 20), GST_VIDEO_FORMAT_GRAY8, 9, -9));
  EXPECT (h, 9, 10, 0, 1);

  gst_harness_set_src_caps_str (h, VIDEO ("GRAY16_LE", 2, 2));
  push (h, with_rows (ramp (0, 10), GST_VIDEO_FORMAT_GRAY16_LE, 1, 5));
  EXPECT (h, 1, 2, 3, 4, 6, 7, 8, 9);
  expect_refusal (h,
      with_rows (ramp (0, 10), GST_VIDEO_FORMAT_GRAY16_LE, 2, -4), "too small");
}
GST_END_TEST;

GST_START_TEST (test_only_metas_of_no_medium_go_along)
{
  GstHarness *h = harness_new ("", VIDEO ("GRAY8", 2, 2));
  GstBuffer *in = with_rows (ramp (0, 4), GST_VIDEO_FORMAT_GRAY8, 0, 2);
  g_autoptr (GstCaps) clock = gst_caps_new_empty_simple ("timestamp/x-ntp");

  gst_buffer_add_reference_timestamp_meta (in, clock, 77, 0);

  g_autoptr (GstBuffer) out = gst_harness_push_and_pull (h, in);

  fail_if (gst_buffer_get_video_meta (out));
  assert_equals_uint64 (
      gst_buffer_get_reference_timestamp_meta (out, clock)->timestamp, 77);
  harness_free (h);
}
GST_END_TEST;

GST_START_TEST (test_video_changes_size)
{
  GstHarness *h = harness_new ("", VIDEO ("GRAY8", 3, 2));

  push (h, ramp (0, 8));
  gst_harness_set_src_caps_str (h, VIDEO ("GRAY8", 5, 1));
  push (h, ramp (0, 8));
  expect_caps (h, "other/tensors,dimensions=(string)5:1:1:1,framerate=5/1");
  gst_harness_set_src_caps_str (h, VIDEO ("RGB", 1, 2));
  push (h, ramp (0, 8));
  expect_caps (h, "other/tensors,dimensions=(string)3:1:2:1,rank=3");
  EXPECT (h, 0, 1, 2, 4, 5, 6);
  EXPECT (h, 0, 1, 2, 3, 4);
  EXPECT (h, 0, 1, 2, 4, 5, 6);
  harness_free (h);
}
GST_END_TEST;

GST_START_TEST (test_audio_meta_gives_the_planes)
{
  const gchar *text =
      "audio/x-raw,format=U8,channels=2,rate=8,layout=non-interleaved";
  GstHarness *h = harness_new ("dtype=uint8", text);
  g_autoptr (GstCaps) caps = gst_caps_from_string (text);
  GstBuffer *buffer = ramp (0, 12);
  GstAudioInfo info;

  gst_audio_info_from_caps (&info, caps);
  gst_buffer_add_audio_meta (buffer, &info, 2, (gsize[]){ 7, 1 });
  push (h, gst_buffer_copy (buffer));
  EXPECT (h, 7, 1, 8, 2);
  gst_buffer_get_audio_meta (buffer)->offsets[1] = 11;
  expect_refusal (h, buffer, "channel 1 lies outside");
}
GST_END_TEST;

GST_START_TEST (test_follows_a_change_of_peer)
{
  GstHarness *h = harness_new ("", TENSOR ("2:2") ",rate=100.0");

  push (h, ramp (0, 4));
  expect_caps (h, TENSOR ("2:2:1:1"));
  gst_harness_set_sink_caps_str (h, "audio/x-raw");
  push (h, ramp (0, 4));
  expect_caps (h, "audio/x-raw,format=U8,channels=2,rate=100");
  gst_harness_set_sink_caps_str (h, "video/x-raw,framerate=[1/1,60/1]");
  push (h, ramp (0, 4));
  expect_caps (h, "video/x-raw,format=GRAY8,width=2,height=2,framerate=30/1");
  harness_free (h);
}
GST_END_TEST;

/* A flexible tensor of uint8, with @size bytes after its header. */
static GstBuffer *
flexible (guint32 columns, guint32 rows, guint32 format, gsize size)
{
  guint32 header[32] = { 0xfeedcced, 0xde001000, 5, columns, rows, 1, 1 };

  header[19] = format;
  return gst_buffer_append (
      gst_buffer_new_memdup (header, sizeof header), ramp (0, size));
}

#define FLEXIBLE "other/tensors,format=flexible,framerate=7/1"

GST_START_TEST (test_flexible_tensors)
{
  GstHarness *h = harness_new ("slice=:,-1", FLEXIBLE);

  push (h, flexible (3, 2, 0, 6));
  EXPECT (h, 2, 5);
  push (h, flexible (2, 3, 1, 6));
  EXPECT (h, 1, 3, 5);
  expect_caps (h, "other/tensors,dimensions=(string)3:1:1:1,framerate=7/1");
  expect_refusal (h, flexible (2, 2, 0, 140), "tensor_demux");

  expect_refusal (
      harness_new ("", FLEXIBLE), flexible (2, 2, 0, 3), "2x2 uint8");
  expect_refusal (harness_new ("", FLEXIBLE), flexible (2, 2, 2, 4), "sparse");
  expect_refusal (harness_new ("", FLEXIBLE),
      flexible (G_MAXUINT32, G_MAXUINT32, 0, 4), "too large");
  expect_refusal (harness_new ("", FLEXIBLE), ramp (0, 200), "header");
  expect_refusal (harness_new ("", FLEXIBLE), ramp (0, 4), "header");
}
GST_END_TEST;

GST_START_TEST (test_legacy_tensors)
{
  GstHarness *h = harness_new ("axes=1,0",
      "other/tensor,dimension=(string)3:2:1:1,type=uint8,framerate=0/1");

  push (h, ramp (0, 6));
  EXPECT (h, 0, 3, 1, 4, 2, 5);
  expect_caps (h, TENSOR ("2:3:1:1"));
  expect_refusal (h, ramp (0, 8), "8 bytes");

  expect_refusal (harness_new ("", "other/tensor,dimension=16,type=uint8"),
      ramp (0, 16), "dimension=(string)");
}
GST_END_TEST;

SUITE (matrixconvert, ON_ALL, TEST (test_nothing_to_do_passes_the_buffer),
    TEST (test_windows_have_the_time_of_their_first_row),
    TEST (test_windows_without_a_rate_go_by_durations),
    TEST (test_a_step_divides_the_rate), TEST (test_windows_add_latency),
    TEST (test_a_flush_drops_what_is_held), TEST (test_no_window_spans_a_break),
    TEST (test_plays_twice), TEST (test_a_list_takes_one_launch),
    TEST (test_video_meta_gives_the_rows),
    TEST (test_only_metas_of_no_medium_go_along),
    TEST (test_video_changes_size), TEST (test_audio_meta_gives_the_planes),
    TEST (test_follows_a_change_of_peer), TEST (test_flexible_tensors),
    TEST (test_legacy_tensors));

/* Stands in for libgstcuda's memory: a map for CUDA gives one address, and a
 * plain map a copy on the host. */
typedef struct
{
  GstMemory memory;
  gpointer on_device;
  guint8 on_host[8];
  gint host_maps;
  gint open_maps;
} FakeFrame;

typedef GstAllocator FakeCuda;
typedef GstAllocatorClass FakeCudaClass;

GType fake_cuda_get_type (void);
G_DEFINE_TYPE (FakeCuda, fake_cuda, GST_TYPE_ALLOCATOR)

static gpointer
fake_map (GstMemory *memory, gsize size, GstMapFlags flags)
{
  FakeFrame *frame = (FakeFrame *) memory;

  g_atomic_int_inc (&frame->open_maps);
  if (flags & GST_CUDAMAT_MAP_CUDA)
    return frame->on_device;
  frame->host_maps++;
  return frame->on_host;
}

static void
fake_unmap (GstMemory *memory)
{
  g_atomic_int_add (&((FakeFrame *) memory)->open_maps, -1);
}

static void
fake_free (GstAllocator *allocator, GstMemory *memory)
{
}

static void
fake_cuda_class_init (FakeCudaClass *klass)
{
  klass->free = fake_free;
}

static void
fake_cuda_init (FakeCuda *self)
{
  self->mem_type = GST_CUDAMAT_CUDA_MEMORY_TYPE;
  self->mem_map = fake_map;
  self->mem_unmap = fake_unmap;
}

/* A picture of 2 by 2 in @frame, whose rows are 5 bytes apart. */
static GstBuffer *
fake_frame_wrap (FakeFrame *frame)
{
  g_autoptr (GstAllocator) allocator =
      gst_object_ref_sink (g_object_new (fake_cuda_get_type (), NULL));
  GstBuffer *buffer = gst_buffer_new ();

  gst_memory_init (&frame->memory, 0, allocator, NULL, 8, 0, 0, 8);
  gst_buffer_append_memory (buffer, &frame->memory);
  return with_rows (buffer, GST_VIDEO_FORMAT_GRAY8, 0, 5);
}

#define CUDA_VIDEO \
  "video/x-raw(memory:CUDAMemory),format=NV12,width=2,height=2,framerate=5/1"

static GstPadProbeReturn
read_on_device (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  const GstCudamatDevice *device =
      gst_cudamat_device_get (suite_device (), NULL);

  return gst_cudamat_meta_answer (info->data, device->name)
      ? GST_PAD_PROBE_HANDLED
      : GST_PAD_PROBE_OK;
}

static void
add_device_reader (GstHarness *h)
{
  gst_pad_add_probe (h->sinkpad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM,
      read_on_device, NULL, NULL);
}

/* The bytes of a ramp, in the device's memory. */
static GstBuffer *
device_ramp (guint first, gsize size)
{
  g_autoptr (GstBuffer) buffer = ramp (first, size);
  GstCudamatWork work;

  gst_cudamat_work_begin (&work, gst_cudamat_engine_get ("auto", NULL, NULL));
  return gst_cudamat_work_keep (&work, buffer, NULL);
}

GST_START_TEST (test_cuda_frames_stay_on_the_device)
{
  GstHarness *h = harness_new ("device=auto", CUDA_VIDEO);
  g_autoptr (GstBuffer) pixels = device_ramp (10, 8);
  GstCudamatBlock *block = gst_cudamat_buffer_peek_block (pixels, NULL);
  FakeFrame frame = { .on_device = gst_cudamat_block_peek (
                          block, GST_CUDAMAT_SIDE_DEVICE) };
  g_autoptr (GstBuffer) in = fake_frame_wrap (&frame);

  fail_unless (gst_cudamat_pool_drain (block->engine->pool, NULL));
  add_device_reader (h);
  push (h, gst_buffer_ref (in));
  gst_harness_push_event (h, gst_event_new_eos ());

  ASSERT_BUFFER_REFCOUNT (in, "frame", 1);
  ck_assert_int_eq (frame.open_maps, 0);
  ck_assert_int_eq (frame.host_maps, 0);
  assert_equals_uint64 (get_stat (h, "bytes-uploaded"), 0);
  assert_equals_uint64 (get_stat (h, "bytes-downloaded"), 0);
  EXPECT (h, 10, 11, 15, 16);
  harness_free (h);
}
GST_END_TEST;

GST_START_TEST (test_foreign_cuda_frames_go_through_the_host)
{
  GstHarness *h = harness_new ("", CUDA_VIDEO);
  FakeFrame frame = { .on_host = { 1, 2, 0, 0, 0, 3, 4 } };

  frame.on_device = frame.on_host;
  for (guint i = 0; i < 2; i++) {
    push (h, fake_frame_wrap (&frame));
    EXPECT (h, 1, 2, 3, 4);
    ck_assert_int_eq (frame.open_maps, 0);
  }
  expect_message (h, GST_MESSAGE_WARNING, "through the host");
  fail_unless (get_stat (h, "bytes-downloaded") >= 2 * sizeof frame.on_host);
  harness_free (h);
}
GST_END_TEST;

GST_START_TEST (test_windows_stay_on_the_device)
{
  GstHarness *h = harness_new (
      "device=auto window=3 hop=2 offset=1 dtype=uint8", TENSOR ("1:2"));

  add_device_reader (h);
  for (guint i = 0; i < 3; i++)
    push (h, device_ramp (2 * i, 2));
  assert_equals_uint64 (get_stat (h, "bytes-uploaded"), 0);
  assert_equals_uint64 (get_stat (h, "bytes-downloaded"), 0);

  g_autoptr (GstBuffer) first = gst_harness_pull (h);

  fail_unless (gst_cudamat_buffer_is_on_device (
      first, gst_cudamat_engine_get ("auto", NULL, NULL)));
  EXPECT (h, 3, 4, 5);
  harness_free (h);
}
GST_END_TEST;

GST_START_TEST (test_only_the_slice_is_downloaded)
{
  GstHarness *h = harness_new ("device=auto slice=1", TENSOR ("2:100"));

  push (h, device_ramp (0, 200));
  EXPECT (h, 2, 3);
  assert_equals_uint64 (get_stat (h, "bytes-downloaded"), 2);
  harness_free (h);
}
GST_END_TEST;

SUITE (matrixconvert_device, ON_DEVICES,
    TEST (test_cuda_frames_stay_on_the_device),
    TEST (test_foreign_cuda_frames_go_through_the_host),
    TEST (test_windows_stay_on_the_device),
    TEST (test_only_the_slice_is_downloaded));

GST_START_TEST (test_a_failing_device_is_one_error)
{
  for (guint nth = 1;; nth++) {
    GstHarness *h = harness_new ("slice=::2 window=3 tail=pad scale=2", AUDIO);
    guint64 failures = gst_cudamat_late_get_stats ().failures;

    gst_cudamat_late_fail (nth, TRUE);
    gst_harness_push (h, ramp (0, 8));
    gst_harness_push_event (h, gst_event_new_eos ());

    gboolean failed = gst_cudamat_late_get_stats ().failures > failures;

    gst_cudamat_late_fail (0, FALSE);
    if (failed)
      expect_message (h, GST_MESSAGE_ERROR, GST_CUDAMAT_LATE_FAULT);
    harness_free (h);
    assert_equals_uint64 (
        gst_cudamat_late_get_stats ().bytes[GST_CUDAMAT_SIDE_DEVICE], 0);
    if (!failed) {
      fail_unless (nth > 4);
      break;
    }
  }
}
GST_END_TEST;

SUITE (
    matrixconvert_faults, ON_LATE, TEST (test_a_failing_device_is_one_error));
