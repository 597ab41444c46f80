#!/usr/bin/env bash
# Multiplies the sparse matrix of an fmmv file by the vector in the same file.

input=   # n; row pointers from 0; columns from 1; values; the vector
output=- # - is standard output
source "$(dirname "$0")/../lib/common.sh"

if [[ ! $input ]]; then
  input=$made/small.fmmv
  mkdir -p "$made"
  printf '%s\n' 3 '0 2 3 5' '1 3' 2 '1 3' '1. 2.' 3. '4. 5.' '1. 2. 3.' >"$input"
fi

gst-launch-1.0 -q filesrc location="$input" ! matrixparse format=fmmv key=v \
  ! cudaspmv matrix="$input" ! matrixsink location="$output"
