#!/usr/bin/env bash
# Labels 8x8 digits with a two-layer network whose weights are laid out as
# PyTorch saves them: [outputs, inputs], hence transpose-b.

input=   # a table with 64 pixels a row, and then the digit if it is to train on
weights= # safetensors or npz with fc1 and fc2; by default, trained on the input
output=labels.csv
source "$(dirname "$0")/lib/common.sh"

input=${input:-$(sample digits.csv)}
weights=${weights:-$(operand digits.safetensors "$input")}

launch filesrc location="$input" ! matrixparse columns=0-63 rows=256 dtype=float32 \
  ! cudagemm b="$weights#fc1.weight" transpose-b=true bias="$weights#fc1.bias" activation=relu \
  ! cudagemm b="$weights#fc2.weight" transpose-b=true bias="$weights#fc2.bias" \
  ! cudamatreduce op=argmax ! matrixsink location="$output"
wrote "$output"
