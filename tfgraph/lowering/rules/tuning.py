"""Ops that only the passes for speed create."""

from tfgraph.dialect import TensorType
from tfgraph.lowering import Value, hlo, lowers


@lowers("Barrier")
def barrier(input: Value) -> Value:
    return hlo.barrier(input)


@lowers("WinogradConv2D")
def winograd_convolution(input: Value, filter: Value, result: TensorType) -> Value:
    """The transforms are sums, not products with matrices, whose zeros would spread an infinity over its whole tile."""

    def spread(x: Value, axis: int) -> list[Value]:
        count = x.shape[axis] - 2
        a, b, c, d = (x[(slice(None),) * axis + (slice(start, start + count, 2),)] for start in range(4))
        return [a - c, b + c, c - b, b - d]

    def gather(a: Value, b: Value, c: Value, d: Value) -> list[Value]:
        return [a + b + c, b - c - d]

    points = [point for rows in spread(hlo.barrier(input), 1) for point in spread(rows, 2)]
    tiles = points[0].shape[:3]
    products = hlo.dot(hlo.stack(points).reshape([16, -1, input.shape[-1]]), filter, ([2], [1]), ([0], [0]))
    grid = products.reshape([4, 4, *tiles, -1])
    rows = zip(*(gather(*(grid[i, j] for i in range(4))) for j in range(4)))
    return hlo.stack([hlo.stack(gather(*row), 3) for row in rows], 2).reshape(result.dims)
