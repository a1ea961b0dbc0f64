"""Build CUDA source with g++ and run it one thread after another, to check its arithmetic."""

import ctypes
import functools
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest

PRELUDE = """
#include <math.h>
#define __global__
#define __device__
struct Index { unsigned x; };
static Index blockIdx, threadIdx, blockDim, gridDim;
"""
LAUNCHER = """
extern "C" void launch_{name}(unsigned grid, unsigned block, {parameters}) {{
    gridDim.x = grid, blockDim.x = block;
    for (blockIdx.x = 0; blockIdx.x < grid; blockIdx.x++)
        for (threadIdx.x = 0; threadIdx.x < block; threadIdx.x++) {name}({arguments});
}}
"""


def parameters(source):
    """For each kernel, its parameters as written."""
    found = re.findall(r"KERNEL (\w+)\(([^)]*)\)", source)
    return {name: [part.strip() for part in text.split(",")] for name, text in found}


@functools.cache
def build(source):
    code = PRELUDE + source
    for name, declared in parameters(source).items():
        arguments = ", ".join(part.split()[-1] for part in declared)
        code += LAUNCHER.format(name=name, parameters=", ".join(declared), arguments=arguments)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        library = str(Path(folder, "kernels.so"))
        command = ["g++", "-O1", "-shared", "-fPIC", "-x", "c++", "-", "-o", library]
        subprocess.run(command, input=code.encode(), check=True)
        return ctypes.CDLL(library)


def cpu_kernel(source, name):
    if not shutil.which("g++"):
        pytest.skip("needs g++ to run the kernels on the CPU")
    function, declared = getattr(build(source), f"launch_{name}"), parameters(source)[name]

    def convert(value, parameter):
        """A GPU would take any bytes at all, so the types are checked here."""
        kind = np.float32 if "float" in parameter else bool if "bool" in parameter else np.int64
        assert value.dtype == kind, parameter
        assert isinstance(value, np.ndarray) == ("*" in parameter), parameter
        if "*" in parameter:
            assert value.flags.c_contiguous, parameter
            return ctypes.c_void_p(value.ctypes.data)
        return np.ctypeslib.as_ctypes_type(value.dtype)(value.item())

    return lambda grid, block, arguments: function(
        grid, block, *(convert(*pair) for pair in zip(arguments, declared, strict=True))
    )
