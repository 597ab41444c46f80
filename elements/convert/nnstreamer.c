/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "elements/convert/nnstreamer.h"

#include "kernels/error.h"

#define MAGIC 0xfeedcced
#define FORMAT_SPARSE 2

typedef struct
{
  guint32 magic;
  guint32 version;
  guint32 type;
  /* Innermost first; a 0 ends them. */
  guint32 dimensions[16];
  guint32 format;
  guint32 rest[12];
} Header;

G_STATIC_ASSERT (sizeof (Header) == 128);

/* By the number that a header gives. */
static const GstCudamatDType header_types[] = { GST_CUDAMAT_INT32,
  GST_CUDAMAT_UINT32, GST_CUDAMAT_INT16, GST_CUDAMAT_UINT16, GST_CUDAMAT_INT8,
  GST_CUDAMAT_UINT8, GST_CUDAMAT_FLOAT64, GST_CUDAMAT_FLOAT32,
  GST_CUDAMAT_INT64, GST_CUDAMAT_UINT64, GST_CUDAMAT_FLOAT16 };

gboolean
gst_cudamat_legacy_from_caps (
    GstCudamatInfo *info, const GstCaps *caps, GError **error)
{
  g_autoptr (GstCaps) modern = gst_caps_copy (caps);
  GstStructure *s = gst_caps_get_structure (modern, 0);
  const gchar *dimension = gst_structure_get_string (s, "dimension");
  const gchar *type = gst_structure_get_string (s, "type");

  if (!dimension || !type) {
    return GST_CUDAMAT_FAIL (error, FORMAT,
        "other/tensor caps need dimension=(string)... and type=(string)...");
  }
  gst_structure_set_name (s, "other/tensors");
  gst_structure_set (s, "dimensions", G_TYPE_STRING, dimension, "types",
      G_TYPE_STRING, type, NULL);
  return gst_cudamat_info_from_caps (info, modern, error);
}

/* Leading 1s are dropped down to two axes, as they are from caps. */
static GstCudamatShape
get_shape (const Header *header)
{
  const guint32 *lengths = header->dimensions;
  GstCudamatShape shape = { 0 };

  while (shape.rank < (gint) G_N_ELEMENTS (header->dimensions) &&
      lengths[shape.rank] > 0)
    shape.rank++;
  while (shape.rank > 2 && lengths[shape.rank - 1] == 1)
    shape.rank--;
  for (gint axis = 0; axis < shape.rank; axis++)
    shape.dims[axis] = lengths[shape.rank - 1 - axis];
  return shape;
}

gboolean
gst_cudamat_flexible_read (
    GstBuffer *buffer, GstCudamatDraft *draft, GError **error)
{
  Header header;
  gsize size;

  if (gst_buffer_extract (buffer, 0, &header, sizeof header) != sizeof header ||
      header.magic != MAGIC || header.type >= G_N_ELEMENTS (header_types)) {
    return GST_CUDAMAT_FAIL (error, FORMAT,
        "a buffer does not begin with the header of a flexible tensor");
  }
  if (header.format == FORMAT_SPARSE) {
    return GST_CUDAMAT_FAIL (error, FORMAT,
        "a tensor is in NNStreamer's sparse format; put tensor_sparse_dec "
        "first");
  }

  GstCudamatDType dtype = header_types[header.type];
  GstCudamatShape shape = get_shape (&header);
  gsize held = gst_buffer_get_size (buffer) - sizeof header;

  if (!gst_cudamat_shape_size (&shape, dtype, &size, error))
    return FALSE;
  if (held != size) {
    return GST_CUDAMAT_FAIL (error, SHAPE,
        "a flexible tensor has %" G_GSIZE_FORMAT " bytes, but its header says "
        "%s %s, which is %" G_GSIZE_FORMAT "%s",
        held, GST_CUDAMAT_SHAPE_STR (&shape), gst_cudamat_dtype_name (dtype),
        size, held > size ? "; pick one of several with tensor_demux" : "");
  }

  gst_cudamat_draft_init (draft, dtype, &shape);
  gst_cudamat_draft_add (draft, buffer, buffer);
  draft->start = sizeof header;
  return TRUE;
}
