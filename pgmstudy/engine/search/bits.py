"""Bit operations for the search kernels, and how those kernels are compiled."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pgmstudy.engine.compiled import Function, kernel

WORD = 32  # rows in one word of a bitset
BLOCK = 16  # bitsets counted by one vector operation

_intrinsic: Any = intrinsic  # Its declared type keeps the first argument, which callers do not pass.


def flat_kernel(function: Function) -> Function:
    """Compile a kernel that allocates nothing, which spares it a reference count on every array that it passes on."""
    return kernel(function, _nrt=False, error_model="numpy")


def flat_inner(function: Function) -> Function:
    """The same for a function that only kernels call."""
    return kernel(function, _nrt=False, error_model="numpy", cache=False, no_cpython_wrapper=True)


@_intrinsic
def add_overlaps(_: Any, counts: Any, to: Any, bits: Any, start: Any, mask: Any) -> Any:
    """`counts[to + i] += popcount(bits[start + i] & mask)` for i in range(BLOCK), on arrays of 32-bit integers.

    Left to itself, LLVM vectorises only loops much longer than ours.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.IntType(WORD), BLOCK)

        def block(argument: int) -> Any:
            array = context.make_array(signature.args[argument])(context, builder, arguments[argument])
            return builder.bitcast(builder.gep(array.data, [arguments[argument + 1]]), vector.as_pointer())

        first = builder.insert_element(vector(ir.Undefined), arguments[4], ir.IntType(32)(0))
        repeated = builder.shuffle_vector(first, first, vector([0] * BLOCK))
        name = f"llvm.ctpop.v{BLOCK}i{WORD}"
        popcount = cgutils.get_or_insert_function(builder.module, ir.FunctionType(vector, [vector]), name)
        overlaps = builder.call(popcount, [builder.and_(builder.load(block(2), align=4), repeated)])
        builder.store(builder.add(builder.load(block(0), align=4), overlaps), block(0), align=4)

    return types.void(counts, types.intp, bits, types.intp, types.uint32), generate


@flat_inner
def random_below(state: np.ndarray, limit: int) -> int:
    """A random number below `limit`, from a linear congruential generator with Knuth's constants."""
    state[0] = state[0] * 6364136223846793005 + 1442695040888963407
    return (state[0] >> 32 & 0xFFFFFFFF) * limit >> 32
