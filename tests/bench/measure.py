"""The method that all rows share: sizes, checks, and a race against the peers."""

import functools
import math
import time
from dataclasses import dataclass, field

import numpy as np

from .arrays import HostArrays, TorchArrays
from .ceilings import Ceilings
from .native import NativeError, Pipeline, dtype_name, harness, pointers
from .peers import Contender, HostPeer
from .timing import ROUNDS, SAMPLE_SECONDS, medians, sampler

# On the host, time for one library's threads to stop spinning before another's start.
HOST_PAUSE = 0.1
HOST_SAMPLE_SECONDS = 0.04
HOST_ROUNDS = 5
# A stream's inputs rotate through this much, which is more than twice a GPU's cache.
ROTATION_BYTES = 128 << 20
MAX_INPUTS = 512


class Skip(Exception):
    """A row cannot run here."""


@dataclass
class Comparison:
    """Times in seconds. `details` are lines for people, and `extra` goes into the JSON."""

    ours: float
    peer: float
    peer_name: str
    floor: float | None = None
    wrong: list = field(default_factory=list)
    details: list = field(default_factory=list)
    extra: dict = field(default_factory=dict)
    # False if the peer is not the one that the target is set against.
    judged: bool = True
    # True if a target other than the ratio is missed.
    missed: bool = False

    @classmethod
    def against_fastest(cls, ours, times):
        name = min(times, key=times.get)
        return cls(ours, times[name], name)

    @property
    def ratio(self):
        return self.peer / self.ours

    def check(self, what, error, tolerance):
        if not error <= tolerance:
            self.wrong.append(f"{what} has an error of {error:.2g}, over {tolerance:.2g}")


class Bench:
    """A device, and the scale of the problems on it."""

    def __init__(self, device, scale):
        self.device = device
        self.scale = scale
        self.gpu = device == "cuda"
        try:
            self.description = harness().open(device).decode()
        except NativeError as error:
            raise Skip(f"no GPU: {error}") from None
        self.arrays = TorchArrays(device) if self.gpu else HostArrays()
        self.ceilings = Ceilings(self)

    def length(self, full):
        """An axis at this scale."""
        return max(4, round(full * self.scale))

    def amount(self, full):
        """A number of entries or bytes at this scale."""
        return max(4, round(full * self.scale**2))

    def rotation(self, make):
        """Enough random inputs that none is still in the cache when its turn comes again."""
        first = make()
        count = min(max(2, math.ceil(self.amount(ROTATION_BYTES) / first.nbytes)), MAX_INPUTS)
        return [first, *(make() for _ in range(count - 1))]

    def error(self, result, expected):
        """The relative error in the Frobenius norm; for integers, the share that differ."""
        if "int" in dtype_name(result):
            return int((result != expected).sum()) / math.prod(expected.shape)
        wide = self.arrays.cast(expected, "float64")
        difference = self.arrays.cast(result, "float64") - wide
        return math.sqrt(float((difference * difference).sum()) / float((wide * wide).sum()))

    def ours(self, pipeline, operands, inputs, new_out):
        for name, value in operands.items():
            sparse = hasattr(value, "on_host")
            tensor = pipeline.matrix(*value.on_host()) if sparse else pipeline.tensor(value)
            pipeline.set_operand("op", name, tensor)
        tensors = pointers([pipeline.tensor(x) for x in inputs])
        run = functools.partial(harness().time_tensors, pipeline.handle, tensors, len(inputs))

        def result(index):
            out = new_out()
            run(index, 1, True)
            return pipeline.take(out)

        pipeline.start(inputs[0])
        return Contender(lambda first, calls: run(first, calls, False), result)

    def race(self, contenders, rounds=ROUNDS):
        seconds = self.scale * (SAMPLE_SECONDS if self.gpu else HOST_SAMPLE_SECONDS)
        on_host = {"rounds": HOST_ROUNDS, "pause": self.scale * HOST_PAUSE}
        options = {"rounds": rounds} if self.gpu else on_host
        return medians({name: sampler(c.run, seconds) for name, c in contenders.items()}, **options)

    def compare(self, element, operands, inputs, reference, peers, tolerance=0, dtype="float32"):
        """Times an element, with its inputs and results on the device, against its fastest peer.

        `operands` are arrays or sparse matrices, by name. Where none of `peers` can run for want
        of a GPU, the reference stands in. Each result, of `dtype`, is checked before the timing
        and, for another input, after it.
        """
        expected = [reference(x) for x in inputs[:2]]
        usable = {name: peer for name, peer in peers.items() if self.gpu or not peer.needs_gpu}
        contenders, errors, notes = {}, {}, []

        def new_out():
            out = self.arrays.poisoned(expected[0].shape, dtype)
            self.arrays.wait()
            return out

        def admit(name, contender):
            errors[name] = self.error(contender.result(0), expected[0])
            contenders[name] = contender

        self.arrays.wait()
        with Pipeline(f"{element} name=op device={self.device}", self.device) as pipeline:
            ours = self.ours(pipeline, operands, inputs, new_out)
            start = time.perf_counter()
            admit("ours", ours)
            first_seconds = time.perf_counter() - start

            for name, peer in (usable or {"the reference": HostPeer(reference)}).items():
                try:
                    admit(name, peer.enter(self.arrays, inputs, new_out(), pipeline))
                except NativeError as error:
                    notes.append(f"{name} is left out: {error}")
            if len(contenders) == 1:
                raise NativeError("; ".join(notes))

            times = heats = self.race(contenders)
            if len(contenders) > 2:
                # The least of several noisy medians is too low, and a card at its power limit
                # favours whatever follows a slow peer. So the fastest meets ours again, alone.
                best = min((name for name in heats if name != "ours"), key=heats.get)
                times = self.race({name: contenders[name] for name in ("ours", best)}, 2 * ROUNDS)
            for name, contender in contenders.items():
                after = self.error(contender.result(1), expected[1])
                errors[name] = float(np.maximum(errors[name], after))

        result = Comparison.against_fastest(times.pop("ours"), times)
        result.check("our result", errors["ours"], tolerance)
        result.check(result.peer_name, errors[result.peer_name], tolerance)
        result.details = notes
        result.extra = {
            "error": errors["ours"],
            "peer_error": errors[result.peer_name],
            "peer_seconds": {name: heats[name] for name in heats if name != "ours"},
            "first_buffer_seconds": first_seconds,
        }
        return result
