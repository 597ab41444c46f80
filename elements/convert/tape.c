/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "elements/convert/tape.h"

#include "elements/formats/limit.h"

typedef struct
{
  guint64 row;
  GstClockTime pts;
  gdouble row_time;
} Mark;

void
gst_cudamat_tape_init (GstCudamatTape *self)
{
  *self = (GstCudamatTape){ .adapter = gst_adapter_new () };
}

void
gst_cudamat_tape_finalize (GstCudamatTape *self)
{
  gst_cudamat_tape_reset (self);
  g_object_unref (self->adapter);
}

void
gst_cudamat_tape_reset (GstCudamatTape *self)
{
  gst_adapter_clear (self->adapter);
  g_queue_clear_full (&self->marks, g_free);
  self->head = self->tail = 0;
  self->discont = FALSE;
}

static gint64
get_row_length (const GstCudamatDraft *draft)
{
  return draft->shape.rank > 0 ? draft->walk.strides[0]
                               : gst_cudamat_draft_parts (draft);
}

gboolean
gst_cudamat_tape_accepts (
    const GstCudamatTape *self, const GstCudamatDraft *draft)
{
  const GstCudamatDraft *kind = &self->kind;

  return self->tail == 0 ||
      (get_row_length (draft) == self->row_length &&
          draft->stored == kind->stored &&
          draft->pair_stride == kind->pair_stride &&
          draft->cast.dtype == kind->cast.dtype &&
          draft->cast.scale == kind->cast.scale &&
          draft->cast.offset == kind->cast.offset);
}

gint64
gst_cudamat_tape_rows (const GstCudamatTape *self)
{
  return self->tail > self->head ? (gint64) (self->tail - self->head) : 0;
}

gsize
gst_cudamat_tape_row_size (const GstCudamatTape *self)
{
  return self->row_length * gst_cudamat_dtype_size (self->kind.stored);
}

/* Lets go of what lies before the head. */
static void
drop_passed (GstCudamatTape *self)
{
  gsize kept = gst_cudamat_tape_rows (self) * gst_cudamat_tape_row_size (self);
  const Mark *next;

  gst_adapter_flush (
      self->adapter, gst_adapter_available (self->adapter) - kept);
  while ((next = g_queue_peek_nth (&self->marks, 1)) && next->row <= self->head)
    g_free (g_queue_pop_head (&self->marks));
}

static void
add_time (GstCudamatTape *self, GstBuffer *stamp, gint64 rows, gdouble rate)
{
  if (rate > 0)
    self->row_time = GST_SECOND / rate;
  else if (GST_BUFFER_DURATION_IS_VALID (stamp))
    self->row_time = (gdouble) GST_BUFFER_DURATION (stamp) / rows;
  else
    self->row_time = 0;

  if (GST_BUFFER_PTS_IS_VALID (stamp)) {
    Mark mark = { self->tail, GST_BUFFER_PTS (stamp), self->row_time };

    g_queue_push_tail (&self->marks, g_memdup2 (&mark, sizeof mark));
  }
  self->discont |= GST_BUFFER_IS_DISCONT (stamp);
  self->tail += rows;
}

gboolean
gst_cudamat_tape_add (
    GstCudamatTape *self, const GstCudamatDraft *draft, GError **error)
{
  if (self->max_bytes == 0)
    self->max_bytes = gst_cudamat_limit_default ();
  if (gst_adapter_available (self->adapter) > self->max_bytes) {
    return GST_CUDAMAT_FAIL (error, LIMIT,
        "more than half of the free memory waits to become one buffer; make "
        "shape, window or windows smaller");
  }

  self->kind = *draft;
  self->kind.data = self->kind.stamps = NULL;
  self->row_length = get_row_length (draft);

  for (guint i = 0; i < draft->data->len; i++)
    gst_adapter_push (self->adapter, gst_buffer_ref (draft->data->pdata[i]));
  for (guint i = 0; i < draft->stamps->len; i++) {
    add_time (self, draft->stamps->pdata[i], gst_cudamat_draft_rows (draft),
        draft->rate);
  }
  drop_passed (self);
  return TRUE;
}

void
gst_cudamat_tape_peek (
    GstCudamatTape *self, gint64 rows, GstCudamatDraft *draft)
{
  const GstCudamatDraft *kind = &self->kind;
  GstCudamatShape shape = { 2,
    { rows, self->row_length / gst_cudamat_draft_parts (kind) } };
  g_autoptr (GList) buffers = gst_adapter_get_list (
      self->adapter, rows * gst_cudamat_tape_row_size (self));

  gst_cudamat_draft_init (draft, kind->stored, &shape);
  for (GList *l = buffers; l; l = l->next)
    g_ptr_array_add (draft->data, l->data);
  draft->pair_stride = kind->pair_stride;
  draft->cast = kind->cast;
  draft->rate = kind->rate;
  gst_cudamat_draft_lay_out (draft, &shape);
}

static GstClockTime
get_time (const Mark *mark, guint64 row)
{
  gdouble since = (row - mark->row) * mark->row_time + 0.5;

  return mark->pts + (GstClockTime) MIN (since, 0x1p62);
}

void
gst_cudamat_tape_advance (
    GstCudamatTape *self, gint64 rows, GstCudamatDraft *draft)
{
  const Mark *mark = g_queue_peek_head (&self->marks);
  g_autoptr (GstBuffer) stamp = gst_buffer_new ();

  if (mark && mark->row <= self->head) {
    GST_BUFFER_PTS (stamp) = get_time (mark, self->head);
    if (mark->row_time > 0) {
      GST_BUFFER_DURATION (stamp) =
          get_time (mark, self->head + rows) - GST_BUFFER_PTS (stamp);
    }
  }
  if (self->discont)
    GST_BUFFER_FLAG_SET (stamp, GST_BUFFER_FLAG_DISCONT);
  gst_cudamat_draft_add (draft, NULL, stamp);

  self->discont = FALSE;
  self->head += rows;
  drop_passed (self);
}
