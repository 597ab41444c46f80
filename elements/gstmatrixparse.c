/* SPDX-License-Identifier: LGPL-2.1-or-later */

/**
 * SECTION:element-matrixparse
 *
 * Turns the bytes of a file, a pipe or a socket into tensors. It reads npy,
 * npz, safetensors, Matrix Market, tables and fmmv, also inside gzip, bzip2 or
 * xz.
 *
 * |[
 * printf 'x,y\n1,2\n3,4\n' | gst-launch-1.0 -q fdsrc ! matrixparse rows=1 !
 * matrixsink
 * ]|
 *
 * The readers wait for their input, so they run in a task on the source pad, in
 * push mode as in pull mode. A seek reads again from the first byte, and passes
 * over rows as fast as the format allows.
 */

#include <math.h>

#include "elements/bytefeed.h"
#include "elements/common.h"
#include "elements/elements.h"
#include "elements/formats/reader.h"
#include "elements/tensor/buffer.h"

enum
{
  PROP_0,
  PROP_FORMAT,
  PROP_KEY,
  PROP_ROWS,
  PROP_DTYPE,
  PROP_RATE,
  PROP_MAX_BYTES,
  PROP_COLUMNS,
  PROP_HEADER,
  PROP_SKIP_LINES,
  PROP_DELIMITER,
  PROP_DECIMAL,
  PROP_MISSING,
};

GST_CUDAMAT_DEFINE_ENUM (format_get_type, "GstCudamatReadFormat",
    { GST_CUDAMAT_READ_AUTO, "Found from the content", "auto" },
    { GST_CUDAMAT_READ_NPY, "NumPy array", "npy" },
    { GST_CUDAMAT_READ_NPZ, "NumPy archive or SciPy sparse matrix", "npz" },
    { GST_CUDAMAT_READ_SAFETENSORS, "safetensors", "safetensors" },
    { GST_CUDAMAT_READ_MTX, "Matrix Market", "mtx" },
    { GST_CUDAMAT_READ_TABLE, "CSV and other tables of text", "table" },
    { GST_CUDAMAT_READ_FMMV, "Sparse matrix and vector as Fortran text",
        "fmmv" });

GST_CUDAMAT_DEFINE_ENUM (header_get_type, "GstCudamatHeader",
    { GST_CUDAMAT_HEADER_AUTO, "Text above the numbers is a title or a header",
        "auto" },
    { GST_CUDAMAT_HEADER_YES, "The first line names the columns", "yes" },
    { GST_CUDAMAT_HEADER_NO, "The first line is data", "no" });

GST_CUDAMAT_DEFINE_ENUM (missing_get_type, "GstCudamatMissing",
    { GST_CUDAMAT_MISSING_ERROR, "Stop with an error", "error" },
    { GST_CUDAMAT_MISSING_NAN, "Put NaN in its place", "nan" },
    { GST_CUDAMAT_MISSING_SKIP, "Leave out its row", "skip" });

static GstStaticPadTemplate sink_template = GST_STATIC_PAD_TEMPLATE (
    "sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY);

static GstStaticPadTemplate src_template =
    GST_STATIC_PAD_TEMPLATE ("src", GST_PAD_SRC, GST_PAD_ALWAYS,
        GST_STATIC_CAPS (GST_CUDAMAT_CAPS "; " GST_CUDAMAT_SPARSE_CAPS));

/* The part of the input to play. */
typedef struct
{
  GstSegment segment;
  gint64 first, stop; /* in rows */
  guint32 seqnum;
} Range;

G_DECLARE_FINAL_TYPE (
    GstCudamatParse, gst_cudamat_parse, GST_CUDAMAT, PARSE, GstElement)

struct _GstCudamatParse
{
  GstElement parent;
  GstPad *sinkpad, *srcpad;
  GstCudamatByteFeed feed;

  /* Under the object lock. The strings of the options are owned. */
  GstCudamatReadOptions options;
  gdouble rate;
  gint64 position, length; /* in rows; the length is -1 while not known */
  Range requested;         /* what to play after the next flush */
  guint32 seek_seqnum;
  GQueue events; /* from upstream, to go out before the next buffer */

  /* Under the source pad's stream lock. */
  GstCudamatReader *reader;
  GStringChunk *strings; /* of the reader's options */
  Range range;
  GstCudamatInfo info;
  gboolean needs_stream_start, needs_segment;
};

G_DEFINE_FINAL_TYPE (GstCudamatParse, gst_cudamat_parse, GST_TYPE_ELEMENT)
GST_ELEMENT_REGISTER_DEFINE (
    matrixparse, "matrixparse", GST_RANK_NONE, gst_cudamat_parse_get_type ());

static gdouble
get_rate (GstCudamatParse *self)
{
  GST_OBJECT_LOCK (self);
  gdouble rate = self->rate;
  GST_OBJECT_UNLOCK (self);

  return rate;
}

static gint64
clamp_to_int64 (long double value)
{
  return value < (long double) G_MAXINT64 ? (gint64) value : G_MAXINT64;
}

/* Between rows, which are the default format, and time. A time gives the first
 * row that does not begin before it. Without a rate, only 0 converts. */
static gboolean
convert (GstCudamatParse *self, GstFormat from, gint64 value, GstFormat to,
    gint64 *result)
{
  long double rate = get_rate (self);

  if (from == to || value <= 0)
    *result = value;
  else if (rate > 0 && from == GST_FORMAT_DEFAULT && to == GST_FORMAT_TIME)
    *result = clamp_to_int64 (roundl (value * (long double) GST_SECOND / rate));
  else if (rate > 0 && from == GST_FORMAT_TIME && to == GST_FORMAT_DEFAULT)
    *result = clamp_to_int64 (ceill ((value - 0.5L) * rate / GST_SECOND));
  else
    return FALSE;
  return TRUE;
}

static Range
whole_range (void)
{
  Range range = { .stop = G_MAXINT64, .seqnum = gst_util_seqnum_next () };

  gst_segment_init (&range.segment, GST_FORMAT_TIME);
  return range;
}

static void
close_reader (GstCudamatParse *self)
{
  g_clear_pointer (&self->reader, gst_cudamat_reader_free);
  g_string_chunk_clear (self->strings);
}

/* Gets ready to play the requested range from the first byte. */
static void
rewind_stream (GstCudamatParse *self)
{
  close_reader (self);
  gst_cudamat_byte_feed_start (&self->feed);
  self->needs_segment = TRUE;

  GST_OBJECT_LOCK (self);
  self->range = self->requested;
  self->requested = whole_range ();
  self->position = self->range.first;
  g_queue_clear_full (&self->events, (GDestroyNotify) gst_event_unref);
  GST_OBJECT_UNLOCK (self);
}

static const gchar *
keep_string (GstCudamatParse *self, const gchar *string)
{
  return string && *string ? g_string_chunk_insert (self->strings, string)
                           : NULL;
}

static gchar *
query_file_name (GstCudamatParse *self)
{
  g_autoptr (GstQuery) query = gst_query_new_uri ();
  g_autofree gchar *uri = NULL;

  if (gst_pad_peer_query (self->sinkpad, query))
    gst_query_parse_uri (query, &uri);

  g_autofree gchar *path = uri ? g_filename_from_uri (uri, NULL, NULL) : NULL;

  return path ? g_path_get_basename (path) : NULL;
}

static gboolean
peer_takes_sparse (GstCudamatParse *self)
{
  g_autoptr (GstCaps) caps = gst_pad_peer_query_caps (self->srcpad, NULL);

  for (guint i = 0; i < gst_caps_get_size (caps); i++) {
    if (gst_structure_has_field (gst_caps_get_structure (caps, i), "sparse"))
      return TRUE;
  }
  return FALSE;
}

static gboolean
open_reader (GstCudamatParse *self, GError **error)
{
  g_autofree gchar *name = query_file_name (self);

  GST_OBJECT_LOCK (self);
  GstCudamatReadOptions options = self->options;
  options.key = keep_string (self, options.key);
  options.columns = keep_string (self, options.columns);
  options.delimiter = keep_string (self, options.delimiter);
  options.decimal = keep_string (self, options.decimal);
  GST_OBJECT_UNLOCK (self);

  options.name = keep_string (self, name);
  options.keep_sparse = peer_takes_sparse (self);
  self->reader = gst_cudamat_reader_open (
      gst_cudamat_byte_feed_open (&self->feed), &options, error);
  return self->reader &&
      gst_cudamat_reader_skip_to (self->reader, self->range.first, error);
}

static void
push_numbered (GstCudamatParse *self, GstEvent *event)
{
  gst_event_set_seqnum (event, self->range.seqnum);
  gst_pad_push_event (self->srcpad, event);
}

static void
push_stream_start (GstCudamatParse *self)
{
  g_autofree gchar *id =
      gst_pad_create_stream_id (self->srcpad, GST_ELEMENT (self), NULL);
  GstEvent *event = gst_event_new_stream_start (id);

  gst_event_set_group_id (event, gst_util_group_id_next ());
  self->needs_stream_start = !gst_pad_push_event (self->srcpad, event) &&
      GST_PAD_IS_FLUSHING (self->srcpad);
}

/* What follows the caps: the segment, and upstream's own events. */
static void
push_pending_events (GstCudamatParse *self)
{
  if (self->needs_segment)
    push_numbered (self, gst_event_new_segment (&self->range.segment));
  self->needs_segment = FALSE;

  GST_OBJECT_LOCK (self);
  GQueue events = self->events;
  g_queue_init (&self->events);
  GST_OBJECT_UNLOCK (self);

  while (!g_queue_is_empty (&events))
    gst_pad_push_event (self->srcpad, g_queue_pop_head (&events));
}

static GstFlowReturn
negotiate (GstCudamatParse *self, const GstCudamatInfo *info)
{
  g_autoptr (GError) error = NULL;

  if (!gst_pad_check_reconfigure (self->srcpad) &&
      gst_pad_has_current_caps (self->srcpad) &&
      gst_cudamat_info_equal (info, &self->info))
    return GST_FLOW_OK;

  g_autoptr (GstCaps) caps =
      gst_cudamat_info_negotiate (info, self->srcpad, &error);

  if (!caps) {
    gst_pad_mark_reconfigure (self->srcpad);
    return GST_PAD_IS_FLUSHING (self->srcpad)
        ? GST_FLOW_FLUSHING
        : gst_cudamat_post_error (self, error);
  }

  /* A peer that refuses the caps says so when the buffer follows. */
  self->info = *info;
  if (!gst_pad_push_event (self->srcpad, gst_event_new_caps (caps)))
    gst_pad_mark_reconfigure (self->srcpad);
  return GST_FLOW_OK;
}

static GstFlowReturn
push_block (
    GstCudamatParse *self, GstCudamatArray *block, gint64 first, gint64 stop)
{
  GstCudamatInfo info;
  g_autoptr (GstBuffer) buffer = gst_cudamat_buffer_from_array (block, &info);
  gint64 start_time, stop_time;

  info.rate = get_rate (self);
  GST_BUFFER_OFFSET (buffer) = first;
  GST_BUFFER_OFFSET_END (buffer) = stop;
  if (info.rate > 0 &&
      convert (self, GST_FORMAT_DEFAULT, first, GST_FORMAT_TIME, &start_time) &&
      convert (self, GST_FORMAT_DEFAULT, stop, GST_FORMAT_TIME, &stop_time)) {
    GST_BUFFER_PTS (buffer) = start_time;
    GST_BUFFER_DURATION (buffer) = stop_time - start_time;
    self->range.segment.position = stop_time;
  }
  if (self->needs_segment)
    GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_DISCONT);

  GstFlowReturn flow = negotiate (self, &info);

  if (flow != GST_FLOW_OK)
    return flow;
  push_pending_events (self);
  return gst_pad_push (self->srcpad, g_steal_pointer (&buffer));
}

static void
update_progress (GstCudamatParse *self)
{
  gint64 length = gst_cudamat_reader_get_length (self->reader);

  GST_OBJECT_LOCK (self);
  gboolean changed = length >= 0 && length != self->length;
  self->position = gst_cudamat_reader_get_position (self->reader);
  if (changed)
    self->length = length;
  GST_OBJECT_UNLOCK (self);

  if (changed) {
    gst_element_post_message (GST_ELEMENT (self),
        gst_message_new_duration_changed (GST_OBJECT (self)));
  }
}

static GstFlowReturn
play_block (GstCudamatParse *self)
{
  g_autoptr (GError) error = NULL;
  GstCudamatArray *block;

  if (self->needs_stream_start)
    push_stream_start (self);

  if (self->reader || open_reader (self, &error)) {
    gint64 first = gst_cudamat_reader_get_position (self->reader);

    if (gst_cudamat_reader_next (
            self->reader, self->range.stop, &block, &error)) {
      update_progress (self);
      return block ? push_block (self, block, first,
                         gst_cudamat_reader_get_position (self->reader))
                   : GST_FLOW_EOS;
    }
  }

  GstFlowReturn flow = gst_cudamat_byte_feed_get_flow (&self->feed);

  return flow != GST_FLOW_OK ? flow : gst_cudamat_post_error (self, error);
}

static void
finish_stream (GstCudamatParse *self, GstFlowReturn flow)
{
  const GstSegment *segment = &self->range.segment;

  /* Whoever returns an error has posted it, and in push mode the source adds
   * its own; but it may have ended already. */
  if (flow != GST_FLOW_EOS && flow != GST_FLOW_ERROR)
    GST_ELEMENT_FLOW_ERROR (self, flow);
  if (flow == GST_FLOW_EOS)
    push_pending_events (self);

  if (flow == GST_FLOW_EOS && (segment->flags & GST_SEGMENT_FLAG_SEGMENT)) {
    GstMessage *message = gst_message_new_segment_done (
        GST_OBJECT (self), GST_FORMAT_TIME, (gint64) segment->position);

    gst_message_set_seqnum (message, self->range.seqnum);
    gst_element_post_message (GST_ELEMENT (self), message);
    push_numbered (self,
        gst_event_new_segment_done (
            GST_FORMAT_TIME, (gint64) segment->position));
  } else {
    push_numbered (self, gst_event_new_eos ());
  }
}

static void
loop (gpointer user_data)
{
  GstCudamatParse *self = user_data;
  GstFlowReturn flow = gst_cudamat_byte_feed_get_flow (&self->feed);
  gboolean running = flow == GST_FLOW_OK;

  if (running && (flow = play_block (self)) == GST_FLOW_OK)
    return;

  close_reader (self);
  gst_cudamat_byte_feed_stop (&self->feed, flow);
  gst_pad_pause_task (self->srcpad);
  if (running && flow != GST_FLOW_FLUSHING)
    finish_stream (self, flow);
}

static gboolean
start_task (GstCudamatParse *self)
{
  return gst_pad_start_task (self->srcpad, loop, self, NULL);
}

/* Pushed data starts the task, since upstream is sure to be ready only then. */
static GstFlowReturn
feed (GstCudamatParse *self, GstBuffer *buffer)
{
  GstFlowReturn flow = gst_cudamat_byte_feed_push (&self->feed, buffer);

  if (flow == GST_FLOW_OK &&
      gst_pad_get_task_state (self->srcpad) != GST_TASK_STARTED)
    start_task (self);
  return flow;
}

static GstFlowReturn
sink_chain (GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
  return feed (GST_CUDAMAT_PARSE (parent), buffer);
}

static gboolean
sink_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstCudamatParse *self = GST_CUDAMAT_PARSE (parent);
  gboolean ok = TRUE;

  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_FLUSH_START:
      gst_cudamat_byte_feed_stop (&self->feed, GST_FLOW_FLUSHING);
      ok = gst_pad_push_event (self->srcpad, event);
      gst_pad_pause_task (self->srcpad);
      return ok;
    case GST_EVENT_FLUSH_STOP:
      gst_cudamat_byte_feed_stop (&self->feed, GST_FLOW_FLUSHING);
      GST_PAD_STREAM_LOCK (self->srcpad);
      gst_pad_pause_task (self->srcpad);
      rewind_stream (self);
      ok = gst_pad_push_event (self->srcpad, event);
      GST_PAD_STREAM_UNLOCK (self->srcpad);
      return ok;
    case GST_EVENT_EOS:
      feed (self, NULL);
      break;
    case GST_EVENT_STREAM_START:
    case GST_EVENT_CAPS:
    case GST_EVENT_SEGMENT:
    case GST_EVENT_GAP:
      /* These describe the bytes. */
      break;
    default:
      if (!GST_EVENT_IS_SERIALIZED (event))
        return gst_pad_event_default (pad, parent, event);
      GST_OBJECT_LOCK (self);
      g_queue_push_tail (&self->events, g_steal_pointer (&event));
      GST_OBJECT_UNLOCK (self);
  }

  gst_clear_event (&event);
  return TRUE;
}

/* Queries in the data flow are about bytes, which go no further. */
static gboolean
sink_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  return !GST_QUERY_IS_SERIALIZED (query) &&
      gst_pad_query_default (pad, parent, query);
}

/* Turns a seek's start or stop into a row; @row holds what it is if not set. */
static gboolean
seek_row (GstCudamatParse *self, GstFormat format, GstSeekType type,
    gint64 value, gint64 *row)
{
  GST_OBJECT_LOCK (self);
  gint64 length = self->length;
  GST_OBJECT_UNLOCK (self);

  gint64 rows;

  if (type == GST_SEEK_TYPE_NONE || (type == GST_SEEK_TYPE_SET && value < 0))
    return TRUE;
  if (value == G_MININT64 ||
      !convert (self, format, ABS (value), GST_FORMAT_DEFAULT, &rows))
    return FALSE;

  *row = type == GST_SEEK_TYPE_SET ? rows
                                   : MAX (length - (value < 0 ? rows : 0), 0);
  return type == GST_SEEK_TYPE_SET || length >= 0;
}

static gboolean
parse_seek (
    GstCudamatParse *self, GstEvent *event, Range *range, GstSeekFlags *flags)
{
  GstSeekType start_type, stop_type;
  gint64 start, stop, start_time = 0, stop_time = -1;
  GstFormat format;
  gdouble speed;

  gst_event_parse_seek (
      event, &speed, &format, flags, &start_type, &start, &stop_type, &stop);

  *range = whole_range ();
  range->seqnum = gst_event_get_seqnum (event);
  if (start_type == GST_SEEK_TYPE_NONE) {
    GST_OBJECT_LOCK (self);
    range->first = self->position;
    GST_OBJECT_UNLOCK (self);
  }
  if (speed <= 0 ||
      !seek_row (self, format, start_type, start, &range->first) ||
      !seek_row (self, format, stop_type, stop, &range->stop) ||
      range->stop < range->first)
    return FALSE;

  convert (
      self, GST_FORMAT_DEFAULT, range->first, GST_FORMAT_TIME, &start_time);
  if (range->stop < G_MAXINT64 && get_rate (self) > 0)
    convert (
        self, GST_FORMAT_DEFAULT, range->stop, GST_FORMAT_TIME, &stop_time);
  return gst_segment_do_seek (&range->segment, speed, GST_FORMAT_TIME, *flags,
      GST_SEEK_TYPE_SET, start_time, GST_SEEK_TYPE_SET, stop_time, NULL);
}

static void
request_range (GstCudamatParse *self, Range range)
{
  GST_OBJECT_LOCK (self);
  self->requested = range;
  GST_OBJECT_UNLOCK (self);
}

static void
push_flush (GstCudamatParse *self, GstEvent *event, guint32 seqnum)
{
  gst_event_set_seqnum (event, seqnum);
  gst_pad_push_event (self->sinkpad, gst_event_ref (event));
  gst_pad_push_event (self->srcpad, event);
}

static gboolean
seek_pulling (GstCudamatParse *self, Range range, gboolean flush)
{
  if (flush) {
    gst_cudamat_byte_feed_stop (&self->feed, GST_FLOW_FLUSHING);
    push_flush (self, gst_event_new_flush_start (), range.seqnum);
  }
  gst_pad_pause_task (self->srcpad);

  GST_PAD_STREAM_LOCK (self->srcpad);
  if (flush) {
    push_flush (self, gst_event_new_flush_stop (TRUE), range.seqnum);
  } else {
    range.segment.base = gst_segment_to_running_time (
        &self->range.segment, GST_FORMAT_TIME, self->range.segment.position);
  }
  request_range (self, range);
  rewind_stream (self);

  gboolean ok = start_task (self);

  GST_PAD_STREAM_UNLOCK (self->srcpad);
  return ok;
}

/* Upstream's flush does the rest. */
static gboolean
seek_pushed (GstCudamatParse *self, Range range)
{
  GstEvent *event = gst_event_new_seek (1, GST_FORMAT_BYTES,
      GST_SEEK_FLAG_FLUSH, GST_SEEK_TYPE_SET, 0, GST_SEEK_TYPE_NONE, -1);

  gst_event_set_seqnum (event, range.seqnum);
  request_range (self, range);
  if (gst_pad_push_event (self->sinkpad, event))
    return TRUE;

  request_range (self, whole_range ());
  return FALSE;
}

static gboolean
seek (GstCudamatParse *self, GstEvent *event)
{
  GstSeekFlags flags;
  Range range;

  if (!parse_seek (self, event, &range, &flags) ||
      !gst_cudamat_byte_feed_is_seekable (&self->feed))
    return FALSE;

  gboolean pulling = GST_PAD_MODE (self->sinkpad) == GST_PAD_MODE_PULL;
  gboolean flush = (flags & GST_SEEK_FLAG_FLUSH) != 0;

  if (!pulling && !flush)
    return FALSE;

  /* Each sink behind a tee sends the same seek. */
  GST_OBJECT_LOCK (self);
  gboolean repeated = self->seek_seqnum == range.seqnum;
  self->seek_seqnum = range.seqnum;
  GST_OBJECT_UNLOCK (self);

  return repeated ||
      (pulling ? seek_pulling (self, range, flush) : seek_pushed (self, range));
}

static gboolean
src_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  if (GST_EVENT_TYPE (event) != GST_EVENT_SEEK)
    return gst_pad_event_default (pad, parent, event);

  gboolean ok = seek (GST_CUDAMAT_PARSE (parent), event);

  gst_event_unref (event);
  return ok;
}

/* The position and the duration in @format; -1 for what is not known. */
static void
measure (
    GstCudamatParse *self, GstFormat format, gint64 *position, gint64 *duration)
{
  GST_OBJECT_LOCK (self);
  gint64 row = self->position, length = self->length;
  GST_OBJECT_UNLOCK (self);

  *position = *duration = -1;
  if (format == GST_FORMAT_DEFAULT ||
      (format == GST_FORMAT_TIME && get_rate (self) > 0)) {
    convert (self, GST_FORMAT_DEFAULT, row, format, position);
    convert (self, GST_FORMAT_DEFAULT, length, format, duration);
  } else if (format == GST_FORMAT_BYTES) {
    if (!gst_pad_peer_query_duration (self->sinkpad, format, duration))
      *duration = -1;

    /* Some formats are read whole before their first row goes out. */
    *position = (gint64) (length > 0 && *duration > 0
            ? gst_util_uint64_scale (*duration, MIN (row, length), length)
            : gst_cudamat_byte_feed_get_position (&self->feed));
  }
}

/* A block leaves when its last row has come. */
static gboolean
query_latency (GstCudamatParse *self, GstQuery *query)
{
  GstClockTime min, max;
  gboolean live;
  gint64 wait;

  if (!gst_pad_peer_query (self->sinkpad, query))
    return FALSE;

  GST_OBJECT_LOCK (self);
  gint64 rows = self->options.rows;
  GST_OBJECT_UNLOCK (self);

  gst_query_parse_latency (query, &live, &min, &max);
  if (live &&
      convert (self, GST_FORMAT_DEFAULT, rows, GST_FORMAT_TIME, &wait)) {
    gst_query_set_latency (query, live, min + wait,
        GST_CLOCK_TIME_IS_VALID (max) ? max + wait : max);
  }
  return TRUE;
}

static gboolean
src_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  GstCudamatParse *self = GST_CUDAMAT_PARSE (parent);
  gint64 position, duration, result;
  GstFormat format, to;

  switch (GST_QUERY_TYPE (query)) {
    case GST_QUERY_POSITION:
      gst_query_parse_position (query, &format, NULL);
      measure (self, format, &position, &duration);
      gst_query_set_position (query, format, position);
      return position >= 0;
    case GST_QUERY_DURATION:
      gst_query_parse_duration (query, &format, NULL);
      measure (self, format, &position, &duration);
      gst_query_set_duration (query, format, duration);
      return duration >= 0;
    case GST_QUERY_SEEKING:
      gst_query_parse_seeking (query, &format, NULL, NULL, NULL);
      measure (self, format, &position, &duration);
      gst_query_set_seeking (query, format,
          convert (self, format, 1, GST_FORMAT_DEFAULT, &result) &&
              gst_cudamat_byte_feed_is_seekable (&self->feed),
          0, duration);
      return TRUE;
    case GST_QUERY_CONVERT:
      gst_query_parse_convert (query, &format, &position, &to, NULL);
      if (!convert (self, format, position, to, &result))
        return FALSE;
      gst_query_set_convert (query, format, position, to, result);
      return TRUE;
    case GST_QUERY_LATENCY:
      return query_latency (self, query);
    case GST_QUERY_SEGMENT:
    case GST_QUERY_SCHEDULING:
      /* Upstream would answer for the bytes. */
      return FALSE;
    default:
      return gst_pad_query_default (pad, parent, query);
  }
}

static gboolean
sink_activate (GstPad *pad, GstObject *parent)
{
  g_autoptr (GstQuery) query = gst_query_new_scheduling ();

  return (gst_pad_peer_query (pad, query) &&
             gst_query_has_scheduling_mode_with_flags (
                 query, GST_PAD_MODE_PULL, GST_SCHEDULING_FLAG_SEEKABLE) &&
             gst_pad_activate_mode (pad, GST_PAD_MODE_PULL, TRUE)) ||
      gst_pad_activate_mode (pad, GST_PAD_MODE_PUSH, TRUE);
}

/* For both pads: whichever stops first must wake the task. */
static gboolean
activate_mode (GstPad *pad, GstObject *parent, GstPadMode mode, gboolean active)
{
  GstCudamatParse *self = GST_CUDAMAT_PARSE (parent);

  if (!active) {
    gst_cudamat_byte_feed_stop (&self->feed, GST_FLOW_FLUSHING);
    /* In push mode, the chain function may be about to start the task. */
    if (pad == self->sinkpad) {
      GST_PAD_STREAM_LOCK (pad);
      GST_PAD_STREAM_UNLOCK (pad);
    }
    gst_pad_stop_task (self->srcpad);
    close_reader (self);
    return TRUE;
  }
  if (pad == self->srcpad)
    return mode == GST_PAD_MODE_PUSH;

  GST_OBJECT_LOCK (self);
  self->length = -1;
  self->requested = whole_range ();
  self->seek_seqnum = GST_SEQNUM_INVALID;
  GST_OBJECT_UNLOCK (self);

  self->needs_stream_start = TRUE;
  rewind_stream (self);
  return mode == GST_PAD_MODE_PUSH || start_task (self);
}

static void
set_string (const gchar **field, const GValue *value)
{
  g_free ((gpointer) *field);
  *field = g_value_dup_string (value);
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstCudamatParse *self = GST_CUDAMAT_PARSE (object);
  GstCudamatReadOptions *options = &self->options;

  GST_OBJECT_LOCK (self);
  switch (id) {
    case PROP_FORMAT:
      options->format = g_value_get_enum (value);
      break;
    case PROP_KEY:
      set_string (&options->key, value);
      break;
    case PROP_ROWS:
      options->rows = g_value_get_uint (value);
      break;
    case PROP_DTYPE:
      options->dtype = g_value_get_enum (value);
      break;
    case PROP_RATE:
      self->rate = g_value_get_double (value);
      break;
    case PROP_MAX_BYTES:
      options->max_bytes = g_value_get_uint64 (value);
      break;
    case PROP_COLUMNS:
      set_string (&options->columns, value);
      break;
    case PROP_HEADER:
      options->header = g_value_get_enum (value);
      break;
    case PROP_SKIP_LINES:
      options->skip_lines = g_value_get_uint (value);
      break;
    case PROP_DELIMITER:
      set_string (&options->delimiter, value);
      break;
    case PROP_DECIMAL:
      set_string (&options->decimal, value);
      break;
    case PROP_MISSING:
      options->missing = g_value_get_enum (value);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
  }
  GST_OBJECT_UNLOCK (self);
}

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GstCudamatParse *self = GST_CUDAMAT_PARSE (object);
  const GstCudamatReadOptions *options = &self->options;

  GST_OBJECT_LOCK (self);
  switch (id) {
    case PROP_FORMAT:
      g_value_set_enum (value, options->format);
      break;
    case PROP_KEY:
      g_value_set_string (value, options->key);
      break;
    case PROP_ROWS:
      g_value_set_uint (value, options->rows);
      break;
    case PROP_DTYPE:
      g_value_set_enum (value, options->dtype);
      break;
    case PROP_RATE:
      g_value_set_double (value, self->rate);
      break;
    case PROP_MAX_BYTES:
      g_value_set_uint64 (value, options->max_bytes);
      break;
    case PROP_COLUMNS:
      g_value_set_string (value, options->columns);
      break;
    case PROP_HEADER:
      g_value_set_enum (value, options->header);
      break;
    case PROP_SKIP_LINES:
      g_value_set_uint (value, options->skip_lines);
      break;
    case PROP_DELIMITER:
      g_value_set_string (value, options->delimiter);
      break;
    case PROP_DECIMAL:
      g_value_set_string (value, options->decimal);
      break;
    case PROP_MISSING:
      g_value_set_enum (value, options->missing);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
  }
  GST_OBJECT_UNLOCK (self);
}

static void
finalize (GObject *object)
{
  GstCudamatParse *self = GST_CUDAMAT_PARSE (object);

  g_free ((gpointer) self->options.key);
  g_free ((gpointer) self->options.columns);
  g_free ((gpointer) self->options.delimiter);
  g_free ((gpointer) self->options.decimal);
  g_string_chunk_free (self->strings);
  g_queue_clear_full (&self->events, (GDestroyNotify) gst_event_unref);
  gst_cudamat_byte_feed_clear (&self->feed);

  G_OBJECT_CLASS (gst_cudamat_parse_parent_class)->finalize (object);
}

static void
gst_cudamat_parse_class_init (GstCudamatParseClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;

  g_object_class_install_property (object_class, PROP_FORMAT,
      g_param_spec_enum ("format", "Format",
          "The format of the input, inside any gzip, bzip2 or xz",
          format_get_type (), GST_CUDAMAT_READ_AUTO, GST_CUDAMAT_PARAM_READY));
  g_object_class_install_property (object_class, PROP_KEY,
      g_param_spec_string ("key", "Key",
          "The member to read of an npz, safetensors or fmmv file", NULL,
          GST_CUDAMAT_PARAM_READY));
  g_object_class_install_property (object_class, PROP_ROWS,
      g_param_spec_uint ("rows", "Rows",
          "Entries of the outermost axis in each buffer; the last may have "
          "fewer (0 = all in one)",
          0, G_MAXUINT, 0, GST_CUDAMAT_PARAM_READY));
  g_object_class_install_property (object_class, PROP_DTYPE,
      g_param_spec_enum ("dtype", "Type",
          "The type to put out; auto keeps the file's, and is float64 for a "
          "table",
          GST_TYPE_CUDAMAT_DTYPE, GST_CUDAMAT_DTYPE_AUTO,
          GST_CUDAMAT_PARAM_READY));
  g_object_class_install_property (object_class, PROP_RATE,
      g_param_spec_double ("rate", "Rate",
          "Rows a second, for timestamps and seeking in time (0 = no "
          "timestamps)",
          0, G_MAXDOUBLE, 0, GST_CUDAMAT_PARAM_READY));
  g_object_class_install_property (object_class, PROP_MAX_BYTES,
      g_param_spec_uint64 ("max-bytes", "Maximum bytes",
          "The most memory that one array or block may take, unpacked and made "
          "dense (0 = half of the available memory)",
          0, G_MAXUINT64, 0, GST_CUDAMAT_PARAM_READY));
  g_object_class_install_property (object_class, PROP_COLUMNS,
      g_param_spec_string ("columns", "Columns",
          "The columns of a table to read, as names or inclusive ranges from "
          "0: "
          "\"1-9\", \"0,4-\", \"x,y\" (unset = all but an unnamed index)",
          NULL, GST_CUDAMAT_PARAM_READY));
  g_object_class_install_property (object_class, PROP_HEADER,
      g_param_spec_enum ("header", "Header",
          "Whether a table's first line, after skipped lines and comments, "
          "names its columns",
          header_get_type (), GST_CUDAMAT_HEADER_AUTO,
          GST_CUDAMAT_PARAM_READY));
  g_object_class_install_property (object_class, PROP_SKIP_LINES,
      g_param_spec_uint ("skip-lines", "Skip lines",
          "Lines at the top of a table to ignore", 0, G_MAXUINT, 0,
          GST_CUDAMAT_PARAM_READY));
  g_object_class_install_property (object_class, PROP_DELIMITER,
      g_param_spec_string ("delimiter", "Delimiter",
          "What separates a table's cells: a sign, or comma, semicolon, tab or "
          "space (unset = found from the first row of numbers)",
          NULL, GST_CUDAMAT_PARAM_READY));
  g_object_class_install_property (object_class, PROP_DECIMAL,
      g_param_spec_string ("decimal", "Decimal mark",
          "A table's decimal mark: point or comma, or the sign itself (unset = "
          "found from the first number that has one)",
          NULL, GST_CUDAMAT_PARAM_READY));
  g_object_class_install_property (object_class, PROP_MISSING,
      g_param_spec_enum ("missing", "Missing values",
          "What to do about a table's empty cell or a word such as NA",
          missing_get_type (), GST_CUDAMAT_MISSING_ERROR,
          GST_CUDAMAT_PARAM_READY));

  gst_element_class_add_static_pad_template (element_class, &sink_template);
  gst_element_class_add_static_pad_template (element_class, &src_template);
  gst_element_class_set_static_metadata (element_class, "Matrix parser",
      "Codec/Parser/Tensor",
      "Reads tensors from npy, npz, safetensors, Matrix Market, tables and "
      "fmmv",
      GST_CUDAMAT_AUTHOR);
}

static void
gst_cudamat_parse_init (GstCudamatParse *self)
{
  self->sinkpad = gst_pad_new_from_static_template (&sink_template, "sink");
  gst_pad_set_activate_function (self->sinkpad, sink_activate);
  gst_pad_set_activatemode_function (self->sinkpad, activate_mode);
  gst_pad_set_chain_function (self->sinkpad, sink_chain);
  gst_pad_set_event_function (self->sinkpad, sink_event);
  gst_pad_set_query_function (self->sinkpad, sink_query);
  gst_element_add_pad (GST_ELEMENT (self), self->sinkpad);

  self->srcpad = gst_pad_new_from_static_template (&src_template, "src");
  gst_pad_set_activatemode_function (self->srcpad, activate_mode);
  gst_pad_set_event_function (self->srcpad, src_event);
  gst_pad_set_query_function (self->srcpad, src_query);
  gst_pad_use_fixed_caps (self->srcpad);
  gst_element_add_pad (GST_ELEMENT (self), self->srcpad);

  gst_cudamat_byte_feed_init (&self->feed, self->sinkpad);
  self->strings = g_string_chunk_new (256);
  self->length = -1;
}
