/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Reductions of each line to one value. */

#include "kernels/cuda/fold.cuh"

namespace {

template <typename T>
struct Total
{
  using State = Sum<T>;

  Output<T> out;
  bool mean;

  DEVICE State start () const
  {
    return {};
  }

  DEVICE void add (State &state, T x, int64_t) const
  {
    state = state + as<State> (widen (x));
  }

  DEVICE void merge (State &state, State other) const
  {
    state = state + other;
  }

  DEVICE void finish (const Lines<T> &lines, int64_t line, State state) const
  {
    if constexpr (!is_integer<T>)
      state = mean ? state / double (lines.length) : state;
    out.store (line, as<Wide<T>> (state));
  }
};

template <typename T>
struct Norm : SumOfSquares<T>
{
  Output<std::conditional_t<is_complex<T>, Real<T>, T>> out;

  DEVICE void finish (const Lines<T> &, int64_t line, double state) const
  {
    out.store (line, Real<T> (sqrt (state)));
  }
};

template <typename T>
struct Best
{
  using State = Ranked<Key<T>>;

  Choices<T> choices;
  bool smallest;

  DEVICE State start () const
  {
    return State::lowest ();
  }

  /* A value with the lowest key is never taken; see finish(). */
  DEVICE void add (State &state, T x, int64_t index) const
  {
    Key<T> key = key_of (x, smallest);

    if (key > state.key)
      state = { key, index };
  }

  DEVICE void merge (State &state, State other) const
  {
    if (other.beats (state))
      state = other;
  }

  DEVICE void finish (const Lines<T> &lines, int64_t line, State state) const
  {
    choices.store (lines, line, 0, state.key == 0 ? 0 : state.index);
  }
};

template <typename T>
void
reduce (CudaCall *call, const GstCudamatReduce &op)
{
  Lines<T> lines (op, op.x.data);

  if (op.op == GST_CUDAMAT_REDUCE_SUM || op.op == GST_CUDAMAT_REDUCE_MEAN) {
    fold (call, lines,
        Total<T>{
            { op.out.data, op.activation }, op.op == GST_CUDAMAT_REDUCE_MEAN });
  } else if (op.op == GST_CUDAMAT_REDUCE_NORM) {
    if constexpr (!is_integer<T>)
      fold (call, lines, Norm<T>{ {}, { op.out.data, op.activation } });
  } else if constexpr (!is_complex<T>) {
    fold (call, lines, Best<T>{ { op, 1 }, op.op == GST_CUDAMAT_REDUCE_MIN });
  }
}

} // namespace

void
cuda_reduce (CudaCall *call, const GstCudamatReduce *op)
{
  if (op->op == GST_CUDAMAT_REDUCE_TOPK ||
      op->op == GST_CUDAMAT_REDUCE_ARGTOPK) {
    cuda_topk (call, op);
  } else if (op->op == GST_CUDAMAT_REDUCE_NORMALIZE ||
      op->op == GST_CUDAMAT_REDUCE_SOFTMAX) {
    cuda_rescale (call, op);
  } else {
    with_compute_type (
        op->dtype, [&] (auto zero) { reduce<decltype (zero)> (call, *op); });
  }
}
