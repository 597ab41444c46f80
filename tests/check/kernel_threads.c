/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The CPU's threads: how many there are changes nothing, and none is left
 * behind or waited for in vain. */

#include "tests/check/rig.h"

#include <glib/gstdio.h>
#include <gst/cudamatrix/fortran.h>
#include <omp.h>
#include <sys/wait.h>
#include <unistd.h>

#include "elements/formats/read/load.h"
#include "kernels/cpu/parallel.h"

/* Enough values for a team of threads. */
#define COUNT (1 << 20)

static gboolean
run (const GstCudamatNode *node)
{
  GstCudamatDevice *cpu = gst_cudamat_device_get ("cpu", NULL);
  guint kernels = 0;

  return cpu->ops->run (cpu, &node, 1, &kernels, NULL);
}

static guint
count_threads (void)
{
  g_autoptr (GDir) tasks = g_dir_open ("/proc/self/task", 0, NULL);
  guint count = 0;

  while (tasks && g_dir_read_name (tasks))
    count++;
  return count;
}

/* Nobody joins the threads that OpenMP lets go, so this waits for them. */
static gboolean
threads_fall_to (guint count)
{
  for (gint i = 0; i < 5000 && count_threads () > count; i++)
    g_usleep (1000);
  return count_threads () <= count;
}

static gpointer
fill (gpointer memory)
{
  GstCudamatView out = { { memory }, GST_CUDAMAT_FLOAT64, 1, { COUNT }, { 1 } };
  GstCudamatNode node;

  omp_set_num_threads (2);
  gst_cudamat_node_init_zeros (&node, &out);
  return GINT_TO_POINTER (run (&node));
}

GST_START_TEST (test_a_team_ends_with_its_thread)
{
  g_autofree gdouble *memory = g_new (gdouble, COUNT);
  guint before = count_threads ();

  for (gint i = 0; i < 50; i++)
    fail_unless (g_thread_join (g_thread_new ("streaming", fill, memory)));
  fail_unless (threads_fall_to (before));
}
GST_END_TEST;

GST_START_TEST (test_results_do_not_depend_on_threads)
{
  /* Outer, length and inner: threads share one line, few lines and many. */
  static const gint64 shapes[][3] = { { 1, COUNT - 1, 1 }, { 2, 500001, 1 },
    { 1, 349525, 3 }, { 1, 1000, 1001 }, { 1001, 1000, 1 } };
  static const GstCudamatReduceOp ops[] = { GST_CUDAMAT_REDUCE_SUM,
    GST_CUDAMAT_REDUCE_ARGMAX, GST_CUDAMAT_REDUCE_SOFTMAX };
  g_autofree gdouble *x = g_new (gdouble, COUNT);
  g_autofree gdouble *alone = g_new0 (gdouble, COUNT);
  g_autofree gdouble *shared = g_new0 (gdouble, COUNT);
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  gint threads = omp_get_max_threads ();
  GstCudamatNode node;

  /* The sums round, and the largest value comes several times. */
  for (gint i = 0; i < COUNT; i++)
    x[i] = g_rand_int_range (random, -50000, 50000) / 3e4;

  for (gsize i = 0; i < G_N_ELEMENTS (shapes); i++) {
    for (EACH (op, ops)) {
      GstCudamatReduce reduce = { *op, GST_CUDAMAT_FLOAT64,
        .outer = shapes[i][0], .length = shapes[i][1], .inner = shapes[i][2],
        .x = { x }, .out = { alone } };

      gst_cudamat_node_init_reduce (&node, &reduce);
      omp_set_num_threads (1);
      fail_unless (run (&node));
      node.outputs[0].at.data = shared;
      omp_set_num_threads (3);
      fail_unless (run (&node));
      fail_unless (
          memcmp ((guint8 *) alone, (guint8 *) shared, COUNT * sizeof *x) == 0,
          "operation %d differs on shape %zu", *op, i);
    }
  }
  omp_set_num_threads (threads);
}
GST_END_TEST;

/* Multiplies a batch of matrices of ones, each by itself. */
static void
square_ones (GstCudamatDType dtype, gint64 batch, gint64 side)
{
  gint64 count = batch * side * side;
  GstCudamatGemm op = { dtype, { 1 }, .batch = batch, .m = side, .n = side,
    .k = side };
  g_autofree gpointer a = g_malloc_n (count, gst_cudamat_dtype_size (dtype));
  g_autofree gpointer out = g_malloc_n (count, gst_cudamat_dtype_size (dtype));
  g_autofree guint8 *bytes = memset (g_malloc (count), 1, count);
  Rig *rig = rig_new (1);
  gpointer cache = rig_prepare_gemm (rig);

  rig_begin (rig, "%s", gst_cudamat_dtype_name (dtype));
  gst_cudamat_cast (a, dtype, bytes, GST_CUDAMAT_UINT8, count);
  op.a = op.b = op.out = (GstCudamatMatrix){ { a }, side * side, side, 1 };
  op.out.at.data = out;
  fail_unless (rig_run_gemm (rig, cache, &op));

  gst_cudamat_cast (bytes, GST_CUDAMAT_UINT8, out, dtype, count);
  for (gint64 i = 0; i < count; i++) {
    if (bytes[i] != side)
      rig_fail (rig, "out[%" G_GINT64_FORMAT "] is %d", i, bytes[i]);
  }
  rig->ops->release (rig->device, GST_CUDAMAT_NODE_GEMM, cache);
  rig_finish (rig);
}

GST_START_TEST (test_more_threads_than_blas_takes)
{
  gint threads = omp_get_max_threads ();
  guint before = count_threads ();

  omp_set_num_threads (192);
  square_ones (GST_CUDAMAT_COMPLEX64, 3000, 60);
  square_ones (GST_CUDAMAT_COMPLEX128, 1000, 31);
  square_ones (GST_CUDAMAT_FLOAT32, 1500, 60);
  omp_set_num_threads (threads);

  /* A thread that ends during a later test's fork could leave the child with
   * AddressSanitizer's allocator locked. */
  gst_cudamat_cpu_dismiss_threads ();
  fail_unless (threads_fall_to (before));
}
GST_END_TEST;

/* The entries of the matrices below, which are diagonal. */
#define ENTRIES 300000

static gboolean
multiplies (void)
{
  g_autofree gint *counts = g_new (gint, ENTRIES + 1);
  g_autofree gfloat *twos = g_new (gfloat, ENTRIES);
  g_autofree gfloat *w = g_new0 (gfloat, ENTRIES);
  gint rows = ENTRIES;

  for (gint i = 0; i <= ENTRIES; i++)
    counts[i] = i;
  for (gint i = 0; i < ENTRIES; i++)
    twos[i] = 2;
  gpu_fmmv_ (&rows, counts, counts + 1, twos, twos, w);
  return w[0] == 4 && w[ENTRIES - 1] == 4;
}

static gboolean
loads (const gchar *path)
{
  g_autoptr (GstCudamatArray) array = gst_cudamat_load (
      path, &(GstCudamatLoadOptions){ .keep_sparse = TRUE }, NULL);

  return array && array->csr && array->csr->nnz == ENTRIES;
}

static gboolean
works_in_a_child (const gchar *path)
{
  pid_t child = fork ();
  gint status;

  if (child == 0) {
    (void) signal (SIGALRM, SIG_DFL);
    alarm (20);
    _exit (!(path ? loads (path) : multiplies ()));
  }
  return child > 0 && waitpid (child, &status, 0) == child && status == 0;
}

GST_START_TEST (test_a_forked_child_has_threads_of_its_own)
{
  g_autoptr (GString) text = g_string_new (NULL);
  g_autofree gchar *path = NULL;
  gint threads = omp_get_max_threads ();

  g_string_printf (text,
      "%%%%MatrixMarket matrix coordinate real general\n%d %d %d\n", ENTRIES,
      ENTRIES, ENTRIES);
  for (gint i = 1; i <= ENTRIES; i++)
    g_string_append_printf (text, "%d %d 2\n", i, i);
  fail_unless (g_close (g_file_open_tmp ("XXXXXX.mtx", &path, NULL), NULL));
  fail_unless (g_file_set_contents (path, text->str, -1, NULL));

  omp_set_num_threads (2);
  fail_unless (multiplies ());
  fail_unless (works_in_a_child (NULL));
  fail_unless (loads (path));
  fail_unless (works_in_a_child (path));
  fail_unless (multiplies ());
  omp_set_num_threads (threads);
  g_unlink (path);
}
GST_END_TEST;

SUITE (kernel_threads, ON_HOST, TEST (test_a_team_ends_with_its_thread),
    TEST (test_results_do_not_depend_on_threads),
    TEST (test_more_threads_than_blas_takes),
    TEST (test_a_forked_child_has_threads_of_its_own));
