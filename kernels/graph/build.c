/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernels/graph/build.h"

#include <math.h>

#define UNARY(OP, x) gst_cudamat_map_unary (node, GST_CUDAMAT_OP_##OP, x)
#define BINARY(OP, x, y) \
  gst_cudamat_map_binary (node, GST_CUDAMAT_OP_##OP, x, y)

/* Loads values of a compute type, and widens 16-bit floats to float32. */
static GstCudamatTerm
load (GstCudamatNode *node, const GstCudamatView *view)
{
  return gst_cudamat_map_cast (node, gst_cudamat_map_load (node, view),
      gst_cudamat_dtype_arithmetic (view->dtype));
}

/* Adds a real scalar that has the precision of @x. */
static GstCudamatTerm
scalar_like (GstCudamatNode *node, GstCudamatTerm x, gdouble value)
{
  return gst_cudamat_map_float (
      node, gst_cudamat_dtype_real (gst_cudamat_map_dtype (node, x)), value);
}

static GstCudamatTerm
scale (GstCudamatNode *node, GstCudamatTerm x, gdouble factor)
{
  return BINARY (MULTIPLY, x, scalar_like (node, x, factor));
}

static GstCudamatTerm
widen (GstCudamatNode *node, GstCudamatTerm x)
{
  return gst_cudamat_map_cast (
      node, x, gst_cudamat_dtype_widest (gst_cudamat_map_dtype (node, x)));
}

/* Whether converting in float32 gives the same result as in float64. It does if
 * only the last operation rounds, as for most sensors' integer samples. */
static gboolean
converts_in_float32 (const GstCudamatConvert *op)
{
  gint exponent;
  gboolean scales_exactly =
      fabs (frexp (op->scale, &exponent)) == 0.5 && ABS (exponent) < 64;

  return gst_cudamat_dtype_is_integer (op->in.dtype) &&
      gst_cudamat_dtype_size (op->in.dtype) <= 2 &&
      gst_cudamat_dtype_real (op->out.dtype) == GST_CUDAMAT_FLOAT32 &&
      scales_exactly && (gfloat) op->offset == op->offset;
}

static GstCudamatTerm
convert_part (GstCudamatNode *node, const GstCudamatConvert *op,
    GstCudamatTerm x, gboolean add_offset)
{
  if (op->scale != 1 || op->offset != 0) {
    x = gst_cudamat_map_cast (node, x,
        converts_in_float32 (op) ? GST_CUDAMAT_FLOAT32 : GST_CUDAMAT_FLOAT64);
    x = scale (node, x, op->scale);
    if (add_offset)
      x = BINARY (ADD, x, scalar_like (node, x, op->offset));
  }
  return gst_cudamat_map_cast (node, x, gst_cudamat_dtype_real (op->out.dtype));
}

void
gst_cudamat_node_init_convert (
    GstCudamatNode *node, const GstCudamatConvert *op)
{
  gst_cudamat_node_init (node, GST_CUDAMAT_NODE_MAP);

  GstCudamatTerm x = gst_cudamat_map_load (node, &op->in);

  if (op->pair_stride != 0) {
    GstCudamatView second = op->in;

    second.at =
        gst_cudamat_pointer_add (second.at, second.dtype, op->pair_stride);

    GstCudamatTerm y = gst_cudamat_map_load (node, &second);

    x = convert_part (node, op, x, TRUE);
    x = BINARY (COMPLEX, x, convert_part (node, op, y, TRUE));
  } else if (!gst_cudamat_dtype_is_complex (op->in.dtype) ||
      !gst_cudamat_dtype_is_complex (op->out.dtype)) {
    x = convert_part (node, op, x, TRUE);
  } else if (op->scale != 1 || op->offset != 0) {
    GstCudamatTerm y = convert_part (node, op, UNARY (IMAG, x), FALSE);

    x = BINARY (COMPLEX, convert_part (node, op, UNARY (REAL, x), TRUE), y);
  }
  gst_cudamat_map_store (node, x, &op->out);
}

void
gst_cudamat_node_init_zeros (GstCudamatNode *node, const GstCudamatView *out)
{
  gst_cudamat_node_init (node, GST_CUDAMAT_NODE_MAP);
  gst_cudamat_map_store (
      node, gst_cudamat_map_integer (node, out->dtype, 0), out);
}

void
gst_cudamat_node_init_binary (GstCudamatNode *node, const GstCudamatBinary *op)
{
  gst_cudamat_node_init (node, GST_CUDAMAT_NODE_MAP);

  GstCudamatTerm x = load (node, &op->x);

  if (op->op != GST_CUDAMAT_BINARY_ADD) {
    static const GstCudamatOp ops[] = {
      [GST_CUDAMAT_BINARY_MULTIPLY] = GST_CUDAMAT_OP_MULTIPLY,
      [GST_CUDAMAT_BINARY_DIVIDE] = GST_CUDAMAT_OP_DIVIDE,
      [GST_CUDAMAT_BINARY_MIN] = GST_CUDAMAT_OP_MINIMUM,
      [GST_CUDAMAT_BINARY_MAX] = GST_CUDAMAT_OP_MAXIMUM,
    };

    x = gst_cudamat_map_binary (node, ops[op->op], x, load (node, &op->b));
  } else {
    x = scale (node, x, op->scalars.alpha);
    if (gst_cudamat_pointer_is_set (op->b.at))
      x = BINARY (ADD, x, scale (node, load (node, &op->b), op->scalars.beta));
  }
  gst_cudamat_map_store (node,
      gst_cudamat_map_activate (node, op->scalars.activation, x), &op->out);
}

/* Returns @x, which was read as @dtype, in a type that can hold its square. */
static GstCudamatTerm
widen_to_square (GstCudamatNode *node, GstCudamatTerm x, GstCudamatDType dtype)
{
  return dtype == GST_CUDAMAT_FLOAT16 ? x : widen (node, x);
}

static GstCudamatTerm
norm (GstCudamatNode *node, GstCudamatTerm x, GstCudamatDType dtype)
{
  return UNARY (
      SQRT, UNARY (SUM, UNARY (POWER, widen_to_square (node, x, dtype))));
}

/* Where the norm has more bits than @dtype, multiplying by its reciprocal is as
 * accurate as dividing by it. */
static GstCudamatTerm
normalize (GstCudamatNode *node, GstCudamatTerm x, GstCudamatDType dtype)
{
  GstCudamatTerm divisor = norm (node, x, dtype);
  GstCudamatTerm one = scalar_like (node, divisor, 1);
  GstCudamatTerm is_zero = BINARY (EQUAL, divisor, scalar_like (node, one, 0));

  divisor = gst_cudamat_map_where (node, is_zero, one, divisor);
  return gst_cudamat_dtype_widest (dtype) == dtype
      ? BINARY (DIVIDE, x, divisor)
      : BINARY (MULTIPLY, widen_to_square (node, x, dtype),
            BINARY (DIVIDE, one, divisor));
}

static GstCudamatTerm
softmax (GstCudamatNode *node, GstCudamatTerm x)
{
  GstCudamatTerm powers = UNARY (EXP, BINARY (SUBTRACT, x, UNARY (MAX, x)));
  GstCudamatTerm sum = UNARY (SUM, powers);

  return BINARY (
      MULTIPLY, powers, BINARY (DIVIDE, scalar_like (node, sum, 1), sum));
}

static GstCudamatTerm
mean (GstCudamatNode *node, GstCudamatTerm x, gint64 length)
{
  x = UNARY (SUM, widen (node, x));
  return BINARY (DIVIDE, x, scalar_like (node, x, (gdouble) length));
}

static GstCudamatTerm
variance (GstCudamatNode *node, GstCudamatTerm x, gint64 length)
{
  GstCudamatTerm centre = mean (node, x, length);

  return mean (
      node, UNARY (POWER, BINARY (SUBTRACT, widen (node, x), centre)), length);
}

static GstCudamatTerm
reduce (GstCudamatNode *node, const GstCudamatReduce *op, GstCudamatTerm x)
{
  switch (op->op) {
    case GST_CUDAMAT_REDUCE_SUM:
      return UNARY (
          SUM, gst_cudamat_dtype_is_integer (op->dtype) ? x : widen (node, x));
    case GST_CUDAMAT_REDUCE_MEAN:
      return mean (node, x, op->length);
    case GST_CUDAMAT_REDUCE_VAR:
      return variance (node, x, op->length);
    case GST_CUDAMAT_REDUCE_STD:
      return UNARY (SQRT, variance (node, x, op->length));
    case GST_CUDAMAT_REDUCE_ARGMIN:
      return UNARY (ARGMIN, x);
    case GST_CUDAMAT_REDUCE_MIN:
      return UNARY (MIN, x);
    case GST_CUDAMAT_REDUCE_MAX:
      return UNARY (MAX, x);
    case GST_CUDAMAT_REDUCE_ARGMAX:
      return UNARY (ARGMAX, x);
    case GST_CUDAMAT_REDUCE_NORM:
      return norm (node, x, op->dtype);
    case GST_CUDAMAT_REDUCE_NORMALIZE:
      return normalize (node, x, op->dtype);
    default:
      return softmax (node, x);
  }
}

static GstCudamatView
view_lines (const GstCudamatReduce *op, GstCudamatPointer at,
    GstCudamatDType dtype, gint64 length)
{
  return (GstCudamatView){ at, dtype, 3, { op->outer, length, op->inner },
    { length * op->inner, length > 1 ? op->inner : 0, 1 } };
}

static void
init_topk (GstCudamatNode *node, const GstCudamatReduce *op)
{
  gboolean indices = op->op == GST_CUDAMAT_REDUCE_ARGTOPK;

  gst_cudamat_node_init (node, GST_CUDAMAT_NODE_TOPK);
  node->topk = (GstCudamatTopkParams){ indices, op->activation, op->smallest,
    op->op == GST_CUDAMAT_REDUCE_TOP };
  node->inputs[node->n_inputs++] =
      view_lines (op, op->x, op->dtype, op->length);
  node->outputs[node->n_outputs++] = node->topk.pairs
      ? (GstCudamatView){ op->out, GST_CUDAMAT_FLOAT64, 3,
          { op->outer * op->inner, op->k, 2 }, { 2 * op->k, 2, 1 } }
      : view_lines (
            op, op->out, indices ? GST_CUDAMAT_INT64 : op->dtype, op->k);
}

GstCudamatDType
gst_cudamat_reduce_dtype (GstCudamatReduceOp op, GstCudamatDType dtype)
{
  switch (op) {
    case GST_CUDAMAT_REDUCE_ARGMAX:
    case GST_CUDAMAT_REDUCE_ARGMIN:
    case GST_CUDAMAT_REDUCE_ARGTOPK:
    case GST_CUDAMAT_REDUCE_ARGWHERE:
      return GST_CUDAMAT_INT64;
    case GST_CUDAMAT_REDUCE_TOP:
      return GST_CUDAMAT_FLOAT64;
    case GST_CUDAMAT_REDUCE_NORM:
    case GST_CUDAMAT_REDUCE_VAR:
    case GST_CUDAMAT_REDUCE_STD:
      return gst_cudamat_dtype_real (dtype);
    default:
      return dtype;
  }
}

void
gst_cudamat_node_init_reduce (GstCudamatNode *node, const GstCudamatReduce *op)
{
  if (op->op == GST_CUDAMAT_REDUCE_TOPK ||
      op->op == GST_CUDAMAT_REDUCE_ARGTOPK ||
      op->op == GST_CUDAMAT_REDUCE_TOP) {
    init_topk (node, op);
    return;
  }

  gboolean keeps_axis = op->op == GST_CUDAMAT_REDUCE_NORMALIZE ||
      op->op == GST_CUDAMAT_REDUCE_SOFTMAX;
  GstCudamatDType dtype = gst_cudamat_reduce_dtype (op->op, op->dtype);
  /* An empty line has the sum and the norm of a line of one zero. */
  GstCudamatView in = view_lines (op, op->x, op->dtype, MAX (op->length, 1));
  GstCudamatView out = view_lines (op, op->out,
      gst_cudamat_activation_dtype (op->activation, dtype),
      keeps_axis ? op->length : 1);

  out.dims[1] = in.dims[1];
  gst_cudamat_node_init (node, GST_CUDAMAT_NODE_MAP);
  node->map.reduced = 1 << 1;

  GstCudamatTerm x = op->length > 0
      ? load (node, &in)
      : gst_cudamat_map_float (
            node, gst_cudamat_dtype_arithmetic (op->dtype), 0);

  x = gst_cudamat_map_cast (
      node, reduce (node, op, x), gst_cudamat_dtype_arithmetic (dtype));
  gst_cudamat_map_store (
      node, gst_cudamat_map_activate (node, op->activation, x), &out);
}

/* Makes an accumulation that only updates its state. The order of the rows then
 * does not matter, so a map can reduce them. */
static void
init_fold (GstCudamatNode *node, const GstCudamatAccumulate *op,
    const GstCudamatView *in)
{
  GstCudamatView state = { op->state, gst_cudamat_dtype_widest (op->dtype), 2,
    { op->count, op->length }, { 0, 1 } };
  gboolean is_min = op->op == GST_CUDAMAT_REDUCE_MIN;
  gboolean is_max = op->op == GST_CUDAMAT_REDUCE_MAX;

  gst_cudamat_node_init (node, GST_CUDAMAT_NODE_MAP);
  node->map.reduced = 1 << 0;

  GstCudamatTerm x = load (node, in);

  x = widen (node,
      is_min       ? UNARY (MIN, x)
          : is_max ? UNARY (MAX, x)
                   : UNARY (SUM, widen (node, x)));

  /* The first launch uses the same program as the others, so that no second
   * kernel is compiled. It reads the uninitialised state, and discards it. */
  GstCudamatTerm folded = gst_cudamat_map_binary (node,
      is_min       ? GST_CUDAMAT_OP_MINIMUM
          : is_max ? GST_CUDAMAT_OP_MAXIMUM
                   : GST_CUDAMAT_OP_ADD,
      gst_cudamat_map_load (node, &state), x);
  GstCudamatTerm begun =
      gst_cudamat_map_integer (node, GST_CUDAMAT_INT32, op->seen > 0);

  gst_cudamat_map_store (
      node, gst_cudamat_map_where (node, begun, folded, x), &state);
}

void
gst_cudamat_node_init_accumulate (
    GstCudamatNode *node, const GstCudamatAccumulate *op)
{
  GstCudamatView in = { op->x, op->dtype, 2, { op->count, op->length },
    { op->length, 1 } };

  if (!gst_cudamat_pointer_is_set (op->out)) {
    init_fold (node, op, &in);
    return;
  }

  gst_cudamat_node_init (node, GST_CUDAMAT_NODE_ACCUMULATE);
  node->accumulate =
      (GstCudamatAccumulateParams){ op->op, op->activation, op->seen };
  node->inputs[node->n_inputs++] = in;
  node->outputs[node->n_outputs++] = (GstCudamatView){ op->state,
    gst_cudamat_dtype_widest (op->dtype), 1, { op->length }, { 1 } };
  node->outputs[node->n_outputs++] = (GstCudamatView){ op->out,
    gst_cudamat_activation_dtype (op->activation, op->dtype), 2,
    { MAX (op->count, 1), op->length }, { op->length, 1 } };
}
