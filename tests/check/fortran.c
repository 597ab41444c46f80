/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* gpu_fmmv_(), called again and again on arrays that change. */

#include "tests/check/suite.h"

#include <gst/cudamatrix/fortran.h>
#include <math.h>

#include "kernels/late/late.h"

/* Long enough for threads to share the work. */
#define ROWS 100000
#define PER_ROW 5

typedef struct
{
  gint neq, numcol[ROWS + 1], ia[ROWS * PER_ROW];
  gfloat a[ROWS * PER_ROW], v[ROWS], w[ROWS];
} Problem;

static gchar printed[256];

static void
keep_printed (const gchar *text)
{
  g_strlcat (printed, text, sizeof printed);
}

/* Small whole numbers, so that every sum is exact. Some rows are empty. */
static Problem *
problem_new (gint rows, guint32 seed)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (seed);
  Problem *p = g_new0 (Problem, 1);
  gint entries = 0;

  p->neq = rows;
  for (gint row = 0; row < rows; row++) {
    for (gint i = 0; i < (row % 7 == 3 ? 0 : PER_ROW); i++, entries++) {
      p->ia[entries] = g_rand_int_range (rand, 1, rows + 1);
      p->a[entries] = g_rand_int_range (rand, 1, 9);
    }
    p->numcol[row + 1] = entries;
    p->v[row] = 1 + row % 1000;
  }
  return p;
}

static void
multiply (Problem *p, gfloat *w)
{
  GPrintFunc old = g_set_printerr_handler (keep_printed);

  printed[0] = '\0';
  gpu_fmmv_ (&p->neq, p->numcol, p->ia, p->a, p->v, w);
  g_set_printerr_handler (old);
}

static gboolean
is_right (const Problem *p)
{
  for (gint row = 0; row < p->neq; row++) {
    gfloat sum = 0;

    for (gint i = p->numcol[row]; i < p->numcol[row + 1]; i++)
      sum += p->a[i] * p->v[p->ia[i] - 1];
    if (p->w[row] != sum)
      return FALSE;
  }
  return TRUE;
}

#define CHECK_PRODUCT(p) \
  G_STMT_START \
  { \
    multiply (p, (p)->w); \
    fail_unless (is_right (p) && !printed[0], "wrong product: %s", printed); \
  } \
  G_STMT_END

static void
check_failed (const Problem *p, const gchar *cause)
{
  fail_unless (strstr (printed, cause), "\"%s\" is not in: %s", cause, printed);
  for (gint row = 0; row < p->neq; row++)
    fail_unless (isnan (p->w[row]));
}

GST_START_TEST (test_any_one_value_may_change)
{
  g_autofree Problem *p = problem_new (ROWS, 0);
  gint last = p->numcol[ROWS] - 1;

  CHECK_PRODUCT (p);
  CHECK_PRODUCT (p);
  p->v[p->ia[0] - 1]++;
  CHECK_PRODUCT (p);
  p->a[0]++;
  CHECK_PRODUCT (p);
  p->a[last]++;
  CHECK_PRODUCT (p);
  p->ia[last / 2] = p->ia[last / 2] % ROWS + 1;
  CHECK_PRODUCT (p);
  p->numcol[1]--;
  CHECK_PRODUCT (p);
  p->numcol[ROWS]--;
  CHECK_PRODUCT (p);
}
GST_END_TEST;

GST_START_TEST (test_matrices_in_turn)
{
  Problem *problems[6];

  for (guint i = 0; i < G_N_ELEMENTS (problems); i++)
    problems[i] = problem_new (i < 4 ? 50 : i - 3, i);
  for (guint turns = 2; turns <= G_N_ELEMENTS (problems); turns++) {
    for (guint i = 0; i < 2 * turns; i++)
      CHECK_PRODUCT (problems[i % turns]);
  }
  for (guint i = 0; i < G_N_ELEMENTS (problems); i++)
    g_free (problems[i]);
}
GST_END_TEST;

static gpointer
multiply_often (gpointer data)
{
  Problem *p = data;
  gboolean right = TRUE;

  for (gint i = 0; right && i < 50; i++) {
    p->a[i]++;
    gpu_fmmv_ (&p->neq, p->numcol, p->ia, p->a, p->v, p->w);
    right = is_right (p);
  }
  g_free (p);
  return GINT_TO_POINTER (right);
}

GST_START_TEST (test_two_threads)
{
  GThread *other = g_thread_new (NULL, multiply_often, problem_new (200, 1));

  fail_unless (multiply_often (problem_new (200, 2)));
  fail_unless (g_thread_join (other));
}
GST_END_TEST;

GST_START_TEST (test_the_result_may_replace_the_vector)
{
  g_autofree Problem *p = problem_new (100, 0);

  CHECK_PRODUCT (p);
  multiply (p, p->v);
  for (gint row = 0; row < p->neq; row++)
    fail_unless_equals_float (p->v[row], p->w[row]);
}
GST_END_TEST;

GST_START_TEST (test_no_entries_and_no_rows)
{
  gfloat v[] = { NAN, 2 }, w[] = { 5, 5 };

  gpu_fmmv_ (&(gint){ 0 }, NULL, NULL, NULL, v, w);
  fail_unless_equals_float (w[0], 5);
  gpu_fmmv_ (&(gint){ 2 }, (gint[]){ 0, 0, 0 }, NULL, NULL, v, w);
  fail_unless (w[0] == 0 && w[1] == 0);
}
GST_END_TEST;

GST_START_TEST (test_bad_indices_give_nan)
{
  g_autofree Problem *p = problem_new (10, 0);
  const struct
  {
    gint *at, value;
    const gchar *cause;
  } faults[] = {
    { &p->ia[0], 0, "ia(1) is 0, but the columns run from 1 to 10" },
    { &p->ia[44], 11, "ia(45) is 11" },
    { &p->ia[7], G_MININT, "ia(8)" },
    { &p->numcol[0], 1, "numcol(1) is 1" },
    { &p->numcol[2], G_MAXINT, "numcol(4) is 15" },
    { &p->numcol[10], -1, "numcol(11) is -1" },
    { &p->neq, -1, "neq is negative" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (faults); i++) {
    gint good = *faults[i].at;

    *faults[i].at = faults[i].value;
    multiply (p, p->w);
    check_failed (p, faults[i].cause);
    *faults[i].at = good;
    CHECK_PRODUCT (p);
  }

  multiply (p, NULL);
  fail_unless (strstr (printed, "not allocated"));
}
GST_END_TEST;

SUITE (fortran, ON_ALL, TEST (test_any_one_value_may_change),
    TEST (test_matrices_in_turn), TEST (test_two_threads),
    TEST (test_the_result_may_replace_the_vector),
    TEST (test_no_entries_and_no_rows), TEST (test_bad_indices_give_nan));

static guint64
device_calls (Problem *p)
{
  guint64 before = gst_cudamat_late_get_stats ().calls;

  CHECK_PRODUCT (p);
  return gst_cudamat_late_get_stats ().calls - before;
}

GST_START_TEST (test_only_a_changed_matrix_is_sent)
{
  g_autofree Problem *p = problem_new (50, 0);
  g_autofree Problem *other = problem_new (50, 1);

  device_calls (p);
  device_calls (other);

  guint64 unchanged = device_calls (p);
  guint matrices = gst_cudamat_late_get_stats ().matrices;

  fail_unless_equals_uint64 (device_calls (other), unchanged);
  p->a[3]++;
  fail_unless (device_calls (p) > unchanged);
  fail_unless_equals_int (gst_cudamat_late_get_stats ().matrices, matrices);
}
GST_END_TEST;

GST_START_TEST (test_a_failing_device_gives_nan)
{
  g_autofree Problem *p = problem_new (50, 0);

  for (guint64 nth = 1;; nth++) {
    p->a[0]++;
    gst_cudamat_late_fail (nth, TRUE);
    multiply (p, p->w);
    gst_cudamat_late_fail (0, FALSE);
    if (!printed[0])
      break;
    check_failed (p, GST_CUDAMAT_LATE_FAULT);
    CHECK_PRODUCT (p);
  }
  fail_unless (is_right (p));
}
GST_END_TEST;

SUITE (fortrandevice, ON_LATE, TEST (test_only_a_changed_matrix_is_sent),
    TEST (test_a_failing_device_gives_nan));
