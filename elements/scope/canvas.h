/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Boxes and numbers on a video frame. Colours are 0xRRGGBB. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Four bytes a pixel, with the fourth opaque, and no padding between rows. */
typedef struct
{
  guint32 *pixels;
  gint width, height;
  gboolean blue_first;
} GstCudamatCanvas;

typedef struct
{
  gint x, y, width, height;
} GstCudamatBox;

static inline guint32
gst_cudamat_canvas_pixel (const GstCudamatCanvas *canvas, guint32 colour)
{
  return canvas->blue_first ? GUINT32_TO_LE (colour | 0xff000000)
                            : GUINT32_TO_BE (colour << 8 | 0xff);
}

/* Both draw only what falls inside the canvas. @text is a number whose digits
 * are @size pixels high, with its top left corner at @x and @y. */
void gst_cudamat_canvas_fill (
    const GstCudamatCanvas *canvas, GstCudamatBox box, guint32 colour);
void gst_cudamat_canvas_print (const GstCudamatCanvas *canvas, gint x, gint y,
    gint size, const gchar *text, guint32 colour);

/* The width of @text, in units of its size. */
gdouble gst_cudamat_text_width (const gchar *text);

G_END_DECLS
