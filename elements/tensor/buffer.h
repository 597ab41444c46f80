/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Tensor buffers as the host sees them. */

#pragma once

#include "elements/tensor/info.h"

G_BEGIN_DECLS

/* Fails, naming both sizes, unless @buffer has the size that @info says. */
gboolean gst_cudamat_buffer_check (
    GstBuffer *buffer, const GstCudamatInfo *info, GError **error);

/* gst_buffer_map() for reading, which waits for the device; if that has failed,
 * @error says how. */
gboolean gst_cudamat_buffer_map (
    GstBuffer *buffer, GstMapInfo *map, GError **error);

/* Wraps @array, which it takes, without a copy, and describes it in @info. */
GstBuffer *gst_cudamat_buffer_from_array (
    GstCudamatArray *array, GstCudamatInfo *info);

/* Copies a sparse buffer and validates it, or compresses a dense matrix. */
GstCudamatCsr *gst_cudamat_buffer_to_csr (
    GstBuffer *buffer, const GstCudamatInfo *info, GError **error);

G_END_DECLS
