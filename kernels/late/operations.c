/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Each operation checks the memory that it names, and queues the CPU's. */

#include "kernels/cpu/cpu.h"
#include "kernels/late/state.h"

struct _GstCudamatSparse
{
  gpointer inner;
  GstCudamatDType dtype;
  gint64 rows, cols;
};

static GstCudamatDevice *cpu;

typedef enum
{
  INPUT,
  OPTIONAL,
  OUTPUT,
} Role;

static void
use (LateWork *work, const gchar *what, Role role, GstCudamatPointer at,
    GstCudamatDType dtype, gint rank, const gint64 *dims, const gint64 *strides)
{
  gint64 size = gst_cudamat_dtype_size (dtype), first = 0, last = 0;
  gsize alignment = gst_cudamat_dtype_size (gst_cudamat_dtype_real (dtype));
  gboolean empty = FALSE;

  for (gint i = 0; i < rank; i++) {
    empty |= dims[i] == 0;
    *(strides[i] < 0 ? &first : &last) += (dims[i] - 1) * strides[i];
  }

  if ((empty && role == OUTPUT) || (guintptr) at.data % alignment != 0) {
    gst_cudamat_late_complain (
        "%s of %s is %s", what, work->name, empty ? "empty" : "misaligned");
    work->refused = TRUE;
  } else if (!empty && (at.data || role != OPTIONAL)) {
    gst_cudamat_late_use (work, what, at.data, first * size, (last + 1) * size,
        at.mapped ? GST_CUDAMAT_SIDE_HOST : GST_CUDAMAT_SIDE_DEVICE);
  }
}

static void
use_run (LateWork *work, const gchar *what, Role role, GstCudamatPointer at,
    GstCudamatDType dtype, gint64 count)
{
  use (work, what, role, at, dtype, 1, &count, &(gint64){ 1 });
}

static void
use_view (
    LateWork *work, const gchar *what, Role role, const GstCudamatView *view)
{
  if (view->at.data || role != OPTIONAL)
    use (work, what, role, view->at, view->dtype, view->rank, view->dims,
        view->strides);
}

static void
use_matrix (LateWork *work, const gchar *what, Role role,
    const GstCudamatMatrix *matrix, GstCudamatDType dtype, gint64 batch,
    gint64 rows, gint64 cols)
{
  use (work, what, role, matrix->at, dtype, 3, (gint64[]){ batch, rows, cols },
      (gint64[]){ matrix->batch_stride, matrix->row_stride,
          role == OUTPUT ? 1 : matrix->col_stride });
}

static gboolean
run_convert (LateWork *work, GError **error)
{
  return cpu->ops->convert (cpu, &work->convert, error);
}

static gboolean
late_convert (
    GstCudamatDevice *device, const GstCudamatConvert *op, GError **error)
{
  LATE_LOCKED (state);
  LateWork *work = gst_cudamat_late_work_new ("convert", run_convert);

  work->convert = *op;
  use_view (work, "in", INPUT, &op->in);
  use_view (work, "out", OUTPUT, &op->out);
  return gst_cudamat_late_submit (state, state->compute, work, error);
}

static gboolean
run_binary (LateWork *work, GError **error)
{
  return cpu->ops->binary (cpu, &work->binary, error);
}

static gboolean
late_binary (
    GstCudamatDevice *device, const GstCudamatBinary *op, GError **error)
{
  LATE_LOCKED (state);
  LateWork *work = gst_cudamat_late_work_new ("binary", run_binary);

  work->binary = *op;
  use_view (work, "x", INPUT, &op->x);
  use_view (
      work, "b", op->op == GST_CUDAMAT_BINARY_ADD ? OPTIONAL : INPUT, &op->b);
  use_view (work, "out", OUTPUT, &op->out);
  return gst_cudamat_late_submit (state, state->compute, work, error);
}

static gboolean
run_reduce (LateWork *work, GError **error)
{
  return cpu->ops->reduce (cpu, &work->reduce, error);
}

static gboolean
late_reduce (
    GstCudamatDevice *device, const GstCudamatReduce *op, GError **error)
{
  LATE_LOCKED (state);
  LateWork *work = gst_cudamat_late_work_new ("reduce", run_reduce);
  GstCudamatDType dtype =
      gst_cudamat_activation_dtype (op->activation, op->dtype);
  gint64 lines = op->outer * op->inner, length = 1;

  if (op->op == GST_CUDAMAT_REDUCE_ARGMAX ||
      op->op == GST_CUDAMAT_REDUCE_ARGTOPK)
    dtype = GST_CUDAMAT_INT64;
  else if (op->op == GST_CUDAMAT_REDUCE_NORM)
    dtype = gst_cudamat_dtype_real (dtype);

  if (op->op == GST_CUDAMAT_REDUCE_TOPK || op->op == GST_CUDAMAT_REDUCE_ARGTOPK)
    length = op->k;
  else if (op->op == GST_CUDAMAT_REDUCE_NORMALIZE ||
      op->op == GST_CUDAMAT_REDUCE_SOFTMAX)
    length = op->length;

  work->reduce = *op;
  use_run (work, "x", INPUT, op->x, op->dtype, lines * op->length);
  use_run (work, "out", OUTPUT, op->out, dtype, lines * length);
  return gst_cudamat_late_submit (state, state->compute, work, error);
}

static gboolean
run_accumulate (LateWork *work, GError **error)
{
  return cpu->ops->accumulate (cpu, &work->accumulate, error);
}

static gboolean
late_accumulate (
    GstCudamatDevice *device, const GstCudamatAccumulate *op, GError **error)
{
  LATE_LOCKED (state);
  LateWork *work = gst_cudamat_late_work_new ("accumulate", run_accumulate);

  work->accumulate = *op;
  use_run (work, "x", INPUT, op->x, op->dtype, op->count * op->length);
  use_run (work, "state", OUTPUT, op->state,
      gst_cudamat_dtype_widest (op->dtype), op->length);
  use_run (work, "out", OPTIONAL, op->out,
      gst_cudamat_activation_dtype (op->activation, op->dtype),
      MAX (op->count, 1) * op->length);
  return gst_cudamat_late_submit (state, state->compute, work, error);
}

static GstCudamatGemmCache *
late_gemm_cache_new (GstCudamatDevice *device, GError **error)
{
  LATE_LOCKED (state);

  if (!gst_cudamat_late_admit (
          "gemm_cache_new", GST_CUDAMAT_ERROR_DEVICE, error))
    return NULL;
  state->stats.caches++;
  return cpu->ops->gemm_cache_new (cpu, error);
}

static gboolean
run_gemm_cache_free (LateWork *work, GError **error)
{
  cpu->ops->gemm_cache_free (cpu, work->object);
  return TRUE;
}

static void
late_gemm_cache_free (GstCudamatDevice *device, GstCudamatGemmCache *cache)
{
  LATE_LOCKED (state);
  LateWork *work =
      gst_cudamat_late_work_new ("gemm_cache_free", run_gemm_cache_free);

  work->object = cache;
  state->stats.caches--;
  gst_cudamat_late_queue (state, state->compute, work);
}

static gboolean
run_gemm (LateWork *work, GError **error)
{
  return cpu->ops->gemm (cpu, work->object, &work->gemm, error);
}

static gboolean
late_gemm (GstCudamatDevice *device, GstCudamatGemmCache *cache,
    const GstCudamatGemm *op, GError **error)
{
  LATE_LOCKED (state);
  LateWork *work = gst_cudamat_late_work_new ("gemm", run_gemm);
  GstCudamatDType dtype = op->dtype;

  work->object = cache;
  work->gemm = *op;
  use_matrix (work, "a", INPUT, &op->a, dtype, op->batch, op->m, op->k);
  use_matrix (work, "b", INPUT, &op->b, dtype, op->batch, op->k, op->n);
  use_matrix (work, "c", OPTIONAL, &op->c, dtype, op->batch, op->m, op->n);
  use_matrix (
      work, "bias", OPTIONAL, &op->bias, dtype, op->batch, op->m, op->n);
  use_matrix (work, "out", OUTPUT, &op->out,
      gst_cudamat_activation_dtype (op->scalars.activation, dtype), op->batch,
      op->m, op->n);
  return gst_cudamat_late_submit (state, state->compute, work, error);
}

static GstCudamatSparse *
late_sparse_new (GstCudamatDevice *device, const GstCudamatCsr *csr,
    GstCudamatSparseForm form, GError **error)
{
  LATE_LOCKED (state);
  GstCudamatSparse matrix = { NULL, csr->dtype, csr->rows, csr->cols };

  if (!gst_cudamat_late_admit ("sparse_new", GST_CUDAMAT_ERROR_DEVICE, error))
    return NULL;
  if (!gst_cudamat_csr_validate (csr, error)) {
    gst_cudamat_late_complain ("the matrix of sparse_new is not valid");
    return NULL;
  }
  if (!(matrix.inner = cpu->ops->sparse_new (cpu, csr, form, error)))
    return NULL;

  state->stats.matrices++;
  return g_memdup2 (&matrix, sizeof matrix);
}

static gboolean
run_sparse_free (LateWork *work, GError **error)
{
  cpu->ops->sparse_free (cpu, work->object);
  return TRUE;
}

static void
late_sparse_free (GstCudamatDevice *device, GstCudamatSparse *matrix)
{
  LATE_LOCKED (state);
  LateWork *work = gst_cudamat_late_work_new ("sparse_free", run_sparse_free);

  work->object = matrix->inner;
  g_free (matrix);
  state->stats.matrices--;
  gst_cudamat_late_queue (state, state->compute, work);
}

static gboolean
run_spmv (LateWork *work, GError **error)
{
  return cpu->ops->spmv (cpu, work->object, &work->spmv, error);
}

static gboolean
late_spmv (GstCudamatDevice *device, GstCudamatSparse *matrix,
    const GstCudamatSpmv *op, GError **error)
{
  LATE_LOCKED (state);
  LateWork *work = gst_cudamat_late_work_new ("spmv", run_spmv);
  GstCudamatDType dtype = matrix->dtype;

  work->object = matrix->inner;
  work->spmv = *op;
  use_run (work, "x", INPUT, op->x, dtype, op->count * matrix->cols);
  use_matrix (work, "c", OPTIONAL, &op->c, dtype, 1, op->count, matrix->rows);
  use_run (work, "out", OUTPUT, op->out,
      gst_cudamat_activation_dtype (op->scalars.activation, dtype),
      op->count * matrix->rows);
  return gst_cudamat_late_submit (state, state->compute, work, error);
}

void
gst_cudamat_late_add_operations (GstCudamatDeviceOps *ops)
{
  cpu = gst_cudamat_cpu_device ();
  ops->convert = late_convert;
  ops->binary = late_binary;
  ops->reduce = late_reduce;
  ops->accumulate = late_accumulate;
  ops->gemm_cache_new = late_gemm_cache_new;
  ops->gemm_cache_free = late_gemm_cache_free;
  ops->gemm = late_gemm;
  ops->sparse_new = late_sparse_new;
  ops->sparse_free = late_sparse_free;
  ops->spmv = late_spmv;
}
