/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What only a GPU can show of the operators. */

#include <dlfcn.h>

#include "tests/check/stand.h"

static Values *
filled (gint64 rows, gint64 cols, gdouble value)
{
  Values *values =
      values_new (GST_CUDAMAT_FLOAT32, &(GstCudamatShape){ 2, { rows, cols } });

  for (gint64 i = 0; i < values->count; i++)
    values->at[i] = value;
  return values;
}

static void
run_each_operator (void)
{
  stand_check ("cudagemm b=[[1,2]] ! cudamatadd b=1 ! cudamatarith b=2 ! "
               "cudaspmv matrix=[[1,0],[1,1]] ! cudamatreduce",
      "[[1],[2]]", "[14,22]");
}

/* The harness calls the operators on this thread. */
GST_START_TEST (test_the_programs_context_stays_current)
{
  gpointer driver = dlopen ("libcuda.so.1", RTLD_NOW);

  fail_unless (driver != NULL);

  int (*init) (unsigned) = dlsym (driver, "cuInit");
  int (*create) (gpointer *, unsigned, int) = dlsym (driver, "cuCtxCreate_v2");
  int (*destroy) (gpointer) = dlsym (driver, "cuCtxDestroy_v2");
  int (*get_current) (gpointer *) = dlsym (driver, "cuCtxGetCurrent");
  gpointer own, current;

  fail_unless (init (0) == 0 && create (&own, 0, 0) == 0);
  run_each_operator ();
  fail_unless (get_current (&current) == 0 && current == own);
  fail_unless (destroy (own) == 0);
  run_each_operator ();
  dlclose (driver);
}
GST_END_TEST;

GST_START_TEST (test_more_memory_than_the_card_has)
{
  g_autoptr (Stand) stand = stand_new ("cudagemm");
  g_autoptr (Values) column = filled (1 << 20, 1, 1);
  g_autoptr (Values) row = filled (1, 1 << 20, 1);

  stand_set (stand, "b", row);
  assert_equals_int (stand_push_values (stand, NULL, column), GST_FLOW_ERROR);
  stand_expect_error (stand, "4398046511104 bytes");
  run_each_operator ();
}
GST_END_TEST;

GST_START_TEST (test_more_values_than_an_int_counts)
{
  const gint64 side = 46341;
  g_autoptr (Values) column = filled (side, 1, 1);
  g_autoptr (Values) row = filled (1, side, 1);
  g_autoptr (Values) sums = filled (side, 1, 4.0 * (gdouble) side);
  static const gchar *const ends[] = { "cudamatreduce keepdims=true",
    "cudaspmv name=sum" };

  for (guint i = 0; i < G_N_ELEMENTS (ends); i++) {
    g_autoptr (Stand) stand = stand_new (
        "cudagemm name=outer ! cudamatadd b=1 ! cudamatarith b=2 ! %s",
        ends[i]);

    stand_set (stand, "outer.b", row);
    if (i > 0)
      stand_set (stand, "sum.matrix", row);
    stand_push_values (stand, NULL, column);
    stand_expect_values (stand, sums);
  }
}
GST_END_TEST;

SUITE (operator_gpu, ON_GPU, TEST (test_the_programs_context_stays_current),
    TEST (test_more_memory_than_the_card_has),
    TEST (test_more_values_than_an_int_counts));
