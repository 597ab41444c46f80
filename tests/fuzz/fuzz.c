/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tests/fuzz/fuzz.h"

#include <gst/gst.h>
#include <sanitizer/lsan_interface.h>
#include <string.h>

#include "tests/chunks.h"

int LLVMFuzzerTestOneInput (const guint8 *data, gsize size);

int
LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  g_autofree gchar *copy = g_malloc (size + 1);

  g_log_set_always_fatal (G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
  memcpy (copy, data, size);
  copy[size] = '\0';
  fuzz (copy, size);
  return 0;
}

void
fuzz_init_gstreamer (void)
{
  if (gst_is_initialized ())
    return;

  /* What GStreamer sets up lasts as long as the process. */
  __lsan_disable ();
  g_setenv ("GST_REGISTRY_DISABLE", "yes", TRUE);
  gst_init (NULL, NULL);
  __lsan_enable ();
}

static GstCudamatReadOptions
choose_options (GstCudamatReadFormat format, guint choice)
{
  static const gchar *const columns[] = { NULL, "1", "a,b", "1-,0" };
  GstCudamatReadOptions options = {
    .format = format,
    .max_bytes = 1 << 18,
    .rows = choice & 1 ? 2 : 0,
    .dtype = choice & 2 ? GST_CUDAMAT_FLOAT32 : GST_CUDAMAT_DTYPE_AUTO,
    .keep_sparse = (choice & 4) != 0,
    .infer_dtype = (choice & 7) == 4,
  };

  if (format == GST_CUDAMAT_READ_TABLE) {
    options.columns = columns[choice >> 4 & 3];
    options.missing = (choice >> 6) % 3;
    options.header = choice >> 6 == 3 ? 1 + (choice & 1) : 0;
    options.decimal = (choice & 7) == 6 ? "," : NULL;
  } else if (choice & 16) {
    options.key = "v";
  }
  return options;
}

void
fuzz_reader (GstCudamatReadFormat format, const gchar *data, gsize size)
{
  if (size-- == 0)
    return;

  guint choice = (guint8) data[size];
  GstCudamatReadOptions options = choose_options (format, choice);
  ChunksKind kind = choice & 8 ? CHUNKS_PIPE : CHUNKS_FILE;
  g_autofree gchar *whole =
      chunks_read (chunks_input (data, size, kind, 0), &options, 16);
  g_autofree gchar *chunked =
      chunks_read (chunks_input (data, size, kind, choice + 1), &options, 16);

  /* How far damaged packed data is unpacked depends on how much comes at once.
   */
  if (strcmp (whole, chunked) != 0 && !strstr (whole, "data is damaged") &&
      !strstr (chunked, "data is damaged"))
    g_error ("whole: %s\nchunked: %s", whole, chunked);
}
