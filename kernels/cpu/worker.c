/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernels/cpu/worker.h"

#include "kernels/cpu/types.h"

#define PREFETCHED_BYTES 2048

/* A thread keeps its memory for the next map. It is some tens of kilobytes. */
static guint8 *
get_memory (gsize size)
{
  static GPrivate memory = G_PRIVATE_INIT (g_aligned_free);
  static _Thread_local gsize capacity;

  if (size > capacity || !g_private_get (&memory)) {
    g_private_replace (&memory, g_aligned_alloc (1, size, 64));
    capacity = size;
  }
  return g_private_get (&memory);
}

void
gst_cudamat_cpu_worker_init (
    CpuWorker *worker, const CpuPlan *plan, guint n_states)
{
  worker->plan = plan;
  worker->blocks =
      get_memory (plan->block_bytes + n_states * plan->state_bytes);
  worker->states = worker->blocks + plan->block_bytes;
  for (guint i = 0; i < plan->node->n_inputs; i++)
    worker->gathered[i].rank = 0;

  cpu_tile_set_group (&worker->tile, &plan->tiling, 0);
  cpu_tile_set_heads (&worker->tile, &plan->tiling);
  gst_cudamat_cpu_worker_run (worker, &plan->constants, NULL);
}

static CpuValues
spread (gpointer block, gconstpointer value, gint size)
{
  gst_cudamat_cpu_fill (block, value, CPU_LANES, size);
  return (CpuValues){ block, TRUE };
}

/* The loops read CPU_LANES values even from a smaller tile. */
static CpuValues
pad (guint8 *block, gint count, gint size)
{
  if (count < CPU_LANES)
    gst_cudamat_cpu_fill (
        block + (gsize) count * size, block, CPU_LANES - count, size);
  return (CpuValues){ block, FALSE };
}

/* Stores @box in @last, and returns whether the two were equal already. */
static gboolean
repeats (CpuBox *last, const CpuBox *box)
{
  gboolean same = last->rank == box->rank && last->offset == box->offset;

  for (gint i = 0; i < box->rank; i++) {
    same = same && last->dims[i] == box->dims[i] &&
        last->strides[i] == box->strides[i];
    last->dims[i] = box->dims[i];
    last->strides[i] = box->strides[i];
  }
  last->offset = box->offset;
  last->rank = box->rank;
  return same;
}

static CpuValues
load (CpuWorker *worker, const CpuInstruction *instruction, gint count)
{
  const CpuPlan *plan = worker->plan;
  const guint8 *memory = plan->node->inputs[instruction->view].at.data;
  guint8 *block = worker->blocks + instruction->block;
  gint size = instruction->size;
  CpuBox box;

  cpu_box_init (&box, &plan->tiling, &worker->tile, instruction->view);
  if (cpu_box_has_stride (&box, 1) && count >= CPU_LANES && !plan->copies) {
    memory += box.offset * size;
    return (CpuValues){ memory, FALSE, memory + (gsize) count * size };
  }

  gboolean uniform = cpu_box_has_stride (&box, 0);

  if (repeats (&worker->gathered[instruction->view], &box))
    return (CpuValues){ block, uniform };
  if (uniform)
    return spread (block, memory + box.offset * size, size);
  gst_cudamat_cpu_gather (block, memory, &box, size);
  return pad (block, count, size);
}

static CpuValues
position (CpuWorker *worker, const CpuInstruction *instruction, gint count)
{
  const CpuPlan *plan = worker->plan;
  gpointer block = worker->blocks + instruction->block;
  CpuBox box;

  cpu_box_init (&box, &plan->tiling, &worker->tile, instruction->view);
  box.offset += plan->node->inputs[instruction->view].at.offset;
  if (cpu_box_has_stride (&box, 0))
    return spread (block, &box.offset, sizeof (gint64));
  gst_cudamat_cpu_write_offsets (block, &box);
  return pad (block, count, sizeof (gint64));
}

/* Returns all @count values of an instruction's argument, and writes them out
 * first if they are uniform. */
static gconstpointer
expand (CpuWorker *worker, const CpuInstruction *instruction, gint count)
{
  const CpuValues *x = &worker->values[instruction->args[0]];

  if (!x->uniform || count <= CPU_LANES)
    return x->data;
  gst_cudamat_cpu_fill (worker->blocks, x->data, count,
      worker->plan->program[instruction->args[0]].size);
  return worker->blocks;
}

static void
store (CpuWorker *worker, const CpuInstruction *instruction, gint count)
{
  const CpuPlan *plan = worker->plan;
  guint8 *memory =
      gst_cudamat_node_view (plan->node, instruction->view)->at.data;
  gconstpointer x = expand (worker, instruction, count);
  gint size = instruction->size;
  CpuBox box;

  cpu_box_init (&box, &plan->tiling, &worker->tile, instruction->view);
  if (!cpu_box_has_stride (&box, 1) && count > 1)
    gst_cudamat_cpu_scatter (x, memory, &box, size);
  else if (x != memory + box.offset * size)
    memcpy (memory + box.offset * size, x, (gsize) count * size);
}

/* Returns the tile's address in the output that an instruction's values go to,
 * or NULL if they are not contiguous there. */
static gpointer
find_target (CpuWorker *worker, const CpuInstruction *instruction)
{
  const CpuPlan *plan = worker->plan;
  guint8 *memory =
      gst_cudamat_node_view (plan->node, instruction->target)->at.data;
  CpuBox box;

  cpu_box_init (&box, &plan->tiling, &worker->tile, instruction->target);
  return cpu_box_has_stride (&box, 1) ? memory + box.offset * instruction->size
                                      : NULL;
}

static CpuValues
compute (CpuWorker *worker, const CpuInstruction *instruction, gint count,
    gboolean writes)
{
  const CpuValues *x = &worker->values[instruction->args[0]];
  const CpuValues *y = &worker->values[instruction->args[1]];
  const CpuValues *z = &worker->values[instruction->args[2]];
  gboolean uniform = x->uniform && y->uniform && z->uniform;
  gpointer out = NULL;

  if (uniform || count < CPU_LANES)
    count = CPU_LANES;
  else if (writes)
    out = find_target (worker, instruction);
  if (!out || out == x->data || out == y->data || out == z->data)
    out = worker->blocks + instruction->block;

  if (instruction->op == GST_CUDAMAT_OP_CAST) {
    gst_cudamat_cast (
        out, instruction->dtype, x->data, instruction->arg_dtype, count);
  } else {
    instruction->loop (out, x, y, z, count);
  }
  return (CpuValues){ out, uniform, x->next ? x->next : y->next };
}

/* Returns the lanes of a reduction from the @lane-th on. The indices take the
 * second half of its memory; a complex sum has none, and uses both halves. */
static CpuState
get_state (const CpuPlan *plan, const CpuInstruction *instruction,
    guint8 *state, gint lane)
{
  guint8 *values = state + instruction->state;

  return (CpuState){ lane ? cpu_element (values, instruction->fold->dtype, lane)
                          : values,
    (gint64 *) (gpointer) values + (plan->lanes + 7) / 8 * 8 + lane };
}

/* Memory would be idle while one line is ended and the next is begun. So this
 * asks for what follows the @size bytes at @data, which need not exist. */
static void
prefetch_after (gconstpointer data, gsize size)
{
  for (gsize at = 0; at < MIN (size, PREFETCHED_BYTES); at += 64)
    __builtin_prefetch ((const guint8 *) data + size + at);
}

static void
fold (CpuWorker *worker, const CpuInstruction *instruction, gint count,
    guint8 *state)
{
  const CpuTile *tile = &worker->tile;
  CpuState lanes = get_state (worker->plan, instruction, state, 0);
  gconstpointer x = expand (worker, instruction, count);

  if (worker->plan->tiling.by_columns) {
    instruction->fold->along (lanes, x, tile->columns, tile->rows, tile->index);
    prefetch_after (
        x, (gsize) count * worker->plan->program[instruction->args[0]].size);
  } else {
    instruction->fold->across (lanes, x, count, tile->index);
  }
}

void
gst_cudamat_cpu_worker_run (
    CpuWorker *worker, const CpuList *list, guint8 *state)
{
  const CpuPlan *plan = worker->plan;
  gint count = worker->tile.rows * worker->tile.columns;
  /* A reducing pass may compute an output's values, but must not write them. */
  gboolean writes = list->stores;

  for (guint i = 0; i < list->length; i++) {
    const CpuInstruction *instruction = &plan->program[list->terms[i]];
    CpuValues *values = &worker->values[list->terms[i]];

    switch (instruction->op) {
      case GST_CUDAMAT_OP_LOAD:
        *values = load (worker, instruction, count);
        break;
      case GST_CUDAMAT_OP_POSITION:
        *values = position (worker, instruction, count);
        break;
      case GST_CUDAMAT_OP_SCALAR:
        *values = spread (worker->blocks + instruction->block,
            &plan->node->map.scalars[instruction->view], instruction->size);
        break;
      case GST_CUDAMAT_OP_STORE:
        store (worker, instruction, count);
        break;
      default:
        if (gst_cudamat_op_is_reduction (instruction->op))
          fold (worker, instruction, count, state);
        else
          *values = compute (
              worker, instruction, count, writes && instruction->target >= 0);
        break;
    }
  }
}

static gint
count_lanes (const CpuWorker *worker)
{
  const CpuTiling *tiling = &worker->plan->tiling;

  return worker->tile.columns * (tiling->by_columns ? 1 : tiling->rows);
}

void
gst_cudamat_cpu_worker_begin (
    const CpuWorker *worker, const CpuPass *pass, guint8 *state)
{
  const CpuPlan *plan = worker->plan;

  for (guint i = 0; i < pass->folds.length; i++) {
    const CpuInstruction *instruction = &plan->program[pass->folds.terms[i]];

    instruction->fold->begin (
        get_state (plan, instruction, state, 0), count_lanes (worker));
  }
}

void
gst_cudamat_cpu_worker_merge (
    const CpuWorker *worker, const CpuPass *pass, guint8 *state, guint8 *other)
{
  const CpuPlan *plan = worker->plan;

  for (guint i = 0; i < pass->folds.length; i++) {
    const CpuInstruction *instruction = &plan->program[pass->folds.terms[i]];

    instruction->fold->merge (get_state (plan, instruction, state, 0),
        get_state (plan, instruction, other, 0), count_lanes (worker), 0);
  }
}

void
gst_cudamat_cpu_worker_merge_rows (
    const CpuWorker *worker, const CpuPass *pass, guint8 *state)
{
  const CpuPlan *plan = worker->plan;
  gint columns = worker->tile.columns;

  for (guint i = 0; i < pass->folds.length && !plan->tiling.by_columns; i++) {
    const CpuInstruction *instruction = &plan->program[pass->folds.terms[i]];

    for (gint rows = plan->tiling.rows; rows > 1; rows -= rows / 2) {
      gint kept = rows - rows / 2;

      instruction->fold->merge (get_state (plan, instruction, state, 0),
          get_state (plan, instruction, state, kept * columns),
          rows / 2 * columns, kept);
    }
  }
}

void
gst_cudamat_cpu_worker_take_results (
    CpuWorker *worker, const CpuPass *pass, guint8 *state, gint rows)
{
  const CpuPlan *plan = worker->plan;
  gint columns = worker->tile.columns;

  for (guint i = 0; i < pass->folds.length; i++) {
    guint term = pass->folds.terms[i];
    const CpuInstruction *instruction = &plan->program[term];
    CpuState lanes = get_state (plan, instruction, state, 0);
    guint8 *block = worker->blocks + instruction->block;
    gconstpointer results = lanes.values;

    if (instruction->op >= GST_CUDAMAT_OP_ARGMIN) {
      results = lanes.indices;
    } else if (instruction->fold->dtype != instruction->dtype) {
      gst_cudamat_cast (worker->blocks, instruction->dtype, results,
          instruction->fold->dtype, columns);
      results = worker->blocks;
    }

    if (columns == 1) {
      worker->values[term] = spread (block, results, instruction->size);
    } else {
      CpuBox box = plan->tiling.by_columns
          ? (CpuBox){ 0, 2, { columns, rows }, { 1, 0 } }
          : (CpuBox){ 0, 2, { rows, columns }, { 0, 1 } };

      gst_cudamat_cpu_gather (block, results, &box, instruction->size);
      worker->values[term] = pad (block, rows * columns, instruction->size);
    }
  }
}
