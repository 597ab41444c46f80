/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Operations work on blocks: short contiguous runs in the type that is computed
 * in. Strides, broadcasts and 16-bit floats end here, which leaves each
 * operation a few plain loops. */

#pragma once

#include <complex.h>
#include <math.h>
#include <string.h>

#include "kernels/cast.h"
#include "kernels/operations.h"
#include "kernels/vectorize.h"

G_BEGIN_DECLS

/* X (ID, type, type for arithmetic, type for long sums, kind): the types that C
 * has arithmetic for. Integers are unsigned in it, and so wrap. */
#define CPU_WIDE_TYPES(X) \
  X (INT64, gint64, guint64, guint64, INTEGER) \
  X (FLOAT64, gdouble, gdouble, gdouble, FLOAT) \
  X (COMPLEX128, double complex, double complex, double complex, COMPLEX)
#define CPU_TYPES(X) \
  X (INT32, gint32, guint32, guint32, INTEGER) \
  X (FLOAT32, gfloat, gfloat, gdouble, FLOAT) \
  X (COMPLEX64, float complex, float complex, double complex, COMPLEX) \
  CPU_WIDE_TYPES (X)

/* As NumPy multiplies. C's operator looks for infinities behind each NaN, which
 * keeps a loop from being vectorised. */
#define CPU_DEFINE_TIMES(name, T) \
  GST_CUDAMAT_INLINE T name (T a, T b) \
  { \
    T z = a; \
\
    __real__ z = __real__ a * __real__ b - __imag__ a * __imag__ b; \
    __imag__ z = __real__ a * __imag__ b + __imag__ a * __real__ b; \
    return z; \
  }

CPU_DEFINE_TIMES (cpu_times_complex64, float complex)
CPU_DEFINE_TIMES (cpu_times_complex128, double complex)

#define CPU_TIMES(a, b) \
  _Generic((a), float complex \
           : cpu_times_complex64 (a, b), double complex \
           : cpu_times_complex128 (a, b), default \
           : (a) * (b))

/* Elements in a block. */
#define CPU_BLOCK 512

typedef struct
{
  _Alignas(64) guint8 bytes[CPU_BLOCK * sizeof (double complex)];
} CpuBlock;

/* The member of CPU_TYPES that a compute type is computed in. */
static inline GstCudamatDType
cpu_work_dtype (GstCudamatDType dtype)
{
  return gst_cudamat_dtype_size (dtype) == 2 ? GST_CUDAMAT_FLOAT32 : dtype;
}

/* The address of element @index. */
static inline gpointer
cpu_element (gconstpointer data, GstCudamatDType dtype, gint64 index)
{
  return (guint8 *) data + index * (gint64) gst_cudamat_dtype_size (dtype);
}

/* These three leave out the unused axes, which are most of a view, and join the
 * others where they can. A matrix is seen as [batch, rows, cols]. */
void gst_cudamat_cpu_view_copy (
    GstCudamatView *view, const GstCudamatView *from);
void gst_cudamat_cpu_view_matrix (GstCudamatView *view,
    const GstCudamatMatrix *matrix, GstCudamatDType dtype, gint64 batch,
    gint64 rows, gint64 cols);
void gst_cudamat_cpu_view_line (GstCudamatView *view, gpointer data,
    GstCudamatDType dtype, gint64 length, gint64 stride);

/* Where @count elements from the @start-th, in row-major order, already lie
 * side by side as @dtype; NULL if they do not. */
gpointer gst_cudamat_cpu_view_run (const GstCudamatView *view, gint64 start,
    gint count, GstCudamatDType dtype);

/* A block of a view as @dtype: in place, or else cast into @spare. */
gconstpointer gst_cudamat_cpu_read (const GstCudamatView *view, gint64 start,
    gint count, GstCudamatDType dtype, gpointer spare);

/* Casts a block into a view, unless @values is that place already. */
void gst_cudamat_cpu_write (const GstCudamatView *view, gint64 start,
    gint count, GstCudamatDType dtype, gconstpointer values);

/* Activates a block in place and writes it. */
void gst_cudamat_cpu_finish (const GstCudamatView *view, gint64 start,
    gint count, GstCudamatDType dtype, gpointer values,
    GstCudamatActivation activation);

G_END_DECLS
