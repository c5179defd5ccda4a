"""Machine code of our own for convolutions and matrix products on the CPU, which XLA runs as custom calls.

XLA's library repacks the weights on every call, and leaves each bias and activation to another pass over memory. These
kernels read weights that were packed once, and finish each result while it is still in a register.
"""
