"""Makes data where it will be used: with NumPy on the host, and with PyTorch on a GPU.

The rest of the benchmark uses these methods, operators, and what `xp` spells alike in both.
"""

import numpy as np


class HostArrays:
    xp = np

    def __init__(self):
        self.random = np.random.default_rng()

    def normal(self, *shape):
        return self.random.standard_normal(shape, np.float32)

    def uniform(self, *shape, dtype="float32"):
        return self.random.random(shape, dtype)

    def integers(self, low, high, *shape):
        """int32 values from low to high, both included."""
        return self.random.integers(low, high, shape, np.int32, endpoint=True)

    def permutation(self, count):
        return self.random.permutation(count)

    def arange(self, count):
        return np.arange(count)

    def poisoned(self, shape, dtype):
        """Room for a result, full of what no result is."""
        return np.full(shape, np.nan if "float" in dtype else -1, dtype)

    def cast(self, array, dtype):
        return array.astype(dtype)

    def largest(self, array, k):
        return np.sort(array)[..., : -k - 1 : -1]

    def from_host(self, array):
        return array

    def to_host(self, array):
        return array

    def wait(self):
        pass


class TorchArrays:
    def __init__(self, device):
        import torch

        self.xp = torch
        self.device = torch.device(device)
        torch.seed()

    def normal(self, *shape):
        return self.xp.randn(shape, device=self.device)

    def uniform(self, *shape, dtype="float32"):
        return self.xp.rand(shape, dtype=getattr(self.xp, dtype), device=self.device)

    def integers(self, low, high, *shape):
        return self.xp.randint(low, high + 1, shape, device=self.device).int()

    def permutation(self, count):
        return self.xp.randperm(count, device=self.device)

    def arange(self, count):
        return self.xp.arange(count, device=self.device)

    def poisoned(self, shape, dtype):
        value = np.nan if "float" in dtype else -1
        return self.xp.full(tuple(shape), value, dtype=getattr(self.xp, dtype), device=self.device)

    def cast(self, array, dtype):
        return array.to(getattr(self.xp, dtype))

    def largest(self, array, k):
        return array.topk(k).values

    def from_host(self, array):
        return self.xp.from_numpy(array).to(self.device)

    def to_host(self, array):
        return array.cpu().numpy()

    def wait(self):
        self.xp.cuda.synchronize()
