/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The CPU back end. */

#pragma once

#include "kernels/device.h"

G_BEGIN_DECLS

GstCudamatDevice *gst_cudamat_cpu_device (void);

/* Memory as the device allocates it; release it with free(). */
gpointer gst_cudamat_cpu_alloc (gsize size, GError **error);

G_END_DECLS
