/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Moving data in kernels, generated ones too. */

#pragma once

#include "kernels/cuda/number.cuh"

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffff;

#define PARAMS const __grid_constant__

/* Divides @index, which is not negative, and returns the remainder. */
DEVICE int64_t
split_index (int64_t &index, int64_t by)
{
  int64_t whole = index;

  index = int64_t (uint64_t (index) / uint64_t (by));
  return whole - index * by;
}

/* N values that move as one, in words of up to 16 bytes. */
template <typename T, int N>
struct alignas ((N * sizeof (T) | 16) & -(N * sizeof (T) | 16)) Pack
{
  T at[N];
};

template <typename T>
constexpr int PER_WORD = 16 / sizeof (T);

template <typename P>
DEVICE bool
is_aligned_for (const void *address)
{
  return reinterpret_cast<uint64_t> (address) % alignof (P) == 0;
}

/* The first @valid of N values that are @stride apart, and then zeros. */
template <int N, typename T>
DEVICE Pack<T, N>
load_pack (const T *data, int64_t stride, int64_t valid)
{
  Pack<T, N> pack;

  if (valid >= N && stride == 1 && is_aligned_for<Pack<T, N>> (data))
    return *reinterpret_cast<const Pack<T, N> *> (data);

#pragma unroll
  for (int i = 0; i < N; i++)
    pack.at[i] = i < valid ? data[i * stride] : T{};
  return pack;
}

template <int N, typename T>
DEVICE void
store_pack (T *data, const Pack<T, N> &pack, int64_t valid)
{
  if (valid >= N && is_aligned_for<Pack<T, N>> (data)) {
    *reinterpret_cast<Pack<T, N> *> (data) = pack;
    return;
  }

#pragma unroll
  for (int i = 0; i < N; i++) {
    if (i < valid)
      data[i] = pack.at[i];
  }
}

template <int SIZE>
using Word = Either<SIZE == 2, uint16_t,
    Either<SIZE == 4, uint32_t, Either<SIZE == 8, uint2, uint4>>>;

template <typename To, typename From>
DEVICE To
same_bits (From x)
{
  To result;

  static_assert (sizeof (To) == sizeof (From));
  memcpy (static_cast<void *> (&result), &x, sizeof result);
  return result;
}

/* The bytes of a pack as the widest words that fit, which is how it moves. */
template <typename P>
using Words = Pack<Either<sizeof (P) == 1, uint8_t,
                       Either<sizeof (P) == 2, uint16_t, uint32_t>>,
    (sizeof (P) + 3) / 4>;

/* The first @valid of N values at an aligned address, and then zeros. Taking
 * the words apart waits for them, so it should be left until they are used. */
template <int N, typename T>
DEVICE Words<Pack<T, N>>
load_words (const T *data, int valid)
{
  using W = Words<Pack<T, N>>;
  W words{};

  if (valid >= N) {
    words = *reinterpret_cast<const W *> (data);
  } else if (valid > 0) {
    Pack<T, N> part{};

#pragma unroll
    for (int i = 0; i < N - 1; i++)
      part.at[i] = i < valid ? data[i] : T{};
    words = same_bits<W> (part);
  }
  if constexpr (sizeof (T) < 4 && sizeof (W) >= 4) {
#pragma unroll
    for (uint32_t &word : words.at)
      asm("" : "+r"(word));
  }
  return words;
}

template <int N, typename T>
DEVICE Pack<T, N>
load_vector (const T *data, int valid)
{
  return same_bits<Pack<T, N>> (load_words<N> (data, valid));
}

template <int N, typename T>
DEVICE void
store_vector (T *data, const Pack<T, N> &pack)
{
  using W = Words<Pack<T, N>>;

  *reinterpret_cast<W *> (data) = same_bits<W> (pack);
}

/* Loads what is read once, and should be the first to leave the caches. It must
 * be aligned to its size. */
template <typename T>
DEVICE T
load_streaming (const T *data)
{
  using W = Word<sizeof (T) < 16 ? sizeof (T) : 16>;
  Pack<W, sizeof (T) / sizeof (W)> words;

#pragma unroll
  for (int i = 0; i < sizeof (T) / sizeof (W); i++)
    words.at[i] = __ldcs (reinterpret_cast<const W *> (data) + i);
  return same_bits<T> (words);
}

/* Keeps an address in registers. Under a condition, the compiler would rather
 * work it out again for each load. */
template <typename T>
DEVICE const T *
in_registers (const T *address)
{
  asm("" : "+l"(address));
  return address;
}

/* Loads what no kernel is writing, through an address that may be
 * in_registers(). */
template <typename T>
DEVICE T
load_constant (const T *data)
{
  if constexpr (is_complex<T>)
    return { __ldg (&data->re), __ldg (&data->im) };
  else if constexpr (is_16_bit_float<T>)
    return same_bits<T> (__ldg (&data->bits));
  else
    return __ldg (data);
}

/* The @x of the lane whose number differs from ours in @mask. */
template <typename W>
DEVICE W
exchange (W x, int mask)
{
  if constexpr (is_complex<W>)
    return { exchange (x.re, mask), exchange (x.im, mask) };
  else
    return __shfl_xor_sync (ALL_LANES, x, mask);
}

/* Sums over each @group lanes, a power of two. All the lanes must call it. */
template <typename W>
DEVICE W
sum_lanes (W x, int group = WARP)
{
  for (int mask = group / 2; mask > 0; mask /= 2)
    x = x + exchange (x, mask);
  return x;
}
