"""memnet_gpu.py against memnet.py, on the simulator and on a GPU, and lesson 13's marking."""

import inspect
import json
import re
import sys
import warnings
from functools import partial

import numpy as np
import pytest

from lessons import l13_kernels, memnet, memnet_gpu, simulator
from lessons.grading.running.marking import RIGHT, WRONG
from lessons.kit import compiling, plots
from lessons.kit.cells import course
from lessons.kit.kernels import PLACES, using
from lessons.kit.player import play
from tests.lessons import solutions
from tests.lessons.conftest import compiled, marked, written
from tests.processes import ROOT, python

# They have repeated words and entities, padding, one window, and more windows than threads.
RECORDS = [
    ("[[fox]] ran ran\n\nan [[owl]] flew off\n\n[[fox]] hid", "@placeholder flew", "owl"),
    ("the [[hen]] sang", "the @placeholder ran", "hen"),
    ("[[bee]] hid [[owl]] ran\n\n[[ant]] dug\n\nno [[hen]] [[bee]] sat", "@placeholder", "ant"),
]
every_model = pytest.mark.parametrize("name", memnet.MODELS)
SOLVED = {name: getattr(solutions, name) for name in PLACES}


def record(passage, query, answer):
    return {"passage": passage, "query": query, "answer": [answer]}


@pytest.fixture(params=["simulator", pytest.param("gpu", marks=pytest.mark.gpu)])
def device(request):
    return memnet_gpu.gpu() if request.param == "gpu" else memnet_gpu.SIMULATOR


def start(name, records=RECORDS, d=3):
    """The arguments with which both files' `train` begin. No weight starts at zero."""
    questions = [memnet.parse(record(*parts)) for parts in records]
    examples, words, labels = memnet.encode_for(name, {"train": questions})
    rng = np.random.default_rng(0)
    shapes = memnet.weights_for(name, len(words), len(labels), d, rng)
    w = {key: rng.normal(0, 0.3, shapes[key].shape).astype(np.float32) for key in shapes}
    model = partial(memnet.network, head=memnet.MODELS[name].head, scale=3.0)
    return model, w, examples["train"], np.array([question["target"] for question in questions])


def train(name, device, epochs=1, **changes):
    arguments = *start(name, **changes), epochs, np.random.default_rng(0)
    return list(memnet_gpu.train(*arguments, device=device, scale=3.0))


@every_model
def test_the_kernels_train_as_the_one_file_does_in_two_launches_a_step(name, device):
    launched = []

    def launch(kernel, *arguments):
        launched.append(kernel.__name__)
        device.launch(kernel, *arguments)

    model, w, examples, answers = start(name)
    counting = device._replace(launch=launch)
    training = memnet_gpu.Training(counting, w, examples, answers, scale=3.0, batch_size=2)
    rng = np.random.default_rng(0)
    losses = [training.epoch(rng.permutation(3)) for _ in range(2)]

    expected = list(memnet.train(model, w, examples, answers, 2, np.random.default_rng(0), 2))
    assert losses == pytest.approx(expected, rel=1e-4)
    for key in w:
        np.testing.assert_allclose(device.to_host(training.w[key]), w[key], atol=1e-4, err_msg=key)
    assert launched == ["network", "adam_step"] * 4


@every_model
def test_the_kernels_gradients_match_finite_differences(name):
    model, w, examples, answers = start(name)
    training = memnet_gpu.Training(memnet_gpu.SIMULATOR, w, examples, answers, scale=3.0)
    training.add_gradients(np.arange(3))

    def with_the_kernels_gradients(w, batch):
        z, alpha, _ = model(w, batch)
        return z, alpha, lambda d_z: {key: training.g[key] for key in w}

    batch = memnet.make_batch(examples)
    errors = memnet.check_gradients(with_the_kernels_gradients, w, batch, answers)
    assert errors.keys() == w.keys() and max(errors.values()) < 1e-4


def changed(monkeypatch, function, old, new):
    """Put a copy of one of memnet_gpu.py's functions, with one change, in its place."""
    lines, first = inspect.getsourcelines(getattr(memnet_gpu, function))
    head, found, tail = "".join(lines).rpartition(old)
    assert found
    made = {}
    code = compile("\n" * (first - 1) + head + new + tail, memnet_gpu.__file__, "exec")
    exec(code, vars(memnet_gpu), made)
    monkeypatch.setattr(memnet_gpu, function, made[function])
    return range(first, first + len(lines))


@pytest.mark.parametrize(
    ("function", "old", "new"),
    [
        ("mean_of_bags", "jit.syncthreads()", "pass"),
        ("cosine", "jit.syncthreads()", "pass"),
        ("softmax", "jit.syncthreads()", "pass"),
        ("block_sum", "        jit.syncthreads()\n", "\n"),
        ("interactions", "jit.syncthreads()", "pass"),
        ("cosine_backward", "jit.syncthreads()", "pass"),
        ("mean_of_bags_backward", "jit.atomic_add(d_table, (word, k), ", "d_table[word, k] += ("),
        ("label_scores_backward", "jit.atomic_add(d_b, labels[c], ", "d_b[labels[c]] += ("),
        ("adam_step", "jit.blockIdx.x * jit.blockDim.x + ", ""),
    ],
)
def test_a_race_planted_in_the_network_is_named_at_its_line(function, old, new, monkeypatch):
    lines = changed(monkeypatch, function, old, new)
    with pytest.raises(simulator.KernelError, match="a race") as raised:
        train("attention-feat", memnet_gpu.SIMULATOR)
    named = re.findall(r"memnet_gpu\.py, line (\d+)", str(raised.value))
    assert len(named) == 2 and any(int(line) in lines for line in named)


@pytest.mark.parametrize(
    ("function", "old", "new", "what"),
    [
        ("softmax_backward", " - average", "", "in E$"),
        ("attention_feature_backward", "d_z[k]", "2 * d_z[k]", "in W_phi"),
        ("softmax_loss", "return ", "return 0.1 + ", "in the loss"),
    ],
)
def test_a_wrong_first_batch_stops_the_training(function, old, new, what, monkeypatch):
    changed(monkeypatch, function, old, new)
    with pytest.raises(RuntimeError, match=what):
        train("attention-feat", memnet_gpu.SIMULATOR)


def test_what_shared_memory_cannot_hold_is_refused():
    long = "[[fox]] ran\n\n" * (memnet_gpu.ROOM + 1), "@placeholder ran", "fox"
    with pytest.raises(RuntimeError, match="question 2 has 1,025 windows"):
        train("pointer", memnet_gpu.SIMULATOR, records=[RECORDS[0], long])
    with pytest.raises(RuntimeError, match="h has 4 · 257 numbers"):
        train("vanilla", memnet_gpu.SIMULATOR, d=257)


@pytest.fixture
def folder(tmp_path):
    for split in "train", "dev", "test":
        lines = [json.dumps(record(p, f"{q} {split}", a)) for p, q, a in RECORDS]
        (tmp_path / f"{split}.jsonl").write_text("\n".join(lines), encoding="utf-8")
    return tmp_path


@every_model
def test_the_program_prints_the_lines_of_the_one_file(name, device, folder, monkeypatch, capsys):
    monkeypatch.setattr(memnet_gpu, "gpu", lambda: device)
    monkeypatch.setattr(memnet, "DIM", 3)
    flags = "--model", name, "--scale", "2", "--epochs", "2", "--seed", "1"
    monkeypatch.setattr(sys, "argv", ["memnet.py", str(folder), *flags])
    memnet.main()
    expected = capsys.readouterr().out
    memnet.main(memnet_gpu.run)
    assert capsys.readouterr().out == expected and expected.count("epoch") == 2


def test_the_program_says_that_it_needs_a_gpu(folder):
    result = python(ROOT / "lessons" / "memnet_gpu.py", folder, CUDA_VISIBLE_DEVICES="")
    assert (result.returncode, result.stdout) == (1, b"")
    assert result.stderr.startswith(b"memnet_gpu.py: this needs CuPy and an NVIDIA GPU")
    assert b"Traceback" not in result.stderr


@pytest.mark.parametrize("yours", [{}, SOLVED], ids=["our functions", "the solutions"])
def test_the_kernels_compile_without_a_warning(yours):
    nvrtc = pytest.importorskip("cupy_backends.cuda.libs.nvrtc", reason="needs CuPy for NVRTC")
    from cuda.pathfinder import find_nvidia_header_directory
    from cupy._core import core
    from cupyx.jit import _compile, _cuda_typerules, _cuda_types

    cuda_headers = find_nvidia_header_directory("cudart")
    if not cuda_headers:
        pytest.skip("needs CUDA's headers: pip install nvidia-cuda-runtime nvidia-cuda-crt")
    options = ["--gpu-architecture=sm_75", "--device-as-default-execution-space"]
    options += [*core._get_cccl_include_options(), f"-I{core._get_header_dir_path()}"]
    options += [f"-I{cuda_headers}"]

    def cuda_type(value):
        if isinstance(value, np.ndarray):
            return _cuda_types.CArray(value.dtype, value.ndim, True, True)
        return _cuda_typerules.get_ctype_from_scalar("cuda", value)

    binaries = {}

    def build(kernel, blocks, threads, *arguments):
        function = memnet_gpu.compiled(kernel)._func
        types = tuple(map(cuda_type, arguments))
        attributes = ['extern "C"', "__global__"]
        result = _compile.transpile(function, attributes, "cuda", types, _cuda_types.void)
        source = "".join(f"#include <{header}>\n" for header in core._cupy_header_list)
        program = nvrtc.createProgram(source + result.code, "kernel.cu", [], [])
        try:
            nvrtc.compileProgram(program, [*result.options, *options])
        except nvrtc.NVRTCError:
            pytest.fail(nvrtc.getProgramLog(program))
        binaries[kernel.__name__] = nvrtc.getCUBIN(program)

    _, w, examples, answers = start("attention-feat")
    device = memnet_gpu.SIMULATOR._replace(launch=build)
    with using(yours), warnings.catch_warnings():
        warnings.simplefilter("error")
        memnet_gpu.Training(device, w, examples, answers).epoch(np.arange(3))
    assert len(binaries) == 2 and all(name.encode() in binaries[name] for name in binaries)


@pytest.mark.parametrize(
    ("name", "loop"),
    [
        ("block_means", "range(jit.threadIdx.x, M, jit.blockDim.x)"),
        ("block_scatter", "range(jit.threadIdx.x, d_table.shape[1], jit.blockDim.x)"),
        ("grid_adam", "range(start, len(w), jit.gridDim.x * jit.blockDim.x)"),
    ],
)
def test_one_thread_may_not_do_all_the_work(name, loop):
    end = loop.split(", ")[1]
    is_first = "jit.threadIdx.x == 0" + (" == jit.blockIdx.x" if name == "grid_adam" else "")
    mark = marked(name, written(name, loop, f"range({end} if {is_first} else 0)"))
    assert mark.status == WRONG and "right, but thread 0 of 4 writes most" in mark.message


def test_the_threads_of_the_softmax_must_work_together():
    alone = "for j in range(M):\n        total += np.exp(s[j] - largest)"
    old = "for thread in range(jit.blockDim.x):\n        total += sums[thread]"
    mark = marked("block_softmax", written("block_softmax", old, alone))
    assert mark.status == WRONG and "whole sum alone" in mark.message


def test_a_stride_that_leaves_cells_out_is_named():
    mark = marked("block_means", written("block_means", "jit.blockDim.x", "128"))
    assert "no thread writes means[1, 0]" in mark.message and "stride" in mark.hint


def test_the_softmax_must_have_room_for_a_whole_block():
    mark = marked("block_softmax", written("block_softmax", "128", "64"))
    assert mark.status == WRONG and "out of range: sums[64]" in mark.message


def test_a_scatter_that_is_safe_in_one_block_races_with_another():
    old = "jit.atomic_add(d_table, (word, k), "
    mark = marked("block_scatter", written("block_scatter", old, "d_table[word, k] += ("))
    assert mark.status == WRONG and "learner.py, line 11). No barrier can order" in mark.message


@pytest.mark.parametrize("name", PLACES)
def test_the_lessons_own_answers_are_right_when_a_learner_types_them(name):
    helpers = "bag_size", "argmax", "block_sum", PLACES[name]
    source = "Array, THREADS, BETA1, BETA2, ADAM_EPSILON = None, 128, 0.9, 0.999, 1e-8\n"
    source += "".join(inspect.getsource(getattr(memnet_gpu, helper)) for helper in helpers)
    assert marked(name, compiled(source)[PLACES[name]]).status == RIGHT


@pytest.mark.parametrize("backend", ["numpy", pytest.param("cupy", marks=pytest.mark.gpu)])
def test_the_lesson_trains_with_the_learners_kernels(backend, run_main, monkeypatch):
    monkeypatch.setattr(plots, "draw", lambda *args: None)
    monkeypatch.setattr(compiling, "right_answers", lambda lesson: SOLVED)
    flags = "--data", "toy-clinic:questions=8,candidates=4", "--epochs", 2, "--backend", backend
    status, out, err = run_main(partial(play, course()[13]), *flags)
    text = " ".join(out.split())
    assert status == 0, err
    assert "These kernels use your block_means, block_softmax, block_scatter, grid_adam" in text
    gaps = re.findall(r"differ by at most (\S+)\. ", text)
    assert len(gaps) == 2 and max(map(float, gaps)) < 1e-4
    assert ("the kernels, on the GPU" in text) == (backend == "cupy") != ("times nothing" in text)
    verdicts = re.findall(r"The simulator finds (an? \w+)", text)
    assert verdicts == ["an index", "a race", "a skipped", "a race"]
    assert len(set(re.search(r"operations in a step((?: \d+){4})", text)[1].split())) == 1


@pytest.mark.gpu
def test_what_cupy_cannot_compile_gets_a_message(capsys):
    tiny = [memnet.parse(record) for record in l13_kernels.TINY]
    with using({"block_means": written("block_means", "total = 0.0", "total = 0")}):
        l13_kernels.both_losses(tiny, 2, 1, memnet_gpu.gpu())
    assert "did not run" in capsys.readouterr().out


def test_the_learners_functions_do_take_the_place_of_ours():
    tiny = [memnet.parse(record) for record in l13_kernels.TINY]
    with using({"grid_adam": lambda g, w, m, v, t, lr: None}):
        plain, ours = l13_kernels.both_losses(tiny, 2, 2, memnet_gpu.SIMULATOR).values()
    assert ours[0] == ours[1] and plain[1] < plain[0]
