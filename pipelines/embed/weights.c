/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Sends a vector through a layer, and swaps the weights while it plays.
 *
 *   cc weights.c $(pkg-config --cflags --libs gstcudamatrix-1.0 \
 *       gstreamer-app-1.0) */

#include <gst/app/app.h>
#include <gst/cudamatrix/cudamatrix.h>

#define PIPELINE \
  "appsrc name=in ! cudagemm name=layer activation=relu ! appsink name=out"

static const gfloat vector[1][3] = { { 1, 2, 3 } };
static const gfloat weights[][3][2] = {
  { { 1, 0 }, { 0, 1 }, { 1, 1 } },
  { { 10, -1 }, { 10, -1 }, { 10, -1 } },
};

/* The matrices are static. Memory that must be freed needs a callback. */
static GstSample *
wrap_matrix (gconstpointer data, gint64 rows, gint64 columns, GError **error)
{
  const gint64 shape[] = { rows, columns };
  g_autoptr (GstCaps) caps = gst_cudamat_caps_new ("float32", shape, 2, error);

  if (!caps)
    return NULL;

  g_autoptr (GstBuffer) buffer = gst_cudamat_wrap (caps, data,
      rows * columns * sizeof (gfloat), "cpu", NULL, NULL, NULL, error);

  return buffer ? gst_sample_new (buffer, caps, NULL, NULL) : NULL;
}

/* An element that fails tells the bus, and nothing reaches the sink. */
static GstSample *
pull (GstElement *pipeline, GstAppSink *sink, GError **error)
{
  GstSample *sample;

  while (!(sample = gst_app_sink_try_pull_sample (sink, 50 * GST_MSECOND))) {
    g_autoptr (GstMessage) message =
        gst_bus_pop_filtered (GST_ELEMENT_BUS (pipeline), GST_MESSAGE_ERROR);

    if (message) {
      gst_message_parse_error (message, error, NULL);
      break;
    }
  }
  return sample;
}

static gboolean
print (GstSample *sample, GError **error)
{
  g_autofree gint64 *shape = NULL;
  const gchar *dtype;
  gpointer data;

  if (!gst_cudamat_caps_parse (
          gst_sample_get_caps (sample), &dtype, &shape, NULL, error))
    return FALSE;

  GstCudamatMap *map = gst_cudamat_map (
      gst_sample_get_buffer (sample), GST_MAP_READ, "cpu", NULL, &data, error);

  if (!map)
    return FALSE;

  g_print ("%s:", dtype);
  for (gint64 i = 0; i < shape[0] * shape[1]; i++)
    g_print (" %g", ((const gfloat *) data)[i]);
  g_print ("\n");
  return gst_cudamat_unmap (map, error);
}

static gboolean
run (GstElement *pipeline, GError **error)
{
  GstBin *bin = GST_BIN (pipeline);
  g_autoptr (GstElement) in = gst_bin_get_by_name (bin, "in");
  g_autoptr (GstElement) layer = gst_bin_get_by_name (bin, "layer");
  g_autoptr (GstElement) out = gst_bin_get_by_name (bin, "out");
  g_autoptr (GstSample) x = wrap_matrix (vector, 1, 3, error);

  if (!x)
    return FALSE;

  for (gsize i = 0; i < G_N_ELEMENTS (weights); i++) {
    g_autoptr (GstSample) w = wrap_matrix (weights[i], 3, 2, error);

    if (!w ||
        !gst_cudamat_set_operand (layer, "b", gst_sample_get_buffer (w),
            gst_sample_get_caps (w), error))
      return FALSE;

    /* An operator needs its operands before it starts. */
    if (i == 0)
      gst_element_set_state (pipeline, GST_STATE_PLAYING);
    gst_app_src_push_sample (GST_APP_SRC (in), x);

    g_autoptr (GstSample) y = pull (pipeline, GST_APP_SINK (out), error);

    if (!y || !print (y, error))
      return FALSE;
  }
  return TRUE;
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;

  gst_init (&argc, &argv);
  gst_cudamat_register_elements (NULL);

  g_autoptr (GstElement) pipeline = gst_parse_launch (PIPELINE, &error);

  if (!error) {
    run (pipeline, &error);
    gst_element_set_state (pipeline, GST_STATE_NULL);
  }
  if (error)
    g_printerr ("%s\n", error->message);
  return error != NULL;
}
