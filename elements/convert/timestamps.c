/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "elements/convert/timestamps.h"

void
gst_cudamat_timestamps_reset (GstCudamatTimestamps *self, GstClockTime time)
{
  *self = (GstCudamatTimestamps){ .base = time };
}

/* Like a row's time, this is G_MAXINT64 if it would be later. */
static GstClockTime
get_time (const GstCudamatTimestamps *self)
{
  return (GstClockTime) MIN (
      self->base + self->elapsed * GST_SECOND + 0.5L, G_MAXINT64);
}

void
gst_cudamat_timestamps_apply (
    GstCudamatTimestamps *self, GstCudamatTensorView *view, long double seconds)
{
  for (guint i = 0; i < view->metadata->len; i++) {
    GstBuffer *buffer = view->metadata->pdata[i];

    /* Blocks that were cut from one buffer all have its timestamp, so only the
     * first of them restarts the count. */
    if (GST_BUFFER_PTS_IS_VALID (buffer) &&
        GST_BUFFER_PTS (buffer) != self->base)
      gst_cudamat_timestamps_reset (self, GST_BUFFER_PTS (buffer));

    GstClockTime start = get_time (self);

    self->elapsed += seconds;
    if (GST_BUFFER_PTS_IS_VALID (buffer) &&
        GST_BUFFER_DURATION_IS_VALID (buffer))
      continue;

    view->metadata->pdata[i] = buffer = gst_buffer_make_writable (buffer);
    GST_BUFFER_PTS (buffer) = start;
    GST_BUFFER_DURATION (buffer) = get_time (self) - start;
  }
}
