/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernels/cuda/toolkit.h"

#include <dlfcn.h>

/* The library functions that we call are the same in all these Toolkits. */
#define OLDEST_TOOLKIT 12
#define NEWEST_TOOLKIT 13

static gpointer
open_version (const gchar *name, gint major)
{
  g_autofree gchar *file = g_strdup_printf ("lib%s.so.%d", name, major);
  gpointer library = dlopen (file, RTLD_LAZY | RTLD_LOCAL);

  if (library)
    g_info ("loaded %s", file);
  return library;
}

gpointer
cuda_open_library (const gchar *name, gint major)
{
  gpointer library = open_version (name, major);
  gint driver = 0;

  if (!library)
    cudaDriverGetVersion (&driver);
  for (gint toolkit = MIN (driver / 1000, NEWEST_TOOLKIT);
       !library && toolkit >= OLDEST_TOOLKIT; toolkit--)
    library = open_version (name, major + toolkit - CUDART_VERSION / 1000);

  /* This fails once more, so that dlerror() names the library of this build. */
  return library ? library : open_version (name, major);
}

gpointer
cuda_find_in_driver (const gchar *name, guint version)
{
  enum cudaDriverEntryPointQueryResult found = cudaDriverEntryPointSuccess;
  gpointer address = NULL;

#if CUDART_VERSION >= 12050
  cudaError_t result = cudaGetDriverEntryPointByVersion (
      name, &address, version, cudaEnableDefault, &found);
#else
  /* This runtime finds nothing that is newer than itself, but the driver does.
   */
  __typeof__ (cuGetProcAddress) *find = NULL;
  cudaError_t result = cudaGetDriverEntryPoint (
      "cuGetProcAddress", (gpointer *) &find, cudaEnableDefault, &found);

  if (find) {
    find (name, &address, (gint) version, CU_GET_PROC_ADDRESS_DEFAULT,
        &(CUdriverProcAddressQueryResult){ 0 });
  }
#endif

  if (result != cudaSuccess)
    cudaGetLastError ();
  return result == cudaSuccess && found == cudaDriverEntryPointSuccess ? address
                                                                       : NULL;
}
