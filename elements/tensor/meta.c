/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "elements/tensor/meta.h"

/* The name of the meta's parameters, and of a custom query. Unlike the meta,
 * the query passes a tee if any one branch answers it. */
#define READER "cudamatrix-reader"

GType
gst_cudamat_meta_api_get_type (void)
{
  static const gchar *tags[] = { NULL };
  static gsize type;

  if (g_once_init_enter (&type)) {
    g_once_init_leave (
        &type, gst_meta_api_type_register ("GstCudamatMetaAPI", tags));
  }
  return type;
}

static GstStructure *
reader_new (const gchar *device)
{
  return gst_structure_new (READER, "device", G_TYPE_STRING, device, NULL);
}

static gboolean
reader_matches (const GstStructure *reader, const gchar *device)
{
  const gchar *other =
      reader ? gst_structure_get_string (reader, "device") : NULL;

  return !other || !device || g_str_equal (other, device);
}

gboolean
gst_cudamat_meta_is_question (GstQuery *query)
{
  const GstStructure *s = gst_query_get_structure (query);

  return GST_QUERY_TYPE (query) == GST_QUERY_ALLOCATION ||
      (s && gst_structure_has_name (s, READER));
}

gboolean
gst_cudamat_meta_answer (GstQuery *query, const gchar *device)
{
  if (GST_QUERY_TYPE (query) == GST_QUERY_ALLOCATION) {
    g_autoptr (GstStructure) params = reader_new (device);

    gst_query_add_allocation_meta (
        query, gst_cudamat_meta_api_get_type (), params);
    return TRUE;
  }

  return gst_cudamat_meta_is_question (query) &&
      reader_matches (gst_query_get_structure (query), device);
}

GstCudamatReaders
gst_cudamat_meta_ask (
    GstPad *srcpad, GstCaps *caps, const gchar *device, gboolean *lists)
{
  g_autoptr (GstQuery) allocation = gst_query_new_allocation (caps, FALSE);
  const GstStructure *params;
  guint index;

  *lists = gst_pad_peer_query (srcpad, allocation) &&
      gst_query_find_allocation_meta (
          allocation, gst_cudamat_meta_api_get_type (), &index);
  if (*lists) {
    gst_query_parse_nth_allocation_meta (allocation, index, &params);
    if (reader_matches (params, device))
      return GST_CUDAMAT_READERS_DEVICE;
  }

  g_autoptr (GstQuery) any =
      gst_query_new_custom (GST_QUERY_CUSTOM, reader_new (device));

  return gst_pad_peer_query (srcpad, any) ? GST_CUDAMAT_READERS_BOTH
                                          : GST_CUDAMAT_READERS_HOST;
}
