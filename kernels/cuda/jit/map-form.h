/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What the host and a map's generated kernel must agree on. Kernels include
 * this file, so it includes nothing. */

#pragma once

/* A map has two index spaces, each of several axes. The first counts lines, and
 * the second the positions in a line. A thread works on a few packs, each of
 * which is some neighbours in one of those spaces. */
typedef enum
{
  /* There is no reduction and no second space. */
  CUDA_MAP_FLAT,
  /* There is no reduction, and one axis has been made the second space. A
   * thread's packs follow each other down it, which suits a transpose, and an
   * operand that is the same all the way down. */
  CUDA_MAP_TILED,
  /* A pack is one position of neighbouring lines. */
  CUDA_MAP_ACROSS_LINES,
  /* A pack is neighbouring positions of one line. */
  CUDA_MAP_ALONG_LINES,
} CudaMapMode;

/* The parameters begin with this, and go on with the axes, the views and the
 * scalars, all in 64-bit words. */
typedef struct
{
  long lines, length;
  /* The blocks that it takes to cover the first space, and the second. */
  long line_blocks, segments;
  long segment_length;
  /* The threads that share a line, and the distance between their numbers. */
  long group, apart;
  /* If lines are cut into segments, each pass takes a launch of its own, and
   * leaves the states of its reductions in @partials. */
  long pass;
  void *partials;
  unsigned *counters;
} CudaMapHeader;

/* The room for a reduction's state. */
#define CUDA_MAP_STATE_BYTES 16
