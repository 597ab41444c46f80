/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernels/cpu/plan.h"

#include <string.h>

#define N_TERMS GST_CUDAMAT_MAX_INSTRUCTIONS
#define ALIGNED(bytes) (((gsize) (bytes) + 63) / 64 * 64)

static gboolean
has_args (GstCudamatOp op)
{
  return op < GST_CUDAMAT_OP_LOAD || op == GST_CUDAMAT_OP_STORE;
}

static gboolean
is_scalar (const CpuPlan *plan, guint term, gint value)
{
  const GstCudamatMapParams *map = &plan->node->map;
  const GstCudamatInstruction *instruction = &map->program[term];

  /* The factors of an integer stream are floating scalars that are cast. */
  if (instruction->op == GST_CUDAMAT_OP_CAST &&
      (instruction->dtype == GST_CUDAMAT_INT32 ||
          instruction->dtype == GST_CUDAMAT_INT64))
    instruction = &map->program[instruction->args[0]];
  if (instruction->op != GST_CUDAMAT_OP_SCALAR)
    return FALSE;

  const GstCudamatScalar *scalar = &map->scalars[instruction->index];

  switch (instruction->dtype) {
    case GST_CUDAMAT_INT32:
      return scalar->int32 == value;
    case GST_CUDAMAT_INT64:
      return scalar->int64 == value;
    case GST_CUDAMAT_FLOAT32:
      return scalar->float32 == value;
    default:
      return scalar->float64 == value;
  }
}

/* Returns an earlier instruction that has the same value as @term, or else
 * @term itself. */
static guint
simplify (const CpuPlan *plan, guint term)
{
  const guint8 *args = plan->program[term].args;
  const CpuInstruction *x = &plan->program[args[0]];
  const CpuInstruction *y = &plan->program[args[1]];

  switch (plan->program[term].op) {
    case GST_CUDAMAT_OP_MULTIPLY:
      return is_scalar (plan, args[1], 1) ? args[0]
          : is_scalar (plan, args[0], 1)  ? args[1]
                                          : term;
    case GST_CUDAMAT_OP_REAL:
      return x->op == GST_CUDAMAT_OP_COMPLEX ? x->args[0] : term;
    case GST_CUDAMAT_OP_IMAG:
      return x->op == GST_CUDAMAT_OP_COMPLEX ? x->args[1] : term;
    case GST_CUDAMAT_OP_COMPLEX:
      return x->op == GST_CUDAMAT_OP_REAL && y->op == GST_CUDAMAT_OP_IMAG &&
              x->args[0] == y->args[0]
          ? x->args[0]
          : term;
    default:
      return term;
  }
}

/* Turns x + y * -1 into x - y, which gives the same result with one loop
 * fewer. */
static void
find_subtraction (const CpuPlan *plan, CpuInstruction *instruction)
{
  const CpuInstruction *y = &plan->program[instruction->args[1]];

  if (instruction->op == GST_CUDAMAT_OP_ADD &&
      y->op == GST_CUDAMAT_OP_MULTIPLY && is_scalar (plan, y->args[1], -1)) {
    instruction->op = GST_CUDAMAT_OP_SUBTRACT;
    instruction->args[1] = y->args[0];
  }
}

static gboolean
is_constant_view (const GstCudamatMapLayout *layout, guint view)
{
  for (gint axis = 0; axis < layout->rank; axis++) {
    if (layout->strides[view][axis] != 0)
      return FALSE;
  }
  return TRUE;
}

static void
translate (CpuPlan *plan)
{
  const GstCudamatNode *node = plan->node;
  guint8 same[N_TERMS];

  for (guint i = 0; i < node->map.n_instructions; i++) {
    const GstCudamatInstruction *from = &node->map.program[i];
    CpuInstruction *to = &plan->program[i];
    GstCudamatOp op = from->op;
    guint n_args = gst_cudamat_op_info (op)->n_args;

    *to = (CpuInstruction){ op, from->dtype,
      .size = gst_cudamat_dtype_size (from->dtype), .view = from->index,
      .target = -1, .constant = TRUE };
    for (guint j = 0; n_args > 0 && j < G_N_ELEMENTS (to->args); j++) {
      to->args[j] = same[from->args[j < n_args ? j : 0]];
      to->constant &= plan->program[to->args[j]].constant;
    }
    to->arg_dtype = plan->program[to->args[0]].dtype;

    if (op == GST_CUDAMAT_OP_LOAD || op == GST_CUDAMAT_OP_POSITION) {
      to->constant = is_constant_view (&plan->layout, to->view);
    } else if (op == GST_CUDAMAT_OP_STORE) {
      to->constant = FALSE;
      to->view += node->n_inputs;
    } else if (gst_cudamat_op_is_reduction (op)) {
      to->constant = FALSE;
      to->fold = gst_cudamat_cpu_fold (op, to->arg_dtype);
    } else if (op != GST_CUDAMAT_OP_CAST && op != GST_CUDAMAT_OP_SCALAR) {
      find_subtraction (plan, to);
      to->loop = gst_cudamat_cpu_loop (to->op, to->arg_dtype);
    }
    same[i] = simplify (plan, i);
  }
}

static void
append (CpuList *list, guint term)
{
  list->terms[list->length++] = term;
}

/* The pass in which a reduction or a store runs. */
static guint
pass_of (const CpuPlan *plan, guint term)
{
  const GstCudamatMapLayout *layout = &plan->layout;

  return plan->program[term].op == GST_CUDAMAT_OP_STORE
      ? layout->n_passes + !layout->varies[term]
      : layout->passes[term] - 1U;
}

static gdouble
cost_of (const CpuInstruction *instruction)
{
  return instruction->size * (cpu_op_is_slow (instruction->op) ? 0.5 : 0.0625);
}

/* Lists what a pass runs, and marks that in @used. The stores come last, so
 * that an input which is also an output has been read by then. */
static void
list_pass (CpuPlan *plan, guint number, guint8 *used)
{
  CpuPass *pass = &plan->passes[number];
  guint n_terms = plan->node->map.n_instructions;
  guint8 needed[N_TERMS] = { 0 }, stores[GST_CUDAMAT_MAX_OUTPUTS];
  guint n_stores = 0;

  for (guint i = n_terms; i-- > 0;) {
    const CpuInstruction *instruction = &plan->program[i];

    if (instruction->op == GST_CUDAMAT_OP_STORE ||
        gst_cudamat_op_is_reduction (instruction->op))
      needed[i] = pass_of (plan, i) == number;
    for (guint j = 0; needed[i] && has_args (instruction->op) && j < 3; j++)
      needed[instruction->args[j]] = TRUE;
  }

  pass->head.length = pass->body.length = pass->folds.length = 0;
  pass->head.stores = number > plan->layout.n_passes;
  pass->body.stores = number == plan->layout.n_passes;
  for (guint i = 0; i < n_terms; i++) {
    const CpuInstruction *instruction = &plan->program[i];
    gboolean folds = gst_cudamat_op_is_reduction (instruction->op);

    used[i] |= needed[i];
    if (!needed[i] || instruction->constant)
      continue;
    if (folds)
      append (&pass->folds, i);
    if (instruction->op == GST_CUDAMAT_OP_STORE)
      stores[n_stores++] = i;
    else
      append (folds || plan->layout.varies[i] ? &pass->body : &pass->head, i);
    if (folds || plan->layout.varies[i] || plan->layout.n_passes == 0)
      plan->cost += cost_of (instruction);
  }

  for (guint i = 0; i < n_stores; i++) {
    const CpuInstruction *store = &plan->program[stores[i]];
    gboolean varies = plan->layout.varies[stores[i]];

    append (varies ? &pass->body : &pass->head, stores[i]);
    if (!plan->copies && plan->layout.varies[store->args[0]] == varies)
      plan->program[store->args[0]].target = store->view;
  }
}

/* Whether the block of @term can be reused after its last use. A load keeps its
 * block, since the next tile may need the same values. So does a value that is
 * computed once for many steps. */
static gboolean
is_temporary (const CpuPlan *plan, guint term)
{
  const CpuInstruction *instruction = &plan->program[term];

  return instruction->op <= GST_CUDAMAT_OP_WHERE && !instruction->constant &&
      (plan->layout.varies[term] || plan->layout.n_passes == 0);
}

static void
assign_memory (CpuPlan *plan, const guint8 *used)
{
  const CpuTiling *tiling = &plan->tiling;
  guint n_terms = plan->node->map.n_instructions;
  gsize count = MAX (tiling->rows * tiling->columns, CPU_LANES);
  guint8 last_use[N_TERMS] = { 0 };
  CpuList owners;

  for (guint i = 0; i < n_terms; i++) {
    const CpuInstruction *instruction = &plan->program[i];
    guint use = instruction->op == GST_CUDAMAT_OP_STORE ? n_terms : i;

    for (guint j = 0; used[i] && has_args (instruction->op) && j < 3; j++)
      last_use[instruction->args[j]] =
          MAX (last_use[instruction->args[j]], use);
  }

  owners.length = plan->constants.length = 0;
  plan->constants.stores = FALSE;
  plan->lanes = tiling->columns * (tiling->by_columns ? 1 : tiling->rows);
  plan->block_bytes = ALIGNED (count * CPU_FOLD_LANE_BYTES);
  plan->state_bytes = 0;

  for (guint i = 0; i < n_terms; i++) {
    CpuInstruction *instruction = &plan->program[i];

    if (!used[i] || instruction->op == GST_CUDAMAT_OP_STORE)
      continue;
    if (instruction->constant)
      append (&plan->constants, i);
    if (gst_cudamat_op_is_reduction (instruction->op)) {
      instruction->state = plan->state_bytes;
      plan->state_bytes += 2 * ALIGNED (plan->lanes * CPU_FOLD_LANE_BYTES / 2);
    }

    if (is_temporary (plan, i)) {
      guint j = 0;

      while (j < owners.length &&
          (last_use[owners.terms[j]] >= i ||
              plan->program[owners.terms[j]].size != instruction->size))
        j++;
      if (j < owners.length) {
        instruction->block = plan->program[owners.terms[j]].block;
        owners.terms[j] = i;
        continue;
      }
      append (&owners, i);
    }
    instruction->block = plan->block_bytes;
    plan->block_bytes += ALIGNED (
        (instruction->constant ? CPU_LANES : count) * instruction->size);
  }
}

static gboolean
updates_in_place (const GstCudamatNode *node)
{
  for (guint i = 0; i < node->n_inputs; i++) {
    for (guint j = 0; j < node->n_outputs; j++) {
      if (node->inputs[i].at.data == node->outputs[j].at.data)
        return TRUE;
    }
  }
  return FALSE;
}

void
gst_cudamat_cpu_plan_init (CpuPlan *plan, const GstCudamatNode *node)
{
  guint8 used[N_TERMS] = { 0 };

  plan->node = node;
  plan->copies = node->n_outputs > 1 && updates_in_place (node);
  plan->cost = 0;
  gst_cudamat_map_layout_init (&plan->layout, node);
  gst_cudamat_cpu_tiling_init (&plan->tiling, &plan->layout, node);
  translate (plan);

  guint n_passes = plan->layout.n_passes + 2;

  plan->passes = n_passes > G_N_ELEMENTS (plan->few_passes)
      ? g_new (CpuPass, n_passes)
      : plan->few_passes;
  for (guint i = 0; i < n_passes; i++)
    list_pass (plan, i, used);
  assign_memory (plan, used);
}

void
gst_cudamat_cpu_plan_clear (CpuPlan *plan)
{
  if (plan->passes != plan->few_passes)
    g_free (plan->passes);
}
