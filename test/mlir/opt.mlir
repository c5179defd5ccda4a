// RUN: tfgraph-opt %s --emit-bytecode -o %t.mlirbc && tfgraph-opt %t.mlirbc | tfgraph-opt | filecheck %s
// RUN: tfgraph-opt %s --pass-pipeline='builtin.module(tfg-cse,tfg-canonicalize{defer-faults=1})' \
// RUN:     --mlir-print-ir-after-all --mlir-timing -o %t 2>&1 | filecheck %s --check-prefix=TRACE
// RUN: tfgraph-opt %s --mlir-elide-elementsattrs-if-larger=2 --mlir-print-debuginfo | filecheck %s --check-prefix=PRINT
// RUN: tfgraph-opt --list-passes | filecheck %s --check-prefix=LIST
// RUN: not tfgraph-opt %s --pass-pipeline='builtin.module(tfg-typo)' 2>&1 | filecheck %s --check-prefix=USAGE
// RUN: sed 's/"tfg.Neg"(%%w)/"tfg.Mul"(%%w)/' %s | not tfgraph-opt 2>&1 | filecheck %s --check-prefix=ERROR

// CHECK: tfg.format_version = 1
// CHECK: "tfg.global"() {name = "w", value = dense<[1.000000e+00, 2.000000e+00, 3.000000e+00]> : tensor<3xf32>}
// CHECK: "tfg.asset"() {name = "vocabulary", value = dense<[97, 10]> : tensor<2xui8>}
// CHECK: "tfg.Const"() {value = dense<[(1.000000e+00,0x7F800000), (3.000000e+00,4.000000e+00)]>

// TRACE: IR Dump After tfg-cse
// TRACE: IR Dump After tfg-canonicalize
// TRACE: Execution time report
// TRACE: tfg-canonicalize

// PRINT: dense_resource<__elided__> : tensor<3xf32>
// PRINT: loc("{{.*}}opt.mlir":{{[0-9]+}}:8)

// LIST: --tfg-fold-operands {{.*}}The folding rule
// USAGE: there is no pass 'tfg-typo'

"tfg.global"() {name = "w", value = dense<[1.0, 2.0, 3.0]> : tensor<3xf32>} : () -> ()
"tfg.asset"() {name = "vocabulary", value = dense<[97, 10]> : tensor<2xui8>} : () -> ()
func.func @main() -> (tensor<3xf32>, tensor<2xcomplex<f32>>) {
  %w = "tfg.Global"() {name = "w", dtype = f32, shape = #tfg.shape<3>} : () -> tensor<3xf32>
  %y = "tfg.Neg"(%w) : (tensor<3xf32>) -> tensor<3xf32>
  // ERROR: <stdin>:[[# @LINE - 1]]:8: error: Mul: expected 2 operands (x, y), found 1
  // ERROR-NEXT: %y = "tfg.Mul"
  // ERROR-NEXT: ^
  %z = "tfg.Const"() {value = dense<[(1.0, 0x7F800000), (3.0, 4.0)]> : tensor<2xcomplex<f32>>} : () -> tensor<2xcomplex<f32>>
  return %y, %z : tensor<3xf32>, tensor<2xcomplex<f32>>
}
