/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "elements/convert/stages.h"

/* Bounds the buffers that are made at once of a large piece. */
#define MAX_BATCH_BLOCKS 4096

void
gst_cudamat_stages_init (GstCudamatStages *self, const GstCudamatRecipe *recipe,
    GstCudamatSender *sender)
{
  *self = (GstCudamatStages){ .recipe = recipe, .sender = sender };
  gst_cudamat_tape_init (&self->bytes);
  gst_cudamat_tape_init (&self->values);
  gst_cudamat_windows_init (&self->windows, &recipe->framing, sender);
}

void
gst_cudamat_stages_finalize (GstCudamatStages *self)
{
  gst_cudamat_tape_finalize (&self->bytes);
  gst_cudamat_tape_finalize (&self->values);
  gst_cudamat_windows_finalize (&self->windows);
}

void
gst_cudamat_stages_reset (GstCudamatStages *self)
{
  self->position = 0;
  gst_cudamat_tape_reset (&self->bytes);
  gst_cudamat_tape_reset (&self->values);
  gst_cudamat_windows_reset (&self->windows);
}

/* The steps after the shape. */
static GstFlowReturn
add_shaped (GstCudamatStages *self, GstCudamatDraft *draft, GError **error)
{
  const GstCudamatRecipe *recipe = self->recipe;

  if (recipe->n_axes > 0) {
    if (recipe->n_axes != draft->shape.rank) {
      GST_CUDAMAT_FAIL (error, SHAPE,
          "axes names %d axes, but the tensor, %s, has %d", recipe->n_axes,
          GST_CUDAMAT_SHAPE_STR (&draft->shape), draft->shape.rank);
      return GST_FLOW_ERROR;
    }
    if (!gst_cudamat_site_align (self->sender->site, draft, error))
      return GST_FLOW_ERROR;
    gst_cudamat_draft_permute (draft, recipe->axes);
  }

  return recipe->framing.length > 0
      ? gst_cudamat_windows_add (&self->windows, draft, error)
      : gst_cudamat_sender_send (self->sender, draft, error);
}

/* The values that a shape holds; with a -1, for each place along that axis. */
static gint64
get_block (const GstCudamatShape *shape)
{
  return ABS (gst_cudamat_shape_count (shape));
}

/* Whether a -1 stands for the length of the whole stream. */
static gboolean
needs_all (const GstCudamatShape *shape)
{
  return gst_cudamat_shape_count (shape) < 0 && shape->dims[0] > 0;
}

/* Takes @count tensors of @length values from the tape, and gives them @shape.
 */
static GstFlowReturn
take_blocks (GstCudamatStages *self, gint64 count, gint64 length,
    const GstCudamatShape *shape, GError **error)
{
  g_auto (GstCudamatDraft) draft = { 0 };

  gst_cudamat_tape_peek (&self->values, count * length, &draft);
  for (gint64 i = 0; i < count; i++)
    gst_cudamat_tape_advance (&self->values, length, &draft);
  gst_cudamat_draft_lay_out (&draft, &(GstCudamatShape){ 1, { length } });

  return gst_cudamat_draft_reshape (&draft, shape, error)
      ? add_shaped (self, &draft, error)
      : GST_FLOW_ERROR;
}

/* Cuts a stream into tensors of the recipe's shape. */
static GstFlowReturn
reblock (GstCudamatStages *self, GstCudamatDraft *draft, GError **error)
{
  const GstCudamatShape *shape = &self->recipe->shape;
  GstFlowReturn flow = GST_FLOW_OK;
  gint64 block = get_block (shape), ready;

  gst_cudamat_draft_set_shape (draft,
      &(GstCudamatShape){ 1, { gst_cudamat_shape_count (&draft->shape) } });
  if (!gst_cudamat_site_pack (self->sender->site, draft, error) ||
      !gst_cudamat_tape_add (&self->values, draft, error))
    return GST_FLOW_ERROR;

  while (flow == GST_FLOW_OK && !needs_all (shape) &&
      (ready = gst_cudamat_tape_rows (&self->values) / block) > 0) {
    flow = shape->dims[0] < 0
        ? take_blocks (self, 1, ready * block, shape, error)
        : take_blocks (
              self, MIN (ready, MAX_BATCH_BLOCKS), block, shape, error);
  }
  return flow;
}

static GstFlowReturn
add_values (GstCudamatStages *self, GstCudamatDraft *draft, GError **error)
{
  const GstCudamatRecipe *recipe = self->recipe;
  gboolean is_stream = self->medium == GST_CUDAMAT_MEDIUM_BYTES ||
      self->medium == GST_CUDAMAT_MEDIUM_AUDIO;

  if (!gst_cudamat_recipe_cast (recipe, draft, error) ||
      (recipe->iq && !gst_cudamat_draft_pair (draft, error)) ||
      (recipe->slice &&
          !gst_cudamat_slice_apply (
              recipe->slice, draft, is_stream ? &self->position : NULL, error)))
    return GST_FLOW_ERROR;

  if (is_stream && gst_cudamat_shape_count (&draft->shape) == 0)
    return GST_FLOW_OK;
  if (recipe->shape.rank > 0 && is_stream)
    return reblock (self, draft, error);
  if (recipe->shape.rank > 0 &&
      !gst_cudamat_draft_reshape (draft, &recipe->shape, error))
    return GST_FLOW_ERROR;
  return add_shaped (self, draft, error);
}

static GstCudamatDType
get_input_dtype (const GstCudamatRecipe *recipe)
{
  return recipe->input_dtype == GST_CUDAMAT_DTYPE_AUTO ? GST_CUDAMAT_UINT8
                                                       : recipe->input_dtype;
}

static GstFlowReturn
add_bytes (GstCudamatStages *self, GstCudamatDraft *bytes, GError **error)
{
  GstCudamatDType dtype = get_input_dtype (self->recipe);
  gint64 size = (gint64) gst_cudamat_dtype_size (dtype);
  gint64 parts = self->recipe->iq ? 2 : 1;
  g_auto (GstCudamatDraft) draft = { 0 };

  if (bytes->shape.dims[0] == 0)
    return GST_FLOW_OK;
  if (!gst_cudamat_tape_add (&self->bytes, bytes, error))
    return GST_FLOW_ERROR;

  gint64 count = gst_cudamat_tape_rows (&self->bytes) / (size * parts) * parts;

  if (count == 0)
    return GST_FLOW_OK;

  gst_cudamat_tape_peek (&self->bytes, count * size, &draft);
  gst_cudamat_tape_advance (&self->bytes, count * size, &draft);
  draft.stored = draft.cast.dtype = dtype;
  gst_cudamat_draft_lay_out (&draft, &(GstCudamatShape){ 1, { count } });
  return add_values (self, &draft, error);
}

GstFlowReturn
gst_cudamat_stages_add (GstCudamatStages *self, GstCudamatMedium medium,
    GstCudamatDraft *draft, GError **error)
{
  self->medium = medium;
  if (medium == GST_CUDAMAT_MEDIUM_BYTES)
    return add_bytes (self, draft, error);
  if (self->recipe->input_dtype == GST_CUDAMAT_DTYPE_AUTO)
    return add_values (self, draft, error);

  GST_CUDAMAT_FAIL (error, SETTINGS,
      "input-dtype is for raw bytes, but the input has a type; set dtype to "
      "cast it");
  return GST_FLOW_ERROR;
}

/* Sends the values that waited for the end. Audio, whose length is not of its
 * maker's choosing, may end in a block of fewer rows. */
static GstFlowReturn
finish_blocks (GstCudamatStages *self, GError **error)
{
  GstCudamatShape shape = self->recipe->shape;
  gint64 left = gst_cudamat_tape_rows (&self->values);

  if (left == 0)
    return GST_FLOW_OK;
  if (self->medium == GST_CUDAMAT_MEDIUM_AUDIO && !needs_all (&shape))
    shape.dims[0] = -1;
  if (left % get_block (&shape) == 0)
    return take_blocks (self, 1, left, &shape, error);

  GST_CUDAMAT_FAIL (error, FORMAT,
      "the stream ends with %" G_GSIZE_FORMAT " bytes, or %" G_GINT64_FORMAT
      " values, that do not fill shape=%s; check it and input-dtype, or use "
      "window, whose tail may be dropped or padded",
      left * gst_cudamat_tape_row_size (&self->values), left,
      GST_CUDAMAT_SHAPE_STR (&self->recipe->shape));
  return GST_FLOW_ERROR;
}

GstFlowReturn
gst_cudamat_stages_finish (GstCudamatStages *self, GError **error)
{
  gint64 left = gst_cudamat_tape_rows (&self->bytes);
  GstFlowReturn flow = GST_FLOW_ERROR;

  if (left > 0) {
    GST_CUDAMAT_FAIL (error, FORMAT,
        "the stream ends with %" G_GINT64_FORMAT " bytes that do not make a "
        "%s of %s; check input-dtype, and whether the input is cut short",
        left, self->recipe->iq ? "pair" : "value",
        gst_cudamat_dtype_name (get_input_dtype (self->recipe)));
  } else {
    flow = finish_blocks (self, error);
  }
  if (flow == GST_FLOW_OK)
    flow = gst_cudamat_windows_finish (&self->windows, error);

  gst_cudamat_stages_reset (self);
  return flow;
}

GstClockTime
gst_cudamat_stages_latency (const GstCudamatStages *self)
{
  const GstCudamatRecipe *recipe = self->recipe;
  gdouble block = get_block (&recipe->shape) * self->values.row_time;

  return (recipe->shape.rank > 0 ? (GstClockTime) MIN (block, 0x1p62) : 0) +
      (recipe->framing.length > 0 ? self->windows.latency : 0);
}
