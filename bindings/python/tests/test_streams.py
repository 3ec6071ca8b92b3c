"""Streams and CUDA graphs."""

import gc
from collections.abc import Callable
from typing import Any

import numpy
import pytest
import scipy.sparse
from support import Backend, numbers, untidy_matrix, with_values

from spmv_tune import Operator

# `clock64` would not do: each multiprocessor has its own, and on a shared GPU a kernel may resume on another.
SPIN = """
__device__ long long nanoseconds() {
    long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}
extern "C" __global__ void spin() {
    long long end = nanoseconds() + 250000000;
    while (nanoseconds() < end) {}
}
"""


def new_stream(gpu: Backend) -> Any:
    return gpu.module.cuda.Stream() if gpu.is_torch else gpu.module.cuda.Stream(non_blocking=True)


def using(gpu: Backend, stream: Any) -> Any:
    return gpu.module.cuda.stream(stream) if gpu.is_torch else stream


def synchronize(gpu: Backend) -> None:
    (gpu.module.cuda if gpu.is_torch else gpu.module.cuda.Device()).synchronize()


def keep_busy(gpu: Backend) -> None:
    """Holds the current stream up for about a quarter of a second."""
    if gpu.is_torch:
        gpu.module.cuda._sleep(500_000_000)
    else:
        gpu.module.RawKernel(SPIN, "spin")((1,), (1,), ())


def capture(gpu: Backend, work: Callable[[], object]) -> Callable[[], None]:
    """What replays the work, and waits for it."""
    synchronize(gpu)
    if gpu.is_torch:
        graph = gpu.module.cuda.CUDAGraph()
        with gpu.module.cuda.graph(graph):
            work()
    else:
        with new_stream(gpu) as stream:
            stream.begin_capture()
            work()
            graph = stream.end_capture()

    def replay() -> None:
        (graph.replay if gpu.is_torch else graph.launch)()
        synchronize(gpu)

    return replay


def test_a_product_follows_the_work_of_its_stream_and_the_host_does_not_wait(gpu: Backend) -> None:
    a, ones = untidy_matrix(numpy.random.default_rng(0)), numpy.ones(5)
    A, stream = Operator(a, device="cuda"), new_stream(gpu)
    x, by_object, by_handle = gpu.array(ones), gpu.array(numpy.zeros(7)), gpu.array(numpy.zeros(7))
    # The first use of a kernel or of a stream's memory may wait for the GPU.
    with using(gpu, stream):
        x *= 2
        A @ x
    synchronize(gpu)
    with using(gpu, stream):
        keep_busy(gpu)
        x *= 2
        by_current = A @ x
    A.apply(x, by_object, stream=stream)
    A.apply(x, by_handle, stream=stream.cuda_stream if gpu.is_torch else stream.ptr)
    assert not (stream.query() if gpu.is_torch else stream.done)
    stream.synchronize()
    for y in [by_current, by_object, by_handle]:
        gpu.check(y, a @ (4 * ones))


def test_two_streams_keep_the_order_of_the_calls(gpu: Backend) -> None:
    a, ones = untidy_matrix(numpy.random.default_rng(0)), numpy.ones(5)
    A, slow, quick = Operator(a, device="cuda", values="changing"), new_stream(gpu), new_stream(gpu)
    x, y, values = gpu.array(ones), gpu.array(numpy.zeros(7)), gpu.array(3 * a.data)
    A.update(gpu.array(a.data))
    A.apply(x, y)
    synchronize(gpu)
    with using(gpu, slow):
        keep_busy(gpu)
        A.update(values)
    A.apply(x, y, stream=quick)
    quick.synchronize()
    gpu.check(y, 3 * (a @ ones))


def test_streams_share_the_scratch_memory_of_long_rows(gpu: Backend) -> None:
    rng = numpy.random.default_rng(0)
    a, x = scipy.sparse.csr_array(numbers(rng, (3, 200_000))), numbers(rng, (4, 200_000))
    A, streams = Operator(a, device="cuda", deterministic=True), [new_stream(gpu) for _ in x]
    own, y = gpu.array(x), gpu.array(numpy.zeros((4, 3)))
    synchronize(gpu)
    for _ in range(100):
        for at, stream in enumerate(streams):
            A.apply(own[at], y[at], beta=1, stream=stream)
    synchronize(gpu)
    gpu.check(y, 100 * (a @ x.T).T)


def test_a_graph_replays_updates_and_products(gpu: Backend) -> None:
    rng = numpy.random.default_rng(0)
    a = untidy_matrix(rng)
    A = Operator(a, device="cuda", values="changing")
    transpose, results = A.T, []
    values, x, y = gpu.array(a.data), gpu.array(numpy.zeros(5)), gpu.array(numpy.zeros(7))

    def work() -> None:
        A.update(values)
        A.apply(x, y)
        results.append(transpose @ y)

    replay = capture(gpu, work)
    for _ in range(2):
        b, new_x = with_values(a, numbers(rng, len(a.data))), numbers(rng, 5)
        values[:], x[:] = gpu.array(b.data), gpu.array(new_x)
        replay()
        gpu.check(results[0], b.T @ (b @ new_x))
        numpy.testing.assert_array_equal(A.tocsr().toarray(), b.toarray())


@pytest.mark.parametrize("order", ["row", "column"])
def test_a_graph_replays_the_first_products_of_blocks_that_were_tuned_for_or_prepared(gpu: Backend, order: str) -> None:
    rng = numpy.random.default_rng(0)
    a = untidy_matrix(rng)
    A = Operator(a, device="cuda", vectors=8, order=order, adjoint=True)
    transpose, results = A.T, []
    A.prepare(3, order, leading=(8, 3) if order == "row" else None)
    x, y = gpu.block(numpy.zeros((5, 8)), order), gpu.block(numpy.zeros((7, 3)), order)

    def work() -> None:
        results.append(transpose @ (A @ x))
        A.apply(x[:, 1:4], y)

    replay, new_x = capture(gpu, work), numbers(rng, (5, 8))
    x[:] = gpu.array(new_x)
    replay()
    gpu.check(results[0], a.T @ (a @ new_x))
    gpu.check(y, a @ new_x[:, 1:4])


def test_dropping_another_operator_does_not_spoil_a_capture(gpu: Backend) -> None:
    a = untidy_matrix(numpy.random.default_rng(0))
    A, others = Operator(a, device="cuda"), [Operator(a, device="cuda")]
    x, y = gpu.array(numpy.ones(5)), gpu.array(numpy.zeros(7))
    others[0] @ x

    def work() -> None:
        others.clear()
        gc.collect()
        A.apply(x, y)

    capture(gpu, work)()
    gpu.check(y, a @ numpy.ones(5))
