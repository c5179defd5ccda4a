"""Times inputs whose intermediate shapes depend on their data: `python -m benchmarks.ragged`.

Each engine sees 20 inputs to warm up, and is then timed once on 100 that it has not seen, compiles included.
"""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

os.environ |= {"TF_CPP_MIN_LOG_LEVEL": "3", "TFGRAPH_CACHE_DIR": ""}

import keras
import numpy as np
import tensorflow as tf

import tfgraph as tg
from benchmarks.timing import format_seconds

WARM_UP, TIMED = 20, 100
RANDOM = np.random.default_rng(0)
Workload = tuple[Callable[..., Any], tf.TensorSpec, list[Any], list[Any]]


def detection() -> Workload:
    """A convolutional detector, then a threshold, non-max suppression and a gather."""
    layers = [keras.layers.Conv2D(width, 3, 2, "same", activation="relu") for width in (16, 32, 64)]
    network = keras.Sequential([keras.Input((160, 160, 3)), *layers, keras.layers.Conv2D(5, 1)])

    def detect(image: tf.Tensor) -> tf.Tensor:
        cells = tf.reshape(network(image), [-1, 5])
        cells = tf.boolean_mask(cells, cells[:, 0] > tf.reduce_mean(cells[:, 0]))
        boxes = tf.concat([cells[:, 1:3] * 9, cells[:, 1:3] * 9 + tf.exp(cells[:, 3:])], 1)
        return tf.gather(boxes, tf.image.non_max_suppression(boxes, tf.sigmoid(cells[:, 0]), 100, 0.3))

    images = list(RANDOM.normal(size=(WARM_UP + TIMED, 1, 160, 160, 3)).astype(np.float32))
    return detect, tf.TensorSpec([1, 160, 160, 3], name="x"), [weight.value for weight in network.weights], images


def text() -> Workload:
    """Sentences of any length, split, hashed, embedded, averaged and classified."""
    table, head = tf.Variable(RANDOM.normal(size=(5000, 64)), dtype="float64"), tf.Variable(RANDOM.normal(size=(64, 8)))

    def classify(sentences: tf.Tensor) -> tf.Tensor:
        words = tf.strings.split(tf.strings.lower(sentences))
        ids = tf.strings.to_hash_bucket_fast(words.values, 5000)
        return tf.nn.softmax(tf.math.segment_mean(tf.gather(table, ids), words.value_rowids()) @ head)

    def sentence() -> bytes:
        return " ".join(f"Word{n}" for n in RANDOM.integers(0, 9999, RANDOM.integers(1, 60))).encode()

    batches = [np.array([sentence() for _ in range(8)], object) for _ in range(WARM_UP + TIMED)]
    return classify, tf.TensorSpec([8], tf.string, "x"), [table, head], batches


def timed(call: Callable[[Any], Any], inputs: list[Any]) -> tuple[float, list[Any]]:
    start = time.perf_counter()
    results = [np.asarray(call(x)["output_0"]) for x in inputs]
    return time.perf_counter() - start, results


def rows(folder: Path) -> Iterator[str]:
    for build in (detection, text):
        function, spec, weights, inputs = build()
        module = tf.Module()
        module.weights = weights
        tf.saved_model.save(module, folder / build.__name__, tf.function(function, input_signature=[spec]))
        ours, theirs = tg.load(folder / build.__name__), tf.saved_model.load(folder / build.__name__)

        def tensorflow(x: Any, signature: Any = theirs.signatures["serving_default"]) -> Any:
            return signature(x=x)

        for call in (ours, tensorflow):
            timed(call, inputs[:WARM_UP])
        with tg.profile() as counts:
            (mine, got), (peer, expected) = (timed(call, inputs[WARM_UP:]) for call in (ours, tensorflow))
        for a, b in zip(got, expected):
            np.testing.assert_allclose(a, b, rtol=1e-3, atol=1e-3)
        times = f"{format_seconds(mine)} | {format_seconds(peer)}"
        yield f"| {build.__name__} | {times} | {mine / peer:.2f} | {counts.compiles} |"


def main() -> None:
    keras.utils.set_random_seed(0)
    print("| 100 inputs | tfgraph | TensorFlow | ratio | compiles |\n| --- | ---: | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder:
        print(*rows(Path(folder)), sep="\n")


if __name__ == "__main__":
    main()
