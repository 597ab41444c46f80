#!/usr/bin/env bash
# Calibrates a live three-axis sensor: y = M x + offset, for each line as it comes.

input=      # a serial port, pipe or file of text rows; - is standard input
columns=0-2 # the three columns to read, by number or name
output=-    # - is CSV on standard output
matrix='[[1.02,0.01,-0.03],[0.01,0.98,0.02],[-0.03,0.02,1.01]]' # or a file
offset='[0.05,-0.02,0.01]'
source "$(dirname "$0")/lib/common.sh"

sensor() {
  while read -r row; do echo "$row" && sleep 0.01; done <"$1"
}

case $input in
  '') recording=$(sample sensor.csv) && exec < <(sensor "$recording") ;;
  -) ;;
  *) exec <"$input" ;;
esac

# fdsrc passes on what has come, and matrixqueue batches the rows that pile up.
gst-launch-1.0 -q fdsrc ! matrixparse columns="$columns" rows=1 ! matrixqueue \
  ! cudagemm b="$matrix" transpose-b=true bias="$offset" \
  ! matrixsink location="$output"
