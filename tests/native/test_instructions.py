"""The vector instructions agree with NumPy on each kind of processor, and checked buffers refuse a stray access."""

import llvmlite.binding as llvm
import numba
import numpy as np
import pytest

from testbed.native.buffers import bytes_of, ints_of
from testbed.native.lanes import add_looked_up, sums_at_least
from testbed.native.unpacking import expand_bytes, places_of_ones, unpack_bytes
from testbed.storage.postings import unpack_running_sum


# Numba counts references with x86 atomics, which would not lower for another processor.
@numba.njit(_nrt=False)
def unpack(packed, width, sums, small):
    unpack_running_sum(bytes_of(packed), width, 128, ints_of(sums), 5)
    if width < 8:
        unpack_bytes(bytes_of(packed), width, 128, bytes_of(small))


@numba.njit(_nrt=False)
def use_bits(bits, source, spread, places, sums, table):
    taken = 0
    for byte in range(8):
        taken += expand_bytes(bits >> 8 * byte & 255, bytes_of(source) + taken, bytes_of(spread) + 8 * byte)
    reached = sums_at_least(bytes_of(sums), bytes_of(spread), bytes_of(table), 200)
    add_looked_up(bytes_of(sums), bytes_of(spread), bytes_of(table))
    return places_of_ones(bits, 100, ints_of(places)), reached


def as_integer(flags):
    return int(np.packbits(flags, bitorder="little").view(np.int64)[0])


@pytest.mark.parametrize("width", range(29))
def test_unpacking(width):
    values = np.random.default_rng(width).integers(0, 1 << min(width, 22), 128)
    values[77] = (1 << width) - 1
    bits = np.packbits((values[:, None] >> np.arange(width) & 1).astype(np.uint8), bitorder="little")
    sums, small = np.zeros(200, np.int32), np.zeros(200, np.uint8)
    unpack(np.append(bits, np.full(64, 255, np.uint8)), width, sums, small)
    assert sums[:128].tolist() == (5 + np.cumsum(values + 1)).tolist()
    assert width >= 8 or small[:128].tolist() == (values + 1).tolist()


@pytest.mark.parametrize("density", [0, 0.1, 0.5, 1])
def test_bitmaps_and_tables(density):
    rng = np.random.default_rng(1)
    flags, source = rng.random(64) < density, rng.integers(1, 30, 128, np.uint8)
    before, table = rng.integers(0, 256, 64, np.uint8), rng.integers(0, 200, 16, np.uint8)
    spread, places, sums, expected = np.ones(64, np.uint8), np.zeros(128, np.int32), before.copy(), np.zeros(64, int)
    count, reached = use_bits(as_integer(flags), source, spread, places, sums, table)
    expected[flags] = source[: flags.sum()]
    assert spread.tolist() == expected.tolist()
    assert places[:count].tolist() == (100 + np.flatnonzero(flags)).tolist()
    assert sums.tolist() == np.minimum(before.astype(int) + table[np.minimum(expected, 15)], 255).tolist()
    assert reached == as_integer(sums >= 200)


@pytest.mark.parametrize("setting", ["NUMBA_ENABLE_AVX=0", "NUMBA_CPU_NAME=generic"])
def test_numbas_settings_choose_the_portable_instructions(setting, python):
    name, value = setting.split("=")
    python("-m", "pytest", "-q", "-p", "no:cacheprovider", __file__, "-k", "unpacking or bitmaps", env={name: value})


def test_the_portable_instructions_lower_for_aarch64(python, root):
    llvm.initialize_all_targets()
    try:
        llvm.Target.from_triple("aarch64-linux-gnu")
    except RuntimeError:
        pytest.skip("this build of llvmlite has no AArch64 target")
    script = """
import llvmlite.binding as llvm
from native import test_instructions as tests
tests.test_unpacking(3), tests.test_bitmaps_and_tables(0.5)
llvm.initialize_all_targets(), llvm.initialize_all_asmprinters()
machine = llvm.Target.from_triple("aarch64-linux-gnu").create_target_machine()
for kernel in (tests.unpack, tests.use_bits):
    module = llvm.parse_assembly(kernel.inspect_llvm(kernel.signatures[0]))
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    print(machine.emit_assembly(module))
"""
    assert "uqadd" in python("-c", script, env={"NUMBA_CPU_NAME": "generic"}, cwd=root / "tests").stdout


def test_a_checked_buffer_refuses_what_lies_outside_it(python):
    script = """
import numba, numpy as np
from testbed.native.buffers import bytes_of
from testbed.native.lanes import bytes_at_least
one, line = numba.njit(lambda a, at: bytes_of(a)[at]), numba.njit(lambda a, at: bytes_at_least(bytes_of(a) + at, 0))
for read, at in [(one, 69), (one, 70), (one, -1), (line, 6), (line, 7)]:
    try:
        print(read(np.ones(70, np.uint8), at))
    except IndexError:
        print("refused")
"""
    assert python("-c", script, env={"NUMBA_BOUNDSCHECK": "1"}).stdout.split() == [
        "1",
        "refused",
        "refused",
        "-1",
        "refused",
    ]
