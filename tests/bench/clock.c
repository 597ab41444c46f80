/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tests/bench/clock.h"

#include <omp.h>
#include <time.h>

#include "kernels/vectorize.h"

#define PIECE_WORDS ((size_t) 1 << 16)
/* Enough to keep up with the bus where each core reads only 3 GB/s. */
#define MAX_READERS 12

double
bench_now (void)
{
  struct timespec now;

  clock_gettime (CLOCK_MONOTONIC, &now);
  return (double) now.tv_sec + 1e-9 * (double) now.tv_nsec;
}

GST_CUDAMAT_VECTORIZED static uint32_t
add_words (const uint32_t *words, size_t count)
{
  uint32_t sum = 0;

#pragma omp simd reduction(+ : sum)
  for (size_t i = 0; i < count; i++)
    sum += words[i];
  return sum;
}

uint32_t
bench_read (const void *data, size_t size)
{
  const uint32_t *words = data;
  size_t count = size / sizeof *words, pieces = count / PIECE_WORDS;
  uint32_t sum = add_words (words + pieces * PIECE_WORDS, count % PIECE_WORDS);

  if (pieces == 0)
    return sum;

#pragma omp parallel for reduction(+ : sum) \
    num_threads (MIN (MAX_READERS, (3 * omp_get_num_procs () + 1) / 4))
  for (size_t i = 0; i < pieces; i++)
    sum += add_words (words + i * PIECE_WORDS, PIECE_WORDS);
  return sum;
}
