#!/usr/bin/env bash
# For each query, finds the vectors of a collection that are most like it by
# cosine similarity, best first.

input=      # the queries: a table or array of [queries, features]
collection= # [vectors, features]; by default, the queries themselves
k=10
output=neighbours.csv # row numbers in the collection, from 0
scores=scores.csv
source "$(dirname "$0")/lib/common.sh"

input=${input:-$(sample vectors.npy)}
collection=${collection:-$input}

# The collection is one buffer. With pairing=latest it stays on the device.
launch filesrc location="$input" ! matrixparse rows=256 dtype=float32 \
  ! cudamatreduce op=normalize ! cudagemm name=cosine transpose-b=true pairing=latest \
  ! tee name=all ! cudamatreduce op=argtopk k="$k" ! matrixsink location="$output" \
  all. ! cudamatreduce op=topk k="$k" ! matrixsink location="$scores" \
  filesrc location="$collection" ! matrixparse dtype=float32 \
  ! cudamatreduce op=normalize ! cosine.sink_b
wrote "$output and $scores"
