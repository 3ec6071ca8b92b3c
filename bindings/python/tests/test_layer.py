"""`SparseLinear`."""

import copy
import io
import json
from pathlib import Path
from typing import Any

import numpy
import pytest
import scipy.sparse
from support import Backend, need, numbers, untidy_matrix, with_values

import spmv_tune
from spmv_tune._kernels import ADJOINT, PLAIN

torch = need("torch")
SparseLinear = spmv_tune.torch.SparseLinear


def dense_forward(layer: Any, x: Any) -> Any:
    weight = layer.values.new_zeros(layer.out_features, layer.in_features)
    return x @ weight.index_put((layer.rows, layer.columns), layer.values, accumulate=True).T


@pytest.mark.parametrize("trainable", [False, True])
def test_it_multiplies_along_the_last_axis(tensors: Backend, trainable: bool) -> None:
    rng = numpy.random.default_rng(0)
    a = untidy_matrix(rng, form="csc")
    layer = SparseLinear(tensors.matrix(a), trainable)
    assert [(name, it.requires_grad) for name, it in layer.named_parameters()] == [("values", trainable)]
    tensors.check(layer.values, a.data)
    for shape in [5, (0, 5), (3, 5), (2, 3, 5)]:
        x = numbers(rng, shape)
        tensors.check(layer(tensors.array(x)), x @ a.toarray().T)
    with torch.inference_mode():
        tensors.check(layer(tensors.array(x)), x @ a.toarray().T)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_gradients_are_right_to_the_second_order(tensors: Backend, dtype: str) -> None:
    rng = numpy.random.default_rng(0)
    layer = SparseLinear(tensors.matrix(untidy_matrix(rng, (4, 3), dtype)), trainable=True)
    inputs = (tensors.array(numbers(rng, (2, 3), dtype)).requires_grad_(), layer.values.detach().requires_grad_())

    def forward(x: Any, values: Any) -> Any:
        return torch.func.functional_call(layer, {"values": values}, x)

    assert torch.autograd.gradcheck(forward, inputs)
    assert torch.autograd.gradgradcheck(forward, inputs)


def test_the_registered_operators_pass_opcheck(tensors: Backend) -> None:
    rng = numpy.random.default_rng(0)
    layer = SparseLinear(tensors.matrix(untidy_matrix(rng)), trainable=True)
    x, y = (tensors.array(numbers(rng, (2, length))).requires_grad_() for length in (5, 7))
    pattern = (layer.rows, layer.columns, layer._kernels.handle)
    for order in ["row", "column"]:
        arguments = (x, layer.values, *pattern, True, False, 7, order, True)
        torch.library.opcheck(torch.ops.spmv_tune.linear.default, arguments)
    torch.library.opcheck(torch.ops.spmv_tune.sampled_outer.default, (y, x, *pattern))


def test_a_gradient_takes_no_dense_matrix() -> None:
    size = 1 << 21  # dense, it would take 16 TiB
    layer = SparseLinear(scipy.sparse.eye_array(size, dtype="float32"), trainable=True)
    x = torch.arange(5.0)[:, None].expand(5, size)
    layer(x).sum().backward()
    assert torch.equal(layer.values.grad, torch.full((size,), 10.0))


@pytest.mark.parametrize("mode", ["eager", "compiled", "unfrozen"])
def test_it_sees_an_optimizers_steps(tensors: Backend, mode: str) -> None:
    rng = numpy.random.default_rng(0)
    layer = SparseLinear(tensors.matrix(untidy_matrix(rng)), trainable=mode != "unfrozen")
    x = tensors.array(numbers(rng, (3, 5))).requires_grad_()
    if mode == "unfrozen":
        layer(x)
        layer.requires_grad_()
    forward = torch.compile(layer, fullgraph=True) if mode == "compiled" else layer
    optimizer = torch.optim.SGD(layer.parameters(), lr=0.01, fused=True)
    for _ in range(3):
        found, expected = forward(x).square().sum(), dense_forward(layer, x).square().sum()
        gradients = [torch.autograd.grad(loss, (x, layer.values)) for loss in (found, expected)]
        torch.testing.assert_close((found, gradients[0]), (expected, gradients[1]))
        layer.values.grad = gradients[0][1]
        optimizer.step()


@pytest.mark.parametrize("trainable", [False, True])
def test_it_follows_its_state(tensors: Backend, trainable: bool) -> None:
    rng = numpy.random.default_rng(0)
    a, x = untidy_matrix(rng), numbers(rng, (3, 5))
    layer = SparseLinear(a, trainable)
    layer(torch.tensor(x))
    layer.to(tensors.device)
    for b in [a, with_values(a, 2 * a.data), untidy_matrix(rng)]:
        layer.load_state_dict(SparseLinear(b).state_dict())
        tensors.check(layer(tensors.array(x)), x @ b.T)
    file = io.BytesIO()
    torch.save(layer, file)
    file.seek(0)
    copies = [copy.deepcopy(layer), torch.load(file, weights_only=False)]
    with torch.no_grad():
        layer.values *= 2
    tensors.check(layer.float()(tensors.array(x).float()), (2 * x @ b.T).astype("float32"))
    tensors.check(layer.half()(tensors.array(x).half()), (2 * x @ b.T).astype("float16"))
    for other in copies:
        tensors.check(other(tensors.array(x)), x @ b.T)


def test_a_saved_layer_of_the_first_format_opens() -> None:
    layer = torch.load(Path(__file__).with_name("layer-v1.pt"), weights_only=False)
    # It stores the value 2049 as f16.
    assert layer(torch.ones(1, 2, dtype=torch.float64)).tolist() == [[2048.0, 3.0]]


def test_it_searches_with_a_budget() -> None:
    layer = SparseLinear(untidy_matrix(numpy.random.default_rng(0)), budget=0)
    x = torch.ones(5, dtype=torch.float64)
    assert torch.equal(layer(x), dense_forward(layer, x))
    assert list(layer._kernels._kernels.reports) == [PLAIN]


@pytest.mark.parametrize("compiled", [False, True])
def test_its_backward_pass_uses_a_tuned_adjoint(tensors: Backend, compiled: bool) -> None:
    rng = numpy.random.default_rng(0)
    a, x, gradient = untidy_matrix(rng), numbers(rng, (3, 5)), numbers(rng, (3, 7))
    layer = SparseLinear(tensors.matrix(a), budget=0, vectors=3, use_cache=False)
    forward = torch.compile(layer, fullgraph=True, backend="aot_eager") if compiled else layer
    own = tensors.array(x).requires_grad_()
    forward(own).backward(tensors.array(gradient))
    tensors.check(own.grad, gradient @ a)
    plan = json.loads(layer._kernels._kernels.reports[ADJOINT])["plan"]
    assert (plan["transpose"], plan["vectors"], plan["order"]) == (True, 3, "column")


def test_a_bad_input() -> None:
    layer = SparseLinear(untidy_matrix(numpy.random.default_rng(0)), dtype=torch.float32)
    for x, error, cause in [
        (torch.ones(5, 3), ValueError, "shape"),
        (torch.ones(5, device="meta"), ValueError, "x is on meta"),
        (torch.ones(5, dtype=torch.float64), TypeError, "would round"),
        (numpy.ones(5), TypeError, "tensor"),
    ]:
        with pytest.raises(error, match=cause):
            layer(x)


def test_training_steps_replay_from_a_cuda_graph() -> None:
    gpu, rng = Backend("torch-cuda"), numpy.random.default_rng(0)
    layer, x = SparseLinear(gpu.matrix(untidy_matrix(rng)), trainable=True), gpu.array(numbers(rng, (3, 5)))
    reference = copy.deepcopy(layer)

    def step(model: Any, forward: Any) -> None:
        (gradient,) = torch.autograd.grad(forward(x).square().sum(), model.values)
        with torch.no_grad():
            model.values -= 0.001 * gradient

    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        step(layer, layer)
    with torch.cuda.graph(graph, stream=stream):
        step(layer, layer)
    for _ in range(3):
        graph.replay()
    for _ in range(4):
        step(reference, lambda x: dense_forward(reference, x))
    torch.testing.assert_close(layer.values, reference.values)


def test_the_compiler_makes_cuda_graphs_of_a_layer_and_an_operator() -> None:
    gpu, rng = Backend("torch-cuda"), numpy.random.default_rng(0)
    a = untidy_matrix(rng)
    layer, A = SparseLinear(gpu.matrix(a)), spmv_tune.Operator(gpu.matrix(a))
    compiled = torch.compile(lambda x: layer(x) @ A, fullgraph=True, mode="reduce-overhead")
    for x in numbers(rng, (4, 2, 5)):
        gpu.check(compiled(gpu.array(x)), x @ a.T @ a)
