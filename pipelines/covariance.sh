#!/usr/bin/env bash
# After each block, the covariance of all the rows so far: the mean of x'x less
# the square of the mean, as numpy.cov (x.T, bias=True) gives it.

input=       # a table or array of [rows, variables]
columns=     # those of a table to read; by default, all
rows=1000    # rows a block
when=running # or final, for one matrix at the end
output=covariance.npy
source "$(dirname "$0")/lib/common.sh"

input=${input:-$(sample table.csv)}
total=(cudamatreduce op=sum accumulate="$when")

# The rows are counted by summing ones, so a short last block has its due weight.
launch filesrc location="$input" \
  ! matrixparse ${columns:+columns="$columns"} rows="$rows" dtype=float64 ! tee name=x \
  x. ! matrixconvert scale=0 offset=1 ! cudamatreduce op=sum axis=0 ! "${total[@]}" ! tee name=n \
  x. ! cudamatreduce op=sum axis=0 keepdims=true ! "${total[@]}" \
  ! cudamatarith name=mean op=divide ! tee name=m \
  x. ! cudagemm name=squares transpose-a=true ! "${total[@]}" \
  ! cudamatarith name=moment op=divide ! covariance.sink_c \
  m. ! cudagemm name=covariance transpose-a=true alpha=-1 \
  ! matrixsink location="$output" join=frames \
  x. ! squares.sink_b n. ! mean.sink_b n. ! moment.sink_b m. ! covariance.sink_b
wrote "$output"
