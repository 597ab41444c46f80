/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Chooses how threads cover a map, so that neighbouring threads touch
 * neighbouring bytes and each has several loads in flight. */

#include <string.h>

#include "kernels/cuda/call.h"
#include "kernels/cuda/jit/map.h"

#define THREADS 256
#define MAX_THREADS 1024
#define MAX_PACK 8
/* A first space with fewer axes is padded to this many, so that a batch of
 * buffers uses the same kernel as one buffer. */
#define MIN_FIRST_RANK 3
/* A longer program keeps the memory busy with one pack at a time. */
#define LONG_PROGRAM 40
/* A broadcast operand of this size is too large to stay in the cache. */
#define LARGE_OPERAND ((gint64) 2 << 20)
/* A shorter innermost axis is gathered rather than transposed. */
#define MIN_TRANSPOSED 16
#define TILE_PACKS 4
/* The bytes that a warp should write side by side. */
#define LINE_BYTES 128
/* Streamed lines are cut until there are this many waves of blocks, so that the
 * last blocks to end do not run alone for long. */
#define WAVES 4
/* The fewest packs that neighbouring threads should read side by side. */
#define MIN_RUN 8
/* Threads that have no more packs than this in all take smaller blocks. */
#define SHORT_LINE 64
/* The bytes of a line that a thread holds, as a rule and at most. */
#define USUAL_HELD 64
#define MAX_HELD 128
/* Lines are cut into segments until a multiprocessor has this many threads. */
#define BUSY_THREADS 1024

typedef struct
{
  const GstCudamatNode *node;
  GstCudamatMapLayout layout;
  CudaSpace first, second;
  CudaMapVariant *variant;
  CudaMapHeader *header;
  gint multiprocessors;
} Planner;

static gint64
size_of (const Planner *self, guint view)
{
  return (gint64) gst_cudamat_dtype_size (
      gst_cudamat_node_view (self->node, view)->dtype);
}

static gboolean
has_memory (const Planner *self, guint view)
{
  return gst_cudamat_node_view (self->node, view)->at.data != NULL;
}

static gint64
stride_of (const Planner *self, guint view, const CudaSpace *space, gint index)
{
  return cuda_space_stride (space, &self->layout, view, index);
}

/* The bytes of the distinct values of a view. */
static gint64
footprint (const Planner *self, guint view)
{
  gint64 bytes = has_memory (self, view) ? size_of (self, view) : 0;

  for (gint axis = 0; axis < self->layout.rank; axis++)
    bytes *= self->layout.strides[view][axis] ? self->layout.dims[axis] : 1;
  return bytes;
}

static gboolean
moves_in (const Planner *self, guint view, const CudaSpace *space)
{
  for (gint i = 0; i < space->rank; i++) {
    if (stride_of (self, view, space, i) != 0)
      return TRUE;
  }
  return FALSE;
}

/* The input that is most of what is read, or else the first output. */
static guint
find_largest_input (const Planner *self)
{
  guint largest = 0;

  for (guint view = 1; view < self->node->n_inputs; view++) {
    gint moves = moves_in (self, view, &self->second) -
        moves_in (self, largest, &self->second);

    if (moves > 0 ||
        (moves == 0 && footprint (self, view) > footprint (self, largest)))
      largest = view;
  }
  return largest;
}

static CudaAccess
classify (const Planner *self, guint view, const CudaSpace *space, gint64 pack)
{
  return cuda_space_classify (space, &self->layout, self->node, view, pack);
}

/* Whether @view has other values for each of a thread's steps. */
static gboolean
is_streamed (const Planner *self, guint view)
{
  return self->layout.length <= 1 || moves_in (self, view, &self->second);
}

static gboolean
moves_vectors (const Planner *self, const CudaSpace *space, gint64 pack)
{
  gboolean any = FALSE;

  for (guint view = 0; view < self->variant->n_views; view++) {
    any |= classify (self, view, space, pack) == CUDA_ACCESS_VECTOR &&
        is_streamed (self, view);
  }
  return any &&
      (self->variant->mode != CUDA_MAP_ALONG_LINES || space->count % pack == 0);
}

/* Packs are as long as a vector of the widest type that is streamed, or a part
 * of that. If no view could move them as vectors, single values coalesce
 * better. */
static void
choose_pack (Planner *self, const CudaSpace *space)
{
  CudaMapVariant *variant = self->variant;
  gint64 pack = MAX_PACK;

  for (guint view = 0; view < variant->n_views; view++) {
    if (moves_in (self, view, space) && has_memory (self, view) &&
        is_streamed (self, view))
      pack = MIN (pack, CUDA_VECTOR_BYTES / size_of (self, view));
  }
  while (pack > 1 && !moves_vectors (self, space, pack))
    pack /= 2;

  variant->pack = pack;
  for (guint view = 0; view < variant->n_views; view++)
    variant->access[view] = classify (self, view, space, pack);
}

/* The packs that give a thread about 16 values, and 64 bytes, in flight. */
static guint
choose_packs (const Planner *self, guint largest)
{
  const CudaMapVariant *variant = self->variant;

  if (variant->n_instructions > LONG_PROGRAM)
    return variant->pack == 1 ? 2 : 1;
  return CLAMP (MIN (16, 64 / size_of (self, largest)) / variant->pack, 2, 16);
}

/* The axis along which @view is densest, if the innermost is far from it. */
static gint
find_transposed_axis (const Planner *self, guint view)
{
  const GstCudamatMapLayout *layout = &self->layout;
  const gint64 *strides = layout->strides[view];
  gint best = layout->rank - 1;

  for (gint axis = 0; axis < layout->rank - 1; axis++) {
    if (strides[axis] != 0 && ABS (strides[axis]) < ABS (strides[best]))
      best = axis;
  }
  return best < layout->rank - 1 && has_memory (self, view) &&
          layout->dims[layout->rank - 1] >= MIN_TRANSPOSED
      ? best
      : -1;
}

/* An axis along which a large input is read again and again. */
static gint
find_repeating_axis (const Planner *self)
{
  for (gint axis = 0; axis < self->layout.rank - 1; axis++) {
    for (guint view = 0; view < self->node->n_inputs; view++) {
      if (self->layout.strides[view][axis] == 0 &&
          footprint (self, view) >= LARGE_OPERAND)
        return axis;
    }
  }
  return -1;
}

/* Whether the whole axis down a tile is the innermost of @view, and the next is
 * that of the packs, as with the colours and the pixels of a picture. */
static gboolean
is_interleaved (const Planner *self, guint view)
{
  const CudaMapVariant *variant = self->variant;
  CudaSpace both = { 2, { self->second.axes[0], self->first.axes[0] } };

  return self->second.count == variant->packs &&
      (self->first.rank == 1 ||
          self->layout.dims[self->first.axes[0]] % variant->pack == 0) &&
      stride_of (self, view, &both, 0) == 1 &&
      stride_of (self, view, &both, 1) == variant->packs &&
      cuda_space_is_aligned (
          &both, &self->layout, self->node, view, 2, variant->pack);
}

static void
plan_tiles (Planner *self, gint axis, gboolean transposes, guint largest)
{
  CudaMapVariant *variant = self->variant;
  gint64 length = self->layout.dims[axis];

  self->first = cuda_space_make (&self->layout, 0, self->layout.rank, axis);
  self->second = cuda_space_make (&self->layout, axis, axis + 1, -1);
  variant->mode = CUDA_MAP_TILED;
  choose_pack (self, &self->first);

  /* If a pack across the tile is short, a thread needs more packs to keep the
   * memory busy. */
  gint64 across = variant->pack * size_of (self, variant->n_inputs);
  gint64 packs = !transposes || size_of (self, largest) > 8 ? TILE_PACKS
      : variant->pack == 1 && size_of (self, largest) < 8   ? 4 * TILE_PACKS
                                                            : 2 * TILE_PACKS;

  if (transposes && length < packs)
    packs = length <= TILE_PACKS ? length : cuda_power_of_two (length);
  variant->packs = packs;

  /* A block reads 64 values down. */
  gint64 down = transposes
      ? MIN (cuda_power_of_two (cuda_ceil_div (length, packs)),
            64 / cuda_power_of_two (packs))
      : 1;

  variant->lanes_down =
      MIN (down, CLAMP (across * CUDA_WARP / LINE_BYTES, 1, 8));
  variant->warps_down = down / variant->lanes_down;

  for (guint view = 0; view < variant->n_inputs; view++) {
    gint64 stride = self->layout.strides[view][axis];

    variant->repeats[view] = stride == 0;
    if (stride == 1 && variant->access[view] == CUDA_ACCESS_STRIDED &&
        variant->packs != 3 &&
        cuda_space_is_aligned (
            &self->second, &self->layout, self->node, view, 1, variant->packs))
      variant->access[view] = CUDA_ACCESS_DOWNWARD;
    if (is_interleaved (self, view))
      variant->access[view] = CUDA_ACCESS_INTERLEAVED;
  }

  self->header->segments = cuda_ceil_div (length, down * variant->packs);
  self->header->line_blocks =
      cuda_ceil_div (self->first.count, THREADS / down * variant->pack);
}

static void
plan_elementwise (Planner *self)
{
  CudaMapVariant *variant = self->variant;
  guint largest = find_largest_input (self);
  gint transposed = find_transposed_axis (self, largest);
  gint axis = transposed >= 0 ? transposed : find_repeating_axis (self);

  if (axis >= 0) {
    plan_tiles (self, axis, transposed >= 0, largest);
    return;
  }

  variant->mode = CUDA_MAP_FLAT;
  choose_pack (self, &self->first);
  variant->packs = choose_packs (self, largest);
  self->header->line_blocks = cuda_ceil_div (
      self->first.count, (gint64) THREADS * variant->packs * variant->pack);
}

/* Whether the program goes over a line again after its last reduction. */
static gboolean
stores_lines (const Planner *self)
{
  for (guint view = self->variant->n_inputs; view < self->variant->n_views;
       view++) {
    if (moves_in (self, view, &self->second))
      return TRUE;
  }
  return FALSE;
}

/* Gives a line that is read several times to as few threads as can hold it,
 * and to one warp if that can. */
static gboolean
try_holding (Planner *self, guint largest)
{
  CudaMapVariant *variant = self->variant;
  gint64 bytes = MAX (size_of (self, largest), 4) * variant->pack;
  gint64 packs = self->second.count / variant->pack;
  gint64 usual = MAX (USUAL_HELD / bytes, 1), most = MAX (MAX_HELD / bytes, 1);

  if (variant->pack == 1)
    usual = MIN (usual, packs <= CUDA_WARP ? 4 : 8);

  gint64 group = MIN (cuda_power_of_two (cuda_ceil_div (packs, usual)),
      packs <= CUDA_WARP * most ? CUDA_WARP : MAX_THREADS);

  if (packs > group * most)
    return FALSE;

  variant->held_by = self->header->group = group;
  variant->packs = cuda_ceil_div (packs, group);
  variant->threads = MAX (group, THREADS / 2);
  return TRUE;
}

/* The threads that read neighbouring lines of @view, side by side. */
static gint64
choose_width (const Planner *self, guint view)
{
  const CudaMapVariant *variant = self->variant;
  gint64 run = cuda_space_run (&self->first, &self->layout, view).count;

  if (variant->mode == CUDA_MAP_ALONG_LINES)
    return 1;

  /* Rows that are not aligned are read in longer pieces, to waste less. */
  return MIN (cuda_power_of_two (cuda_ceil_div (run, variant->pack)),
      variant->pack == 1 ? 2 * CUDA_WARP : CUDA_WARP);
}

static gboolean
uses_float64 (const Planner *self)
{
  const GstCudamatMapParams *map = &self->node->map;

  for (guint i = 0; i < map->n_instructions; i++) {
    if (map->program[i].dtype == GST_CUDAMAT_FLOAT64)
      return TRUE;
  }
  return FALSE;
}

/* Lays out lines that are read a step at a time, in each of @sweeps. The
 * variant must not depend on how many there are. */
static void
plan_streaming (Planner *self, guint largest, guint sweeps)
{
  CudaMapVariant *variant = self->variant;
  gboolean along = variant->mode == CUDA_MAP_ALONG_LINES;
  gint64 packs = self->second.count / (along ? variant->pack : 1);
  gint64 teams = cuda_ceil_div (self->first.count, along ? 1 : variant->pack);
  gint64 width = choose_width (self, largest);
  gint64 group = CLAMP (MIN_RUN / width, 1, cuda_power_of_two (packs / 4));
  gint64 own = cuda_power_of_two (cuda_ceil_div (packs, group));

  variant->packs = MIN (choose_packs (self, largest), own);
  variant->threads = along || own <= SHORT_LINE ? THREADS : 2 * THREADS;
  /* Left to itself, the compiler saves registers by waiting for each load
   * before it issues the next. */
  if (variant->n_instructions <= LONG_PROGRAM &&
      (size_of (self, largest) >= 4 || (along && uses_float64 (self))))
    variant->resident = BUSY_THREADS / variant->threads;

  /* A thread has a few steps to take, so few that what it reads again is still
   * in the cache, and fewer if lines are too few to keep the card busy. */
  gint64 steps = along ? 2 : sweeps > 1 ? 4 : 16;

  /* Such short loads leave too much to the last, ragged step. */
  if (along && variant->pack * size_of (self, largest) < 4)
    steps *= 2;
  group = MAX (group, cuda_power_of_two (packs / (steps * variant->packs)));
  while (teams * group < (gint64) self->multiprocessors * BUSY_THREADS &&
      group * variant->packs < packs)
    group *= 2;

  self->header->group = MIN (group, variant->threads / width);
  self->header->apart =
      width < CUDA_WARP ? width : variant->threads / self->header->group;
}

static void
plan_reductions (Planner *self, CudaMapPlan *plan)
{
  CudaMapVariant *variant = self->variant;
  CudaMapHeader *header = self->header;
  guint largest = find_largest_input (self);
  gint64 across = ABS (stride_of (self, largest, &self->first, 0));
  gint64 down = ABS (stride_of (self, largest, &self->second, 0));
  gboolean along = down > 0 && (across == 0 || down <= across);
  guint sweeps = self->layout.n_passes + stores_lines (self);

  variant->mode = along ? CUDA_MAP_ALONG_LINES : CUDA_MAP_ACROSS_LINES;
  choose_pack (self, along ? &self->second : &self->first);
  if (!along || sweeps == 1 || !try_holding (self, largest))
    plan_streaming (self, largest, sweeps);

  gint64 lines = variant->threads / header->group * (along ? 1 : variant->pack);
  gint64 step = header->group * variant->packs * (along ? variant->pack : 1);
  gint64 wanted =
      (gint64) self->multiprocessors * BUSY_THREADS / variant->threads;

  header->line_blocks = cuda_ceil_div (self->first.count, lines);
  header->segment_length = self->second.count;
  if (along && sweeps == 1 && header->line_blocks > wanted / WAVES / 2)
    wanted *= 2 * WAVES;
  if (header->line_blocks <= MIN (wanted / 2, CUDA_N_COUNTERS) &&
      self->second.count > 4 * step) {
    header->segment_length = cuda_round_up (
        MAX (self->second.count / (wanted / header->line_blocks) + 1, 4 * step),
        step);
    header->segments =
        cuda_ceil_div (self->second.count, header->segment_length);
  }

  for (guint i = 0; header->segments > 1 && i < variant->n_instructions; i++) {
    if (gst_cudamat_op_is_reduction (variant->program[i].is.op)) {
      plan->partials_bytes += header->line_blocks * lines *
          (header->segments + 1) * CUDA_MAP_STATE_BYTES;
    }
  }
  plan->launches = header->segments > 1 ? sweeps : 1;
}

/* Copies the program into the variant. Without reductions, every value that is
 * not made of scalars alone counts as varying. */
static void
copy_program (Planner *self)
{
  const GstCudamatMapParams *map = &self->node->map;
  CudaMapVariant *variant = self->variant;

  for (guint i = 0; i < map->n_instructions; i++) {
    const GstCudamatInstruction *is = &map->program[i];
    guint n_args = gst_cudamat_op_info (is->op)->n_args;
    gboolean varies = is->op == GST_CUDAMAT_OP_STORE ||
        (n_args == 0 && is->op != GST_CUDAMAT_OP_SCALAR);

    for (guint j = 0; j < n_args; j++)
      varies |= variant->program[is->args[j]].varies;
    variant->program[i].is = *is;
    variant->program[i].passes = self->layout.passes[i];
    variant->program[i].varies =
        self->layout.n_passes > 0 ? self->layout.varies[i] : varies;
  }
}

static gint64 *
write_axes (
    const Planner *self, gint64 *words, const CudaSpace *space, gint rank)
{
  for (gint i = 0; i < rank; i++, words += sizeof (CudaAxis) / sizeof *words) {
    CudaAxis axis = cuda_axis (cuda_space_length (space, &self->layout, i));

    memcpy (words, &axis, sizeof axis);
  }
  return words;
}

static void
write_params (const Planner *self, gint64 *words)
{
  const CudaMapVariant *variant = self->variant;

  self->header->lines = self->first.count;
  self->header->length = self->second.count;
  words = write_axes (self, words, &self->first, variant->first_rank);
  words = write_axes (self, words, &self->second, variant->second_rank);

  for (guint view = 0; view < variant->n_views; view++) {
    *words++ = cuda_view_origin (gst_cudamat_node_view (self->node, view));
    for (gint i = 0; i < variant->first_rank; i++)
      *words++ = stride_of (self, view, &self->first, i);
    for (gint i = 0; i < variant->second_rank; i++)
      *words++ = stride_of (self, view, &self->second, i);
  }
  memcpy (words, self->node->map.scalars, variant->n_scalars * sizeof *words);
}

void
cuda_map_plan (
    CudaMapPlan *plan, const GstCudamatNode *node, gint multiprocessors)
{
  CudaMapVariant *variant = &plan->variant;
  Planner self;

  self.node = node;
  self.variant = variant;
  self.header = &plan->header;
  self.multiprocessors = multiprocessors;
  gst_cudamat_map_layout_init (&self.layout, node);
  self.first = cuda_space_make (&self.layout, 0, self.layout.n_kept, -1);
  self.second =
      cuda_space_make (&self.layout, self.layout.n_kept, self.layout.rank, -1);

  memset (variant, 0, offsetof (CudaMapVariant, program));
  variant->threads = THREADS;
  variant->n_inputs = node->n_inputs;
  variant->n_views = gst_cudamat_node_n_views (node);
  variant->n_scalars = node->map.n_scalars;
  variant->n_instructions = node->map.n_instructions;
  variant->wide_indices = cuda_needs_wide_indices (node);
  copy_program (&self);

  plan->header = (CudaMapHeader){ .segments = 1 };
  plan->launches = 1;
  plan->partials_bytes = 0;
  if (self.layout.n_passes > 0)
    plan_reductions (&self, plan);
  else
    plan_elementwise (&self);

  variant->first_rank = MAX (self.first.rank, MIN_FIRST_RANK);
  variant->second_rank = MAX (self.second.rank, 1);
  write_params (&self, plan->words);
}
