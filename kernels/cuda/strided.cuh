/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Indexing N views of one shape together. */

#pragma once

#include "kernels/cuda/launch.cuh"

template <int N>
struct Strided
{
  int rank;
  /* The last axis is counted in steps of several elements. */
  int64_t steps, steps_per_row, row_length;
  int64_t dims[GST_CUDAMAT_VIEW_RANK];
  int64_t strides[N][GST_CUDAMAT_VIEW_RANK];

  Strided (GstCudamatView (&views)[N], int step)
  {
    GstCudamatView *all[N];

    for (int i = 0; i < N; i++)
      all[i] = &views[i];
    gst_cudamat_views_collapse (all, N, 0);

    rank = views[0].rank;
    row_length = views[0].dims[rank - 1];
    steps_per_row = cuda_ceil_div (row_length, step);
    steps = gst_cudamat_view_count (&views[0]) / row_length * steps_per_row;
    /* Kept from the last axis to the first. */
    for (int axis = 0; axis < rank; axis++) {
      dims[rank - 1 - axis] = views[0].dims[axis];
      for (int i = 0; i < N; i++)
        strides[i][rank - 1 - axis] = views[i].strides[axis];
    }
  }

  /* Finds where step @index begins, and returns what is left of its row. */
  DEVICE int64_t locate (int64_t index, int step, int64_t (&offsets)[N]) const
  {
    int64_t column =
        (rank > 1 ? split_index (index, steps_per_row) : index) * step;

#pragma unroll
    for (int i = 0; i < N; i++)
      offsets[i] = column * strides[i][0];

#pragma unroll 1
    for (int axis = 1; axis < rank; axis++) {
      int64_t at = axis < rank - 1 ? split_index (index, dims[axis]) : index;

#pragma unroll
      for (int i = 0; i < N; i++)
        offsets[i] += at * strides[i][axis];
    }
    return row_length - column;
  }
};
