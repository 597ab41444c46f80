#!/usr/bin/env bash
# A residual block, y = relu (x + relu (x w1 + b1) w2 + b2), in two launches: the
# skip connection is a tee into the second product's c.

input=   # a table or array of [rows, features]
weights= # npz or safetensors with w1, b1, w2 and b2; the made-up ones take 64 features
output=residual.npy
source "$(dirname "$0")/lib/common.sh"

input=${input:-$(sample vectors.npy)}
weights=${weights:-$(sample block.npz)}

launch filesrc location="$input" ! matrixparse rows=256 dtype=float32 ! tee name=x \
  ! cudagemm b="$weights#w1" bias="$weights#b1" activation=relu \
  ! cudagemm name=second b="$weights#w2" bias="$weights#b2" activation=relu \
  ! matrixsink location="$output" \
  x. ! second.sink_c
wrote "$output"
