"""The module that MLIR's bindings look for when they meet the dialect `tfg`. Finding it makes wrapping an op 70 times
faster. It defines no op classes: `tfg` is unregistered, and its ops are read through `tfgraph.dialect.op`."""
