/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Cuts a matrix into panels, those into parts for the blocks, and those into
 * patches. It gives up as soon as the product looks too slow. */

#include <stdlib.h>
#include <string.h>

#include "kernels/cuda/sparse.h"

#define HEIGHT CUDA_PANEL_ROWS
#define SLICES (HEIGHT / CUDA_SLICE_ROWS)
/* A patch takes at most this much shared memory. More would leave too little of
 * the L1 cache for the loads that are in flight. */
#define PATCH_BYTES (192 << 10)
/* A thread has the sums of a whole column in its registers. */
#define MAX_COLUMN_BYTES 64
#define PACK_BYTES 16
#define BANK_BYTES 128
/* With more waves of blocks than this, a short last one matters little. */
#define MAX_WAVES 8
/* The cycles that a patch's barriers take, and the time that adding up its
 * pieces takes, in steps. */
#define PATCH_CYCLES 3000
#define COLLECT_STEPS 6
/* How far a row looks ahead for an entry whose banks are free. */
#define LOOKAHEAD 8

typedef struct
{
  gint32 column;
  /* The panel's entries in it. */
  guint32 entries;
} Segment;

typedef struct
{
  guint16 index;
  /* Counts from the panel's first entry. */
  guint32 source;
} Entry;

typedef struct
{
  /* Its first among the segments and among the patches. */
  gint64 segment, patch;
  gdouble cycles;
} Panel;

typedef struct
{
  const GstCudamatCsr *csr;
  /* 0 if there are no values to store. */
  gsize value_size;
  gint64 groups;
  gint width, column_bytes;
  gint64 n_panels;
  /* This has an extra entry, which marks the end of the last panel. */
  Panel *panels;
  /* For each segment of x, a count, and later its place in the panel. */
  guint32 *marks;
  GArray *segments, *patches, *parts, *splits;
  gint64 n_partials;
  guint16 *lengths, *piece_ends;
  gint32 *starts;
} Cutter;

static void
cutter_clear (Cutter *self)
{
  g_free (self->panels);
  g_free (self->marks);
  g_array_unref (self->segments);
  g_array_unref (self->patches);
  g_array_unref (self->parts);
  g_array_unref (self->splits);
  g_free (self->lengths);
  g_free (self->piece_ends);
  g_free (self->starts);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Cutter, cutter_clear)

static Segment *
segment_at (const Cutter *self, gint64 index)
{
  return &g_array_index (self->segments, Segment, index);
}

static CudaPatch *
patch_at (const Cutter *self, gint64 index)
{
  return &g_array_index (self->patches, CudaPatch, index);
}

/* The first entry of a panel's @row, which may lie beyond the matrix. */
static gint64
row_start (const Cutter *self, gint64 panel, gint64 row)
{
  return self->csr->row_ptr[MIN (panel * HEIGHT + row, self->csr->rows)];
}

/* These two give the cycles that a multiprocessor takes, for one group of
 * vectors, to copy a segment and to do a step of a slice. The figures are
 * fitted to times on Hopper. */
static gdouble
segment_cycles (const Cutter *self)
{
  return 3 + self->column_bytes * 0.85;
}

static gdouble
step_cycles (const Cutter *self)
{
  return 16 + self->column_bytes * 0.14;
}

static gdouble
least_cycles (const Cutter *self, const Segment *segment)
{
  return segment_cycles (self) +
      step_cycles (self) * segment->entries / CUDA_SLICE_ROWS;
}

static gboolean
find_segments (Cutter *self, gdouble max_cycles)
{
  gdouble cycles = 0;

  for (gint64 p = 0; p < self->n_panels; p++) {
    Panel *panel = &self->panels[p];
    gint64 begin = row_start (self, p, 0), end = row_start (self, p + 1, 0);

    if (end - begin > G_MAXINT32 || panel->segment > G_MAXINT32 / 2)
      return FALSE;
    for (gint64 i = begin; i < end; i++) {
      Segment segment = { self->csr->columns[i] & -CUDA_SEGMENT_COLUMNS };

      if (self->marks[segment.column / CUDA_SEGMENT_COLUMNS]++ == 0)
        g_array_append_val (self->segments, segment);
    }

    panel[1].segment = self->segments->len;
    for (gint64 s = panel->segment; s < panel[1].segment; s++) {
      Segment *segment = segment_at (self, s);
      guint32 *mark = &self->marks[segment->column / CUDA_SEGMENT_COLUMNS];

      segment->entries = *mark;
      *mark = 0;
      panel->cycles += least_cycles (self, segment);
    }
    cycles += panel->cycles;
    if (cycles * (gdouble) self->groups > max_cycles)
      return FALSE;
  }
  return TRUE;
}

static gint64
count_parts (const Panel *panel, gdouble cycles_each)
{
  gint64 most = panel[1].segment - panel->segment;

  return MAX (MIN ((gint64) (panel->cycles / cycles_each) + 1, most), 1);
}

/* Returns the least size of a part, in cycles, that makes at most @blocks, or
 * else that leaves all panels whole. */
static gdouble
fit_parts (const Cutter *self, gdouble total, gint64 blocks)
{
  gdouble each = total * (gdouble) self->groups / (gdouble) blocks;

  for (;;) {
    gint64 parts = 0;

    for (gint64 p = 0; p < self->n_panels; p++)
      parts += count_parts (&self->panels[p], each);
    if (parts <= MAX (blocks / self->groups, self->n_panels))
      return each;
    each *= 1.02;
  }
}

/* Chooses the size of a part, in cycles, with which the product ends soonest.
 * Blocks run in waves, and the parts of a split panel cost a write and a read
 * of their sums. */
static gdouble
choose_part_cycles (const Cutter *self, gint64 slots)
{
  gdouble total = 1, best = G_MAXDOUBLE, soonest = G_MAXDOUBLE;
  gdouble sums = 3 * segment_cycles (self) * HEIGHT / CUDA_SEGMENT_COLUMNS;

  for (gint64 p = 0; p < self->n_panels; p++)
    total += self->panels[p].cycles;

  for (gint waves = 0; waves <= MAX_WAVES; waves++) {
    gdouble each =
        waves == 0 ? G_MAXDOUBLE : fit_parts (self, total, slots * waves);
    gdouble all = 0, longest = 0;
    gint64 blocks = 0;

    for (gint64 p = 0; p < self->n_panels; p++) {
      gint64 parts = count_parts (&self->panels[p], each);
      gdouble cycles =
          self->panels[p].cycles / (gdouble) parts + (parts > 1 ? sums : 0);

      all += cycles * (gdouble) (parts * self->groups);
      longest = MAX (longest, cycles);
      blocks += parts * self->groups;
    }

    gdouble end = MAX (longest,
        all / (gdouble) blocks * (gdouble) cuda_ceil_div (blocks, slots));

    if (end < soonest * 0.95) {
      soonest = end;
      best = each;
    }
  }
  return best;
}

static gint
compare_segments (gconstpointer a, gconstpointer b)
{
  return ((const Segment *) a)->column - ((const Segment *) b)->column;
}

/* Adds a part that has the segments from @begin to @end, and cuts it into equal
 * patches of at most @most segments. */
static void
add_part (Cutter *self, CudaPart part, gint64 begin, gint64 end, gint64 most)
{
  part.first_patch = (gint) self->patches->len;
  part.patches = (gint) cuda_ceil_div (end - begin, most);
  g_array_append_val (self->parts, part);

  for (gint left = part.patches; left > 0; left--) {
    CudaPatch patch = { .first_segment = (gint) begin,
      .segments = (gint) cuda_ceil_div (end - begin, left) };

    g_array_append_val (self->patches, patch);
    begin += patch.segments;
  }
}

static void
cut_panel (Cutter *self, gint64 p, gdouble cycles_each, gint64 most)
{
  Panel *panel = &self->panels[p];
  CudaSplit split = { (gint) (p * HEIGHT), (gint) self->n_partials,
    (gint) count_parts (panel, cycles_each) };
  gint64 at = panel->segment;
  gdouble done = 0;

  if (panel[1].segment > at) {
    qsort (segment_at (self, at), panel[1].segment - at, sizeof (Segment),
        compare_segments);
  }
  for (gint i = 1; i <= split.partials; i++) {
    CudaPart part = { split.row,
      .partial = split.partials > 1 ? (gint) self->n_partials++ : -1 };
    gint64 begin = at;

    while (at < panel[1].segment &&
        (i == split.partials || done < panel->cycles * i / split.partials))
      done += least_cycles (self, segment_at (self, at++));
    add_part (self, part, begin, at, most);
  }
  if (split.partials > 1)
    g_array_append_val (self->splits, split);
  panel[1].patch = self->patches->len;
}

/* Marks each of a panel's segments with its place among them, and returns the
 * patch of each place. */
static guint32 *
mark_places (Cutter *self, const Panel *panel)
{
  guint32 *patches = g_new (guint32, panel[1].segment - panel->segment);
  guint32 place = 0;

  for (gint64 i = panel->patch; i < panel[1].patch; i++) {
    for (gint s = 0; s < patch_at (self, i)->segments; s++, place++) {
      self->marks[segment_at (self, panel->segment + place)->column /
          CUDA_SEGMENT_COLUMNS] = place;
      patches[place] = (guint32) i;
    }
  }
  return patches;
}

static gboolean
measure_rows (Cutter *self, gint64 p)
{
  guint32 *patches = mark_places (self, &self->panels[p]);
  gboolean overflowed = FALSE;

  for (gint row = 0; row < HEIGHT; row++) {
    for (gint64 i = row_start (self, p, row),
                end = row_start (self, p, row + 1);
         i < end; i++) {
      gint64 patch =
          patches[self->marks[self->csr->columns[i] / CUDA_SEGMENT_COLUMNS]];

      overflowed |= ++self->lengths[patch * HEIGHT + row] == 0;
    }
  }
  g_free (patches);
  return !overflowed;
}

static gint
count_pieces (const guint16 *lengths, gint most)
{
  gint count = 0;

  for (gint row = 0; row < HEIGHT; row++)
    count += (lengths[row] + most - 1) / most;
  return count;
}

/* Shares a patch's entries evenly among the threads, if that saves more steps
 * than it takes to add up the pieces. The entries keep their order. */
static gboolean
cut_pieces (guint16 *lengths, guint16 *ends)
{
  guint16 rows[HEIGHT];
  gint longest = 0, entries = 0, count = 0;

  for (gint row = 0; row < HEIGHT; row++) {
    longest = MAX (longest, lengths[row]);
    entries += lengths[row];
  }

  gint most = entries / HEIGHT + 1;

  while (count_pieces (lengths, most) > HEIGHT)
    most += 1 + most / 8;
  if (longest <= most + most / 4 + COLLECT_STEPS)
    return FALSE;

  memcpy (rows, lengths, HEIGHT * sizeof *rows);
  memset (lengths, 0, HEIGHT * sizeof *rows);
  for (gint row = 0; row < HEIGHT; row++) {
    for (gint left = (rows[row] + most - 1) / most; left > 0; left--) {
      lengths[count] = (guint16) cuda_ceil_div (rows[row], left);
      rows[row] -= lengths[count++];
    }
    ends[row] = (guint16) count;
  }
  return TRUE;
}

/* Gives each patch and slice its entries, and returns the cycles of a group. */
static gdouble
place_slices (Cutter *self)
{
  guint16 *length = self->lengths;
  gint32 *start = self->starts;
  gint64 entries = 0;
  gdouble cycles = 0;

  for (guint i = 0; i < self->patches->len; i++) {
    CudaPatch *patch = patch_at (self, i);
    gint64 steps = 0;

    patch->in_pieces =
        cut_pieces (length, self->piece_ends + (gint64) i * HEIGHT);

    for (gint slice = 0; slice < SLICES; slice++) {
      gint width = 0;

      *start++ = patch->entries;
      for (gint lane = 0; lane < CUDA_SLICE_ROWS; lane++, length++) {
        patch->entries += *length;
        width = MAX (width, *length);
      }
      steps += width;
    }
    patch->first_entry = entries;
    entries += patch->entries;
    cycles += PATCH_CYCLES + patch->segments * segment_cycles (self) +
        (gdouble) steps * step_cycles (self);
  }
  return cycles;
}

/* Brings forward one of a row's next entries whose bank no neighbour has @taken
 * in this step, if there is one. */
static void
avoid_conflict (Entry *next, gint count, guint banks, guint *taken)
{
  for (gint i = 0; i < MIN (count, LOOKAHEAD); i++) {
    Entry entry = next[i];
    guint bank = 1U << (entry.index & (banks - 1));

    if (!(*taken & bank)) {
      *taken |= bank;
      next[i] = next[0];
      next[0] = entry;
      return;
    }
  }
}

/* Turns a slice's rows, which follow each other, into steps. */
static void
make_steps (const Cutter *self, Entry *rows, const guint16 *lengths, Entry *to)
{
  /* So many neighbours compete for as many sets of banks. */
  gint banks = BANK_BYTES / self->column_bytes;
  gint packs = MAX (self->column_bytes / PACK_BYTES, 1);

  for (gint step = 0, width = 1; step < width; step++) {
    Entry *row = rows;
    guint taken = 0;

    for (gint lane = 0; lane < CUDA_SLICE_ROWS; row += lengths[lane++]) {
      width = MAX (width, lengths[lane]);
      taken = lane & (banks - 1) ? taken : 0;
      if (step < lengths[lane]) {
        avoid_conflict (row + step, lengths[lane] - step, banks, &taken);
        *to++ = (Entry){ (guint16) (row[step].index * packs +
                             CUDA_PANEL_TWIST (lane, packs)),
          row[step].source };
      }
    }
  }
}

/* Lists a panel's entries by patch, and then by row. */
static void
sort_entries (Cutter *self, gint64 p, Entry *sorted)
{
  const Panel *panel = &self->panels[p];
  guint32 *patches = mark_places (self, panel);
  gint64 *ends = g_new (gint64, panel[1].patch - panel->patch);
  gint64 first = row_start (self, p, 0),
         count = row_start (self, p + 1, 0) - first;

  for (gint64 i = panel->patch; i < panel[1].patch; i++)
    ends[i - panel->patch] = patch_at (self, i)->first_entry - first;

  for (guint32 i = 0; i < count; i++) {
    guint32 column = self->csr->columns[first + i];
    guint32 place = self->marks[column / CUDA_SEGMENT_COLUMNS];
    gint64 patch = patches[place];
    gint64 segment =
        panel->segment + place - patch_at (self, patch)->first_segment;

    sorted[ends[patch - panel->patch]++] =
        (Entry){ (guint16) (segment * CUDA_SEGMENT_COLUMNS +
                     column % CUDA_SEGMENT_COLUMNS),
          i };
  }
  g_free (patches);
  g_free (ends);
}

static void
fill_panel (
    CudaCall *call, Cutter *self, gint64 p, guint16 *indices, guint8 *values)
{
  const Panel *panel = &self->panels[p];
  gint64 first = row_start (self, p, 0),
         count = row_start (self, p + 1, 0) - first;
  gsize size = self->value_size;
  g_autofree Entry *sorted =
      cuda_sparse_host_alloc (call, 2 * count, sizeof *sorted);

  if (!sorted)
    return;

  Entry *stepped = sorted + count;

  sort_entries (self, p, sorted);
  for (gint64 s = panel->patch * SLICES; s < panel[1].patch * SLICES; s++) {
    gint64 at =
        patch_at (self, s / SLICES)->first_entry + self->starts[s] - first;

    make_steps (
        self, sorted + at, self->lengths + s * CUDA_SLICE_ROWS, stepped + at);
  }
  for (gint64 i = 0; i < count; i++) {
    indices[first + i] = stepped[i].index;
    memcpy (values + (first + i) * size,
        (const guint8 *) self->csr->values + (first + stepped[i].source) * size,
        size);
  }
}

static gpointer
upload_array (CudaCall *call, GArray *array)
{
  return cuda_upload (
      call, array->data, (gsize) array->len * g_array_get_element_size (array));
}

static void
upload (CudaCall *call, Cutter *self, CudaSparse *matrix)
{
  CudaSparseArrays *arrays = &matrix->arrays;
  gint64 nnz = self->csr->nnz, rows = (gint64) self->patches->len * HEIGHT;
  g_autofree guint16 *indices =
      cuda_sparse_host_alloc (call, nnz, sizeof *indices);
  g_autofree guint8 *values =
      cuda_sparse_host_alloc (call, nnz * (gint64) self->value_size, 1);
  g_autofree gint32 *columns =
      cuda_sparse_host_alloc (call, self->segments->len, sizeof *columns);
  /* The pieces of a patch take as much room as a column for each thread. */
  gsize widest = HEIGHT / CUDA_SEGMENT_COLUMNS;

  if (!indices || !values || !columns)
    return;

  for (gint64 p = 0; p < self->n_panels; p++)
    fill_panel (call, self, p, indices, values);
  for (guint s = 0; s < self->segments->len; s++)
    columns[s] = segment_at (self, s)->column;
  for (guint i = 0; i < self->patches->len; i++)
    widest = MAX (widest, (gsize) patch_at (self, i)->segments);

  arrays->indices = cuda_upload (call, indices, nnz * sizeof *indices);
  if (self->value_size > 0)
    arrays->values = cuda_upload (call, values, nnz * self->value_size);
  arrays->segments =
      cuda_upload (call, columns, self->segments->len * sizeof *columns);
  arrays->lengths =
      cuda_upload (call, self->lengths, rows * sizeof *self->lengths);
  arrays->starts = cuda_upload (
      call, self->starts, rows / CUDA_SLICE_ROWS * sizeof *self->starts);
  arrays->piece_ends =
      cuda_upload (call, self->piece_ends, rows * sizeof *self->piece_ends);
  arrays->patches = upload_array (call, self->patches);
  arrays->parts = upload_array (call, self->parts);
  arrays->splits = upload_array (call, self->splits);
  arrays->n_splits = self->splits->len;
  matrix->n_partials = self->n_partials * HEIGHT;
  matrix->panels = (CudaPanelPlan){ self->width, self->parts->len,
    widest * CUDA_SEGMENT_COLUMNS * self->column_bytes,
    (gint64) self->segments->len * CUDA_SEGMENT_COLUMNS };
}

gboolean
cuda_sparse_panel (CudaCall *call, CudaSparse *matrix, const GstCudamatCsr *csr,
    gboolean uniform, gint64 vectors, gdouble max_cycles)
{
  gint wide = cuda_wide_size (csr->dtype);
  g_auto (Cutter) self = { csr,
    uniform ? 0 : gst_cudamat_dtype_size (csr->dtype),
    .width = (gint) MIN (cuda_power_of_two (vectors), MAX_COLUMN_BYTES / wide),
    .segments = g_array_new (FALSE, FALSE, sizeof (Segment)),
    .patches = g_array_new (FALSE, FALSE, sizeof (CudaPatch)),
    .parts = g_array_new (FALSE, FALSE, sizeof (CudaPart)),
    .splits = g_array_new (FALSE, FALSE, sizeof (CudaSplit)) };

  self.groups = cuda_ceil_div (vectors, self.width);
  self.column_bytes = self.width * wide;
  self.n_panels = cuda_ceil_div (csr->rows, HEIGHT);
  self.panels =
      cuda_sparse_host_alloc (call, self.n_panels + 1, sizeof (Panel));
  self.marks = cuda_sparse_host_alloc (
      call, cuda_ceil_div (csr->cols, CUDA_SEGMENT_COLUMNS), sizeof (guint32));
  if (!self.panels || !self.marks || !find_segments (&self, max_cycles))
    return FALSE;

  gdouble each = choose_part_cycles (&self, call->device->multiprocessors);
  gint64 most = MIN (PATCH_BYTES, call->device->shared_bytes) /
      self.column_bytes / CUDA_SEGMENT_COLUMNS;

  for (gint64 p = 0; p < self.n_panels; p++)
    cut_panel (&self, p, each, most);

  gint64 rows = (gint64) self.patches->len * HEIGHT;

  self.lengths = cuda_sparse_host_alloc (call, rows, sizeof *self.lengths);
  self.piece_ends =
      cuda_sparse_host_alloc (call, rows, sizeof *self.piece_ends);
  self.starts = cuda_sparse_host_alloc (
      call, rows / CUDA_SLICE_ROWS, sizeof *self.starts);
  for (gint64 p = 0; p < self.n_panels; p++) {
    if (call->failed || !measure_rows (&self, p))
      return FALSE;
  }
  if (place_slices (&self) * (gdouble) self.groups > max_cycles)
    return FALSE;

  upload (call, &self, matrix);
  return TRUE;
}
