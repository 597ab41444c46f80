/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Lays small tensors end to end in pinned memory as they arrive, so that the
 * thread that launches them finds a batch ready to upload. Copying is the
 * largest cost of a small buffer, and this moves it to the producer's thread,
 * where the data is also still in the cache. */

#pragma once

#include "elements/tensor/memory.h"

G_BEGIN_DECLS

/* All zeros is a stage that passes buffers through. */
typedef struct
{
  GstCudamatEngine *engine; /* atomic */
  GstCudamatBlock *slab;
  gsize used;
  gsize last_size;
} GstCudamatStage;

/* Stages for the GPU, if any, that reads tensors of @caps behind @srcpad, or
 * with NULL for none. Unlike the other two, it may be called from any thread.
 */
void gst_cudamat_stage_aim (
    GstCudamatStage *self, GstPad *srcpad, GstCaps *caps);

/* Takes @buffer, and returns it or its like in pinned memory. */
GstBuffer *gst_cudamat_stage_buffer (GstCudamatStage *self, GstBuffer *buffer);

void gst_cudamat_stage_reset (GstCudamatStage *self);

G_END_DECLS
