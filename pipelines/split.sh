#!/usr/bin/env bash
# Runs two layers in two processes, joined by GStreamer's own gdppay and TCP
# elements. With role=receive and role=send, the halves run on two hosts or GPUs.

input=         # a table or array of [rows, features]
weights=       # npz or safetensors with w1, b1, w2 and b2; the made-up ones take 64 features
role=both      # or receive, which starts first, or send
host=127.0.0.1 # the receiver's address
port=0         # 0 lets the receiver take a free one, which it prints
device=auto    # such as cuda:1
output=split.npy
source "$(dirname "$0")/lib/common.sh"

send() {
  launch filesrc location="$input" ! matrixparse rows=256 dtype=float32 \
    ! cudagemm b="$weights#w1" bias="$weights#b1" activation=relu device="$device" \
    ! gdppay ! tcpclientsink host="$host" port="$port" sync=false async=false
}

receive() {
  exec gst-launch-1.0 -v --no-position tcpserversrc host="$host" port="$port" blocksize=65536 \
    ! gdpdepay ! cudagemm b="$weights#w2" bias="$weights#b2" device="$device" \
    ! matrixsink location="$received"
}

[[ $role =~ ^(both|receive|send)$ ]] || die "role=$role is not both, receive or send"
[[ $role != send || $port != 0 ]] || die "role=send needs the port that the receiver printed"
[[ $output != - && (-f $output || ! -e $output) ]] || die "output=$output is not a plain file"
weights=${weights:-$(sample block.npz)}
[[ $role == receive ]] || input=${input:-$(sample vectors.npy)}
if [[ $role == send ]]; then
  send
  exit
fi

# The receiver cannot tell a failed sender from a finished one, so its file
# replaces the output only when all that runs here has succeeded.
received=$(dirname -- "$output")/.$$-$(basename -- "$output")
exec {log}< <(receive)
receiver=$!
trap 'kill "$receiver" 2>/dev/null && wait "$receiver" || true; rm -f -- "$received"{,.part}' EXIT

# With -v, the receiver tells its port once it listens.
while read -r -u "$log" line; do
  if [[ $line =~ current-port\ =\ ([1-9][0-9]*) ]]; then
    port=${BASH_REMATCH[1]}
    echo "Listening on $host port $port" >&2
    [[ $role == receive ]] || send
  elif [[ $line == WARNING:* ]]; then
    echo "$line" >&2
  fi
done
wait "$receiver"
trap - EXIT
mv -- "$received" "$output"
wrote "$output"
