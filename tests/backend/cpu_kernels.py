"""Build CUDA source with g++ and run it on the CPU, to check its arithmetic and its barriers.

The threads of a block take turns. Each runs to its next barrier, so one that reads what another
has yet to write gets a wrong number.
"""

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
#include <ucontext.h>
#include <functional>
#define __global__
#define __device__
struct Index { unsigned x; };
static Index blockIdx, threadIdx, blockDim, gridDim;
static ucontext_t scheduler, contexts[1024];
static char stacks[1024][16384];
static std::function<void()> kernel;
static bool done[1024];

static void __syncthreads() { if (blockDim.x > 1) swapcontext(&contexts[threadIdx.x], &scheduler); }
static void run_thread() { kernel(); done[threadIdx.x] = true; }

static void run_block_in_turns() {
    for (unsigned t = 0; t < blockDim.x; t++) {
        getcontext(&contexts[t]);
        contexts[t].uc_stack = {stacks[t], 0, sizeof stacks[t]};
        contexts[t].uc_link = &scheduler;
        makecontext(&contexts[t], run_thread, 0);
        done[t] = false;
    }
    while (!done[0])
        for (threadIdx.x = 0; threadIdx.x < blockDim.x; threadIdx.x++)
            if (!done[threadIdx.x]) swapcontext(&scheduler, &contexts[threadIdx.x]);
}

static void run_grid(unsigned grid, unsigned block, bool has_barriers) {
    gridDim.x = grid, blockDim.x = block;
    for (blockIdx.x = 0; blockIdx.x < grid; blockIdx.x++) {
        if (has_barriers && block > 1) run_block_in_turns();
        else for (threadIdx.x = 0; threadIdx.x < block; threadIdx.x++) kernel();
    }
}
"""
LAUNCHER = """
extern "C" void launch_{name}(unsigned grid, unsigned block, {parameters}) {{
    kernel = [&] {{ {name}({arguments}); }};
    run_grid(grid, block, {has_barriers:d});
}}
"""
TYPES = {"float": np.float32, "double": np.float64, "long": np.int64}
# Taking turns is slow, so a larger launch with barriers gets one thread in each block.
MOST_BLOCKS_IN_TURNS = 8


@functools.cache
def parameters(source):
    """Return each kernel's parameters as written."""
    found = re.findall(r"KERNEL (\w+)\(([^)]*)\)", source)
    return {name: [part.strip() for part in text.split(",")] for name, text in found}


@functools.cache
def build(source):
    if not shutil.which("g++"):
        pytest.skip("needs g++ to run the kernels on the CPU")
    code = PRELUDE + source
    for name, declared in parameters(source).items():
        code += LAUNCHER.format(
            name=name,
            parameters=", ".join(declared),
            arguments=", ".join(part.split()[-1] for part in declared),
            has_barriers="__syncthreads" in source,
        )
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        library = str(Path(folder, "kernels.so"))
        command = ["g++", "-O1", "-shared", "-fPIC", "-x", "c++", "-", "-o", library]
        subprocess.run(command, input=code.encode(), check=True)
        return ctypes.CDLL(library)


def cpu_kernel(source, name):
    types = TYPES | {"Real": TYPES[re.match(r"typedef (\w+) Real;", source)[1]]}

    def convert(value, parameter):
        """A GPU would take any bytes at all, so the types are checked here."""
        value = np.int64(value) if type(value) is int else value  # as CuPy does
        assert value.dtype == types[parameter.split()[-2].rstrip("*")], parameter
        assert isinstance(value, np.ndarray) == ("*" in parameter), parameter
        if "*" in parameter:
            assert value.flags.c_contiguous, parameter
            return ctypes.c_void_p(value.ctypes.data)
        return np.ctypeslib.as_ctypes_type(value.dtype)(value.item())

    def launch(grid, block, arguments):
        assert grid > 0 and 0 < block <= 1024
        if "__syncthreads" in source and grid > MOST_BLOCKS_IN_TURNS:
            block = 1
        pairs = zip(arguments, parameters(source)[name], strict=True)
        getattr(build(source), f"launch_{name}")(grid, block, *(convert(*pair) for pair in pairs))

    return launch
