/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The CPU back end. */

#pragma once

#include "kernels/device.h"

G_BEGIN_DECLS

GstCudamatDevice *gst_cudamat_cpu_device (void);

G_END_DECLS
