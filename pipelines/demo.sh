#!/usr/bin/env bash
# Draws a log-mel spectrogram: demo.sh [AUDIO_FILE [PICTURE]]
#
# With no AUDIO_FILE it makes a sound of its own. The picture, spectrogram.png by
# default, shows up to ten minutes.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=tests/env.sh
. "$root/tests/env.sh"

if [[ ${1:-} && ! (-f $1 && -r $1) ]]; then
  echo "cannot read the audio file $1" >&2
  exit 1
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python=$(find_python numpy)
"$python" "$root/pipelines/demo_inputs.py" "$work"
[[ -z ${1:-} ]] || ln -sf "$(realpath -- "$1")" "$work/sound.wav"
picture=$(realpath -m -- "${2:-spectrogram.png}")
cd "$work"

decoder=decodebin
gst-inspect-1.0 --exists decodebin || decoder=wavparse

mkfifo errors
LC_ALL=C gst-launch-1.0 -m filesrc location=sound.wav ! "$decoder" ! audioconvert ! audioresample \
  ! audio/x-raw,rate=16000,channels=1 ! matrixconvert window=1024 hop=160 windows=60000 tail=pad \
  ! cudagemm b=dft.npy activation=power ! cudaspmv matrix=mel.npy \
  ! cudamatadd b=1e-5 activation=log10 \
  ! matrixscope style=waterfall ! pngenc snapshot=true ! filesink location=picture.png \
  >messages 2>errors &

# gst-launch-1.0 can wait for ever after a decoder's early error.
while IFS= read -r line; do
  echo "$line" >&2
  if [[ $line == *"doesn't want to preroll"* ]]; then
    kill $! 2>/dev/null || true
    exit 1
  fi
done <errors
wait $!

if [[ ! -s picture.png ]]; then
  echo "there is no sound in ${1:-}" >&2
  exit 1
fi
cp picture.png "$picture"
sed -n 's/^WARNING: from element [^ ]* //p' messages >&2
device=$(sed -n 's/.*cudamatrix-stats, device=(string)"\?\([^,"]*\).*/\1/p' messages | tail -n 1)
echo "Computed on $device, and wrote $picture"
