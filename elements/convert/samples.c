/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "elements/convert/samples.h"

#include <string.h>

#include "elements/tensor/buffer.h"
#include "kernels/error.h"

gboolean
gst_cudamat_samples_are_native (const GstCudamatSamples *self)
{
  return self->depth == 8 * gst_cudamat_dtype_size (self->dtype) &&
      (self->width == 1 || self->big_endian == (G_BYTE_ORDER == G_BIG_ENDIAN));
}

/* Constant sizes turn the loop over the bytes into a load and a swap. */
static inline void
unpack_sized (const GstCudamatSamples *self, guint8 *dest, const guint8 *src,
    gsize length, guint width, guint size)
{
  guint spare = 64 - self->depth;
  gboolean big_endian = self->big_endian;
  gboolean is_signed =
      gst_cudamat_dtype_info (self->dtype)->kind == GST_CUDAMAT_KIND_SIGNED;
  gsize low_bytes = G_BYTE_ORDER == G_BIG_ENDIAN ? sizeof (guint64) - size : 0;

  for (gsize i = 0; i < length; i++, src += width, dest += size) {
    guint64 bits = 0;

    for (guint byte = 0; byte < width; byte++)
      bits |= (guint64) src[byte] << 8 * byte;
    if (big_endian)
      bits = GUINT64_SWAP_LE_BE (bits) >> (64 - 8 * width);
    bits <<= spare;
    bits = is_signed ? (guint64) ((gint64) bits >> spare) : bits >> spare;
    memcpy (dest, (guint8 *) &bits + low_bytes, size);
  }
}

static void
unpack_row (const GstCudamatSamples *self, guint8 *dest, const guint8 *src,
    gsize length)
{
  if (gst_cudamat_samples_are_native (self))
    memcpy (dest, src, length * self->width);
  else if (self->width == 2)
    unpack_sized (self, dest, src, length, 2, 2);
  else if (self->width == 3)
    unpack_sized (self, dest, src, length, 3, 4);
  else if (self->width == 4)
    unpack_sized (self, dest, src, length, 4, 4);
  else
    unpack_sized (self, dest, src, length, 8, 8);
}

GstBuffer *
gst_cudamat_samples_unpack (const GstCudamatSamples *self, GstBuffer *buffer,
    const gsize *starts, gsize n_rows, gsize length, GError **error)
{
  gsize row_size = length * gst_cudamat_dtype_size (self->dtype);
  g_autofree guint8 *dest = g_try_malloc_n (n_rows, row_size);
  GstMapInfo map;

  if (!dest) {
    GST_CUDAMAT_FAIL (error, NO_MEMORY, "no memory to unpack samples into");
    return NULL;
  }
  if (!gst_cudamat_buffer_map (buffer, &map, error))
    return NULL;

  for (gsize row = 0; row < n_rows; row++)
    unpack_row (self, dest + row * row_size, map.data + starts[row], length);
  gst_buffer_unmap (buffer, &map);
  return gst_buffer_new_wrapped (g_steal_pointer (&dest), n_rows * row_size);
}
