"""The bands and diagonals of matrices. Diagonal d has the elements whose column is d + row."""

from typing import NamedTuple

from sporadic.importing.checks import are_equal, require_rank
from sporadic.importing.draft import Draft
from sporadic.importing.emit import evaluate
from sporadic.importing.idioms import flat, head, is_index, tail, take
from sporadic.importing.nodes import Tensor, Unsupported

from .table import rule


class _Band(NamedTuple):
    """Some diagonals, which are stored from the highest down, and padded to the longest."""

    low: int
    high: int
    align: str  # The side that those above the main one keep to, and then those below.
    height: Tensor
    width: Tensor

    def longest(self, g: Draft) -> Tensor:
        return g.Minimum(g.Add(self.height, min(self.high, 0)), g.Sub(self.width, max(self.low, 0)))

    def stored_dims(self, g: Draft) -> Tensor:
        count = [self.high - self.low + 1] if self.low < self.high else []
        return g.vector([*count, self.longest(g)])

    def length(self, g: Draft, d: Tensor) -> Tensor:
        return g.Minimum(g.Add(self.height, g.Minimum(d, 0)), g.Sub(self.width, g.ReLU(d)))

    def indent(self, g: Draft, d: Tensor) -> Tensor:
        slack = g.Sub(self.longest(g), self.length(g, d))
        above, below = (slack if side == "RIGHT" else 0 for side in self.align.split("_"))
        return g.Select(g.Greater(d, 0), above, below) if "RIGHT" in self.align else g.constant(0)


def _bounds(k: Tensor | None) -> tuple[int, int]:
    bounds = [0] if k is None else evaluate(k, "k").ravel().tolist()
    if len(bounds) not in (1, 2) or bounds[0] > bounds[-1]:
        raise Unsupported("k is neither one diagonal, nor the lowest and the highest")
    return bounds[0], bounds[-1]


def _band_of(g: Draft, x: Tensor, k: Tensor | None, align: str) -> _Band:
    band = _Band(*_bounds(k), align, g.dim(x, -2), g.dim(x, -1))
    for d in filter(None, (band.low, band.high)):
        side = band.width if d > 0 else band.height
        g.require(g.Greater(side, abs(d)), f"the matrices have no diagonal {d}")
    return band


def _grid(g: Draft, height: Tensor, width: Tensor) -> tuple[Tensor, Tensor]:
    """The row and the column of each element, to be broadcast."""
    return g.ExpandDims(g.count_to(height), axis=1), g.count_to(width)


def _last_two_joined(g: Draft, x: Tensor) -> Tensor:
    size = g.vector([g.Mul(g.dim(x, -2), g.dim(x, -1))])
    return g.Reshape(x, g.Concat([head(g, g.shape(x), -2), size], axis=0))


def _laid_over(g: Draft, background: Tensor, diagonals: Tensor, band: _Band) -> Tensor:
    rows, columns = _grid(g, band.height, band.width)
    if (band.low, band.high) == (0, 0) and band.height == band.width:
        return g.Select(g.Equal(rows, columns), g.ExpandDims(diagonals, axis=-1), background)
    d = g.Sub(columns, rows)
    is_inside = g.LogicalAnd(g.GreaterEqual(d, band.low), g.LessEqual(d, band.high))
    starts = g.Add(g.Mul(g.Sub(band.high, d), band.longest(g)), band.indent(g, d))
    places = g.Select(is_inside, g.Add(starts, g.Minimum(rows, columns)), 0)
    stored = _last_two_joined(g, diagonals) if band.low < band.high else diagonals
    return g.Select(is_inside, take(g, stored, places, axis=-1), background)


@rule("MatrixBandPart")
def _band_part(g: Draft, x: Tensor, lower: Tensor, upper: Tensor) -> Tensor:
    height, width = g.dim(x, -2), g.dim(x, -1)
    rows, columns = _grid(g, height, width)

    def is_within(distance: Tensor, reach: Tensor, side: Tensor) -> Tensor:
        require_rank(g, reach, "num_lower and num_upper", 0)
        reach = g.Cast(reach, dtype="int64")
        g.require(g.LessEqual(reach, g.ReLU(side)), "the band must not be wider than the matrices")
        return g.LogicalOr(g.Less(reach, 0), g.LessEqual(distance, reach))

    is_inside = g.LogicalAnd(
        is_within(g.Sub(rows, columns), lower, height),
        is_within(g.Sub(columns, rows), upper, width),
    )
    return g.Select(is_inside, x, g.zero(x.dtype))


@rule("MatrixDiag")
def _diagonal_matrix(g: Draft, x: Tensor) -> Tensor:
    side = g.dim(x, -1)
    return _laid_over(g, g.zero(x.dtype), x, _Band(0, 0, "LEFT_LEFT", side, side))


@rule("MatrixDiagV2 MatrixDiagV3", takes="align")
def _band_matrix(
    g: Draft,
    x: Tensor,
    k: Tensor,
    height: Tensor,
    width: Tensor,
    padding: Tensor,
    align: str = "LEFT_LEFT",
) -> Tensor:
    """A size of -1 is the least that fits. If both are, the matrices are square."""
    require_rank(g, padding, "padding_value", 0)
    low, high = _bounds(k)
    if low < high:
        g.require(g.Equal(g.dim(x, -2), high - low + 1), "there must be a row for each diagonal")
    if low == high == 0 and height == width == g.constant(-1, "int32"):
        return _laid_over(g, padding, x, _Band(0, 0, align, g.dim(x, -1), g.dim(x, -1)))

    given = g.vector([height, width])
    least = g.Add(g.dim(x, -1), [-min(high, 0), max(low, 0)])
    is_open = g.Equal(given, -1)
    sides = g.Select(is_open, g.Select(g.ReduceAll(is_open), g.ReduceMax(least), least), given)
    spare = g.ReduceMin(g.Sub(sides, least))
    g.require(g.Equal(spare, 0), "the diagonals do not fit the size of the matrices")
    return _laid_over(g, padding, x, _Band(low, high, align, take(g, sides, 0), take(g, sides, 1)))


@rule("MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3", takes="align")
def _set_band(
    g: Draft, x: Tensor, diagonals: Tensor, k: Tensor | None = None, align: str = "LEFT_LEFT"
) -> Tensor:
    band = _band_of(g, x, k, align)
    expected = g.Concat([head(g, g.shape(x), -2), band.stored_dims(g)], axis=0)
    g.require(are_equal(g, g.shape(diagonals), expected), "the diagonals do not fit the matrices")
    return _laid_over(g, x, diagonals, band)


@rule("MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3", takes="align")
def _diagonals(
    g: Draft,
    x: Tensor,
    k: Tensor | None = None,
    padding: Tensor | None = None,
    align: str = "LEFT_LEFT",
) -> Tensor:
    band = _band_of(g, x, k, align)
    numbers = [[d] for d in range(band.high, band.low - 1, -1)]
    d = g.constant(numbers if band.low < band.high else band.low)
    along = g.Sub(g.count_to(band.longest(g)), band.indent(g, d))
    rows, columns = g.Add(along, g.ReLU(g.Neg(d))), g.Add(along, g.ReLU(d))
    places, elements = g.Add(g.Mul(rows, band.width), columns), _last_two_joined(g, x)
    if padding is None or band.low == band.high:
        return take(g, elements, places, axis=-1)
    require_rank(g, padding, "padding_value", 0)
    is_inside = is_index(g, along, band.length(g, d))
    return g.Select(is_inside, take(g, elements, g.Select(is_inside, places, 0), axis=-1), padding)


@rule("Diag")
def _diagonal_tensor(g: Draft, x: Tensor) -> Tensor:
    g.require(g.Greater(g.rank(x), 0), "the diagonal must have rank 1 or more")
    return g.Reshape(_diagonal_matrix(g, flat(g, x)), g.Concat([g.shape(x)] * 2, axis=0))


@rule("DiagPart")
def _diagonal_of_tensor(g: Draft, x: Tensor) -> Tensor:
    half = g.FloorDiv(g.rank(x), 2)
    shape = head(g, g.shape(x), half)
    is_square = are_equal(g, shape, tail(g, g.shape(x), half))
    g.require(is_square, "the two halves of the shape must be equal")
    size = g.ReduceProd(shape, keep_dims=False)
    return g.Reshape(take(g, flat(g, x), g.Mul(g.count_to(size), g.Add(size, 1))), shape)
