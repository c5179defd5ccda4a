"""Optimiser steps. Each formula serves both `ResourceApplyX` and `ResourceSparseApplyX`.

A formula takes the values of the op's variables, and returns their new values in the same order.
"""

import functools
from collections.abc import Callable
from typing import Any

from tfgraph.dialect import Effect, Node, Operand, Symbol, build, declare, dtypes, expands, shapes, signature
from tfgraph.dialect.ops.variable_updates import step_rows
from tfgraph.dialect.ops.variables import held, shaped_like, store, value_of
from tfgraph.dialect.rule import Rule

Formula = Callable[..., list[Symbol]]
_FORMULAS: dict[str, Rule] = {}
_GRADIENTS = ("grad", "delta")


def _operands(node: Node, operands: tuple[Any, ...]) -> tuple[list[Any], dict[str, Any], Any]:
    """The variables, the hyperparameters by name, and the gradient."""
    named = dict(zip(node.slots, operands))
    variables = [named.pop(name) for name, operand in list(named.items()) if operand.dtype is dtypes.resource]
    [gradient] = [named.pop(name) for name in _GRADIENTS if name in named]
    named.pop("indices", None)
    return variables, named, gradient


def infer(*operands: Operand, node: Node, indices: Operand | None = None) -> None:
    variables, hyperparameters, gradient = _operands(node, operands)
    for name, scalar in hyperparameters.items():
        scalar.ranked(0, name)
    shape = shapes.same([held(variable, gradient.dtype).shape for variable in variables], "the variables' shapes")
    if indices:
        Operand(gradient.type._replace(shape=shape)).at_least(1, "var")
        shape = shape and (*indices.ranked(1, "indices"), *shape[1:])
    shapes.same([shape, gradient.shape], "the shapes of what is updated and of the gradient")


def _apply(node: Node, operands: tuple[Symbol, ...], values: list[Symbol], gradient: Symbol) -> list[Symbol]:
    _, hyperparameters, _ = _operands(node, operands)
    named = {name: build("EnsureShape", scalar, shape=()) for name, scalar in hyperparameters.items()}
    named |= dict.fromkeys(_GRADIENTS, shaped_like(gradient, values[0], "the shapes of the variable and the gradient"))
    named |= {name: shaped_like(value, values[0], "the variables' shapes") for name, value in zip(node.slots, values)}
    return _FORMULAS[node.name](node, [named.get(name) for name in node.slots])


def expand_dense(*operands: Symbol, node: Node) -> list[Symbol]:
    variables, _, gradient = _operands(node, operands)
    values = [value_of(variable, gradient.dtype) for variable in variables]
    for variable, value in zip(variables, _apply(node, operands, values, gradient), strict=True):
        store(variable, value)
    return []


def expand_sparse(*operands: Symbol, indices: Symbol, node: Node) -> list[Symbol]:
    variables, _, gradient = _operands(node, operands)
    indices = build("EnsureShape", indices, shape=(None,))
    rows = build("GatherV2", value_of(variables[0], gradient.dtype), indices, 0)
    gradient = shaped_like(gradient, rows, "the shapes of the rows and of the gradient")
    return step_rows(variables, indices, gradient, functools.partial(_apply, node, operands))


def optimizer(*kinds: str) -> Callable[[Formula], Formula]:
    def register(formula: Formula) -> Formula:
        for prefix, expansion in (("ResourceApply", expand_dense), ("ResourceSparseApply", expand_sparse)):
            names = [prefix + kind for kind in kinds if signature.of(prefix + kind)]
            declare(*names, effect=Effect.WRITE, ignores="use_locking")(infer)
            expands(*names)(expansion)
            _FORMULAS.update(dict.fromkeys(names, Rule(formula)))
        return formula

    return register


def _function(name: str) -> Callable[..., Symbol]:
    return lambda *operands: build(name, *operands)


sqrt, rsqrt, exp, power = map(_function, ("Sqrt", "Rsqrt", "Exp", "Pow"))
sign, magnitude, maximum, where = map(_function, ("Sign", "Abs", "Maximum", "SelectV2"))


def _average(old: Symbol, new: Symbol, decay: Symbol) -> Symbol:
    return old + (new - old) * (1 - decay)


@optimizer("GradientDescent")
def gradient_descent(var: Symbol, alpha: Symbol, delta: Symbol) -> list[Symbol]:
    return [var - delta * alpha]


@optimizer("ProximalGradientDescent")
def proximal_descent(
    var: Symbol, alpha: Symbol, l1: Symbol, l2: Symbol, grad: Any = None, delta: Any = None
) -> list[Symbol]:
    moved = var - (grad or delta) * alpha
    return [where(l1 > 0, sign(moved) * maximum(magnitude(moved) - alpha * l1, 0), moved) / (1 + l2 * alpha)]


@optimizer("Momentum")
def classical_momentum(
    var: Symbol, accum: Symbol, lr: Symbol, grad: Symbol, momentum: Symbol, use_nesterov: bool
) -> list[Symbol]:
    accum = accum * momentum + grad
    return [var - (grad * lr + accum * momentum * lr if use_nesterov else accum * lr), accum]


@optimizer("KerasMomentum")
def keras_momentum(
    var: Symbol, accum: Symbol, lr: Symbol, grad: Symbol, momentum: Symbol, use_nesterov: bool
) -> list[Symbol]:
    accum = accum * momentum - grad * lr
    return [var + (accum * momentum - grad * lr if use_nesterov else accum), accum]


@optimizer("Adagrad", "AdagradV2")
def adagrad(
    var: Symbol, accum: Symbol, lr: Symbol, grad: Symbol, update_slots: bool, epsilon: Symbol | None = None
) -> list[Symbol]:
    accum = accum + grad * grad if update_slots else accum
    return [var - (grad * lr / (sqrt(accum) + epsilon) if epsilon else grad * lr * rsqrt(accum)), accum]


def _check_regularizers(lr: Symbol, *strengths: Symbol, lr_may_be_zero: bool = False) -> None:
    build("Check", lr >= 0 if lr_may_be_zero else lr > 0, message="the learning rate must be positive")
    for strength in strengths:
        build("Check", strength >= 0, message="a regularization strength must not be negative")


@optimizer("ProximalAdagrad")
def proximal_adagrad(var: Symbol, accum: Symbol, lr: Symbol, l1: Symbol, l2: Symbol, grad: Symbol) -> list[Symbol]:
    _check_regularizers(lr, l1, l2)
    accum = accum + grad * grad
    return [*proximal_descent(var, lr * rsqrt(accum), l1, l2, grad), accum]


@optimizer("Adadelta")
def adadelta(
    var: Symbol, accum: Symbol, accum_update: Symbol, lr: Symbol, rho: Symbol, epsilon: Symbol, grad: Symbol
) -> list[Symbol]:
    accum = accum * rho + grad * grad * (1 - rho)
    update = sqrt(accum_update + epsilon) * rsqrt(accum + epsilon) * grad
    return [var - update * lr, accum, accum_update * rho + update * update * (1 - rho)]


@optimizer("RMSProp", "CenteredRMSProp")
def rms_prop(
    var: Symbol,
    ms: Symbol,
    mom: Symbol,
    lr: Symbol,
    rho: Symbol,
    momentum: Symbol,
    epsilon: Symbol,
    grad: Symbol,
    mg: Symbol | None = None,
) -> list[Symbol]:
    ms, mg = _average(ms, grad * grad, rho), mg and _average(mg, grad, rho)
    mom = mom * momentum + grad * lr / sqrt((ms - mg * mg if mg else ms) + epsilon)
    return [var - mom, mg, ms, mom] if mg else [var - mom, ms, mom]


@optimizer("Adam", "AdamWithAmsgrad")
def adam(
    var: Symbol,
    m: Symbol,
    v: Symbol,
    beta1_power: Symbol,
    beta2_power: Symbol,
    lr: Symbol,
    beta1: Symbol,
    beta2: Symbol,
    epsilon: Symbol,
    grad: Symbol,
    vhat: Symbol | None = None,
    use_nesterov: bool = False,
) -> list[Symbol]:
    m, v = _average(m, grad, beta1), _average(v, grad * grad, beta2)
    vhat = vhat and maximum(vhat, v)
    rate = lr * sqrt(1 - beta2_power) / (1 - beta1_power)
    var -= (grad * (1 - beta1) + beta1 * m if use_nesterov else m) * rate / (sqrt(vhat or v) + epsilon)
    return [var, m, v, vhat] if vhat else [var, m, v]


@optimizer("AdaMax")
def adamax(
    var: Symbol,
    m: Symbol,
    v: Symbol,
    beta1_power: Symbol,
    lr: Symbol,
    beta1: Symbol,
    beta2: Symbol,
    epsilon: Symbol,
    grad: Symbol,
) -> list[Symbol]:
    m, v = _average(m, grad, beta1), maximum(beta2 * v, magnitude(grad))
    return [var - lr / (1 - beta1_power) * (m / (v + epsilon)), m, v]


@optimizer("Ftrl", "FtrlV2")
def ftrl(
    var: Symbol,
    accum: Symbol,
    linear: Symbol,
    grad: Symbol,
    lr: Symbol,
    l1: Symbol,
    l2: Symbol,
    lr_power: Symbol,
    multiply_linear_by_lr: bool,
    node: Node,
    l2_shrinkage: Symbol | None = None,
) -> list[Symbol]:
    if "indices" in node.slots:  # TensorFlow's dense kernel checks nothing.
        _check_regularizers(lr, l1, l2, l2_shrinkage or l2, lr_may_be_zero=multiply_linear_by_lr)
        build("Check", lr_power <= 0, message="'lr_power' must not be positive")
    before, accum = power(accum, -lr_power), accum + grad * grad
    after = power(accum, -lr_power)
    grad = grad + 2 * l2_shrinkage * var if l2_shrinkage else grad
    if multiply_linear_by_lr:
        linear, l1, quadratic = linear + (grad * lr - (after - before) * var), l1 * lr, after + 2 * l2 * lr
    else:
        linear, quadratic = linear + (grad - (after - before) / lr * var), after / lr + 2 * l2
    return [where(magnitude(linear) > l1, (l1 * sign(linear) - linear) / quadratic, 0), accum, linear]


@optimizer("AddSign")
def add_sign(
    var: Symbol, m: Symbol, lr: Symbol, alpha: Symbol, sign_decay: Symbol, beta: Symbol, grad: Symbol
) -> list[Symbol]:
    m = m * beta + grad * (1 - beta)
    return [var - lr * (alpha + sign_decay * sign(grad) * sign(m)) * grad, m]


@optimizer("PowerSign")
def power_sign(
    var: Symbol, m: Symbol, lr: Symbol, logbase: Symbol, sign_decay: Symbol, beta: Symbol, grad: Symbol
) -> list[Symbol]:
    m = m * beta + grad * (1 - beta)
    return [var - lr * exp(logbase * sign_decay * sign(grad) * sign(m)) * grad, m]
