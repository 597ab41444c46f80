/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "elements/sink/records.h"

#include "elements/formats/read/limit.h"
#include "elements/tensor/rows.h"
#include "kernels/error.h"

/* The column that takes labels, as cudamatreduce op=top names it. */
#define INDEX "index"

static void
forget_columns (GstCudamatRecords *self)
{
  g_strfreev (self->columns.list);
  self->columns = (GstCudamatColumnNames){ NULL };
  self->has_columns = FALSE;
}

void
gst_cudamat_records_clear (GstCudamatRecords *self)
{
  forget_columns (self);
  g_clear_pointer (&self->labels, gst_cudamat_labels_free);
  g_clear_pointer (&self->times, g_free);
  self->info.dtype = GST_CUDAMAT_DTYPE_AUTO;
}

static gboolean
is_table (const GstCudamatRecords *self)
{
  return self->format == GST_CUDAMAT_WRITE_CSV ||
      self->format == GST_CUDAMAT_WRITE_TSV;
}

static gboolean
is_json (const GstCudamatRecords *self)
{
  return self->format == GST_CUDAMAT_WRITE_JSONL;
}

gboolean
gst_cudamat_records_configure (GstCudamatRecords *self,
    const GstCudamatSinkSettings *settings, GstCudamatWriteFormat format,
    GError **error)
{
  const gchar *property = settings->time ? "time=true"
      : settings->header                 ? "header=true"
      : settings->labels                 ? "labels"
                                         : NULL;

  forget_columns (self);
  self->format = format;
  self->join = settings->write.join;
  self->header = settings->header;
  self->time = settings->time;
  self->post_messages = settings->post_messages;

  if (property && !is_table (self) && !is_json (self) &&
      format != GST_CUDAMAT_WRITE_NONE) {
    return GST_CUDAMAT_FAIL (error, SETTINGS,
        "%s needs the format csv, tsv or jsonl, since the others hold only the "
        "values; end location in .csv, .tsv or .jsonl, or set format",
        property);
  }
  if (settings->labels && !self->labels)
    self->labels = gst_cudamat_labels_load (settings->labels, error);
  return !settings->labels || self->labels;
}

void
gst_cudamat_records_set_info (
    GstCudamatRecords *self, const GstCudamatInfo *info)
{
  self->info = *info;
  forget_columns (self);
}

gint64
gst_cudamat_records_count (const GstCudamatRecords *self)
{
  return self->join == GST_CUDAMAT_JOIN_ROWS
      ? gst_cudamat_shape_rows (&self->info.shape)
      : 1;
}

/* A source of bytes, such as filesrc, stamps its first buffer alone, with 0. */
static gboolean
is_start_of_bytes (GstBuffer *buffer, const GstSegment *segment)
{
  return segment->format == GST_FORMAT_BYTES && GST_BUFFER_PTS (buffer) == 0 &&
      GST_BUFFER_OFFSET_END_IS_VALID (buffer);
}

/* With join=frames, a buffer has the time of its first row, and an id only if
 * it has just one row. */
static gboolean
find_times_and_ids (GstCudamatRecords *self, GstBuffer *buffer,
    const GstSegment *segment, GstCudamatTensor *tensor, GError **error)
{
  gint64 rows = gst_cudamat_shape_rows (&self->info.shape);
  gint64 count = gst_cudamat_records_count (self);
  const GstCudamatRows *own = gst_cudamat_buffer_get_rows (buffer, rows);
  GstCudamatRowClock clock;

  if (rows == 0)
    return TRUE;
  if (own && own->ids && count == rows)
    tensor->ids = (gconstpointer) own->ids->pdata;

  if (!gst_cudamat_row_clock_init (
          &clock, buffer, rows, segment, self->info.rate) ||
      (!clock.times && is_start_of_bytes (buffer, segment))) {
    return !self->time || tensor->ids ||
        GST_CUDAMAT_FAIL (error, SETTINGS,
            "time=true, but the rows have no times; set time-column or rate on "
            "matrixparse, or rate on matrixconvert");
  }

  gboolean recorded = own && own->times && !own->inferred;

  if (!recorded &&
      gst_cudamat_row_clock_get (&clock, count - 1) == G_MAXINT64) {
    return GST_CUDAMAT_FAIL (error, LIMIT,
        "a row's time is more than 292 years from 0; set a higher rate");
  }

  tensor->times = clock.times;
  if (clock.times)
    return TRUE;

  gint64 *times = g_try_realloc_n (self->times, count, sizeof *times);

  if (!times) {
    return GST_CUDAMAT_FAIL (error, LIMIT,
        "there is no memory for the times of %" G_GINT64_FORMAT
        " rows; send fewer in a buffer",
        count);
  }
  for (gint64 i = 0; i < count; i++)
    times[i] = gst_cudamat_row_clock_get (&clock, i);
  tensor->times = self->times = times;
  return TRUE;
}

static gboolean
find_labelled (
    const GstCudamatRecords *self, GstCudamatLabelled *where, GError **error)
{
  const GstCudamatInfo *info = &self->info;
  gint64 stride = 1;

  for (gint axis = info->shape.rank - 1;
       axis > 0 && !gst_cudamat_dtype_is_complex (info->dtype); axis--) {
    gint64 length = info->shape.dims[axis];
    gint64 entry = gst_cudamat_names_find (info->names[axis], INDEX);

    if (entry >= 0) {
      *where = (GstCudamatLabelled){ self->labels, entry, length, stride };
      return TRUE;
    }
    stride *= length;
  }

  *where = (GstCudamatLabelled){ self->labels, 0, 1, 1 };
  return gst_cudamat_dtype_is_integer (info->dtype) ||
      GST_CUDAMAT_FAIL (error, SETTINGS,
          "labels needs integers or a real column named \"" INDEX "\", but the "
          "stream is %s %s; put cudamatreduce op=argmax or op=top first, or "
          "set an integer dtype",
          GST_CUDAMAT_SHAPE_STR (&info->shape),
          gst_cudamat_dtype_name (info->dtype));
}

/* Every label is checked before any is written, so that a bad one does not
 * leave half of a line. */
static gboolean
check_labels (const GstCudamatTensor *tensor, GError **error)
{
  gint64 count = gst_cudamat_shape_count (&tensor->shape);
  GError *failure = NULL;

  for (gint64 i = 0; i < count && !failure; i++)
    gst_cudamat_tensor_label (tensor, i, &failure);
  if (failure)
    g_propagate_error (error, failure);
  return !failure;
}

static gboolean
writes_names (const GstCudamatRecords *self)
{
  return is_json (self) || (is_table (self) && self->header);
}

/* The keys of JSON come from the named axes. A table's columns are all the axes
 * from the first named one on, or else the last. */
static gboolean
is_column_axis (const GstCudamatRecords *self, gint axis, gboolean after_named)
{
  if (self->info.names[axis] || is_json (self))
    return self->info.names[axis] != NULL;
  return after_named ||
      (axis == self->info.shape.rank - 1 &&
          (axis > 0 || self->join == GST_CUDAMAT_JOIN_FRAMES));
}

/* An array without rows can have any number of columns, so their names may not
 * fit in memory even though its buffers do. */
static gboolean
check_column_count (const GstCudamatRecords *self, GError **error)
{
  gboolean after_named = FALSE;
  guint64 count = 1;

  if (self->has_columns || !writes_names (self))
    return TRUE;

  for (gint axis = 0; axis < self->info.shape.rank; axis++) {
    if (is_column_axis (self, axis, after_named)) {
      count *= self->info.shape.dims[axis];
      after_named = TRUE;
    }
  }
  return gst_cudamat_limit_fits (count, GST_CUDAMAT_NAME_BYTES) ||
      GST_CUDAMAT_FAIL (error, LIMIT,
          "there is no memory for the names of %" G_GUINT64_FORMAT
          " columns; write npy, or a table without header=true",
          count);
}

gboolean
gst_cudamat_records_read (GstCudamatRecords *self, GstBuffer *buffer,
    gconstpointer data, const GstSegment *segment, GstCudamatTensor *tensor,
    GError **error)
{
  *tensor = (GstCudamatTensor){ self->info.dtype, self->info.shape, data };

  if (!check_column_count (self, error))
    return FALSE;
  if ((self->time || self->post_messages || is_json (self)) &&
      !find_times_and_ids (self, buffer, segment, tensor, error))
    return FALSE;
  return !self->labels ||
      (find_labelled (self, &tensor->labelled, error) &&
          check_labels (tensor, error));
}

/* As when pandas reads a header, the second "x" becomes "x.1". Takes @name.
 * @seen has the last suffix that each name was given. */
static gchar *
make_unique (GHashTable *seen, gchar *name)
{
  guint suffix = GPOINTER_TO_UINT (g_hash_table_lookup (seen, name));
  gchar *unique = g_strdup (name);

  while (g_hash_table_contains (seen, unique)) {
    g_free (unique);
    unique = g_strdup_printf ("%s.%u", name, ++suffix);
  }
  g_hash_table_insert (seen, g_strdup (unique), NULL);
  g_hash_table_insert (seen, name, GUINT_TO_POINTER (suffix));
  return unique;
}

static void
name_columns (GstCudamatRecords *self)
{
  const GstCudamatInfo *info = &self->info;
  const GstCudamatNames *axes[GST_CUDAMAT_MAX_RANK];
  gint64 dims[GST_CUDAMAT_MAX_RANK];
  GstCudamatColumnNames columns = { .count = 1 };
  gint rank = 0;

  for (gint axis = 0; axis < info->shape.rank; axis++) {
    if (is_column_axis (self, axis, rank > 0)) {
      columns.axes |= 1u << (info->shape.rank - 1 - axis);
      columns.count *= info->shape.dims[axis];
      axes[rank] = info->names[axis];
      dims[rank++] = info->shape.dims[axis];
    }
  }
  if (rank == 0 && is_json (self))
    return;

  const GstCudamatNames *names =
      rank > 0 ? gst_cudamat_names_merge (axes, dims, rank) : NULL;
  g_autoptr (GHashTable) seen =
      g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

  if (self->beside_time)
    g_hash_table_insert (seen, g_strdup ("time"), NULL);
  if (self->beside_id)
    g_hash_table_insert (seen, g_strdup ("id"), NULL);

  columns.list = g_new0 (gchar *, columns.count + 1);
  for (gint64 i = 0; i < columns.count; i++) {
    g_autofree gchar *name = names ? gst_cudamat_names_dup (names, i) : NULL;

    /* A header of bare numbers would be read back as a row. */
    columns.list[i] = make_unique (seen,
        name && *name ? g_steal_pointer (&name)
                      : g_strdup_printf ("column%" G_GINT64_FORMAT, i));
  }
  self->columns = columns;
}

static void
fit_to_file (GstCudamatRecords *self, GstCudamatTensor *tensor)
{
  if (!is_json (self) && !self->time) {
    tensor->times = NULL;
    tensor->ids = NULL;
  }
  if (!writes_names (self))
    return;

  gboolean has_times = tensor->times != NULL, has_ids = tensor->ids != NULL;

  if (!self->has_columns || self->beside_time != has_times ||
      self->beside_id != has_ids) {
    forget_columns (self);
    self->has_columns = TRUE;
    self->beside_time = has_times;
    self->beside_id = has_ids;
    name_columns (self);
  }
  tensor->columns = self->columns;
}

/* With time=true a buffer without rows is not written, since it does not show
 * whether the stream has times and ids. */
gboolean
gst_cudamat_records_prepare (GstCudamatRecords *self, GstCudamatTensor *tensor)
{
  fit_to_file (self, tensor);
  return !self->time || gst_cudamat_shape_rows (&self->info.shape) > 0;
}

gboolean
gst_cudamat_records_expect (GstCudamatRecords *self, GstCudamatTensor *tensor)
{
  static const gint64 no_times[1];

  if (self->info.dtype == GST_CUDAMAT_DTYPE_AUTO ||
      !check_column_count (self, NULL))
    return FALSE;

  *tensor = (GstCudamatTensor){ self->info.dtype, self->info.shape,
    .times = no_times };
  fit_to_file (self, tensor);
  return TRUE;
}
