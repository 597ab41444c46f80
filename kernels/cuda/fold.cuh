/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The reductions of ops.h. Each is the state of a fold, which starts empty and
 * has
 *
 *   add (x, index)   in rising order of index
 *   merge (other)    in any order, with the same result for both parties
 *   result () */

#pragma once

#include "kernels/cuda/math.cuh"
#include "kernels/cuda/pack.cuh"

namespace fold {

/* @S is the type that the sum is kept in. */
template <typename T, typename S = T>
struct sum_
{
  S total{};

  DEVICE void add (T x, int64_t)
  {
    total = op::add_ (total, as<S> (x));
  }

  template <typename Other>
  DEVICE void merge (sum_<T, Other> other)
  {
    total = op::add_ (total, as<S> (other.total));
  }

  DEVICE T result () const
  {
    return as<T> (total);
  }
};

/* The value that an extreme starts from, which every other value equals or
 * beats. */
template <typename T, bool LARGEST>
DEVICE T
worst ()
{
  if constexpr (is_integer<T>)
    return LARGEST ? LOWEST<T> : HIGHEST<T>;
  else
    return __uint_as_float (LARGEST ? 0xff800000 : 0x7f800000);
}

template <typename T, bool LARGEST>
struct Extreme
{
  T value = worst<T, LARGEST> ();

  DEVICE void add (T x, int64_t)
  {
    value = LARGEST ? op::maximum_ (value, x) : op::minimum_ (value, x);
  }

  DEVICE void merge (Extreme other)
  {
    add (other.value, 0);
  }

  DEVICE T result () const
  {
    return value;
  }
};

template <typename T, bool LARGEST, typename I>
struct Place
{
  T value = worst<T, LARGEST> ();
  /* It stays 0 if all the values are the worst, and then 0 is right. */
  I index = 0;

  DEVICE bool loses_to (T x) const
  {
    return value == value && !(LARGEST ? x <= value : x >= value);
  }

  DEVICE void add (T x, I at)
  {
    if (loses_to (x)) {
      value = x;
      index = at;
    }
  }

  DEVICE void merge (Place other)
  {
    if (loses_to (other.value) ||
        (!other.loses_to (value) && other.index < index))
      *this = other;
  }

  DEVICE int64_t result () const
  {
    return index;
  }
};

template <typename T>
using min_ = Extreme<T, false>;
template <typename T>
using max_ = Extreme<T, true>;
template <typename T, typename I = int64_t>
using argmin_ = Place<T, false, I>;
template <typename T, typename I = int64_t>
using argmax_ = Place<T, true, I>;

/* A sum of many floats is kept in 64 bits. */
template <typename T>
using long_sum_ = sum_<T, Either<is_integer<T>, T, Sum<T>>>;

/* Folds whose states have one size share this memory. */
template <int BYTES>
DEVICE void *
room ()
{
  __shared__ uint32_t words[BYTES / 4];

  return words;
}

/* Merges the states of each @group threads that are @apart from each other, so
 * that all have the whole. Both are powers of two, and all of the block's
 * THREADS call it. */
template <int THREADS, typename F>
DEVICE void
merge_group (F &state, int group, int apart)
{
  auto *all = static_cast<Words<F> *> (room<THREADS * sizeof (Words<F>)> ());
  int span = group * apart, step = max (apart, WARP);

  for (int mask = apart; mask < min (span, WARP); mask *= 2) {
    auto words = same_bits<Words<F>> (state);

#pragma unroll
    for (uint32_t &word : words.at)
      word = exchange (word, mask);
    state.merge (same_bits<F> (words));
  }
  if (span <= step)
    return;

  int first = (threadIdx.x & -span) + (threadIdx.x & (step - 1));

  __syncthreads ();
  all[threadIdx.x] = same_bits<Words<F>> (state);
  __syncthreads ();
  if (threadIdx.x == first) {
#pragma unroll 4
    for (int at = step; at < span; at += step)
      state.merge (same_bits<F> (all[first + at]));
    all[first] = same_bits<Words<F>> (state);
  }
  __syncthreads ();
  state = same_bits<F> (all[first]);
}

} // namespace fold
