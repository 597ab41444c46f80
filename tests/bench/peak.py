"""The peak of this process's resident memory."""

import ctypes
import threading

from .native import harness

INTERVAL = 0.001
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def stop_recycling():
    """Has malloc return large blocks at once, for good, so that no run uses another's."""
    for option in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
        ctypes.CDLL(None).mallopt(option, 128 << 10)


class Peak:
    """Sets `growth`, in bytes. It takes samples, since not every kernel can reset its own peak."""

    def __enter__(self):
        ctypes.CDLL(None).malloc_trim(0)
        self.before, self.growth = harness().host_bytes(), 0
        self.done = threading.Event()
        self.thread = threading.Thread(target=self.watch)
        self.thread.start()
        return self

    def __exit__(self, *exception):
        self.done.set()
        self.thread.join()

    def watch(self):
        last = False
        while not last:
            last = self.done.wait(INTERVAL)
            self.growth = max(self.growth, harness().host_bytes() - self.before)
