/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tests/footprint.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#include "kernels/late/late.h"

gint64
footprint_host (void)
{
  g_autofree gchar *text = NULL;

  if (!g_file_get_contents ("/proc/self/statm", &text, NULL, NULL))
    return 0;
  return g_ascii_strtoll (strchr (text, ' '), NULL, 10) * getpagesize ();
}

static gint64
cuda_bytes (int index)
{
  gpointer driver = dlopen ("libcuda.so.1", RTLD_NOW), context;
  int (*retain) (gpointer *, int) = dlsym (driver, "cuDevicePrimaryCtxRetain");
  int (*push) (gpointer) = dlsym (driver, "cuCtxPushCurrent_v2");
  int (*pop) (gpointer *) = dlsym (driver, "cuCtxPopCurrent_v2");
  int (*get_info) (gsize *, gsize *) = dlsym (driver, "cuMemGetInfo_v2");
  gsize unused, total;

  if (retain (&context, index) != 0 || push (context) != 0 ||
      get_info (&unused, &total) != 0 || pop (&context) != 0)
    g_error ("the driver does not say how much memory is in use");
  return (gint64) (total - unused);
}

gint64
footprint_device (const gchar *name)
{
  if (g_str_has_prefix (name, "cuda:"))
    return cuda_bytes (
        (int) g_ascii_strtoll (name + strlen ("cuda:"), NULL, 10));
  return (gint64) gst_cudamat_late_get_stats ().bytes[GST_CUDAMAT_SIDE_DEVICE];
}
