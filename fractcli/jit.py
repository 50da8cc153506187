"""How kernels are compiled, and the one machine instruction that Numba does not offer."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.extending import intrinsic


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, keep the result on disk, and release the GIL while running.

    Inner loops index fresh slices from zero. With any other index Numba checks for a negative value,
    and LLVM then does not vectorise the loop.
    """
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    # Numba tries the package folder, then the user's cache folder, and raises if both are read-only.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled


def _popcount(typing_context: Any, word: Any) -> Any:
    return numba.int64(numba.uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


popcount = intrinsic(_popcount)

# A helper that is written into each call, and so compiled for the constants of that call.
inlined: Any = numba.njit(inline="always")
