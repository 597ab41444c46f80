/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Products with a long sum and a short side: a few rows against a large matrix,
 * or a tall stream against its own transpose.
 *
 * Each thread keeps a small tile of sums, and reads its share of k straight
 * from memory, a step ahead. The sums of a block's threads are added through
 * shared memory and, if several blocks share k, those by a second launch. For
 * 16-bit floats and float64, a warp does its products on the tensor cores. */

#include <string.h>

#include "kernels/cuda/gemm.h"
#include "kernels/cuda/jit/kernel.h"
#include "kernels/cuda/jit/layers.h"
#include "kernels/cuda/kernels.h"

#define FEW_LINES 16
#define SMALL_PACK 2
/* So few lines are read where they are, if each is contiguous. */
#define MAX_KEPT_LINES 8
/* A constant matrix up to this size is copied into the best layout. */
#define MAX_COPIED ((gint64) 1 << 30)
/* A factor with so few lines has all of them in one block. */
#define SHORT_SIDE 64
#define MIN_DEPTH_OF_SHORT 256
/* A batch of more than this fills the card without splitting k. */
#define MANY_MATRICES 128
/* The bytes of sums that a thread holds, and the bytes of the large factor that
 * it has in flight. */
#define SUM_BYTES 256
#define FLIGHT_BYTES 128
/* The share of the card that the waves of blocks should fill. A few rows wait
 * for memory, which fewer blocks can keep busy. */
#define GOOD_FILL 0.85
#define GOOD_FILL_OF_FEW 0.75
/* With the tensor cores, a warp has this many lanes on lines, and on k. */
#define TENSOR_LINES 8
#define TENSOR_DEPTH 4

enum
{
  SMALL,
  LARGE
};

typedef struct
{
  guint16 lanes;
  guint8 pack, packs;
} Axis;

typedef struct
{
  Axis depth, sides[2];
  guint16 threads;
  /* For each side: its lines if they are a constant, and whether a line is
   * contiguous. */
  guint8 lengths[2], along_k[2];
  guint8 large_is_a, gram, wide_indices, tensor;
  CudaLayersVariant inlined;
} Key;

typedef struct
{
  CudaDeepHeader header;
  CudaInlineArgs args[4];
} Params;

static gint64
size_of (GstCudamatDType dtype)
{
  return (gint64) gst_cudamat_dtype_size (dtype);
}

/* @count values for each thread, in packs of up to @pack. */
static Axis
make_axis (gint64 lanes, gint64 count, gint pack)
{
  pack = MIN (pack, (gint) cuda_power_of_two (count));
  return (Axis){ lanes, pack, cuda_ceil_div (count, pack) };
}

static gint64
block_has (Axis axis)
{
  return (gint64) axis.lanes * axis.pack * axis.packs;
}

static gboolean
is_short (const GstCudamatGemm *op)
{
  return MAX (op->m, op->n) <= SHORT_SIDE && op->k >= MIN_DEPTH_OF_SHORT;
}

/* Whether b is the transpose of a. */
static gboolean
is_gram (const GstCudamatGemm *op)
{
  return op->a.at.tensor == op->b.at.tensor && op->a.at.data == op->b.at.data &&
      op->a.at.offset == op->b.at.offset && op->m == op->n &&
      op->a.batch_stride == op->b.batch_stride &&
      op->a.row_stride == op->b.col_stride &&
      op->a.col_stride == op->b.row_stride;
}

/* Values are packed along k only if a factor is contiguous that way. */
static gint
choose_depth_pack (const Key *key, const GstCudamatGemm *op)
{
  return key->along_k[SMALL] || key->along_k[LARGE]
      ? cuda_pack_dividing (op->k, op->dtype)
      : 1;
}

/* Both sides are short, so a block has the whole result. */
static void
plan_short (Key *key, const GstCudamatGemm *op, const gint64 *lines)
{
  gint64 wide = cuda_wide_size (op->dtype), size = size_of (op->dtype);
  gint64 most = wide == 4 ? 8 : wide == 8 ? 6 : 4;

  for (gint side = SMALL; side <= LARGE; side++) {
    gint64 lanes = cuda_ceil_div (lines[side], most);

    key->lengths[side] = lines[side];
    key->sides[side] = make_axis (lanes, cuda_ceil_div (lines[side], lanes),
        key->along_k[side] ? 1 : cuda_pack_dividing (lines[side], op->dtype));
  }

  gint64 lanes = key->sides[LARGE].lanes;
  gint64 across =
      key->gram ? lanes * (lanes + 1) / 2 : key->sides[SMALL].lanes * lanes;
  gint64 each = block_has (key->sides[LARGE]) / lanes;
  gint64 steps = CLAMP (FLIGHT_BYTES / (each * MAX (size, 4)), 1, 16);

  key->threads = across <= 16 ? 128 : 256;
  /* In a batch, a block may have too little of k for all its threads. */
  while (op->batch > 1 && key->threads / 2 >= MAX (across, CUDA_WARP) &&
      key->threads / across * steps * 4 > op->k)
    key->threads /= 2;
  key->depth = make_axis (key->threads / across,
      cuda_power_of_two (steps + 1) / 2, choose_depth_pack (key, op));
}

/* The small factor has a few lines, all of which each thread takes. */
static void
plan_few (Key *key, const GstCudamatGemm *op, const gint64 *stored)
{
  gint64 size = size_of (op->dtype), vector = CUDA_VECTOR_BYTES / size;
  /* Rounding up avoids compiling a kernel for every number of rows. */
  gint64 few = stored[SMALL] + (stored[SMALL] > 2 ? stored[SMALL] % 2 : 0);
  gint64 room = MAX (SUM_BYTES / (few * cuda_wide_size (op->dtype)), 1);
  gint64 each = key->along_k[LARGE] ? 4 : MAX (vector, 4);

  while (each > 1 && each > room)
    each /= 2;

  /* The small factor's values for a step take registers too. */
  gint64 steps = CLAMP (FLIGHT_BYTES / (few > 2 ? 2 : 1) / (each * size),
      key->along_k[LARGE] ? vector : 1, 16);
  gint64 depth_lanes = key->along_k[LARGE] ? CUDA_WARP : 4;

  while (steps > 1 && steps / 2 >= op->k)
    steps /= 2;
  while (depth_lanes > 1 && depth_lanes * steps * 2 > op->k)
    depth_lanes /= 2;

  key->threads = 128;
  key->lengths[SMALL] = key->along_k[SMALL] ? 0 : few;
  key->depth =
      make_axis (depth_lanes, steps, cuda_pack_dividing (op->k, op->dtype));
  key->sides[SMALL] = make_axis (
      1, few, key->along_k[SMALL] ? 1 : cuda_pack_dividing (few, op->dtype));
  key->sides[LARGE] = make_axis (key->threads / depth_lanes, each,
      key->along_k[LARGE] ? 1 : cuda_pack_dividing (stored[LARGE], op->dtype));
}

/* Whether the tensor cores take the type, and there are enough lines for
 * them. */
static gboolean
uses_tensor_cores (const CudaDevice *device, const GstCudamatGemm *op)
{
  return device->capability >= CUDA_AMPERE &&
      (size_of (op->dtype) == 2 || op->dtype == GST_CUDAMAT_FLOAT64) &&
      MIN (op->m, op->n) >= (is_short (op) ? 7 : 3) &&
      op->k >= MIN_DEPTH_OF_SHORT;
}

/* The warps that share the lines of the larger of two short sides, so that the
 * sums fit. One that has both factors in the same registers has more room. */
static gint64
count_warps_across (
    const Key *key, const GstCudamatGemm *op, const gint64 *lines)
{
  gint64 each = 2 * cuda_ceil_div (lines[SMALL], TENSOR_LINES) *
      cuda_wide_size (op->dtype);
  gint64 room =
      key->gram && size_of (op->dtype) == 2 ? 2 * SUM_BYTES : SUM_BYTES;

  return cuda_power_of_two (
      cuda_ceil_div (lines[LARGE], room / each * TENSOR_LINES));
}

/* For the tensor cores, each warp has all the small factor's lines, and a share
 * of the others. */
static void
plan_tensor (Key *key, const GstCudamatGemm *op, const gint64 *stored)
{
  gint64 size = size_of (op->dtype), warps = 1;
  gint64 counts[] = { cuda_ceil_div (stored[SMALL], TENSOR_LINES),
    key->along_k[LARGE] ? 4 : MAX (CUDA_VECTOR_BYTES / size, 4) };

  if (is_short (op)) {
    warps = count_warps_across (key, op, stored);
    counts[LARGE] = cuda_ceil_div (stored[LARGE], TENSOR_LINES * warps);
  }
  for (gint side = SMALL; side <= LARGE; side++) {
    /* The kernel for a few rows does not depend on how many they are. */
    gboolean packed = !key->along_k[side] && (is_short (op) || side == LARGE);

    key->lengths[side] = is_short (op) ? stored[side] : 0;
    key->sides[side] =
        make_axis (TENSOR_LINES * (side == LARGE ? warps : 1), counts[side],
            packed ? cuda_pack_dividing (stored[side] | counts[side], op->dtype)
                   : 1);
  }

  gint pack = choose_depth_pack (key, op);
  /* A value that is loaded by itself takes a whole register. */
  gint64 loaded = key->along_k[LARGE] ? pack : key->sides[LARGE].pack;
  gint64 steps = FLIGHT_BYTES / (counts[LARGE] * MAX (size, 4 / loaded));

  key->threads = is_short (op) && op->batch == 1 ? 256 : 128;
  key->depth = make_axis (key->threads / CUDA_WARP / warps * TENSOR_DEPTH,
      cuda_power_of_two (CLAMP (steps, 8 / size, 16) + 1) / 2, pack);
}

/* All blocks read the small factor, so it should be on the device, and lie as
 * the large one does. If it does not, this points @op to a copy. */
static void
rearrange_small (CudaCall *call, Key *key, GstCudamatGemm *op, gint64 *stored)
{
  gboolean is_b = key->large_is_a;
  GstCudamatMatrix *matrix = is_b ? &op->b : &op->a;
  gint64 lines = *stored, batch = matrix->batch_stride ? op->batch : 1;
  gint64 *across = is_b ? &matrix->col_stride : &matrix->row_stride;
  gint64 *along = is_b ? &matrix->row_stride : &matrix->col_stride;
  gboolean along_k = key->along_k[LARGE] || lines <= 2 || op->k == 1;

  if (!matrix->at.mapped &&
      (key->tensor || (key->along_k[SMALL] && lines <= MAX_KEPT_LINES) ||
          (along_k == key->along_k[SMALL] &&
              (along_k || lines % SMALL_PACK == 0))))
    return;

  *stored = along_k ? lines : cuda_round_up (lines, SMALL_PACK);
  key->along_k[SMALL] = along_k;

  GstCudamatView in = { matrix->at, op->dtype, 3, { batch, op->k, lines },
    { matrix->batch_stride, *along, *across } };
  GstCudamatView out = in;

  matrix->at = out.at = (GstCudamatPointer){ cuda_scratch (
      call, batch * *stored * op->k * size_of (op->dtype)) };
  matrix->batch_stride = out.strides[0] = batch > 1 ? *stored * op->k : 0;
  *along = out.strides[1] = along_k ? 1 : *stored;
  *across = out.strides[2] = along_k ? op->k : 1;
  cuda_copy (call, &in, &out, FALSE);
}

static void
write_axis (GString *source, const gchar *name, Axis axis)
{
  g_string_append_printf (source,
      "struct %s {\nstatic constexpr int LANES = %u, PACK = %u, PACKS = %u",
      name, axis.lanes, axis.pack, axis.packs);
}

static void
generate (GString *source, gconstpointer data)
{
  const Key *key = data;

  cuda_layers_generate (source, &key->inlined);
  write_axis (source, "Depth", key->depth);
  g_string_append_printf (source, ";\nusing Index = %s;\n};\n",
      key->wide_indices ? "int64_t" : "int32_t");
  for (gint side = SMALL; side <= LARGE; side++) {
    write_axis (source, side == SMALL ? "Small" : "Large", key->sides[side]);
    g_string_append_printf (source,
        ", LENGTH = %u, ALONG_K = %u, IS_B = %d;\n};\n", key->lengths[side],
        key->along_k[side], side != key->large_is_a);
  }
  g_string_append_printf (source,
      "constexpr int THREADS = %u, GRAM = %u, TENSOR = %u;\n"
      "#include \"kernels/cuda/jit/deep.cuh\"\n"
      "extern \"C\" __global__ __launch_bounds__ (THREADS) void\n"
      "kernel (PARAMS Params p) {\n"
      "follow ();\nif (p.to_collect) collect (p); else multiply (p);\n}\n",
      key->threads, key->gram, key->tensor);
}

/* Cuts k into enough stretches to fill the card, each of at least @least. */
static gint64
choose_splits (
    const GstCudamatGemm *op, gint64 tiles, gint64 resident, gint64 least)
{
  gint64 most = MAX (op->k / least, 1), best = 1;
  gdouble good_fill = is_short (op) ? GOOD_FILL : GOOD_FILL_OF_FEW;
  gdouble best_fill = 0;

  for (gint64 splits = CLAMP (resident / tiles, 1, most);
       splits <= most && best_fill < good_fill; splits++) {
    gdouble fill = (gdouble) (tiles * splits) /
        (gdouble) cuda_round_up (tiles * splits, resident);

    if (fill > best_fill) {
      best = splits;
      best_fill = fill;
    }
  }
  return best;
}

static void
launch (CudaCall *call, gconstpointer kernel, const Key *key, Params *params,
    const GstCudamatGemm *op)
{
  CudaDeepHeader *header = &params->header;
  CudaGrid grid = { 0, key->threads, .follows = TRUE };
  gint64 step = block_has (key->depth);
  gint64 resident = cuda_resident_blocks (call, kernel, grid);

  header->tiles =
      cuda_ceil_div (header->lines[LARGE], block_has (key->sides[LARGE]));
  /* A stretch must be long beside the sums that it leaves. */
  header->splits = choose_splits (op, op->batch * header->tiles, resident,
      MAX (2 * step, 16 * header->lines[SMALL]));
  header->stretch = cuda_round_up (cuda_ceil_div (op->k, header->splits), step);
  header->splits = cuda_ceil_div (op->k, header->stretch);
  header->results = op->batch * op->m * op->n;
  if (header->splits > 1) {
    header->partials = cuda_scratch (
        call, header->splits * header->results * cuda_wide_size (op->dtype));
  }
  grid.blocks = op->batch * header->splits * header->tiles;
  cuda_launch (call, kernel, grid, params);

  if (header->splits > 1) {
    header->to_collect = header->results > resident * key->threads
        ? CUDA_DEEP_COLUMNS * key->threads
        : key->threads /
            MIN (cuda_power_of_two (header->splits / 8), CUDA_WARP);
    grid.blocks = cuda_ceil_div (header->results, header->to_collect);
    cuda_launch (call, kernel, grid, params);
  }
}

static gboolean
run_step (CudaCall *call, CudaLayers *layers)
{
  GstCudamatGemm *op = &layers->at[0].op;
  gboolean swap = op->m > op->n;
  Params params = { { { MIN (op->m, op->n), MAX (op->m, op->n) },
      { swap ? 1 : op->n, swap ? op->n : 1 }, .k = op->k } };
  gint64 *stored = params.header.stored;
  Key key;

  memcpy (stored, params.header.lines, sizeof params.header.stored);
  if (!is_short (op) && !swap &&
      op->k * op->n * size_of (op->dtype) <= MAX_COPIED &&
      cuda_gemm_straighten (call, layers->at[0].node->cache, op))
    stored[LARGE] = op->b.row_stride;

  memset (&key, 0, offsetof (Key, inlined.maps));
  key.large_is_a = swap;
  /* A factor of one line, or of one step, is contiguous along both axes. */
  key.along_k[swap] = !cuda_is_by_columns (&op->a, op->m, op->k);
  key.along_k[!swap] = op->n == 1 || cuda_is_by_columns (&op->b, op->k, op->n);
  key.gram = is_short (op) && is_gram (op);
  key.tensor = uses_tensor_cores (call->device, op);
  if (!is_short (op))
    rearrange_small (call, &key, op, &stored[SMALL]);
  if (key.tensor)
    plan_tensor (&key, op, stored);
  else if (is_short (op))
    plan_short (&key, op, stored);
  else
    plan_few (&key, op, stored);

  /* The loads treat a factor's padding as further lines. */
  CudaLayers padded = *layers;

  padded.at[0].op.m = stored[swap];
  padded.at[0].op.n = stored[!swap];
  for (gint side = SMALL; side <= LARGE; side++) {
    cuda_layers_inline_factor (&key.inlined, params.args, &padded, side != swap,
        key.along_k[side] ? key.depth.pack : key.sides[side].pack);
  }
  cuda_layers_inline_next (&key.inlined, params.args, layers, 1, 1);
  key.wide_indices = cuda_layers_need_wide_indices (&key.inlined);

  gconstpointer kernel = cuda_jit_kernel (
      call, generate, &key, cuda_layers_key_size (&key, &key.inlined));

  if (kernel)
    launch (call, kernel, &key, &params, op);
  return kernel != NULL;
}

/* Whether cuBLASLt does a product sooner, as measured on Hopper: it has larger
 * tiles, and the tensor cores for complex128. */
static gboolean
is_for_library (const CudaDevice *device, const GstCudamatGemm *op)
{
  static const gint64 longest_sides[GST_CUDAMAT_N_DTYPES] = {
    [GST_CUDAMAT_FLOAT16] = 15,
    [GST_CUDAMAT_BFLOAT16] = 15,
    [GST_CUDAMAT_FLOAT32] = 48,
    [GST_CUDAMAT_FLOAT64] = 16,
    [GST_CUDAMAT_COMPLEX64] = 28,
    [GST_CUDAMAT_COMPLEX128] = 12,
  };
  gint64 side = longest_sides[op->dtype], few = MIN (op->m, op->n);
  gboolean tensor = uses_tensor_cores (device, op);

  if (is_short (op)) {
    if (op->batch > MANY_MATRICES)
      return side > 0 && op->m * op->n > side * side / 4;
    if (tensor)
      return size_of (op->dtype) > 2 && op->m * op->n > 4 * side * side;
    /* We compute only half of a matrix times its transpose. */
    return side > 0 && op->m * op->n > side * side * (is_gram (op) ? 5 : 1);
  }

  /* Its fast kernels for 16 bits need all rows to be whole vectors. */
  if (size_of (op->dtype) == 2) {
    return few > 2 &&
        (MAX (op->a.row_stride, op->a.col_stride) | op->k |
            MAX (op->m, op->n)) %
            8 ==
        0;
  }
  return op->dtype == GST_CUDAMAT_COMPLEX128 ||
      (op->dtype == GST_CUDAMAT_FLOAT64 && few > 2 && !tensor);
}

static guint
takes (
    const CudaDevice *device, const GstCudamatNode *const *chain, guint length)
{
  CudaLayers layers;
  const GstCudamatGemm *op = &layers.at[0].op;

  cuda_layers_parse (&layers, chain, length, 1);
  if (layers.count == 0 || is_for_library (device, op) ||
      cuda_gemm_small_cost (device, op) <= CUDA_SMALL_COST)
    return 0;

  if (op->dtype == GST_CUDAMAT_COMPLEX64 && !is_short (op) &&
      cuda_gemm_tensor_takes (device, op))
    return 0;

  /* A map that makes a small factor would be computed by every block. */
  if (is_short (op) ||
      (MIN (op->m, op->n) <= FEW_LINES && MAX (op->m, op->n) > SHORT_SIDE &&
          !cuda_layers_make (&layers, op->m > op->n ? &op->b : &op->a)))
    return cuda_layers_count_nodes (&layers, 1);
  return 0;
}

static gboolean
run (CudaCall *call, const GstCudamatNode *const *chain, guint length)
{
  return cuda_layers_run (call, chain, length, run_step);
}

const CudaFamily cuda_deep_family = { takes, run };
