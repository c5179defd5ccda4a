"""Writes the files that test_mutations.py damages: `python -m importer.write_specimens`, from test/python.

They are kept in the repository because TensorFlow never writes the same bytes twice, and a seed would mean nothing.
"""

import contextlib
from pathlib import Path

import tensorflow as tf
from importer.graphs import old_graph, reference_variable, save_checkpoint, session, v1


def write(folder):
    with old_graph(), session() as live:
        x, v = v1.placeholder(tf.float32, [2], "x"), reference_variable([1.0, 2.0], "v")
        w = v1.get_variable("w", [4], initializer=v1.ones_initializer(), partitioner=v1.fixed_size_partitioner(2))
        text = reference_variable(["a", "bc"], "text")

        def step(i, s):
            return i + 1, v1.cond(i < 1, lambda: v1.assign_add(v, s) + 1, lambda: s * x)

        tf.identity_n([v1.while_loop(lambda i, _: i < 3, step, [0, x])[1], tf.identity(w), text], "y")
        live.run(v1.global_variables_initializer())
        save_checkpoint(folder, live)
        v1.train.Saver(write_version=1).save(live, str(folder / "old"), write_meta_graph=False)
    module = tf.Module()
    module.v, module.table = tf.Variable(2), tf.lookup.experimental.MutableHashTable(tf.int32, tf.int32, 0)
    (folder / "asset.txt").write_text("a")
    module.asset = tf.saved_model.Asset(str(folder / "asset.txt"))

    @tf.function(input_signature=[tf.TensorSpec([], tf.int32)], autograph=False)
    def serve(n):
        (total,) = tf.while_loop(lambda s: s < n, lambda s: (tf.cond(s < 2, lambda: s + module.v, lambda: s * 2),), [0])
        return module.table.lookup(total), tf.identity(module.asset)

    tf.saved_model.save(module, str(folder / "saved"), serve)
    for name in ("asset.txt", "checkpoint", "saved/fingerprint.pb"):
        (folder / name).unlink()


if __name__ == "__main__":
    with contextlib.chdir(Path(__file__).with_name("specimens")):
        write(Path())
