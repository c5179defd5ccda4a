"""TensorFlow 1's control flow, from a GraphDef to TensorFlow's answer."""

import os
import random

import numpy as np
import pytest
import tensorflow as tf
from importer.graphs import compare, old_graph, reference_variable, v1, write

import tfgraph as tg

raw = tf.raw_ops


@pytest.fixture(autouse=True)
def graph():
    with old_graph() as graph:
        yield graph


def scalars(*dtypes):
    return [v1.placeholder(dtype, []) for dtype in dtypes]


def both(p, others):
    return [{p: value, **others} for value in (True, False)]


def test_cond_with_several_results_is_one_if(tmp_path):
    p, x = scalars(tf.bool, tf.float32)
    y = v1.cond(p, lambda: (x * 3, x + 1, tf.constant(7)), lambda: (x, x * x, tf.constant(8)))
    assert compare(tmp_path, y, *both(p, {x: 2})).mlir().count('"tfg.If"') == 1


def test_nested_conds_on_one_predicate(tmp_path):
    p, x = scalars(tf.bool, tf.float32)
    y = v1.cond(p, lambda: v1.cond(p, lambda: x + 1, lambda: x + 2), lambda: v1.cond(p, lambda: x + 3, lambda: x + 4))
    compare(tmp_path, v1.cond(p, lambda: y * 2, lambda: -y), *both(p, {x: 2}))


def test_default_predicate_leaves_no_branch(tmp_path):
    (x,), training = scalars(tf.float32), v1.placeholder_with_default(False, [])
    y = v1.cond(training, lambda: x * 0.5, lambda: x + 1)
    assert "tfg.If" not in compare(tmp_path, y, {x: 2}).mlir()
    compare(tmp_path, y, *both(training, {x: 2}))


def test_branch_that_would_fail_is_not_run(tmp_path):
    p, x = v1.placeholder(tf.bool, []), v1.placeholder(tf.float32)

    def checked():
        with tf.control_dependencies([raw.Assert(condition=False, data=["no"])]):
            return tf.reshape(x, [7])

    model = compare(tmp_path, v1.cond(p, checked, lambda: x + 1), {p: False, x: [1, 2]})
    with pytest.raises(tg.Error, match="assertion failed"):
        model(True, np.zeros(7))


def test_only_the_taken_branch_assigns(tmp_path):
    (p,), v = scalars(tf.bool), reference_variable(1.0, "v")
    y = v1.cond(p, lambda: v1.assign_add(v, 10.0), lambda: v1.assign(v, v * 2))
    compare(tmp_path, y, {p: True}, {p: False}, {p: False}, {p: True})


def test_call_in_a_branch_runs_only_there(tmp_path):
    (p,), v = scalars(tf.bool), tf.Variable(0.0)
    bump = tf.function(lambda x: v.assign_add(1.0) + x)
    y = v1.cond(p, lambda: bump(tf.constant(0.5)), lambda: tf.constant(-1.0))
    compare(tmp_path, y, {p: False}, {p: True}, {p: False}, {p: True})


def test_gradient_reads_the_inside_of_an_earlier_branch(tmp_path):
    p, x = scalars(tf.bool, tf.float32)
    y = v1.cond(p, lambda: (x * x + 1) * x, lambda: (x + 2) * (x + 3))
    compare(tmp_path, tf.gradients(y * y, x), *both(p, {x: 2}))


def test_value_index(tmp_path):
    p, x = scalars(tf.bool, tf.float32)
    no, yes = raw.Switch(data=x, pred=p)
    compare(tmp_path, list(raw.Merge(inputs=[yes + 1, no * 5])), *both(p, {x: 2}))


def test_merge_of_three(tmp_path):
    p, q, x = scalars(tf.bool, tf.bool, tf.float32)
    a, rest = raw.Switch(data=x, pred=p)
    b, c = raw.Switch(data=rest, pred=q)
    merged = list(raw.Merge(inputs=[b + 1, a + 2, c + 3]))
    compare(tmp_path, merged, *both(p, {q: True, x: 0}), *both(p, {q: False, x: 0}))


def test_merge_of_unrelated_switches(tmp_path):
    p, q, x = scalars(tf.bool, tf.bool, tf.float32)
    merged = raw.Merge(inputs=[raw.Switch(data=x, pred=p)[1] + 1, raw.Switch(data=x, pred=q)[1] + 2])
    model = compare(tmp_path, list(merged), {p: True, q: False, x: 0}, {p: False, q: True, x: 0})
    with pytest.raises(tg.Error, match="dead"):
        model(False, False, 0)


def test_switch_without_a_merge(tmp_path):
    p, x = v1.placeholder(tf.bool), v1.placeholder(tf.float32)
    model = compare(tmp_path, raw.Switch(data=x, pred=p)[1] * 2, {p: True, x: [1, 2]})
    with pytest.raises(tg.Error, match="dead"):
        model(False, [1, 2])
    with pytest.raises(tg.Error, match="shape"):
        model([True, True], [1, 2])


def test_control_trigger_fires_on_a_dead_input(tmp_path):
    p, x = scalars(tf.bool, tf.float32)
    with tf.control_dependencies([tf.identity(raw.Switch(data=x, pred=p)[1])]):
        trigger = raw.ControlTrigger()
    with tf.control_dependencies([trigger]):
        compare(tmp_path, x + 1, *both(p, {x: 2}))


def test_feeding_and_fetching_inside_a_branch(tmp_path):
    p, x = scalars(tf.bool, tf.float32)
    v1.cond(p, lambda: tf.multiply(tf.add(x, 1, "inner"), 2, "outer"), lambda: x)
    path = write(tmp_path, v1.get_default_graph().as_graph_def())
    model = tg.load(path, inputs=[p.name, x.name], outputs=["cond/inner"])
    assert model(True, 4)["cond/inner"].item() == 5
    model = tg.load(path, inputs=[p.name, x.name, "cond/inner"], outputs=["cond/Merge"])
    assert [model(side, 4, 10)["cond/Merge"].item() for side in (True, False)] == [20, 4]


def test_loop_with_invariants_is_one_while(tmp_path):
    n, x = scalars(tf.int32, tf.float32)
    y = v1.while_loop(lambda i, s: i < n, lambda i, s: (i + 1, s * 0.5 + x), [0, 1.0])
    assert compare(tmp_path, y, {n: 5, x: 2}, {n: 0, x: 2}).mlir().count('"tfg.While"') == 1


def test_loop_whose_state_grows(tmp_path):
    (n,), shapes = scalars(tf.int32), [tf.TensorShape([]), tf.TensorShape([None])]
    y = v1.while_loop(lambda i, s: i < n, lambda i, s: (i + 1, tf.concat([s, [i]], 0)), [0, tf.constant([9])], shapes)
    compare(tmp_path, y, {n: 3}, {n: 0})


def test_body_sees_its_own_assignments(tmp_path):
    (n,), v = scalars(tf.int32), reference_variable(1.0, "v")

    def body(i, total):
        with tf.control_dependencies([total]):
            update = v1.assign_add(v, 1.0)
        with tf.control_dependencies([update]):
            return i + 1, total + v

    compare(tmp_path, v1.while_loop(lambda i, _: i < n, body, [0, 0.0], parallel_iterations=1), {n: 3}, {n: 2})


def test_condition_with_an_effect_runs_once_an_iteration(tmp_path):
    counter, seen = tf.Variable(0), []

    def condition(total):
        seen.append(counter.assign_add(1) * 1)
        return seen[0] < 5

    y = v1.while_loop(condition, lambda total: total + seen[0], [100], parallel_iterations=1)
    compare(tmp_path, y, {}, {})


def test_gradient_of_a_loop(tmp_path):
    n, x = scalars(tf.int32, tf.float32)
    _, y = v1.while_loop(lambda i, s: i < n, lambda i, s: (i + 1, s * x + 1), [0, x])
    compare(tmp_path, [y, tf.gradients(y * y, x)], {n: 3, x: 1.5})


def test_loop_in_a_function_called_twice(tmp_path):
    from tensorflow.python.framework.function import Defun

    @Defun(tf.int32)
    def triangle(n):
        return v1.while_loop(lambda i, s: i <= n, lambda i, s: (i + 1, s + i), [0, 0])[1]

    (n,) = scalars(tf.int32)
    compare(tmp_path, triangle(triangle(n)), {n: 3})


def test_tensor_inside_a_loop_cannot_be_fetched(tmp_path, graph):
    v1.while_loop(lambda i: i < 3, lambda i: tf.add(i, 1, "step"), [0])
    with pytest.raises(tg.Error, match=r"while/step.*inside the loop"):
        tg.load(write(tmp_path, graph.as_graph_def()), outputs=["while/step"])


def random_program(choose, values, predicates, depth):
    for _ in range(choose.randint(1, 3)):
        values = [*values, *random_statement(choose, values, predicates, depth)]
    return values[-1] + choose.choice(values)


def random_statement(choose, values, predicates, depth):
    def nested(*more):
        return random_program(choose, [*values, *more], predicates, depth - 1)

    a, b = choose.choice(values), choose.choice(values)
    kind = choose.choice(["add", "constant", *(["cond", "cond", "loop"] if depth else [])])
    if kind == "cond":
        return v1.cond(choose.choice([*predicates, a < b]), lambda: [nested(), a], lambda: [nested(), nested()])
    if kind == "loop":
        return v1.while_loop(lambda i, _: i < 2, lambda i, s: (i + 1, nested(i, s)), [choose.randint(0, 2), a])
    return [a * 3 - b if kind == "add" else tf.constant(choose.randint(-9, 9))]


@pytest.mark.parametrize("seed", range(int(os.environ.get("TFGRAPH_FUZZ_EXAMPLES", 200)) // 25))
def test_random_nesting_in_any_node_order(tmp_path, seed):
    p, q, x = scalars(tf.bool, tf.bool, tf.int32)
    y = random_program(random.Random(seed), [x], [p, q], 3)
    feeds = [*both(p, {q: True, x: 2}), *both(p, {q: False, x: -3})]
    compare(tmp_path, y, *feeds, shuffle=np.random.default_rng(seed) if seed % 2 else None)


@pytest.mark.parametrize("seed", range(int(os.environ.get("TFGRAPH_FUZZ_EXAMPLES", 200)) // 50))
def test_random_gradients_of_branches(tmp_path, seed):
    choose, (p, q, x) = random.Random(seed), scalars(tf.bool, tf.bool, tf.float32)

    def expression(a, depth):
        if not depth:
            return a * choose.choice([a, x, 0.5]) + 0.25
        b = expression(a, depth - 1)
        return v1.cond(choose.choice([p, q, b < a]), lambda: expression(b, depth - 1) * a, lambda: expression(a, 0) - b)

    y = expression(x, 3)
    feeds = [*both(p, {q: True, x: 0.5}), *both(p, {q: False, x: -0.75})]
    compare(tmp_path, [y, tf.gradients(y * y, x)], *feeds, shuffle=np.random.default_rng(seed) if seed % 2 else None)
