/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Matrix products over views with any number of batch axes. */

#pragma once

#include "kernels/device.h"

G_BEGIN_DECLS

typedef enum
{
  GST_CUDAMAT_PRODUCT_A,
  GST_CUDAMAT_PRODUCT_B,
  GST_CUDAMAT_PRODUCT_C,
  GST_CUDAMAT_PRODUCT_BIAS,
  GST_CUDAMAT_PRODUCT_OUT,
  GST_CUDAMAT_PRODUCT_N_VIEWS
} GstCudamatProductView;

/* Runs @op on @views, in as few and as plain calls as their strides allow. The
 * views agree on all but their last two axes, and give @op its sizes, addresses
 * and strides. */
gboolean gst_cudamat_product (GstCudamatDevice *device,
    GstCudamatGemmCache *cache, const GstCudamatGemm *op, GstCudamatView *views,
    GError **error);

G_END_DECLS
