/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "elements/convert/site.h"

#include "elements/common.h"
#include "elements/convert/cudaframe.h"

void
gst_cudamat_site_init (GstCudamatSite *self, GstPad *srcpad)
{
  self->srcpad = srcpad;
  g_mutex_init (&self->stats.lock);
}

void
gst_cudamat_site_finalize (GstCudamatSite *self)
{
  g_mutex_clear (&self->stats.lock);
}

static GstCudamatEngine *
hold (GstCudamatSite *self, GstCudamatEngine *engine)
{
  if (!g_slist_find (self->engines, engine)) {
    gst_cudamat_pool_open (engine->pool);
    self->engines = g_slist_prepend (self->engines, engine);
  }
  return engine;
}

gboolean
gst_cudamat_site_start (
    GstCudamatSite *self, const gchar *device, GError **error)
{
  gboolean named = device && !g_str_equal (device, "auto");
  GstCudamatEngine *engine = gst_cudamat_engine_open (
      named ? device : "cpu", GST_PAD_PARENT (self->srcpad), error);

  if (!engine)
    return FALSE;

  self->engines = g_slist_prepend (NULL, engine);
  self->cpu = named ? NULL : engine;
  self->for_frames = NULL;
  self->warned = FALSE;
  g_atomic_pointer_set (&self->named, named ? engine : NULL);
  g_atomic_pointer_set (&self->reader, NULL);
  gst_cudamat_site_reconfigure (self);
  gst_cudamat_stats_start (&self->stats, engine->device);
  return TRUE;
}

gboolean
gst_cudamat_site_drain (GstCudamatSite *self, GError **error)
{
  for (GSList *l = self->engines; l; l = l->next) {
    if (!gst_cudamat_pool_drain (((GstCudamatEngine *) l->data)->pool, error))
      return FALSE;
  }
  return TRUE;
}

void
gst_cudamat_site_stop (GstCudamatSite *self)
{
  gst_cudamat_site_drain (self, NULL);
  g_clear_slist (&self->engines, (GDestroyNotify) gst_cudamat_engine_close);
}

void
gst_cudamat_site_reconfigure (GstCudamatSite *self)
{
  g_atomic_int_set (&self->reader_known, FALSE);
}

static gboolean
is_read_on (GstPad *srcpad, const gchar *device)
{
  gboolean lists;

  return gst_cudamat_meta_ask (srcpad, NULL, device, &lists) !=
      GST_CUDAMAT_READERS_HOST;
}

/* The engine of a reader that is not content with the host's memory. The
 * questions have no caps, since they come before there are any. */
static GstCudamatEngine *
find_reader (GstPad *srcpad)
{
  if (is_read_on (srcpad, "cpu") || !is_read_on (srcpad, NULL))
    return NULL;

  g_autoptr (GstQuery) query = gst_query_new_allocation (NULL, FALSE);
  const GstStructure *params = NULL;
  guint index;

  /* Behind a capsfilter, or on one branch of a tee, a reader gives no name. */
  if (gst_pad_peer_query (srcpad, query) &&
      gst_query_find_allocation_meta (
          query, gst_cudamat_meta_api_get_type (), &index))
    gst_query_parse_nth_allocation_meta (query, index, &params);
  return gst_cudamat_engine_get (
      params ? gst_structure_get_string (params, "device") : NULL, NULL, NULL);
}

/* The engine that is named or that reads our buffers, if there is one. Needs
 * the stream lock. */
static GstCudamatEngine *
get_preferred (GstCudamatSite *self)
{
  if (self->named)
    return self->named;

  if (g_atomic_int_compare_and_exchange (&self->reader_known, FALSE, TRUE)) {
    g_atomic_pointer_set (&self->reader, find_reader (self->srcpad));
    /* A flush cuts the questions short. */
    if (GST_PAD_IS_FLUSHING (self->srcpad))
      gst_cudamat_site_reconfigure (self);
  }
  return self->reader;
}

gboolean
gst_cudamat_site_answer (GstCudamatSite *self, GstQuery *query, gsize size)
{
  GstCudamatEngine *engine = GST_QUERY_IS_SERIALIZED (query)
      ? get_preferred (self)
      : g_atomic_pointer_get (&self->named);

  if (!engine)
    engine = g_atomic_pointer_get (&self->reader);
  /* With no preference, tensors are best left wherever they are. */
  return engine ? gst_cudamat_memory_answer (query, engine, size)
                : gst_cudamat_meta_answer (query, NULL);
}

GstBuffer *
gst_cudamat_site_borrow (GstCudamatSite *self, GstBuffer *frame, GError **error)
{
  GstElement *element = GST_PAD_PARENT (self->srcpad);
  GstCudamatEngine *engine = get_preferred (self);
  g_autoptr (GError) why_not = NULL;
  GstCudamatWork work;

  if (!engine && !self->for_frames)
    self->for_frames = gst_cudamat_engine_get ("auto", element, error);
  if (!engine && !(engine = self->for_frames))
    return NULL;

  /* The work only counts the bytes: there is no launch to end it after. */
  gst_cudamat_work_begin (&work, hold (self, engine));

  GstBuffer *buffer =
      gst_cudamat_cuda_frame_borrow (frame, &work, &why_not, error);

  gst_cudamat_stats_add (&self->stats, &work, 0, 0);
  if (buffer && why_not && !self->warned) {
    self->warned = TRUE;
    GST_ELEMENT_WARNING (element, RESOURCE, READ,
        ("frames in CUDA memory go through the host to reach %s: %s",
            engine->device->name, why_not->message),
        (NULL));
  }
  return buffer;
}

/* The engine in whose device memory @buffer is, if any. */
static GstCudamatEngine *
get_owner (GstBuffer *buffer)
{
  GstCudamatBlock *block = gst_cudamat_buffer_peek_block (buffer, NULL);

  return block && gst_cudamat_buffer_is_on_device (buffer, block->engine)
      ? block->engine
      : NULL;
}

GstCudamatEngine *
gst_cudamat_site_choose (GstCudamatSite *self, const GstCudamatDraft *draft)
{
  GstCudamatEngine *engine = self->named;

  for (guint i = 0; !engine && i < draft->data->len; i++)
    engine = get_owner (draft->data->pdata[i]);
  if (!engine)
    engine = get_preferred (self);
  if (!engine)
    engine = self->cpu;

  g_mutex_lock (&self->stats.lock);
  self->stats.device_name = engine->device->name;
  g_mutex_unlock (&self->stats.lock);
  return hold (self, engine);
}

/* Describes in @out the row-major result of @in, and returns its length. */
static gint64
lay_out_result (
    GstCudamatView *out, const GstCudamatView *in, gint64 row_stride)
{
  gint64 stride = 1;

  *out = *in;
  for (gint axis = in->rank - 1; axis >= 0; axis--) {
    if (axis == 1 && row_stride > 0)
      stride = row_stride;
    out->strides[axis] = stride;
    stride *= in->dims[axis];
  }
  return stride;
}

/* Returns a buffer of the values of @draft, which is not empty. */
static GstBuffer *
launch (GstCudamatSite *self, GstCudamatEngine *engine, GstCudamatDraft *draft,
    const GstCudamatAffine *cast, gint64 row_stride, GstCudamatReaders readers,
    GError **error)
{
  GstCudamatDevice *device = engine->device;
  GstCudamatConvert op = { .scale = cast->scale, .offset = cast->offset };
  g_autoptr (GstBuffer) result = gst_buffer_new ();
  GstCudamatBlock *block = NULL;
  GstCudamatWork work;
  gsize size;

  gst_cudamat_draft_trim (draft);
  gst_cudamat_draft_view (draft, &op.in);

  gint64 length = lay_out_result (&op.out, &op.in, row_stride);

  op.out.dtype = cast->dtype;
  if (!gst_cudamat_shape_size (
          &(GstCudamatShape){ 1, { length } }, cast->dtype, &size, error))
    return NULL;

  device->ops->range_push (
      device, GST_OBJECT_NAME (GST_PAD_PARENT (self->srcpad)));
  gst_cudamat_work_begin (&work, engine);

  gboolean ok = gst_cudamat_work_read (&work, (GstBuffer **) draft->data->pdata,
                    draft->data->len, draft->stored, &op.in.at, error) &&
      (block =
              gst_cudamat_work_write (&work, size, readers, &op.out.at, error));

  if (ok) {
    gst_buffer_append_memory (result, gst_cudamat_memory_new (block, 0, size));
    op.in.at.data = (guint8 *) op.in.at.data + draft->start;
    ok = (length == gst_cudamat_view_count (&op.out) ||
             device->ops->zero (device, op.out.at.data, size, error)) &&
        device->ops->convert (device, &op, error);
  }

  ok = gst_cudamat_work_end (&work, ok, error);
  device->ops->range_pop (device);
  gst_cudamat_stats_add (&self->stats, &work, 0, ok);
  return ok ? g_steal_pointer (&result) : NULL;
}

/* Replaces the data of @draft with its stored values, cast by @cast. */
static gboolean
rewrite (GstCudamatSite *self, GstCudamatEngine *engine, GstCudamatDraft *draft,
    const GstCudamatAffine *cast, gint64 row_stride, GstCudamatReaders readers,
    GError **error)
{
  GstBuffer *result = gst_cudamat_shape_count (&draft->shape) == 0
      ? gst_buffer_new ()
      : launch (self, engine, draft, cast, row_stride, readers, error);

  if (!result)
    return FALSE;

  g_ptr_array_set_size (draft->data, 0);
  g_ptr_array_add (draft->data, result);
  draft->borrowed = FALSE;
  return TRUE;
}

gboolean
gst_cudamat_site_compute (GstCudamatSite *self, GstCudamatEngine *engine,
    GstCudamatDraft *draft, gint64 row_stride, GstCudamatReaders readers,
    GError **error)
{
  GstCudamatAffine cast = draft->cast;

  if (draft->pair_stride)
    cast.dtype = gst_cudamat_dtype_real (cast.dtype);
  if (!rewrite (self, engine, draft, &cast, row_stride, readers, error))
    return FALSE;

  draft->stored = draft->cast.dtype;
  draft->cast = (GstCudamatAffine){ draft->stored, 1, 0 };
  draft->pair_stride = 0;
  gst_cudamat_draft_lay_out (draft, &draft->shape);
  return TRUE;
}

gboolean
gst_cudamat_site_pack (
    GstCudamatSite *self, GstCudamatDraft *draft, GError **error)
{
  if (!draft->borrowed && gst_cudamat_draft_is_contiguous (draft)) {
    gst_cudamat_draft_trim (draft);
  } else if (!rewrite (self, gst_cudamat_site_choose (self, draft), draft,
                 &(GstCudamatAffine){ draft->stored, 1, 0 }, 0,
                 GST_CUDAMAT_READERS_DEVICE, error)) {
    return FALSE;
  }
  gst_cudamat_draft_lay_out (draft, &draft->shape);
  return TRUE;
}

gboolean
gst_cudamat_site_align (
    GstCudamatSite *self, GstCudamatDraft *draft, GError **error)
{
  return gst_cudamat_draft_align (draft) ||
      gst_cudamat_site_pack (self, draft, error);
}

gboolean
gst_cudamat_site_hand_over (GstCudamatSite *self, GstBuffer *buffer,
    GstCudamatReaders readers, GError **error)
{
  GstCudamatEngine *engine = get_owner (buffer);
  GstCudamatWork work;

  if (!engine || readers == GST_CUDAMAT_READERS_DEVICE)
    return TRUE;

  gst_cudamat_work_begin (&work, engine);

  gboolean ok =
      gst_cudamat_block_fetch (gst_cudamat_buffer_peek_block (buffer, NULL),
          GST_CUDAMAT_SIDE_HOST, &work.downloaded, error);

  gst_cudamat_stats_add (&self->stats, &work, 0, 0);
  return ok;
}

void
gst_cudamat_site_count (GstCudamatSite *self, guint buffers)
{
  g_mutex_lock (&self->stats.lock);
  self->stats.buffers += buffers;
  g_mutex_unlock (&self->stats.lock);
}
