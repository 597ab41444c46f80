/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Lets host loops use the vector instructions of the CPU that they run on. */

#pragma once

#include <glib.h>

/* Compiles a function once for each level of x86-64; the loader picks one. It
 * does so before ThreadSanitizer is ready, and Clang knows no levels here. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && \
    __GNUC__ >= 12 && !defined(__SANITIZE_THREAD__) && \
    !defined(__SANITIZE_ADDRESS__)
#define GST_CUDAMAT_VECTORIZED \
  __attribute__ (( \
      target_clones ("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define GST_CUDAMAT_VECTORIZED
#endif

/* For what a vectorised function calls, which must become part of it. */
#define GST_CUDAMAT_INLINE static inline __attribute__ ((always_inline))

/* The bits of @value, which is a @from, as a @to. */
#define GST_CUDAMAT_BITS(to, from, value) \
  (((union { \
    from in; \
    to out; \
  }){ .in = (value) }) \
          .out)
