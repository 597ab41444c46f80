/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The int32 product that one writes first: a thread for each output. */

extern "C" __global__ void
multiply (const unsigned *__restrict__ a, const unsigned *__restrict__ b,
    unsigned *__restrict__ out, int n)
{
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  int column = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned sum = 0;

  if (row >= n || column >= n)
    return;
  for (int k = 0; k < n; k++)
    sum += a[row * n + k] * b[k * n + column];
  out[row * n + column] = sum;
}
