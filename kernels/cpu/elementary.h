/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Elementary functions without calls or branches, so that loops over them are
 * vectorised. They are accurate to a few units in the last place. */

#pragma once

#include <math.h>

#include "kernels/vectorize.h"

/* ln 2 in two parts, the first with enough zeros to be multiplied exactly. */
#define LN2_HIGH 0x1.62e42fee00000p-1
#define LN2_LOW 0x1.a39ef35793c76p-33

/* Added to a small number, this leaves the nearest integer in the low bits. */
#define ROUNDER 0x1.8p52

/* 2^@power, for a whole @power from -1022 to 1023. */
GST_CUDAMAT_INLINE gdouble
cpu_power_of_two (gdouble power)
{
  return GST_CUDAMAT_BITS (gdouble, guint64,
      GST_CUDAMAT_BITS (guint64, gdouble, power + (ROUNDER + 1023)) << 52);
}

/* e^@x as 2^@power * (1 + result), by Taylor's series around the power. */
GST_CUDAMAT_INLINE gdouble
cpu_exp_parts (gdouble x, gdouble *power)
{
  static const gdouble terms[] = { 1 / 6227020800., 1 / 479001600.,
    1 / 39916800., 1 / 3628800., 1 / 362880., 1 / 40320., 1 / 5040., 1 / 720.,
    1 / 120., 1 / 24., 1 / 6., 1 / 2., 1 };
  gdouble whole = (x * M_LOG2E + ROUNDER) - ROUNDER;
  gdouble rest = (x - whole * LN2_HIGH) - whole * LN2_LOW;
  gdouble sum = terms[0];

#pragma GCC unroll 16
  for (gsize i = 1; i < G_N_ELEMENTS (terms); i++)
    sum = sum * rest + terms[i];
  *power = whole;
  return sum * rest;
}

GST_CUDAMAT_INLINE gdouble
cpu_exp (gdouble x)
{
  gdouble power;
  gdouble value = 1 + cpu_exp_parts (CLAMP (x, -746, 710), &power);
  /* Scaling twice reaches the subnormals and infinity. */
  gdouble half = (power * 0.5 + ROUNDER) - ROUNDER;

  return value * cpu_power_of_two (half) * cpu_power_of_two (power - half);
}

GST_CUDAMAT_INLINE gdouble
cpu_sigmoid (gdouble x)
{
  return 1 / (1 + cpu_exp (-x));
}

GST_CUDAMAT_INLINE gdouble
cpu_tanh (gdouble x)
{
  gdouble power;
  gdouble rest = cpu_exp_parts (fabs (x) > 20 ? 40 : 2 * fabs (x), &power);
  gdouble scale = cpu_power_of_two (power);
  gdouble less_one = rest * scale + (scale - 1);

  return copysign (less_one / (less_one + 2), x);
}

/* With x = 2^power * m and m near 1, ln m = 2 artanh ((m - 1) / (m + 1)). */
GST_CUDAMAT_INLINE gdouble
cpu_log (gdouble x)
{
  gdouble normal = x < 0x1p-1022 ? x * 0x1p54 : x;
  guint64 bits = GST_CUDAMAT_BITS (guint64, gdouble, normal);
  guint64 biased = (bits +
                       (GST_CUDAMAT_BITS (guint64, gdouble, 1.0) -
                           GST_CUDAMAT_BITS (guint64, gdouble, M_SQRT1_2))) >>
      52;
  gdouble m =
      GST_CUDAMAT_BITS (gdouble, guint64, bits - ((biased - 1023) << 52));
  gdouble power = GST_CUDAMAT_BITS (gdouble, guint64,
                      GST_CUDAMAT_BITS (guint64, gdouble, ROUNDER) + biased) -
      (ROUNDER + (x < 0x1p-1022 ? 1023 + 54 : 1023));
  gdouble s = (m - 1) / (m + 1), sum = 0;

#pragma GCC unroll 16
  for (gint odd = 21; odd >= 1; odd -= 2)
    sum = sum * (s * s) + 2.0 / odd;

  gdouble value = power * LN2_HIGH + (sum * s + power * LN2_LOW);
  gdouble edge = x == 0 ? -INFINITY : x < 0 ? NAN : x;

  return x > 0 && x < INFINITY ? value : edge;
}
