// RUN: tfgraph-opt %s --tfg-canonicalize | filecheck %s

// CHECK-LABEL: func.func @nothing_moves
// CHECK-NEXT: return %arg0 :
func.func @nothing_moves(%x: tensor<?x4xf32>) -> tensor<*xf32> {
  %0 = "tfg.Reshape"(%x) {shape = array<i64: -1, 4>} : (tensor<?x4xf32>) -> tensor<*xf32>
  %1 = "tfg.Slice"(%0) {begin = array<i64: 0, 0>, size = array<i64: -1, 4>} : (tensor<*xf32>) -> tensor<*xf32>
  %2 = "tfg.StridedSlice"(%1) {begin = array<i64: 5, 0>, end = array<i64: 0, 9>, strides = array<i64: 1, 1>,
                               begin_mask = 1, end_mask = 1} : (tensor<*xf32>) -> tensor<*xf32>
  %3 = "tfg.Transpose"(%2) {perm = array<i64: 0, 1>} : (tensor<*xf32>) -> tensor<*xf32>
  %4 = "tfg.Tile"(%3) {multiples = array<i64: 1, 1>} : (tensor<*xf32>) -> tensor<*xf32>
  %5 = "tfg.Pad"(%4) {paddings = dense<0> : tensor<2x2xi32>} : (tensor<*xf32>) -> tensor<*xf32>
  return %5 : tensor<*xf32>
}

// Each of these keeps the shape, but not the order of the elements.
// CHECK-LABEL: func.func @same_shape_other_order
// CHECK-NEXT: tfg.Transpose
// CHECK-NEXT: tfg.StridedSlice
func.func @same_shape_other_order(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %0 = "tfg.Transpose"(%x) {perm = array<i64: 1, 0>} : (tensor<3x3xf32>) -> tensor<3x3xf32>
  %1 = "tfg.StridedSlice"(%0) {begin = array<i64: 0>, end = array<i64: 0>, strides = array<i64: -1>,
                               begin_mask = 1, end_mask = 1} : (tensor<3x3xf32>) -> tensor<3x3xf32>
  return %1 : tensor<3x3xf32>
}

// The unknown dimension need not be 4.
// CHECK-LABEL: func.func @unknown_dimension
// CHECK-NEXT: tfg.Reshape
// CHECK-NEXT: tfg.Slice
// CHECK-NEXT: tfg.StridedSlice
// CHECK-NEXT: tfg.BroadcastTo
func.func @unknown_dimension(%x: tensor<?xf32>) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) {
  %0 = "tfg.Reshape"(%x) {shape = array<i64: 4>} : (tensor<?xf32>) -> tensor<*xf32>
  %1 = "tfg.Slice"(%x) {begin = array<i64: 0>, size = array<i64: 4>} : (tensor<?xf32>) -> tensor<*xf32>
  %2 = "tfg.StridedSlice"(%x) {begin = array<i64: 0>, end = array<i64: 4>, strides = array<i64: 1>}
      : (tensor<?xf32>) -> tensor<*xf32>
  %3 = "tfg.BroadcastTo"(%x) {shape = array<i64: 4>} : (tensor<?xf32>) -> tensor<*xf32>
  return %0, %1, %2, %3 : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>
}

// The slice has yet to check that it begins at zero.
// CHECK-LABEL: func.func @unknown_begin
// CHECK-NEXT: tfg.Slice
func.func @unknown_begin(%x: tensor<4xf32>, %begin: tensor<1xi32>) -> tensor<4xf32> {
  %0 = "tfg.Slice"(%x, %begin) {size = array<i64: 4>} : (tensor<4xf32>, tensor<1xi32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: func.func @reshapes_merge
// CHECK-NEXT: "tfg.Reshape"(%arg0) {shape = array<i64: 3, 2>}
// CHECK-NEXT: return %{{.*}}, %arg0 :
func.func @reshapes_merge(%x: tensor<2x3xf32>) -> (tensor<*xf32>, tensor<*xf32>) {
  %0 = "tfg.ExpandDims"(%x) {axis = 0} : (tensor<2x3xf32>) -> tensor<*xf32>
  %1 = "tfg.Reshape"(%0) {shape = array<i64: 6>} : (tensor<*xf32>) -> tensor<*xf32>
  %2 = "tfg.Reshape"(%1) {shape = array<i64: -1, 2>} : (tensor<*xf32>) -> tensor<*xf32>
  %3 = "tfg.Squeeze"(%0) : (tensor<*xf32>) -> tensor<*xf32>
  return %2, %3 : tensor<*xf32>, tensor<*xf32>
}

// The first reshape fails unless the length is a multiple of 4.
// CHECK-LABEL: func.func @reshape_that_may_fail
// CHECK-NEXT: array<i64: -1, 4>
// CHECK-NEXT: array<i64: -1, 2>
func.func @reshape_that_may_fail(%x: tensor<?xf32>) -> tensor<*xf32> {
  %0 = "tfg.Reshape"(%x) {shape = array<i64: -1, 4>} : (tensor<?xf32>) -> tensor<*xf32>
  %1 = "tfg.Reshape"(%0) {shape = array<i64: -1, 2>} : (tensor<*xf32>) -> tensor<*xf32>
  return %1 : tensor<*xf32>
}

// CHECK-LABEL: func.func @transposes_merge
// CHECK-NEXT: "tfg.Transpose"(%arg0) {perm = array<i64: 2, 1, 0>}
// CHECK-NEXT: return %{{.*}}, %arg0 :
func.func @transposes_merge(%x: tensor<?x3x4xf32>) -> (tensor<*xf32>, tensor<*xf32>) {
  %0 = "tfg.Transpose"(%x) {perm = array<i64: 1, 2, 0>} : (tensor<?x3x4xf32>) -> tensor<*xf32>
  %1 = "tfg.Transpose"(%0) {perm = array<i64: 1, 0, 2>} : (tensor<*xf32>) -> tensor<*xf32>
  %2 = "tfg.Transpose"(%0) {perm = array<i64: 2, 0, 1>} : (tensor<*xf32>) -> tensor<*xf32>
  return %1, %2 : tensor<*xf32>, tensor<*xf32>
}

// CHECK-LABEL: func.func @conjugation_stays
// CHECK-NEXT: tfg.ConjugateTranspose
// CHECK-NEXT: tfg.Transpose
func.func @conjugation_stays(%x: tensor<2x3xcomplex<f32>>) -> tensor<*xcomplex<f32>> {
  %0 = "tfg.ConjugateTranspose"(%x) {perm = array<i64: 1, 0>} : (tensor<2x3xcomplex<f32>>) -> tensor<*xcomplex<f32>>
  %1 = "tfg.Transpose"(%0) {perm = array<i64: 1, 0>} : (tensor<*xcomplex<f32>>) -> tensor<*xcomplex<f32>>
  return %1 : tensor<*xcomplex<f32>>
}

// Only the Unpack along the packed axis undoes the Pack.
// CHECK-LABEL: func.func @unpack_of_pack
// CHECK-NEXT: tfg.Pack
// CHECK-NEXT: %[[COLUMNS:.*]]:2 = "tfg.Unpack"{{.*}}axis = 1
// CHECK-NEXT: return %arg1, %[[COLUMNS]]#1 :
func.func @unpack_of_pack(%x: tensor<2xf32>, %y: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %0 = "tfg.Pack"(%x, %y) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2x2xf32>
  %rows:2 = "tfg.Unpack"(%0) {num = 2} : (tensor<2x2xf32>) -> (tensor<2xf32>, tensor<2xf32>)
  %columns:2 = "tfg.Unpack"(%0) {num = 2, axis = 1} : (tensor<2x2xf32>) -> (tensor<2xf32>, tensor<2xf32>)
  return %rows#1, %columns#1 : tensor<2xf32>, tensor<2xf32>
}

// CHECK-LABEL: func.func @zeros_need_only_a_shape
// CHECK-NEXT: dense<0.000000e+00> : tensor<2xf32>
// CHECK-NEXT: "tfg.ZerosLike"(%arg1)
func.func @zeros_need_only_a_shape(%x: tensor<2xf32>, %y: tensor<?xf32>) -> (tensor<2xf32>, tensor<?xf32>) {
  %0 = "tfg.ZerosLike"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %1 = "tfg.ZerosLike"(%y) : (tensor<?xf32>) -> tensor<?xf32>
  return %0, %1 : tensor<2xf32>, tensor<?xf32>
}

// The known entries of a shape vector survive every op that only moves them.
// CHECK-LABEL: func.func @partly_known_shape
// CHECK: "tfg.Fill"{{.*}} -> tensor<5x?x3x5x?x3xf32>
func.func @partly_known_shape(%x: tensor<?x3x5xf32>, %value: tensor<f32>) -> tensor<*xf32> {
  %order = "tfg.Const"() {value = dense<[2, 0]> : tensor<2xi32>} : () -> tensor<2xi32>
  %shape = "tfg.Shape"(%x) : (tensor<?x3x5xf32>) -> tensor<*xi32>
  %dims:3 = "tfg.Unpack"(%shape) {num = 3} : (tensor<*xi32>) -> (tensor<*xi32>, tensor<*xi32>, tensor<*xi32>)
  %first = "tfg.StridedSlice"(%shape) {begin = array<i64: 0>, end = array<i64: 1>, strides = array<i64: 1>,
                                       shrink_axis_mask = 1} : (tensor<*xi32>) -> tensor<*xi32>
  %gathered = "tfg.GatherV2"(%shape, %order) {axis = 0} : (tensor<*xi32>, tensor<2xi32>) -> tensor<*xi32>
  %rest = "tfg.Slice"(%shape) {begin = array<i64: 1>, size = array<i64: -1>} : (tensor<*xi32>) -> tensor<*xi32>
  %packed = "tfg.Pack"(%first, %dims#1) : (tensor<*xi32>, tensor<*xi32>) -> tensor<*xi32>
  %all = "tfg.ConcatV2"(%gathered, %rest, %packed) {axis = 0}
      : (tensor<*xi32>, tensor<*xi32>, tensor<*xi32>) -> tensor<*xi32>
  %0 = "tfg.Fill"(%all, %value) : (tensor<*xi32>, tensor<f32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}
