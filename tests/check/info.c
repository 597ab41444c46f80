/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Caps to tensor descriptions and back. */

#include "tests/check/suite.h"

#include "elements/tensor/info.h"

static gboolean
parse (const gchar *fields, GstCudamatInfo *info, GError **error)
{
  g_autofree gchar *text = g_strconcat ("other/tensors,", fields, NULL);
  g_autoptr (GstCaps) caps = gst_caps_from_string (text);

  return gst_cudamat_info_from_caps (info, caps, error);
}

GST_START_TEST (test_rank_comes_from_the_hint_or_the_ones)
{
  static const gchar *const cases[][2] = {
    { "dimensions=(string)256:16:1:1", "16x256" },
    { "dimensions=(string)256:1:1:1", "1x256" },
    { "dimensions=(string)3:4:5:1", "5x4x3" },
    { "dimensions=(string)256:1:1:1,rank=1", "256" },
    { "dimensions=(string)256:16,rank=3", "1x16x256" },
    { "dimensions=(string)1:1:1:1,rank=0", "a scalar" },
    { "dimensions=(string)0:2:1:1", "2x0" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree gchar *fields = g_strconcat (cases[i][0], ",types=int16", NULL);
    GstCudamatInfo info, again;

    fail_unless (parse (fields, &info, NULL));

    GstCudamatShapeText text = gst_cudamat_shape_to_text (&info.shape);
    g_autoptr (GstCaps) caps = gst_cudamat_info_to_caps (&info);

    fail_unless_equals_string (text.str, cases[i][1]);
    fail_unless (gst_cudamat_info_from_caps (&again, caps, NULL));
    fail_unless (gst_cudamat_info_equal (&info, &again));
  }
}
GST_END_TEST;

GST_START_TEST (test_bad_caps_name_the_cause)
{
  static const gchar *const cases[][2] = {
    { "dimensions=640:480,types=int8", "dimensions=(string)" },
    { "dimensions=16,types=int8", "dimensions=(string)" },
    { "dimensions=(string)4:x,types=int8", "\"4:x\"" },
    { "dimensions=(string)4:4,types=quad", "\"quad\"" },
    { "dimensions=(string)4:4", "no \"types\"" },
    { "dimensions=(string)4:4,types=int8,rank=1", "rank=1" },
    { "dimensions=(string)4294967296:4294967296,types=int8", "too large" },
    { "dimensions=(string)1:1:1:1:1:1:1:1:1:1:1:1:1:1:1:1:1,types=int8",
        "16 axes" },
    { "sparse=csr,dimensions=(string)3.2.2,types=int32.int32.float32",
        "num-columns" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GError) error = NULL;
    GstCudamatInfo info;

    fail_if (parse (cases[i][0], &info, &error));
    fail_unless (strstr (error->message, cases[i][1]), "%s", error->message);
  }
}
GST_END_TEST;

SUITE (info, ON_HOST, TEST (test_rank_comes_from_the_hint_or_the_ones),
    TEST (test_bad_caps_name_the_cause));
