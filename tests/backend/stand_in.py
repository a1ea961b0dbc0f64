"""A strict stand-in for CuPy, backed by NumPy, for machines without a GPU.

Its arrays refuse host arrays and implicit conversion, and it counts transfers, waits for the
device, atomic sums and float64 results.

Where CuPy is installed, it offers only the names and arguments that
CuPy has. It cannot show races, faults in CuPy's own operations, or speed.
"""

import functools
import inspect
from collections import Counter
from types import SimpleNamespace

import numpy as np

from tests.backend.cpu_kernels import cpu_kernel

try:
    import cupy as real_cupy
except ImportError:
    real_cupy = None

counts = Counter()  # "to_device", "to_host", "waits", "float64", "atomic sums"

MISSING = {"errstate", "vecdot", "scatter_add", "random", "array"}
MISSING_ARGUMENTS = {"where", "mode", "stable", "initial"}
OPERANDS_ONLY = {"where", "dot", "sum", "max", "min", "mean", "argmax", "unique", "zeros_like"}
AT_TYPES = ("int32", "int64", "uint32", "uint64", "float16", "float32", "float64")
WAITING = {"unique", "bincount", "nonzero", "flatnonzero", "argwhere", "compress"}


def unwrap(value):
    if isinstance(value, DeviceArray):
        return value._host
    if isinstance(value, np.ndarray):
        raise TypeError("a NumPy array was used in a CuPy operation")
    if isinstance(value, np.float64):
        raise TypeError("a NumPy float64 scalar would turn float32 into float64")
    if isinstance(value, tuple | list):
        return type(value)(unwrap(item) for item in value)
    return value


def wrap(value):
    if isinstance(value, np.ndarray | np.generic):
        counts["float64"] += value.dtype == np.float64
        return DeviceArray(np.asarray(value))
    if isinstance(value, tuple | list):
        return type(value)(wrap(item) for item in value)
    return value


def on_device(name, function, real=None):
    """`function`, for device arrays, with only the arguments that CuPy's `real` takes."""
    signature = inspect.signature(real) if inspect.isfunction(real) else None

    def call(*args, **kwargs):
        if signature:
            signature.bind(*args, **kwargs)
        if kwargs.keys() & MISSING_ARGUMENTS or (name == "einsum" and "out" in kwargs):
            raise TypeError(f"CuPy's {name} does not take one of {list(kwargs)}")
        is_operand = isinstance(function, np.ufunc) or name[:2] == "__"
        is_operand |= name in OPERANDS_ONLY and function is getattr(np, name)
        if is_operand and any(isinstance(argument, list | tuple) for argument in args):
            raise TypeError(f"CuPy's {name} does not take a list as an operand")
        if name == "at" and args[0].dtype not in AT_TYPES:
            raise TypeError(f"CuPy's add.at and maximum.at do not take {args[0].dtype}")
        counts["atomic sums"] += function == np.add.at
        counts["waits"] += name in WAITING or (name == "where" and len(args) == 1)
        return wrap(function(*unwrap(args), **{k: unwrap(v) for k, v in kwargs.items()}))

    return call


class DeviceArray:
    __array_ufunc__ = None  # NumPy's operators and ufuncs refuse it
    __hash__ = None

    def __init__(self, host):
        self._host = host

    def __array__(self, *args, **kwargs):
        raise TypeError("implicit conversion to a NumPy array is not allowed; use .get()")

    def __getattr__(self, name):
        if name.startswith("_") or (real_cupy and not hasattr(real_cupy.ndarray, name)):
            raise AttributeError(f"a CuPy array has no {name}")
        if name in ("item", "tolist", "tobytes"):
            return getattr(self.get(), name)
        attribute = getattr(self._host, name)
        return on_device(name, attribute) if callable(attribute) else wrap(attribute)

    def get(self):
        counts.update(["to_host", "waits"])
        return self._host.copy()

    def set(self, host):
        assert (host.shape, host.dtype) == (self.shape, self.dtype)
        counts["to_device"] += 1
        self._host[...] = host

    def __len__(self):
        return len(self._host)

    def __iter__(self):
        return map(wrap, self._host)

    def __getitem__(self, index):
        return wrap(self._host[self._index(index)])

    def __setitem__(self, index, value):
        index = self._index(index)
        places = np.arange(self._host.size).reshape(self._host.shape)[index]
        if np.unique(places).size != np.size(places):
            raise IndexError("assigning through duplicate indices is undefined in CuPy")
        self._host[index] = unwrap(value)

    @staticmethod
    def _index(index):
        index = unwrap(index)
        parts = index if isinstance(index, tuple) else (index,)
        counts["waits"] += any(isinstance(p, np.ndarray) and p.dtype == bool for p in parts)
        return index


def _add_operators():
    def method(name):
        return lambda *args: on_device(name, getattr(np.ndarray, name))(*args)

    arithmetic = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", "and", "or")
    names = [form + name for name in arithmetic for form in ("", "r", "i")]
    for name in (*names, "eq", "ne", "lt", "le", "gt", "ge", "neg", "abs", "invert"):
        setattr(DeviceArray, f"__{name}__", method(f"__{name}__"))
    for name, convert in {"float": float, "int": int, "bool": bool}.items():
        setattr(DeviceArray, f"__{name}__", lambda self, convert=convert: convert(self.get()))


_add_operators()


class StandIn:
    """Takes the place of the `cupy` module."""

    __version__ = "stand-in"
    ndarray = DeviceArray
    cuda = SimpleNamespace(
        runtime=SimpleNamespace(
            getDeviceCount=lambda: 1,
            getDevice=lambda: 0,
            getDeviceProperties=lambda device: {"name": b"a stand-in"},
        )
    )
    counts = counts

    def asarray(self, array, dtype=None):
        if isinstance(array, DeviceArray):
            return wrap(np.asarray(array._host, dtype))
        counts["to_device"] += 1
        return wrap(np.array(array, dtype))

    def asnumpy(self, array):
        return array.get() if isinstance(array, DeviceArray) else np.asarray(array)

    def RawKernel(self, source, name):
        kernel = cpu_kernel(source, name)
        return lambda grid, block, arguments: kernel(grid[0], block[0], unwrap(arguments))

    def __getattr__(self, name):
        return _offered(name)


@functools.cache
def _offered(name):
    if name.startswith("_") or name in MISSING or (real_cupy and not hasattr(real_cupy, name)):
        raise AttributeError(f"CuPy has no {name}, or it cannot be used like NumPy's")
    attribute = getattr(np, name)
    if isinstance(attribute, type) or not callable(attribute):
        return attribute
    function = on_device(name, attribute, getattr(real_cupy, name, None))
    if name in ("add", "maximum", "minimum"):
        function.at = on_device("at", attribute.at)
    return function
