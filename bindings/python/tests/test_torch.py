"""`A @ x` under autograd and `torch.compile`."""

import subprocess
import sys
from typing import Any

import numpy
import pytest
from support import Backend, need, numbers, untidy_matrix

from spmv_tune import Operator

torch = need("torch")


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_gradients_are_right_to_the_second_order(tensors: Backend, dtype: str) -> None:
    rng = numpy.random.default_rng(0)
    A = Operator(tensors.matrix(untidy_matrix(rng, (4, 3), dtype)))
    for product, shape in [(A.__matmul__, 3), (A.T.__matmul__, (4, 2)), (A.H.__matmul__, 4), (A.__rmatmul__, (2, 4))]:
        for x_dtype in ["float64", "complex128"]:
            x = tensors.array(numbers(rng, shape, x_dtype)).requires_grad_()
            assert torch.autograd.gradcheck(product, x)
            assert torch.autograd.gradgradcheck(product, x)


def test_the_registered_operator_passes_opcheck(tensors: Backend) -> None:
    import spmv_tune.torch  # noqa: F401

    rng = numpy.random.default_rng(0)
    A = Operator(tensors.matrix(untidy_matrix(rng)))
    cases = [(5, "float64", "column"), ((2, 3, 5), "float64", "column"), (5, "complex128", "column")]
    for shape, dtype, order in [*cases, ((3, 5), "float64", "row"), ((3, 5), "complex128", "row")]:
        arguments = (tensors.array(numbers(rng, shape, dtype)).requires_grad_(), A._kernels.handle, 0, 7, order)
        torch.library.opcheck(torch.ops.spmv_tune.multiply.default, arguments)


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_whole_graph_compiles(tensors: Backend, dynamic: bool) -> None:
    rng = numpy.random.default_rng(0)

    def model(A: Any, x: Any, y: Any) -> Any:
        return (A.T @ (A @ x).relu()).sum() + (y @ A).square().sum()

    compiled = torch.compile(model, fullgraph=True, dynamic=dynamic, backend="aot_eager")
    for columns in [2, 3]:
        a = untidy_matrix(rng)
        x, y = tensors.array(numbers(rng, (5, columns))).requires_grad_(), tensors.array(numbers(rng, 7))
        A = Operator(a, device=tensors.device)
        found, expected = compiled(A, x, y), model(tensors.array(a.toarray()), x, y)
        assert torch.equal(found, expected)
        assert torch.equal(*(torch.autograd.grad(loss, x)[0] for loss in (found, expected)))


def test_a_result_may_be_changed_in_place_and_outlive_its_operator(tensors: Backend) -> None:
    a, x = untidy_matrix(numpy.random.default_rng(0)), tensors.array(numpy.ones(5)).requires_grad_()
    y = Operator(a, device=tensors.device) @ x
    y *= 2
    y.sum().backward()
    tensors.check(x.grad, 2 * a.sum(axis=0))


@pytest.mark.parametrize("compiled", [False, True])
def test_a_product_and_its_gradient_keep_the_order_of_x(tensors: Backend, compiled: bool) -> None:
    rng = numpy.random.default_rng(0)
    a, x, gradient = untidy_matrix(rng), numbers(rng, (5, 3)), numbers(rng, (7, 3))
    A = Operator(a, device=tensors.device)

    def product(x: Any) -> Any:
        return A @ x

    forward = torch.compile(product, fullgraph=True, backend="aot_eager") if compiled else product
    for own, y_strides in [(tensors.array(x), (3, 1)), (tensors.array(x.T.copy()).T, (1, 7))]:
        y = forward(own.requires_grad_())
        (found,) = torch.autograd.grad(y, own, tensors.array(gradient))
        assert (y.stride(), found.stride()) == (y_strides, own.stride())
        tensors.check(y, a @ x)
        tensors.check(found, a.T @ gradient)


def test_half_precision_and_vmap(tensors: Backend) -> None:
    rng = numpy.random.default_rng(0)
    a, x = untidy_matrix(rng, dtype="float32", form="coo"), numbers(rng, (3, 5), "float32")
    A = Operator(tensors.matrix(a).bfloat16())
    tensors.check(A @ tensors.array(x[0]).bfloat16(), a @ x[0])
    tensors.check(torch.vmap(lambda row: A @ row)(tensors.array(x)), x @ a.T)


def test_a_gradient_is_never_dropped(tensors: Backend) -> None:
    a = untidy_matrix(numpy.random.default_rng(0))
    A = Operator(a, device=tensors.device, values="changing")
    x, y = tensors.array(numpy.ones(5)), tensors.array(numpy.ones(7))
    needy = x.clone().requires_grad_()
    with pytest.raises(RuntimeError, match="SparseLinear"):
        Operator(tensors.matrix(a).requires_grad_())
    with pytest.raises(RuntimeError, match="cannot be differentiated"):
        A.apply(needy, y)
    with pytest.raises(RuntimeError, match="cannot be differentiated"):
        A.update(tensors.array(a.data).requires_grad_())
    with pytest.raises(NotImplementedError, match="forward-mode"):
        torch.func.jvp(lambda x: A @ x, (x,), (x,))
    with torch.autograd.forward_ad.dual_level(), pytest.raises(RuntimeError, match="cannot be differentiated"):
        A.apply(torch.autograd.forward_ad.make_dual(x, x), y)
    # Only newer releases of PyTorch can apply this to a registered operator.
    try:
        tensors.check(torch.func.grad(lambda x: (A @ x).sum())(x), a.sum(axis=0))
    except RuntimeError as error:
        assert "functorch" in str(error)


def test_a_backward_pass_fails_if_what_it_saved_has_changed(tensors: Backend) -> None:
    a = untidy_matrix(numpy.random.default_rng(0))
    A = Operator(a, device=tensors.device, values="changing")
    x, y = tensors.array(numpy.ones(5)).requires_grad_(), tensors.array(numpy.ones(7))
    through_operator, through_y = (A @ x).sum(), (x[0] * y).sum()
    A.update(2 * a.data)
    A.apply(x.detach(), y)
    with pytest.raises(RuntimeError, match="was updated"):
        through_operator.backward()
    with pytest.raises(RuntimeError, match="inplace"):
        through_y.backward()


def test_tensors_that_are_no_matrix() -> None:
    dense = torch.ones(2, 2)
    with pytest.raises(TypeError, match="dense tensor"):
        Operator(dense)
    with pytest.raises(ValueError, match="two dimensions"):
        Operator(torch.ones(2, 2, 2).to_sparse_csr())
    with pytest.raises(ValueError, match="must be sparse"):
        Operator(dense.to_sparse(1))
    assert Operator(dense.to_sparse_bsr((1, 2))).nnz == 4


def test_a_compiled_product_may_be_the_first() -> None:
    script = """
import torch, spmv_tune
A = spmv_tune.Operator(torch.ones(2, 2).triu().to_sparse())
compiled = torch.compile(lambda x: [A @ x, x @ A], fullgraph=True, backend="aot_eager")
assert [y.tolist() for y in compiled(torch.ones(2))] == [[2, 1], [1, 2]]
# A default device passes every call through `__torch_function__`, which breaks the graph in older releases.
torch.set_default_device("cpu")
compiled = torch.compile(lambda x: [A @ x, x @ A], backend="aot_eager")
assert [y.tolist() for y in [*compiled(torch.ones(2)), torch.ones(2) @ A]] == [[2, 1], [1, 2], [1, 2]]
"""
    subprocess.run([sys.executable, "-c", script], check=True)
