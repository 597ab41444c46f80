/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What the pipelines and their peers share: one clock, and one way to read. */

#pragma once

#include <stddef.h>
#include <stdint.h>

/* Seconds, on a monotonic clock. */
double bench_now (void);

/* Reads every word of a result, as its user would. One core reads more slowly
 * than the bus delivers, so several share a large one. */
uint32_t bench_read (const void *data, size_t size);
