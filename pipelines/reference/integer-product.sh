#!/usr/bin/env bash
# Multiplies two int32 matrices with A[i][j] = B[i][j] = i + 1, on the CPU and on
# the GPU, and prints samples and the best time of a buffer on each.

size=256
buffers=100
pace=200 # buffers a second
gpu=cuda # such as cuda:1
source "$(dirname "$0")/../lib/common.sh"
source "$(dirname "$0")/../lib/timing.sh"

matrix=(matrixtestsrc shape="${size}x$size" dtype=int32 pattern=row-index)

# A is paced so that B is always there first, and no waiting is counted.
job() {
  traced "${matrix[@]}" name=a num-buffers="$buffers" is-live=true rate=$((pace * size)) \
    ! cudagemm name=op device="$1" timing=true ! "${picker[@]}" ! matrixsink location="$2" \
    "${matrix[@]}" num-buffers="$buffers" ! op.sink_b
}

pick "$size"
preview "A and B" "${matrix[@]}"
compare "$gpu"
