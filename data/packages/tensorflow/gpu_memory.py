"""How much GPU memory TensorFlow has taken, for src/verify/script_watcher.py."""

import sys

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

MODULE = "tensorflow"


def earlier_allocations(tf):
    # type: (Any) -> int
    """Before 2.5 it tells no peak. But it numbers its allocations, and a trace shows the next."""
    v1 = getattr(getattr(tf, "compat", None), "v1", tf)
    config = v1.ConfigProto()
    config.gpu_options.allow_growth = True
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = v1.OptimizerOptions.L0
    record, constants = v1.RunMetadata(), []
    with tf.Graph().as_default(), v1.Session(config=config) as session:
        for device in session.list_devices():
            if device.device_type == "GPU":
                with tf.device(device.name):
                    constants.append(tf.constant(1.0))
        options = v1.RunOptions(trace_level=v1.RunOptions.SOFTWARE_TRACE)
        session.run(constants, options=options, run_metadata=record)
    nodes = [node for device in record.step_stats.dev_stats for node in device.node_stats]
    made = [it.tensor_description.allocation_description for node in nodes for it in node.output]
    return sum(it.allocation_id - 1 for it in made if it.allocator_name.startswith("GPU"))


def peak(tf, ending):
    # type: (Any, bool) -> int | None
    if not tf.test.is_built_with_cuda():
        return None
    if [int(it) for it in tf.__version__.split(".")[:2]] < [2, 5]:
        return earlier_allocations(tf) if ending else 0
    eager = sys.modules["tensorflow.python.eager.context"]._context
    if not ending and not getattr(eager, "_initialized", False):
        return 0
    names = [it.name for it in tf.config.list_logical_devices("GPU")]
    return sum(tf.config.experimental.get_memory_info(it)["peak"] for it in names)
