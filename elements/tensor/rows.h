/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The times and ids of rows, and the meta in which they travel.
 *
 * A stream of evenly spaced rows needs none: a row's time then follows from its
 * buffer's timestamp and the rate. The meta has a tag, so an element that knows
 * nothing of rows drops it when it makes new contents. */

#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

#define GST_CUDAMAT_NO_TIME G_MININT64

/* A zeroed one is empty. Each array is NULL or has an entry for every row. */
typedef struct
{
  /* A gint64 of nanoseconds, from the origin of whatever recorded them. They
   * never decrease. */
  GArray *times;
  /* A GRefString of UTF-8. */
  GPtrArray *ids;
  /* The times were not recorded, but worked out from timestamps and a rate. */
  gboolean inferred;
} GstCudamatRows;

/* Whether an operator computes with the times of @self, which may be NULL. In a
 * stream that has a @rate, it counts rows unless their times were recorded. */
static inline gboolean
gst_cudamat_rows_are_timed (const GstCudamatRows *self, gdouble rate)
{
  return self && self->times && !(self->inferred && rate > 0);
}

void gst_cudamat_rows_clear (GstCudamatRows *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GstCudamatRows, gst_cudamat_rows_clear)

void gst_cudamat_rows_add_time (GstCudamatRows *self, gint64 time);
void gst_cudamat_rows_add_id (GstCudamatRows *self, const gchar *id);

/* Appends @count rows of @from, from @first on and @step apart. With @from
 * NULL it does nothing. */
void gst_cudamat_rows_append (GstCudamatRows *self, const GstCudamatRows *from,
    gint64 first, gint64 count, gint64 step);

/* Removes the first @count rows, or as many as there are. */
void gst_cudamat_rows_drop (GstCudamatRows *self, gint64 count);

/* The times and ids of @buffer. It is NULL unless they are of @count rows. */
const GstCudamatRows *gst_cudamat_buffer_get_rows (
    GstBuffer *buffer, gint64 count);

/* Replaces those of the writable @buffer with @rows, and leaves @rows empty.
 * If it is empty already, the buffer is left with none. */
void gst_cudamat_buffer_take_rows (GstBuffer *buffer, GstCudamatRows *rows);

static inline void
gst_cudamat_buffer_drop_rows (GstBuffer *buffer)
{
  gst_cudamat_buffer_take_rows (buffer, &(GstCudamatRows){ NULL });
}

/* Gives @dest those of @src, if it has any, without a copy. */
void gst_cudamat_buffer_share_rows (GstBuffer *dest, GstBuffer *src);

gboolean gst_cudamat_meta_is_rows (const GstMeta *meta);

/* The time that is @span nanoseconds after @start, rounded. It is G_MAXINT64 if
 * it would be later. A @span that is negative or not a number counts as 0. */
static inline gint64
gst_cudamat_time_after (gint64 start, gdouble span)
{
  gint64 time;

  if (!(span > 0))
    return start;
  return span >= 0x1p64 ||
          __builtin_add_overflow (start, (guint64) (span + 0.5), &time)
      ? G_MAXINT64
      : time;
}

/* Tells the times of one buffer's rows, whether they are its own or regular. */
typedef struct
{
  const gint64 *times;
  gint64 start;
  gdouble period;
} GstCudamatRowClock;

/* Without times of their own, the @count rows of @buffer begin at its stream
 * time in @segment, and are spaced by @rate. If that is 0 they share the one
 * time. Returns FALSE if the buffer has no timestamp either. */
gboolean gst_cudamat_row_clock_init (GstCudamatRowClock *self,
    GstBuffer *buffer, gint64 count, const GstSegment *segment, gdouble rate);

/* In nanoseconds, or GST_CUDAMAT_NO_TIME if the above has failed. */
static inline gint64
gst_cudamat_row_clock_get (const GstCudamatRowClock *self, gint64 row)
{
  return self->times
      ? self->times[row]
      : gst_cudamat_time_after (self->start, (gdouble) row * self->period);
}

G_END_DECLS
