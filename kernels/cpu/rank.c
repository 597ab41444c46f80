/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The largest values of each line, found with a heap of the best so far. */

#include "kernels/cpu/block.h"
#include "kernels/cpu/fold.h"
#include "kernels/cpu/parallel.h"
#include "kernels/error.h"

/* Heaps up to this size live on the stack. */
#define SMALL_HEAP 256

typedef struct
{
  gint64 key, index;
} Entry;

typedef struct
{
  const GstCudamatReduce *op;
  gint64 k;
  gint out_of_memory;
} Job;

static inline gboolean
is_worse (Entry a, Entry b)
{
  return a.key < b.key || (a.key == b.key && a.index > b.index);
}

/* Lets @entry sink from @at, in a heap whose root is its worst. */
static void
sink (Entry *heap, gint64 size, gint64 at, Entry entry)
{
  for (gint64 child; (child = 2 * at + 1) < size; at = child) {
    if (child + 1 < size && is_worse (heap[child + 1], heap[child]))
      child++;
    if (!is_worse (heap[child], entry))
      break;
    heap[at] = heap[child];
  }
  heap[at] = entry;
}

/* Reads a block as integers that rank as its values do; returns the largest. */
GST_CUDAMAT_VECTORIZED static gint64
read_keys (
    const GstCudamatView *line, gint64 start, gint count, gint64 *restrict keys)
{
  GstCudamatDType wide = gst_cudamat_dtype_widest (line->dtype);
  gint64 largest = G_MININT64;
  CpuBlock spare;
  gconstpointer values =
      gst_cudamat_cpu_read (line, start, count, wide, &spare);

  if (wide == GST_CUDAMAT_INT64) {
    memcpy (keys, values, count * sizeof *keys);
  } else {
    for (gint i = 0; i < count; i++) {
      gdouble x = ((const gdouble *) values)[i];
      gint64 magnitude = GST_CUDAMAT_BITS (gint64, gdouble, fabs (x));

      keys[i] = isnan (x) ? G_MAXINT64 : x < 0 ? -magnitude : magnitude;
    }
  }
  for (gint i = 0; i < count; i++)
    largest = MAX (largest, keys[i]);
  return largest;
}

/* Leaves the best @k of a line in @heap, the best first. */
static void
select_best (const GstCudamatView *line, Entry *heap, gint64 k)
{
  gint64 keys[CPU_BLOCK];

  /* These lose to any value, so a full heap is the only case. */
  for (gint64 i = 0; i < k; i++)
    heap[i] = (Entry){ G_MININT64, G_MAXINT64 };

  for (gint64 start = 0; start < line->dims[0]; start += CPU_BLOCK) {
    gint count = MIN (line->dims[0] - start, CPU_BLOCK);
    gint64 largest = read_keys (line, start, count, keys);
    gint64 least = k == 1 ? largest : G_MININT64;

    for (gint i = 0;
         i < count && is_worse (heap[0], (Entry){ largest, start + i }); i++) {
      Entry entry = { keys[i], start + i };

      if (entry.key >= least && is_worse (heap[0], entry))
        sink (heap, k, 0, entry);
    }
  }

  for (gint64 size = k - 1; size > 0; size--) {
    Entry last = heap[size];

    heap[size] = heap[0];
    sink (heap, size, 0, last);
  }
}

static void
write_values (const GstCudamatView *out, const GstCudamatView *line,
    const Entry *best, gint64 k, GstCudamatActivation activation)
{
  GstCudamatDType work = cpu_work_dtype (line->dtype);
  gsize size = gst_cudamat_dtype_size (line->dtype);
  CpuBlock picked, values;

  for (gint64 start = 0; start < k; start += CPU_BLOCK) {
    gint count = MIN (k - start, CPU_BLOCK);

    for (gint i = 0; i < count; i++) {
      memcpy (picked.bytes + i * size,
          cpu_element (line->at.data, line->dtype,
              best[start + i].index * line->strides[0]),
          size);
    }
    gst_cudamat_cast (&values, work, &picked, line->dtype, count);
    gst_cudamat_cpu_finish (out, start, count, work, &values, activation);
  }
}

static void
rank_lines (gpointer data, gint64 start, gint64 end)
{
  Job *job = data;
  const GstCudamatReduce *op = job->op;
  gint64 k = job->k;
  Entry small[SMALL_HEAP];
  Entry *heap = k > SMALL_HEAP ? g_try_new (Entry, k) : small;
  GstCudamatView line, out;

  g_assert (k > 0);
  if (!heap) {
    g_atomic_int_set (&job->out_of_memory, TRUE);
    return;
  }

  for (gint64 index = start; index < end; index++) {
    gint64 outer = index / op->inner, inner = index % op->inner;
    gint64 first = outer * k * op->inner + inner;

    gst_cudamat_cpu_view_line (&line,
        cpu_element (
            op->x.data, op->dtype, outer * op->length * op->inner + inner),
        op->dtype, op->length, op->inner);
    select_best (&line, heap, k);

    if (op->op == GST_CUDAMAT_REDUCE_TOPK) {
      gst_cudamat_cpu_view_line (&out,
          cpu_element (op->out.data, op->dtype, first), op->dtype, k,
          op->inner);
      write_values (&out, &line, heap, k, op->activation);
    } else {
      for (gint64 i = 0; i < k; i++)
        ((gint64 *) op->out.data)[first + i * op->inner] = heap[i].index;
    }
  }
  if (heap != small)
    g_free (heap);
}

gboolean
gst_cudamat_cpu_rank (const GstCudamatReduce *op, GError **error)
{
  Job job = { op, op->op == GST_CUDAMAT_REDUCE_ARGMAX ? 1 : op->k };

  gst_cudamat_cpu_parallel (rank_lines, &job, op->outer * op->inner,
      3.0 * op->length + 200.0 * job.k);
  return !job.out_of_memory ||
      GST_CUDAMAT_FAIL (error, NO_MEMORY,
          "out of memory for the top %" G_GINT64_FORMAT " values; lower k",
          job.k);
}
