/* SPDX-License-Identifier: LGPL-2.1-or-later */

/**
 * SECTION:tracer-cudamatrix
 *
 * Prints a table on standard error when a pipeline stops. It has a row for each
 * element that computes, with its buffers, kernels, time on the device and
 * bytes over the bus, and the element whose kernels have done its work.
 *
 * ## Example launch line
 * |[
 * GST_TRACERS=cudamatrix gst-launch-1.0 matrixtestsrc num-buffers=100 \
 *     ! cudamatadd b=1 ! cudamatreduce ! fakesink
 * ]|
 */

#include "elements/elements.h"
#include "elements/tensor/stats.h"

G_DECLARE_FINAL_TYPE (
    GstCudamatTracer, gst_cudamat_tracer, GST, CUDAMAT_TRACER, GstTracer)

struct _GstCudamatTracer
{
  GstTracer parent;
};

G_DEFINE_TYPE (GstCudamatTracer, gst_cudamat_tracer, GST_TYPE_TRACER)

typedef struct
{
  gchar *name, *fused_into;
  GstCudamatCounters counters;
} Row;

static void
row_free (gpointer data)
{
  Row *row = data;

  g_free (row->name);
  g_free (row->fused_into);
  g_free (row);
}

static void add_rows (GstElement *element, GQueue *rows);

static void
add_child (const GValue *child, gpointer rows)
{
  add_rows (g_value_get_object (child), rows);
}

/* A bin sorts its children from the sinks up, so each row is put at the head to
 * list them from the sources down. */
static void
add_rows (GstElement *element, GQueue *rows)
{
  GstCudamatOwner *owner = gst_cudamat_stats_find (element);

  if (GST_IS_BIN (element)) {
    GstIterator *children = gst_bin_iterate_sorted (GST_BIN (element));
    guint earlier = rows->length;

    while (gst_iterator_foreach (children, add_child, rows) ==
        GST_ITERATOR_RESYNC) {
      while (rows->length > earlier)
        row_free (g_queue_pop_head (rows));
      gst_iterator_resync (children);
    }
    gst_iterator_free (children);
  } else if (owner) {
    Row row = { gst_element_get_name (element),
      gst_cudamat_owner_dup_fused_into (owner),
      gst_cudamat_owner_get_counters (owner) };

    g_queue_push_head (rows, g_memdup2 (&row, sizeof row));
  }
}

/* The element that a row was fused into may itself have been fused onward. */
static const gchar *
find_fused_into (const GList *link)
{
  const gchar *name = ((const Row *) link->data)->fused_into;

  for (link = link->next; name && link; link = link->next) {
    const Row *row = link->data;

    if (g_str_equal (row->name, name) && row->fused_into &&
        row->counters.kernels == 0)
      name = row->fused_into;
  }
  return name ? name : "-";
}

static void
append_row (GString *table, const GList *link, gint width)
{
  const Row *row = link->data;
  const GstCudamatCounters *counters = &row->counters;
  gchar time[G_ASCII_DTOSTR_BUF_SIZE];

  g_ascii_formatd (time, sizeof time, "%.3f",
      (gdouble) counters->compute_time / GST_MSECOND);
  g_string_append_printf (table,
      "%-*s  %-6s %9" G_GUINT64_FORMAT " %9" G_GUINT64_FORMAT
      " %11s %13" G_GUINT64_FORMAT " %13" G_GUINT64_FORMAT "  %s\n",
      width, row->name, counters->device_name ? counters->device_name : "none",
      counters->buffers, counters->kernels, time, counters->uploaded,
      counters->downloaded, find_fused_into (link));
}

/* The table is printed whole, so that those of two pipelines do not mix. */
static void
print_table (GstElement *pipeline, const GQueue *rows)
{
  g_autofree gchar *name = gst_element_get_name (pipeline);
  g_autoptr (GString) table = g_string_new (NULL);
  gint width = (gint) strlen (name);

  for (const GList *link = rows->head; link; link = link->next)
    width = MAX (width, (gint) strlen (((const Row *) link->data)->name));

  g_string_printf (table, "%-*s  %-6s %9s %9s %11s %13s %13s  %s\n", width,
      name, "device", "buffers", "kernels", "ms", "bytes up", "bytes down",
      "fused into");
  for (const GList *link = rows->head; link; link = link->next)
    append_row (table, link, width);
  gst_printerr ("%s", table->str);
}

/* By the time a pipeline is READY, each element has waited for its last kernel.
 * The counters stay until the next start. */
static void
state_changed (GstTracer *tracer, GstClockTime now, GstElement *element,
    GstStateChange transition, GstStateChangeReturn result)
{
  if (transition != GST_STATE_CHANGE_PAUSED_TO_READY)
    return;

  g_autoptr (GstObject) parent = gst_element_get_parent (element);
  GQueue rows = G_QUEUE_INIT;

  if (!parent)
    add_rows (element, &rows);
  if (rows.length > 0)
    print_table (element, &rows);
  g_queue_clear_full (&rows, row_free);
}

static void
gst_cudamat_tracer_finalize (GObject *object)
{
  gst_cudamat_stats_set_traced (FALSE);
  G_OBJECT_CLASS (gst_cudamat_tracer_parent_class)->finalize (object);
}

static void
gst_cudamat_tracer_class_init (GstCudamatTracerClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = gst_cudamat_tracer_finalize;
}

static void
gst_cudamat_tracer_init (GstCudamatTracer *self)
{
  gst_cudamat_stats_set_traced (TRUE);
  gst_tracing_register_hook (GST_TRACER (self), "element-change-state-post",
      G_CALLBACK (state_changed));
}

gboolean
gst_cudamat_register_tracer (GstPlugin *plugin)
{
  return gst_tracer_register (
      plugin, "cudamatrix", gst_cudamat_tracer_get_type ());
}
