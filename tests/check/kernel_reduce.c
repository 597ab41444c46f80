/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Reductions along an axis, and across tensors. */

#include "tests/check/reference.h"

static const gchar *const op_names[] = { "sum", "mean", "min", "max", "argmax",
  "norm", "normalize", "softmax", "topk", "argtopk" };

#define N_OPS ((gint) G_N_ELEMENTS (op_names))

typedef enum
{
  RANDOM,
  POSITIVE,
  TIES,     /* few distinct values, with both zeros and the type's ends */
  RISING,   /* each value beats all before it */
  CONSTANT, /* zeros, or the lowest integer */
  SPREAD,   /* too far apart to be raised to e as they are */
  MASKED,   /* half are minus infinity */
  FEW_NANS, /* NaNs and infinities in some lines */
  MANY_NANS,
} Values;

static const gchar *const value_names[] = { "random", "positive", "ties",
  "rising", "constant", "spread", "masked", "few NaNs", "many NaNs" };

static gboolean
ranks (gint op)
{
  return op == GST_CUDAMAT_REDUCE_ARGMAX || op >= GST_CUDAMAT_REDUCE_TOPK;
}

static gboolean
picks (gint op)
{
  return op == GST_CUDAMAT_REDUCE_MIN || op == GST_CUDAMAT_REDUCE_MAX;
}

static gboolean
scales (gint op)
{
  return op == GST_CUDAMAT_REDUCE_NORMALIZE || op == GST_CUDAMAT_REDUCE_SOFTMAX;
}

static gboolean
takes (GstCudamatDType dtype, gint op)
{
  if (gst_cudamat_dtype_is_integer (dtype))
    return op == GST_CUDAMAT_REDUCE_SUM || picks (op) || ranks (op);
  return !gst_cudamat_dtype_is_complex (dtype) ||
      !(picks (op) || ranks (op) || op == GST_CUDAMAT_REDUCE_SOFTMAX);
}

static void
fill (Rig *rig, Tensor *x, Values kind, gint64 length)
{
  static const gdouble float_ties[] = { -1, -0.0, 0.0, 0.0, -0.0, -0.5 };
  static const gint64 integer_ties[] = { G_MININT64, -1, 0, 1, G_MAXINT64 };

  rig_fill (rig, x);
  if (kind >= FEW_NANS)
    rig_add_specials (rig, x, kind == FEW_NANS ? length / 2 + 1 : 4);

  for (gint64 i = 0; i < x->count; i++) {
    if (x->integers) {
      x->integers[i] = kind == TIES ? RIG_PICK (rig, integer_ties)
          : kind == RISING          ? i - x->count / 2
          : kind == CONSTANT        ? G_MININT64
                                    : x->integers[i];
    } else if (kind == POSITIVE) {
      x->floats[i] += 1;
    } else if (kind == TIES) {
      x->floats[i] = RIG_PICK (rig, float_ties);
    } else if (kind == RISING) {
      x->floats[i] = (gdouble) i / x->count - 0.5;
    } else if (kind == CONSTANT) {
      x->floats[i] = 0;
    } else if (kind == SPREAD) {
      x->floats[i] = 900 + 60 * x->floats[i];
    } else if (kind == MASKED && RIG_ONE_IN (rig, 2)) {
      x->floats[i] = -INFINITY;
    }
  }
}

/* Orders indices into a tensor: the largest value first, then the earliest. */
static gint
compare (gconstpointer a, gconstpointer b, gpointer data)
{
  const Tensor *x = data;
  gint64 i = *(const gint64 *) a, j = *(const gint64 *) b;
  gint order;

  if (x->integers) {
    order =
        (x->integers[i] < x->integers[j]) - (x->integers[i] > x->integers[j]);
  } else {
    gdouble left = creal (x->floats[i]), right = creal (x->floats[j]);

    order = isnan (left) || isnan (right) ? !isnan (left) - !isnan (right)
                                          : (left < right) - (left > right);
  }
  return order ? order : (i > j) - (i < j);
}

/* Folds an element into @fold. The error of a sum is left as the sum of the
 * magnitudes. */
static void
fold_in (Exact *fold, gint op, const Tensor *x, gint64 index, gboolean first)
{
  Exact value = exact_element (x, index);

  if (picks (op)) {
    gboolean less = x->integers ? x->integers[index] < (gint64) fold->integer
                                : value.re < fold->re;

    if (first || isnan (value.re) ||
        (!isnan (fold->re) && less == (op == GST_CUDAMAT_REDUCE_MIN)))
      *fold = value;
  } else if (x->integers) {
    fold->integer += value.integer;
  } else if (op == GST_CUDAMAT_REDUCE_NORM ||
      op == GST_CUDAMAT_REDUCE_NORMALIZE) {
    fold->re += value.re * value.re + value.im * value.im;
  } else {
    exact_add_product (fold, x->floats[index], 1, 1);
  }
}

static Exact
divided (Exact value, long double divisor, gdouble error)
{
  value.re /= divisor;
  value.im /= divisor;
  value.error = value.error / (gdouble) divisor +
      error * exact_magnitude (CMPLX ((gdouble) value.re, (gdouble) value.im));
  return value;
}

/* Sums are fair if they are taken in a tree or in many short runs. */
static gdouble
sum_error (const GstCudamatReduce *op)
{
  return exact_sum_error (
      op->dtype, op->inner == 1 ? MIN (op->length, 4096) : op->length);
}

static void
check_ranks (Rig *rig, const GstCudamatReduce *op, const Tensor *x,
    gint64 first, Tensor *out, gint64 place)
{
  gint64 k = op->op == GST_CUDAMAT_REDUCE_ARGMAX ? 1 : op->k;
  g_autoptr (GArray) order = g_array_new (FALSE, FALSE, sizeof (gint64));

  /* Sorting is slow, so the list is cut back to k whenever it has doubled. */
  for (gint64 i = 0, at = first, cuts = 0; i < op->length;
       i++, at += op->inner) {
    if (cuts == 0 ||
        compare (&at, &g_array_index (order, gint64, k - 1), (gpointer) x) < 0)
      g_array_append_val (order, at);
    if (order->len == 2 * k || i == op->length - 1) {
      g_array_sort_with_data (order, compare, (gpointer) x);
      g_array_set_size (order, k);
      cuts++;
    }
  }

  for (gint64 i = 0; i < k; i++) {
    gint64 at = g_array_index (order, gint64, i);

    exact_check (rig, out, place + i * op->inner, out->dtype,
        op->op == GST_CUDAMAT_REDUCE_TOPK ? exact_element (x, at)
                                          : (Exact){ (at - first) / op->inner },
        op->activation);
  }
}

static void
check_softmax (Rig *rig, const GstCudamatReduce *op, const Tensor *x,
    gint64 first, Tensor *out)
{
  gint64 end = first + op->length * op->inner;
  Exact largest = { 0 };
  long double sum = 0;

  for (gint64 at = first; at < end; at += op->inner)
    fold_in (&largest, GST_CUDAMAT_REDUCE_MAX, x, at, at == first);
  for (gint64 at = first; at < end; at += op->inner)
    sum += exp (creal (x->floats[at]) - (gdouble) largest.re);

  for (gint64 at = first; at < end; at += op->inner) {
    gdouble power = creal (x->floats[at]) - (gdouble) largest.re;
    gdouble error = sum_error (op) +
        exact_epsilon (op->dtype) * (8 + 2 * fmin (-power, 800));

    exact_check (rig, out, at, op->dtype,
        divided ((Exact){ .re = exp (power) }, sum, error), op->activation);
  }
}

static void
check_folds (Rig *rig, const GstCudamatReduce *op, const Tensor *x,
    gint64 first, Tensor *out, gint64 place)
{
  gint64 end = first + op->length * op->inner;
  GstCudamatDType dtype = op->dtype;
  Exact fold = { 0 };

  for (gint64 at = first; at < end; at += op->inner)
    fold_in (&fold, op->op, x, at, at == first);
  fold.error *= sum_error (op);

  if (op->op == GST_CUDAMAT_REDUCE_NORMALIZE) {
    for (gint64 at = first; at < end; at += op->inner) {
      exact_check (rig, out, at, dtype,
          divided (exact_element (x, at), fold.re == 0 ? 1 : sqrtl (fold.re),
              sum_error (op)),
          op->activation);
    }
    return;
  }

  if (op->op == GST_CUDAMAT_REDUCE_MEAN) {
    fold = divided (fold, op->length, exact_epsilon (dtype));
  } else if (op->op == GST_CUDAMAT_REDUCE_NORM) {
    fold = divided ((Exact){ .re = sqrtl (fold.re) }, 1, sum_error (op));
    dtype = gst_cudamat_dtype_real (dtype);
  }
  exact_check (rig, out, place, dtype, fold, op->activation);
}

/* @size is outer, length, inner and k. */
static void
run_reduce (Rig *rig, gint which, GstCudamatDType dtype, const gint64 size[4],
    Values kind)
{
  GstCudamatReduce op = { which, dtype, GST_CUDAMAT_ACTIVATION_NONE, size[0],
    size[1], size[2] };
  gboolean indices = ranks (which) && which != GST_CUDAMAT_REDUCE_TOPK;
  GstCudamatDType result = indices       ? GST_CUDAMAT_INT64
      : which == GST_CUDAMAT_REDUCE_NORM ? gst_cudamat_dtype_real (dtype)
                                         : dtype;

  if (!takes (dtype, which))
    return;
  if (which >= GST_CUDAMAT_REDUCE_TOPK)
    op.k = size[3];
  if (!indices && kind == RANDOM && op.length > 0 &&
      op.outer * op.length * op.inner < 20000)
    op.activation = exact_random_activation (rig, dtype);

  gint64 length = scales (which) ? op.length : MAX (op.k, 1);

  rig_begin (rig, "%s %s outer=%d length=%d inner=%d k=%d activation=%s (%s)",
      op_names[which], gst_cudamat_dtype_name (dtype), (gint) op.outer,
      (gint) op.length, (gint) op.inner, (gint) op.k,
      exact_activation_name (op.activation), value_names[kind]);

  Tensor *x = rig_tensor (rig, "x", dtype, op.outer * op.length * op.inner);
  Tensor *out = rig_output (rig, "out",
      gst_cudamat_activation_dtype (op.activation, result),
      op.outer * length * op.inner);

  fill (rig, x, kind, op.length);
  op.x = x->at;
  op.out = out->at;
  rig_send (rig);
  rig_receive (rig, RIG_RUN (rig, reduce, &op));

  for (gint64 line = 0; !rig->failed && line < op.outer * op.inner; line++) {
    gint64 first = line / op.inner * op.length * op.inner + line % op.inner;
    gint64 place = line / op.inner * length * op.inner + line % op.inner;

    if (ranks (which))
      check_ranks (rig, &op, x, first, out, place);
    else if (which == GST_CUDAMAT_REDUCE_SOFTMAX)
      check_softmax (rig, &op, x, first, out);
    else
      check_folds (rig, &op, x, first, out, place);
  }
  rig_end (rig);
}

GST_START_TEST (test_every_operation_and_type)
{
  static const gint64 sizes[][4] = { { 1, 1, 1, 1 }, { 5, 31, 1, 31 },
    { 3, 33, 3, 10 }, { 9, 257, 1, 33 }, { 2, 7, 65, 2 }, { 2, 1024, 1, 10 },
    { 1, 4099, 1, 100 } };
  Rig *rig = rig_new (1);

  for (gint op = 0; op < N_OPS; op++) {
    for (EACH (dtype, rig_dtypes)) {
      for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++)
        run_reduce (rig, op, *dtype, sizes[i], RANDOM);
    }
  }
  rig_finish (rig);
}
GST_END_TEST;

GST_START_TEST (test_an_empty_axis)
{
  static const gint ops[] = { GST_CUDAMAT_REDUCE_SUM, GST_CUDAMAT_REDUCE_MEAN,
    GST_CUDAMAT_REDUCE_NORM };
  Rig *rig = rig_new (2);

  for (EACH (op, ops)) {
    for (EACH (dtype, rig_dtypes)) {
      run_reduce (rig, *op, *dtype, (gint64[]){ 3, 0, 1, 0 }, RANDOM);
      run_reduce (rig, *op, *dtype, (gint64[]){ 2, 0, 40, 0 }, RANDOM);
    }
  }
  rig_finish (rig);
}
GST_END_TEST;

GST_START_TEST (test_long_and_many_lines)
{
  static const gint64 sizes[][4] = { { 1, 300000, 1, 10 }, { 2, 20001, 3, 33 },
    { 66000, 2, 1, 2 }, { 1, 2, 33000, 1 }, { 1, 700, 70, 5 },
    { 2100, 20, 1, 3 }, { 40, 600, 4, 7 }, { 300, 40, 2, 5 },
    { 3, 3000, 20, 9 }, { 31, 300, 1, 4 } };
  Rig *rig = rig_new (3);

  for (gint op = 0; op < N_OPS; op++) {
    for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++) {
      run_reduce (
          rig, op, GST_CUDAMAT_FLOAT32, sizes[i], op % 2 ? POSITIVE : RANDOM);
      if (i % 3 == 1)
        run_reduce (rig, op, RIG_PICK (rig, rig_dtypes), sizes[i], RANDOM);
    }
  }
  rig_finish (rig);
}
GST_END_TEST;

GST_START_TEST (test_ties_nans_and_infinities)
{
  static const gint64 sizes[][4] = { { 20, 5, 1, 3 }, { 6, 100, 1, 10 },
    { 2, 30, 33, 30 }, { 4, 1024, 1, 33 }, { 2, 9000, 1, 10 } };
  Rig *rig = rig_new (4);

  for (gint op = 0; op < N_OPS; op++) {
    for (Values kind = TIES; kind <= MANY_NANS; kind++) {
      for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++) {
        GstCudamatDType dtype = RIG_PICK (rig, rig_dtypes);

        run_reduce (rig, op, takes (dtype, op) ? dtype : GST_CUDAMAT_FLOAT32,
            sizes[i], kind);
      }
    }
  }
  rig_finish (rig);
}
GST_END_TEST;

GST_START_TEST (test_every_size_of_k)
{
  static const gint64 sizes[][4] = { { 3, 5000, 1, 1 }, { 2, 70001, 1, 10 },
    { 2, 5000, 1, 32 }, { 2, 5000, 1, 33 }, { 1, 40000, 1, 100 },
    { 3, 1000, 1, 33 }, { 2, 300, 3, 64 }, { 3, 256, 1, 40 },
    { 1, 140000, 1, 32 }, { 3, 1000, 1, 200 }, { 5, 700, 3, 300 },
    { 2, 9000, 1, 3000 }, { 1, 3000, 2, 3000 }, { 1, 20000, 1, 4096 },
    { 2, 17000, 1, 4097 }, { 1, 5000, 2, 5000 }, { 5, 6000, 1, 4100 },
    { 170, 300, 1, 21 }, { 20, 100, 3, 9 }, { 30, 40, 1, 40 } };
  static const Values kinds[] = { RANDOM, TIES, RISING, CONSTANT, FEW_NANS };
  Rig *rig = rig_new (5);

  for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++) {
    for (EACH (kind, kinds)) {
      run_reduce (rig, GST_CUDAMAT_REDUCE_ARGTOPK, GST_CUDAMAT_FLOAT32,
          sizes[i], *kind);
      run_reduce (rig, GST_CUDAMAT_REDUCE_TOPK + rig_below (rig, 2),
          RIG_PICK (rig, rig_dtypes), sizes[i], *kind);
    }
  }
  rig_finish (rig);
}
GST_END_TEST;

/* @fold is of @seen tensors, summed in 64 bits. */
static void
check_running (Rig *rig, const GstCudamatAccumulate *op, Exact fold,
    gint64 seen, Tensor *out, gint64 index)
{
  fold.error *= exact_sum_error (GST_CUDAMAT_FLOAT64, seen);
  if (out->floats && !picks (op->op))
    fold = divided (fold, op->op == GST_CUDAMAT_REDUCE_MEAN ? seen : 1,
        exact_epsilon (op->dtype));
  exact_check (rig, out, index, op->dtype, fold, op->activation);
}

/* Folds @silent tensors without an output, @loud with one, then asks for the
 * result alone. */
static void
run_accumulate (Rig *rig, gint which, GstCudamatDType dtype, gint64 length,
    gint64 silent, gint64 loud, Values kind)
{
  GstCudamatDType wide = gst_cudamat_dtype_widest (dtype);
  GstCudamatAccumulate op = { which, dtype, .length = length };
  const gint64 counts[] = { silent, loud, 0 };
  gboolean called = TRUE;

  if (!takes (dtype, which))
    return;
  if (kind == RANDOM)
    op.activation = exact_random_activation (rig, dtype);
  rig_begin (rig, "accumulate %s %s length=%d counts=%d+%d activation=%s (%s)",
      op_names[which], gst_cudamat_dtype_name (dtype), (gint) length,
      (gint) silent, (gint) loud, exact_activation_name (op.activation),
      value_names[kind]);

  GstCudamatDType result = gst_cudamat_activation_dtype (op.activation, dtype);
  Tensor *x = rig_tensor (rig, "x", dtype, (silent + loud) * length);
  Tensor *state = rig_output (rig, "state", wide, length);
  Tensor *running = rig_output (rig, "running", result, loud * length);
  Tensor *final = rig_output (rig, "final", result, length);
  const GstCudamatPointer outs[] = { { NULL }, running->at, final->at };

  fill (rig, x, kind, 4 * (silent + loud));
  op.state = state->at;
  rig_send (rig);
  for (gsize i = 0; called && i < G_N_ELEMENTS (counts); i++) {
    op.count = counts[i];
    op.x = op.count ? gst_cudamat_pointer_add (x->at, dtype, op.seen * length)
                    : (GstCudamatPointer){ NULL };
    op.out = outs[i];
    if (op.count > 0 || i == 2)
      called = RIG_RUN (rig, accumulate, &op);
    op.seen += op.count;
  }
  rig_receive (rig, called);

  for (gint64 i = 0; !rig->failed && i < length; i++) {
    Exact fold = { 0 };

    for (gint64 step = 0; step < op.seen; step++) {
      fold_in (&fold, which, x, step * length + i, step == 0);
      if (step >= silent)
        check_running (
            rig, &op, fold, step + 1, running, (step - silent) * length + i);
    }
    check_running (rig, &op, fold, op.seen, final, i);
    fold.error *= exact_sum_error (wide, op.seen);
    exact_check (rig, state, i, wide, fold, GST_CUDAMAT_ACTIVATION_NONE);
  }
  rig_end (rig);
}

GST_START_TEST (test_accumulate)
{
  /* The length and the two counts. */
  static const gint64 sizes[][3] = { { 1, 0, 1 }, { 31, 3, 0 }, { 33, 0, 40 },
    { 257, 1, 2 }, { 2, 2000, 5 }, { 1500, 1, 1 } };
  Rig *rig = rig_new (6);

  for (gint op = 0; op <= GST_CUDAMAT_REDUCE_MAX; op++) {
    for (EACH (dtype, rig_dtypes)) {
      for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++)
        run_accumulate (
            rig, op, *dtype, sizes[i][0], sizes[i][1], sizes[i][2], RANDOM);
      run_accumulate (rig, op, *dtype, 100, 2, 3, FEW_NANS);
    }
  }
  run_accumulate (
      rig, GST_CUDAMAT_REDUCE_SUM, GST_CUDAMAT_INT32, 70001, 5, 1, RANDOM);
  rig_finish (rig);
}
GST_END_TEST;

GST_START_TEST (test_complex_aligned_for_one_component)
{
  Rig *rig = rig_new (7);

  rig->half_aligned = TRUE;
  for (gint i = 0; i < 4 * N_OPS; i++) {
    GstCudamatDType dtype =
        i % 2 ? GST_CUDAMAT_COMPLEX64 : GST_CUDAMAT_COMPLEX128;

    run_reduce (
        rig, i / 4, dtype, (gint64[]){ 3, 64, i % 4 < 2 ? 1 : 8, 0 }, RANDOM);
    if (i / 4 <= GST_CUDAMAT_REDUCE_MEAN)
      run_accumulate (rig, i / 4, dtype, 64, 1, 2, RANDOM);
  }
  rig_finish (rig);
}
GST_END_TEST;

SUITE (kernel_reduce, ON_ALL, TEST (test_every_operation_and_type),
    TEST (test_an_empty_axis), TEST (test_long_and_many_lines),
    TEST (test_ties_nans_and_infinities), TEST (test_every_size_of_k),
    TEST (test_accumulate), TEST (test_complex_aligned_for_one_component));
