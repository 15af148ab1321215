"""TensorFlow's side of each check in src/verify/harness.py, for Python 2.7 or later."""

import os
import shutil
import tempfile

from harness import Harness, np, offered, random, run
from reference import UNITS, Rounding, descend, judge, tolerance

MYPY = False
if MYPY:
    from typing import Any, Callable, Tuple  # noqa: F401

    from harness import Graph  # noqa: F401
    from reference import Arrays, Verdict  # noqa: F401

# It puts where an operation was defined before, and after, what went wrong with it.
CLUTTER = [
    r"^(Graph execution error:|Detected at node .*|Node: .*)$",
    r"\n(Original stack trace|Caused by op|Errors may have originated)[\s\S]*",
]

tf = None  # type: Any


def is_tf2():
    # type: () -> bool
    return not tf.__version__.startswith("1.")


def prepare(graph, inputs, on_gpu):
    # type: (Graph, Arrays, bool) -> Callable[[], Arrays]
    """The inputs are variables or arguments, since constants would be folded on the CPU."""
    device = "/GPU:0" if on_gpu else "/CPU:0"
    if is_tf2():

        def pinned(*tensors):
            # type: (*Any) -> Arrays
            with tf.device(device):
                return graph(*tensors)

        function = tf.function(pinned, autograph=False)
        with tf.device(device):
            tensors = [tf.identity(array) for array in inputs]

        def call():
            # type: () -> Arrays
            with tf.device(device):
                return [tensor.numpy() for tensor in function(*tensors)]

        return call
    with tf.Graph().as_default(), tf.device(device):
        holders = [tf.placeholder(array.dtype, array.shape) for array in inputs]
        variables = [tf.Variable(holder) for holder in holders]
        outputs = graph(*[tf.identity(variable) for variable in variables])
        config = tf.ConfigProto(allow_soft_placement=False)
        config.gpu_options.allow_growth = True
        session = tf.Session(config=config)
        session.run(tf.global_variables_initializer(), dict(zip(holders, inputs)))
    return lambda: list(session.run(outputs))


def start():
    # type: () -> Verdict
    global tf
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "0"  # its log explains a failure
    os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] = "true"  # others may be using the GPU
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.pop("TF_ENABLE_AUTO_MIXED_PRECISION", None)  # the tolerances are for float32
    # Otherwise TensorFlow quietly does the work of an engine that TensorRT cannot build.
    os.environ.setdefault("TF_TRT_ALLOW_ENGINE_NATIVE_SEGMENT_EXECUTION", "0")
    tf = __import__("tensorflow")
    if is_tf2():
        tf.config.set_soft_device_placement(False)
        if harness.on_gpu and not tf.config.experimental.list_physical_devices("GPU"):
            return {"end": "error", "detail": "TensorFlow lists no GPU"}
    return harness.start()


def product(a, b):
    # type: (Any, Any) -> Arrays
    return [tf.matmul(a, b)]


def convolve(images, filters):
    # type: (Any, Any) -> Arrays
    return [tf.nn.conv2d(images, filters, [1, 1, 1, 1], "VALID")]


def convolution_slopes(images, filters, upstream):
    # type: (Any, Any, Any) -> Arrays
    return list(tf.gradients(convolve(images, filters), [images, filters], [upstream]))


def recurrent_layer(kernel, recurrent, on_gpu):
    # type: (Any, Any, bool) -> Graph
    """On a GPU it is cuDNN's, which Keras would also choose for the CPU of such a machine."""
    constant = offered(tf, "keras.initializers.Constant")
    weights = {
        "kernel_initializer": constant(kernel),
        "recurrent_initializer": constant(recurrent),
        "unit_forget_bias": False,
    }
    made = []  # type: Arrays

    def make():
        # type: () -> Any
        if on_gpu:
            name = "keras.layers.LSTM" if is_tf2() else "keras.layers.CuDNNLSTM"
            return offered(tf, name)(UNITS, **weights)
        cell = offered(tf, "keras.layers.LSTMCell")
        return tf.keras.layers.RNN(
            cell(UNITS, recurrent_activation="sigmoid", **weights), unroll=True
        )

    def graph(sequences):
        # type: (Any) -> Arrays
        """TensorFlow 1 ties a layer to the graph that it is made in, and 2 traces this twice."""
        if not made:
            made.append(make())
        return [made[0](sequences)]

    return graph


def xla():
    # type: () -> Verdict
    def plain(a, b):
        # type: (Any, Any) -> Arrays
        return [tf.sin(a) * tf.exp(b) + a]  # on a GPU these need libdevice

    release = tuple(int(part) for part in tf.__version__.split(".")[:2])
    if release >= (2, 1):
        flag = "jit_compile" if release >= (2, 5) else "experimental_compile"
        graph = tf.function(plain, autograph=False, **{flag: True})
    else:
        compile_and_run = offered(tf, "xla.experimental.compile")

        def graph(a, b):
            # type: (Any, Any) -> Arrays
            return list(compile_and_run(plain, [a, b]))

    inputs = random((1 << 20,), (1 << 20,))
    return harness.compare(graph, inputs, lambda a, b: [np.sin(a) * np.exp(b) + a], plain)


def train(data, goal, *weights):
    # type: (Any, Any, *Any) -> Arrays
    def slopes(now):
        # type: (Arrays) -> Arrays
        guess = tf.matmul(tf.tanh(tf.matmul(data, now[0])), now[1])
        return list(tf.gradients(tf.reduce_mean(tf.square(guess - goal)), now))

    return descend(slopes, list(weights))


def convert_with_tensorrt(model, data, folder):
    # type: (Callable[[Any], Any], Any, str) -> Tuple[Any, Any]
    """The converted graph, and its result."""
    trt = __import__("tensorflow.python.compiler.tensorrt.trt_convert", fromlist=["*"])
    if is_tf2():
        module = tf.Module()
        module.call = tf.function(model, input_signature=[tf.TensorSpec(data.shape)])
        tf.saved_model.save(module, folder, module.call)
        converter = trt.TrtGraphConverterV2(input_saved_model_dir=folder)
        function = converter.convert()
        result = tf.nest.flatten(function(tf.constant(data)))[0].numpy()
        return function.graph.as_graph_def(), result
    with tf.Graph().as_default() as plain:
        tf.identity(model(tf.placeholder("float32", data.shape, "data")), "result")
    converted = trt.TrtGraphConverter(
        input_graph_def=plain.as_graph_def(), nodes_blacklist=["result"], max_batch_size=len(data)
    ).convert()
    with tf.Graph().as_default(), tf.Session() as session:
        tf.import_graph_def(converted, name="")
        return converted, session.run("result:0", {"data:0": data})


def tensorrt():
    # type: () -> Verdict
    offered(tf, "xla")  # the converter is as old
    data, first, second = random((8, 64), (64, 64), (64, 64))
    folder = tempfile.mkdtemp()
    try:
        graph, result = convert_with_tensorrt(
            lambda x: tf.nn.relu(tf.matmul(tf.nn.relu(tf.matmul(x, first)), second)), data, folder
        )
    finally:
        shutil.rmtree(folder)
    if "TRTEngineOp" not in str(graph):
        return {"end": "unsure", "detail": "the conversion made no TensorRT engine"}
    expected = np.maximum(np.maximum(data.astype("float64").dot(first), 0).dot(second), 0)
    return judge([result], [expected], tolerance(Rounding(2, 2), harness.has_tf32))


harness = Harness(prepare)
run(
    [
        ("start", start),
        (
            "elementwise",
            lambda: harness.elementwise(lambda a, b: [tf.tanh(a * b) + tf.exp(-tf.abs(a))]),
        ),
        ("matmul", lambda: harness.matmul(product)),
        ("matmul-float16", lambda: harness.matmul_float16(product, tf.reduce_max)),
        ("convolution", lambda: harness.convolution(convolve)),
        ("convolution-backward", lambda: harness.convolution_backward(convolution_slopes)),
        ("rnn", lambda: harness.rnn(recurrent_layer)),
        ("xla", xla),
        ("training", lambda: harness.training(train)),
    ]
    + ([("tensorrt", tensorrt)] if "tensorrt" in harness.extras else []),
    CLUTTER,
)
