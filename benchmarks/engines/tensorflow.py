"""TensorFlow, with its defaults: a signature for a TensorFlow 2 model, a session for an older one."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import tensorflow as tf
from google.protobuf import text_format

from benchmarks.engines import Runner
from benchmarks.workloads import Arrays, Workload

v1 = tf.compat.v1


def load(workload: Workload) -> Runner:
    if serve := _signature(workload):
        return runner(workload, serve)
    session, inputs, outputs = _open_session(workload)
    call = session.make_callable(outputs, inputs)
    return lambda feeds: dict(zip(workload.outputs, call(*feeds.values()), strict=True))


def runner(workload: Workload, function: Callable[..., Any]) -> Runner:
    def run(feeds: Arrays) -> Arrays:
        results = function(*map(tf.constant, feeds.values()))
        return {name: result.numpy() for name, result in zip(workload.outputs, results, strict=True)}

    return run


def as_function(workload: Workload) -> Callable[..., Any]:
    """Returns the model as a traceable function from its inputs to the list of its outputs."""
    if serve := _signature(workload):
        return serve
    session, inputs, outputs = _open_session(workload)
    nodes = [name.partition(":")[0] for name in inputs + outputs]
    frozen = v1.graph_util.convert_variables_to_constants(session, session.graph_def, nodes)
    return lambda *values: tf.import_graph_def(frozen, dict(zip(inputs, values, strict=True)), outputs)


def _signature(workload: Workload) -> Callable[..., Any] | None:
    """Loads a TensorFlow 2 model, or returns None for one that needs a session."""
    if not workload.is_tf2:
        return None
    try:
        model = tf.saved_model.load(str(workload.model), tags=workload.tags)
    except AttributeError:
        # TensorFlow can no longer restore a Keras 2 optimizer's slots, though a session still reads the model.
        return None

    def serve(*inputs: tf.Tensor) -> list[tf.Tensor]:
        results = model.signatures[workload.signature](**dict(zip(workload.inputs, inputs, strict=True)))
        return [results[name] for name in workload.outputs]

    return serve


def _open_session(workload: Workload) -> tuple[Any, list[str], list[str]]:
    """Returns a session that holds the model, and the names of the tensors to feed and to fetch."""
    path = workload.model
    session = v1.Session(graph=tf.Graph(), config=v1.ConfigProto(allow_soft_placement=True))
    with session.graph.as_default():
        if path.is_dir():
            meta_graph = v1.saved_model.load(session, workload.tags, str(path), clear_devices=True)
            if workload.signature:
                signature = meta_graph.signature_def[workload.signature]
                inputs = [signature.inputs[key].name for key in workload.inputs]
                return session, inputs, [signature.outputs[key].name for key in workload.outputs]
        elif path.suffix == ".meta":
            saver = v1.train.import_meta_graph(_read_meta_graph(path), clear_devices=True)
            saver.restore(session, str(path.with_suffix("")))
        else:
            tf.import_graph_def(_read_graph_def(path), name="")
    return session, workload.inputs, workload.outputs


def _read_meta_graph(path: Path) -> Any:
    meta_graph = v1.MetaGraphDef.FromString(path.read_bytes())
    # Old files record shapes that today's TensorFlow infers otherwise, and then refuses.
    for node in meta_graph.graph_def.node:
        node.attr.pop("_output_shapes", None)
    return meta_graph


def _read_graph_def(path: Path) -> Any:
    if path.suffix == ".pbtxt":
        return text_format.Parse(path.read_text(), v1.GraphDef())
    return v1.GraphDef.FromString(path.read_bytes())
