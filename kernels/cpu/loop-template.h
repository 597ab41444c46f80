/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The macros with which loops.c and elementary.c define the loops of
 * loops.h. */

#pragma once

#include <math.h>

#include "kernels/cpu/loops.h"
#include "kernels/vectorize.h"

G_BEGIN_DECLS

/* Defines loop_<OP>_<ID>(). @result is made of x and y, which have the type T,
 * and of the truth value z. */
/* clang-format off */
#define CPU_DEFINE_LOOP(ID, T, OP, Result, result) \
  GST_CUDAMAT_VECTORIZED static void \
  loop_##OP##_##ID (gpointer out, const CpuValues *first, \
      const CpuValues *second, const CpuValues *third, gint count) \
  { \
    const CpuValues a = *first, b = *second, c = *third; \
\
    for (gint64 start = 0; start < count; start += CPU_LANES) { \
      gint64 at = MIN (start, count - CPU_LANES); \
      const T *xs = (const T *) a.data + (at & ((gint64) a.uniform - 1)); \
      const T *ys = (const T *) b.data + (at & ((gint64) b.uniform - 1)); \
      const gint32 *zs = \
          (const gint32 *) c.data + (at & ((gint64) c.uniform - 1)); \
\
      if (cpu_op_is_slow (GST_CUDAMAT_OP_##OP) && a.next) \
        __builtin_prefetch ((const T *) a.next + at); \
      _Pragma ("omp simd") \
      for (gint64 i = 0; i < CPU_LANES; i++) { \
        G_GNUC_UNUSED T x = xs[i], y = ys[i]; \
        G_GNUC_UNUSED gint32 z = \
            GST_CUDAMAT_OP_##OP == GST_CUDAMAT_OP_WHERE ? zs[i] : 0; \
\
        ((Result *) out)[at + i] = (Result) (result); \
      } \
    } \
  }

/* The operations that are built from exp, log and tanh. In GELU_TANH, (1 + tanh
 * u) / 2 is computed as the sigmoid of 2u, which does not cancel. */
#define CPU_ELEMENTARY_OPS(X, ID, T, exp, log, tanh) \
  X (ID, T, EXP, T, exp (x)) \
  X (ID, T, LOG, T, log (x)) \
  X (ID, T, TANH, T, tanh (x)) \
  X (ID, T, SIGMOID, T, 1 / (1 + exp (-x))) \
  X (ID, T, SILU, T, x / (1 + exp (-x))) \
  X (ID, T, GELU_TANH, T, x / (1 + exp ((T) -(M_2_SQRTPI * M_SQRT2) * \
      (x + (T) 0.044715 * x * x * x))))
/* clang-format on */

/* Returns the float32 loop of one of those operations. */
CpuLoop gst_cudamat_cpu_elementary_loop (GstCudamatOp op);

G_END_DECLS
