"""Ops that only the passes for speed create."""

from jaxlib.mlir import ir

from tfgraph.dialect import TensorType
from tfgraph.errors import require
from tfgraph.lowering import Value, hlo, lowers
from tfgraph.native.loader import KERNELS

FFI = 4  # StableHLO's number for this kind of custom call.


@lowers("FusionBarrier")
def barrier(input: Value) -> Value:
    return hlo.barrier(input)


@lowers("NativeProduct")
def native_product(inputs: list[Value], kernel: str, result: TensorType) -> Value:
    """Machine code trusts its buffers, so their sizes are checked here."""
    require(kernel in KERNELS, "this op is for the process that made it; store the model as it was before tuning")
    product, _ = KERNELS[kernel]
    rows, spare = divmod(result.size or 0, product.columns)
    fits = rows and not spare and [x.size for x in inputs] == product.operand_sizes(rows)
    require(fits, "the shapes do not fit the kernel")
    call = {
        "call_target_name": kernel,
        "api_version": ir.IntegerAttr.get(ir.IntegerType.get_signless(32), FFI),
        "backend_config": ir.DictAttr.get({}),
        "operand_layouts": _row_major([x.rank for x in inputs]),
        "result_layouts": _row_major([2]),
    }
    return hlo.emit("custom_call", result.dtype, (rows, product.columns), *inputs, **call).reshape(result.dims)


def _row_major(ranks: list[int]) -> ir.Attribute:
    layouts = (f"dense<{list(range(rank))[::-1] or ''}> : tensor<{rank}xindex>" for rank in ranks)
    return ir.Attribute.parse(f"[{', '.join(layouts)}]")
