/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernels/late/late.h"

#include "kernels/cpu/cpu.h"

GstCudamatDevice *
gst_cudamat_late_device (void)
{
  return gst_cudamat_cpu_device ();
}
