#!/usr/bin/env bash
# Adds two int32 matrices of random values below 2^31, wrapping, on the CPU and on
# the GPU, and prints samples and the best time of a buffer on each.

size=2048
buffers=20
pace=20 # buffers a second
gpu=cuda # such as cuda:1
source "$(dirname "$0")/../lib/common.sh"
source "$(dirname "$0")/../lib/timing.sh"

matrix=(matrixtestsrc shape="${size}x$size" dtype=int32 pattern=random)

# A is paced so that B is always there first, and no waiting is counted.
job() {
  traced "${matrix[@]}" seed=1 name=a num-buffers="$buffers" is-live=true rate=$((pace * size)) \
    ! cudamatadd name=op device="$1" timing=true ! "${picker[@]}" ! matrixsink location="$2" \
    "${matrix[@]}" seed=2 num-buffers="$buffers" ! op.sink_b
}

pick "$size"
preview A "${matrix[@]}" seed=1
preview B "${matrix[@]}" seed=2
compare "$gpu"
