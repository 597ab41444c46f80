/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The file that GStreamer loads. The elements live in the library, so that a
 * program that links to it shares their types. */

#include <gst/cudamatrix/cudamatrix.h>

GST_PLUGIN_DEFINE (GST_VERSION_MAJOR, GST_VERSION_MINOR, cudamatrix,
    "Matrix operations on tensor streams, with CUDA",
    gst_cudamat_register_elements, VERSION, "LGPL", PACKAGE,
    "Unknown package origin")
