"""The kinds of peer. Each costs nothing until it enters a race."""

import functools
from collections.abc import Callable
from ctypes import c_char_p, c_double, c_int, c_size_t, c_void_p
from dataclasses import dataclass

from .native import BUILD, Library, address, pointers
from .timing import python_loop

NAIVE_KERNEL = str(BUILD / "tests/bench/multiply.ptx")


@functools.cache
def bare():
    pointer = c_void_p
    return Library(
        "libpeers.so",
        "peer_",
        new_sgemm=(pointer, c_int, c_int, pointer, pointer),
        new_hgemm=(pointer, c_int, c_int, pointer, pointer, pointer),
        new_sparse=(pointer, *[c_int] * 6, *[pointer] * 5),
        new_kernel=(pointer, c_char_p, c_int, pointer, pointer),
        free=(None, pointer),
        time=(c_double, pointer, pointer, c_int, c_int, c_int),
        time_copies=(c_double, pointer, pointer, c_size_t, c_int, c_int),
    )


@dataclass
class Contender:
    """`run(first, calls)` queues calls on the inputs in rotation, waits once, and returns the
    seconds taken. `result(index)` is the output for one input."""

    run: Callable
    result: Callable


class HostPeer:
    """A function from an input to its result."""

    needs_gpu = False

    def __init__(self, function):
        self.function = function

    def enter(self, arrays, inputs, out, stack):
        run = python_loop(self.function, inputs, arrays.wait)
        return Contender(run, lambda index: self.function(inputs[index]))


class TorchPeer(HostPeer):
    """The same on a GPU, where PyTorch recycles the results' memory as our pool does."""

    needs_gpu = True


class CupyProduct:
    """The input times `b`. CuPy and PyTorch both use the default stream."""

    needs_gpu = True

    def __init__(self, b):
        self.b = b

    def enter(self, arrays, inputs, out, stack):
        import cupy

        b, into, *views = (cupy.from_dlpack(array) for array in (self.b, out, *inputs))

        def result(index):
            into[...] = cupy.matmul(views[index], b)
            arrays.wait()
            return out

        return Contender(python_loop(lambda x: cupy.matmul(x, b), views, arrays.wait), result)


class BarePeer:
    """A constructor of peers.h, and its arguments but for the last."""

    needs_gpu = True

    def __init__(self, constructor, *arguments):
        self.constructor = constructor
        self.arguments = arguments

    def enter(self, arrays, inputs, out, stack):
        arguments = (a if isinstance(a, int | str) else address(a) for a in self.arguments)
        handle = getattr(bare(), self.constructor)(*arguments, address(out))
        stack.callback(bare().free, handle)
        addresses = pointers([address(x) for x in inputs])
        run = functools.partial(bare().time, handle, addresses, len(inputs))

        def result(index):
            run(index, 1)
            return out

        return Contender(run, result)
