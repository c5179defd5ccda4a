"""A MetaGraph to a program: `@main`, the functions that it calls, and the initialisers that it needs."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence

from jaxlib.mlir import ir

from tfgraph.dialect import OPS, TensorType, dtypes, structure
from tfgraph.dialect.program import INITIALIZER, Program, set_names
from tfgraph.dialect.types import type_of
from tfgraph.errors import Error, require
from tfgraph.importer import ops
from tfgraph.importer.body import Body, expected_dtypes
from tfgraph.importer.entry import Entry, declared_shape
from tfgraph.importer.graph import Graph, Tensor
from tfgraph.importer.resources import SavedTable
from tfgraph.importer.state import Namespace, State
from tfgraph.limits import limits


class Translation:
    def __init__(self, graph: Graph, state: State, assets: Mapping[Tensor, str]) -> None:
        self.graph, self.state, self.program = graph, state, state.program
        self.assets = {tensor: functools.partial(state.asset, name) for tensor, name in assets.items()}
        self.functions: dict[Graph, ir.OpView] = {}
        self.symbols = Namespace("main")

    def run(self, entry: Entry) -> Program:
        with self.program.editing():
            main = self._main(entry)
            resources = self.state.resources
            roots, needed = resources.initializers(set(main), self.assets)
            if tables := [table for table in resources.tables if resources.keys([table.handle.node]) & needed]:
                self._initializer("restore", [t.handle.node for t in tables], lambda body: self._restore(body, tables))
            if roots:
                self._initializer("initialize", roots, lambda body: None)
        return self.program

    def _main(self, entry: Entry) -> list[str]:
        graph, inputs = self.graph, list(entry.inputs.values())
        fed = {*inputs, *self.assets}
        order = graph.schedule([t.node for t in entry.outputs.values() if t not in fed] + entry.targets, fed)
        self._import_callees(graph, order)

        def build(arguments: list[ir.Value]) -> list[ir.Value]:
            body = Body(graph, order, {**self.assets, **dict(zip(inputs, arguments))}, self.state, self.functions)
            body.translate()
            return [body.value(tensor) for tensor in entry.outputs.values()]

        main = structure.function(self.program.module, "main", [self._fed_type(t, order) for t in inputs], build)
        set_names(main, list(entry.inputs), list(entry.outputs))
        return order

    def _fed_type(self, tensor: Tensor, users: Sequence[str]) -> TensorType:
        if found := self.graph.result_dtypes(tensor.node):
            return TensorType(found[tensor.position], declared_shape(self.graph, tensor))
        expected = expected_dtypes(self.graph, users).get(tensor.node, {}).get(tensor.position)
        return TensorType(expected or dtypes.float32, None)

    def _initializer(self, name: str, roots: list[str], finish: Callable[[Body], None]) -> None:
        order = self.graph.schedule(roots, self.assets)
        self._import_callees(self.graph, order)

        def build(_: list[ir.Value]) -> list[ir.Value]:
            body = Body(self.graph, order, self.assets, self.state, self.functions)
            body.translate()
            finish(body)
            return []

        function = structure.function(self.program.module, self.symbols.claim(name), [], build, public=False)
        function.attributes[INITIALIZER] = ir.UnitAttr.get()

    def _restore(self, body: Body, tables: list[SavedTable]) -> None:
        for table in tables:
            with ir.Location.name(table.handle.node), self.graph.blaming(table.handle.node):
                operands = [body.value(table.handle), self.state.saved(table.keys), self.state.saved(table.values)]
                ops.named("LookupTableImportV2", operands)

    def _import_callees(self, graph: Graph, order: Sequence[str]) -> None:
        """Depth first, on a stack of our own, so that only `max_nesting` bounds the depth of calls."""
        stack = [(graph, order, self._callees(graph, order))]
        while stack:
            function, nodes, callees = stack[-1]
            if not callees:
                stack.pop()
                if stack:
                    self._function(function, nodes)
            elif (callee := callees.pop()) not in self.functions:
                path = [caller.name for caller, _, _ in stack[1:]]
                if callee.name in path:
                    cycle = " -> ".join([*path[path.index(callee.name) :], callee.name])
                    raise Error(f"recursive functions are not supported: {cycle}")
                limits.check("max_nesting", len(stack), "the depth of calls")
                nodes = callee.schedule([tensor.node for tensor in callee.returned() if tensor.node] + callee.effects())
                stack.append((callee, nodes, self._callees(callee, nodes)))

    def _callees(self, graph: Graph, order: Sequence[str]) -> list[Graph]:
        found = []
        for name in reversed(order):
            node = graph.nodes[name]
            if graph.is_call(node.op) or (node.op in OPS and _takes_functions(node.op)):
                with graph.blaming(name):
                    found += [callee for callees in graph.callees(node).values() for callee in callees]
        return found

    def _function(self, graph: Graph, order: Sequence[str]) -> None:
        def build(arguments: list[ir.Value]) -> list[ir.Value]:
            fed = {Tensor("", position): argument for position, argument in enumerate(arguments)}
            body = Body(graph, order, fed, self.state, self.functions)
            body.translate()
            results = [body.value(tensor) for tensor in graph.returned()]
            found, expected = [type_of(value).dtype for value in results], graph.returned_dtypes()
            require(found == expected, f"the function '{graph.name}' must return {expected}, found {found}")
            return results

        types = [TensorType(dtype, None) for dtype in graph.argument_dtypes]
        symbol = self.symbols.claim(graph.name or "function")
        with ir.Location.name(symbol):
            self.functions[graph] = structure.function(self.program.module, symbol, types, build, public=False)


def _takes_functions(op: str) -> bool:
    return any("func" in attr.kind for attr in OPS[op].signature.attrs.values())
