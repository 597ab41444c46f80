/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Arithmetic on runs of a member of CPU_TYPES. */

#pragma once

#include "kernels/operations.h"

G_BEGIN_DECLS

/* out = x op b, where out may be x. Only ADD uses @alpha and @beta, and lets b
 * be NULL. */
void gst_cudamat_cpu_combine (GstCudamatBinaryOp op, GstCudamatDType dtype,
    gpointer out, gdouble alpha, gconstpointer x, gdouble beta, gconstpointer b,
    gint count);

G_END_DECLS
