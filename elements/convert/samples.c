/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "elements/convert/samples.h"

#include <string.h>

#include "elements/tensor/buffer.h"
#include "kernels/error.h"

gboolean
gst_cudamat_samples_are_native (const GstCudamatSamples *samples)
{
  return samples->depth == 8 * gst_cudamat_dtype_size (samples->dtype) &&
      (samples->width == 1 ||
          samples->big_endian == (G_BYTE_ORDER == G_BIG_ENDIAN));
}

/* Constant sizes turn the loop over the bytes into a load and a swap. */
static inline void
unpack_sized (const GstCudamatSamples *samples, guint8 *dest, const guint8 *src,
    gsize length, guint width, guint size)
{
  guint spare = 64 - samples->depth;
  gboolean big_endian = samples->big_endian;
  gboolean is_signed =
      gst_cudamat_dtype_info (samples->dtype)->kind == GST_CUDAMAT_KIND_SIGNED;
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
unpack_row (const GstCudamatSamples *samples, guint8 *dest, const guint8 *src,
    gsize length)
{
  if (gst_cudamat_samples_are_native (samples))
    memcpy (dest, src, length * samples->width);
  else if (samples->width == 2)
    unpack_sized (samples, dest, src, length, 2, 2);
  else if (samples->width == 3)
    unpack_sized (samples, dest, src, length, 3, 4);
  else if (samples->width == 4)
    unpack_sized (samples, dest, src, length, 4, 4);
  else
    unpack_sized (samples, dest, src, length, 8, 8);
}

GstBuffer *
gst_cudamat_samples_unpack (const GstCudamatSamples *samples, GstBuffer *buffer,
    const GstCudamatSampleRows *rows, GError **error)
{
  gsize row_size = rows->length * gst_cudamat_dtype_size (samples->dtype);
  GstMapInfo map;

  if (!gst_cudamat_buffer_map (buffer, &map, error))
    return NULL;

  guint8 *dest = g_try_malloc_n (rows->count, row_size);

  for (gsize row = 0; dest && row < rows->count; row++) {
    gsize start =
        rows->starts ? rows->starts[row] : rows->first + row * rows->stride;

    unpack_row (samples, dest + row * row_size, map.data + start, rows->length);
  }
  gst_buffer_unmap (buffer, &map);

  if (!dest) {
    GST_CUDAMAT_FAIL (error, NO_MEMORY, "no memory to unpack samples into");
    return NULL;
  }
  return gst_buffer_new_wrapped (dest, rows->count * row_size);
}
