/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* LU and Cholesky for a matrix in shared memory, with the substitutions.
 *
 * Elimination leaves the columns of L times their pivots, and the pivots'
 * reciprocals are kept beside them. So no step has to scale a column, and both
 * substitutions of both methods are one loop. */

#pragma once

#include "kernels/cuda/jit/dense-team.cuh"
#include "kernels/graph/faults.h"

template <typename T, int N, int TEAM, bool CHOLESKY>
struct Triangles
{
  using R = Real<T>;
  /* An odd length keeps a column in different banks. */
  static constexpr int ROW = N | 1;
  /* An update has the threads in a rectangle. */
  static constexpr int ACROSS = TEAM < 16 ? TEAM : 16, DOWN = TEAM / ACROSS;
  /* The team's threads in one warp. */
  static constexpr int LANES = TEAM < WARP ? TEAM : WARP;

  const CudaTrianglesArgs &p;
  Team<TEAM> team;
  long matrix;
  Cell<T> *a, *reciprocals, *tile;
  R *scales, *probe;
  int *order;
  int fault = GST_CUDAMAT_FAULT_NONE;

  DEVICE Triangles (const CudaTrianglesArgs &p)
      : p (p), team (p.batch * p.slabs, p.team_bytes),
        matrix (p.slabs == 1 ? team.item : team.item / p.slabs)
  {
    a = team.template take<Cell<T>> (N * ROW);
    reciprocals = team.template take<Cell<T>> (N);
    tile = team.template take<Cell<T>> (N * (1 << p.tile_shift | 1));
    scales = team.template take<R> (N);
    probe = team.template take<R> (N);
    order = team.template take<int> (N);
  }

  DEVICE T get (int i, int j) const
  {
    return a[i * ROW + j].get ();
  }

  DEVICE void set (int i, int j, T x) const
  {
    a[i * ROW + j].set (x);
  }

  DEVICE T &element (const CudaMatrices &of, int i, long j) const
  {
    return static_cast<T *> (of.data)[matrix * of.batch_stride +
        i * of.row_stride + j * of.column_stride];
  }

  /* Calls @f for each row and column, in the order in which @of has them. */
  template <typename F>
  DEVICE void each_element (const CudaMatrices &of, F f) const
  {
    bool by_rows = of.column_stride <= of.row_stride;

#pragma unroll 8
    SHARE (e, N * N)
    f (by_rows ? e / N : e % N, by_rows ? e % N : e / N);
  }

  DEVICE void blame (bool holds, GstCudamatFault why)
  {
    if (team.any (holds) && !fault)
      fault = why;
  }

  DEVICE T unless_faulty (T x) const
  {
    return fault ? x * R (__int_as_float (-1)) : x;
  }

  static DEVICE T reciprocal (T x)
  {
    if constexpr (CHOLESKY || !is_complex<T>) {
      return as<T> (1 / real_part (x));
    } else {
      /* The scale keeps the square in range. */
      R scale = 1 / size_of (x);

      return conjugate (x * scale) * (scale / power_of (x * scale));
    }
  }

  DEVICE void load ()
  {
    R zero = 0;

    each_element (p.a, [&] (int i, int j) {
      T x = load_constant (&element (p.a, i, j));

      zero += size_of (x - x);
      set (i, j, x);
    });
    SHARE (i, N) order[i] = i;
    blame (zero != 0, GST_CUDAMAT_FAULT_NOT_FINITE);
  }

  DEVICE void add_ridge ()
  {
    T shift{};

    for (int i = 0; i < N; i++)
      shift = shift + get (i, i) * R (p.ridge / N);
    team.sync ();
    SHARE (i, N) set (i, i, get (i, i) + shift);
    team.sync ();
  }

  /* Finds the scale of each column, and makes the probe of faults.h. */
  DEVICE void measure ()
  {
    SHARE (j, N)
    {
      R largest = CHOLESKY ? sqrt (size_of (get (j, j))) : 0;

      for (int i = 0; i < N && !CHOLESKY; i++)
        largest = fmax (largest, size_of (get (i, j)));
      scales[j] = largest;
    }
    team.sync ();
    SHARE (i, N)
    {
      double turns = double ((i + 1) * (i + 1)) * GST_CUDAMAT_PROBE_STEP;
      R largest = CHOLESKY ? scales[i] : 0;

      for (int j = 0; j < N && !CHOLESKY; j++)
        largest = fmax (largest, size_of (get (i, j)) / scales[j]);
      probe[i] = largest * R (2 * (turns - floor (turns)) - 1);
    }
  }

  DEVICE void check_symmetry ()
  {
    bool differs = false;

    SHARE (e, N * N)
    {
      int i = e / N, j = e % N;
      R scale = fmax (scales[i], scales[j]);

      differs |= size_of (get (i, j) - conjugate (get (j, i))) >
          R (GST_CUDAMAT_MAX_ASYMMETRY) * scale * scale;
    }
    blame (differs, GST_CUDAMAT_FAULT_NOT_HERMITIAN);
  }

  /* The first of the lanes' rows that has the @largest size. */
  static DEVICE int row_of_largest (R largest, int row)
  {
#pragma unroll
    for (int mask = LANES / 2; mask > 0; mask /= 2) {
      R size = exchange (largest, mask);
      int other = exchange (row, mask);

      row = size > largest || (size == largest && other < row) ? other : row;
      largest = fmax (size, largest);
    }
    return row;
  }

  /* Brings the largest value of column @k to the diagonal. Each warp finds it
   * for itself. */
  DEVICE void pivot (int k)
  {
    R largest = -1;
    int row = k;

    for (int i = k + team.lane % LANES; i < N; i += LANES) {
      R size = size_of (get (i, k));

      row = size > largest ? i : row;
      largest = fmax (size, largest);
    }
    row = row_of_largest (largest, row);

    team.sync ();
    SHARE (j, N)
    {
      T x = get (k, j);

      set (k, j, get (row, j));
      set (row, j, x);
    }
    if (team.lane == TEAM - 1) {
      int origin = order[k];

      order[k] = order[row];
      order[row] = origin;
    }
    team.sync ();
  }

  /* An element of U. */
  DEVICE T upper (int i, int j) const
  {
    return CHOLESKY ? conjugate (get (j, i)) : get (i, j);
  }

  /* Notes the pivot of step @k, and returns its reciprocal. */
  DEVICE T take_pivot (int k)
  {
    T factor = reciprocal (get (k, k));

    if (CHOLESKY && !(real_part (get (k, k)) > 0) && !fault)
      fault = GST_CUDAMAT_FAULT_INDEFINITE;
    if (team.lane == 0)
      reciprocals[k].set (factor);
    return factor;
  }

  DEVICE void eliminate ()
  {
    int across = team.lane % ACROSS, down = team.lane / ACROSS;

    for (int k = 0; k < N; k++) {
      if constexpr (!CHOLESKY)
        pivot (k);

      T factor = take_pivot (k);

      for (int first = k + 1; first + across < N; first += ACROSS) {
        int j = first + across;
        T u = upper (k, j) * factor;

        for (int i = (CHOLESKY ? first : k + 1) + down; i < N; i += DOWN)
          set (i, j, less_product (get (i, j), get (i, k), u));
      }
      team.sync ();
    }
  }

  /* Each lane keeps a row in registers, and learns its place when it is the
   * pivot. */
  DEVICE void eliminate_by_rows ()
  {
    bool waits = team.lane < N;
    int place = 0;
    T x[N];

#pragma unroll
    for (int j = 0; j < N; j++)
      x[j] = get (min (team.lane, N - 1), j);

#pragma unroll
    for (int k = 0; k < N; k++) {
      int row =
          row_of_largest (waits ? fmax (size_of (x[k]), R (0)) : -1, team.lane);
      T factor = reciprocal (broadcast<LANES> (x[k], row));

      if (team.lane == row) {
        waits = false;
        place = k;
        reciprocals[k].set (factor);
      }

      T l = waits ? x[k] * factor : T{};

#pragma unroll
      for (int j = k + 1; j < N; j++)
        x[j] = less_product (x[j], l, broadcast<LANES> (x[j], row));
    }

    team.sync ();
    if (team.lane < N) {
      order[place] = team.lane;
#pragma unroll
      for (int j = 0; j < N; j++)
        set (place, j, x[j]);
    }
    team.sync ();
  }

  /* With no rows to swap, each thread of a square can keep its share of the
   * lower triangle in registers. A column goes to shared memory when its turn
   * comes. What lies above the diagonal then has no meaning. */
  DEVICE void eliminate_in_registers ()
  {
    constexpr int SIDE = ACROSS, PARTS = (N + SIDE - 1) / SIDE;
    int across = team.lane % SIDE, down = team.lane / SIDE;
    auto place = [] (int part, int lane) {
      return min (part * SIDE + lane, N - 1);
    };
    T x[PARTS][PARTS];

#pragma unroll
    for (int r = 0; r < PARTS; r++) {
#pragma unroll
      for (int c = 0; c <= r; c++)
        x[r][c] = get (place (r, down), place (c, across));
    }
    team.sync ();

#pragma unroll
    for (int part = 0; part < PARTS; part++) {
#pragma unroll 1
      for (int k = part * SIDE; k < min (N, (part + 1) * SIDE); k++) {
#pragma unroll
        for (int r = part; r < PARTS; r++) {
          if (across == k % SIDE && r * SIDE + down < N)
            set (r * SIDE + down, k, x[r][part]);
        }
        team.sync ();

        R factor = real_part (take_pivot (k));
        T u[PARTS];

#pragma unroll
        for (int r = part; r < PARTS; r++) {
          T l = get (place (r, down), k);

          u[r] = upper (k, place (r, across)) * factor;
#pragma unroll
          for (int c = part; c <= r; c++)
            x[r][c] = less_product (x[r][c], l, u[c]);
        }
      }
    }
    team.sync ();
  }

  /* Going forward or backward through a lone column, which one warp holds. */
  template <bool FORWARD, int PARTS>
  DEVICE void sweep (T (&x)[PARTS]) const
  {
#pragma unroll
    for (int turn = 0; turn < PARTS; turn++) {
      int part = FORWARD ? turn : PARTS - 1 - turn;
      int count = min (LANES, N - part * LANES);

#pragma unroll 8
      for (int step = 0; step < count; step++) {
        int k = part * LANES + (FORWARD ? step : count - 1 - step);
        T known = broadcast<LANES> (x[part], k % LANES) * reciprocals[k].get ();

#pragma unroll
        for (int r = FORWARD ? part : 0; r <= (FORWARD ? PARTS - 1 : part);
             r++) {
          int i = min (r * LANES + team.lane, N - 1);
          T next =
              less_product (x[r], FORWARD ? get (i, k) : upper (i, k), known);

          x[r] = (FORWARD ? i > k : i < k) ? next : x[r];
        }
      }
    }
  }

  DEVICE void substitute_in_warp () const
  {
    constexpr int PARTS = (N + LANES - 1) / LANES;
    T x[PARTS];

#pragma unroll
    for (int r = 0; r < PARTS; r++)
      x[r] = tile[min (r * LANES + team.lane, N - 1)].get ();
    sweep<true> (x);
    sweep<false> (x);
    /* Lanes without a row have read the last one, which is written now. */
    __syncwarp ();
#pragma unroll
    for (int r = 0; r < PARTS; r++) {
      if (r * LANES + team.lane < N)
        tile[r * LANES + team.lane].set (x[r]);
    }
  }

  /* Solves for the tile's 2^@shift columns, but leaves out the last product
   * with the reciprocals. Where a thread has a column to itself, it needs no
   * barriers between the steps. */
  DEVICE void substitute (int shift) const
  {
    int row = 1 << shift | 1, step = TEAM >> shift, first = team.lane >> shift;
    Cell<T> *x = tile + (team.lane & ((1 << shift) - 1));

    team.sync ();
    if (shift == 0) {
      if (team.lane < LANES)
        substitute_in_warp ();
      team.sync ();
      return;
    }
    for (int k = 0; k < N - 1; k++) {
      T known = x[k * row].get () * reciprocals[k].get ();

      for (int i = k + 1 + first; i < N; i += step)
        x[i * row].set (less_product (x[i * row].get (), get (i, k), known));
      if (step > 1)
        team.sync ();
    }
    for (int k = N - 1; k > 0; k--) {
      T known = x[k * row].get () * reciprocals[k].get ();

      for (int i = first; i < k; i += step)
        x[i * row].set (less_product (x[i * row].get (), upper (i, k), known));
      if (step > 1)
        team.sync ();
    }
    team.sync ();
  }

  DEVICE void check_condition ()
  {
    constexpr R LIMIT = R (GST_CUDAMAT_MAX_ERROR) / (N * EPSILON<T>);
    bool small = true;

    SHARE (i, N) tile[i].set (as<T> (probe[order[i]]));
    substitute (0);
    SHARE (i, N)
    small &=
        size_of (tile[i].get () * reciprocals[i].get ()) * scales[i] < LIMIT;
    blame (!small, GST_CUDAMAT_FAULT_SINGULAR);
  }

  DEVICE void factor ()
  {
    load ();
    if (p.ridge != 0)
      add_ridge ();
    measure ();
    if constexpr (CHOLESKY)
      check_symmetry ();
    if constexpr (CHOLESKY && ACROSS == DOWN && TEAM > WARP)
      eliminate_in_registers ();
    else if constexpr (!CHOLESKY && TEAM < WARP)
      eliminate_by_rows ();
    else
      eliminate ();
    check_condition ();
    if (fault && team.lane == 0 && team.writes)
      p.report[matrix] = fault;
  }

  /* Cholesky's factor is put out as L, and LU's as they are. */
  DEVICE void store_factors () const
  {
    each_element (p.out, [&] (int i, int j) {
      T x = get (i, j);

      if constexpr (CHOLESKY) {
        R root = sqrt (real_part (get (j, j)));

        x = i < j ? T{} : i == j ? as<T> (root) : x / root;
      }
      element (p.out, i, j) = unless_faulty (x);
    });
    if constexpr (!CHOLESKY)
      SHARE (i, N) p.order[matrix * N + i] = order[i];
  }

  DEVICE void load_factors ()
  {
    each_element (p.a, [&] (int i, int j) {
      T x = load_constant (&element (p.a, i, j));

      set (i, j,
          CHOLESKY ? x * real_part (load_constant (&element (p.a, j, j))) : x);
    });
    team.sync ();
    SHARE (i, N)
    {
      reciprocals[i].set (reciprocal (get (i, i)));
      order[i] = CHOLESKY ? i : p.order[matrix * N + i];
    }
    team.sync ();
  }

  /* The same as each_element(), for a tile. */
  template <typename F>
  DEVICE void each_of_tile (const CudaMatrices &of, F f) const
  {
    bool by_rows = of.column_stride <= of.row_stride;
    int width = 1 << p.tile_shift;

#pragma unroll 4
    SHARE (e, N * width)
    {
      int i = by_rows ? e >> p.tile_shift : e % N;
      int j = by_rows ? e & (width - 1) : e / N;

      f (i, j, tile[i * (width | 1) + j]);
    }
  }

  DEVICE void solve () const
  {
    long first = (team.item - matrix * p.slabs) * p.slab_columns;

    for (long done = 0; done < p.slab_columns; done += 1 << p.tile_shift) {
      long start = first + done, left = p.columns - start;

      each_of_tile (p.b, [&] (int i, int j, Cell<T> &x) {
        x.set (j < left ? load_constant (&element (p.b, order[i], start + j))
                        : T{});
      });
      substitute (p.tile_shift);
      each_of_tile (p.out, [&] (int i, int j, Cell<T> &x) {
        if (j < left && team.writes) {
          element (p.out, i, start + j) =
              unless_faulty (x.get () * reciprocals[i].get ());
        }
      });
      team.sync ();
    }
  }

  template <bool FACTORED>
  DEVICE void run ()
  {
    if constexpr (FACTORED)
      load_factors ();
    else
      factor ();

    if (FACTORED || p.b.data)
      solve ();
    else if (team.writes)
      store_factors ();
  }
};
