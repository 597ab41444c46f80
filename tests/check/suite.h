/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The gst-check suites, which all link into one program. */

#pragma once

#include <gst/check/gstcheck.h>

/* Where a suite runs. GST_CUDAMAT_DEVICE names the device of each run. */
#define ON_HOST "cpu"
#define ON_ALL "cpu,late,cuda"
#define ON_DEVICES "late,cuda"
#define ON_LATE "late"
#define ON_GPU "cuda"

typedef struct
{
  const gchar *name;
  TFun func;
} SuiteTest;

void suite_register (
    const gchar *name, const gchar *devices, const SuiteTest *tests);

/* The device that this run tests. */
const gchar *suite_device (void);

#define TEST(func) \
  { \
#func, func \
  }

/* SUITE (name, ON_ALL, TEST (test_one), TEST (test_two)); */
#define SUITE(name, devices, ...) \
  __attribute__ ((constructor)) static void register_##name (void) \
  { \
    static const SuiteTest tests[] = { __VA_ARGS__, { NULL, NULL } }; \
\
    suite_register (#name, devices, tests); \
  } \
  static void register_##name (void)
