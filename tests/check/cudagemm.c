/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* cudagemm's shapes, against plain loops. */

#include "tests/check/stand.h"

static const gchar *const dtypes[] = { "float32", "float64", "int32", "int64",
  "float16", "complex64", "complex128" };

/* Where in a tensor of @shape the @index-th element of @as comes from. */
static gint64
broadcast_index (
    const GstCudamatShape *shape, const GstCudamatShape *as, gint64 index)
{
  gint64 place = 0, stride = 1;

  for (gint back = 1; back <= as->rank; back++) {
    gint64 length = gst_cudamat_shape_from_end (shape, back);

    place += index % as->dims[as->rank - back] % length * stride;
    index /= as->dims[as->rank - back];
    stride *= length;
  }
  return place;
}

typedef struct
{
  const Values *values;
  GstCudamatShape batch;
  gint64 rows, cols, row_stride, col_stride;
  gboolean conjugate;
} Factor;

static Factor
factor (const Values *values, gboolean transpose, gboolean conjugate)
{
  const GstCudamatShape *shape = &values->info.shape;
  gint64 rows = gst_cudamat_shape_from_end (shape, 2);
  gint64 cols = gst_cudamat_shape_from_end (shape, 1);
  Factor result = transpose ? (Factor){ values, *shape, cols, rows, 1, cols }
                            : (Factor){ values, *shape, rows, cols, cols, 1 };

  result.batch.rank = MAX (shape->rank - 2, 0);
  result.conjugate = conjugate;
  return result;
}

static double complex
factor_at (const Factor *f, const GstCudamatShape *batch, gint64 index,
    gint64 row, gint64 col)
{
  gint64 matrix = broadcast_index (&f->batch, batch, index) * f->rows * f->cols;
  double complex value =
      f->values->at[matrix + row * f->row_stride + col * f->col_stride];

  return f->conjugate ? conj (value) : value;
}

static Values *
matmul (const Factor *a, const Factor *b)
{
  GstCudamatShape batch;

  fail_unless (gst_cudamat_shape_broadcast (&a->batch, &b->batch, &batch));

  GstCudamatShape shape = batch;

  if (a->values->info.shape.rank > 1)
    shape.dims[shape.rank++] = a->rows;
  if (b->values->info.shape.rank > 1)
    shape.dims[shape.rank++] = b->cols;

  Values *out = values_new (a->values->info.dtype, &shape);

  for (gint64 i = 0; i < out->count; i++) {
    gint64 col = i % b->cols, row = i / b->cols % a->rows;
    gint64 index = i / b->cols / a->rows;

    for (gint64 k = 0; k < a->cols; k++) {
      out->at[i] += factor_at (a, &batch, index, row, k) *
          factor_at (b, &batch, index, k, col);
    }
  }
  return out;
}

static void
add_broadcast (Values *out, const Values *addend, gdouble scale)
{
  for (gint64 i = 0; i < out->count; i++) {
    out->at[i] += scale *
        addend->at[broadcast_index (&addend->info.shape, &out->info.shape, i)];
  }
}

/* Random values that broadcast to @shape. */
static Values *
random_addend (GRand *rand, const gchar *dtype, GstCudamatShape shape)
{
  gint dropped = g_rand_int_range (rand, 0, shape.rank + 1);

  shape.rank -= dropped;
  for (gint i = 0; i < shape.rank; i++)
    shape.dims[i] = g_rand_boolean (rand) ? shape.dims[i + dropped] : 1;
  return shape.rank == 0
      ? values_parse ("%s 2", dtype)
      : values_parse ("%s x%s", dtype, GST_CUDAMAT_SHAPE_STR (&shape));
}

static Values *
random_factor (const gchar *dtype, const gchar *text, gboolean transpose)
{
  GstCudamatShape shape;

  fail_unless (gst_cudamat_shape_parse (&shape, text, FALSE, NULL));
  if (transpose && shape.rank > 1) {
    gint64 last = shape.dims[shape.rank - 1];

    shape.dims[shape.rank - 1] = shape.dims[shape.rank - 2];
    shape.dims[shape.rank - 2] = last;
  }
  return values_parse ("%s x%s", dtype, GST_CUDAMAT_SHAPE_STR (&shape));
}

/* Pushes a list of @stream, then zeros, then @stream again. */
static void
check_list (Stand *stand, const Values *stream, const Values *expected)
{
  g_autoptr (Values) zeros =
      values_new (stream->info.dtype, &stream->info.shape);
  GstBufferList *list = gst_buffer_list_new ();

  gst_buffer_list_add (list, values_to_buffer (stream));
  gst_buffer_list_add (list, values_to_buffer (zeros));
  gst_buffer_list_add (list, values_to_buffer (stream));
  gst_pad_push_list (stand->harness->srcpad, list);
  stand_expect_values (stand, expected);
  gst_buffer_unref (stand_pull (stand, NULL));
  stand_expect_values (stand, expected);
}

static void
check_matmul (GRand *rand, const gchar *a_shape, const gchar *b_shape,
    gboolean flip_a, gboolean flip_b, gboolean stream_is_b)
{
  const gchar *dtype =
      dtypes[g_rand_int_range (rand, 0, G_N_ELEMENTS (dtypes))];
  gboolean conj_a = g_rand_boolean (rand), conj_b = g_rand_boolean (rand);
  g_autoptr (Values) a = random_factor (dtype, a_shape, flip_a);
  g_autoptr (Values) b = random_factor (dtype, b_shape, flip_b);
  Factor left = factor (a, flip_a && a->info.shape.rank > 1, conj_a);
  Factor right = factor (b, flip_b || b->info.shape.rank == 1, conj_b);
  g_autoptr (Values) out = matmul (&left, &right);
  g_autoptr (Stand) stand =
      stand_new ("cudagemm name=%s-%s-%d alpha=2 beta=-3 transpose-a=%d "
                 "transpose-b=%d conjugate-a=%d conjugate-b=%d",
          a_shape, b_shape, stream_is_b, flip_a, flip_b, conj_a, conj_b);

  for (gint64 i = 0; i < out->count; i++)
    out->at[i] *= 2;
  for (guint i = 0; i < 2; i++) {
    g_autoptr (Values) addend = random_addend (rand, dtype, out->info.shape);

    if (g_rand_boolean (rand)) {
      stand_set (stand, i == 0 ? "c" : "bias", addend);
      add_broadcast (out, addend, i == 0 ? -3 : 1);
    }
  }

  stand_set (stand, stream_is_b ? "a" : "b", stream_is_b ? a : b);
  stand_push_values (stand, NULL, stream_is_b ? b : a);
  stand_expect_values (stand, out);
  check_list (stand, stream_is_b ? b : a, out);
}

GST_START_TEST (test_shapes_as_matmul)
{
  static const gchar *const shapes[][2] = { { "5", "5" }, { "5", "5x3" },
    { "4x5", "5" }, { "4x5", "5x3" }, { "1x5", "5x1" }, { "4x1", "1x3" },
    { "1x1", "1x1" }, { "4x5", "5x1" }, { "1x5", "5x3" }, { "2x4x5", "5" },
    { "5", "2x5x3" }, { "2x4x5", "5x3" }, { "4x5", "2x5x3" },
    { "4x5", "6x5x1" }, { "6x1x5", "5x3" }, { "2x4x5", "2x5x3" },
    { "1x4x5", "2x5x3" }, { "2x1x4x5", "3x5x2" }, { "3x2x4x5", "3x1x5x2" },
    { "2x1x3x2x2", "4x1x2x1" }, { "4x0", "0x3" }, { "0x5", "5x3" },
    { "4x5", "5x0" }, { "0x4x5", "5x3" }, { "33x17", "17x65" } };
  g_autoptr (GRand) rand = g_rand_new_with_seed (1);

  for (gsize i = 0; i < G_N_ELEMENTS (shapes); i++) {
    for (guint bits = 0; bits < 8; bits++) {
      check_matmul (rand, shapes[i][0], shapes[i][1], (bits & 1) != 0,
          (bits & 2) != 0, (bits & 4) != 0);
    }
  }
}
GST_END_TEST;

/* Flat memory for a batch of matrices, as BLAS reads it. */
typedef struct
{
  Values *values;
  gboolean by_column;
  gint ld, size;
} Flat;

static Flat
random_flat (GRand *rand, const gchar *dtype, gint batch, gint rows, gint cols,
    gboolean by_column)
{
  gint lines = by_column ? cols : rows, length = by_column ? rows : cols;
  gint ld = length + g_rand_int_range (rand, 0, 3);
  gint size = (lines - 1) * ld + length + g_rand_int_range (rand, 0, 3);

  return (Flat){ values_parse ("%s %dx1x%d", dtype, batch, size), by_column, ld,
    size };
}

static double complex
flat_at (const Flat *flat, gint index, gint row, gint col)
{
  gint place = flat->by_column ? col * flat->ld + row : row * flat->ld + col;

  return flat->values->at[(index * flat->size) % flat->values->count + place];
}

static void
check_blas (GRand *rand)
{
  const gchar *dtype =
      dtypes[g_rand_int_range (rand, 0, G_N_ELEMENTS (dtypes))];
  gint m = g_rand_int_range (rand, 1, 7), n = g_rand_int_range (rand, 1, 7);
  gint k = g_rand_int_range (rand, 1, 7), batch = g_rand_int_range (rand, 1, 4);
  gboolean column = g_rand_boolean (rand), stream_is_b = g_rand_boolean (rand);
  gboolean flip_a = g_rand_boolean (rand), flip_b = g_rand_boolean (rand);
  Flat a = random_flat (rand, dtype, batch, m, k, column != flip_a);
  Flat b = random_flat (
      rand, dtype, g_rand_boolean (rand) ? batch : 1, k, n, column != flip_b);
  Flat c = random_flat (rand, dtype, batch, m, n, column);
  gint lines = column ? n : m;
  GstCudamatShape shape = { 3, { batch, lines, c.ld } };
  g_autoptr (Values) out = values_new (a.values->info.dtype, &shape);
  g_autoptr (Stand) stand = stand_new (
      "cudagemm beta=2 layout=%s m=%d n=%d k=%d lda=%d ldb=%d ldc=%d "
      "transpose-a=%d transpose-b=%d conjugate-a=1",
      column ? "column" : "row", m, n, k, a.ld, b.ld, c.ld, flip_a, flip_b);

  for (gint i = 0; i < batch * m * n; i++) {
    gint index = i / (m * n), row = i / n % m, col = i % n;
    double complex sum = 2 * flat_at (&c, index, row, col);

    for (gint j = 0; j < k; j++)
      sum += conj (flat_at (&a, index, row, j)) * flat_at (&b, index, j, col);
    out->at[(index * lines + (column ? col : row)) * c.ld +
        (column ? row : col)] = sum;
  }

  stand_set (stand, "c", c.values);
  stand_set (stand, stream_is_b ? "a" : "b", (stream_is_b ? a : b).values);
  stand_push_values (stand, NULL, (stream_is_b ? b : a).values);
  stand_expect_values (stand, out);
  check_list (stand, (stream_is_b ? b : a).values, out);
  g_free (a.values);
  g_free (b.values);
  g_free (c.values);
}

GST_START_TEST (test_blas_addressing)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (2);

  for (guint i = 0; i < 300; i++)
    check_blas (rand);
}
GST_END_TEST;

GST_START_TEST (test_blas_sizes_from_the_shape)
{
  stand_check ("cudagemm layout=column b=[[1,2],[3,4],[5,6]]", "[[1,2],[3,4]]",
      "[[7,10],[15,22],[23,34]]");
  stand_check (
      "cudagemm k=1 b=[[1,2],[3,4]]", "[[5,6],[7,8]]", "[[5,10],[7,14]]");
  stand_check ("cudagemm m=2 n=1 k=2 b=[1,10]", "[1,2,3,4]", "[[21],[43]]");
  stand_check ("cudagemm ldc=3 b=[[1,2]] bias=[10,20] activation=square",
      "[[1],[2]]", "[[121,484,0],[144,576,0]]");
}
GST_END_TEST;

GST_START_TEST (test_shapes_that_do_not_fit)
{
  static const gchar *const cases[][3] = {
    { "cudagemm b=[[1,2]]", "3x2", "2 columns against 1 rows" },
    { "cudagemm a=[[1,2]]", "3x2", "1x2 (a=[[1,2]]) by 3x2 (stream)" },
    { "cudagemm b=[[1],[2]] transpose-b=1", "3x2", "the transpose of 2x1" },
    { "cudagemm b=[1,2,3]", "x2", "2 columns against 3 rows" },
    { "cudagemm b=2", "3x2", "use alpha or cudamatarith" },
    { "cudagemm b=[[[1]],[[2]]]", "3x4x1", "batch axes" },
    { "cudagemm b=[[1,2]] c=[1,2,3]", "4x1", "cannot add 3 (c=[1,2,3])" },
    { "cudagemm b=[[1]] bias=[1,2]", "4x1", "the product, which is 4x1" },
    { "cudagemm b=[[1],[2]] lda=1", "3x2", "lda=1 is less than the 2" },
    { "cudagemm b=[[1],[2]] m=4", "3x2", "too few for 4 runs of 2" },
    { "cudagemm b=[[1],[2]] ldb=2", "3x2", "check m, n, k and ldb" },
    { "cudagemm b=[[1,2]] ldc=1", "3x1", "ldc=1 is less than n" },
    { "cudagemm b=[[1,2]] ldc=4 c=[1,2,3]", "3x1", "check m, n, k and ldc" },
    { "cudagemm b=[[1]] m=2147483647 lda=2147483647", "1x1", "too few" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    stand_check_refused (cases[i][0], cases[i][1], cases[i][2]);
}
GST_END_TEST;

GST_START_TEST (test_every_operand_on_a_pad)
{
  g_autoptr (Stand) stand = stand_new ("cudagemm beta=10");

  stand_pad (stand, "sink_c");
  stand_push (stand, "sink_a", "[[1,2],[3,4]]");
  stand_push (stand, "sink_a", "int8 [[0,1],[1,0]]");
  stand_push (stand, "sink_bias", "100");
  stand_push (stand, NULL, "[1,1]");
  stand_push (stand, "sink_c", "[1,2]");
  stand_expect (stand, "[113,127]");

  stand_push (stand, NULL, "[5,6]");
  stand_push (stand, "sink_c", "float64 [0,1]");
  stand_push (stand, "sink_bias", "200");
  stand_expect (stand, "[206,215]");
}
GST_END_TEST;

GST_START_TEST (test_settings_change_while_playing)
{
  g_autoptr (Stand) stand = stand_new ("cudagemm b=[[1,2],[3,4]]");

  stand_push (stand, NULL, "[[1,-1]]");
  stand_expect (stand, "[[-2,-2]]");
  g_object_set (stand->element, "transpose-b", TRUE, "alpha", 3.0, NULL);
  stand_push (stand, NULL, "[[1,-1]]");
  stand_expect (stand, "[[-3,-3]]");
  gst_util_set_object_arg (G_OBJECT (stand->element), "activation", "abs");
  stand_push (stand, NULL, "[[1,-1]]");
  stand_expect (stand, "[[3,3]]");
}
GST_END_TEST;

SUITE (cudagemm, ON_ALL, TEST (test_shapes_as_matmul),
    TEST (test_blas_addressing), TEST (test_blas_sizes_from_the_shape),
    TEST (test_shapes_that_do_not_fit), TEST (test_every_operand_on_a_pad),
    TEST (test_settings_change_while_playing));
