import numpy as np
from oracle import cases, each_dtype, f32, refused, same, sample

test_shape = cases(
    same("Shape", f32(2, 0, 3)),
    same("Shape", f32(), out_type="int64"),
)

test_reshape = cases(
    each_dtype("Reshape", lambda dtype: [sample(dtype, 2, 3), [3, 2]]),
    same("Reshape", f32(2, 3), [-1, 2]),
    same("Reshape", f32(1, 1), np.array([], "int64")),
    same("Reshape", f32(0, 6), [-1, 2]),
    same("Reshape", f32(0, 6), [0, -1, 2]),
    same("Reshape", [["a", "b"]], [2]),
    refused("Reshape", f32(2, 3), [4]),
    refused("Reshape", f32(2, 3), [-1, -1]),
    refused("Reshape", f32(2, 3), [-1, 4]),
)
