#!/usr/bin/env bash
# Three products addressed as in BLAS: column layout, sizes and leading
# dimensions. Prints the memory of each result, alone and then as a batch.

batch=3 # matrices in the batch
source "$(dirname "$0")/../lib/common.sh"

# product B PROPERTY...: the memory of A is 1 2 3 4. The last two axes of a tensor
# are that memory, and an axis before them is the batch.
product() {
  local a=(matrixtestsrc 'values=[[1,2],[3,4]]' num-buffers=1)
  local gemm=(cudagemm b="$1" layout=column "${@:2}")

  echo "${gemm[*]}"
  gst-launch-1.0 -q concat name=results ! matrixsink location=- \
    "${a[@]}" shape=2x2 ! "${gemm[@]}" ! matrixconvert shape=1x-1 ! results.sink_0 \
    "${a[@]}" shape="${batch}x2x2" ! "${gemm[@]}" ! matrixconvert shape="${batch}x-1" ! results.sink_1
}

product '[[1,2,3],[4,5,6]]' m=2 n=3 k=2 lda=2 ldb=2 ldc=2
product '[[1,2,3],[4,5,6]]' m=2 n=3 k=2 lda=2 ldb=3 ldc=2 transpose-b=true
product '[[1,2]]' m=4 n=2 k=1 lda=1 ldb=1 ldc=4 transpose-a=true
