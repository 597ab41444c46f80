/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernels/dtype.h"

#define COMPONENTS_SIGNED 1
#define COMPONENTS_UNSIGNED 1
#define COMPONENTS_FLOAT 1
#define COMPONENTS_COMPLEX 2
#define ROW(ID, name, type, kind) \
  { #name, sizeof (type) * COMPONENTS_##kind, GST_CUDAMAT_KIND_##kind },

static const GstCudamatDTypeInfo dtypes[GST_CUDAMAT_N_DTYPES] = {
  { "auto", 0, GST_CUDAMAT_KIND_FLOAT }, GST_CUDAMAT_DTYPES (ROW)
};

const GstCudamatDTypeInfo *
gst_cudamat_dtype_info (GstCudamatDType dtype)
{
  return &dtypes[dtype];
}

GstCudamatDType
gst_cudamat_dtype_from_name (const gchar *name)
{
  for (gint i = 0; i < GST_CUDAMAT_N_DTYPES; i++) {
    if (g_strcmp0 (dtypes[i].name, name) == 0)
      return i;
  }
  return GST_CUDAMAT_DTYPE_AUTO;
}

GstCudamatDType
gst_cudamat_dtype_find (GstCudamatKind kind, gsize size)
{
  for (gint i = 0; i < GST_CUDAMAT_N_DTYPES; i++) {
    if (dtypes[i].kind == kind && dtypes[i].size == size)
      return i;
  }
  return GST_CUDAMAT_DTYPE_AUTO;
}

GstCudamatDType
gst_cudamat_dtype_real (GstCudamatDType dtype)
{
  if (!gst_cudamat_dtype_is_complex (dtype))
    return dtype;
  return gst_cudamat_dtype_find (
      GST_CUDAMAT_KIND_FLOAT, dtypes[dtype].size / 2);
}

GstCudamatDType
gst_cudamat_dtype_complex (GstCudamatDType dtype)
{
  return gst_cudamat_dtype_real (dtype) == GST_CUDAMAT_FLOAT64
      ? GST_CUDAMAT_COMPLEX128
      : GST_CUDAMAT_COMPLEX64;
}

GstCudamatDType
gst_cudamat_dtype_widest (GstCudamatDType dtype)
{
  if (gst_cudamat_dtype_is_integer (dtype))
    return GST_CUDAMAT_INT64;
  return gst_cudamat_dtype_is_complex (dtype) ? GST_CUDAMAT_COMPLEX128
                                              : GST_CUDAMAT_FLOAT64;
}
