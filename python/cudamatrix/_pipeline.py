# SPDX-License-Identifier: LGPL-2.1-or-later
"""A launch line as a function of arrays."""

import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice, zip_longest
from typing import Any

import numpy as np

from . import _core
from ._arrays import NUMPY, Kind, accept
from ._core import Error
from ._line import DEFAULT_TIMEOUT, Line, warn

# These are the values of SendMode in line.h.
BATCH, CALL, END = range(3)

BATCH_INPUTS = 128
BATCH_BYTES = 2 << 20
# A batch does not wait longer than this many seconds for an iterator to fill it.
BATCH_SECONDS = 0.002
# The first batch is of one input, so that its result comes at once, and they grow by this factor.
GROWTH = 16

# This stands for no type yet. None would not do, since NumPy finds it equal to float64.
NO_TYPE = np.dtype(object)

# The results of each output.
Results = tuple[list[_core.Tensor], ...]


def unpack(tensors: list[_core.Tensor], kind: Kind) -> Any:
    if len(tensors) == 1:
        return kind.convert(tensors[0])
    return [kind.convert(tensor) for tensor in tensors] or None


class Pipeline(Line):
    """A launch line that is called with arrays.

    The inputs and outputs are the pads that the line leaves open, under their elements' names.
    `appsrc name=x` and `appsink name=y` make others, such as for an operand's pad or a branch of
    a `tee`.

    Calls form one stream, so a filter goes on where it was. An element's error raises Error and
    ends that stream; the next call begins another, as does an array of another type. Threads may
    share a pipeline, and take turns.

    Args:
        description: Elements and links, as for gst-launch-1.0.
        timeout: The seconds after which a wait raises Timeout, or None for no limit.
    """

    inputs: tuple[str, ...]
    """The names of the inputs, in the order of the line."""

    def __init__(self, description: str, *, timeout: float | None = DEFAULT_TIMEOUT) -> None:
        super().__init__(description, timeout, inputs=True)
        self.inputs = tuple(name for name, _ in self._inputs)
        if not self.inputs:
            raise Error("the line has no input; cudamatrix.read() runs one with its own source")
        # Operands go first, so that the stream meets those of its own call.
        self._order = sorted(range(len(self.inputs)), key=lambda i: not self._inputs[i][1])
        self._single = len(self.inputs) == 1
        self._one_output = len(self.outputs) == 1
        self._kind = NUMPY
        self._sent = False
        # The type of the last stream, and what it left over when another type ended it.
        self._dtype: np.dtype = NO_TYPE
        self._leftovers: Results | None = None
        # While a map is under way, these are the results that it has yet to give, and whether it
        # has added inputs that are not sent yet.
        self._backlog: deque[tuple[Results, Kind]] | None = None
        self._unsent = False
        self._start()
        warn(self._line.warnings())

    def __call__(self, *arrays: Any, **named: Any) -> Any:
        """Sends an array to each input, by position or by name, and gives what comes of them.

        A result is of the stream's library, on its device, and may be written. The arrays may be
        changed as soon as the call returns. An input that is None is left out.

        An output gives one array as a rule. If the elements have put out nothing it gives None,
        and if several buffers a list. Several outputs give a dict by their names.
        """
        with self._lock:
            if self._backlog is not None or not self._running:
                self._begin()
            try:
                # This is _add() for the commonest case.
                if not (
                    self._single
                    and self._kind is NUMPY
                    and len(arrays) == 1
                    and not named
                    and type(arrays[0]) is np.ndarray
                    and arrays[0].dtype == self._dtype
                    and self._line.add(0, arrays[0], True) >= 0
                ):
                    self._add(self._bind(arrays, named), True)
                return self._answer(CALL)
            except KeyboardInterrupt:
                # The next call is not to get this one's result.
                self._stop()
                raise

    def map(self, inputs: Iterable[Any], *, batch: int = BATCH_INPUTS) -> Iterator[Any]:
        """Gives each result of a stream of inputs, then ends the stream and gives the rest.

        Small inputs are computed together, and the device works while results are read, so this
        takes up to two batches ahead of what it has given. An iterator may fill the same array
        again and again. An error is raised after the results that came before it.

        Args:
            inputs: Arrays or, for several inputs, tuples or dicts of them. With several outputs
                each result is a dict, in which an output that has nothing to give is None.
            batch: The most inputs in a batch. With 1, nothing is taken ahead.
        """
        if batch < 1:
            raise ValueError("batch must be at least 1")
        # Iterating over these runs none of the caller's code, which could change an earlier item.
        in_memory = type(inputs) in (list, tuple, np.ndarray)
        return self._map(iter(inputs), batch, in_memory)

    def finish(self) -> Any:
        """Ends the stream, and gives what was held back, in the form that a call would."""
        with self._lock:
            self._begin()
            return self._answer(END)

    def reset(self) -> None:
        """Drops the stream, so that operands may be given shapes that do not fit it.

        Properties and operands stay. What the elements hold back is lost.
        """
        with self._lock:
            self._stop()

    def close(self) -> None:
        """Ends the stream if a sink has a file to complete, and stops. Results stay valid."""
        with self._lock:
            try:
                self._abandon()
            finally:
                super().close()

    def _stop(self) -> None:
        self._unsent = self._sent = False
        self._dtype, self._leftovers = NO_TYPE, None
        super()._stop()

    def _abandon(self) -> None:
        """Ends a stream whose results are no longer wanted. Its sinks still get all their data."""
        self._backlog = None
        if self._has_sink and self._sent:
            self._send(END)
        elif self._running:
            self._stop()

    def _begin(self) -> None:
        if self._backlog is not None:
            self._abandon()
        if not self._running:
            self._start()

    def _before_change(self, needs_stop: bool) -> None:
        if self._unsent:
            self._send(BATCH)
        if needs_stop:
            if self._backlog is not None:
                raise Error("that property starts the stream anew, so it cannot be set in a map")
            self._abandon()
            self._stop()
            self._wait(self._line.wait_for_stop)

    def _after_change(self, element: str, needs_stop: bool) -> None:
        if needs_stop:
            self._start()
        if self._line.wait_for_stop(0):
            self._elements[element].apply()

    def _bind(self, arrays: tuple[Any, ...], named: Mapping[str, Any]) -> tuple[Any, ...]:
        rest = self.inputs[len(arrays) :]
        if len(arrays) > len(self.inputs) or set(named) != set(rest):
            raise TypeError(f"the pipeline takes one array for each of: {', '.join(self.inputs)}")
        return arrays + tuple(named[name] for name in rest)

    def _prepare_for(self, array: np.ndarray | _core.Tensor, kind: Kind) -> None:
        """Readies the elements for the stream's next array."""
        dtype = array.dtype if isinstance(array, np.ndarray) else np.dtype(array.dtype())
        # An operator keeps the type of its first buffer until it is stopped.
        if self._dtype not in (NO_TYPE, dtype) and self._may_restart():
            leftovers = self._send(END) if self._sent or self._unsent else None
            self._stop()
            self._start()
            self._leftovers = leftovers if self._backlog is None else None
        self._dtype = dtype

        if kind is not self._kind:
            if self._unsent:
                self._send(BATCH)
            self._kind = kind
            self._line.read_on_device(kind.on_device)

    def _may_restart(self) -> bool:
        """Whether a restart is harmless: it would lose a sink's file or an accumulated result."""
        sums = (self._get_or_none(element, "accumulate") for element in self._elements)
        return not self._has_sink and all(mode in (None, "none") for mode in sums)

    def _add(self, arrays: tuple[Any, ...], may_borrow: bool) -> int:
        """Adds all of one call's arrays or none, and returns their bytes."""
        taken = [
            (i, *accept(arrays[i])) for i in self._order if self._single or arrays[i] is not None
        ]
        for i, array, kind in taken:
            if not self._inputs[i][1]:
                self._prepare_for(array, kind)
                break

        sizes = []
        try:
            for i, array, _ in taken:
                sizes.append(self._line.add(i, array, may_borrow))
        except BaseException:
            self._line.retract(len(sizes))
            raise
        return sum(sizes)

    def _send(self, how: int) -> Results:
        """Sends what has been added, and returns the results. A map's backlog gets them too."""
        line = self._line
        results = self._leftovers or (
            ([],) if self._one_output else tuple([] for _ in self.outputs)
        )
        self._leftovers = None
        if self._backlog is not None:
            self._backlog.append((results, self._kind))
        self._unsent = False
        try:
            if not line.send(how):
                self._wait(line.wait)
            warned = line.take(results)
        except BaseException:
            self._stop()
            raise
        self._running = self._sent = how != END
        if warned:
            warn(line.warnings())
        return results

    def _answer(self, how: int) -> Any:
        results = self._send(how)
        try:
            if len(results) == 1:
                return unpack(results[0], self._kind)
            arrays = (unpack(tensors, self._kind) for tensors in results)
            return dict(zip(self.outputs, arrays, strict=True)) or None
        except Error as error:
            raise self._explain(error) from None

    def _explain(self, error: Error) -> Error:
        """Stops after a result could not be read, and returns the error to raise.

        The stream is ended first, since the element at fault then posts the real cause.
        """
        with self._lock:
            try:
                if self._running:
                    self._send(END)
            except Error as cause:
                error = cause
            self._stop()
        return error

    def _deliver(self, backlog: deque[tuple[Results, Kind]], keep: int) -> Iterator[Any]:
        while len(backlog) > keep:
            results, kind = backlog.popleft()
            try:
                if len(results) == 1:
                    # The list lets go of each tensor, so that the caller alone holds its memory.
                    tensors = results[0][::-1]
                    results[0].clear()
                    while tensors:
                        yield kind.convert(tensors.pop())
                else:
                    for row in zip_longest(*results):
                        arrays = (tensor and kind.convert(tensor) for tensor in row)
                        yield dict(zip(self.outputs, arrays, strict=True))
            except Error as error:
                raise self._explain(error) from None

    def _feed(self, items: Iterator[Any], batch: int, in_memory: bool) -> Iterator[int]:
        """Sends a batch at each step, and yields how many batches are to stay unread for now."""
        backlog, limit = self._backlog, 1
        count = size = 0
        deadline = time.perf_counter() + BATCH_SECONDS

        for item in items:
            with self._lock:
                self._check_map(backlog)
                # An item that fills a batch is sent before the iterator can change it.
                may_borrow = in_memory or limit == 1 or getattr(item, "nbytes", 0) >= BATCH_BYTES
                rest = islice(items, limit - 1) if in_memory else ()
                for each in chain((item,), rest):
                    size += self._add_item(each, may_borrow)
                    count += 1
                    if size >= BATCH_BYTES:
                        break
                full = may_borrow or count >= limit or size >= BATCH_BYTES
                if not full and time.perf_counter() <= deadline:
                    continue
                self._send(BATCH)
            yield int(limit > 1)
            count, size, limit = 0, 0, min(limit * GROWTH, batch)
            deadline = time.perf_counter() + BATCH_SECONDS

        with self._lock:
            self._check_map(backlog)
            self._send(END)

    def _add_item(self, item: Any, may_borrow: bool) -> int:
        """Adds one of a map's inputs, and returns its bytes."""
        plain = self._single and self._kind is NUMPY and type(item) is np.ndarray
        if (
            not plain
            or item.dtype != self._dtype
            or (size := self._line.add(0, item, may_borrow)) < 0
        ):
            size = self._add(self._spread(item), may_borrow)
        self._unsent = True
        return size

    def _spread(self, item: Any) -> tuple[Any, ...]:
        if isinstance(item, Mapping):
            return self._bind((), item)
        return self._bind(item if isinstance(item, tuple) and not self._single else (item,), {})

    def _check_map(self, backlog: object) -> None:
        if self._backlog is not backlog or not self._running:
            raise Error("the map's stream has been ended by another use of the pipeline")

    def _map(self, items: Iterator[Any], batch: int, in_memory: bool) -> Iterator[Any]:
        backlog: deque[tuple[Results, Kind]] = deque()
        with self._lock:
            self._begin()
            self._backlog = backlog
        steps = self._feed(items, batch, in_memory)
        failure = None
        try:
            while not failure:
                try:
                    keep = next(steps)
                except StopIteration:
                    break
                except Exception as error:
                    failure, keep = error, 0
                    with self._lock:
                        if self._unsent and self._backlog is backlog:
                            self._send(BATCH)
                yield from self._deliver(backlog, keep)
            yield from self._deliver(backlog, 0)
            if failure:
                raise failure
        except BaseException as error:
            with self._lock:
                if self._backlog is backlog:
                    self._abandon()
            # A result that cannot be read only follows from the error that ended the stream.
            if isinstance(failure, Error) and isinstance(error, Error) and error is not failure:
                raise failure from None
            raise
        finally:
            if self._backlog is backlog:
                self._backlog = None
