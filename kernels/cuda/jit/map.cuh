/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The fixed part of a map's kernel: which positions a thread has, and how their
 * values are loaded, folded and stored. K holds the constants of a
 * CudaMapVariant. */

#pragma once

#include "kernels/cuda/fold.cuh"
#include "kernels/cuda/jit/index.cuh"
#include "kernels/cuda/jit/map-form.h"

template <typename K>
struct Params : CudaMapHeader
{
  /* Each space's axes go from the innermost outward. */
  CudaAxis axes[K::FIRST_RANK + K::SECOND_RANK];
  struct
  {
    char *data;
    int64_t strides[K::FIRST_RANK + K::SECOND_RANK];
  } views[K::VIEWS];
  int64_t scalars[K::SCALARS + 1];
};

/* A pack's first index in its own space, its index in the other, how many of
 * its values exist, and how many are read. */
template <typename I>
struct Place
{
  I packed, other;
  int valid, read = valid;
};

template <typename K>
struct Thread
{
  using I = typename K::Index;
  static constexpr bool ALONG = K::MODE == CUDA_MAP_ALONG_LINES;
  /* The values in a pack, and the lines that a thread has. */
  static constexpr int N = K::PACK;
  static constexpr int LINES = K::MODE == CUDA_MAP_ACROSS_LINES ? N : 1;
  template <int COUNT>
  struct Places
  {
    Place<I> at[COUNT];
  };

  const Params<K> &p;
  int group = 1, apart, member = 0;
  unsigned line_block, segment;
  /* The thread's first line, and the block's part of the positions. In the
   * steps before @ragged, all of the thread's values exist. */
  I line, begin, ragged, end, step;
  /* Where each view has that line. */
  I origins[K::VIEWS];

  DEVICE Thread (const Params<K> &p) : p (p)
  {
    int t = threadIdx.x;

    if constexpr (K::MODE == CUDA_MAP_FLAT) {
      line = (I (blockIdx.x) * K::PACKS * K::THREADS + t) * N;
    } else if constexpr (K::MODE == CUDA_MAP_TILED) {
      constexpr int LANES = WARP / K::LANES_DOWN;
      constexpr int DOWN = K::LANES_DOWN * K::WARPS_DOWN;
      int lane = t % WARP, warp = t / WARP;

      line_block = blockIdx.x / unsigned (p.segments);
      segment = blockIdx.x - line_block * unsigned (p.segments);
      line = N *
          (I (line_block) * (K::THREADS / DOWN) + warp / K::WARPS_DOWN * LANES +
              lane % LANES);
      begin = K::PACKS *
          (I (segment) * DOWN + warp % K::WARPS_DOWN * K::LANES_DOWN +
              lane / LANES);
    } else {
      group = K::HELD_BY ? K::HELD_BY : int (p.group);
      apart = ALONG ? 1 : int (p.apart);

      int low = __ffs (apart) - 1, shift = __ffs (group) - 1;
      int team = (t & (apart - 1)) | (t >> shift & -apart);

      member = t >> low & (group - 1);
      segment = is_split () ? blockIdx.x / unsigned (p.line_blocks) : 0;
      line_block = blockIdx.x - segment * unsigned (p.line_blocks);
      line = LINES * (I (line_block) * (K::THREADS >> shift) + team);
      begin = I (segment) * I (p.segment_length);
      end = min (begin + I (p.segment_length), I (p.length));
      end = lines_from (line) > 0 ? end : begin;
      step = K::PACKS * group * (ALONG ? N : 1);
      ragged =
          lines_from (line) < LINES ? begin : end - ((end - begin) & step - 1);
    }

    /* Left to itself, the compiler works these out again for each pack. */
    EACH (K::MODE == CUDA_MAP_FLAT ? 0 : K::VIEWS)
    {
      origins[e] = offset_in<0, K::FIRST_RANK> (e, line);
      if constexpr (sizeof (I) == 4)
        asm volatile("" : "+r"(origins[e]));
    }
  }

  DEVICE int lines_from (I first) const
  {
    return int (max (min (I (p.lines) - first, I (ALONG ? 1 : N)), I (0)));
  }

  /* The thread's packs, in a step of the positions from @base, which may be
   * known to be @whole. A pack past the end of a streamed line is read as the
   * last one, since the compiler would issue loads that each have their own
   * condition one after the other. */
  DEVICE Places<K::PACKS> places (I base, bool whole = false) const
  {
    Places<K::PACKS> at;

    EACH (K::PACKS)
    {
      I along = base + (e * group + member) * (ALONG ? N : 1);

      if constexpr (K::MODE == CUDA_MAP_FLAT) {
        I first = line + e * K::THREADS * N;

        at.at[e] = { first, 0, lines_from (first) };
      } else if constexpr (K::MODE == CUDA_MAP_TILED) {
        at.at[e] = { line, begin + e,
          begin + e < I (p.length) ? lines_from (line) : 0 };
      } else if (whole) {
        at.at[e] = { ALONG ? along : line, ALONG ? line : along, N };
      } else if constexpr (K::HELD_BY) {
        at.at[e] = { along, line, along < end ? N : 0 };
      } else if constexpr (ALONG) {
        at.at[e] = { min (along, end - N), line, along < end ? N : 0, N };
      } else {
        at.at[e] = { line, min (along, end - 1),
          along < end ? lines_from (line) : 0, lines_from (line) };
      }
    }
    return at;
  }

  /* The place of what does not vary along the thread's lines. */
  DEVICE Places<1> own (bool wanted = true) const
  {
    return {
      { { ALONG ? 0 : line, ALONG ? line : 0, wanted ? lines_from (line) : 0 } }
    };
  }

  template <int AXIS, int RANK>
  DEVICE I offset_in (int view, I index) const
  {
    I sum = 0;

#pragma unroll
    for (int a = AXIS; a < AXIS + RANK - 1; a++)
      sum += split_index (index, p.axes[a]) * I (p.views[view].strides[a]);
    return sum + index * I (p.views[view].strides[AXIS + RANK - 1]);
  }

  /* The offset of the @e-th value of a pack. */
  template <int ACCESS>
  DEVICE I offset (int view, const Place<I> &at, int e) const
  {
    I packed = at.packed + (ACCESS == CUDA_ACCESS_SCATTERED ? e : 0);
    I first =
        K::MODE == CUDA_MAP_FLAT || (ACCESS == CUDA_ACCESS_SCATTERED && !ALONG)
        ? offset_in<0, K::FIRST_RANK> (view, packed)
        : origins[view];
    I second = K::MODE == CUDA_MAP_FLAT
        ? 0
        : offset_in<K::FIRST_RANK, K::SECOND_RANK> (
              view, ALONG ? packed : at.other);
    I stride = I (p.views[view].strides[ALONG ? K::FIRST_RANK : 0]);

    if (ACCESS == CUDA_ACCESS_STRIDED || ACCESS == CUDA_ACCESS_DOWNWARD)
      first += e * stride;
    return first + second + (ACCESS == CUDA_ACCESS_VECTOR ? e : 0);
  }

  template <typename T>
  DEVICE T *data (int view) const
  {
    return reinterpret_cast<T *> (p.views[view].data);
  }

  /* With REPEATS, all the thread's packs have the values of the first. */
  template <int ACCESS, bool REPEATS, typename T, int SIZE, int COUNT>
  DEVICE void load (T (&values)[SIZE], int view, const Places<COUNT> &at) const
  {
    constexpr int WIDTH = SIZE / COUNT;
    const T *from = data<T> (view);

    if constexpr (ACCESS == CUDA_ACCESS_INTERLEAVED) {
      EACH (COUNT)
      {
        auto pack = load_vector<WIDTH> (from + origins[view] + e * WIDTH,
            at.at[0].valid * COUNT - e * WIDTH);

#pragma unroll
        for (int i = e * WIDTH; i < (e + 1) * WIDTH; i++)
          values[i % COUNT * WIDTH + i / COUNT] = pack.at[i % WIDTH];
      }
      return;
    }
    if constexpr (ACCESS == CUDA_ACCESS_DOWNWARD) {
      int valid = 0;

      EACH (COUNT) valid += at.at[e].valid > 0;
#pragma unroll
      for (int i = 0; i < WIDTH; i++) {
        auto pack =
            load_vector<COUNT> (from + offset<ACCESS> (view, at.at[0], i),
                i < at.at[0].valid ? valid : 0);

        EACH (COUNT) values[e * WIDTH + i] = pack.at[e];
      }
      return;
    }

#pragma unroll
    for (int k = 0; k < COUNT; k++) {
      const Place<I> &place = at.at[k];
      T *to = values + k * WIDTH;

      if (REPEATS && k > 0) {
        EACH (WIDTH) to[e] = values[e];
      } else if constexpr (ACCESS == CUDA_ACCESS_VECTOR) {
        auto pack = load_vector<WIDTH> (
            from + offset<ACCESS> (view, place, 0), place.read);

        EACH (WIDTH) to[e] = pack.at[e];
      } else {
        EACH (WIDTH)
        {
          to[e] = ACCESS == CUDA_ACCESS_SAME && e > 0 ? to[0]
              : e < place.read ? from[offset<ACCESS> (view, place, e)]
                               : T{};
        }
      }
    }
  }

  template <int ACCESS, bool, int SIZE, int COUNT>
  DEVICE void position (
      int64_t (&values)[SIZE], int view, const Places<COUNT> &at) const
  {
    constexpr int WIDTH = SIZE / COUNT;

    EACH (SIZE)
    {
      values[e] = int64_t (p.views[view].data) +
          offset<ACCESS> (view, at.at[e / WIDTH], e % WIDTH);
    }
  }

  template <int ACCESS, typename T, int SIZE, int COUNT>
  DEVICE void store (
      const T (&values)[SIZE], int view, const Places<COUNT> &at) const
  {
    constexpr int WIDTH = SIZE / COUNT;
    T *to = data<T> (view);

#pragma unroll
    for (int k = 0; k < COUNT; k++) {
      const Place<I> &place = at.at[k];
      Pack<T, WIDTH> pack;

      EACH (WIDTH) pack.at[e] = values[k * WIDTH + e];
      if (ACCESS == CUDA_ACCESS_VECTOR && place.valid >= WIDTH) {
        store_vector (to + offset<ACCESS> (view, place, 0), pack);
      } else if (ACCESS != CUDA_ACCESS_VECTOR || !ALONG) {
        EACH (WIDTH)
        {
          if (e < place.valid)
            to[offset<ACCESS> (view, place, e)] = pack.at[e];
        }
      }
    }
  }

  template <typename T>
  DEVICE T scalar (int index) const
  {
    return *reinterpret_cast<const T *> (&p.scalars[index]);
  }

  /* Along a line, packs are whole or absent. */
  template <int WIDTH, typename T>
  DEVICE Pack<T, WIDTH> load_vector (const T *from, int valid) const
  {
    return ::load_vector<WIDTH> (from, !ALONG ? valid : valid > 0 ? WIDTH : 0);
  }

  /* Folds one step's values, which may be the same for all of a line. */
  template <typename F, typename T, int SIZE>
  DEVICE void add (F (&states)[LINES], const T (&values)[SIZE],
      const Places<K::PACKS> &at) const
  {
    /* So few values can be summed in their own type first. */
    constexpr bool STAGED = is_same<F, fold::long_sum_<T>>;
    Either<STAGED, fold::sum_<T>, F> parts[LINES];

    if constexpr (!STAGED)
      EACH (LINES) parts[e] = states[e];
    EACH (K::PACKS * N)
    {
      const Place<I> &place = at.at[e / N];

      if ((ALONG ? 0 : e % N) < place.valid) {
        parts[e % LINES].add (
            values[e % SIZE], ALONG ? place.packed + e % N : place.other);
      }
    }
    EACH (LINES)
    {
      if constexpr (STAGED)
        states[e].merge (parts[e]);
      else
        states[e] = parts[e];
    }
  }

  template <typename F>
  DEVICE void merge (F (&states)[LINES]) const
  {
    EACH (LINES) fold::merge_group<K::THREADS> (states[e], group, apart);
  }

  /* The rest is for lines that are cut into segments. Each block publishes its
   * states, and the last of a line's blocks collects them, in a fixed order. */

  DEVICE bool is_split () const
  {
    return !K::HELD_BY && p.segments > 1;
  }

  DEVICE bool makes (int pass) const
  {
    return !is_split () || p.pass == pass;
  }

  /* A line has a @slot for the state of each segment, and then for the whole.
   * Those of neighbouring threads lie side by side. */
  DEVICE uint4 *partial (int reduction, int e, int slot) const
  {
    int64_t teams = p.line_blocks * (K::THREADS / group), team = line / LINES;
    int64_t slots = p.segments + 1;

    return static_cast<uint4 *> (p.partials) +
        (reduction * LINES + e) * teams * slots +
        (ALONG ? team * slots + slot : slot * teams + team);
  }

  template <typename F>
  static DEVICE F read_state (const uint4 *from)
  {
    uint4 words = __ldcg (from);
    F state;

    memcpy (&state, &words, sizeof state);
    return state;
  }

  template <typename F>
  DEVICE void publish (const F (&states)[LINES], int reduction, int slot) const
  {
    EACH (LINES)
    {
      uint4 words{};

      memcpy (&words, &states[e], sizeof (F));
      if (member == 0)
        *partial (reduction, e, slot) = words;
    }
  }

  DEVICE bool is_last () const
  {
    __threadfence ();
    __syncthreads ();

    bool last = __syncthreads_or (threadIdx.x == 0 &&
        atomicInc (p.counters + line_block, p.segments - 1) == p.segments - 1);

    __threadfence ();
    return last;
  }

  template <typename F>
  DEVICE void collect (F (&states)[LINES], int reduction) const
  {
    EACH (LINES) states[e] = F{};
#pragma unroll 4
    for (int i = member; i < p.segments; i += group)
      EACH (LINES)
    states[e].merge (read_state<F> (partial (reduction, e, i)));
    merge (states);
    publish (states, reduction, p.segments);
  }

  template <typename F>
  DEVICE void recall (F (&states)[LINES], int reduction) const
  {
    EACH (LINES)
    states[e] = read_state<F> (partial (reduction, e, p.segments));
  }
};
