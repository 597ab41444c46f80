/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* MAP and TAKE nodes, against a reference. A GPU interprets every map. It also
 * compiles some, which must then give the same bits. */

#include "tests/check/evaluate.h"
#include "tests/check/reference.h"

#define UNARY(OP, x) gst_cudamat_map_unary (node, GST_CUDAMAT_OP_##OP, x)
#define BINARY(OP, x, y) \
  gst_cudamat_map_binary (node, GST_CUDAMAT_OP_##OP, x, y)

#define ANY_INPUT (RIG_PERMUTE | RIG_SPACE | RIG_BROADCAST | RIG_REVERSE)
#define ANY_OUTPUT (RIG_PERMUTE | RIG_SPACE)

static const GstCudamatDType dtypes[] = { GST_CUDAMAT_DTYPES (RIG_DTYPE) };
static const GstCudamatDType arithmetic[] = { GST_CUDAMAT_FLOAT32,
  GST_CUDAMAT_INT32, GST_CUDAMAT_FLOAT64, GST_CUDAMAT_INT64,
  GST_CUDAMAT_COMPLEX64, GST_CUDAMAT_COMPLEX128 };

typedef struct
{
  Rig *rig;
  GstCudamatNode node;
  GstCudamatView shape;
  Tensor *inputs[GST_CUDAMAT_MAX_INPUTS], *outputs[GST_CUDAMAT_MAX_OUTPUTS];
  /* The relative error of sums, where they are not exact. */
  gdouble sum_error;
} Map;

typedef enum
{
  /* From all over the type's range; complex numbers are moderate. */
  VALUES_ANY,
  /* Small whole numbers, whose sums are exact in any order. */
  VALUES_SMALL,
  VALUES_POSITIVE,
} Values;

static GstCudamatNode *
begin (Map *map, Rig *rig, const GstCudamatView *shape)
{
  *map = (Map){ .rig = rig, .shape = *shape };
  gst_cudamat_node_init (&map->node, GST_CUDAMAT_NODE_MAP);
  return &map->node;
}

static gdouble
random_float (Rig *rig, gboolean extreme)
{
  static const gdouble edges[] = { NAN, INFINITY, -INFINITY, -0.0, 0x1p-140,
    -0x1p-1060, 0x1p31, -0x1p63, 0x1p64, 65520, 88.5, -100, 709.5, 1e300 };

  if (RIG_ONE_IN (rig, 4))
    return (gdouble) (rig_below (rig, 13) - 6) / 2;
  if (extreme && RIG_ONE_IN (rig, 6))
    return RIG_PICK (rig, edges);

  gint64 range = extreme && RIG_ONE_IN (rig, 4) ? 120 : 5;

  return ldexp (
      rig_uniform (rig, -1, 1), (gint) (rig_below (rig, 2 * range) - range));
}

static void
fill (Rig *rig, Tensor *tensor, Values values)
{
  gboolean is_complex = gst_cudamat_dtype_is_complex (tensor->dtype);

  rig_fill (rig, tensor);
  for (gint64 i = 0; i < tensor->count; i++) {
    gint64 small = rig_below (rig, 129) - 64;

    if (tensor->integers) {
      if (values == VALUES_SMALL || RIG_ONE_IN (rig, 2))
        tensor->integers[i] = values == VALUES_SMALL ? small : small % 4;
    } else if (values == VALUES_ANY) {
      gdouble re = random_float (rig, !is_complex);

      tensor->floats[i] = CMPLX (re, random_float (rig, FALSE));
    } else {
      tensor->floats[i] = values == VALUES_SMALL
          ? CMPLX (small, rig_below (rig, 9))
          : 2 + tensor->floats[i];
    }
  }
  if (values == VALUES_SMALL && RIG_ONE_IN (rig, 4))
    rig_add_specials (rig, tensor, 1 + tensor->count / 8);
}

static GstCudamatTerm
load (Map *map, GstCudamatDType dtype, RigLayout layout, Values values)
{
  GstCudamatView view = map->shape;

  view.dtype = dtype;

  Tensor *tensor =
      rig_view (map->rig, gst_cudamat_dtype_name (dtype), &view, layout);

  fill (map->rig, tensor, values);
  map->inputs[map->node.n_inputs] = tensor;
  return gst_cudamat_map_load (&map->node, &view);
}

static GstCudamatTerm
position (Map *map)
{
  GstCudamatView view = map->shape;

  view.dtype = GST_CUDAMAT_UINT8;
  view.at.offset = rig_integer (map->rig, 5);
  for (gint axis = 0; axis < view.rank; axis++)
    view.strides[axis] = rig_below (map->rig, 7) - 3;
  return gst_cudamat_map_position (&map->node, &view);
}

/* Writes @x once for each position of the axes that are not in @folded. */
static void
store (Map *map, GstCudamatTerm x, GstCudamatDType dtype, RigLayout layout,
    guint32 folded)
{
  GstCudamatView view = map->shape;
  GstCudamatOp op = map->node.map.program[x].op;

  view.dtype = dtype ? dtype : gst_cudamat_map_dtype (&map->node, x);
  for (gint axis = 0; axis < view.rank; axis++)
    view.dims[axis] = folded >> axis & 1 ? 1 : view.dims[axis];
  rig_describe (map->rig, "%s", gst_cudamat_dtype_name (view.dtype));
  map->outputs[map->node.n_outputs] = rig_view (
      map->rig, gst_cudamat_op_info (op)->name, &view, layout | RIG_OUTPUT);
  for (gint axis = 0; axis < view.rank; axis++) {
    view.dims[axis] = map->shape.dims[axis];
    view.strides[axis] *= !(folded >> axis & 1);
  }
  gst_cudamat_map_store (&map->node, x, &view);
}

static gboolean
is_close (long double a, long double b, gdouble error)
{
  return a == b || (isnan (a) && isnan (b)) ||
      (isfinite (b) && fabsl (a - b) <= error);
}

static void
check_store (
    Map *map, const Number *values, GstCudamatTerm term, Tensor *tensor)
{
  const GstCudamatInstruction *program = map->node.map.program;
  const GstCudamatInstruction *last = &program[program[term].args[0]];
  const GstCudamatView *view = &map->node.outputs[program[term].index];
  gint64 count = gst_cudamat_view_count (view);

  for (gint64 i = 0; i < count; i++) {
    gint64 at = rig_locate (tensor, view, i);
    Number got = evaluate_element (tensor->data, tensor->dtype, at);
    Number wanted = values[term * count + i];
    gdouble error = map->sum_error * fabs ((gdouble) creall (wanted)) +
        evaluate_error (last->op, program[last->args[0]].dtype, wanted);

    tensor->checked[at] = TRUE;
    if (!is_close (creall (got), creall (wanted), error) ||
        !is_close (cimagl (got), cimagl (wanted), error)) {
      Number x = values[last->args[0] * count + i];
      Number y = values[last->args[1] * count + i];

      rig_fail (map->rig,
          "%s[%" G_GINT64_FORMAT "] of %.19Lg%+Lgj and %.19Lg%+Lgj is "
          "%.19Lg%+.17Lgj, not %.19Lg%+.17Lgj within %.2g",
          tensor->name, at, creall (x), cimagl (x), creall (y), cimagl (y),
          creall (got), cimagl (got), creall (wanted), cimagl (wanted), error);
    }
  }
}

/* One NaN is as good as another. */
static void
check_same_bits (Rig *rig, const Tensor *interpreted, const Tensor *compiled)
{
  GstCudamatDType part = gst_cudamat_dtype_real (compiled->dtype);
  gsize size = gst_cudamat_dtype_size (part);
  gint64 parts = part == compiled->dtype ? 1 : 2;

  for (gint64 i = 0; i < compiled->count * parts; i++) {
    long double a = creall (evaluate_element (interpreted->data, part, i));
    long double b = creall (evaluate_element (compiled->data, part, i));

    if (!(isnan (a) && isnan (b)) &&
        memcmp (interpreted->data + i * size, compiled->data + i * size,
            size) != 0) {
      rig_fail (rig,
          "%s[%" G_GINT64_FORMAT "] is %La if interpreted, but %La if compiled",
          interpreted->name, i / parts, a, b);
    }
  }
}

/* Whether the value that @store writes comes from atan2(). Its last bit differs
 * between CUDA 12 and 13, so CUDAMAT_OTHER_NVRTC excuses it for a module that
 * loads the other's NVRTC. */
static gboolean
takes_an_angle (const GstCudamatNode *node, GstCudamatTerm store)
{
  const GstCudamatInstruction *program = node->map.program;
  const GstCudamatInstruction *is = &program[program[store].args[0]];

  return is->op == GST_CUDAMAT_OP_ARCTAN2 ||
      (gst_cudamat_dtype_is_complex (is->dtype) &&
          (is->op == GST_CUDAMAT_OP_LOG || is->op == GST_CUDAMAT_OP_LOG10));
}

/* Runs and checks the map, and ends its case. */
static void
finish (Map *map, gboolean compile)
{
  Rig *rig = map->rig;
  GstCudamatNode *node = &map->node, twin = *node;
  Tensor *twins[GST_CUDAMAT_MAX_OUTPUTS] = { NULL };

  compile &= g_str_has_prefix (suite_device (), "cuda");
  for (guint i = 0; compile && i < node->n_outputs; i++) {
    const Tensor *output = map->outputs[i];

    twins[i] = rig_output (rig, "compiled", output->dtype, output->count);
    twin.outputs[i].at = twins[i]->at;
  }

  rig_send (rig);
  rig->compile = RIG_COMPILE_NONE;

  gboolean called = rig_run (rig, node);

  rig->compile = RIG_COMPILE_ALL;
  if (rig_receive (rig, called && (!compile || rig_run (rig, &twin)))) {
    g_autofree Number *values = evaluate_map (node, map->inputs);

    for (guint term = 0; term < node->map.n_instructions; term++) {
      guint index = node->map.program[term].index;

      if (node->map.program[term].op != GST_CUDAMAT_OP_STORE)
        continue;
      check_store (map, values, term, map->outputs[index]);
      if (compile)
        check_store (map, values, term, twins[index]);
      if (compile && node->map.reduced == 0 &&
          !(g_getenv ("CUDAMAT_OTHER_NVRTC") && takes_an_angle (node, term)))
        check_same_bits (rig, map->outputs[index], twins[index]);
    }
  }
  rig_end (rig);
}

/* Runs as many operations from @op on as a node has outputs, and returns the
 * next. */
static GstCudamatOp
run_operations (Rig *rig, GstCudamatOp op, GstCudamatDType dtype)
{
  Map map;
  GstCudamatNode *node =
      begin (&map, rig, &(GstCudamatView){ .rank = 1, .dims = { 3001 } });

  rig_begin (rig, "operations");

  GstCudamatTerm x = load (&map, dtype, 0, VALUES_ANY);
  GstCudamatTerm y = load (&map, dtype, 0, VALUES_ANY);

  for (; op < GST_CUDAMAT_OP_WHERE; op++) {
    if (!gst_cudamat_op_takes (op, dtype))
      continue;
    if (node->n_outputs == GST_CUDAMAT_MAX_OUTPUTS)
      break;
    store (&map,
        gst_cudamat_op_info (op)->n_args == 1
            ? gst_cudamat_map_unary (node, op, x)
            : gst_cudamat_map_binary (node, op, x, y),
        GST_CUDAMAT_DTYPE_AUTO, 0, 0);
  }
  finish (&map, TRUE);
  return op;
}

GST_START_TEST (test_every_operation)
{
  Rig *rig = rig_new (1);

  for (EACH (dtype, arithmetic)) {
    for (GstCudamatOp op = GST_CUDAMAT_OP_RELU; op < GST_CUDAMAT_OP_WHERE;)
      op = run_operations (rig, op, *dtype);
  }
  rig_finish (rig);
}
GST_END_TEST;

GST_START_TEST (test_every_cast)
{
  const guint half = G_N_ELEMENTS (dtypes) / 2;
  Rig *rig = rig_new (2);

  for (guint i = 0; i < 2 * G_N_ELEMENTS (dtypes); i++) {
    Map map;

    rig_begin (rig, "casts");
    begin (&map, rig, &(GstCudamatView){ .rank = 1, .dims = { 1203 } });

    GstCudamatTerm x = load (&map, dtypes[i / 2], 0, VALUES_ANY);

    for (guint to = 0; to < half; to++)
      store (&map, x, dtypes[i % 2 * half + to], 0, 0);
    finish (&map, TRUE);
  }
  rig_finish (rig);
}
GST_END_TEST;

/* Whether @x is less than @y, by their real parts. */
static GstCudamatTerm
is_less (GstCudamatNode *node, GstCudamatTerm x, GstCudamatTerm y)
{
  GstCudamatDType real =
      gst_cudamat_dtype_real (gst_cudamat_map_dtype (node, x));

  x = gst_cudamat_map_cast (node, x, real);
  return BINARY (LESS, x, gst_cudamat_map_cast (node, y, real));
}

/* A program of exact operations, on views of any types. */
static void
run_elementwise (Rig *rig, const GstCudamatView *shape, gboolean compile)
{
  GstCudamatDType dtype = RIG_PICK (rig, arithmetic);
  Map map;
  GstCudamatNode *node = begin (&map, rig, shape);

  rig->half_aligned = RIG_ONE_IN (rig, 4);
  rig_begin (rig, "in %s:", gst_cudamat_dtype_name (dtype));

  GstCudamatTerm x = load (&map, RIG_PICK (rig, dtypes), ANY_INPUT, VALUES_ANY);

  for (gint64 outputs = 1 + rig_below (rig, 3); outputs > 0; outputs--) {
    for (gint64 steps = rig_below (rig, 3); steps > 0; steps--) {
      GstCudamatTerm y = RIG_ONE_IN (rig, 5) ? position (&map)
          : RIG_ONE_IN (rig, 4)
          ? gst_cudamat_map_float (node, dtype, random_float (rig, FALSE))
          : load (&map, RIG_PICK (rig, dtypes), ANY_INPUT, VALUES_ANY);

      x = gst_cudamat_map_cast (node, x, dtype);
      y = gst_cudamat_map_cast (node, y, dtype);
      x = RIG_ONE_IN (rig, 3)
          ? gst_cudamat_map_where (node, is_less (node, x, y), x, y)
          : BINARY (SUBTRACT, x, y);
    }
    store (&map, x,
        RIG_ONE_IN (rig, 2) ? RIG_PICK (rig, dtypes) : GST_CUDAMAT_DTYPE_AUTO,
        ANY_OUTPUT, 0);
  }
  finish (&map, compile);
}

GST_START_TEST (test_layouts)
{
  static const GstCudamatView large[] = { { .rank = 2, .dims = { 260, 132 } },
    { .rank = 3, .dims = { 3, 100, 112 } },
    { .rank = 2, .dims = { 9001, 3 } } };
  Rig *rig = rig_new (3);

  for (guint i = 0; i < 500; i++) {
    GstCudamatView shape = { 0 };

    if (i % 50 == 0)
      shape = RIG_PICK (rig, large);
    else
      rig_random_shape (rig, &shape);
    run_elementwise (rig, &shape, i % 50 == 0 || i % 27 == 1);
  }
  rig_finish (rig);
}
GST_END_TEST;

/* Each pass folds values that the pass before it has chosen. */
static void
run_passes (
    Rig *rig, const GstCudamatView *shape, guint32 reduced, gboolean compile)
{
  GstCudamatDType dtype = RIG_PICK (rig, arithmetic);
  gboolean plain = RIG_ONE_IN (rig, 2);
  RigLayout in = plain ? 0 : ANY_INPUT, out = plain ? 0 : ANY_OUTPUT;
  Map map;
  GstCudamatNode *node = begin (&map, rig, shape);

  rig_begin (rig, "along 0x%x in %s:", reduced, gst_cudamat_dtype_name (dtype));
  node->map.reduced = reduced;

  GstCudamatTerm x = load (
      &map, RIG_ONE_IN (rig, 4) ? GST_CUDAMAT_INT8 : dtype, in, VALUES_SMALL);
  GstCudamatTerm y = RIG_ONE_IN (rig, 4)
      ? BINARY (AND, position (&map),
            gst_cudamat_map_integer (node, GST_CUDAMAT_INT64, 63))
      : load (&map, dtype, in | RIG_BROADCAST, VALUES_SMALL);

  x = gst_cudamat_map_cast (node, x, dtype);
  y = gst_cudamat_map_cast (node, y, dtype);
  for (gint64 passes = 1 + rig_below (rig, 3); passes > 0; passes--) {
    GstCudamatOp op = GST_CUDAMAT_OP_SUM;

    op += gst_cudamat_dtype_is_complex (dtype) ? 0 : rig_below (rig, 5);

    GstCudamatTerm folded = gst_cudamat_map_unary (node, op, x);

    if (RIG_ONE_IN (rig, 4))
      store (&map, UNARY (SUM, y), GST_CUDAMAT_DTYPE_AUTO, out, reduced);
    if (passes > 1 || RIG_ONE_IN (rig, 3))
      x = gst_cudamat_map_where (node, is_less (node, x, folded), x, y);
    else
      x = folded;
    if (x == folded || RIG_ONE_IN (rig, 3)) {
      store (&map, folded, GST_CUDAMAT_DTYPE_AUTO, out,
          RIG_ONE_IN (rig, 5) ? 0 : reduced);
    }
    if (passes == 1 && x != folded)
      store (&map, x, GST_CUDAMAT_DTYPE_AUTO, out, 0);
  }
  finish (&map, compile);
}

GST_START_TEST (test_reductions)
{
  Rig *rig = rig_new (4);

  for (guint i = 0; i < 600; i++) {
    GstCudamatView shape = { 0 };

    rig_random_shape (rig, &shape);
    run_passes (rig, &shape, rig_below (rig, 1 << shape.rank), i % 28 == 0);
  }
  rig_finish (rig);
}
GST_END_TEST;

/* These are shared among threads, or blocks of them. */
GST_START_TEST (test_long_reductions)
{
  static const struct
  {
    GstCudamatView shape;
    guint32 reduced;
  } cases[] = {
    { { .rank = 1, .dims = { 70001 } }, 0x1 },
    { { .rank = 2, .dims = { 2, 36000 } }, 0x2 },
    { { .rank = 2, .dims = { 20000, 3 } }, 0x1 },
    { { .rank = 2, .dims = { 20000, 3 } }, 0x2 },
    { { .rank = 2, .dims = { 50, 1100 } }, 0x1 },
    { { .rank = 2, .dims = { 24, 2048 } }, 0x2 },
    { { .rank = 3, .dims = { 130, 5, 100 } }, 0x5 },
  };
  Rig *rig = rig_new (5);

  for (EACH (each, cases)) {
    for (guint i = 0; i < 2; i++)
      run_passes (rig, &each->shape, each->reduced, TRUE);
  }
  rig_finish (rig);
}
GST_END_TEST;

GST_START_TEST (test_sums_are_as_good_as_pairwise)
{
  Rig *rig = rig_new (6);

  for (guint axis = 0; axis < 2; axis++) {
    GstCudamatView shape = { .rank = 2, .dims = { 2, 2 } };
    Map map;

    shape.dims[axis] = 200000;
    rig_begin (rig, "along %u", axis);

    GstCudamatNode *node = begin (&map, rig, &shape);
    GstCudamatTerm x = load (&map, GST_CUDAMAT_FLOAT32, 0, VALUES_POSITIVE);

    node->map.reduced = 1 << axis;
    map.sum_error = 6 * exact_epsilon (GST_CUDAMAT_FLOAT32);
    store (&map, UNARY (SUM, x), GST_CUDAMAT_DTYPE_AUTO, 0, 1 << axis);
    finish (&map, TRUE);
  }
  rig_finish (rig);
}
GST_END_TEST;

static void
run_take (Rig *rig, GstCudamatDType dtype, gint64 outer, gint64 length,
    gint64 k, gint64 inner)
{
  GstCudamatNode *node = &rig->node;

  rig_begin (rig, "%d of %dx%dx%d %s", (gint) k, (gint) outer, (gint) length,
      (gint) inner, gst_cudamat_dtype_name (dtype));

  Tensor *x = rig_tensor (rig, "x", dtype, outer * length * inner);
  Tensor *indices = rig_tensor (rig, "indices", GST_CUDAMAT_INT64, k);
  Tensor *out = rig_output (rig, "out", dtype, outer * k * inner);

  rig_fill (rig, x);
  rig_fill (rig, indices);
  for (gint64 i = 0; i < k; i++) {
    if (!RIG_ONE_IN (rig, 10))
      indices->integers[i] = rig_below (rig, length + 2) - 1;
  }

  gst_cudamat_node_init (node, GST_CUDAMAT_NODE_TAKE);
  node->inputs[node->n_inputs++] = (GstCudamatView){ x->at, dtype, 3,
    { outer, length, inner }, { length * inner, inner, 1 } };
  node->inputs[node->n_inputs++] =
      (GstCudamatView){ indices->at, GST_CUDAMAT_INT64, 1, { k }, { 1 } };
  node->outputs[node->n_outputs++] = (GstCudamatView){ out->at, dtype, 3,
    { outer, k, inner }, { k * inner, inner, 1 } };
  rig_send (rig);

  gboolean received = rig_receive (rig, rig_run (rig, node));

  for (gint64 i = 0; received && i < out->count; i++) {
    gint64 index = indices->integers[i / inner % k];
    Number wanted = index < 0 || index >= length
        ? 0
        : evaluate_element (x->data, dtype,
              (i / inner / k * length + index) * inner + i % inner);

    out->checked[i] = TRUE;
    if (evaluate_element (out->data, dtype, i) != wanted)
      rig_fail (rig, "out[%" G_GINT64_FORMAT "] is wrong", i);
  }
  rig_end (rig);
}

GST_START_TEST (test_take)
{
  static const gint64 lengths[] = { 1, 1, 2, 3, 4, 8, 33 };
  Rig *rig = rig_new (7);

  for (guint i = 0; i < 200; i++) {
    gint64 dims[4];

    for (guint j = 0; j < G_N_ELEMENTS (dims); j++)
      dims[j] = RIG_PICK (rig, lengths);
    rig->half_aligned = RIG_ONE_IN (rig, 3);
    run_take (rig, RIG_PICK (rig, dtypes), dims[0], dims[1], dims[2], dims[3]);
  }
  run_take (rig, GST_CUDAMAT_FLOAT32, 3, 5000, 70001, 1);
  rig_finish (rig);
}
GST_END_TEST;

SUITE (kernel_map, ON_ALL, TEST (test_every_operation), TEST (test_every_cast),
    TEST (test_layouts), TEST (test_reductions), TEST (test_long_reductions),
    TEST (test_sums_are_as_good_as_pairwise), TEST (test_take));
