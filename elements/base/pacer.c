/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "elements/base/pacer.h"

/* A mark ties an input row to its buffer's timestamp. */
typedef struct
{
  gint64 row;
  GstClockTime pts;
  gdouble row_time;
  /* The row's own time, if it has one, and its buffer's duration. */
  gint64 time;
  GstClockTime duration;
} Mark;

void
gst_cudamat_pacer_clear (GstCudamatPacer *self)
{
  g_queue_clear_full (&self->marks, g_free);
  gst_cudamat_rows_clear (&self->kept);
  *self = (GstCudamatPacer){ 0 };
}

gboolean
gst_cudamat_pace_equal (const GstCudamatPace *a, const GstCudamatPace *b)
{
  return memcmp (a, b, sizeof *a) == 0;
}

/* How many results of @pace lie before @position, which counts in rows / up. */
static gint64
count_before (const GstCudamatPace *pace, gint64 position)
{
  return position > 0 ? (position - 1) / pace->down + 1 : 0;
}

static gint64
count_ready (const GstCudamatPace *pace, gint64 rows)
{
  return count_before (pace, rows * pace->up - pace->lead);
}

void
gst_cudamat_pace_plan (GstCudamatPlan *plan)
{
  const GstCudamatPace *pace = &plan->pace;
  gint64 rows = gst_cudamat_shape_rows (&plan->stream.shape);

  plan->irregular = pace->up != 1 || pace->down != 1 || pace->lead != 0 ||
      pace->origin != 0 || pace->separate;
  if (plan->irregular) {
    plan->out_shape.rank = MAX (plan->out_shape.rank, 1);
    rows = pace->separate ? 1 : MAX (count_before (pace, rows * pace->up), 1);
  }
  plan->out_shape.dims[0] = rows;
  plan->keeps_rows |= !plan->irregular;
  if (plan->out_rate == 0 && pace->down < GST_CUDAMAT_PACE_NEVER)
    plan->out_rate = plan->rate * (gdouble) pace->up / (gdouble) pace->down;
}

static void
list (GstCudamatJob *job, guint source, gint64 rows)
{
  GstCudamatResult result = { source, job->plan->pace.separate ? 1 : rows };

  job->result_rows += rows;
  for (; job->results && rows > 0; rows -= result.rows)
    g_array_append_val (job->results, result);
}

void
gst_cudamat_pace_list (GstCudamatJob *job)
{
  const GstCudamatPace *pace = &job->plan->pace;

  job->first_result = count_ready (pace, job->first_row);
  for (guint i = 0; i < job->count; i++) {
    job->rows += gst_cudamat_shape_rows (&job->plan->stream.shape);
    list (job, i,
        count_ready (pace, job->first_row + job->rows) - job->first_result -
            job->result_rows);
  }
}

void
gst_cudamat_pace_list_tail (GstCudamatJob *job, gint64 first, gint64 rows)
{
  job->first_result = first;
  list (job, 0, rows);
}

/* Keeps the times and ids of the @count rows from @first on. The rows kept so
 * far are dropped if they differ from these in having times or ids. */
static void
keep_rows (GstCudamatPacer *self, const GstCudamatRows *rows, gint64 first,
    gint64 count)
{
  if (!rows->times != !self->kept.times || !rows->ids != !self->kept.ids) {
    gst_cudamat_rows_clear (&self->kept);
    self->first_kept = first;
  }
  if (rows->times || rows->ids)
    gst_cudamat_rows_append (&self->kept, rows, 0, count, 1);
}

static void
add_mark (GstCudamatPacer *self, const GstCudamatJob *job, guint index)
{
  GstBuffer *buffer = job->buffers[index];
  gint64 rows = job->rows / job->count;
  const GstCudamatRows *own = gst_cudamat_buffer_get_rows (buffer, rows);
  GstCudamatRows wanted = {
    gst_cudamat_rows_are_timed (own, job->plan->rate) ? own->times : NULL,
    own && job->plan->keeps_rows ? own->ids : NULL
  };

  if (job->plan->rate > 0)
    self->row_time = GST_SECOND / job->plan->rate;
  else if (GST_BUFFER_DURATION_IS_VALID (buffer) && rows > 0)
    self->row_time = (gdouble) GST_BUFFER_DURATION (buffer) / (gdouble) rows;

  Mark mark = { job->first_row + index * rows, GST_BUFFER_PTS (buffer),
    self->row_time, GST_CUDAMAT_NO_TIME, GST_BUFFER_DURATION (buffer) };

  if (rows > 0) {
    keep_rows (self, &wanted, mark.row, rows);
    if (wanted.times)
      mark.time = g_array_index (wanted.times, gint64, 0);
  }
  if (GST_BUFFER_PTS_IS_VALID (buffer) && rows > 0)
    g_queue_push_tail (&self->marks, g_memdup2 (&mark, sizeof mark));
  self->discont |= GST_BUFFER_IS_DISCONT (buffer);
}

/* The input row, perhaps a fraction, that has the time of the next result. */
static gdouble
next_row (const GstCudamatPacer *self)
{
  const GstCudamatPace *pace = &self->pace;

  return (gdouble) (self->results * pace->down + pace->origin) /
      (gdouble) pace->up;
}

/* Returns the last mark at or before @row, and drops those before that. */
static const Mark *
find_mark (GstCudamatPacer *self, gdouble row)
{
  while (self->marks.length > 1 &&
      (gdouble) ((const Mark *) self->marks.head->next->data)->row <= row)
    g_free (g_queue_pop_head (&self->marks));
  return g_queue_peek_head (&self->marks);
}

static GstClockTime
get_time (const Mark *mark, gdouble row)
{
  return gst_cudamat_time_after (
      (gint64) mark->pts, (row - (gdouble) mark->row) * mark->row_time);
}

/* The input row at or before the time of @result. */
static gint64
row_of (const GstCudamatPace *pace, gint64 result, gint64 last_row)
{
  return MIN ((result * pace->down + pace->origin) / pace->up, last_row);
}

/* A result between two rows is interpolated, if it waits for the later one
 * anyway. Otherwise it goes by @rate, so that it does not matter how the stream
 * is cut. */
static gint64
time_of (GstCudamatPacer *self, gint64 result, gint64 last_row, gdouble rate)
{
  const GstCudamatPace *pace = &self->pace;
  gint64 row = row_of (pace, result, last_row);
  const gint64 *time =
      &g_array_index (self->kept.times, gint64, row - self->first_kept);
  gint64 beyond = result * pace->down + pace->origin - row * pace->up;
  gdouble period = rate > 0 ? GST_SECOND / rate : 0;

  if (row < MIN ((result * pace->down + pace->lead) / pace->up, last_row))
    period = (gdouble) ((guint64) time[1] - (guint64) time[0]);

  gint64 own = gst_cudamat_time_after (time[0],
      pace->separate ? 0 : period * (gdouble) beyond / (gdouble) pace->up);

  self->last = self->has_last ? MAX (self->last, own) : own;
  self->has_last = TRUE;
  return self->last;
}

/* Lists the times and ids of the next @count results. */
static void
list_rows (GstCudamatPacer *self, const GstCudamatJob *job, gint64 count,
    GstCudamatRows *rows)
{
  gint64 last_row = job->first_row + job->rows - 1;
  GstCudamatRows ids = { .ids = self->kept.ids };

  if ((!self->kept.times && !self->kept.ids) ||
      row_of (&self->pace, self->results, last_row) < self->first_kept)
    return;

  for (gint64 result = self->results; result < self->results + count;
       result++) {
    gst_cudamat_rows_append (rows, &ids,
        row_of (&self->pace, result, last_row) - self->first_kept, 1, 1);
    if (self->kept.times) {
      gst_cudamat_rows_add_time (
          rows, time_of (self, result, last_row, job->plan->rate));
    }
  }
}

/* Drops the times and ids that no later result will need. */
static void
drop_rows (GstCudamatPacer *self, gint64 last_row)
{
  gint64 first = row_of (&self->pace, self->results, last_row);

  if (first > self->first_kept) {
    gst_cudamat_rows_drop (&self->kept, first - self->first_kept);
    self->first_kept = first;
  }
}

static void
stamp (GstCudamatPacer *self, const GstCudamatJob *job, GstBuffer *buffer,
    gint64 rows)
{
  gint64 last_row = job->first_row + job->rows - 1;
  gdouble row = next_row (self);
  GstCudamatRows own = { NULL };

  list_rows (self, job, rows, &own);
  self->results += rows;

  gdouble end = next_row (self);

  if (self->pace.separate && row > (gdouble) last_row) {
    row = (gdouble) last_row;
    end = row + 1;
  }

  const Mark *mark = find_mark (self, row);

  GST_BUFFER_PTS (buffer) = mark ? get_time (mark, row) : GST_CLOCK_TIME_NONE;
  GST_BUFFER_DURATION (buffer) = mark && mark->row_time > 0
      ? get_time (mark, end) - GST_BUFFER_PTS (buffer)
      : GST_CLOCK_TIME_NONE;
  /* Uneven rows are not spread evenly over their buffer. */
  if (mark && own.times && mark->time != GST_CUDAMAT_NO_TIME) {
    guint64 since =
        (guint64) MAX (g_array_index (own.times, gint64, 0), mark->time) -
        (guint64) mark->time;

    GST_BUFFER_PTS (buffer) = mark->pts + MIN (since, mark->duration);
  }
  gst_cudamat_buffer_take_rows (buffer, &own);
  GST_BUFFER_DTS (buffer) = GST_CLOCK_TIME_NONE;
  GST_BUFFER_OFFSET (buffer) = GST_BUFFER_OFFSET_NONE;
  GST_BUFFER_OFFSET_END (buffer) = GST_BUFFER_OFFSET_NONE;
  GST_BUFFER_FLAG_UNSET (buffer, GST_BUFFER_FLAG_DISCONT);
  if (self->discont)
    GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_DISCONT);
  self->discont = FALSE;
}

void
gst_cudamat_pacer_stamp (
    GstCudamatPacer *self, const GstCudamatJob *job, GstBuffer **results)
{
  guint marked = 0;

  for (guint i = 0; i < job->results->len; i++) {
    GstCudamatResult result = g_array_index (job->results, GstCudamatResult, i);

    while (marked < job->count && marked <= result.source)
      add_mark (self, job, marked++);
    stamp (self, job, results[i], result.rows);
  }
  while (marked < job->count)
    add_mark (self, job, marked++);
  find_mark (self, next_row (self));
  drop_rows (self, job->first_row + job->rows - 1);
}

GstClockTime
gst_cudamat_pacer_latency (const GstCudamatPacer *self)
{
  const GstCudamatPace *pace = &self->pace;
  gdouble rows = (gdouble) (pace->lead - pace->origin) / (gdouble) pace->up;

  return (GstClockTime) CLAMP (rows * self->row_time + 0.5, 0, 0x1p62);
}
