/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Two elements that find a lost, repeated, stale or torn buffer.
 *
 * countsrc is seekable, and makes "count" float32 tensors of "rows" rows, a
 * millisecond each. Every value follows from its place and the timestamp.
 *
 * countsink posts an error unless each value is "scale" times that, plus
 * "offset", plus up to "spread" that is the same throughout the buffer, and
 * unless the buffers of a segment come in order. It sleeps for "delay"
 * microseconds before it reads. */

#pragma once

#include <gst/gst.h>

#define COUNTER_COLUMNS 8

void counter_register (void);

/* The number of buffers in the segment so far, and the index of its first. */
gint counter_received (GstElement *sink);
gint counter_first (GstElement *sink);

/* A literal for the matrix that multiplies a row by @factor. */
#define COUNTER_TIMES(factor) \
  "[[" #factor ",0,0,0,0,0,0,0],[0," #factor ",0,0,0,0,0,0],[0,0," #factor \
  ",0,0,0,0,0],[0,0,0," #factor ",0,0,0,0],[0,0,0,0," #factor \
  ",0,0,0],[0,0,0,0,0," #factor ",0,0],[0,0,0,0,0,0," #factor \
  ",0],[0,0,0,0,0,0,0," #factor "]]"
