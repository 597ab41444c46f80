/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The digits are drawn with a round pen along lines and arcs, so that they are
 * smooth at any size and need no font. */

#include "elements/scope/canvas.h"

#include <math.h>

/* A digit is 6 wide and 10 high, with y running down. */
#define GLYPH_HEIGHT 10.0f
#define MAX_STROKES 3
#define ARC_STEPS 12
#define PEN_WIDTH 0.115f

/* A line from (a, b) to (c, d); or, if it has angles, an arc around (a, b)
 * with the radii c and d, in degrees anticlockwise from the right. */
typedef struct
{
  gfloat a, b, c, d, from, to;
} Stroke;

typedef struct
{
  gfloat advance;
  gint n_strokes;
  Stroke strokes[MAX_STROKES];
} Glyph;

typedef struct
{
  gfloat x, y, dx, dy;
} Segment;

static const Glyph glyphs[128] = {
  ['0'] = { 8.4f, 2, { { 3, 5, 3, 5, 0, 180 }, { 3, 5, 3, 5, 180, 360 } } },
  ['1'] = { 8.4f, 3,
      { { 0.8f, 1.8f, 3.3f, 0 }, { 3.3f, 0, 3.3f, 10 },
          { 0.6f, 10, 5.8f, 10 } } },
  ['2'] = { 8.4f, 3,
      { { 2.9f, 2.7f, 2.8f, 2.7f, 160, -40 }, { 5.05f, 4.45f, 0.1f, 10 },
          { 0.1f, 10, 6, 10 } } },
  ['3'] = { 8.4f, 2,
      { { 2.8f, 2.35f, 2.7f, 2.35f, 150, -100 },
          { 2.8f, 7.35f, 3.1f, 2.65f, 100, -150 } } },
  ['4'] = { 8.4f, 3,
      { { 4.6f, 10, 4.6f, 0 }, { 4.6f, 0, -0.2f, 7 }, { -0.2f, 7, 6.3f, 7 } } },
  ['5'] = { 8.4f, 3,
      { { 5.5f, 0, 1, 0 }, { 1, 0, 0.55f, 4.6f },
          { 2.7f, 6.8f, 3.2f, 3.2f, 132, -145 } } },
  ['6'] = { 8.4f, 2,
      { { 3, 6.9f, 3, 3.1f, 0, 360 }, { 4.2f, 6.5f, 4.2f, 6.5f, 78, 183 } } },
  ['7'] = { 8.4f, 2, { { 0, 0, 6, 0 }, { 6, 0, 2, 10 } } },
  ['8'] = { 8.4f, 2,
      { { 3, 2.3f, 2.6f, 2.3f, 0, 360 }, { 3, 7.3f, 3, 2.7f, 0, 360 } } },
  ['9'] = { 8.4f, 2,
      { { 3, 3.1f, 3, 3.1f, 0, 360 }, { 1.8f, 3.5f, 4.2f, 6.5f, 3, -102 } } },
  ['e'] = { 8, 2,
      { { 2.8f, 6.5f, 2.8f, 3.5f, 0, 315 }, { 0, 6.4f, 5.6f, 6.4f } } },
  ['-'] = { 6.4f, 1, { { 0, 5.5f, 4, 5.5f } } },
  ['.'] = { 3.8f, 1, { { 0.7f, 9.6f, 0.4f, 0.4f, 0, 360 } } },
};

void
gst_cudamat_canvas_fill (
    const GstCudamatCanvas *canvas, GstCudamatBox box, guint32 colour)
{
  guint32 pixel = gst_cudamat_canvas_pixel (canvas, colour);
  gint right = MIN (box.x + box.width, canvas->width);
  gint bottom = MIN (box.y + box.height, canvas->height);

  for (gint y = MAX (box.y, 0); y < bottom; y++) {
    guint32 *row = canvas->pixels + (gsize) y * canvas->width;

    for (gint x = MAX (box.x, 0); x < right; x++)
      row[x] = pixel;
  }
}

static const Glyph *
find_glyph (gchar character)
{
  return &glyphs[(guchar) character % G_N_ELEMENTS (glyphs)];
}

gdouble
gst_cudamat_text_width (const gchar *text)
{
  gdouble width = 0;

  for (; *text; text++)
    width += find_glyph (*text)->advance;
  return width * (1 - PEN_WIDTH) / GLYPH_HEIGHT;
}

static gint
trace (const Glyph *glyph, Segment *segments)
{
  gint n = 0;

  for (gint i = 0; i < glyph->n_strokes; i++) {
    Stroke s = glyph->strokes[i];
    gfloat angle = s.from * (gfloat) G_PI / 180;
    gfloat step = (s.to - s.from) * (gfloat) G_PI / 180 / ARC_STEPS;

    if (step == 0)
      segments[n++] = (Segment){ s.a, s.b, s.c - s.a, s.d - s.b };

    for (gint j = 0; step != 0 && j < ARC_STEPS; j++) {
      gfloat x = s.c * cosf (angle), y = -s.d * sinf (angle);

      angle += step;
      segments[n++] = (Segment){ s.a + x, s.b + y, s.c * cosf (angle) - x,
        -s.d * sinf (angle) - y };
    }
  }
  return n;
}

static gfloat
distance (const Segment *segments, gint n, gfloat x, gfloat y)
{
  gfloat least = INFINITY;

  for (const Segment *s = segments; s < segments + n; s++) {
    gfloat along = ((x - s->x) * s->dx + (y - s->y) * s->dy) /
        (s->dx * s->dx + s->dy * s->dy);
    gfloat t = CLAMP (along, 0, 1);
    gfloat dx = s->x + t * s->dx - x, dy = s->y + t * s->dy - y;

    least = MIN (least, dx * dx + dy * dy);
  }
  return sqrtf (least);
}

static void
blend (guint32 *pixel, guint32 ink, gfloat cover)
{
  guint8 *under = (guint8 *) pixel;
  const guint8 *over = (const guint8 *) &ink;

  for (gsize i = 0; cover > 0 && i < sizeof ink; i++)
    under[i] += (gint) (MIN (cover, 1) * (gfloat) (over[i] - under[i]));
}

void
gst_cudamat_canvas_print (const GstCudamatCanvas *canvas, gint x, gint y,
    gint size, const gchar *text, guint32 colour)
{
  guint32 ink = gst_cudamat_canvas_pixel (canvas, colour);
  gfloat radius = MAX (PEN_WIDTH * size, 1) / 2;
  gfloat scale = (size - 2 * radius) / GLYPH_HEIGHT;
  Segment segments[MAX_STROKES * ARC_STEPS];

  for (; *text; text++) {
    const Glyph *glyph = find_glyph (*text);
    gint n = trace (glyph, segments);
    gint advance = (gint) lroundf (glyph->advance * scale);

    for (gint row = MAX (y - 1, 0); row <= MIN (y + size, canvas->height - 1);
         row++) {
      for (gint column = MAX (x - 1, 0);
           column < MIN (x + advance, canvas->width); column++) {
        gfloat away = scale *
            distance (segments, n, (column - x + 0.5f - radius) / scale,
                (row - y + 0.5f - radius) / scale);

        blend (canvas->pixels + (gsize) row * canvas->width + column, ink,
            radius + 0.5f - away);
      }
    }
    x += advance;
  }
}
