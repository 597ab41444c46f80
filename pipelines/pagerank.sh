#!/usr/bin/env bash
# Ranks the nodes of a graph by PageRank. The ranks sum to 1.

input= # Matrix Market, plain or gzip; entry (i, j) weighs the link from i to j
damping=0.85
iterations=100
output=ranks.csv
source "$(dirname "$0")/lib/common.sh"

input=${input:-$(sample graph.mtx)}
read -r nodes _ < <(gzip -cdf -- "$input" | awk 'NF && $1 !~ /^%/ { print; exit }') ||
  die "cannot read the size of the graph from $input"

# r = damping M r + 1, over and over. What leaks at nodes with no links out only
# scales r, so dividing by its sum is the same as spreading that over all nodes.
launch matrixtestsrc shape="$nodes" dtype=float64 pattern=ones num-buffers=1 \
  ! cudaspmv matrix="$input" transpose=true stochastic=true \
  alpha="$damping" c=1 iterations="$iterations" \
  ! tee name=r ! cudamatarith name=share op=divide ! matrixsink location="$output" \
  r. ! cudamatreduce op=sum keepdims=true ! share.sink_b
wrote "$output"
