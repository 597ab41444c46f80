/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernels/cpu/activation.h"

#include "kernels/cpu/block.h"
#include "kernels/cpu/elementary.h"

GST_CUDAMAT_INLINE gdouble
gelu_tanh (gdouble x)
{
  /* (1 + tanh u) / 2 is the sigmoid of 2u, which does not cancel. */
  return x * cpu_sigmoid (M_2_SQRTPI * M_SQRT2 * (x + 0.044715 * x * x * x));
}

GST_CUDAMAT_INLINE gdouble
power (double complex z)
{
  return creal (z) * creal (z) + cimag (z) * cimag (z);
}

static double complex
complex_sigmoid (double complex z)
{
  if (creal (z) >= 0)
    return 1 / (1 + cexp (-z));
  z = cexp (z);
  return z / (1 + z);
}

/* The square of a float32 cannot overflow as a float64. */
#define MODULUS(z) \
  _Generic((z), float complex : sqrt (power (z)), default : cabs (z))
#define ERFC(x) _Generic((x), gfloat : erfcf, default : erfc) (x)
#define SQRT(x) _Generic((x), gfloat : sqrtf, default : sqrt) (x)
#define FABS(x) _Generic((x), gfloat : fabsf, default : fabs) (x)

#define CASE(ID, T, result) \
  case GST_CUDAMAT_ACTIVATION_##ID: \
    for (gint i = 0; i < count; i++) { \
      T x = values[i]; \
\
      values[i] = (T) (result); \
    } \
    break;

#define CASES_INTEGER(T, A) \
  CASE (RELU, T, MAX (x, 0)) \
  CASE (ABS, T, x < 0 ? -(A) x : (A) x) \
  case GST_CUDAMAT_ACTIVATION_POWER: \
    CASE (SQUARE, T, (A) x *(A) x)

#define CASES_FLOAT(T, A) \
  CASE (RELU, T, x < 0 ? 0 : x) \
  CASE (GELU, T, x / 2 * ERFC (-x * (T) M_SQRT1_2)) \
  CASE (GELU_TANH, T, gelu_tanh (x)) \
  CASE (SIGMOID, T, cpu_sigmoid (x)) \
  CASE (TANH, T, cpu_tanh (x)) \
  CASE (ABS, T, FABS (x)) \
  CASE (SQRT, T, SQRT (x)) \
  CASE (LOG, T, cpu_log (x)) \
  CASE (LOG10, T, cpu_log (x) * M_LOG10E) \
  case GST_CUDAMAT_ACTIVATION_POWER: \
    CASE (SQUARE, T, CPU_TIMES (x, x))

#define CASES_COMPLEX(T, A) \
  CASE (SIGMOID, T, complex_sigmoid (x)) \
  CASE (TANH, T, ctanh (x)) \
  CASE (ABS, T, MODULUS (x)) \
  CASE (SQUARE, T, CPU_TIMES (x, x)) \
  CASE (POWER, T, power (x)) \
  CASE (SQRT, T, csqrt (x)) \
  CASE (LOG, T, clog (x)) \
  CASE (LOG10, T, clog (x) * M_LOG10E)

#define KERNEL(ID, T, A, W, kind) \
  GST_CUDAMAT_VECTORIZED static void activate_##ID ( \
      gpointer data, gint count, GstCudamatActivation activation) \
  { \
    T *values = data; \
\
    switch (activation) { \
      CASES_##kind (T, A) default : break; \
    } \
  }
#define ROW(ID, ...) [GST_CUDAMAT_##ID] = activate_##ID,

CPU_TYPES (KERNEL)

void
gst_cudamat_cpu_activate (gpointer values, GstCudamatDType dtype, gint count,
    GstCudamatActivation activation)
{
  static void (*const kernels[]) (
      gpointer, gint, GstCudamatActivation) = { CPU_TYPES (ROW) };

  kernels[dtype](values, count, activation);
}
