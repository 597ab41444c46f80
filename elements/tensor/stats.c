/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "elements/tensor/stats.h"

void
gst_cudamat_stats_start (GstCudamatStats *self, GstCudamatDevice *device)
{
  g_mutex_lock (&self->lock);
  self->device_name = device->name;
  self->buffers = self->launches = 0;
  self->uploaded = self->downloaded = 0;
  self->compute_time = 0;
  self->best_time = GST_CLOCK_TIME_NONE;
  g_mutex_unlock (&self->lock);
}

void
gst_cudamat_stats_stop (GstCudamatStats *self, GstCudamatDevice *device)
{
  gst_cudamat_stats_collect (self, device, TRUE, NULL);
  while (self->events.length > 0)
    device->ops->event_free (device, g_queue_pop_head (&self->events));
}

void
gst_cudamat_stats_add (GstCudamatStats *self, const GstCudamatWork *work,
    guint buffers, guint launches)
{
  g_mutex_lock (&self->lock);
  self->buffers += buffers;
  self->launches += launches;
  self->uploaded += work->uploaded;
  self->downloaded += work->downloaded;
  g_mutex_unlock (&self->lock);
}

gboolean
gst_cudamat_stats_clock (
    GstCudamatStats *self, GstCudamatDevice *device, GError **error)
{
  GstCudamatEvent *event = device->ops->event_new (device, TRUE, error);

  if (event &&
      device->ops->event_record (
          device, event, device->streams[GST_CUDAMAT_STREAM_COMPUTE], error)) {
    g_queue_push_tail (&self->events, event);
    return TRUE;
  }

  if (event)
    device->ops->event_free (device, event);
  /* A start without its end would pair with the next start. */
  if (self->events.length % 2 == 1)
    device->ops->event_free (device, g_queue_pop_tail (&self->events));
  return FALSE;
}

gboolean
gst_cudamat_stats_collect (GstCudamatStats *self, GstCudamatDevice *device,
    gboolean wait, GError **error)
{
  while (self->events.length >= 2) {
    GstCudamatEvent *start = g_queue_peek_nth (&self->events, 0);
    GstCudamatEvent *end = g_queue_peek_nth (&self->events, 1);

    if (wait ? !device->ops->event_wait (device, end, error)
             : !device->ops->event_passed (device, end))
      return !wait;

    guint64 elapsed = device->ops->event_elapsed (device, start, end);

    g_mutex_lock (&self->lock);
    self->compute_time += elapsed;
    self->best_time = MIN (self->best_time, elapsed);
    g_mutex_unlock (&self->lock);
    device->ops->event_free (device, g_queue_pop_head (&self->events));
    device->ops->event_free (device, g_queue_pop_head (&self->events));
  }
  return TRUE;
}

GstStructure *
gst_cudamat_stats_get (GstCudamatStats *self, gboolean timing)
{
  g_autoptr (GMutexLocker) locker G_GNUC_UNUSED =
      g_mutex_locker_new (&self->lock);
  /* clang-format off */
  GstStructure *s = gst_structure_new ("cudamatrix-stats",
      "device", G_TYPE_STRING, self->device_name ? self->device_name : "none",
      "buffers", G_TYPE_UINT64, self->buffers,
      "launches", G_TYPE_UINT64, self->launches,
      "bytes-uploaded", G_TYPE_UINT64, self->uploaded,
      "bytes-downloaded", G_TYPE_UINT64, self->downloaded, NULL);
  /* clang-format on */

  if (timing)
    gst_structure_set (
        s, "compute-time", G_TYPE_UINT64, self->compute_time, NULL);
  if (timing && self->compute_time > 0)
    gst_structure_set (s, "best-time", G_TYPE_UINT64, self->best_time, NULL);
  return s;
}
