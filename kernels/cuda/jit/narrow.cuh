/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The kernel for narrow rows and for tiny matrices. See narrow.c.
 *
 * The generator defines Tile, and Shapei for each layer. A tile has ITEMS
 * matrices of M rows, each with a b of its own if there are several. */

#pragma once

#include "kernels/cuda/jit/layers.cuh"

struct Params : CudaLayersHeader
{
  CudaInlineArgs args[MAPS];
};

using I = Tile::Index;
constexpr int WARPS = Tile::THREADS / WARP, ROWS = Tile::ITEMS * Tile::M;

/* COUNT values in shared memory, as lines of LINE. A line of an even number of
 * vectors is padded by one, so that lanes on different lines use different
 * banks. */
template <typename T, int COUNT, int LINE_>
struct Staged
{
  static constexpr int LINE = LINE_;
  static constexpr int PITCH =
      LINE + (LINE % (2 * PER_WORD<T>) == 0 ? PER_WORD<T> : 0);
  static constexpr int BYTES = (COUNT / LINE * PITCH * sizeof (T) + 15) & -16;

  static DEVICE T *at (char *memory, unsigned position)
  {
    return (T *) memory + position + position / LINE * (PITCH - LINE);
  }

  /* Calls @function for each of a lane's packs, with the pack's number and its
   * position. */
  template <int PACK, typename F>
  static DEVICE void each_pack (F function)
  {
    EACH ((COUNT / PACK + WARP - 1) / WARP)
    {
      unsigned position = (e * WARP + threadIdx.x % WARP) * PACK;

      if ((e + 1) * WARP * PACK <= COUNT || position < COUNT)
        function (e, position);
    }
  }
};

/* The rows of a tile that exist. @first counts through the whole batch. */
struct Rows
{
  I first;
  int count;

  /* A row past the end is read as the last one. */
  DEVICE I number (int row) const
  {
    return first + min (row, count - 1);
  }
};

/* Brings the tiles of a factor into shared memory, through the map M. With
 * APART, each line of a tile is @step after the one before, and otherwise right
 * after it. */
template <typename M, int COUNT, int LINE, int PACK, bool APART>
struct Loader : Staged<typename M::Out, COUNT, LINE>
{
  using T = typename M::Out;
  using S = Staged<T, COUNT, LINE>;
  typename M::template Raw<PACK> raw[(COUNT / PACK + WARP - 1) / WARP];

  static DEVICE I locate (I first, I step, unsigned position)
  {
    return first +
        (APART ? position / LINE * step + position % LINE : position);
  }

  DEVICE void fetch (const Params &p, I first, I step)
  {
    S::template each_pack<PACK> ([&] (int e, unsigned position) {
      raw[e] = M::template fetch<PACK> (
          p.args[M::NUMBER], locate (first, step, position));
    });
  }

  DEVICE void commit (const Params &p, char *memory)
  {
    S::template each_pack<PACK> ([&] (int e, unsigned position) {
      store_vector (S::at (memory, position),
          M::template compute<PACK> (p.args[M::NUMBER], raw[e]));
    });
  }

  /* For the last tile of a matrix, which has only the first @valid values or,
   * if lines are apart, that many of each line. */
  DEVICE void gather (const Params &p, char *memory, I first, I step, int valid)
  {
#pragma unroll 4
    for (int i = threadIdx.x % WARP; i < (APART ? COUNT : valid); i += WARP) {
      *S::at (memory, i) = M::template load<1> (p.args[M::NUMBER],
          locate (first, step, i), !APART || i % LINE < valid)
                               .at[0];
    }
  }
};

/* Where the value at [item, line, along] of a matrix is in shared memory. */
template <typename T, int ITEM, int LINE, int ALONG>
struct Strides
{
  /* How many values along a line are read at once. It is 1 unless they are
   * contiguous. */
  static constexpr int PACK = ALONG == 1 ? pack_dividing<T> (ITEM | LINE) : 1;

  static DEVICE T *at (char *memory, int item, int line, int along)
  {
    return (T *) memory + item * ITEM + line * LINE + along * ALONG;
  }

  template <int N>
  static DEVICE Pack<T, N> read (char *memory, int item, int line, int along)
  {
    constexpr int STEP = least (PACK, N & -N);
    Pack<T, N> values;

    UNROLL for (int i = 0; i < N; i += STEP)
    {
      auto pack = load_vector<STEP> (at (memory, item, line, along + i), STEP);

      EACH (STEP) values.at[i + e] = pack.at[e];
    }
    return values;
  }
};

/* The rows of a tile, N values long, as a layer reads and writes them. */
template <typename T, int N>
using StagedRows = Staged<T, ROWS * N, Tile::OWN_B ? Tile::M * N : N>;
template <typename T, int N>
using RowStrides =
    Either<Tile::OWN_B, Strides<T, StagedRows<T, N>::PITCH, N, 1>,
        Strides<T, 0, StagedRows<T, N>::PITCH, 1>>;

/* L is a layer, S its shape, and In the strides of its a. */
template <typename L, typename S, typename In, bool LAST>
struct Product
{
  using T = typename L::T;
  using W = Wide<T>;
  using Out = Either<LAST, typename L::Epilogue::Out, typename L::After::Out>;
  static constexpr int K = S::K, N = S::N;

  static DEVICE T weight (const CudaWeights &b, int64_t batch, int k, int n)
  {
    const T *data =
        in_registers (static_cast<const T *> (b.data) + batch * b.batch_stride);

    __builtin_assume (__isGlobal (data));
    return k < K && n < N
        ? data[k * int (b.row_stride) + n * int (b.col_stride)]
        : T{};
  }

  /* Turns the sums of PACK neighbours into what the next step reads. */
  template <int PACK>
  static DEVICE Pack<Out, PACK> results (
      const Params &p, Rows rows, const W *sums, int row, int column)
  {
    I index = rows.number (row) * N + column;
    auto values = finish<L, PACK> (p.args, sums, index);

    if constexpr (LAST)
      return values;
    else
      return L::After::apply (p.args[L::After::NUMBER], values, index);
  }

  /* Writes those in place of the tile. */
  template <int PACK>
  static DEVICE void put (const Params &p, char *tile, Rows rows, const W *sums,
      int item, int row, int column)
  {
    store_vector (RowStrides<Out, N>::at (tile, item, row, column),
        results<PACK> (p, rows, sums, item * Tile::M + row, column));
  }
};

/* What a layer hands to the next if its results are in shared memory. */
struct InTile
{
};

/* A lane has ROWS_EACH rows by COLUMNS_EACH columns of some items. */
template <typename L, typename S, typename In, bool LAST>
struct PlainProduct : Product<L, S, In, LAST>
{
  using P = Product<L, S, In, LAST>;
  using T = typename L::T;
  using W = Wide<T>;
  static constexpr int K = S::K, N = S::N;
  static constexpr int TM = S::ROWS_EACH, TN = S::COLUMNS_EACH;
  static constexpr int TEAMS = WARP / (S::LANES_DOWN * S::LANES_ACROSS);
  static constexpr int TI = (Tile::ITEMS + TEAMS - 1) / TEAMS;
  static constexpr int WIDTH = Tile::OWN_B ? N : TN * S::LANES_ACROSS;
  static constexpr int B_ITEM =
      Tile::OWN_B ? Staged<T, K * N, K * N>::PITCH : 0;
  using B = Either<Tile::B_BY_COLUMNS, Strides<T, B_ITEM, K, 1>,
      Strides<T, B_ITEM, WIDTH, 1>>;
  /* The steps along k that are read at once, and the columns. */
  static constexpr int DEPTH = least (pack_dividing<T> (K), 4);
  static constexpr int PACK = S::PACK;

  static DEVICE void stage (const CudaWeights &b, int64_t batch, char *memory)
  {
#pragma unroll 16
    for (int i = threadIdx.x; i < K * WIDTH; i += Tile::THREADS)
      ((T *) memory)[i] = P::weight (b, batch, i / WIDTH, i % WIDTH);
  }

  static DEVICE void add_step (W (&sums)[TM][TN], char *tile, char *weights,
      int item, int down, int first, int k)
  {
    constexpr int RUN = Tile::B_BY_COLUMNS ? 1 : Tile::OWN_B ? PACK : TN;
    W b[DEPTH][TN];

    UNROLL for (int j = 0; j < TN; j += RUN)
    {
      int column = Tile::OWN_B ? min (first + j, N - RUN) : first;

      if constexpr (Tile::B_BY_COLUMNS) {
        auto values = B::template read<DEPTH> (weights, item, column, k);

        EACH (DEPTH) b[e][j] = widen (values.at[e]);
      } else {
        UNROLL for (int d = 0; d < DEPTH; d++)
        {
          auto values = B::template read<RUN> (weights, item, k + d, column);

          EACH (RUN) b[d][j + e] = widen (values.at[e]);
        }
      }
    }
    UNROLL for (int i = 0; i < TM; i++)
    {
      auto a = In::template read<DEPTH> (
          tile, item, min (down + i * S::LANES_DOWN, Tile::M - 1), k);

      UNROLL for (int d = 0; d < DEPTH; d++)
      {
        W x = conjugate_if (L::CONJUGATE_A, widen (a.at[d]));

        EACH (TN)
        {
          sums[i][e] = multiply_add (
              x, conjugate_if (L::CONJUGATE_B, b[d][e]), sums[i][e]);
        }
      }
    }
  }

  static DEVICE InTile run (
      const Params &p, char *tile, char *weights, Rows rows, InTile)
  {
    constexpr int UNROLLED = 1 + 256 / (TI * TM * TN * DEPTH * sizeof (W) / 4);
    unsigned lane = threadIdx.x % WARP;
    int down = lane % S::LANES_DOWN;
    int first = lane / S::LANES_DOWN % S::LANES_ACROSS * TN;
    int team = lane / (WARP / TEAMS);
    W sums[TI][TM][TN] = {};

#pragma unroll UNROLLED
    for (int k = 0; k < K; k += DEPTH) {
      EACH (TI)
      {
        add_step (sums[e], tile, weights,
            min (team + e * TEAMS, Tile::ITEMS - 1), down, first, k);
      }
    }
    __syncwarp ();

    EACH (TI * TM * TN / PACK)
    {
      int t = e / (TM * TN / PACK), i = e / (TN / PACK) % TM;
      int j = e % (TN / PACK) * PACK;
      int item = team + t * TEAMS, row = down + i * S::LANES_DOWN;

      if (item < Tile::ITEMS && row < Tile::M && first + j < N) {
        P::template put<PACK> (
            p, tile, rows, &sums[t][i][j], item, row, first + j);
      }
    }
    __syncwarp ();
    return {};
  }
};

/* For the 16-bit floats on the tensor cores, by mma.m16n8k16. A lane has two
 * neighbouring values of every eighth row and column. That is so for both the
 * results and the a of that instruction, so from one such layer to the next
 * they stay in registers. */
template <typename L, typename S, typename In, bool LAST>
struct TensorProduct : Product<L, S, In, LAST>
{
  using P = Product<L, S, In, LAST>;
  using T = typename L::T;
  static constexpr int K = S::K, N = S::N;
  static constexpr int DOWN = (ROWS + 15) / 16, ACROSS = (N + 7) / 8;
  static constexpr int STEPS = (K + 15) / 16;

  /* The weights are kept as the lanes will read them. */
  static DEVICE void stage (const CudaWeights &b, int64_t batch, char *memory)
  {
    unsigned lane = threadIdx.x % WARP;

    UNROLL for (int i = 0; i < (ACROSS + WARPS - 1) / WARPS * STEPS; i++)
    {
      unsigned j = i / STEPS * WARPS + threadIdx.x / WARP, step = i % STEPS;
      int k = step * 16 + lane % 4 * 2, n = min (j, ACROSS - 1) * 8 + lane / 4;
      Pack<T, 4> values;

      EACH (4) values.at[e] = P::weight (b, batch, k + e / 2 * 8 + e % 2, n);
      if (j < ACROSS) {
        store_vector (
            (T *) memory + 4 * ((step * ACROSS + j) * WARP + lane), values);
      }
    }
  }

  static DEVICE uint32_t read_pair (char *tile, int row, int k)
  {
    Pack<T, 2> pair{};

    if (k + 1 < K)
      pair = In::template read<2> (tile, 0, row, k);
    else if (K % 2 != 0 && k < K)
      pair.at[0] = *In::at (tile, 0, row, k);
    return same_bits<uint32_t> (pair);
  }

  struct InRegisters
  {
    uint32_t at[(N + 15) / 16][DOWN][4];
  };

  template <typename Given>
  static DEVICE auto run (
      const Params &p, char *tile, char *weights, Rows rows, const Given &given)
  {
    unsigned lane = threadIdx.x % WARP, down = lane / 4, pair = lane % 4 * 2;
    float sums[DOWN][ACROSS][4] = {};
    Either<S::HANDS_ON, InRegisters, InTile> kept{};

    UNROLL for (int step = 0; step < STEPS; step++)
    {
      uint32_t a[DOWN][4];

      EACH (DOWN * 4)
      {
        if constexpr (is_same<Given, InTile>) {
          a[e / 4][e % 4] = read_pair (tile, e / 4 * 16 + e % 2 * 8 + down,
              step * 16 + e / 2 % 2 * 8 + pair);
        } else {
          a[e / 4][e % 4] = given.at[step][e / 4][e % 4];
        }
      }
      UNROLL for (int j = 0; j < ACROSS; j++)
      {
        uint2 b = ((uint2 *) weights)[(step * ACROSS + j) * WARP + lane];

        EACH (DOWN) mma<T> (sums[e][j], a[e], b);
      }
    }
    __syncwarp ();

    EACH (DOWN * ACROSS * 4 / S::PACK)
    {
      int i = e * S::PACK / (4 * ACROSS), j = e * S::PACK / 4 % ACROSS;
      int part = e * S::PACK % 4, column = j * 8 + pair + part % 2;
      int row = i * 16 + part / 2 * 8 + down;

      if (column >= N)
        continue;
      if constexpr (S::HANDS_ON) {
        kept.at[j / 2][i][j % 2 * 2 + part / 2] |=
            uint32_t (
                same_bits<Word<2 * S::PACK>> (P::template results<S::PACK> (
                    p, rows, &sums[i][j][part], row, column)))
            << part % 2 * 16;
      } else {
        P::template put<S::PACK> (
            p, tile, rows, &sums[i][j][part], 0, row, column);
      }
    }
    __syncwarp ();
    return kept;
  }
};

template <typename L, typename S, typename In, bool LAST>
using ProductOf = Either<S::TENSOR, TensorProduct<L, S, In, LAST>,
    PlainProduct<L, S, In, LAST>>;

/* The layers from the NUMBER-th on, each followed by its shape. */
template <int NUMBER, typename In, typename L, typename S, typename... Rest>
struct Chain
{
  static constexpr bool LAST = sizeof...(Rest) == 0;
  using First = ProductOf<L, S, In, LAST>;
  using Out = typename First::Out;

  static DEVICE void stage (const Params &p, int64_t batch, char *memory)
  {
    First::stage (p.weights[NUMBER], batch, memory + S::WEIGHTS_AT);
    if constexpr (!LAST)
      Chain<NUMBER + 1, RowStrides<Out, S::N>, Rest...>::stage (
          p, batch, memory);
  }

  static DEVICE void store (const Params &p, char *tile, Rows rows)
  {
    using After = typename L::After;
    using Result = StagedRows<Out, S::N>;
    const CudaInlineArgs &args = p.args[After::NUMBER];

    if (rows.count == ROWS) {
      Result::template each_pack<Tile::OUT_PACK> ([&] (int, unsigned i) {
        After::store (args,
            load_vector<Tile::OUT_PACK> (Result::at (tile, i), Tile::OUT_PACK),
            rows.first * S::N + i);
      });
      return;
    }
    for (int i = threadIdx.x % WARP; i < rows.count * S::N; i += WARP) {
      After::store (args, Pack<Out, 1>{ { *Result::at (tile, i) } },
          rows.first * S::N + i);
    }
  }

  template <typename Given>
  static DEVICE void run (
      const Params &p, char *tile, char *weights, Rows rows, const Given &given)
  {
    auto results = First::run (p, tile, weights + S::WEIGHTS_AT, rows, given);

    if constexpr (LAST) {
      store (p, tile, rows);
    } else {
      Chain<NUMBER + 1, RowStrides<Out, S::N>, Rest...>::run (
          p, tile, weights, rows, results);
    }
  }
};

template <typename L, typename S, typename... Rest>
DEVICE void
multiply (const Params &p)
{
  using T = typename L::T;
  constexpr int K = S::K, B_SIZE = Tile::OWN_B ? K * S::N : 1;
  /* The columns of a long matrix are far apart. */
  constexpr bool APART = Tile::A_BY_COLUMNS && !Tile::OWN_B;
  using LoaderA = Loader<A, ROWS * K, APART ? ROWS : StagedRows<T, K>::LINE,
      Tile::A_PACK, APART>;
  using In = Either<!Tile::A_BY_COLUMNS, RowStrides<T, K>,
      Either<APART, Strides<T, 0, 1, LoaderA::PITCH>,
          Strides<T, LoaderA::PITCH, 1, Tile::M>>>;
  using Layers = Chain<0, In, L, S, Rest...>;
  extern __shared__ uint4 shared[];

  char *tile = (char *) shared + threadIdx.x / WARP * Tile::BYTES;
  char *weights = Tile::OWN_B ? tile + LoaderA::BYTES
                              : (char *) shared + WARPS * Tile::BYTES;
  unsigned batch = blockIdx.x / unsigned (p.blocks);
  I rows = I (p.rows), base = batch * rows, step = I (p.blocks) * WARPS * ROWS;
  I row = (I (blockIdx.x % unsigned (p.blocks)) * WARPS + threadIdx.x / WARP) *
      ROWS;
  LoaderA a;
  Loader<B, Tile::ITEMS * B_SIZE, B_SIZE, Tile::B_PACK, false> b;
  auto a_at = [&] (I first) { return base * K + first * (APART ? 1 : K); };
  auto b_at = [&] (I first) { return first / Tile::M * B_SIZE; };
  auto fetch = [&] (I first) {
    if (first + ROWS > rows)
      return;
    a.fetch (p, a_at (first), rows);
    if constexpr (Tile::OWN_B)
      b.fetch (p, b_at (first), 0);
  };

  follow ();
  fetch (row);
  if constexpr (!Tile::OWN_B) {
    Layers::stage (p, batch, weights);
    __syncthreads ();
  }

  for (; row < rows; row += step) {
    int count = int (min (rows - row, I (ROWS)));

    if (count == ROWS) {
      a.commit (p, tile);
      if constexpr (Tile::OWN_B)
        b.commit (p, weights);
    } else {
      a.gather (p, tile, a_at (row), rows, APART ? count : count * K);
      if constexpr (Tile::OWN_B)
        b.gather (p, weights, b_at (row), 0, count / Tile::M * B_SIZE);
    }
    fetch (row + step);
    __syncwarp ();
    Layers::run (p, tile, weights, { base + row, count }, InTile{});
    __syncwarp ();
  }
}
