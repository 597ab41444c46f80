/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* LAPACK's routines by cuSOLVER, and by cuBLAS where only that has them for a
 * batch. */

#include <cublas_v2.h>
#include <cusolverDn.h>
#include <dlfcn.h>

#include "kernels/cuda/dense.h"
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/toolkit.h"
#include "kernels/graph/terms.h"

/* The batched routines give each matrix few threads. They are faster only if
 * the batch has a matrix for every this many rows of one matrix. */
#define ROWS_A_MATRIX 64
/* The batched routines count in 32 bits, so one call takes at most this many
 * values and matrices. */
#define MAX_VALUES ((gint64) 1 << 26)
#define MAX_BATCH 16384

/* X (library, prefix, name). */
#define FUNCTIONS(X) \
  X (solver, cusolverDn, Create) \
  X (solver, cusolverDn, CreateParams) \
  X (solver, cusolverDn, Destroy) \
  X (solver, cusolverDn, DestroyParams) \
  X (solver, cusolverDn, SetStream) \
  X (solver, cusolverDn, Xgesvd) \
  X (solver, cusolverDn, Xgesvd_bufferSize) \
  X (solver, cusolverDn, Xsyevd) \
  X (solver, cusolverDn, Xsyevd_bufferSize) \
  X (blas, cublas, Create_v2) \
  X (blas, cublas, Destroy_v2) \
  X (blas, cublas, SetStream_v2)

/* These have a letter for their type after the prefix. Their signatures differ
 * only in what the pointers point to. */
#define TYPED_FUNCTIONS(X) \
  X (solver, cusolverDn, getrf) \
  X (solver, cusolverDn, getrf_bufferSize) \
  X (solver, cusolverDn, getrs) \
  X (solver, cusolverDn, potrf) \
  X (solver, cusolverDn, potrfBatched) \
  X (solver, cusolverDn, potrf_bufferSize) \
  X (solver, cusolverDn, potrs) \
  X (blas, cublas, getrfBatched) \
  X (blas, cublas, getrsBatched) \
  X (blas, cublas, trsmBatched)

#define MEMBER(library, prefix, name) __typeof__ (prefix##name) *name;
#define TYPED_MEMBER(library, prefix, name) __typeof__ (prefix##S##name) *name;

#define EIGEN_TYPES \
  cusolverDnHandle_t, cusolverDnParams_t, cusolverEigMode_t, cublasFillMode_t, \
      gint64, cudaDataType_t, gpointer, gint64, cudaDataType_t, gpointer, \
      cudaDataType_t

typedef struct
{
  TYPED_FUNCTIONS (TYPED_MEMBER)
} Typed;

typedef struct _CudaSolver
{
  FUNCTIONS (MEMBER)
  /* These are NULL before CUDA 12.6, whose headers lack them too. */
  cusolverStatus_t (*XsyevBatched) (EIGEN_TYPES, gpointer on_device,
      gsize device_bytes, gpointer on_host, gsize host_bytes, gint *info,
      gint64 batch);
  cusolverStatus_t (*XsyevBatched_bufferSize) (
      EIGEN_TYPES, gsize *device_bytes, gsize *host_bytes, gint64 batch);
  Typed typed[GST_CUDAMAT_N_DTYPES];
  cusolverDnHandle_t handle;
  cusolverDnParams_t params;
  cublasHandle_t blas;
  /* The host's workspace is kept, since queued work may still use it. */
  gpointer host_work;
  gsize host_bytes;
} Solver;

static const struct
{
  gchar letter;
  cudaDataType_t type;
} types[GST_CUDAMAT_N_DTYPES] = {
  [GST_CUDAMAT_FLOAT32] = { 'S', CUDA_R_32F },
  [GST_CUDAMAT_FLOAT64] = { 'D', CUDA_R_64F },
  [GST_CUDAMAT_COMPLEX64] = { 'C', CUDA_C_32F },
  [GST_CUDAMAT_COMPLEX128] = { 'Z', CUDA_C_64F },
};

static gboolean
check (CudaCall *call, gint status, gboolean no_memory, const gchar *library)
{
  if (status != 0) {
    cuda_fail (call,
        no_memory ? GST_CUDAMAT_ERROR_NO_MEMORY : GST_CUDAMAT_ERROR_DEVICE,
        "%s: %s has %s (status %d)", call->device->parent.name, library,
        no_memory ? "run out of memory" : "failed", status);
  }
  return !call->failed;
}

static gboolean
check_solver (CudaCall *call, cusolverStatus_t status)
{
  return check (
      call, status, status == CUSOLVER_STATUS_ALLOC_FAILED, "cuSOLVER");
}

static gboolean
check_blas (CudaCall *call, cublasStatus_t status)
{
  return check (call, status, status == CUBLAS_STATUS_ALLOC_FAILED, "cuBLAS");
}

/* These call a function of the library, unless there has been a failure. */
#define SOLVER(function, ...) \
  (!call->failed && check_solver (call, (function) (self->handle, __VA_ARGS__)))
#define BLAS(function, ...) \
  (!call->failed && check_blas (call, (function) (self->blas, __VA_ARGS__)))

static gpointer
find_typed (
    gpointer library, const gchar *prefix, gchar letter, const gchar *name)
{
  g_autofree gchar *symbol = g_strdup_printf ("%s%c%s", prefix, letter, name);

  return dlsym (library, symbol);
}

static gboolean
find_functions (Solver *self)
{
  gpointer blas = cuda_open_library ("cublas", CUBLAS_VER_MAJOR);
  gpointer solver =
      blas ? cuda_open_library ("cusolver", CUSOLVER_VER_MAJOR) : NULL;

#define FIND(library, prefix, name) \
  &&(self->name = dlsym (library, #prefix #name))
#define FIND_TYPED(library, prefix, name) \
  &&(self->typed[i].name = \
          find_typed (library, #prefix, types[i].letter, #name))

  gboolean found = solver FUNCTIONS (FIND);

  for (gint i = 0; i < GST_CUDAMAT_N_DTYPES; i++) {
    if (types[i].letter)
      found = found TYPED_FUNCTIONS (FIND_TYPED);
  }
  if (found) {
    self->XsyevBatched = dlsym (solver, "cusolverDnXsyevBatched");
    self->XsyevBatched_bufferSize =
        dlsym (solver, "cusolverDnXsyevBatched_bufferSize");
  }
  return found;
}

/* If this fails, it leaves no handle behind, since it may be tried again. */
static gboolean
create_handles (CudaCall *call, Solver *self)
{
  gboolean has_handle = check_solver (call, self->Create (&self->handle));
  gboolean has_params =
      has_handle && check_solver (call, self->CreateParams (&self->params));
  gboolean has_blas =
      has_params && check_blas (call, self->Create_v2 (&self->blas));

  if (SOLVER (self->SetStream, call->stream) &&
      BLAS (self->SetStream_v2, call->stream))
    return TRUE;

  if (has_blas)
    self->Destroy_v2 (self->blas);
  if (has_params)
    self->DestroyParams (self->params);
  if (has_handle)
    self->Destroy (self->handle);
  return FALSE;
}

static Solver *
load (CudaCall *call)
{
  if (call->failed || call->device->solver)
    return call->device->solver;

  g_autofree Solver *self = g_new0 (Solver, 1);

  if (!find_functions (self)) {
    cuda_fail (call, GST_CUDAMAT_ERROR_NO_DEVICE,
        "cannot load cuSOLVER and cuBLAS, which come with the CUDA Toolkit: %s",
        dlerror ());
  } else if (create_handles (call, self)) {
    call->device->solver = g_steal_pointer (&self);
  }
  return call->device->solver;
}

/* A list on the device of the addresses of the matrices at @data. */
static gpointer
list_matrices (CudaCall *call, const GstCudamatLapackArgs *args, gpointer data,
    gint64 columns)
{
  gsize size = args->m * columns * gst_cudamat_dtype_size (args->dtype);
  GstCudamatPacked list = {
    { cuda_scratch (call, args->batch * sizeof (gint64)) }, GST_CUDAMAT_INT64, 1
  };
  GstCudamatNode node;
  GstCudamatTerms map =
      gst_cudamat_terms_new (&node, (gint64[]){ args->batch, 1, 1 }, 0);
  GstCudamatTerm first = gst_cudamat_map_integer (
      &node, list.dtype, (gint64) GPOINTER_TO_SIZE (data));
  GstCudamatTerm step =
      gst_cudamat_map_integer (&node, list.dtype, (gint64) size);

  STORE (PLUS (first, TIMES (INDEX (0), step)), list);
  if (!call->failed)
    cuda_map (call, &node);
  return list.at.data;
}

static void
run_batch (CudaCall *call, const Solver *self, GstCudamatRoutine routine,
    const GstCudamatLapackArgs *args)
{
  const Typed *typed = &self->typed[args->dtype];
  gint n = args->n, batch = (gint) args->batch, ignored;
  gpointer a = list_matrices (call, args, args->a, n);

  if (routine == GST_CUDAMAT_GETRF) {
    (void) BLAS (typed->getrfBatched, n, a, n, args->pivots, args->info, batch);
    return;
  }
  if (routine == GST_CUDAMAT_POTRF) {
    (void) SOLVER (typed->potrfBatched, CUBLAS_FILL_MODE_LOWER, n, a, n,
        args->info, batch);
    return;
  }

  gpointer b = list_matrices (call, args, args->b, args->columns);
  static const cuComplex narrow_one = { 1, 0 };
  static const cuDoubleComplex wide_one = { 1, 0 };
  gconstpointer one =
      gst_cudamat_dtype_real (args->dtype) == GST_CUDAMAT_FLOAT32
      ? (gconstpointer) &narrow_one
      : &wide_one;

  if (routine == GST_CUDAMAT_GETRS) {
    (void) BLAS (typed->getrsBatched, CUBLAS_OP_N, n, args->columns, a, n,
        args->pivots, b, n, &ignored, batch);
    return;
  }
  /* cuSOLVER's batched potrs takes only one column, so this does two triangular
   * solves. */
  for (gint turn = 0; turn < 2; turn++) {
    (void) BLAS (typed->trsmBatched, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER,
        turn == 0 ? CUBLAS_OP_N : CUBLAS_OP_C, CUBLAS_DIAG_NON_UNIT, n,
        args->columns, one, a, n, b, n, batch);
  }
}

static void
run_one (CudaCall *call, const Solver *self, GstCudamatRoutine routine,
    const GstCudamatLapackArgs *args)
{
  const Typed *typed = &self->typed[args->dtype];
  gsize size = gst_cudamat_dtype_size (args->dtype);
  cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;
  gint n = args->n, length = 0;

  if (routine == GST_CUDAMAT_GETRF)
    (void) SOLVER (typed->getrf_bufferSize, n, n, args->a, n, &length);
  else if (routine == GST_CUDAMAT_POTRF)
    (void) SOLVER (typed->potrf_bufferSize, lower, n, args->a, n, &length);

  /* GETRS and POTRS need no workspace. They are given this for their info,
   * which says nothing about the data. */
  gpointer work = cuda_scratch (call, MAX (length, 1) * size);

  switch (routine) {
    case GST_CUDAMAT_GETRF:
      (void) SOLVER (
          typed->getrf, n, n, args->a, n, work, args->pivots, args->info);
      break;
    case GST_CUDAMAT_POTRF:
      (void) SOLVER (
          typed->potrf, lower, n, args->a, n, work, length, args->info);
      break;
    case GST_CUDAMAT_GETRS:
      (void) SOLVER (typed->getrs, CUBLAS_OP_N, n, args->columns, args->a, n,
          args->pivots, args->b, n, work);
      break;
    default:
      (void) SOLVER (
          typed->potrs, lower, n, args->columns, args->a, n, args->b, n, work);
  }
}

/* Makes the host's workspace at least @on_host bytes long, and returns a
 * workspace of @on_device bytes on the device. */
static gpointer
reserve (CudaCall *call, Solver *self, gsize on_device, gsize on_host)
{
  if (on_host > self->host_bytes &&
      cuda_check (call, cudaStreamSynchronize (call->stream), "queued work")) {
    g_free (self->host_work);
    self->host_work = g_try_malloc (on_host);
    self->host_bytes = self->host_work ? on_host : 0;
    check (call, !self->host_work, TRUE, "cuSOLVER");
  }
  return cuda_scratch (call, on_device);
}

static void
run_spectral (CudaCall *call, Solver *self, GstCudamatRoutine routine,
    const GstCudamatLapackArgs *args)
{
  cudaDataType_t type = types[args->dtype].type;
  cudaDataType_t real = types[gst_cudamat_dtype_real (args->dtype)].type;
  cusolverEigMode_t job =
      args->vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
  gint64 m = args->m, n = args->n;
  gsize on_device = 0, on_host = 0;
  gpointer work;

#define SVD_ARGS \
  self->params, 'S', 'S', m, n, type, args->a, m, real, args->values, type, \
      args->u, m, type, args->vh, n, type
#define EIGEN_ARGS \
  self->params, job, CUBLAS_FILL_MODE_UPPER, n, type, args->a, n, real, \
      args->values, type
#define WORK work, on_device, self->host_work, on_host, args->info

  if (routine == GST_CUDAMAT_GESVD) {
    (void) SOLVER (self->Xgesvd_bufferSize, SVD_ARGS, &on_device, &on_host);
    work = reserve (call, self, on_device, on_host);
    (void) SOLVER (self->Xgesvd, SVD_ARGS, WORK);
  } else if (args->batch == 1) {
    (void) SOLVER (self->Xsyevd_bufferSize, EIGEN_ARGS, &on_device, &on_host);
    work = reserve (call, self, on_device, on_host);
    (void) SOLVER (self->Xsyevd, EIGEN_ARGS, WORK);
  } else {
    (void) SOLVER (self->XsyevBatched_bufferSize, EIGEN_ARGS, &on_device,
        &on_host, args->batch);
    work = reserve (call, self, on_device, on_host);
    (void) SOLVER (self->XsyevBatched, EIGEN_ARGS, WORK, args->batch);
  }
}

static gpointer
skip (gpointer data, GstCudamatDType dtype, gint64 count)
{
  return gst_cudamat_pointer_add ((GstCudamatPointer){ data }, dtype, count)
      .data;
}

/* The part of the batch @all that has up to @count matrices, from the
 * @first. */
static GstCudamatLapackArgs
slice (const GstCudamatLapackArgs *all, gint64 first, gint64 count)
{
  GstCudamatLapackArgs args = *all;
  gint64 lines = first * args.n;

  args.batch = MIN (count, all->batch - first);
  args.a = skip (args.a, args.dtype, lines * args.m);
  args.b = skip (args.b, args.dtype, lines * args.columns);
  args.pivots = skip (args.pivots, GST_CUDAMAT_INT32, lines);
  args.info = skip (args.info, GST_CUDAMAT_INT32, first);
  args.values = skip (args.values, gst_cudamat_dtype_real (args.dtype), lines);
  args.u = skip (args.u, args.dtype, lines * args.m);
  args.vh = skip (args.vh, args.dtype, lines * args.n);
  return args;
}

void
cuda_solver_call (
    CudaCall *call, GstCudamatRoutine routine, const GstCudamatLapackArgs *args)
{
  /* A handle serves one thread at a time. */
  static GMutex lock;
  g_autoptr (GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new (&lock);
  Solver *self = load (call);

  if (!self)
    return;

  gint64 values = (gint64) args->m * MAX (args->n, args->columns);
  gboolean one_by_one = routine == GST_CUDAMAT_GESVD ||
      (routine == GST_CUDAMAT_HEEV && !self->XsyevBatched) ||
      args->batch * ROWS_A_MATRIX < args->n;
  gint64 step = one_by_one ? 1 : CLAMP (MAX_VALUES / values, 1, MAX_BATCH);

  for (gint64 first = 0; first < args->batch && !call->failed; first += step) {
    GstCudamatLapackArgs part = slice (args, first, step);
    guint n_scratch = call->n_scratch;

    if (routine >= GST_CUDAMAT_HEEV)
      run_spectral (call, self, routine, &part);
    else if (part.batch > 1)
      run_batch (call, self, routine, &part);
    else
      run_one (call, self, routine, &part);
    call->kernels++;
    cuda_scratch_rewind (call, n_scratch);
  }
}
