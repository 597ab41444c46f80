/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernels/cpu/parallel.h"

#include <omp.h>

#include "kernels/cpu/block.h"

/* The cost that pays for waking one thread, and that of one turn at the work.
 */
#define THREAD_COST 400000
#define TURN_COST 100000

static _Thread_local gboolean has_team;

void
gst_cudamat_cpu_parallel (
    CpuTask task, gpointer job, gint64 items, gdouble cost)
{
  gdouble worth = MIN (items * cost / THREAD_COST, items);

  if (worth < 2 || omp_get_max_threads () < 2) {
    task (job, 0, items);
    return;
  }

  gint64 step = (gint64) (TURN_COST / cost) + 1;

  has_team = TRUE;
#pragma omp parallel for schedule(dynamic) \
    num_threads((gint) MIN(worth, omp_get_max_threads()))
  for (gint64 start = 0; start < items; start += step)
    task (job, start, MIN (start + step, items));
}

typedef struct
{
  CpuTask task;
  gpointer job;
  gint64 count;
} Blocks;

static void
run_blocks (gpointer data, gint64 start, gint64 end)
{
  const Blocks *blocks = data;

  for (gint64 at = start * CPU_BLOCK; at < end * CPU_BLOCK; at += CPU_BLOCK)
    blocks->task (blocks->job, at, MIN (at + CPU_BLOCK, blocks->count));
}

void
gst_cudamat_cpu_parallel_blocks (
    CpuTask task, gpointer job, gint64 count, gdouble cost)
{
  Blocks blocks = { task, job, count };

  gst_cudamat_cpu_parallel (run_blocks, &blocks,
      (count + CPU_BLOCK - 1) / CPU_BLOCK, cost * MIN (count, CPU_BLOCK));
}

void
gst_cudamat_cpu_dismiss_threads (void)
{
  if (has_team)
    omp_pause_resource_all (omp_pause_soft);
  has_team = FALSE;
}
