/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Spreads work over threads when there is enough of it. No result may depend on
 * how the items are grouped into calls. */

#pragma once

#include "kernels/operations.h"

G_BEGIN_DECLS

/* Does the items from @start up to @end. */
typedef void (*CpuTask) (gpointer job, gint64 start, gint64 end);

/* @cost is that of one item, where reading, adding and writing an element of a
 * block costs 1. */
void gst_cudamat_cpu_parallel (
    CpuTask task, gpointer job, gint64 items, gdouble cost);

/* The same over @count elements, one call for each block. */
void gst_cudamat_cpu_parallel_blocks (
    CpuTask task, gpointer job, gint64 count, gdouble cost);

/* Ends the calling thread's team. An idle team spins for milliseconds, on the
 * cores that OpenBLAS's own threads are about to need. */
void gst_cudamat_cpu_dismiss_threads (void);

/* What an activation adds to the cost of an element. */
static inline gdouble
cpu_activation_cost (GstCudamatActivation activation)
{
  return activation <= GST_CUDAMAT_ACTIVATION_RELU ? 0 : 4;
}

G_END_DECLS
