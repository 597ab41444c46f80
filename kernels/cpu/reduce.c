/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Reductions, in 64 bits and pairwise along a line. */

#include "kernels/cpu/block.h"
#include "kernels/cpu/elementary.h"
#include "kernels/cpu/entries.h"
#include "kernels/cpu/fold.h"
#include "kernels/cpu/parallel.h"

/* This many lines are folded together if they are short or lie side by side. */
#define MANY_LINES 8
#define SHORT_LINE 24

typedef union
{
  gint64 integer;
  gdouble parts[2];
} Wide;

typedef struct
{
  GstCudamatReduce op;
  GstCudamatDType wide;
  GstCudamatDType result; /* before the activation */
  GstCudamatView rows;    /* the input as [length, outer, inner] */
  GstCudamatView out;
} Job;

/* One line of the input. For SOFTMAX, its values are e^(x - shift). */
typedef struct
{
  GstCudamatView view;
  GstCudamatDType wide;
  gboolean exponential;
  gdouble shift;
} Line;

GST_CUDAMAT_VECTORIZED static gconstpointer
read_line (const Line *line, gint64 start, gint count, gpointer spare)
{
  const gdouble *values =
      gst_cudamat_cpu_read (&line->view, start, count, line->wide, spare);
  gdouble *out = spare, shift = line->shift;

  if (!line->exponential)
    return values;
#pragma omp simd
  for (gint i = 0; i < count; i++)
    out[i] = cpu_exp (values[i] - shift);
  return out;
}

/* A block is folded over this many partial results. The components of a
 * complex number keep to the even and the odd lanes. */
#define LANES 32

#define FOLD_LANES(start, step) \
  for (gint j = 0; j < lanes; j++) { \
    __auto_type x = values[j]; \
    part[j] = (start); \
  } \
  for (gint i = LANES; i < count; i += LANES) { \
    for (gint j = 0; j < MIN (LANES, count - i); j++) { \
      __auto_type x = values[i + j]; \
      part[j] = (step); \
    } \
  }

#define GREATER(a, b) ((a) > (b) || isnan (a) ? (a) : (b))

GST_CUDAMAT_VECTORIZED static Wide
fold_floats (
    GstCudamatReduceOp op, const gdouble *values, gint count, gint components)
{
  gint lanes = MIN (count, LANES);
  gdouble part[LANES];
  Wide result = { .parts = { 0, 0 } };

  if (op == GST_CUDAMAT_REDUCE_MIN || op == GST_CUDAMAT_REDUCE_MAX) {
    gdouble sign = op == GST_CUDAMAT_REDUCE_MIN ? -1 : 1, best = -INFINITY;

    FOLD_LANES (sign * x, GREATER (sign * x, part[j]));
    for (gint j = 0; j < lanes; j++)
      best = GREATER (part[j], best);
    result.parts[0] = sign * best;
    return result;
  }

  if (op == GST_CUDAMAT_REDUCE_NORM) {
    FOLD_LANES ((x) * (x), part[j] + x * x);
  } else {
    FOLD_LANES (x, part[j] + x);
  }
  for (gint j = 0; j < lanes; j += 2) {
    result.parts[0] += part[j];
    result.parts[1] += j + 1 < lanes ? part[j + 1] : 0;
  }
  if (components == 1)
    result = (Wide){ .parts = { result.parts[0] + result.parts[1], 0 } };
  return result;
}

GST_CUDAMAT_VECTORIZED static Wide
fold_integers (GstCudamatReduceOp op, const gint64 *values, gint count)
{
  gint64 result = op == GST_CUDAMAT_REDUCE_SUM ? 0 : values[0];

  if (op == GST_CUDAMAT_REDUCE_MIN) {
    for (gint i = 0; i < count; i++)
      result = MIN (result, values[i]);
  } else if (op == GST_CUDAMAT_REDUCE_MAX) {
    for (gint i = 0; i < count; i++)
      result = MAX (result, values[i]);
  } else {
    for (gint i = 0; i < count; i++)
      result = (gint64) ((guint64) result + (guint64) values[i]);
  }
  return (Wide){ .integer = result };
}

G_GNUC_NO_INLINE static Wide
fold_block (const Line *line, GstCudamatReduceOp op, gint64 start, gint count)
{
  gint components = line->wide == GST_CUDAMAT_COMPLEX128 ? 2 : 1;
  CpuBlock spare;
  gconstpointer values = read_line (line, start, count, &spare);

  return line->wide == GST_CUDAMAT_INT64
      ? fold_integers (op, values, count)
      : fold_floats (op, values, count * components, components);
}

static Wide
fold_line (const Line *line, GstCudamatReduceOp op, gint64 start, gint64 count)
{
  if (count == 0)
    return (Wide){ .parts = { 0, 0 } };
  if (count <= CPU_BLOCK)
    return fold_block (line, op, start, count);

  gint64 half = (count / CPU_BLOCK + 1) / 2 * CPU_BLOCK;
  Wide left = fold_line (line, op, start, half);
  Wide right = fold_line (line, op, start + half, count - half);

  gst_cudamat_cpu_fold (
      op == GST_CUDAMAT_REDUCE_NORM ? GST_CUDAMAT_REDUCE_SUM : op, line->wide,
      &left, &right, 1, FALSE);
  return left;
}

/* The offset of the first element of a line. */
static gint64
line_offset (const GstCudamatReduce *op, gint64 index)
{
  return op->inner == 1
      ? index * op->length
      : index / op->inner * op->length * op->inner + index % op->inner;
}

static void
open_line (Line *line, const Job *job, gint64 index)
{
  const GstCudamatReduce *op = &job->op;

  line->wide = job->wide;
  line->exponential = FALSE;
  line->shift = 0;
  gst_cudamat_cpu_view_line (&line->view,
      gst_cudamat_pointer_add (op->x, op->dtype, line_offset (op, index)).data,
      op->dtype, op->length, op->inner);
}

/* Turns a block of folds into results. */
static void
finish_folds (const Job *job, gint64 start, gint count, gpointer folds)
{
  GstCudamatDType wide = job->wide;
  gdouble *parts = folds;

  if (job->op.op == GST_CUDAMAT_REDUCE_MEAN) {
    gst_cudamat_cpu_divide (wide, folds, folds, job->op.length, count);
  } else if (job->op.op == GST_CUDAMAT_REDUCE_NORM) {
    for (gint i = 0; i < count; i++)
      parts[i] =
          sqrt (wide == GST_CUDAMAT_COMPLEX128 ? parts[2 * i] + parts[2 * i + 1]
                                               : parts[i]);
    wide = GST_CUDAMAT_FLOAT64;
  }
  gst_cudamat_cpu_finish_wide (
      &job->out, start, count, wide, folds, job->result, job->op.activation);
}

static void
fold_lines (gpointer data, gint64 start, gint64 end)
{
  const Job *job = data;
  gsize size = gst_cudamat_dtype_size (job->wide);
  CpuBlock folds;
  Line line;

  for (; start < end; start += CPU_BLOCK) {
    gint count = MIN (end - start, CPU_BLOCK);

    for (gint i = 0; i < count; i++) {
      open_line (&line, job, start + i);

      Wide fold = fold_line (&line, job->op.op, 0, job->op.length);

      memcpy (folds.bytes + i * size, &fold, size);
    }
    finish_folds (job, start, count, &folds);
  }
}

/* Folds a block of lines side by side, a step of each at a time. */
static void
fold_rows (gpointer data, gint64 start, gint64 end)
{
  const Job *job = data;
  const GstCudamatReduce *op = &job->op;
  gint count = end - start;
  CpuBlock folds, spare;

  g_assert (op->length > 0);

  for (gint64 row = 0; row < op->length; row++) {
    gconstpointer values = gst_cudamat_cpu_read (&job->rows,
        row * op->outer * op->inner + start, count, job->wide, &spare);

    gst_cudamat_cpu_fold (op->op, job->wide, &folds, values, count, row == 0);
  }
  finish_folds (job, start, count, &folds);
}

static gdouble
find_divisor (Line *line, const GstCudamatReduce *op)
{
  if (op->op == GST_CUDAMAT_REDUCE_SOFTMAX) {
    line->shift =
        fold_line (line, GST_CUDAMAT_REDUCE_MAX, 0, op->length).parts[0];
    line->exponential = TRUE;
    return fold_line (line, GST_CUDAMAT_REDUCE_SUM, 0, op->length).parts[0];
  }

  Wide squares = fold_line (line, GST_CUDAMAT_REDUCE_NORM, 0, op->length);
  gdouble norm = sqrt (squares.parts[0] + squares.parts[1]);

  return norm == 0 ? 1 : norm;
}

static void
scale_lines (gpointer data, gint64 start, gint64 end)
{
  const Job *job = data;
  const GstCudamatReduce *op = &job->op;
  GstCudamatView out;
  CpuBlock block;
  Line line;

  for (gint64 index = start; index < end; index++) {
    open_line (&line, job, index);
    gst_cudamat_cpu_view_line (&out,
        cpu_element (op->out.data, job->out.dtype, line_offset (op, index)),
        job->out.dtype, op->length, op->inner);

    gdouble divisor = find_divisor (&line, op);

    for (gint64 at = 0; at < op->length; at += CPU_BLOCK) {
      gint count = MIN (op->length - at, CPU_BLOCK);

      gst_cudamat_cpu_divide (job->wide, &block,
          read_line (&line, at, count, &block), divisor, count);
      gst_cudamat_cpu_finish_wide (
          &out, at, count, job->wide, &block, job->result, op->activation);
    }
  }
}

gboolean
gst_cudamat_cpu_reduce (
    GstCudamatDevice *device, const GstCudamatReduce *op, GError **error)
{
  gint64 lines = op->outer * op->inner;
  Job job;

  if (op->op == GST_CUDAMAT_REDUCE_ARGMAX || op->op >= GST_CUDAMAT_REDUCE_TOPK)
    return gst_cudamat_cpu_rank (op, error);

  job.op = *op;
  job.wide = gst_cudamat_dtype_widest (op->dtype);
  job.result = op->op == GST_CUDAMAT_REDUCE_NORM
      ? gst_cudamat_dtype_real (op->dtype)
      : op->dtype;

  gst_cudamat_cpu_view_line (&job.out, op->out.data,
      gst_cudamat_activation_dtype (op->activation, job.result), lines, 1);

  if (op->op == GST_CUDAMAT_REDUCE_NORMALIZE ||
      op->op == GST_CUDAMAT_REDUCE_SOFTMAX) {
    gst_cudamat_cpu_parallel (
        scale_lines, &job, lines, 400 + 10.0 * op->length);
  } else if (op->length > 0 &&
      (op->length <= SHORT_LINE ? lines : op->inner) >= MANY_LINES) {
    GstCudamatMatrix rows = { op->x, op->inner, op->length * op->inner, 1 };

    gst_cudamat_cpu_view_matrix (
        &job.rows, &rows, op->dtype, op->length, op->outer, op->inner);
    gst_cudamat_cpu_parallel_blocks (fold_rows, &job, lines, 2.0 * op->length);
  } else {
    gst_cudamat_cpu_parallel (fold_lines, &job, lines, 100 + 2.0 * op->length);
  }
  return TRUE;
}
