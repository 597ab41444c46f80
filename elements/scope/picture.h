/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The picture of a grid: the plot, and beside it the colour bar. */

#pragma once

#include "elements/scope/canvas.h"
#include "elements/scope/grid.h"

G_BEGIN_DECLS

/* Where the plot goes in a picture of this size; never empty. */
GstCudamatBox gst_cudamat_picture_plot (gint width, gint height);

/* Rows run down and columns right, or with @sideways, rows right and columns
 * up. @min and @max are the ends of the colour bar; NaN takes the grid's. */
void gst_cudamat_picture_draw (const GstCudamatCanvas *canvas,
    const GstCudamatGrid *grid, gboolean sideways, gdouble min, gdouble max);

G_END_DECLS
