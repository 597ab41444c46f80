#!/usr/bin/env bash
# Removes each EEG channel's offset, re-references to the common average, applies
# a spatial filter, and draws the result as a waterfall.

input=          # a table or array of [samples, channels]
columns=1-8     # the channels of a table, here as OpenBCI writes them
rate=250        # samples a second
rows=250        # samples a block; the offsets are taken block by block
filter=         # [outputs, channels]; by default, a sharpening of 8 channels in a row
picture=eeg.png # the last frame; eeg-%03d.png keeps all, and "window" plays them
output=eeg.npy
source "$(dirname "$0")/lib/common.sh"

input=${input:-$(sample eeg.csv)}
filter=${filter:-$(operand sharpen.npy 8)}
display=(pngenc compression-level=1 ! multifilesink location="$picture" async=false)
[[ $picture != window ]] || display=(videoconvert ! autovideosink)

launch filesrc location="$input" ! matrixparse columns="$columns" rows="$rows" rate="$rate" \
  ! tee name=raw ! cudamatadd name=level beta=-1 \
  ! tee name=levelled ! cudamatadd name=reference beta=-1 \
  ! cudagemm b="$filter" transpose-b=true \
  ! tee name=filtered ! matrixsink location="$output" \
  raw. ! cudamatreduce op=mean axis=0 ! level.sink_b \
  levelled. ! cudamatreduce op=mean axis=1 keepdims=true ! reference.sink_b \
  filtered. ! matrixscope style=waterfall ! "${display[@]}"
wrote "$output and $picture"
