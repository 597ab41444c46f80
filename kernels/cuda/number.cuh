/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The element types in kernels: what each is stored as and computed in. */

#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>
#include <type_traits>

#include "kernels/dtype.h"

#define DEVICE __device__ __forceinline__

/* Aligned only as its components are, like the tensors. */
template <typename R>
struct Complex
{
  R re, im;

  DEVICE Complex operator+ (Complex z) const
  {
    return { re + z.re, im + z.im };
  }

  DEVICE Complex operator* (Complex z) const
  {
    return { re * z.re - im * z.im, re * z.im + im * z.re };
  }

  DEVICE Complex operator* (R s) const
  {
    return { re * s, im * s };
  }

  DEVICE Complex operator/ (R s) const
  {
    return { re / s, im / s };
  }

  /* Smith's method, as in NumPy. */
  DEVICE Complex operator/ (Complex z) const
  {
    if (z.re == 0 && z.im == 0)
      return *this / R (0);
    if (fabs (z.re) >= fabs (z.im)) {
      R ratio = z.im / z.re;

      return Complex{ re + im * ratio, im - re * ratio } /
          (z.re + z.im * ratio);
    }

    R ratio = z.re / z.im;

    return Complex{ re * ratio + im, im * ratio - re } / (z.im + z.re * ratio);
  }
};

/* Wide is what a type is computed in, Real is what that is scaled by, and Sum
 * is its 64-bit form. Integers are computed unsigned, so that they wrap. */
template <typename W, typename R, typename S>
struct TraitsOf
{
  using Wide = W;
  using Real = R;
  using Sum = S;
};

template <typename T>
struct Traits : TraitsOf<float, float, double>
{
};
template <>
struct Traits<double> : TraitsOf<double, double, double>
{
};
template <>
struct Traits<int32_t> : TraitsOf<uint32_t, uint32_t, uint64_t>
{
};
template <>
struct Traits<int64_t> : TraitsOf<uint64_t, uint64_t, uint64_t>
{
};
template <typename R>
struct Traits<Complex<R>> : TraitsOf<Complex<R>, R, Complex<double>>
{
};

template <typename T>
using Wide = typename Traits<T>::Wide;
template <typename T>
using Real = typename Traits<T>::Real;
template <typename T>
using Sum = typename Traits<T>::Sum;

template <typename T>
constexpr bool is_complex = false;
template <typename R>
constexpr bool is_complex<Complex<R>> = true;
template <typename T>
constexpr bool is_integer = std::is_integral_v<T>;
template <typename T>
constexpr bool is_real_float = !is_complex<T> && !is_integer<T>;

/* Between the forms of one kind of number, or from real to complex. */
template <typename To, typename From>
DEVICE To
as (From x)
{
  if constexpr (is_complex<To> && is_complex<From>)
    return { Real<To> (x.re), Real<To> (x.im) };
  else if constexpr (is_complex<To>)
    return { Real<To> (x), 0 };
  else
    return To (x);
}

template <typename T>
DEVICE Wide<T>
widen (T x)
{
  return as<Wide<T>> (x);
}

template <typename W>
DEVICE W
conjugate_if (bool wanted, W x)
{
  if constexpr (is_complex<W>)
    x.im = wanted ? -x.im : x.im;
  return x;
}

/* An alpha or a beta, on the host. */
template <typename T>
Real<T>
scalar (double value)
{
  if constexpr (is_integer<T>)
    return Real<T> (int64_t (value));
  else
    return Real<T> (value);
}

namespace stored {
using int8 = int8_t;
using uint8 = uint8_t;
using int16 = int16_t;
using uint16 = uint16_t;
using int32 = int32_t;
using uint32 = uint32_t;
using int64 = int64_t;
using uint64 = uint64_t;
using float16 = __half;
using bfloat16 = __nv_bfloat16;
using float32 = float;
using float64 = double;
using complex64 = Complex<float>;
using complex128 = Complex<double>;
} // namespace stored

#define CUDA_DTYPE_CASE(ID, name, ...) \
  case GST_CUDAMAT_##ID: \
    return function (stored::name{});

/* Calls @function with a value of the C++ type that @dtype is stored as. */
template <typename F>
void
with_compute_type (GstCudamatDType dtype, F function)
{
  switch (dtype) {
    GST_CUDAMAT_COMPUTE_DTYPES (CUDA_DTYPE_CASE)
    default:
      g_return_if_reached ();
  }
}

#pragma nv_exec_check_disable
template <typename F>
__host__ DEVICE void
with_any_type (GstCudamatDType dtype, F function)
{
  switch (dtype) {
    GST_CUDAMAT_DTYPES (CUDA_DTYPE_CASE)
    default:
      return;
  }
}
