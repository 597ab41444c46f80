/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "elements/tensor/gather.h"

#include <string.h>

#include "elements/tensor/buffer.h"
#include "kernels/cpu/parallel.h"

/* Pageable memory goes up through pinned pieces of this size, so that one
 * crosses the bus while the host fills the next. */
#define PIECE_BYTES ((gsize) 1 << 20)
/* A shorter run of pinned memory is staged too, to save a driver call. */
#define MIN_PINNED_RUN ((gsize) 32 << 10)
/* One core cannot keep up with the bus, so threads share the copies that fill a
 * piece. At this cost of a byte, a whole piece is worth four of them. */
#define MAX_COPY_BYTES ((gsize) 64 << 10)
#define BYTE_COST 1.6

typedef struct
{
  guint8 *to;
  const guint8 *from;
  gsize size;
} Copy;

typedef struct
{
  GstBuffer *buffer;
  GstMapInfo map;
} Source;

typedef struct
{
  GstCudamatBlock *dest;
  /* The bytes of dest that have been queued. */
  gsize done;
  GstCudamatChunk *piece;
  gsize piece_filled;
  /* The copies that will fill the piece, and the maps that they read. */
  GArray *copies, *sources;
} Gather;

guint
gst_cudamat_run_length (GstBuffer *const *buffers, guint count)
{
  gsize end = 0, offset = 0;
  const GstCudamatBlock *block =
      gst_cudamat_buffer_peek_block (buffers[0], &end);
  guint length = 1;

  for (; block && length < count; length++) {
    end += gst_buffer_get_size (buffers[length - 1]);
    if (gst_cudamat_buffer_peek_block (buffers[length], &offset) != block ||
        offset != end)
      break;
  }
  return length;
}

GstCudamatBlock *
gst_cudamat_gather_on_host (GstCudamatContext *context,
    GstBuffer *const *buffers, guint count, gsize size, GError **error)
{
  g_autoptr (GstCudamatBlock) block = gst_cudamat_block_new (
      context, GST_CUDAMAT_SIDE_HOST, size, GST_CUDAMAT_BY_HOST, error);

  if (!block)
    return NULL;

  guint8 *dest = gst_cudamat_block_peek (block, GST_CUDAMAT_SIDE_HOST);
  GstMapInfo map;

  for (guint i = 0; i < count; i++) {
    if (!gst_cudamat_buffer_map (buffers[i], &map, error))
      return NULL;
    if (map.size > 0)
      memcpy (dest, map.data, map.size);
    dest += map.size;
    gst_buffer_unmap (buffers[i], &map);
  }
  return g_steal_pointer (&block);
}

/* Queues a copy to the next @size bytes of the block, and sets @ticket. */
static gboolean
append (Gather *self, GstCudamatStream stream, gconstpointer src, gsize size,
    guint64 *ticket, GError **error)
{
  GstCudamatContext *context = self->dest->context;
  GstCudamatDevice *device = context->device;
  guint8 *dest = gst_cudamat_block_peek (self->dest, GST_CUDAMAT_SIDE_DEVICE);
  gboolean ok = device->ops->copy (
      device, device->streams[stream], dest + self->done, src, size, error);

  *ticket = gst_cudamat_timeline_tick (context->timeline, stream);
  gst_cudamat_block_mark (
      self->dest, GST_CUDAMAT_SIDE_DEVICE, stream, *ticket, TRUE);
  self->done += size;
  return ok;
}

static void
make_copies (gpointer data, gint64 start, gint64 end)
{
  const Copy *copies = data;

  for (gint64 i = start; i < end; i++)
    memcpy (copies[i].to, copies[i].from, copies[i].size);
}

static gboolean
send_piece (Gather *self, GError **error)
{
  GstCudamatContext *context = self->dest->context;
  GstCudamatChunk *piece = g_steal_pointer (&self->piece);

  if (!piece)
    return TRUE;

  gst_cudamat_cpu_parallel (make_copies, self->copies->data, self->copies->len,
      BYTE_COST * (gdouble) self->piece_filled / self->copies->len);
  g_array_set_size (self->copies, 0);

  gboolean ok =
      append (self, GST_CUDAMAT_STREAM_UPLOAD, piece->data, self->piece_filled,
          &piece->used.on[GST_CUDAMAT_STREAM_UPLOAD], error) &&
      gst_cudamat_timeline_fence (
          context->timeline, GST_CUDAMAT_STREAM_UPLOAD, error);

  gst_cudamat_pool_release (context->pool, piece);
  return ok;
}

static gboolean
stage (Gather *self, const guint8 *data, gsize size, GError **error)
{
  while (size > 0) {
    if (!self->piece) {
      self->piece_filled = 0;
      self->piece = gst_cudamat_pool_acquire (self->dest->context->pool,
          GST_CUDAMAT_SIDE_HOST, PIECE_BYTES, GST_CUDAMAT_BY_HOST, error);
      if (!self->piece)
        return FALSE;
    }

    gsize part =
        MIN (size, MIN (PIECE_BYTES - self->piece_filled, MAX_COPY_BYTES));
    Copy copy = { (guint8 *) self->piece->data + self->piece_filled, data,
      part };

    g_array_append_val (self->copies, copy);
    self->piece_filled += part;
    data += part;
    size -= part;
    if (self->piece_filled == PIECE_BYTES && !send_piece (self, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean
add_from_host (Gather *self, GstBuffer *buffer, GError **error)
{
  Source source = { buffer };

  if (!gst_cudamat_buffer_map (buffer, &source.map, error))
    return FALSE;

  g_array_append_val (self->sources, source);
  return stage (self, source.map.data, source.map.size, error);
}

static void
source_clear (gpointer data)
{
  Source *source = data;

  gst_buffer_unmap (source->buffer, &source->map);
}

/* Adds the @size bytes of a block's @side that begin with @first's. */
static gboolean
add_from_block (Gather *self, GstBuffer *first, gsize size, GstCudamatSide side,
    GError **error)
{
  gsize offset = 0;
  GstCudamatBlock *block = gst_cudamat_buffer_peek_block (first, &offset);
  gboolean upload = side == GST_CUDAMAT_SIDE_HOST;
  GstCudamatStream stream =
      upload ? GST_CUDAMAT_STREAM_UPLOAD : GST_CUDAMAT_STREAM_COMPUTE;
  guint64 ticket;

  if (!send_piece (self, error) ||
      !gst_cudamat_reports_inherit (
          &self->dest->reports, block->reports, error) ||
      !gst_cudamat_block_order_on (block, side, stream, error) ||
      !(upload || gst_cudamat_block_order (self->dest, side, TRUE, error)))
    return FALSE;

  gboolean ok = append (self, stream,
      gst_cudamat_block_peek (block, side) + offset, size, &ticket, error);

  gst_cudamat_block_mark (block, side, stream, ticket, FALSE);
  return ok;
}

static gboolean
add_run (Gather *self, GstBuffer *const *run, guint length, guint64 *uploaded,
    GError **error)
{
  GstCudamatBlock *block = gst_cudamat_buffer_peek_block (run[0], NULL);
  gsize size = 0;

  if (block && !gst_cudamat_block_resolve (block, error))
    return FALSE;

  for (guint i = 0; i < length; i++)
    size += gst_buffer_get_size (run[i]);
  if (gst_cudamat_buffer_is_on_device (run[0], self->dest->context))
    return add_from_block (self, run[0], size, GST_CUDAMAT_SIDE_DEVICE, error);

  *uploaded += size;
  if (block && block->context == self->dest->context && size >= MIN_PINNED_RUN)
    return add_from_block (self, run[0], size, GST_CUDAMAT_SIDE_HOST, error);

  for (guint i = 0; i < length; i++) {
    if (!add_from_host (self, run[i], error))
      return FALSE;
  }
  return TRUE;
}

GstCudamatBlock *
gst_cudamat_gather_on_device (GstCudamatContext *context,
    GstBuffer *const *buffers, guint count, gsize size, guint64 *uploaded,
    GError **error)
{
  g_autoptr (GArray) copies = g_array_new (FALSE, FALSE, sizeof (Copy));
  g_autoptr (GArray) sources = g_array_new (FALSE, FALSE, sizeof (Source));
  Gather self = { gst_cudamat_block_new (context, GST_CUDAMAT_SIDE_DEVICE, size,
                      GST_CUDAMAT_STREAM_UPLOAD, error),
    .copies = copies, .sources = sources };
  gboolean ok = self.dest != NULL;

  g_array_set_clear_func (sources, source_clear);
  for (guint i = 0, length; ok && i < count; i += length) {
    length = gst_cudamat_run_length (buffers + i, count - i);
    ok = add_run (&self, buffers + i, length, uploaded, error);
  }

  if (ok && send_piece (&self, error))
    return self.dest;

  if (self.piece)
    gst_cudamat_pool_release (context->pool, self.piece);
  g_clear_pointer (&self.dest, gst_cudamat_block_unref);
  return NULL;
}
