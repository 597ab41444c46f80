/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A device for tests: the CPU back end, run as late as the rules allow. */

#pragma once

#include "kernels/device.h"

G_BEGIN_DECLS

GstCudamatDevice *gst_cudamat_late_device (void);

G_END_DECLS
