/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The last steps of every kernel: scale, add, activate and store. */

#pragma once

#include "kernels/cuda/launch.cuh"

/* The rarer activations are calls, which keeps every kernel small. */
template <typename R>
__device__ __noinline__ R
activate_slowly (R x, GstCudamatActivation activation)
{
  switch (activation) {
    case GST_CUDAMAT_ACTIVATION_GELU:
      return x / 2 * erfc (x * R (-M_SQRT1_2));
    case GST_CUDAMAT_ACTIVATION_GELU_TANH:
      /* (1 + tanh u) / 2 is the sigmoid of 2u, which does not cancel. */
      return x /
          (1 +
              exp (R (-M_2_SQRTPI * M_SQRT2) * (x + R (0.044715) * x * x * x)));
    case GST_CUDAMAT_ACTIVATION_SIGMOID:
      return 1 / (1 + exp (-x));
    case GST_CUDAMAT_ACTIVATION_TANH:
      return tanh (x);
    case GST_CUDAMAT_ACTIVATION_ABS:
      return fabs (x);
    case GST_CUDAMAT_ACTIVATION_SQRT:
      return sqrt (x);
    case GST_CUDAMAT_ACTIVATION_LOG:
      return log (x);
    case GST_CUDAMAT_ACTIVATION_LOG10:
      return log10 (x);
    default:
      return x * x;
  }
}

template <typename R>
DEVICE Complex<R>
complex_exp (Complex<R> z)
{
  return Complex<R>{ cospi (z.im * R (M_1_PI)), sinpi (z.im * R (M_1_PI)) } *
      exp (z.re);
}

template <typename R>
DEVICE Complex<R>
complex_sqrt (Complex<R> z)
{
  R larger = sqrt (hypot (z.re, z.im) / 2 + fabs (z.re) / 2);
  R smaller = larger == 0 ? 0 : fabs (z.im) / (2 * larger);

  return z.re >= 0 ? Complex<R>{ larger, copysign (smaller, z.im) }
                   : Complex<R>{ smaller, copysign (larger, z.im) };
}

/* Kahan's form, which neither cancels near 0 nor overflows. */
template <typename R>
DEVICE Complex<R>
complex_tanh (Complex<R> z)
{
  R s = sinh (fmin (fabs (z.re), R (40))), turn = z.im * R (M_1_PI);
  R sine = sinpi (turn), cosine = cospi (turn);

  if (isnan (z.re))
    return { z.re, z.re };
  return Complex<R>{ copysign (s * sqrt (1 + s * s), z.re), sine * cosine } /
      (s * s + cosine * cosine);
}

template <typename R>
__device__ __noinline__ Complex<R>
activate_slowly (Complex<R> z, GstCudamatActivation activation)
{
  const Complex<R> one{ 1, 0 };

  switch (activation) {
    case GST_CUDAMAT_ACTIVATION_SIGMOID: {
      Complex<R> small = complex_exp (z.re < 0 ? z : z * R (-1));

      return (z.re < 0 ? small : one) / (one + small);
    }
    case GST_CUDAMAT_ACTIVATION_TANH:
      return complex_tanh (z);
    case GST_CUDAMAT_ACTIVATION_ABS:
      return { hypot (z.re, z.im), 0 };
    case GST_CUDAMAT_ACTIVATION_POWER:
      return { z.re * z.re + z.im * z.im, 0 };
    case GST_CUDAMAT_ACTIVATION_SQRT:
      return complex_sqrt (z);
    case GST_CUDAMAT_ACTIVATION_LOG:
    case GST_CUDAMAT_ACTIVATION_LOG10:
      return Complex<R>{ log (hypot (z.re, z.im)), atan2 (z.im, z.re) } *
          R (activation == GST_CUDAMAT_ACTIVATION_LOG ? 1 : M_LOG10E);
    default:
      return z * z;
  }
}

template <typename W>
DEVICE W
activate (W x, GstCudamatActivation activation)
{
  if (activation == GST_CUDAMAT_ACTIVATION_NONE)
    return x;

  if constexpr (is_integer<W>) {
    bool negative = std::make_signed_t<W> (x) < 0;

    if (activation == GST_CUDAMAT_ACTIVATION_RELU)
      return negative ? 0 : x;
    if (activation == GST_CUDAMAT_ACTIVATION_ABS)
      return negative ? 0 - x : x;
    return x * x;
  } else {
    if constexpr (!is_complex<W>) {
      if (activation == GST_CUDAMAT_ACTIVATION_RELU)
        return x < 0 ? 0 : x;
    }
    return activate_slowly (x, activation);
  }
}

/* A result computed in Wide<T>, which an activation may make real. */
template <typename T>
struct Output
{
  void *data;
  GstCudamatActivation activation;

  DEVICE bool becomes_real () const
  {
    return is_complex<T> &&
        (activation == GST_CUDAMAT_ACTIVATION_ABS ||
            activation == GST_CUDAMAT_ACTIVATION_POWER);
  }

  DEVICE void store (int64_t index, Wide<T> value) const
  {
    value = activate (value, activation);
    if constexpr (is_complex<T>) {
      if (becomes_real ()) {
        static_cast<Real<T> *> (data)[index] = value.re;
        return;
      }
    }
    static_cast<T *> (data)[index] = as<T> (value);
  }

  /* The first @valid of N neighbours. */
  template <int N>
  DEVICE void store (
      int64_t index, const Wide<T> (&values)[N], int64_t valid) const
  {
    Pack<T, N> pack;

#pragma unroll
    for (int i = 0; i < N; i++) {
      if (!becomes_real ())
        pack.at[i] = as<T> (activate (values[i], activation));
      else if (i < valid)
        store (index + i, values[i]);
    }
    if (!becomes_real ())
      store_pack (static_cast<T *> (data) + index, pack, valid);
  }
};

template <typename T>
struct Matrix
{
  const T *data;
  int64_t batch_stride, row_stride, col_stride;
  bool conjugate;

  Matrix (const GstCudamatMatrix &m)
      : data (static_cast<const T *> (m.at.data)),
        batch_stride (m.batch_stride), row_stride (m.row_stride),
        col_stride (m.col_stride), conjugate (m.conjugate)
  {
  }

  DEVICE const T *at (int64_t batch, int64_t row, int64_t col) const
  {
    return data + batch * batch_stride + row * row_stride + col * col_stride;
  }

  DEVICE Wide<T> read (T stored) const
  {
    return conjugate_if (conjugate, widen (stored));
  }
};

/* out = act (alpha * product + beta * c + bias) */
template <typename T>
struct Epilogue
{
  Real<T> alpha, beta;
  Matrix<T> c, bias;
  Output<T> out;
  int64_t out_batch_stride, out_row_stride;

  Epilogue (const GstCudamatScalars &scalars, const GstCudamatMatrix &c,
      const GstCudamatMatrix &bias, const GstCudamatMatrix &out)
      : alpha (scalar<T> (scalars.alpha)), beta (scalar<T> (scalars.beta)),
        c (c), bias (bias), out{ out.at.data, scalars.activation },
        out_batch_stride (out.batch_stride), out_row_stride (out.row_stride)
  {
  }

  Epilogue (const GstCudamatGemm &op)
      : Epilogue (op.scalars, op.c, op.bias, op.out)
  {
  }

  Epilogue (const GstCudamatSpmv &op, int64_t rows)
      : Epilogue (op.scalars, op.c, {}, { op.out, 0, rows, 1 })
  {
  }

  DEVICE Wide<T> add (int64_t batch, int64_t row, int64_t col, Wide<T> x) const
  {
    x = x * alpha;
    if (c.data)
      x = x + widen (*c.at (batch, row, col)) * beta;
    if (bias.data)
      x = x + widen (*bias.at (batch, row, col));
    return x;
  }

  DEVICE void store (int64_t batch, int64_t row, int64_t col, Wide<T> x) const
  {
    out.store (batch * out_batch_stride + row * out_row_stride + col,
        add (batch, row, col, x));
  }

  /* The first @valid of N neighbours in a row. */
  template <int N>
  DEVICE void store (int64_t batch, int64_t row, int64_t col, Wide<T> (&x)[N],
      int64_t valid) const
  {
#pragma unroll
    for (int i = 0; i < N; i++) {
      if (i < valid)
        x[i] = add (batch, row, col + i, x[i]);
    }
    out.store (batch * out_batch_stride + row * out_row_stride + col, x, valid);
  }
};
