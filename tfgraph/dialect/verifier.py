"""Checks a program. MLIR knows nothing of `tfg`, so even dominance inside its regions is checked here."""

from __future__ import annotations

import difflib

from jaxlib.mlir import ir

from tfgraph.dialect import attributes, dtypes, functional, open_form, signature
from tfgraph.dialect.declaration import OPS
from tfgraph.dialect.locations import blame
from tfgraph.dialect.node import Node
from tfgraph.dialect.op import (
    CASE,
    CONTROL,
    LAUNCH,
    RETURN,
    WHILE,
    YIELD,
    blocks,
    effect_of,
    name_of,
    node_of,
    operand_of,
    runs_on_host,
    terminator,
)
from tfgraph.dialect.program import INITIALIZER, Program, names_of
from tfgraph.dialect.structure import body_of, show
from tfgraph.dialect.types import TensorType, from_mlir, type_of
from tfgraph.errors import Error, UnsupportedError, require


def verify(program: Program) -> None:
    """Raises the first fault."""
    if found := faults(program):
        raise found[0]


def faults(program: Program) -> list[Error]:
    verifier = _Verifier(program)
    with program.editing():
        for op in program.module.body.operations:
            try:
                verifier.function(op)
            except Error as error:
                verifier.faults.append(blame(error, op))
        try:
            program.callees_first() if not verifier.faults else None
        except Error as error:
            return [error]
    return list(
        {str(fault): fault for fault in verifier.faults}.values()
    )  # Each user of a bad constant meets it again.


class _Verifier:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.functions = program.functions()
        self.faults: list[Error] = []
        self.defined: set[ir.Value] = set()

    def function(self, op: ir.OpView) -> None:
        if name_of(op).startswith("vhlo."):
            raise UnsupportedError("this is portable StableHLO, for a PjRt client; give the model that it came from")
        require(name_of(op) == "func.func", "ops must be inside a func.func")
        require(len(blocks(op)) == 1, "a function must have a body of one block")
        body = body_of(op)
        require(name_of(terminator(body)) == RETURN, "a function must end in 'return'")
        require(INITIALIZER not in op.attributes or not len(body.arguments), "an initializer takes no arguments")
        arguments, _ = names_of(op)
        require(len(set(arguments)) == len(arguments), f"two arguments have the same name: {', '.join(arguments)}")
        self.block(body)

    def block(self, block: ir.Block) -> None:
        local = list(block.arguments)
        for argument in local:
            type_of(argument)
        self.defined.update(local)
        for op in block.operations:
            try:
                self.op(op)
            except Error as error:
                self.faults.append(blame(error, op))
            local += op.results
            self.defined.update(op.results)
        self.defined.difference_update(local)

    def op(self, op: ir.OpView) -> None:
        for index, value in enumerate(op.operands):
            require(value in self.defined, f"operand #{index} is used before its definition")
        name = name_of(op)
        if name.startswith(("func.", "stablehlo.", "chlo.")):
            return
        require(name.startswith("tfg."), "only ops of the dialects tfg and func are allowed")
        results = [type_of(value) for value in op.results]
        if name in CONTROL and len(op.regions):
            return self.control(op, results)
        node = node_of(op)
        if node and node.op.kind == "reducer":
            self.reducer(op)
        else:
            require(not len(op.regions), "this op takes no regions")
        if node:
            self.declared(op, node, results)
        elif name == YIELD:
            require(op == terminator(op.operation.block) and name_of(op.parent) != "func.func", "must end a region")
        elif name == LAUNCH:
            self.launch(op, results)
        elif name != open_form.NAME and name[4:] not in functional.NAMES:
            raise unknown_op(name[4:])

    def declared(self, op: ir.OpView, node: Node, results: list[TensorType]) -> None:
        expected = len(node.result_dtypes)
        require(len(results) == expected, f"expected {expected} result{'s' * (expected != 1)}, found {len(results)}")
        for inferred, result in zip(node.infer([operand_of(value) for value in op.operands]), results):
            inferred.type.meet(result)
        if node.name == "Global":
            name = node.values["name"]
            value = self.program.globals.get(name)
            if value is None or value.shape != node.values["shape"] or value.dtype != results[0].dtype.numpy:
                raise Error(f"the module has no tfg.global '{name}' of type {results[0]}")

    def control(self, op: ir.OpView, results: list[TensorType]) -> None:
        name, operands = name_of(op), [type_of(value) for value in op.operands]
        if unknown := [key for key in attributes.of(op) if not attributes.is_annotation(key)]:
            raise Error(f"unknown attribute '{unknown[0]}'")
        require(name == CASE or len(op.regions) == 2, f"expected 2 regions, found {len(op.regions)}")
        for region in op.regions:
            require(len(region.blocks) == 1, "each region must have one block")
            require(len(region.blocks[0].operations), "each region must end in tfg.yield")
            require(name_of(terminator(region.blocks[0])) == YIELD, "each region must end in tfg.yield")
        yields = []
        for block in blocks(op):
            self.block(block)
            _match([type_of(value) for value in block.arguments], operands if name == WHILE else [], "a region takes")
            yields.append([type_of(value) for value in terminator(block).operands])
        if name == WHILE:
            condition = yields.pop(0)
            is_predicate = len(condition) == 1 and condition[0].dtype is dtypes.bool_ and condition[0].size in (1, None)
            require(is_predicate, f"the condition must yield one scalar predicate, found {show(condition)}")
            _match(operands, results, "the initial state is")
            _match(yields[0], [type_of(value) for value in blocks(op)[1].arguments], "the body yields")
        else:
            require(len(operands) == 1, f"expected 1 operand, found {len(operands)}")
            selector = TensorType(dtypes.int32, ())
            require(
                name != CASE or operands[0].compatible(selector), f"the index must be {selector}, found {operands[0]}"
            )
        for types in yields:
            _match(types, results, "a region yields")

    def reducer(self, op: ir.OpView) -> None:
        require(len(op.regions) == len(blocks(op)) == 1, "expected one region with one block")
        require(attributes.HOST not in op.attributes, "this op cannot run on the host")
        [block], scalar = blocks(op), TensorType(type_of(op.operands[0]).dtype, ())
        require(len(block.operations) and name_of(terminator(block)) == YIELD, "the region must end in tfg.yield")
        self.block(block)
        _match([type_of(value) for value in block.arguments], [scalar, scalar], "the region takes")
        _match([type_of(value) for value in terminator(block).operands], [scalar], "the region yields")
        for inner in list(block.operations)[:-1]:
            require(
                not effect_of(inner) and not runs_on_host(inner), "the region must have neither effects nor host ops"
            )

    def launch(self, op: ir.OpView, results: list[TensorType]) -> None:
        name = op.attributes.get("callee")
        callee = self.functions.get(name.value) if isinstance(name, ir.FlatSymbolRefAttr) else None
        if callee is None:
            raise Error("'callee' must name a function of this module")
        type = callee.attributes["function_type"].value
        _match([type_of(value) for value in op.operands], list(map(from_mlir, type.inputs)), "the operands are")
        _match(results, list(map(from_mlir, type.results))[: len(results)], "the results are")


def _match(found: list[TensorType], expected: list[TensorType], what: str) -> None:
    if len(found) != len(expected) or not all(a.compatible(b) for a, b in zip(found, expected)):
        raise Error(f"{what} {show(found)}, expected {show(expected)}")


def unknown_op(name: str) -> Error:
    if signature.of(name):
        return UnsupportedError("this TensorFlow op is not implemented; tfgraph.register_op can add it")
    close = difflib.get_close_matches(name, OPS, 1)
    return Error(f"unknown op{f'; did you mean {close[0]}?' if close else ''}")
