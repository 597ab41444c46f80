/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Writes a map's kernel. The value of instruction i is the array vi, which has
 * an entry for each value of the thread's packs if it varies along a line, and
 * for each of its lines if not. A reduction's states are the array ri. */

#include "kernels/cuda/jit/map.h"
#include "kernels/cuda/jit/program.h"

typedef struct
{
  const CudaMapVariant *variant;
  GString *source;
  guint n_passes;
  gboolean stores_lines;
  /* The values that have been written, and are still in scope. */
  gboolean known[GST_CUDAMAT_MAX_INSTRUCTIONS];
} Writer;

#define PRINT(...) g_string_append_printf (self->source, __VA_ARGS__)
#define FOR_EACH_INSTRUCTION(i) \
  for (guint i = 0; i < self->variant->n_instructions; i++)

static const GstCudamatInstruction *
instruction (const Writer *self, guint i)
{
  return &self->variant->program[i].is;
}

static gboolean
varies (const Writer *self, guint i)
{
  return self->variant->program[i].varies;
}

static guint
width (const Writer *self, guint i)
{
  const CudaMapVariant *variant = self->variant;

  if (varies (self, i))
    return variant->packs * variant->pack;
  return variant->mode == CUDA_MAP_ACROSS_LINES ? variant->pack : 1;
}

/* Declares vi, and begins a statement that sets each of its entries. */
static void
begin_value (Writer *self, guint i)
{
  PRINT ("%s v%u[%u]; EACH (%u) v%u[e] = ",
      gst_cudamat_dtype_name (instruction (self, i)->dtype), i, width (self, i),
      width (self, i), i);
}

static void
write_value (Writer *self, guint i)
{
  const GstCudamatInstruction *is = instruction (self, i);
  const GstCudamatOpInfo *info = gst_cudamat_op_info (is->op);
  const gchar *dtype = gst_cudamat_dtype_name (is->dtype);
  gchar texts[3][24];
  const gchar *args[] = { texts[0], texts[1], texts[2] };

  self->known[i] = TRUE;
  if (is->op == GST_CUDAMAT_OP_LOAD || is->op == GST_CUDAMAT_OP_POSITION) {
    PRINT ("%s v%u[%u]; self.%s<%u, %u> (v%u, %u, %s);\n", dtype, i,
        width (self, i), info->name, self->variant->access[is->index],
        self->variant->repeats[is->index], i, is->index,
        varies (self, i) ? "at" : "self.own ()");
    return;
  }

  for (guint j = 0; j < info->n_args; j++) {
    g_snprintf (texts[j], sizeof texts[j], "v%u[e %% %u]", is->args[j],
        width (self, is->args[j]));
  }
  begin_value (self, i);
  if (is->op == GST_CUDAMAT_OP_SCALAR)
    PRINT ("self.scalar<%s> (%u)", dtype, is->index);
  else if (is->op == GST_CUDAMAT_OP_STORE)
    PRINT ("%s", args[0]);
  else
    cuda_jit_append_operation (self->source, is, args);
  PRINT (";\n");
}

/* Adds to @needed what it depends on, as far back as what is known. */
static void
add_dependencies (const Writer *self, gboolean *needed)
{
  for (guint i = self->variant->n_instructions; i-- > 0;) {
    const GstCudamatInstruction *is = instruction (self, i);

    needed[i] &= !self->known[i];
    for (guint j = 0; needed[i] && j < gst_cudamat_op_info (is->op)->n_args;
         j++)
      needed[is->args[j]] = TRUE;
  }
}

/* Writes those of the @needed values that vary or those that do not, with the
 * loads first so that they are in flight together. */
static void
write_values (Writer *self, const gboolean *needed, gboolean varying)
{
  for (guint leaves = 2; leaves-- > 0;) {
    FOR_EACH_INSTRUCTION (i)
    {
      guint n_args = gst_cudamat_op_info (instruction (self, i)->op)->n_args;

      if (needed[i] && varies (self, i) == varying && (n_args == 0) == leaves)
        write_value (self, i);
    }
  }
}

/* A thread that is not streaming has all its packs in "at" from the start. */
static gboolean
streams (const Writer *self)
{
  return self->n_passes > 0 && !self->variant->held_by;
}

static void
begin_sweep (Writer *self, const gboolean *needed)
{
  if (streams (self)) {
    PRINT ("_Pragma (\"unroll\") for (int whole = 1; whole >= 0; whole--)\n"
           "_Pragma (\"unroll 1\")\n"
           "for (auto i = whole ? self.begin : self.ragged;\n"
           "i < (whole ? self.ragged : self.end); i += self.step) {\n"
           "auto at = self.places (i, whole);\n");
  }
  write_values (self, needed, TRUE);
}

static void
end_sweep (Writer *self)
{
  if (!streams (self))
    return;

  PRINT ("}\n");
  FOR_EACH_INSTRUCTION (i)
  self->known[i] &= !varies (self, i);
}

static void
write_state (Writer *self, guint i)
{
  const GstCudamatInstruction *is = instruction (self, i);
  gboolean is_long = is->op == GST_CUDAMAT_OP_SUM && streams (self);

  PRINT ("fold::%s%s_<%s%s> r%u[%u];\n", is_long ? "long_" : "",
      gst_cudamat_op_info (is->op)->name,
      gst_cudamat_dtype_name (instruction (self, is->args[0])->dtype),
      is->op >= GST_CUDAMAT_OP_ARGMIN ? ", K::Index" : "", i, width (self, i));
}

static void
write_pass (Writer *self, guint pass)
{
  gboolean needed[GST_CUDAMAT_MAX_INSTRUCTIONS] = { FALSE };
  /* The pass's reductions, and the number of each among all. */
  guint own[GST_CUDAMAT_MAX_INSTRUCTIONS], slots[G_N_ELEMENTS (own)];
  guint count = 0, all = 0;

  FOR_EACH_INSTRUCTION (i)
  {
    if (!gst_cudamat_op_is_reduction (instruction (self, i)->op))
      continue;
    if (self->variant->program[i].passes == pass + 1) {
      needed[instruction (self, i)->args[0]] = TRUE;
      slots[count] = all;
      own[count++] = i;
      write_state (self, i);
    }
    all++;
  }
  add_dependencies (self, needed);
  write_values (self, needed, FALSE);

  if (streams (self))
    PRINT ("if (self.makes (%u)) {\n", pass);
  begin_sweep (self, needed);
  for (guint r = 0; r < count; r++)
    PRINT ("self.add (r%u, v%u, at);\n", own[r],
        instruction (self, own[r])->args[0]);
  end_sweep (self);
  for (guint r = 0; r < count; r++)
    PRINT ("self.merge (r%u);\n", own[r]);

  if (streams (self)) {
    PRINT ("if (self.is_split ()) {\n");
    for (guint r = 0; r < count; r++)
      PRINT ("self.publish (r%u, %u, self.segment);\n", own[r], slots[r]);
    PRINT ("if (!self.is_last ()) return;\n");
    for (guint r = 0; r < count; r++)
      PRINT ("self.collect (r%u, %u);\n", own[r], slots[r]);
    if (self->stores_lines || pass + 1 < self->n_passes)
      PRINT ("return;\n");
    PRINT ("}\n} else {\n");
    for (guint r = 0; r < count; r++)
      PRINT ("self.recall (r%u, %u);\n", own[r], slots[r]);
    PRINT ("}\n");
  }

  for (guint r = 0; r < count; r++) {
    self->known[own[r]] = TRUE;
    begin_value (self, own[r]);
    PRINT ("r%u[e].result ();\n", own[r]);
  }
}

/* Writes the stores that vary along a line, or those that do not. */
static void
write_stores (Writer *self, gboolean varying)
{
  gboolean needed[GST_CUDAMAT_MAX_INSTRUCTIONS] = { FALSE };
  /* If the blocks of all the segments get this far, only the first stores. */
  const gchar *place = varying ? "at"
      : self->stores_lines ? "self.own (self.member == 0 && self.segment == 0)"
                           : "self.own (self.member == 0)";

  FOR_EACH_INSTRUCTION (i)
  {
    needed[i] = instruction (self, i)->op == GST_CUDAMAT_OP_STORE &&
        varies (self, i) == varying;
  }
  add_dependencies (self, needed);
  write_values (self, needed, FALSE);

  if (varying)
    begin_sweep (self, needed);
  FOR_EACH_INSTRUCTION (i)
  {
    guint view = self->variant->n_inputs + instruction (self, i)->index;

    if (needed[i] && instruction (self, i)->op == GST_CUDAMAT_OP_STORE) {
      PRINT ("self.store<%u> (v%u, %u, %s);\n", self->variant->access[view], i,
          view, place);
    }
  }
  if (varying)
    end_sweep (self);
}

void
cuda_map_generate (GString *source, gconstpointer key)
{
  const CudaMapVariant *k = key;
  Writer writer = { k, source }, *self = &writer;

  FOR_EACH_INSTRUCTION (i)
  {
    self->n_passes = MAX (self->n_passes, k->program[i].passes);
    self->stores_lines |=
        instruction (self, i)->op == GST_CUDAMAT_OP_STORE && varies (self, i);
  }

  PRINT ("#include \"kernels/cuda/jit/map.cuh\"\n"
         "struct K {\n"
         "using Index = %s;\n"
         "static constexpr int MODE = %u, FIRST_RANK = %u, SECOND_RANK = %u,\n"
         "PACK = %u, PACKS = %u, LANES_DOWN = %u, WARPS_DOWN = %u,\n"
         "THREADS = %u, HELD_BY = %u, VIEWS = %u, SCALARS = %u;\n"
         "};\n"
         "extern \"C\" __global__ __launch_bounds__ (K::THREADS, %u) void\n"
         "kernel (PARAMS Params<K> p) {\n"
         "Thread<K> self (p);\nfollow ();\n",
      k->wide_indices ? "int64_t" : "int32_t", k->mode, k->first_rank,
      k->second_rank, k->pack, k->packs, k->lanes_down, k->warps_down,
      k->threads, k->held_by, k->n_views, k->n_scalars, k->resident);

  if (!streams (self))
    PRINT ("auto at = self.places (0);\n");
  for (guint pass = 0; pass < self->n_passes; pass++)
    write_pass (self, pass);
  if (self->stores_lines)
    write_stores (self, TRUE);
  write_stores (self, FALSE);
  PRINT ("}\n");
}
