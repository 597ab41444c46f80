/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Generated kernels for maps: how one is laid over the card, and its source. */

#pragma once

#include "kernels/cuda/jit/index.h"
#include "kernels/cuda/jit/map-form.h"

G_BEGIN_DECLS

/* All that a kernel's source depends on. Lengths, strides, addresses and
 * scalars are its arguments instead. */
typedef struct
{
  guint8 mode; /* a CudaMapMode */
  guint8 wide_indices;
  guint8 first_rank, second_rank;
  /* The values in a pack, and the packs that a thread has at a time. */
  guint8 pack, packs;
  /* In a tile, the lanes of a warp and the warps that lie down it. */
  guint8 lanes_down, warps_down;
  guint16 threads;
  /* If not 0, this many threads keep a whole line in their registers, and so
   * read it once for all the passes. */
  guint16 held_by;
  /* If not 0, the blocks that should share a multiprocessor's registers. */
  guint16 resident;
  guint8 n_inputs, n_views, n_scalars, n_instructions;
  /* For each view, a CudaAccess, and whether it is the same down a tile. */
  guint8 access[GST_CUDAMAT_MAX_VIEWS];
  guint8 repeats[GST_CUDAMAT_MAX_VIEWS];
  struct
  {
    GstCudamatInstruction is;
    guint8 varies, passes;
  } program[GST_CUDAMAT_MAX_INSTRUCTIONS];
} CudaMapVariant;

/* The bytes of @variant that are in use. */
static inline gsize
cuda_map_variant_size (const CudaMapVariant *variant)
{
  return offsetof (CudaMapVariant, program) +
      variant->n_instructions * sizeof variant->program[0];
}

#define CUDA_MAP_MAX_AXES (2 * GST_CUDAMAT_LAYOUT_RANK)

typedef struct
{
  CudaMapVariant variant;
  /* The launches that it takes, and the memory for their partial states. */
  guint launches;
  gsize partials_bytes;
  /* The kernel's parameters. */
  CudaMapHeader header;
  gint64 words[2 * CUDA_MAP_MAX_AXES +
      GST_CUDAMAT_MAX_VIEWS * (1 + CUDA_MAP_MAX_AXES) +
      GST_CUDAMAT_MAX_SCALARS + 1];
} CudaMapPlan;

void cuda_map_plan (
    CudaMapPlan *plan, const GstCudamatNode *node, gint multiprocessors);

/* A CudaGenerator, whose key is a variant. */
void cuda_map_generate (GString *source, gconstpointer key);

G_END_DECLS
