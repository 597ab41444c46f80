/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "elements/convert/intake.h"

#include "elements/convert/cudaframe.h"
#include "elements/tensor/buffer.h"

gboolean
gst_cudamat_intake_from_caps (
    GstCudamatIntake *self, const GstCaps *caps, GError **error)
{
  const GstStructure *s = gst_caps_get_structure (caps, 0);

  if (gst_structure_has_name (s, "application/octet-stream")) {
    self->medium = GST_CUDAMAT_MEDIUM_BYTES;
    return TRUE;
  }
  if (gst_structure_has_name (s, "audio/x-raw")) {
    self->medium = GST_CUDAMAT_MEDIUM_AUDIO;
    return gst_cudamat_audio_from_caps (&self->audio, caps, error);
  }
  if (gst_structure_has_name (s, "video/x-raw")) {
    self->medium = GST_CUDAMAT_MEDIUM_VIDEO;
    return gst_video_info_from_caps (&self->video, caps) ||
        GST_CUDAMAT_FAIL (
            error, FORMAT, "video caps need a format, a width and a height");
  }
  if (g_strcmp0 (gst_structure_get_string (s, "format"), "flexible") == 0) {
    self->medium = GST_CUDAMAT_MEDIUM_FLEXIBLE;
    self->tensor = (GstCudamatInfo){ .fps_d = 1 };
    gst_structure_get_fraction (
        s, "framerate", &self->tensor.fps_n, &self->tensor.fps_d);
    return TRUE;
  }

  self->medium = GST_CUDAMAT_MEDIUM_TENSORS;
  if (gst_structure_has_name (s, GST_CUDAMAT_LEGACY_CAPS))
    return gst_cudamat_legacy_from_caps (&self->tensor, caps, error);
  return gst_cudamat_info_from_caps (&self->tensor, caps, error) &&
      (!self->tensor.sparse ||
          GST_CUDAMAT_FAIL (error, FORMAT, "cannot convert a sparse matrix"));
}

gsize
gst_cudamat_intake_size (const GstCudamatIntake *self)
{
  if (self->medium == GST_CUDAMAT_MEDIUM_TENSORS)
    return self->tensor.size;
  if (self->medium == GST_CUDAMAT_MEDIUM_VIDEO &&
      GST_VIDEO_INFO_N_PLANES (&self->video) == 1)
    return self->video.size;
  return 0;
}

static gboolean
read_video (const GstCudamatIntake *self, GstBuffer *buffer,
    GstCudamatSite *site, GstCudamatDraft *draft, GError **error)
{
  gboolean borrowed = gst_cudamat_is_cuda_frame (buffer);
  g_autoptr (GstBuffer) data = borrowed
      ? gst_cudamat_site_borrow (site, buffer, error)
      : gst_buffer_ref (buffer);

  if (!data ||
      !gst_cudamat_video_read (&self->video, buffer, data, draft, error))
    return FALSE;
  draft->borrowed = borrowed;
  return TRUE;
}

static gboolean
read_tensors (const GstCudamatIntake *self, GstBuffer *const *buffers,
    guint count, GstCudamatDraft *draft, GError **error)
{
  gst_cudamat_draft_init (draft, self->tensor.dtype, &self->tensor.shape);
  draft->rate = self->tensor.rate;
  for (guint i = 0; i < count; i++) {
    if (!gst_cudamat_buffer_check (buffers[i], &self->tensor, error))
      return FALSE;
    gst_cudamat_draft_add (draft, buffers[i], buffers[i]);
  }
  return TRUE;
}

gboolean
gst_cudamat_intake_read (const GstCudamatIntake *self,
    GstBuffer *const *buffers, guint count, GstCudamatSite *site,
    GstCudamatDraft *draft, GError **error)
{
  GstBuffer *buffer = buffers[0];

  if (self->medium == GST_CUDAMAT_MEDIUM_AUDIO)
    return gst_cudamat_audio_read (&self->audio, buffer, draft, error);
  if (self->medium == GST_CUDAMAT_MEDIUM_VIDEO)
    return read_video (self, buffer, site, draft, error);
  if (self->medium == GST_CUDAMAT_MEDIUM_BYTES) {
    gst_cudamat_draft_init (draft, GST_CUDAMAT_UINT8,
        &(GstCudamatShape){ 1, { (gint64) gst_buffer_get_size (buffer) } });
    gst_cudamat_draft_add (draft, buffer, buffer);
    return TRUE;
  }

  gboolean ok = self->medium == GST_CUDAMAT_MEDIUM_FLEXIBLE
      ? gst_cudamat_flexible_read (buffer, draft, error)
      : read_tensors (self, buffers, count, draft, error);

  draft->fps_n = self->tensor.fps_n;
  draft->fps_d = self->tensor.fps_d;
  return ok;
}
