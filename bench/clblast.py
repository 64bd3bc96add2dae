"""f32 products through OpenCL beside CLBlast, which has its own context on the same device."""

import ctypes
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from ctypes import byref, c_float, c_int, c_size_t, c_uint, c_uint64, c_void_p

import numpy as np
from comparison import Comparison, Result
from library import ALLOCATE, INPUT_SETS, QUERY_NAME, Failure, Library, Measurement, Run
from timing import WallClock

ALL_DEVICES, DEVICE_NAME = 0xFFFFFFFF, 0x102B
READ_WRITE_COPY = 1 | 1 << 5
ROW_MAJOR, AS_STORED, TRANSPOSED = 101, 111, 112
# The host's clock also counts the wait for the device, so replays are longer than graphs need.
REPLAY_MICROSECONDS = 2000
TOLERANCE = 2e-4
# Tensors repeat this many random values. It is prime, so rows do not repeat with it.
PERIOD = 1048573


def require(status: int, what: str) -> None:
    if status:
        raise Failure(f"{what} returned {status}")


def pointer(array: np.ndarray) -> c_void_p:
    return c_void_p(array.ctypes.data)


class OpenCLDevice:
    def __init__(self, library: Library) -> None:
        self.library = library
        self.versions: dict[str, str] = {}
        self.random = np.random.default_rng(1)
        self.cl = ctypes.CDLL("libOpenCL.so.1")
        self.blas = ctypes.CDLL("libclblast.so.1")
        device = self.find_device(library.fact(QUERY_NAME))
        self.context = self.create("clCreateContext", None, 1, byref(device), None, None)
        self.queue = self.create("clCreateCommandQueue", self.context, device, c_uint64(0))
        self.clock = WallClock(self.wait)

    def create(self, name: str, *arguments: object) -> c_void_p:
        function, status = getattr(self.cl, name), c_int()
        function.restype = c_void_p
        handle = c_void_p(function(*arguments, byref(status)))
        require(status.value, name)
        return handle

    def listed(self, name: str, *arguments: object) -> list[c_void_p]:
        handles, count = (c_void_p * 64)(), c_uint(0)
        getattr(self.cl, name)(*arguments, len(handles), handles, byref(count))
        return [c_void_p(handle) for handle in handles[: count.value]]

    def find_device(self, wanted: str) -> c_void_p:
        for platform in self.listed("clGetPlatformIDs"):
            for device in self.listed("clGetDeviceIDs", platform, c_uint64(ALL_DEVICES)):
                name = ctypes.create_string_buffer(1024)
                self.cl.clGetDeviceInfo(device, DEVICE_NAME, c_size_t(len(name)), name, None)
                if name.value.decode().strip() == wanted.strip():
                    return device
        raise Failure(f"OpenCL lists no device named {wanted}")

    def wait(self) -> None:
        self.library.wait()
        require(self.cl.clFinish(self.queue), "clFinish")

    def tidy(self) -> None:
        self.wait()

    def draw(self, rows: int, columns: int) -> np.ndarray:
        return np.resize(self.random.random(PERIOD, np.float32) - 0.5, (rows, columns))

    @contextmanager
    def mapped(self, memory: c_void_p) -> Iterator[c_void_p]:
        data = c_void_p()
        self.library.call("dnnl_memory_map_data", memory, byref(data))
        yield data
        self.library.call("dnnl_memory_unmap_data", memory, data)

    def our_copy(self, layout: c_void_p, values: np.ndarray, cleanup: ExitStack) -> c_void_p:
        memory = self.library.memory(layout, ALLOCATE)
        cleanup.callback(self.library.call, "dnnl_memory_destroy", memory)
        self.write(memory, values)
        return memory

    def write(self, memory: c_void_p, values: np.ndarray) -> None:
        with self.mapped(memory) as data:
            ctypes.memmove(data, pointer(values), values.nbytes)

    def peer_copy(self, values: np.ndarray, cleanup: ExitStack) -> c_void_p:
        flags, size = c_uint64(READ_WRITE_COPY), c_size_t(values.nbytes)
        buffer = self.create("clCreateBuffer", self.context, flags, size, pointer(values))
        cleanup.callback(self.cl.clReleaseMemObject, buffer)
        return buffer

    def sgemm(self, m: int, n: int, k: int, a: c_void_p, b: c_void_p, c: c_void_p) -> None:
        def matrix(buffer: c_void_p, row: int) -> tuple[c_void_p, c_size_t, c_size_t]:
            return buffer, c_size_t(0), c_size_t(row)

        form = ROW_MAJOR, AS_STORED, TRANSPOSED, c_size_t(m), c_size_t(n), c_size_t(k)
        operands = c_float(1), *matrix(a, k), *matrix(b, k), c_float(0), *matrix(c, n)
        require(self.blas.CLBlastSgemm(*form, *operands, byref(self.queue), None), "CLBlastSgemm")


def check_product(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> None:
    """Multiplies both sides by a random vector, which costs far less than the product."""
    vector = np.random.default_rng(2).standard_normal(len(b), np.float32)
    expected = a @ (vector @ b)
    error = np.abs(c @ vector - expected).max() / (np.linalg.norm(vector) * np.abs(c).max())
    if not error <= TOLERANCE:
        raise Failure(f"wrong result: the error is {error:.3g}, the limit {TOLERANCE:g}")


def compare(
    device: OpenCLDevice, comparison: Comparison, measurements: list[Measurement], with_peers: bool
) -> Result:
    library = device.library
    if measurements[0]["setup"].lower() != "matmul --dt=f32 --stag=ab --wtag=ba --dtag=ab":
        raise Failure("through OpenCL, only products set up as in the suite opencl have a peer")
    (m, k), (_, n), _ = (operand["dims"] for operand in measurements[0]["operands"])
    sets = [(device.draw(m, k), device.draw(n, k)) for _ in range(INPUT_SETS)]
    poison = np.full((m, n), np.nan, np.float32)

    with ExitStack() as cleanup:
        src, wei, dst = (library.layout(measurements[0], index) for index in range(3))
        result = device.our_copy(dst, poison, cleanup)
        arguments = [
            library.arguments(
                measurements[0],
                [device.our_copy(src, a, cleanup), device.our_copy(wei, b, cleanup), result],
            )
            for a, b in sets
        ]

        def checked_run(measurement: Measurement) -> Run:
            primitive, found = library.primitive(measurement), np.empty_like(poison)
            device.write(result, poison)
            library.execute(primitive, arguments[0])
            library.wait()
            with device.mapped(result) as data:
                ctypes.memmove(pointer(found), data, found.nbytes)
            check_product(*sets[0], found)
            return lambda i: library.execute(primitive, arguments[i])

        for measurement in measurements:
            comparison.enter(measurement, checked_run)
        if with_peers and comparison.racing:
            theirs = [[device.peer_copy(values, cleanup) for values in pair] for pair in sets]
            c = device.peer_copy(np.zeros_like(poison), cleanup)
            comparison.enter_peer(
                "CLBlast", lambda i: device.sgemm(m, n, k, theirs[i][0], theirs[i][1], c)
            )
        return comparison.finish(REPLAY_MICROSECONDS)
