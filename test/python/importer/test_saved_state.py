"""SavedModels and checkpoints: signatures, variables, tables, assets and initialisers."""

import shutil

import cramjam
import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import text_format
from importer.graphs import (
    assert_affine,
    compare,
    reference_variable,
    save_affine,
    save_affine_checkpoint,
    save_checkpoint,
    session,
    v1,
    write,
)
from oracle import FLOATS, INTEGERS, assert_close, sample
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

import tfgraph as tg
from tfgraph.crc import checksum
from tfgraph.importer import Kind, import_model, list_signatures, open_model
from tfgraph.importer.checkpoint import open_checkpoint
from tfgraph.importer.values import varints

predict = v1.saved_model.predict_signature_def


def edit_saved_model(folder, change):
    message = SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    change(message)
    write(folder, message, "saved_model.pb")


def as_text(folder):
    path = folder / "saved_model.pb"
    write(folder, text_format.MessageToString(SavedModel.FromString(path.read_bytes())), "saved_model.pbtxt")
    path.unlink()
    return folder


def test_variables_are_globals_under_their_checkpoint_names(tmp_path):
    program = import_model(save_affine(tmp_path))
    assert program.globals == {"scale/.ATTRIBUTES/VARIABLE_VALUE": 2, "shift/.ATTRIBUTES/VARIABLE_VALUE": 1}
    assert_affine(tmp_path)
    assert_affine(as_text(tmp_path))


def test_signatures_can_be_listed(tmp_path):
    model = open_model(save_affine(tmp_path))
    ((tags, name, inputs, outputs),) = list_signatures(model)
    assert (model.kind, tags, name, list(outputs)) == (Kind.SAVED_MODEL, ("serve",), "serving_default", ["y"])
    assert (inputs["x"].tensor, inputs["x"].type.shape) == ("serving_default_x:0", (None,))


def test_a_module_without_signatures_says_so(tmp_path):
    module = tf.Module()
    module.v = tf.Variable(1.0)
    tf.saved_model.save(module, str(tmp_path))
    with pytest.raises(tg.Error, match="no signatures"):
        tg.load(tmp_path)


def test_a_sparse_input_is_its_three_parts(tmp_path):
    with tf.Graph().as_default(), session() as live:
        x = v1.sparse_placeholder(tf.float32)
        v1.saved_model.simple_save(live, str(tmp_path / "model"), {"x": x}, {"y": tf.sparse.to_dense(x)})
    y = tg.load(tmp_path / "model")({"x/indices": [[1]], "x/values": [5], "x/dense_shape": [3]})["y"]
    assert y.numpy().tolist() == [0, 5, 0]


def test_effects_in_functions_keep_their_order(tmp_path):
    module = tf.Module()
    module.v = tf.Variable(1.0)

    @tf.function(input_signature=[tf.TensorSpec([], tf.float32, "x")])
    def step(x):
        before = module.v + 0
        module.v.assign(before * x)
        after = module.v + 0
        module.v.assign_add(1.0)
        return {"before": before, "after": after}

    tf.saved_model.save(module, str(tmp_path), signatures=step)
    model = tg.load(tmp_path)
    for x in (2.0, 3.0):
        assert {k: v.item() for k, v in model(x).items()} == {k: v.numpy() for k, v in step(x).items()}


@pytest.fixture
def two_graphs(tmp_path):
    builder = v1.saved_model.Builder(str(tmp_path / "model"))
    for tags, sign in ((["train", "gpu"], -1.0), (["serve"], 1.0)):
        with tf.Graph().as_default(), session() as live:
            x, w = v1.placeholder(tf.float32, [], "x"), reference_variable(3.0, "w")
            live.run(w.initializer)
            signatures = {
                "times": predict({"in": x}, {"out": sign * x * w}),
                "plus": predict({"in": x}, {"out": x + w}),
            }
            if sign < 0:
                builder.add_meta_graph_and_variables(live, tags, signatures)
            else:
                builder.add_meta_graph(tags, signatures)
    builder.save()
    return tmp_path / "model"


def test_tags_and_signatures_choose_the_entry(two_graphs):
    assert tg.load(two_graphs, "times")(2)["out"].item() == 6
    assert tg.load(two_graphs, "plus")(2)["out"].item() == 5
    assert tg.load(two_graphs, "times", "gpu,train")(2)["out"].item() == -6
    assert tg.load(two_graphs, "times", outputs=["out", "w"])({"in": 2})["w"].item() == 3
    with pytest.raises(tg.Error, match="several signatures; choose one of: plus, times"):
        tg.load(two_graphs)
    with pytest.raises(tg.Error, match="its tags are: train,gpu; serve"):
        tg.load(two_graphs, tags=["eval"])


def save_with_vocabulary(folder):
    """TensorFlow 1: a table from an asset, a local variable, and a table whose initialiser cannot run."""
    words = write(folder, "a\nb\nc\n", "words.txt")
    with tf.Graph().as_default(), session() as live:
        x = v1.placeholder(tf.string, [None], "x")
        table = v1.lookup.StaticHashTable(tf.lookup.TextFileInitializer(str(words), tf.string, -2, tf.int64, -1), -1)
        keys = v1.py_func(lambda: np.int64([1]), [], tf.int64)
        v1.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, keys), -1)
        offset = v1.Variable(np.int64(10), collections=[v1.GraphKeys.LOCAL_VARIABLES], use_resource=False)
        builder = v1.saved_model.Builder(str(folder / "model"))
        builder.add_meta_graph_and_variables(
            live,
            ["serve"],
            {"ids": predict({"x": x}, {"y": table.lookup(x) + offset})},
            v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS),
            main_op=tf.group(v1.tables_initializer(), offset.initializer),
        )
        builder.save()
    words.unlink()
    return folder / "model"


def test_main_op_is_pruned_and_reads_assets(tmp_path):
    folder = save_with_vocabulary(tmp_path)
    assert tg.load(folder)(["c", "z"])["y"].numpy().tolist() == [12, 9]
    program = import_model(as_text(folder))
    assert program.assets == {"words.txt": b"a\nb\nc\n"}


@pytest.fixture
def with_tables(tmp_path):
    module, words = tf.Module(), str(write(tmp_path, "a\nb\nc\n", "words.txt"))
    module.fixed = tf.lookup.StaticHashTable(tf.lookup.TextFileInitializer(words, tf.string, -2, tf.int64, -1), -1)
    module.learnt = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, 0)
    module.learnt.insert(["b", "z"], np.int64([10, 20]))
    find = tf.function(lambda x: {"y": module.fixed.lookup(x) + module.learnt.lookup(x)})
    tf.saved_model.save(module, str(tmp_path / "model"), find.get_concrete_function(tf.TensorSpec([None], tf.string)))
    return tmp_path / "model"


def test_tables_come_from_assets_and_from_the_checkpoint(with_tables):
    model = tg.load(with_tables)
    shutil.rmtree(with_tables)
    assert model(["a", "b", "z"])["y"].numpy().tolist() == [0, 11, 19]


@pytest.mark.parametrize("way", ["relative", "absolute", "link"])
def test_an_asset_cannot_leave_the_folder(with_tables, way):
    outside = with_tables.parent / "words.txt"
    if way == "link":
        (with_tables / "assets" / "words.txt").unlink()
        (with_tables / "assets" / "words.txt").symlink_to(outside)
    else:
        name = "../../words.txt" if way == "relative" else str(outside)
        edit_saved_model(with_tables, lambda model: setattr(model.meta_graphs[0].asset_file_def[0], "filename", name))
    with pytest.raises(tg.Error, match="leaves the model's folder"):
        tg.load(with_tables)


def test_a_missing_asset_is_named(with_tables):
    (with_tables / "assets" / "words.txt").unlink()
    with pytest.raises(tg.Error, match=r"the asset 'words.txt' is missing"):
        tg.load(with_tables)


def test_a_frozen_graph_fills_its_old_tables(tmp_path):
    with tf.Graph().as_default() as graph:
        x, found = v1.placeholder(tf.string, [None], "x"), []
        for values in ([1, 2], [10, 20]):
            table = tf.raw_ops.HashTable(key_dtype=tf.string, value_dtype=tf.int64)
            tf.raw_ops.InitializeTable(table_handle=table, keys=["a", "b"], values=np.int64(values))
            found.append(tf.raw_ops.LookupTableFind(table_handle=table, keys=x, default_value=np.int64(0)))
        tf.add(*found, "y")
    assert tg.load(write(tmp_path, graph.as_graph_def()))(["b", "c"])["y"].numpy().tolist() == [22, 0]


def test_variables_are_matched_by_the_saver_and_not_by_name(tmp_path):
    with tf.Graph().as_default(), session() as live:
        a, b, unsaved = reference_variable(1.0, "a"), tf.Variable(2.0, name="b"), reference_variable(3.0, "c")
        tf.subtract(a, b, "y"), tf.identity(unsaved, "z")
        live.run(v1.global_variables_initializer())
        path = save_checkpoint(tmp_path, live, var_list={"b": a, "a": b})
    assert tg.load(path, outputs=["y"])()["y"].item() == -1
    with pytest.raises(tg.Error, match="'c' has no value"):
        tg.load(path, outputs=["z"])()


def test_a_saver_that_reshapes(tmp_path):
    with tf.Graph().as_default():
        tf.identity(reference_variable([[0.0, 0.0]], "w"), "y")
        v1.train.Saver(reshape=True).export_meta_graph(str(tmp_path / "model.meta"))
    tf.raw_ops.SaveV2(prefix=str(tmp_path / "model"), tensor_names=["w"], shape_and_slices=[""], tensors=[[1.0, 2.0]])
    assert tg.load(tmp_path / "model", outputs=["y"])()["y"].numpy().tolist() == [[1, 2]]


def test_a_meta_graph_without_a_saver(tmp_path):
    path = save_affine_checkpoint(tmp_path)
    meta_graph = v1.MetaGraphDef.FromString((tmp_path / "model.meta").read_bytes())
    meta_graph.ClearField("saver_def")
    write(tmp_path, text_format.MessageToString(meta_graph), "model.meta")
    assert_affine(path, outputs=["y"])


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("sharded", [False, True])
def test_partitioned_variables(tmp_path, version, sharded):
    values = sample("float32", 300, 3)
    with tf.Graph().as_default(), session() as live:
        parts = v1.fixed_size_partitioner(4)
        w = v1.get_variable("w", initializer=tf.constant(values), partitioner=parts, use_resource=False)
        tf.identity(w, "y")
        live.run(v1.global_variables_initializer())
        save_checkpoint(tmp_path, live, write_version=version, sharded=sharded)
    assert_close(tg.load(tmp_path / "model.meta", outputs=["y"])()["y"], values)
    checkpoint = open_checkpoint(tmp_path / "model")
    assert_close(checkpoint.read("w"), values)
    assert_close(checkpoint.read("w", "300 3 70,100:1,2"), values[70:170, 1:])


def test_every_dtype_in_a_checkpoint_of_many_shards(tmp_path):
    arrays = {dtype: sample(dtype, 2, 3) for dtype in [*FLOATS, *INTEGERS, "bool", "complex64", "complex128"]}
    arrays |= {"text": np.array([b"", b"\0" * 300], object), "empty": sample("int32", 0, 2)}
    for name, array in arrays.items():
        tf.raw_ops.SaveV2(prefix=str(tmp_path / name), tensor_names=[name], shape_and_slices=[""], tensors=[array])
    prefixes = [str(tmp_path / name) for name in arrays]
    tf.raw_ops.MergeV2Checkpoints(checkpoint_prefixes=prefixes, destination_prefix=str(tmp_path / "all"))
    checkpoint = open_checkpoint(tmp_path / "all")
    for name, array in arrays.items():
        assert_close(checkpoint.read(name), array)


def test_an_index_of_many_blocks(tmp_path):
    names = [f"{i:04}/{'layer/' * 60}" for i in range(1500)]
    tf.raw_ops.SaveV2(
        prefix=str(tmp_path / "all"), tensor_names=names, shape_and_slices=[""] * 1500, tensors=list(range(1500))
    )
    checkpoint = open_checkpoint(tmp_path / "all")
    assert [checkpoint.read(name).item() for name in names] == list(range(1500))


def test_a_compressed_index(tmp_path):
    """TensorFlow no longer writes these, so the test does, and TensorFlow confirms that it did so properly."""

    def block(content, compression):
        return content + compression + checksum(content, compression).to_bytes(4, "little")

    tf.raw_ops.SaveV2(prefix=str(tmp_path / "one"), tensor_names=["v" * 200], shape_and_slices=[""], tensors=[7])
    plain = (tmp_path / "one.index").read_bytes()
    (end_of_entries,), _ = varints(plain[-48:], 0, 1)
    packed = bytes(cramjam.snappy.compress_raw(plain[: end_of_entries - 5]))
    index = bytes([0, 1, 2, ord("w"), 0, len(packed), 0, 0, 0, 0, 1, 0, 0, 0])
    footer = bytes([len(packed) + 5, len(index)] * 2).ljust(40, b"\0") + plain[-8:]
    (tmp_path / "one.index").write_bytes(block(packed, b"\1") + block(index, b"\0") + footer)
    assert open_checkpoint(tmp_path / "one").read("v" * 200) == tf.train.load_variable(tmp_path / "one", "v" * 200) == 7


@pytest.mark.parametrize(
    "optimizer", [lambda: v1.train.GradientDescentOptimizer(0.1), lambda: v1.train.AdamOptimizer(0.1)]
)
def test_a_saved_training_step_trains(tmp_path, optimizer):
    with tf.Graph().as_default():
        x, w = v1.placeholder(tf.float32, []), reference_variable(3.0, "w")
        loss = (w * x - 1) * (w * x - 1)
        compare(tmp_path, [loss, optimizer().minimize(loss)], {x: 1.0}, {x: 2.0}, {x: 0.5})


def test_reference_ops(tmp_path):
    with tf.Graph().as_default():
        v, loose = reference_variable([1.0, 2.0, 3.0], "v"), reference_variable([1], "loose")
        updated = v1.scatter_add(v1.assign_sub(v, [1.0, 0.0, 1.0]), [0, 0], [5.0, 6.0])
        with tf.control_dependencies([updated]):
            seen_through_the_snapshot = v * 2
        grown = v1.assign(loose, tf.concat([loose, [7]], 0), validate_shape=False)
        compare(tmp_path, [updated, seen_through_the_snapshot, grown, v1.is_variable_initialized(v)], {}, {})


def flip(path, position):
    data = bytearray(path.read_bytes())
    data[position] ^= 1
    path.write_bytes(data)


DATA = "variables.data-00000-of-00001"
POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (shutil.rmtree, "variables are missing"),
        (lambda folder: (folder / DATA).unlink(), f"{DATA}: No such file"),
        (lambda folder: flip(folder / DATA, 1), "checksum does not match"),
        (lambda folder: flip(folder / DATA, -5), "checksum does not match"),
        (lambda folder: flip(folder / "variables.index", 20), "checksum of a block"),
        (lambda folder: write(folder, "abc", DATA), "cut off"),
        (lambda folder: write(folder, "abc", "variables.index"), "cut off"),
        (lambda folder: write(folder, POINTER, DATA), "Git LFS"),
        (lambda folder: write(folder, POINTER, "variables.index"), "Git LFS"),
        (lambda folder: tf.train.Checkpoint(v=tf.Variable(1)).write(folder / "variables"), "'s.*' is missing from"),
        (
            lambda f: tf.train.Checkpoint(scale=tf.Variable([1.0]), shift=tf.Variable([1.0])).write(f / "variables"),
            r"to be float32 \[\], but .* has float32 \[1\]",
        ),
    ],
)
def test_damaged_variables(tmp_path, damage, message):
    damage(save_affine(tmp_path) / "variables")
    with pytest.raises(tg.Error, match=message):
        tg.load(tmp_path)
