/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The parameters of the kernels that multiply layers. Each kernel has the
 * arguments of its maps after these. Kernels include this file, so it includes
 * nothing. */

#pragma once

#define CUDA_MAX_LAYERS 6
#define CUDA_MAX_INLINES (2 + 2 * CUDA_MAX_LAYERS)
/* The results of a deep product that one thread adds up, if there are many. */
#define CUDA_DEEP_COLUMNS 4

/* A layer's b. */
typedef struct
{
  const void *data;
  long batch_stride, row_stride, col_stride;
} CudaWeights;

/* For narrow and lone products. */
typedef struct
{
  /* The rows of a matrix, and the blocks that share them. */
  long rows, blocks;
  CudaWeights weights[CUDA_MAX_LAYERS];
} CudaLayersHeader;

/* For deep products, whose factors are called the small and the large one. */
typedef struct
{
  /* The lines of each factor, which are the rows of a or the columns of b, and
   * the distance in the result from one to the next. */
  long lines[2], out_strides[2];
  /* The lines that are in memory, which may include padding. */
  long stored[2];
  long k;
  /* A block has a tile of the result, and one of @splits stretches of k. */
  long tiles, splits, stretch;
  /* With several splits, one launch writes their sums here, and then one in
   * which @to_collect counts a block's results adds them up. */
  void *partials;
  long results, to_collect;
} CudaDeepHeader;
