"""The kernels as each of the other libraries would have them written, with every op rounded to the format."""

from contextlib import AbstractContextManager, nullcontext
from functools import cached_property, reduce
from typing import ClassVar

import apytypes
import gmpy2
import ml_dtypes
import numpy as np
import pychop

import xdsl_apfloat as ap

NEAREST = "to_nearest_even"


class Library:
    """Works on arrays of its own type, whose operators round unless `rounded` has to."""

    name: ClassVar[str]
    modes: ClassVar[dict[str, object]] = {NEAREST: None}

    def __init__(self, format: ap.Format, mode: str) -> None:
        self.format, self.mode = format, mode

    def supports(self, kernel: str) -> bool:
        return self.mode in self.modes

    def longest(self, kernel: str) -> int | None:
        """The most elements to time it on, where it takes a call from Python for each."""
        return 100_000 if kernel == "logistic" else None

    def context(self) -> AbstractContextManager[object]:
        return nullcontext()

    def round(self, doubles):
        raise NotImplementedError

    def doubles(self, array) -> np.ndarray:
        return np.asarray(array).astype(float)

    def number(self, value: float):
        return self.round(np.array([value]))[0]

    def rounded(self, array):
        return array

    def add(self, x, y):
        return self.rounded(x + y)

    def multiply(self, x, y):
        return self.rounded(x * y)

    def axpy(self, x, y):
        return self.add(self.multiply(x, self.number(0.75)), y)

    def exp(self, x, y):
        return self.rounded(np.exp(x))

    def stencil(self, x, y):
        return self.add(self.multiply(self.add(x[:-2], x[2:]), self.number(0.25)), x[1:-1])

    def matmul(self, x, y):
        """NumPy's own `@` and `sum` keep a wider accumulator, which is another computation."""
        total = self.round(np.zeros(x.shape))
        for k in range(len(x)):
            total = self.add(total, self.multiply(x[:, k, None], y[k]))
        return total

    def dot(self, x, y):
        return np.cumsum(x * y)[-1]

    def logistic(self, x, y):
        value, rate, one = map(self.number, (0.375, 3.75, 1.0))
        for _ in range(len(x)):
            value = rate * value * (one - value)
        return value


class NumPy(Library):
    name = "NumPy"
    dtypes: ClassVar[dict[str, type]] = {"e5m10": np.float16}

    def supports(self, kernel: str) -> bool:
        return super().supports(kernel) and str(self.format) in self.dtypes

    def round(self, doubles):
        return doubles.astype(self.dtypes[str(self.format)])


class MLDtypes(NumPy):
    name = "ml_dtypes"
    dtypes: ClassVar[dict[str, type]] = {"e8m7": ml_dtypes.bfloat16, "e4m3": ml_dtypes.float8_e4m3}


class APyTypes(Library):
    name = "APyTypes"
    modes: ClassVar[dict[str, object]] = {
        NEAREST: apytypes.QuantizationMode.TIES_EVEN,
        "upward": apytypes.QuantizationMode.TO_POS,
        "stochastic": apytypes.QuantizationMode.STOCH_WEIGHTED,
    }

    def supports(self, kernel: str) -> bool:
        return self.format.fits_double and kernel != "exp"

    def context(self) -> AbstractContextManager[object]:
        apytypes.reset_thread_pool(1)
        return apytypes.APyFloatQuantizationContext(self.modes[self.mode])

    def round(self, doubles):
        widths = self.format.exponent_bits, self.format.mantissa_bits
        if self.mode == NEAREST:
            return apytypes.APyFloatArray.from_float(doubles, *widths)
        # `from_float` always rounds to nearest.
        return apytypes.APyFloatArray.from_float(doubles, 11, 52).cast(*widths)

    def doubles(self, array) -> np.ndarray:
        return array.to_numpy()

    def matmul(self, x, y):
        return x @ y

    def dot(self, x, y):
        return x @ y


class Gmpy2(Library):
    """In NumPy arrays of objects, whose loops call MPFR sooner than Python's do."""

    name = "gmpy2"
    modes: ClassVar[dict[str, object]] = {
        NEAREST: gmpy2.RoundToNearest,
        "upward": gmpy2.RoundUp,
        "downward": gmpy2.RoundDown,
    }

    def longest(self, kernel: str) -> int | None:
        return 2500 if kernel == "matmul" else 20_000

    def context(self) -> AbstractContextManager[object]:
        format = self.format
        limits = {"emin": format.quantum + 1, "emax": format.max_exponent + 1, "subnormalize": True}
        return gmpy2.context(precision=format.precision, round=self.modes[self.mode], **limits)

    def round(self, doubles):
        # Ten times as fast as the constructor.
        return np.frompyfunc(gmpy2.get_context().plus, 1, 1)(doubles)

    def exp(self, x, y):
        return np.frompyfunc(gmpy2.exp, 1, 1)(x)

    def dot(self, x, y):
        return np.add.reduce(x * y)


class Pychop(Library):
    """Computes in f64, and rounds after each op."""

    name = "pychop"
    modes: ClassVar[dict[str, object]] = {NEAREST: 1, "upward": 2, "stochastic": 5}

    @cached_property
    def chop(self) -> pychop.Chop:
        pychop.backend("numpy")
        widths = self.format.exponent_bits, self.format.mantissa_bits
        # On one core, one chunk is faster than its default by far.
        return pychop.Chop(*widths, self.modes[self.mode], chunk_size=1 << 30)

    def supports(self, kernel: str) -> bool:
        return self.format.fits_double

    def longest(self, kernel: str) -> int | None:
        return 500 if kernel in ("dot", "logistic") else None

    def context(self) -> AbstractContextManager[object]:
        return np.errstate(over="ignore")

    def round(self, doubles):
        return self.chop(doubles)

    rounded = round

    def dot(self, x, y):
        return reduce(self.add, self.multiply(x, y))

    def logistic(self, x, y):
        value = 0.375
        for _ in x:
            value = self.chop(self.chop(3.75 * value) * self.chop(1 - value))
        return value


LIBRARIES = (NumPy, MLDtypes, APyTypes, Gmpy2, Pychop)
