/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The host's casts, against arithmetic in long double. */

#include <float.h>

#include "tests/check/rig.h"

static const GstCudamatDType dtypes[] = { GST_CUDAMAT_DTYPES (RIG_DTYPE) };

/* The bits of a float's fraction; the rest are its sign and exponent. */
static const gint fractions[GST_CUDAMAT_N_DTYPES] = { [GST_CUDAMAT_FLOAT16] =
                                                          10,
  [GST_CUDAMAT_BFLOAT16] = 7,
  [GST_CUDAMAT_FLOAT32] = 23,
  [GST_CUDAMAT_FLOAT64] = 52 };

static gint
width_of (GstCudamatDType dtype)
{
  return 8 * gst_cudamat_dtype_size (dtype);
}

static gint
bias_of (GstCudamatDType dtype)
{
  return (1 << (width_of (dtype) - fractions[dtype] - 2)) - 1;
}

static long double
decode (const guint8 *element, GstCudamatDType dtype)
{
  gint width = width_of (dtype), fraction = fractions[dtype];
  guint64 bits = 0;

  for (gint i = 0; i < width / 8; i++)
    bits = bits << 8 |
        element[G_BYTE_ORDER == G_BIG_ENDIAN ? i : width / 8 - 1 - i];

  gboolean negative = (bits >> (width - 1)) != 0;

  if (gst_cudamat_dtype_is_integer (dtype)) {
    return negative &&
            gst_cudamat_dtype_info (dtype)->kind == GST_CUDAMAT_KIND_SIGNED
        ? bits - ldexpl (1, width)
        : bits;
  }

  gint bias = bias_of (dtype),
       exponent = (gint) (bits >> fraction) & (2 * bias + 1);
  long double part =
      ldexpl (bits & ((G_GUINT64_CONSTANT (1) << fraction) - 1), -fraction);
  long double value = exponent > 2 * bias
      ? (part == 0 ? INFINITY : NAN)
      : ldexpl (part + (exponent > 0), MAX (exponent, 1) - bias);

  return negative ? -value : value;
}

static long double
round_to (long double value, GstCudamatDType dtype)
{
  if (gst_cudamat_dtype_is_integer (dtype)) {
    gboolean is_signed =
        gst_cudamat_dtype_info (dtype)->kind == GST_CUDAMAT_KIND_SIGNED;
    long double end = ldexpl (1, width_of (dtype) - is_signed);

    return isnan (value)
        ? 0
        : CLAMP (rintl (value), is_signed ? -end : 0, end - 1) + 0.0L;
  }
  if (value == 0 || !isfinite (value))
    return value;

  gint place = MAX (ilogbl (value), 1 - bias_of (dtype)) - fractions[dtype];

  value = ldexpl (rintl (ldexpl (value, -place)), place);
  return value != 0 && ilogbl (value) > bias_of (dtype) ? value * INFINITY
                                                        : value;
}

static void
check_cast (
    const guint8 *src, GstCudamatDType from, GstCudamatDType to, gsize count)
{
  GstCudamatDType from_real = gst_cudamat_dtype_real (from),
                  to_real = gst_cudamat_dtype_real (to);
  gsize from_size = gst_cudamat_dtype_size (from),
        to_size = gst_cudamat_dtype_size (to);
  g_autofree guint8 *memory = g_malloc (count * to_size + 1);
  guint8 *dest = memory + 1;
  gboolean safe = TRUE;

  gst_cudamat_cast (dest, to, src, from, count);
  for (gsize i = 0; i < count; i++) {
    for (gsize part = 0; part < (to == to_real ? 1 : 2); part++) {
      long double was = part && from == from_real
          ? 0
          : decode (src + i * from_size + part * from_size / 2, from_real);
      long double got =
          decode (dest + i * to_size + part * to_size / 2, to_real);
      long double wanted = round_to (
          to_size == 2 && !gst_cudamat_dtype_is_integer (to) ? (gdouble) was
                                                             : was,
          to_real);

      if (isnan (wanted)
              ? !isnan (got)
              : got != wanted || !signbit (got) != !signbit (wanted)) {
        fail ("%s %La is %La as %s, not %La", gst_cudamat_dtype_name (from),
            was, got, gst_cudamat_dtype_name (to), wanted);
      }
      safe &= gst_cudamat_dtype_is_integer (to) ? got == was
                                                : !isinf (got) || isinf (was);
    }
  }

  fail_unless (safe || !gst_cudamat_cast_is_safe (to, from),
      "%s to %s is not safe", gst_cudamat_dtype_name (from),
      gst_cudamat_dtype_name (to));
  if (from == from_real || to != to_real)
    fail_unless_equals_int (
        gst_cudamat_cast_checked (dest, to, src, from, count, NULL), safe);
}

GST_START_TEST (test_every_pair_on_random_bits)
{
  enum
  {
    COUNT = 1100
  };
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  guint8 bytes[COUNT * 16 + 1];
  gdouble values[COUNT];

  for (EACH (from, dtypes)) {
    for (gsize i = 0; i < sizeof bytes; i++)
      bytes[i] = g_rand_int (random);
    /* Half are multiples of a half, near a power of two. */
    for (gsize i = 0; i < COUNT / 2; i++) {
      values[i] = ldexp (i % 2 ? 1 : -1, g_rand_int_range (random, 0, 66));
      values[i] += g_rand_int_range (random, -3, 4) / 2.0;
    }
    gst_cudamat_cast (bytes + 1, *from, values, GST_CUDAMAT_FLOAT64, COUNT / 2);

    for (EACH (to, dtypes)) {
      /* Where long double is short, it is no reference for 64-bit integers. */
      if (LDBL_MANT_DIG >= 64 || MAX (width_of (*from), width_of (*to)) < 64)
        check_cast (bytes + 1, *from, *to, COUNT);
    }
  }
}
GST_END_TEST;

GST_START_TEST (test_every_tie_of_the_short_floats)
{
  static const GstCudamatDType shorts[] = { GST_CUDAMAT_FLOAT16,
    GST_CUDAMAT_BFLOAT16 };
  const gsize count = 1 << 15;
  g_autofree guint16 *all = g_new (guint16, count + 1);
  g_autofree gdouble *doubles = g_new (gdouble, 3 * count);
  g_autofree gfloat *floats = g_new (gfloat, 3 * count);

  for (gsize i = 0; i <= count; i++)
    all[i] = i;

  for (EACH (dtype, shorts)) {
    check_cast ((guint8 *) all, *dtype, GST_CUDAMAT_FLOAT32, count);
    for (gsize i = 0; i < count; i++) {
      gdouble tie = (gdouble) (decode ((guint8 *) &all[i], *dtype) +
                        decode ((guint8 *) &all[i + 1], *dtype)) /
          2;

      doubles[3 * i] = floats[3 * i] = tie;
      doubles[3 * i + 1] = nextafter (tie, 0);
      doubles[3 * i + 2] = -nextafter (tie, INFINITY);
      floats[3 * i + 1] = nextafterf (tie, 0);
      floats[3 * i + 2] = -nextafterf (tie, INFINITY);
    }
    check_cast ((guint8 *) doubles, GST_CUDAMAT_FLOAT64, *dtype, 3 * count);
    check_cast ((guint8 *) floats, GST_CUDAMAT_FLOAT32, *dtype, 3 * count);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_lost_value_is_named)
{
  const struct
  {
    gconstpointer value;
    GstCudamatDType from, to;
    const gchar *message;
  } cases[] = {
    { &(gint32){ 70000 }, GST_CUDAMAT_INT32, GST_CUDAMAT_FLOAT16,
        "70000 does not fit in float16" },
    { &(gint32){ 65519 }, GST_CUDAMAT_INT32, GST_CUDAMAT_FLOAT16, NULL },
    { &(gint8){ -1 }, GST_CUDAMAT_INT8, GST_CUDAMAT_UINT64,
        "-1 does not fit in uint64" },
    { &(guint64){ G_MAXINT64 }, GST_CUDAMAT_UINT64, GST_CUDAMAT_INT64, NULL },
    { &(guint64){ G_MAXINT64 + 1ull }, GST_CUDAMAT_UINT64, GST_CUDAMAT_INT64,
        "9223372036854775808 does not fit in int64" },
    { &(gdouble){ 0x1p63 }, GST_CUDAMAT_FLOAT64, GST_CUDAMAT_INT64,
        "9.223372036854776e+18 does not fit in int64" },
    { &(gdouble){ -0x1p63 }, GST_CUDAMAT_FLOAT64, GST_CUDAMAT_INT64, NULL },
    { &(gfloat){ 0.1f }, GST_CUDAMAT_FLOAT32, GST_CUDAMAT_INT32,
        "0.1 does not fit in int32: it has a fraction" },
    { &(gfloat){ NAN }, GST_CUDAMAT_FLOAT32, GST_CUDAMAT_INT32,
        "nan does not fit in int32" },
    { &(gdouble){ 1e39 }, GST_CUDAMAT_FLOAT64, GST_CUDAMAT_FLOAT32,
        "1e+39 does not fit in float32" },
    { &(gdouble){ INFINITY }, GST_CUDAMAT_FLOAT64, GST_CUDAMAT_FLOAT16, NULL },
    { (gdouble[]){ 1, -2 }, GST_CUDAMAT_COMPLEX128, GST_CUDAMAT_FLOAT64,
        "1-2j does not fit in float64: it has an imaginary part" },
    { (gdouble[]){ 3, 0 }, GST_CUDAMAT_COMPLEX128, GST_CUDAMAT_INT32, NULL },
  };

  for (EACH (c, cases)) {
    g_autoptr (GError) error = NULL;
    gdouble dest;

    fail_unless_equals_int (
        gst_cudamat_cast_checked (&dest, c->to, c->value, c->from, 1, &error),
        !c->message);
    if (error)
      fail_unless_equals_string (error->message, c->message);
  }
}
GST_END_TEST;

SUITE (kernel_cast, ON_HOST, TEST (test_every_pair_on_random_bits),
    TEST (test_every_tie_of_the_short_floats),
    TEST (test_a_lost_value_is_named));
