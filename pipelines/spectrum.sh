#!/usr/bin/env bash
# Turns a radio's raw I/Q samples into power spectra, in dB of full scale, with
# the tuned frequency in the middle column.

input=     # interleaved I and Q
format=cu8 # cu8 (RTL-SDR), cs8 (HackRF), cs16, or cf32 (GNU Radio)
bins=256   # samples a transform; the windows are Hann's, and overlap by half
average=64 # transforms in each row of the output
output=spectrum.npy
source "$(dirname "$0")/lib/common.sh"

case $format in
  cu8) samples=(input-dtype=uint8 scale=0.0078125 offset=-0.99609375) ;;
  cs8) samples=(input-dtype=int8 scale=0.0078125) ;;
  cs16) samples=(input-dtype=int16 scale=0.000030517578125) ;;
  cf32) samples=(input-dtype=float32) ;;
  *) die "format=$format is not one of cu8, cs8, cs16 and cf32" ;;
esac
input=${input:-$(sample radio.cu8)}
dft=$(operand dft.npy "$bins")

launch filesrc location="$input" blocksize=1048576 \
  ! matrixconvert "${samples[@]}" iq=true window="$bins" hop=$((bins / 2)) windows="$average" \
  ! cudagemm b="$dft" activation=power \
  ! cudamatreduce op=mean axis=0 keepdims=true activation=log10 \
  ! matrixconvert scale=10 ! matrixsink location="$output"
wrote "$output"
