"""The GPU's side of `verify` and `setup`, with real frameworks under the dry GPU."""

import pytest
from dry_gpu import (
    COMMON,
    GREEDY,
    RIGHT_NUMBERS,
    assert_only_the_numbers_are_wrong,
    dry_run,
    dry_verify,
    unreached,
)
from refereeing import RTX_3090, micromamba, path_with, set_up, work_folder
from support import TOOLS, causes, compile_library

V100 = {"STANDIN_GPUS": "Tesla V100-SXM2-16GB|7.0|80|16384"}
H100 = {"STANDIN_GPUS": "NVIDIA H100 80GB HBM3|9.0|132|81559"}
# The raw operation, which builds for cuDNN 9 refuse.
LSTM_WITHOUT_LENGTHS = """
def layer(units, **_):
    def call(steps):
        state, weights = it.zeros_like(steps[:1]), it.zeros([8 * units * (units + 1)])
        with device("/GPU:0"):
            return it.raw_ops.CudnnRNN(input=steps, input_h=state, input_c=state, params=weights)[1]
    return call
it.keras.layers.LSTM = layer
"""
# Only a saved model heeds allow_build_at_runtime.
AS_SAVED = """
import os
def convert(self, plain=Converter.convert, folder=os.environ["PYTHONPATH"] + "/model"):
    plain(self)
    self.save(folder)
    self.model = it.saved_model.load(folder)
    return self.model.signatures["serving_default"]
Converter.convert = convert
"""


def converter_with(version, argument):
    return f"""
from tensorflow.python.compiler.tensorrt.trt_convert import TrtGraphConverter{version} as Converter
real = Converter.__init__
Converter.__init__ = lambda self, **named: real(self, {argument}, **named)
"""


def set_up_dry(folder, **settings):
    """The README's first command."""
    path = path_with(folder, TOOLS / "uv")
    return dry_run("setup", "tensorflow", "--yes", cwd=folder, PATH=path, **settings)


@pytest.fixture(scope="module")
def first_folder():
    with work_folder() as folder:
        yield folder


@pytest.fixture(scope="module")
def first_run(first_folder):
    return set_up_dry(first_folder, **RTX_3090, **GREEDY)


@pytest.fixture(scope="module")
def right_run(first_folder, first_run):
    return set_up_dry(first_folder, change=RIGHT_NUMBERS, **RTX_3090)


@pytest.fixture(scope="module")
def refused_run(first_folder, first_run):
    return set_up_dry(first_folder, change=RIGHT_NUMBERS + LSTM_WITHOUT_LENGTHS, **RTX_3090)


@pytest.fixture(scope="module")
def mishaps(current_environment, tmp_path_factory):
    """No GPU is listed; and a run in which what can go wrong beside the GPU does."""
    cache = tmp_path_factory.mktemp("cache")
    (cache / "evicted").symlink_to("gone")
    change = """
del it.keras.layers.LSTM
exp, device = it.exp, it.device
it.exp = lambda x: exp(x)[None]
it.device = lambda name: device("/GPU:0") if "GPU" in name else 1 / 0
"""
    unlisted = "it.config.experimental.list_physical_devices = lambda kind: []"
    pascal = {"STANDIN_GPUS": "GeForce GTX 1080|6.1|20|8192"}
    return [
        dry_verify(current_environment, change=unlisted),
        dry_verify(current_environment, change=change, CUDA_CACHE_PATH=cache, **pascal),
    ]


def test_setup_runs_to_its_end_and_only_the_numbers_are_wrong(first_run):
    assert (first_run.answer["status"], first_run.answer["exit"]) == ("installed", 1)
    assert (first_run.answer["check"]["verdict"], causes(first_run.answer["check"])) == (
        "ready",
        [],
    )
    assert_only_the_numbers_are_wrong(first_run, "xla")
    assert {"cudnnRNNForward", "cudnnBackendExecute"} <= first_run.calls


def test_right_numbers_take_setup_to_verified(right_run):
    answer = right_run.answer
    assert (answer["exit"], answer["verify"]["passed"], answer["verify"]["findings"]) == (
        0,
        True,
        [],
    )
    assert answer["message"].startswith("The environment is verified on the GPU.")
    assert {name for name, it in right_run.checks.items() if it["passed"]} == COMMON | {"xla"}


def test_a_refused_argument_is_no_verdict_on_the_gpu(refused_run):
    assert (refused_run.troubles(), refused_run.answer["exit"]) == ({"rnn": "unsure"}, 3)
    assert causes(refused_run.verification, "error") == []
    detail = refused_run.checks["rnn"]["detail"]
    assert detail.startswith("InternalError: Failed to call DoRnnForward")
    assert detail.endswith("(it logged: Sequence lengths for RNN are required from CUDNN 9.0+)")


def test_mishaps_beside_the_gpu(mishaps):
    unlisted, other = mishaps
    assert (unlisted.troubles(), unlisted.answer["exit"]) == ({"start": "error"}, 1)
    assert other.troubles() == {}
    assert [it["name"] for it in other.answer["skipped"]] == ["matmul-float16", "rnn"]
    assert "shape" in other.checks["elementwise"]["detail"]
    assert "speedup" not in other.checks["matmul"]


def test_setup_leaves_no_generated_kernel_to_compile(first_folder, first_run, tmp_path):
    def compiled_late(run):
        return sum(it.get("cache_growth_bytes", 0) for it in run.checks.values())

    (cold := tmp_path / "cold").mkdir()
    python = first_run.answer["check"]["python"]["path"]
    assert compiled_late(dry_run("verify", "--python", python, CUDA_CACHE_PATH=cold, **H100)) > 0
    run = set_up_dry(first_folder, CUDA_CACHE_PATH=tmp_path, **H100)
    assert (run.troubles(), compiled_late(run)) == ({}, 0)
    assert run.checks["jit-cache"]["modules_compiled"] > 1000


def test_a_cache_that_cannot_be_filled_fails_nothing(first_folder, first_run):
    run = set_up_dry(first_folder, change=RIGHT_NUMBERS, STANDIN_FAIL="cuModuleUnload=2", **H100)
    assert [it["name"] for it in run.verification["skipped"]] == ["jit-cache"]
    assert (run.verification["passed"], run.answer["exit"]) == (True, 0)


def test_the_current_tensorflow_runs_all_that_is_meant_for_it(
    first_run, right_run, refused_run, mishaps
):
    runs = [first_run, right_run, refused_run, *mishaps]
    assert unreached("reference.py", *runs) == []
    assert unreached("harness.py", *runs) == [
        "matrix, sides = random((256, 256), (256, 16))",  # solve and fft are the others'
        "return self.compare(graph, random((256, 1024)), lambda a: [np.fft.fft(a).real], graph)",
    ]
    assert unreached("packages/tensorflow/workload.py", *runs) == [
        "with tf.Graph().as_default(), tf.device(device):",  # for TensorFlow 1
        'compile_and_run = offered(tf, "xla.experimental.compile")',
        'trt = __import__("tensorflow.python.compiler.tensorrt.trt_convert", fromlist=["*"])',
        'offered(tf, "xla")  # the converter is as old',
    ]


@pytest.fixture(scope="module")
def cudnn_8_runs():
    """TensorRT's own builder needs a real driver, so the converter is told to build no engine."""
    argv = ["tensorflow==2.14", "--with", "tensorrt", "--gpu", "RTX 3090"]
    with work_folder() as folder:
        environment = set_up(folder, RTX_3090, [TOOLS / "uv", micromamba()], *argv)
        environment.settings = GREEDY | {
            "change": converter_with("V2", "allow_build_at_runtime=False") + AS_SAVED
        }
        return [
            dry_verify(environment, TF_TRT_ALLOW_ENGINE_NATIVE_SEGMENT_EXECUTION=1),
            dry_verify(environment),
        ]


@pytest.fixture(scope="module")
def version_1_runs(tmp_path_factory):
    """No registry has TensorRT 5. Its stand-in gives a version, and is asked for no engine."""
    tensorrt = tmp_path_factory.mktemp("tensorrt")
    source = "int getInferLibVersion() { return 5105; } int initLibNvInferPlugins() { return 1; }"
    for name in ("libnvinfer.so.5", "libnvinfer_plugin.so.5"):
        compile_library(tensorrt / name, source)
    no_engines = converter_with("", "minimum_segment_size=99")
    with work_folder() as folder:
        environment = set_up(folder, V100, [micromamba()], "tensorflow==1.15", "--gpu", "V100")
        plain = dry_verify(environment, **GREEDY)
        environment.put_first_on_library_path(tensorrt)
        return [plain, dry_verify(environment, change=no_engines)]


@pytest.mark.full
def test_tensorflow_on_cudnn_8(cudnn_8_runs):
    without_engine_allowed, by_default = cudnn_8_runs
    assert_only_the_numbers_are_wrong(without_engine_allowed, "xla", "tensorrt")
    assert "cudnnRNNForwardTraining" in by_default.calls
    assert list(by_default.troubles()) == ["tensorrt"]


@pytest.mark.full
def test_tensorflow_1(version_1_runs):
    plain, with_tensorrt = version_1_runs
    assert_only_the_numbers_are_wrong(plain, "xla")
    assert {"cudnnRNNForwardTraining", "cudnnConvolutionForward"} <= plain.calls
    assert with_tensorrt.checks["tensorrt"]["detail"] == "the conversion made no TensorRT engine"


@pytest.mark.full
def test_every_line_for_tensorflow_runs(first_run, mishaps, cudnn_8_runs, version_1_runs):
    runs = [first_run, *mishaps, *cudnn_8_runs, *version_1_runs]
    assert unreached("packages/tensorflow/workload.py", *runs) == []
