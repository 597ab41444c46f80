/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernels/cuda/jit/inline.h"

#include <string.h>

#include "kernels/cuda/jit/program.h"

#define NOT_GIVEN CUDA_INLINE_VIEWS
#define PRINT(...) g_string_append_printf (source, __VA_ARGS__)

static gboolean
is_small_and_elementwise (const GstCudamatNode *map)
{
  GstCudamatMapLayout layout;

  if (map->kind != GST_CUDAMAT_NODE_MAP ||
      gst_cudamat_node_n_views (map) > CUDA_INLINE_VIEWS ||
      map->map.n_instructions > CUDA_INLINE_INSTRUCTIONS ||
      map->map.n_scalars > CUDA_INLINE_SCALARS)
    return FALSE;

  gst_cudamat_map_layout_init (&layout, map);
  return layout.n_passes == 0 && layout.rank <= CUDA_INLINE_RANK;
}

gboolean
cuda_views_walk_alike (const GstCudamatView *a, const GstCudamatView *b)
{
  return a->at.tensor == b->at.tensor && a->at.offset == b->at.offset &&
      a->dtype == b->dtype &&
      gst_cudamat_view_count (a) == gst_cudamat_view_count (b) &&
      gst_cudamat_view_is_contiguous (a) && gst_cudamat_view_is_contiguous (b);
}

/* The one input of @map that is a view of @tensor, or else NOT_GIVEN. */
static guint
find_given (const GstCudamatNode *map, gconstpointer tensor)
{
  guint given = NOT_GIVEN, count = 0;

  for (guint i = 0; i < map->n_inputs; i++) {
    if (map->inputs[i].at.tensor == tensor) {
      given = i;
      count++;
    }
  }
  return count == 1 ? given : NOT_GIVEN;
}

gboolean
cuda_inline_fits_before (const GstCudamatNode *map, const GstCudamatView *view)
{
  return is_small_and_elementwise (map) &&
      cuda_views_walk_alike (&map->outputs[0], view);
}

gboolean
cuda_inline_fits_after (const GstCudamatNode *map, const GstCudamatView *view)
{
  if (!is_small_and_elementwise (map))
    return FALSE;

  guint given = find_given (map, view->at.tensor);

  return given != NOT_GIVEN &&
      cuda_views_walk_alike (&map->inputs[given], view);
}

static guint8
find_moves (const CudaInlineArgs *args, guint view, gint rank)
{
  const long *strides = args->views[view].strides;
  gboolean even = TRUE;
  guint8 moves = 0;

  for (gint i = 0; i < rank; i++) {
    moves |= (strides[i] != 0) << i;
    even &= i == 0 || strides[i] == strides[i - 1] * args->axes[i - 1].length;
  }
  return even && moves ? CUDA_INLINE_EVEN : moves;
}

static void
describe (CudaInlineVariant *variant, CudaInlineArgs *args,
    const GstCudamatNode *map, guint given, gint pack)
{
  GstCudamatMapLayout layout;

  gst_cudamat_map_layout_init (&layout, map);

  CudaSpace space = cuda_space_make (&layout, 0, layout.rank, -1);

  *variant = (CudaInlineVariant){ cuda_needs_wide_indices (map), space.rank,
    pack, given, map->n_inputs, map->map.n_instructions };
  if (space.rank > 1 && layout.dims[layout.rank - 1] <= G_MAXUINT8)
    variant->first_length = layout.dims[layout.rank - 1];
  memcpy (variant->program, map->map.program,
      map->map.n_instructions * sizeof variant->program[0]);
  memcpy (args->scalars, map->map.scalars,
      map->map.n_scalars * sizeof args->scalars[0]);

  for (gint i = 0; i < space.rank; i++)
    args->axes[i] = cuda_axis (cuda_space_length (&space, &layout, i));
  for (guint view = 0; view < gst_cudamat_node_n_views (map); view++) {
    args->views[view].data =
        (char *) cuda_view_origin (gst_cudamat_node_view (map, view));
    for (gint i = 0; i < space.rank; i++)
      args->views[view].strides[i] =
          cuda_space_stride (&space, &layout, view, i);
    variant->access[view] =
        cuda_space_classify (&space, &layout, map, view, pack);
    variant->moves[view] = find_moves (args, view, space.rank);
  }
}

/* A view with no memory, for values that stay in a kernel's registers. */
static GstCudamatView
in_registers (const GstCudamatView *like, GstCudamatDType dtype)
{
  GstCudamatView view = { .dtype = dtype, .rank = like->rank };

  memcpy (view.dims, like->dims, like->rank * sizeof view.dims[0]);
  return view;
}

static void
init_copy (
    GstCudamatNode *map, const GstCudamatView *in, const GstCudamatView *out)
{
  gst_cudamat_node_init (map, GST_CUDAMAT_NODE_MAP);
  gst_cudamat_map_store (map, gst_cudamat_map_load (map, in), out);
}

void
cuda_inline_before (CudaInlineVariant *variant, CudaInlineArgs *args,
    const GstCudamatNode *map, const GstCudamatView *view, gint pack)
{
  GstCudamatNode copy;

  if (!map) {
    GstCudamatView out = in_registers (view, view->dtype);

    init_copy (&copy, view, &out);
  }
  describe (variant, args, map ? map : &copy, NOT_GIVEN, pack);
}

void
cuda_inline_set_period (
    CudaInlineVariant *variant, const CudaInlineArgs *args, gint64 period)
{
  for (guint view = 0; view < variant->n_inputs; view++) {
    gint64 cycle = 1;

    for (gint i = 0; i < variant->rank && variant->moves[view] >> i; i++)
      cycle *= args->axes[i].length;
    variant->repeats |= (period % cycle == 0) << view;
  }
}

void
cuda_inline_after (CudaInlineVariant *variant, CudaInlineArgs *args,
    const GstCudamatNode *map, const GstCudamatView *view, gint pack)
{
  GstCudamatNode copy;

  if (map) {
    describe (variant, args, map, find_given (map, view->at.tensor), pack);
    return;
  }

  GstCudamatView in = in_registers (view, view->dtype);

  init_copy (&copy, &in, view);
  describe (variant, args, &copy, 0, pack);
}

static GstCudamatTerm
scale (GstCudamatNode *map, GstCudamatTerm x, gdouble factor)
{
  GstCudamatDType real =
      gst_cudamat_dtype_real (gst_cudamat_map_dtype (map, x));

  return factor == 1 ? x
                     : gst_cudamat_map_binary (map, GST_CUDAMAT_OP_MULTIPLY, x,
                           gst_cudamat_map_float (map, real, factor));
}

static GstCudamatTerm
add_scaled (GstCudamatNode *map, GstCudamatTerm x, const GstCudamatGemm *op,
    const GstCudamatMatrix *addend, gdouble factor)
{
  GstCudamatView view = { addend->at, op->dtype, 3, { op->batch, op->m, op->n },
    { addend->batch_stride, addend->row_stride, addend->col_stride } };

  if (!addend->at.data)
    return x;

  GstCudamatTerm y = gst_cudamat_map_cast (
      map, gst_cudamat_map_load (map, &view), gst_cudamat_map_dtype (map, x));

  return gst_cudamat_map_binary (
      map, GST_CUDAMAT_OP_ADD, x, scale (map, y, factor));
}

void
cuda_inline_epilogue (CudaInlineVariant *variant, CudaInlineArgs *args,
    const GstCudamatGemm *op, gint pack)
{
  GstCudamatActivation activation = op->scalars.activation;
  GstCudamatView view = { .dtype = gst_cudamat_dtype_arithmetic (op->dtype),
    .rank = 3,
    .dims = { op->batch, op->m, op->n } };
  GstCudamatNode map;

  gst_cudamat_node_init (&map, GST_CUDAMAT_NODE_MAP);

  GstCudamatTerm x =
      scale (&map, gst_cudamat_map_load (&map, &view), op->scalars.alpha);

  x = add_scaled (&map, x, op, &op->c, op->scalars.beta);
  x = add_scaled (&map, x, op, &op->bias, 1);
  view.dtype = gst_cudamat_activation_dtype (activation, op->dtype);
  gst_cudamat_map_store (
      &map, gst_cudamat_map_activate (&map, activation, x), &view);
  describe (variant, args, &map, 0, pack);
  variant->is_short = gst_cudamat_dtype_size (op->dtype) == 2;
}

static gboolean
is_fetched (const CudaInlineVariant *variant, const GstCudamatInstruction *is)
{
  return (is->op == GST_CUDAMAT_OP_LOAD || is->op == GST_CUDAMAT_OP_POSITION) &&
      is->index != variant->given;
}

static void
write_view (GString *source, const CudaInlineVariant *variant, guint view)
{
  PRINT ("InlineView<I, %u, %u, %u, %u, %u>", variant->rank,
      variant->first_length, view, variant->access[view], variant->moves[view]);
}

/* Writes the function that fetches the value of @is. */
static void
write_fetcher (GString *source, const CudaInlineVariant *variant,
    const GstCudamatInstruction *is)
{
  write_view (source, variant, is->index);
  PRINT ("::%s<%s, N>", gst_cudamat_op_info (is->op)->name,
      gst_cudamat_dtype_name (is->dtype));
}

static void
write_fetch (GString *source, const CudaInlineVariant *variant)
{
  const GstCudamatInstruction *program = variant->program;

  PRINT ("template <int N> struct Raw {\n");
  for (guint i = 0; i < variant->n_instructions; i++) {
    if (!is_fetched (variant, &program[i]))
      continue;
    PRINT ("decltype (");
    write_fetcher (source, variant, &program[i]);
    PRINT (" ({}, 0, 0)) v%u;\n", i);
  }
  PRINT ("};\ntemplate <int N> static DEVICE Raw<N>\n"
         "fetch (const CudaInlineArgs &args, I index, int valid = N) {\n"
         "static_assert (N <= %u);\nRaw<N> raw;\n",
      variant->pack);
  for (guint i = 0; i < variant->n_instructions; i++) {
    if (!is_fetched (variant, &program[i]))
      continue;
    PRINT ("raw.v%u = ", i);
    write_fetcher (source, variant, &program[i]);
    PRINT (" (args, index, valid);\n");
  }
  PRINT (
      "return raw;\n}\ntemplate <int N> static DEVICE Raw<N>\n"
      "fetch_again (const CudaInlineArgs &args, const Raw<N> &earlier,\n"
      "I index, int valid = N) {\nauto raw = fetch<N> (args, index, valid);\n");
  for (guint i = 0; i < variant->n_instructions; i++) {
    if (is_fetched (variant, &program[i]) &&
        variant->repeats >> program[i].index & 1)
      PRINT ("raw.v%u = earlier.v%u;\n", i, i);
  }
  PRINT ("return raw;\n}\n");
}

static void
write_value (GString *source, const CudaInlineVariant *variant, guint i)
{
  const GstCudamatInstruction *is = &variant->program[i];
  const gchar *dtype = gst_cudamat_dtype_name (is->dtype);
  gchar texts[3][16];
  const gchar *args[] = { texts[0], texts[1], texts[2] };

  for (guint j = 0; j < G_N_ELEMENTS (args); j++)
    g_snprintf (texts[j], sizeof texts[j], "v%u.at[e]", is->args[j]);

  if (is->op == GST_CUDAMAT_OP_STORE) {
    PRINT ("if constexpr (STORES) ");
    write_view (source, variant, variant->n_inputs + is->index);
    PRINT ("::store (args, v%u, index, valid)", is->args[0]);
  } else if (is_fetched (variant, is)) {
    PRINT ("auto v%u = same_bits<Pack<%s, N>> (raw.v%u)", i, dtype, i);
  } else if (is->op == GST_CUDAMAT_OP_LOAD) {
    PRINT ("auto v%u = given", i);
  } else {
    PRINT ("Pack<%s, N> v%u; EACH (N) v%u.at[e] = ", dtype, i, i);
    if (is->op == GST_CUDAMAT_OP_SCALAR)
      PRINT ("*(const %s *) &args.scalars[%u]", dtype, is->index);
    else if (is->op == GST_CUDAMAT_OP_GELU && variant->is_short)
      PRINT ("short_gelu (%s)", args[0]);
    else
      cuda_jit_append_operation (source, is, args);
  }
  PRINT (";\n");
}

void
cuda_inline_generate (
    GString *source, const gchar *name, const CudaInlineVariant *variant)
{
  const GstCudamatInstruction *in = NULL, *out = NULL;

  for (guint i = 0; i < variant->n_instructions; i++) {
    const GstCudamatInstruction *is = &variant->program[i];

    if (is->op == GST_CUDAMAT_OP_LOAD && is->index == variant->given)
      in = is;
    if (is->op == GST_CUDAMAT_OP_STORE && !out)
      out = is;
  }
  g_return_if_fail (out != NULL);

  PRINT ("#include \"kernels/cuda/jit/inline.cuh\"\n"
         "struct %sProgram {\nusing I = %s;\nusing In = %s;\nusing Out = %s;\n",
      name, variant->wide_indices ? "int64_t" : "int32_t",
      gst_cudamat_dtype_name ((in ? in : out)->dtype),
      gst_cudamat_dtype_name (out->dtype));
  write_fetch (source, variant);
  PRINT ("template <bool STORES, int N> static DEVICE Pack<Out, N>\n"
         "run (const CudaInlineArgs &args, const Raw<N> &raw,\n"
         "const Pack<In, N> &given, I index, int valid) {\n");
  for (guint i = 0; i < variant->n_instructions; i++)
    write_value (source, variant, i);
  PRINT ("return v%u;\n}\n};\nusing %s = Inline<%sProgram>;\n", out->args[0],
      name, name);
}
