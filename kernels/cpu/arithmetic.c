/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernels/cpu/arithmetic.h"

#include "kernels/cpu/block.h"

/* As in NumPy, a zero divides each component. */
GST_CUDAMAT_INLINE double complex
divide (double complex x, double complex b)
{
  return b == 0 ? x / fabs (creal (b)) : x / b;
}

/* 2^63 is the float64 nearest to the largest int64. */
GST_CUDAMAT_INLINE gint64
whole (gdouble scalar)
{
  return scalar >= 0x1p63 ? G_MAXINT64 : (gint64) scalar;
}

/* A real scalar scales each component of a complex number. */
#define SCALAR_INTEGER(A, value) ((A) whole (value))
#define SCALAR_FLOAT(A, value) ((A) (value))
#define SCALAR_COMPLEX(A, value) __real__((A) (value))

#define EACH(T, result) \
  _Pragma ("omp simd") for (gint i = 0; i < count; i++) out[i] = (T) (result)

#define CASE(ID, T, result) \
  case GST_CUDAMAT_BINARY_##ID: \
    EACH (T, result); \
    break;

#define CASES_INTEGER(T) \
  CASE (MIN, T, MIN (x[i], b[i])) \
  CASE (MAX, T, MAX (x[i], b[i]))
#define CASES_FLOAT(T) \
  CASE (DIVIDE, T, x[i] / b[i]) \
  CASE (MIN, T, x[i] < b[i] || isnan (x[i]) ? x[i] : b[i]) \
  CASE (MAX, T, x[i] > b[i] || isnan (x[i]) ? x[i] : b[i])
#define CASES_COMPLEX(T) CASE (DIVIDE, T, divide (x[i], b[i]))

#define KERNEL(ID, T, A, W, kind) \
  GST_CUDAMAT_VECTORIZED static void combine_##ID (GstCudamatBinaryOp op, \
      gpointer out_data, gdouble alpha, gconstpointer x_data, gdouble beta, \
      gconstpointer b_data, gint count) \
  { \
    __auto_type x_scale = SCALAR_##kind (A, alpha); \
    __auto_type b_scale = SCALAR_##kind (A, beta); \
    const T *x = x_data, *b = b_data; \
    T *out = out_data; \
\
    if (!b) { \
      EACH (T, (A) x[i] * x_scale); \
      return; \
    } \
    switch (op) { \
      CASE (ADD, T, (A) x[i] * x_scale + (A) b[i] * b_scale) \
      CASE (MULTIPLY, T, CPU_TIMES ((A) x[i], (A) b[i])) \
      CASES_##kind (T) default : break; \
    } \
  }
#define ROW(ID, ...) [GST_CUDAMAT_##ID] = combine_##ID,

/* NOLINTNEXTLINE(bugprone-branch-clone): it cannot see into the loops */
CPU_TYPES (KERNEL)

void
gst_cudamat_cpu_combine (GstCudamatBinaryOp op, GstCudamatDType dtype,
    gpointer out, gdouble alpha, gconstpointer x, gdouble beta, gconstpointer b,
    gint count)
{
  static __typeof__ (combine_INT32) *const kernels[] = { CPU_TYPES (ROW) };

  kernels[dtype](op, out, alpha, x, beta, b, count);
}
