/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "kernels/operations.h"

G_BEGIN_DECLS

/* In place, on a member of CPU_TYPES. A real result of a complex number stays
 * complex, with no imaginary part. */
void gst_cudamat_cpu_activate (gpointer values, GstCudamatDType dtype,
    gint count, GstCudamatActivation activation);

G_END_DECLS
