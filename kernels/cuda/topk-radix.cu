/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The k largest of each line, for a large k. A value's rank is its key followed
 * by its index reversed, so no two are equal. Counting the digits of the ranks,
 * from the highest, raises a threshold, the floor, until few more than k are
 * above it. Those are then sorted.
 *
 * A line that one block or one warp can take goes through all of that in one
 * kernel. A longer one is cut into segments, and takes a launch for each step.
 */

#include <cub/block/block_scan.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/warp/warp_scan.cuh>

#include "kernels/cuda/rank.cuh"

namespace {

/* A team is a warp or a block. Each of its threads looks after eight digits. */
constexpr int DIGITS_EACH = 8;
template <int TEAM>
constexpr int DIGIT_BITS = TEAM == WARP ? 8 : 11;
constexpr int DIGITS = DIGITS_EACH * THREADS;
constexpr int DEPTH = 4;
/* A line is cut into segments for several blocks, of at least this length. */
constexpr int MIN_SEGMENT = 16384;
constexpr int BLOCKS_PER_MULTIPROCESSOR = 16;
/* The longest line that a warp takes. */
constexpr int WARP_LINE = 4096;
/* With this many lines for each multiprocessor, none needs to be cut. */
constexpr int MANY_LINES = 2;
/* Lines are done in turns, to bound the memory for their candidates. */
constexpr int64_t MAX_CANDIDATES = int64_t (1) << 26;

template <typename T>
using Rank = Either<sizeof (T) == 8, __uint128_t, uint64_t>;

/* The low bits of a key that a 16-bit float has nothing for. */
template <typename T>
constexpr int SPARE_BITS = is_same<T, BFloat> ? 16
    : is_same<T, Half>                        ? 13
                                              : 0;

/* The most candidates that one block sorts in shared memory. */
template <typename T>
constexpr int BLOCK_CAPACITY = 32768 / sizeof (Rank<T>);

/* How far a line has got. It starts as zeros. */
template <typename R>
struct Search
{
  R floor;
  /* The ranks known to be among the k, and the candidates gathered. */
  unsigned certain, gathered;
  bool settled;
};

template <typename T>
struct Params
{
  Lines<T> lines;
  Choices<T> choices;
  int index_bits;
  int64_t first_line, count, segments, segment_length;
  /* The bits of a rank that are still to be counted. */
  int top;
  /* The most candidates of a line, and the shared memory of a team. */
  int capacity, room;
  Search<Rank<T>> *searches;
  unsigned *counts;
  Rank<T> *candidates;

  DEVICE void store (int64_t line, int64_t place, Rank<T> rank) const
  {
    choices.store (lines, first_line + line, place,
        ~int64_t (rank) & ((int64_t (1) << index_bits) - 1));
  }
};

template <int TEAM>
DEVICE void
sync_team ()
{
  if constexpr (TEAM == WARP)
    __syncwarp ();
  else
    __syncthreads ();
}

template <int TEAM, typename T, typename F>
DEVICE void
visit_ranks (const Params<T> &p, int64_t line, int64_t segment, F visit)
{
  /* A warp's line may be too short to give each lane a vector. */
  constexpr int N = TEAM == WARP ? 1 : PER_WORD<T>, STEP = TEAM * N;
  int64_t stride = p.lines.inner, begin = segment * p.segment_length;
  const T *x = p.lines.at (p.first_line + line) + begin * stride;
  unsigned count = min (p.segment_length, p.lines.length - begin);
  unsigned last = (int64_t (1) << p.index_bits) - 1 - begin;

  for (unsigned at = threadIdx.x % TEAM * N; at < count; at += DEPTH * STEP) {
    int left = int (count - at);
    Pack<T, N> packs[DEPTH];

#pragma unroll
    for (int d = 0; d < DEPTH; d++)
      packs[d] =
          load_pack<N> (x + (at + d * STEP) * stride, stride, left - d * STEP);
#pragma unroll
    for (int d = 0; d < DEPTH; d++) {
#pragma unroll
      for (int i = 0; i < N; i++) {
        if (d * STEP + i < left)
          visit (Rank<T> (
                     key_of (packs[d].at[i], p.lines.smallest) >> SPARE_BITS<T>)
                  << p.index_bits |
              (last - at - d * STEP - i));
      }
    }
  }
}

/* Counts, in shared memory, the digit below @top of the ranks that are still in
 * doubt. */
template <int TEAM, typename T>
DEVICE void
count_in_team (const Params<T> &p, int64_t line, int64_t segment, Rank<T> floor,
    int top, unsigned *counts)
{
  int shift = max (top - DIGIT_BITS<TEAM>, 0);

  for (int i = 0; i < DIGITS_EACH; i++)
    counts[i * TEAM + threadIdx.x % TEAM] = 0;
  sync_team<TEAM> ();
  visit_ranks<TEAM> (p, line, segment, [&] (Rank<T> rank) {
    /* A rank below the floor wraps round to a digit that is too large. */
    Rank<T> digit = (rank - floor) >> shift;

    if (digit < 1U << (top - shift))
      atomicAdd (&counts[unsigned (digit)], 1);
  });
  sync_team<TEAM> ();
}

/* Finds that digit of the kth rank, and clears the counts. */
template <int TEAM, typename T>
DEVICE void
raise_in_team (
    const Params<T> &p, Search<Rank<T>> *search, int top, unsigned *all)
{
  Search<Rank<T>> before = *search;
  int highest = (TEAM - threadIdx.x % TEAM) * DIGITS_EACH - 1;
  unsigned counts[DIGITS_EACH], own = 0, certain;

  for (int i = 0; i < DIGITS_EACH; i++) {
    own += counts[i] = all[highest - i];
    all[highest - i] = 0;
  }
  if constexpr (TEAM == WARP) {
    __shared__ cub::WarpScan<unsigned>::TempStorage storage[WARPS];

    cub::WarpScan<unsigned> (storage[threadIdx.x / WARP])
        .ExclusiveSum (own, certain);
  } else {
    __shared__ cub::BlockScan<unsigned, THREADS>::TempStorage storage;

    cub::BlockScan<unsigned, THREADS> (storage).ExclusiveSum (own, certain);
  }
  /* All have read the search before one of them moves it on. */
  sync_team<TEAM> ();

  certain += before.certain;
  for (int i = 0; i < DIGITS_EACH; certain += counts[i++]) {
    unsigned possible = certain + counts[i];

    if (certain < unsigned (p.choices.k) && possible >= unsigned (p.choices.k))
      *search = { before.floor |
            Rank<T> (highest - i) << max (top - DIGIT_BITS<TEAM>, 0),
        certain, 0, possible <= p.capacity };
  }
  sync_team<TEAM> ();
}

/* Where a sort keeps its @i-th rank. Neighbouring threads then use different
 * banks of shared memory, however far apart their ranks are. */
DEVICE int
slot (int i)
{
  return i ^ (i >> 3 & 15);
}

/* Does log2 (COUNT) stages of a bitonic network, with COUNT ranks at a time in
 * registers. The first stage compares ranks that are @apart. The runs, of @run
 * ranks each, are sorted downward and upward in turn. */
template <int TEAM, int COUNT, typename R>
DEVICE void
merge_runs (R *ranks, int size, int run, int apart)
{
  int stride = apart / (COUNT / 2);

#pragma unroll 1
  for (int set = threadIdx.x % TEAM; set < size / COUNT; set += TEAM) {
    int first = COUNT * set - (COUNT - 1) * (set & (stride - 1));
    R own[COUNT];

    for (int i = 0; i < COUNT; i++)
      own[i] = ranks[slot (first + i * stride)];
#pragma unroll
    for (int step = COUNT / 2; step > 0; step /= 2) {
#pragma unroll
      for (int pair = 0; pair < COUNT / 2; pair++) {
        int i = 2 * pair - (pair & (step - 1));
        R left = own[i], right = own[i + step];
        bool swaps = (left < right) == !(first & run);

        own[i] = swaps ? right : left;
        own[i + step] = swaps ? left : right;
      }
    }
    for (int i = 0; i < COUNT; i++)
      ranks[slot (first + i * stride)] = own[i];
  }
  sync_team<TEAM> ();
}

/* Sorts the @count @ranks in shared memory by a bitonic network, and puts out
 * the first k. */
template <int TEAM, typename T>
DEVICE void
sort_in_team (const Params<T> &p, int64_t line, Rank<T> *ranks, int count)
{
  int member = threadIdx.x % TEAM, size = 1 << (32 - __clz (count - 1));

  for (int i = count + member; i < size; i += TEAM)
    ranks[i] = 0;
  sync_team<TEAM> ();

  for (int run = 2; run <= size; run *= 2) {
    int apart = run / 2;

    /* A long sort waits for shared memory, so it does three stages at once. */
    for (; TEAM > WARP && size >= 4 * TEAM && apart >= 4; apart /= 8)
      merge_runs<TEAM, 8> (ranks, size, run, apart);
    for (; apart > 0; apart /= 2)
      merge_runs<TEAM, 2> (ranks, size, run, apart);
  }

  for (int place = member; place < p.choices.k; place += TEAM)
    p.store (line, place, ranks[slot (place)]);
}

/* A team has @p.room bytes, first for its counts and then for its candidates.
 */
template <typename T, int TEAM>
KERNEL
select_in_team (PARAMS Params<T> p)
{
  extern __shared__ __align__ (16) unsigned char shared[];
  __shared__ Search<Rank<T>> searches[THREADS / TEAM];
  Search<Rank<T>> *search = &searches[threadIdx.x / TEAM];
  void *own = shared + threadIdx.x / TEAM * p.room;
  int64_t line = thread_index () / TEAM;

  if (line >= p.count)
    return;
  if (threadIdx.x % TEAM == 0)
    *search = { 0, 0, 0, p.lines.length <= p.capacity };
  sync_team<TEAM> ();

  for (int top = p.top; !search->settled; top -= DIGIT_BITS<TEAM>) {
    count_in_team<TEAM> (p, line, 0, search->floor, top, (unsigned *) own);
    raise_in_team<TEAM> (p, search, top, (unsigned *) own);
  }

  Rank<T> floor = search->floor, *ranks = static_cast<Rank<T> *> (own);

  visit_ranks<TEAM> (p, line, 0, [&] (Rank<T> rank) {
    if (rank >= floor)
      ranks[atomicAdd (&search->gathered, 1)] = rank;
  });
  sync_team<TEAM> ();
  sort_in_team<TEAM> (p, line, ranks, int (search->gathered));
}

/* The next four are its steps for lines that are cut into segments. */

template <typename T>
KERNEL
count_digits (PARAMS Params<T> p)
{
  __shared__ unsigned counts[DIGITS];
  int64_t line = blockIdx.x;
  int64_t segment = split_index (line, p.segments);
  Search<Rank<T>> search = p.searches[line];

  if (search.settled)
    return;

  count_in_team<THREADS> (p, line, segment, search.floor, p.top, counts);
  for (int i = threadIdx.x; i < DIGITS; i += THREADS) {
    if (counts[i])
      atomicAdd (&p.counts[line * DIGITS + i], counts[i]);
  }
}

template <typename T>
KERNEL
raise_floor (PARAMS Params<T> p)
{
  int64_t line = blockIdx.x;

  if (!p.searches[line].settled)
    raise_in_team<THREADS> (
        p, p.searches + line, p.top, p.counts + line * DIGITS);
}

/* A block keeps its candidates until the end, if they fit, so that it waits for
 * the line's count only once. */
template <typename T>
KERNEL
gather_candidates (PARAMS Params<T> p)
{
  constexpr unsigned ROOM = BLOCK_CAPACITY<T> / 2;
  __shared__ Rank<T> kept[ROOM];
  __shared__ unsigned count, first;
  int64_t line = blockIdx.x;
  int64_t segment = split_index (line, p.segments);
  Rank<T> floor = p.searches[line].floor;
  Rank<T> *candidates = p.candidates + line * p.capacity;
  unsigned *gathered = &p.searches[line].gathered;

  if (threadIdx.x == 0)
    count = 0;
  __syncthreads ();
  visit_ranks<THREADS> (p, line, segment, [&] (Rank<T> rank) {
    if (rank < floor)
      return;

    unsigned place = atomicAdd (&count, 1);

    if (place < ROOM)
      kept[place] = rank;
    else
      candidates[atomicAdd (gathered, 1)] = rank;
  });
  __syncthreads ();
  if (threadIdx.x == 0)
    first = atomicAdd (gathered, min (count, ROOM));
  __syncthreads ();
  for (unsigned i = threadIdx.x; i < min (count, ROOM); i += THREADS)
    candidates[first + i] = kept[i];
}

template <typename T>
KERNEL
sort_in_block (PARAMS Params<T> p)
{
  extern __shared__ __align__ (16) unsigned char shared[];
  Rank<T> *ranks = reinterpret_cast<Rank<T> *> (shared);
  int64_t line = blockIdx.x;
  int count = int (p.searches[line].gathered);

  for (int i = threadIdx.x; i < count; i += THREADS)
    ranks[i] = p.candidates[line * p.capacity + i];
  sort_in_team<THREADS> (p, line, ranks, count);
}

/* Fills the rest of each line's room, and marks all of it with the line's
 * number from the end, so that one sort does all the lines. */
template <typename T>
KERNEL
mark_lines (PARAMS Params<T> p)
{
  int64_t at = thread_index (), line = at;
  int64_t place = split_index (line, p.capacity);

  if (line < p.count) {
    p.candidates[at] = Rank<T> (p.count - 1 - line) << p.top |
        (place < p.searches[line].gathered ? p.candidates[at] : 0);
  }
}

template <typename T>
KERNEL
take_first (PARAMS Params<T> p)
{
  int64_t line = thread_index ();
  int64_t place = split_index (line, p.choices.k);

  if (line < p.count)
    p.store (line, place, p.candidates[line * p.capacity + place]);
}

template <typename T>
void
sort_in_memory (CudaCall *call, Params<T> p)
{
  int total = int (p.count * p.capacity);
  int bits = p.top + int (g_bit_storage (p.count - 1));
  cub::DoubleBuffer<Rank<T>> both (
      p.candidates, scratch<Rank<T>> (call, total));
  size_t size = 0;
  auto sort = [&] (void *workspace) {
    if (!call->failed) {
      cuda_check (call,
          cub::DeviceRadixSort::SortKeysDescending (
              workspace, size, both, total, 0, bits, call->stream),
          "sorting");
    }
  };

  launch (call, mark_lines<T>, cuda_ceil_div (total, THREADS), p);
  sort (nullptr);
  sort (cuda_scratch (call, size));
  p.candidates = both.Current ();
  launch (
      call, take_first<T>, cuda_ceil_div (p.count * p.choices.k, THREADS), p);
}

template <typename V>
V *
zeroed_scratch (CudaCall *call, int64_t count)
{
  V *data = scratch<V> (call, count);

  cuda_zero (call, data, count * sizeof (V));
  return data;
}

/* The host does not wait to learn how many digits were needed: the launches for
 * the rest end at once. */
template <typename T>
void
find_floors (CudaCall *call, Params<T> p)
{
  p.counts = zeroed_scratch<unsigned> (call, p.count * DIGITS);
  for (; p.top > 0; p.top -= DIGIT_BITS<THREADS>) {
    launch (call, count_digits<T>, p.count * p.segments, p);
    launch (call, raise_floor<T>, p.count, p);
  }
}

template <int TEAM, typename T>
void
select_in_teams (CudaCall *call, Params<T> p)
{
  p.count = p.lines.count;
  p.segment_length = p.lines.length;
  p.room = MAX (p.room, int (TEAM * DIGITS_EACH * sizeof (unsigned)));
  launch (call, select_in_team<T, TEAM>,
      cuda_ceil_div (p.count, THREADS / TEAM), p, 1, THREADS / TEAM * p.room);
}

template <typename T>
void
select (CudaCall *call, const GstCudamatReduce &op)
{
  Params<T> p{ { op, op.x.data }, { op, op.k },
    int (g_bit_storage (op.length - 1)) };
  bool in_block = op.k <= BLOCK_CAPACITY<T>;
  /* Room to spare saves passes over the line. */
  int64_t most = in_block
      ? CLAMP (cuda_power_of_two (MIN (op.k + op.k / 4, op.length)),
            op.length <= WARP_LINE ? WARP : THREADS, BLOCK_CAPACITY<T>)
      : MIN (op.k + op.k / 4, INT32_MAX);
  /* A rank must have room for the number of its line. */
  int64_t at_once = CLAMP (MAX_CANDIDATES / MAX (most, DIGITS), 1,
      in_block || sizeof (T) == 8 ? INT32_MAX
                                  : int64_t (1) << (32 - p.index_bits));
  int64_t multiprocessors = call->device->multiprocessors;
  guint held = call->n_scratch;

  p.top = 8 * sizeof (Key<T>) - SPARE_BITS<T> + p.index_bits;
  p.capacity = int (MIN (most, op.length));
  p.room = in_block ? int (most * sizeof (Rank<T>)) : 0;
  if (op.length <= WARP_LINE && most * WARPS <= BLOCK_CAPACITY<T> &&
      p.lines.count * THREADS >= op.length * multiprocessors)
    return select_in_teams<WARP> (call, p);
  if (in_block &&
      (op.length <= MIN_SEGMENT ||
          p.lines.count >= MANY_LINES * multiprocessors))
    return select_in_teams<THREADS> (call, p);

  for (; p.first_line < p.lines.count && !call->failed;
       p.first_line += at_once) {
    p.count = MIN (at_once, p.lines.count - p.first_line);

    int64_t wanted =
        cuda_ceil_div (BLOCKS_PER_MULTIPROCESSOR * multiprocessors, p.count);

    p.segment_length =
        cuda_round_up (cuda_ceil_div (op.length, wanted), MIN_SEGMENT);
    p.segments = cuda_ceil_div (op.length, p.segment_length);
    p.searches = zeroed_scratch<Search<Rank<T>>> (call, p.count);
    p.candidates = scratch<Rank<T>> (call, p.count * p.capacity);

    if (p.capacity < op.length)
      find_floors (call, p);
    launch (call, gather_candidates<T>, p.count * p.segments, p);
    if (in_block)
      launch (call, sort_in_block<T>, p.count, p, 1, p.room);
    else
      sort_in_memory (call, p);
    cuda_scratch_rewind (call, held);
  }
}

} // namespace

void
cuda_topk_by_radix (CudaCall *call, const GstCudamatReduce *op)
{
  if (op->length > INT32_MAX) {
    cuda_fail (call, GST_CUDAMAT_ERROR_LIMIT,
        "k=%" G_GINT64_FORMAT " takes an axis of at most %d", op->k, INT32_MAX);
    return;
  }

  with_compute_type (op->dtype, [&] (auto zero) {
    if constexpr (!is_complex<decltype (zero)>)
      select<decltype (zero)> (call, *op);
  });
}
