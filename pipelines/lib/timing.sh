# shellcheck shell=bash
# Times an operator on two devices, side by side.
#
# The script that sources this defines "job DEVICE FILE", which gives its launch
# line to "traced". The source is named a and the timed operator op.

# Runs a line, and prints what it says together with the latency of each buffer.
traced() {
  env -u GST_DEBUG_FILE LC_ALL=C GST_TRACERS=latency GST_DEBUG=GST_TRACER:7 GST_DEBUG_NO_COLOR=1 \
    gst-launch-1.0 -m --no-position "$@" 2>&1
}

# pick N: sets picker to an element that takes 4x4 values out of NxN, on the
# host. The whole result has to be there for that, so the latency includes
# its copy.
pick() {
  (($1 >= 10)) || die "size=$1 is too small to take samples from; the least is 10"
  local step=$((($1 - 1) / 3))
  picker=(matrixconvert device=cpu "slice=::$step,::$step")
  echo "Rows and columns 0, $step, $((2 * step)) and $((3 * step))"
}

# preview TITLE SOURCE...: prints the samples of a source's first buffer.
preview() {
  echo "$1:"
  gst-launch-1.0 -q "${@:2}" num-buffers=1 ! "${picker[@]}" ! matrixsink location=- | show
}

# Turns a trace into a line of the table. A best time has no start-up in it.
summarise() {
  awk '
    function field(name) {
      match($0, " " name "=\\([a-z0-9]+\\)[^,;]+")
      value = substr($0, RSTART, RLENGTH)
      sub(/.*\)/, "", value)
      return value
    }
    / latency, .* src-element=\(string\)a,/ {
      if (trip == "" || field("time") + 0 < trip) trip = field("time") + 0
    }
    /element "op" .*cudamatrix-stats/ {
      device = field("device"); best = field("best-time"); buffers = field("buffers")
      up = field("bytes-uploaded") / buffers; down = field("bytes-downloaded") / buffers
    }
    END {
      printf "%-8s %13.1f us %13s us %10d %10d\n", device, best / 1e3,
        trip == "" ? "?" : sprintf("%.1f", trip / 1e3), up, down
    }'
}

# compare DEVICE: runs the job on the CPU and on DEVICE.
compare() {
  local device trace table=() absent=
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT

  for device in cpu "$1"; do
    if trace=$(job "$device" "$scratch/samples.csv"); then
      echo "Result on $device:"
      head -n 4 "$scratch/samples.csv" | show
      table+=("$(summarise <<<"$trace")")
    elif [[ $device != cpu && $trace == *"Failed to set pipeline to PAUSED"* ]]; then
      absent=$(sed -n '0,/^ERROR: from element [^ ]* /s///p' <<<"$trace")
    else
      grep -E '^(ERROR|WARNING)' <<<"$trace" >&2
      return 1
    fi
  done

  printf '\n%-8s %16s %16s %10s %10s\n' device "without copies" "with copies" "bytes up" "bytes down"
  printf '%s\n' "${table[@]}"
  [[ ! $absent ]] || echo "No GPU: $absent"
}

show() {
  awk -F, '{ for (i = 1; i <= NF; i++) printf "%13s", $i; print "" }'
}
