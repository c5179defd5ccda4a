"""Seeded random programs, as tfg text with all shapes left for inference to find."""

import os
import random

import numpy as np

EXAMPLES = int(os.environ.get("TFGRAPH_FUZZ_EXAMPLES", 100))
SHAPES = [(), (3,), (2, 3), (3, 3), (1, 3)]
TYPES = {
    "f": "tensor<*xf32>",
    "i": "tensor<*xi32>",
    "b": "tensor<*xi1>",
    "l": "tensor<*xi64>",
    "s": "tensor<*x!tfg.string>",
}


class Generator:
    """A value is its name, its kind and its shape. Numbers stay small and whole, so that nothing rounds."""

    def __init__(self, seed):
        self.random, self.count, self.lines = random.Random(seed), 0, []
        self.arguments = [(f"%arg{index}", kind, self.random.choice(SHAPES)) for index, kind in enumerate("ffi")]
        numbers = np.random.default_rng(seed)
        self.inputs = [numbers.integers(-4, 5, s).astype(f"{kind}4") for _, kind, s in self.arguments]
        pool = self.grow(self.arguments, self.random.randint(4, 12), depth=0)
        results = [pool[-1], *self.random.sample(pool, 2)]
        arguments = ", ".join(f"{name}: {TYPES[kind]}" for name, kind, _ in self.arguments)
        body = "\n".join(self.lines)
        self.text = (
            f"func.func private @twice(%x: tensor<*xf32>) -> tensor<*xf32> {{\n"
            f'%y = "tfg.AddV2"(%x, %x) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>\n'
            f"return %y : tensor<*xf32>\n}}\n"
            f"func.func @main({arguments}) -> ({self.types(results)}) {{\n{body}\n"
            f"return {self.names(results)} : {self.types(results)}\n}}\n"
        )

    def names(self, values):
        return ", ".join(name for name, _, _ in values)

    def types(self, values):
        return ", ".join(TYPES[kind] for _, kind, _ in values)

    def fresh(self, kind, shape):
        self.count += 1
        return f"%v{self.count}", kind, shape

    def op(self, name, operands, kind, shape, attributes=""):
        result = self.fresh(kind, shape)
        attributes = [attributes] * bool(attributes)
        if self.random.random() < 0.3:
            name, attributes = "graph_op", [f'op = "{name}"', *attributes]
        self.lines.append(
            f'{result[0]} = "tfg.{name}"({self.names(operands)}) {{{", ".join(attributes)}}}'
            f" : ({self.types(operands)}) -> {TYPES[kind]}"
        )
        return result

    def constant(self, value, kind="i"):
        array = np.asarray(value, f"{kind}4")
        type = f"tensor<{''.join(f'{dim}x' for dim in array.shape)}{kind}32>"
        return self.op(
            "Const", [], kind, array.shape, f"value = dense<{array.tolist() if array.size else ''}> : {type}"
        )

    def clipped(self, x):
        low, high = self.constant(-9, x[1]), self.constant(9, x[1])
        return self.op("Minimum", [self.op("Maximum", [x, low], *x[1:]), high], *x[1:])

    def total(self, x):
        return self.op("Sum", [x, self.constant(list(range(len(x[2]))))], x[1], ())

    def grow(self, pool, steps, depth):
        pool = list(pool)
        for _ in range(steps):
            pool.append(self.step(pool, depth))
        return pool

    def partner(self, pool, x):
        """A value that broadcasts with `x`: often one of the constants that rewrites look for."""
        fitting = [y for y in pool if y[1] == x[1] and y[2] in (x[2], (), x[2][-1:])]
        if not fitting or self.random.random() < 0.4:
            return self.constant(np.full(self.random.choice([(), x[2]]), self.random.choice([0, 1, -1, 2])), x[1])
        return self.random.choice(fitting)

    def step(self, pool, depth):
        choose = self.random.choice
        x = _, kind, shape = choose(pool[-4:] if self.random.random() < 0.6 else pool)
        axis = self.random.randrange(len(shape) or 1)
        match choose(STEPS + ["branch", "loop"] * 2 * (depth < 2)):
            case "unary":
                return self.op(
                    choose(["Neg", "Abs", "Identity", "StopGradient", "ZerosLike", "Relu"]), [x], kind, shape
                )
            case "select":
                y = self.partner(pool, x)
                return self.op("SelectV2", [self.op(choose(["Less", "Equal"]), [x, y], "b", shape), x, y], kind, shape)
            case "cast":
                other = choose("fi")
                return self.op("Cast", [x], other, shape, f"DstT = {other}32")
            case "reshape":
                flat = self.op("Reshape", [x, self.constant([-1])], kind, (int(np.prod(shape)),))
                return choose(
                    [flat, self.op("Reshape", [flat, self.op("Shape", [x], "i", (len(shape),))], kind, shape)]
                )
            case "transpose" if shape:
                order = self.random.sample(range(len(shape)), len(shape))
                return self.op("Transpose", [x, self.constant(order)], kind, tuple(shape[index] for index in order))
            case "reduce" if shape:
                rest = shape[:axis] + shape[axis + 1 :]
                return self.clipped(self.op(choose(["Sum", "Max"]), [x, self.constant(axis)], kind, rest))
            case "concat" if shape and shape[axis] < 7:
                longer = (*shape[:axis], 2 * shape[axis], *shape[axis + 1 :])
                return self.op("ConcatV2", [x, x, self.constant(axis)], kind, longer)
            case "slice" if shape:
                ends = [self.constant([end]) for end in (-1, 0, -1)]
                return self.op("StridedSlice", [x, *ends], kind, shape, "end_mask = 1")
            case "matmul" if len(shape) == 2:
                return self.clipped(self.op("MatMul", [x, x], kind, (shape[0],) * 2, "transpose_b = true"))
            case "call" if kind == "f":
                result = self.fresh(kind, shape)
                self.lines.append(f"{result[0]} = func.call @twice({x[0]}) : ({TYPES[kind]}) -> {TYPES[kind]}")
                return self.clipped(result)
            case "strings":
                return self.op(
                    "StringLength", [self.op("AsString", [self.op("Abs", [x], kind, shape)], "s", shape)], "i", shape
                )
            case "count" if shape:
                return self.op("Size", [self.op("Where", [x], "l", None)], "i", ())
            case "branch":
                test = self.op("Less", [self.total(x), self.constant(1, kind)], "b", ())
                return self.control("If", [test], [x], [lambda _: [self.like(x, pool, depth)]] * 2, 0)
            case "loop":

                def go_on(state):
                    return [self.op("Less", [state[0], self.constant(choose([0, 1, 3]))], "b", ())]

                def advance(state):
                    count = self.op("AddV2", [state[0], self.constant(1)], "i", ())
                    return [count, self.like(state[1], [*pool, *state], depth)]

                return self.control("While", state := [self.constant(0), x], state, [go_on, advance], 2)
        operands = self.random.sample([x, self.partner(pool, x)], 2)
        return self.clipped(self.op(choose(["AddV2", "Sub", "Mul", "Maximum"]), operands, kind, shape))

    def like(self, x, pool, depth):
        """Some more ops, and a value of the kind and the shape of `x` that depends on the last."""
        last = self.total(self.grow(pool, self.random.randint(0, 3), depth + 1)[-1])
        return self.clipped(self.op("AddV2", [x, self.op("Cast", [last], x[1], (), f"DstT = {x[1]}32")], *x[1:]))

    def control(self, name, operands, like, regions, arguments):
        results = [self.fresh(*value[1:]) for value in like]
        self.lines.append(f'{self.names(results)} = "tfg.{name}"({self.names(operands)}) ({{')
        for index, region in enumerate(regions):
            state = [self.fresh(*value[1:]) for value in like[:arguments]]
            self.lines += ["}, {"] * index + [f"^bb0({', '.join(f'{n}: {TYPES[k]}' for n, k, _ in state)}):"]
            yielded = region(state)
            self.lines.append(f'"tfg.yield"({self.names(yielded)}) : ({self.types(yielded)}) -> ()')
        self.lines.append(f"}}) : ({self.types(operands)}) -> ({self.types(results)})")
        return results[-1]


STEPS = "binary binary binary unary select cast reshape transpose reduce concat slice matmul call strings count".split()  # noqa: SIM905
