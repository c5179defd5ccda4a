"""Compiles kernels with LLVM, and makes them known to XLA. A kernel stays loaded for the life of the process."""

import functools
import hashlib
import os
import threading
import warnings

from tfgraph import disk_cache, jax_internals
from tfgraph.native import kernel, threads, tiling
from tfgraph.native.product import Product
from tfgraph.native.tiling import Registers, Tiling

PRODUCTS: dict[str, Product] = {}  # By the name of their custom call.
_WIDEST_FIRST = {"avx512f": Registers(16, 32), "avx": Registers(8, 16), "sse2": Registers(4, 16)}
_NEON = Registers(4, 32)
_lock = threading.Lock()


class _Compiler:
    def __init__(self) -> None:
        from llvmlite import binding  # It is slow to import, and many programs have no use for it.

        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        self.llvm, processor, features = binding, binding.get_host_cpu_name(), binding.get_host_cpu_features()
        self.registers = next((found for name, found in _WIDEST_FIRST.items() if features.get(name)), _NEON)
        self.identity = f"{binding.llvm_version_info} {processor} {features.flatten()}"
        target = binding.Target.from_triple(binding.get_process_triple())
        self.machine = target.create_target_machine(processor, features.flatten(), opt=2, jit=True)
        self.engine = binding.create_mcjit_compiler(binding.parse_assembly(""), self.machine)
        self.link(threads.runtime())

    def link(self, source: str) -> None:
        key = hashlib.sha256(f"{self.identity} {source}".encode()).hexdigest()
        if (code := disk_cache.load(key)) is None:
            with self.llvm.create_context() as context, self.llvm.parse_assembly(source, context) as module:
                module.triple, module.data_layout = self.machine.triple, str(self.machine.target_data)
                code = self.machine.emit_object(module)
            disk_cache.store(key, code)
        self.engine.add_object_file(self.llvm.ObjectFileRef.from_data(code))
        self.engine.finalize_object()


@functools.cache
def _compiler() -> _Compiler:
    return _Compiler()


def is_available() -> bool:
    """If not, XLA runs every op. The kernels wait with POSIX's `sched_yield`."""
    with _lock:
        return os.name == "posix" and os.environ.get("TFGRAPH_NATIVE") != "0" and _is_accepted()


@functools.cache
def _is_accepted() -> bool:
    """A later XLA may refuse the version of its interface that the kernels follow."""
    try:
        jax_internals.register_handler(threads.RUN, _compiler().engine.get_function_address(threads.RUN))
    except (ImportError, OSError, RuntimeError) as error:
        warnings.warn(f"tfgraph's own kernels cannot be used, so models will be slower: {error}", stacklevel=1)
        return False
    return True


def load(product: Product, rows: int) -> str:
    """The name of a custom call that computes the product for any number of rows, and is tuned for this number."""
    with _lock:
        return _load(product, tiling.choose(product, rows, _compiler().registers))


@functools.cache
def _load(product: Product, tiles: Tiling) -> str:
    name = f"tfgraph.{hashlib.sha256(repr((product, tiles)).encode()).hexdigest()[:24]}"
    _compiler().link(kernel.write(product, tiles, name))
    jax_internals.register_handler(name, _compiler().engine.get_function_address(name))
    PRODUCTS[name] = product
    return name
