"""Compiles every kind of generated kernel, and checks their cache. This needs no GPU."""

import idle
import pytest

import support

pytestmark = idle.needed

FRAMES = (
    "16x4096 int16 cudamatadd name=dark b=4096.npy beta=-1 dtype=float32 ! "
    "cudaspmv name=sums matrix=100x4096.npy ! cudamatarith name=log op=max b=1 activation=log"
)

LINES = {
    "fft-bands": "4000x1 float32 matrixconvert rate=16000 ! cudafft size=400 hop=160 taper=hann "
    "activation=power mels=80 ! cudamatadd b=1 activation=log10",
    "fft-sum": "64x60 complex64 cudafft shift=true activation=abs ! cudamatreduce op=mean axis=0",
    "fft-inverse": "9x40 int32 cudafft inverse=true onesided=yes size=273 axis=0",
    "map-flat": "1001x7 complex64 cudamatadd b=7.npy activation=tanh",
    "map-integers": "64x64 int16 cudamatarith op=multiply b=3 activation=relu",
    "map-repeating": "3x1024x1024 float16 cudamatadd b=1024x1024.npy activation=gelu",
    "map-transposing": "256x512 uint8 matrixconvert device=cuda axes=1,0 dtype=bfloat16",
    "map-held-lines": "512x384 float32 cudamatreduce op=softmax",
    "map-long-lines": "2x1000000 float64 cudamatreduce op=normalize",
    "map-across-lines": "100000x8 float32 cudamatreduce op=argmax axis=0",
    "narrow-rows": "100001x3 int16 cudagemm b=3x5.npy bias=5.npy dtype=float32",
    "narrow-layers": "9999x64 float16 cudagemm b=64x33.npy activation=relu ! cudagemm b=33x8.npy",
    "narrow-tiny": "9999x4x3 complex64 cudagemm b=9999x5x3.npy transpose-b=true",
    "deep-few-rows": "3x2048 bfloat16 cudagemm b=2048x2001.npy",
    "deep-short-sides": "99999x7 float64 cudagemm b=99999x9.npy transpose-a=true",
    "deep-gram": "99999x21 int64 tee name=x ! cudagemm name=g transpose-a=true x. ! g.sink_b g.",
    "lone-frame": "4x32 int8 cudagemm b=32x48.npy dtype=float32 ! cudagemm b=48x10.npy",
    "fir-narrow": "4096x2 int16 cudamatfilter mean=127 down=8 activation=abs",
    "fir-wide": "512x40 complex128 cudamatfilter taps=300x40.npy up=3 down=2 mode=same",
    "fir-short": "8x4096 float32 cudamatfilter axis=1 mean=5 mode=same",
    "iir-narrow": "4096x3 complex64 cudamatfilter sos=[1,0,0,1,-0.5,0] initial=steady",
    "iir-wide": "512x40 float16 cudamatfilter sos=[[1,0,0,1,-0.5,0],[1,1,0,1,0,0.5]]",
    "correlator": "512x2x64 int8 matrixconvert iq=true ! cudamatstats op=cov center=false",
    "map-expression": "512x6 int16 cudamatmap expr=y=where(x%3,x//7,n)**x;z=exp(1j*std(x))",
    "solve-in-warps": "64x8x8 complex64 cudamatsolve b=8.npy",
    "solve-in-blocks": "4x50x50 float64 cudamatfactor op=cholesky",
    "solve-factored": "99x5 float32 cudamatsolve matrix=5x5.npy method=cholesky",
    "eigenvectors": "64x9x9 complex64 cudamatfactor op=eigenvectors",
    "singular-values": "64x20x3 float32 cudamatsolve b=20.npy",
    "sparse-slices": "5x40 complex64 cudaspmv matrix=300x40.npy ! cudamatadd b=300.npy",
    "sparse-tiles": "1x3000 int64 cudaspmv matrix=4x3000.npy dtype=int64 ! cudamatadd b=4",
    "sparse-interleaved": "9x100 uint8 cudaspmv matrix=30x100.npy dtype=float16 activation=gelu",
    "sparse-panels": FRAMES,
}
HOPPER_LINES = {
    "tensor-gelu": "16384x384 float16 cudagemm b=384x256.npy activation=gelu",
    "tensor-long": "4096x601 complex64 cudagemm b=601x129.npy precision=split ! cudamatadd b=1",
    "tensor-limbs": "1024x601 int64 cudagemm b=601x129.npy dtype=int64",
    "tensor-shares": "256x8192 float32 cudagemm b=8192x512.npy",
    "tensor-top-k": "32768x96 float32 cudagemm b=96x512.npy precision=split "
    "! cudamatreduce op=topk k=2",
}


@pytest.mark.parametrize("card", idle.CARDS)
@pytest.mark.parametrize("name", LINES)
def test_a_kernel_compiles_and_fits(tmp_path, name, card):
    assert idle.Card(tmp_path, card).compile(LINES[name])


@pytest.mark.parametrize("name", HOPPER_LINES)
def test_a_kernel_compiles_for_hopper(tmp_path, name):
    assert len(idle.Card(tmp_path, "h100").compile(HOPPER_LINES[name])) == 1


def test_a_sparse_product_takes_the_maps_around_it(tmp_path):
    stats = idle.Card(tmp_path).run(FRAMES).stats
    assert stats["dark"]["kernels"] == stats["sums"]["kernels"] == 0 < stats["log"]["kernels"]


def test_rows_and_scalars_are_arguments(tmp_path):
    card = idle.Card(tmp_path)
    first = card.compile("4096x64 float32 cudamatadd b=64.npy alpha=2 beta=3")
    assert len(first) == 1
    assert card.compile("37x64 float32 cudamatadd b=64.npy alpha=-5 beta=0.25") == first


def test_a_damaged_cache_is_mended(tmp_path):
    card = idle.Card(tmp_path)
    (file,) = card.compile(LINES["map-integers"])
    whole = file.read_bytes()
    for damaged in (whole[:100], whole[:-1] + bytes([whole[-1] ^ 1])):
        file.write_bytes(damaged)
        card.compile(LINES["map-integers"])
        assert file.read_bytes() == whole


def test_an_unwritable_cache_is_harmless(tmp_path):
    card = idle.Card(tmp_path)
    card.cache.write_text("not a folder")
    assert not card.compile(LINES["map-integers"])
    assert card.cache.read_text() == "not a folder"


def test_nvrtc_has_finished_before_the_process_exits(tmp_path):
    preload = support.BUILD / "tests/idle/liblate-destructors.so"
    card = idle.Card(tmp_path, LD_PRELOAD=str(preload.resolve(strict=True)))
    # The second run finds the kernel in the cache, and so only loads NVRTC.
    for _ in range(2):
        result = card.run(LINES["map-integers"])
        assert "SIGSEGV" not in result.stdout + result.stderr


def test_nothing_is_compiled_without_nvrtc(tmp_path):
    card = idle.Card(tmp_path, "t4", GST_CUDAMAT_NVRTC="/none")
    assert not card.compile(LINES["map-held-lines"])


def test_a_filter_says_that_it_needs_nvrtc(tmp_path):
    card = idle.Card(tmp_path, "t4", GST_CUDAMAT_NVRTC="/none")
    card.fails("8x2 float32 cudamatfilter mean=3", "NVRTC", "device=cpu")
