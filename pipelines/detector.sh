#!/usr/bin/env bash
# Subtracts a dark frame from each detector frame, divides by a flat field, and
# averages over rings around the beam: a radial profile for each frame.

input=       # raw frames, one after another
type=uint16
shape=96x128 # height x width
dark=0       # a number, or a file of one frame
flat=1       # the same: each pixel's gain
rings=       # a sparse matrix of [rings, pixels]; by default, rings one pixel wide
centre=      # row,column of the beam for those; by default, the middle
output=profiles.npy
source "$(dirname "$0")/lib/common.sh"

if [[ ! $input ]]; then
  input=$(sample frames.raw)
  dark=$(sample dark.npy)
  flat=$(sample flat.npy)
fi
rings=${rings:-$(operand rings.mtx "$shape" "$centre")}

launch filesrc location="$input" blocksize=1048576 \
  ! matrixconvert input-dtype="$type" shape="$shape" \
  ! cudamatadd b="$dark" beta=-1 dtype=float32 ! cudamatarith op=divide b="$flat" \
  ! matrixconvert shape=1x-1 ! cudaspmv matrix="$rings" ! matrixsink location="$output"
wrote "$output"
