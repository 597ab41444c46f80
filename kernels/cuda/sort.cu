/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The k largest of each line, for a large k: a stable sort of all of it. */

#include <cub/device/device_segmented_radix_sort.cuh>

#include "kernels/cuda/rank.cuh"

namespace {

/* Lines are sorted in turns, to bound the memory for their keys. */
constexpr int64_t MAX_VALUES = int64_t (1) << 26;

template <typename T>
struct Params
{
  Lines<T> lines;
  Choices<T> choices;
  int64_t first_line, count;
  uint64_t *keys;
  int *indices, *offsets;
};

template <typename T>
KERNEL
make_keys (PARAMS Params<T> p)
{
  int64_t at = thread_index (), line = at;
  int64_t index = split_index (line, p.lines.length);

  if (index == 0 && line <= p.count)
    p.offsets[line] = int (at);
  if (line < p.count) {
    p.keys[at] =
        key_of (p.lines.at (p.first_line + line)[index * p.lines.inner]);
    p.indices[at] = int (index);
  }
}

template <typename T>
KERNEL
take_first (PARAMS Params<T> p)
{
  int64_t line = thread_index ();
  int64_t place = split_index (line, p.choices.k);

  if (line < p.count) {
    p.choices.store (p.lines, p.first_line + line, place,
        p.indices[line * p.lines.length + place]);
  }
}

/* Returns where the sorted indices are: in either half of @indices. */
int *
sort_lines (CudaCall *call, uint64_t *keys, int *indices, const int *offsets,
    int lines, int values, int key_bits)
{
  cub::DoubleBuffer<uint64_t> both_keys (keys, keys + values);
  cub::DoubleBuffer<int> both_indices (indices, indices + values);
  size_t size = 0;
  auto sort = [&] (void *workspace) {
    if (!call->failed) {
      cuda_check (call,
          cub::DeviceSegmentedRadixSort::SortPairsDescending (workspace, size,
              both_keys, both_indices, values, lines, offsets, offsets + 1, 0,
              key_bits, call->stream),
          "sorting");
    }
  };

  sort (nullptr);
  sort (cuda_scratch (call, size));
  return both_indices.Current ();
}

template <typename T>
void
sort (CudaCall *call, const GstCudamatReduce &op)
{
  Params<T> p{ { op, op.x.data }, { op, op.k } };
  int64_t at_once = MAX (MAX_VALUES / op.length, 1);
  guint held = call->n_scratch;

  for (; p.first_line < p.lines.count && !call->failed;
       p.first_line += at_once) {
    p.count = MIN (at_once, p.lines.count - p.first_line);

    int64_t values = p.count * op.length;

    p.keys = scratch<uint64_t> (call, 2 * values);
    p.indices = scratch<int> (call, 2 * values);
    p.offsets = scratch<int> (call, p.count + 1);
    launch (call, make_keys<T>, cuda_ceil_div (values + 1, THREADS), p);
    p.indices = sort_lines (call, p.keys, p.indices, p.offsets, int (p.count),
        int (values), 8 * sizeof (Key<T>));
    launch (call, take_first<T>, cuda_ceil_div (p.count * op.k, THREADS), p);
    cuda_scratch_rewind (call, held);
  }
}

} // namespace

void
cuda_topk_by_sorting (CudaCall *call, const GstCudamatReduce *op)
{
  if (op->length > INT32_MAX) {
    cuda_fail (call, GST_CUDAMAT_ERROR_LIMIT,
        "k=%" G_GINT64_FORMAT
        " needs a sort, which takes an axis of at most %d",
        op->k, INT32_MAX);
  }

  with_compute_type (op->dtype, [&] (auto zero) {
    if constexpr (!is_complex<decltype (zero)>)
      sort<decltype (zero)> (call, *op);
  });
}
