"""Exact nearest neighbours in tens of dimensions, where a search point by point in a k-d tree is slow.

The points are cut into boxes. Each box of queries visits the boxes of candidates from near to far, so that
both stay in the processor's cache and most far boxes are skipped.
"""

import numpy as np

from .jit import helper, kernel
from .steps import Progress, Steps
from .threads import n_threads, parallel_map

_BOX = 128
_BOXES_PER_PIECE = 8


def nearest(points: np.ndarray, k: int, queries: np.ndarray | None = None) -> Steps[tuple[np.ndarray, np.ndarray]]:
    """For each query, the rows of its `k` nearest points and their squared distances, nearest first.

    Without `queries`, each point is a query, and is not its own neighbour.
    """
    centre = points.mean(axis=0)
    scale = float(np.abs(points - centre).max()) or 1.0
    candidates = ((points - centre) / scale).astype(np.float32)
    asked = candidates if queries is None else ((queries - centre) / scale).astype(np.float32)
    order = _box_order(candidates)
    asked_order = order if queries is None else _box_order(asked)

    # Repeats of the last point fill the last box; the search stops short of them.
    padded = candidates[np.pad(order, (0, -len(order) % _BOX), "edge")]
    boxes = np.ascontiguousarray(padded.reshape(-1, _BOX, points.shape[1]).transpose(0, 2, 1))
    low, high, middles = boxes.min(axis=2), boxes.max(axis=2), boxes.mean(axis=2)
    found = np.zeros((len(asked), k), np.int32)
    squares = np.full((len(asked), k), np.inf, np.float32)

    def search(first: int) -> None:
        for start in range(first, min(first + _BOX * _BOXES_PER_PIECE, len(asked)), _BOX):
            part = slice(start, start + _BOX)
            block = asked[asked_order[part]]
            visits = np.argsort(((middles - block.mean(axis=0)) ** 2).sum(axis=1), kind="stable")
            own = start if queries is None else -_BOX
            _search(block, own, boxes, len(order), low, high, visits, found[part], squares[part])

    pieces = range(0, len(asked), _BOX * _BOXES_PER_PIECE)
    for done in range(0, len(pieces), 2 * n_threads()):
        yield Progress("Finding neighbours", done / len(pieces))
        parallel_map(search, pieces[done : done + 2 * n_threads()])
    back = np.argsort(asked_order)
    return order[found[back]], squares[back].astype(float) * scale**2


def _box_order(points: np.ndarray) -> np.ndarray:
    """An order in which each run of `_BOX` points lies close together."""
    waiting, boxes = [np.arange(len(points))], []
    while waiting:
        rows = waiting.pop()
        if len(rows) <= _BOX:
            boxes.append(rows)
            continue
        widest = points[rows[:: 1 + len(rows) // 256]].var(axis=0).argmax()
        half = _BOX * -(-len(rows) // (2 * _BOX))
        rows = rows[np.argpartition(points[rows, widest], half)]
        waiting += [rows[half:], rows[:half]]
    return np.concatenate(boxes)


@kernel
def _search(
    queries: np.ndarray,
    own: int,
    boxes: np.ndarray,
    n_points: int,
    low: np.ndarray,
    high: np.ndarray,
    visits: np.ndarray,
    found: np.ndarray,
    squares: np.ndarray,
) -> None:
    """`own` is the first query's place among the points."""
    width, last = queries.shape[1], found.shape[1] - 1
    sums = np.empty(boxes.shape[2], np.float32)
    for box in visits:
        for i in range(len(queries)):
            worst, gap = squares[i, last], np.float32(0)
            for axis in range(width):
                outside = max(low[box, axis] - queries[i, axis], queries[i, axis] - high[box, axis], np.float32(0))
                gap += outside * outside
            if gap >= worst:
                continue
            if _distances(queries[i], boxes[box], sums, worst) == 0:
                continue
            for j in range(min(_BOX, n_points - box * _BOX)):
                if sums[j] < squares[i, last] and box * _BOX + j != own + i:
                    place = last
                    while place > 0 and squares[i, place - 1] > sums[j]:
                        squares[i, place], found[i, place] = squares[i, place - 1], found[i, place - 1]
                        place -= 1
                    squares[i, place], found[i, place] = sums[j], box * _BOX + j


@helper
def _distances(query: np.ndarray, box: np.ndarray, sums: np.ndarray, worst: float) -> int:
    """Fills `sums` with squared distances, and counts those below `worst`."""
    for j in range(len(sums)):
        sums[j] = 0
    # Four axes at a time, because loading and storing the sums costs more than the arithmetic.
    whole = len(query) // 4 * 4
    for axis in range(0, whole, 4):
        qa, qb, qc, qd = query[axis], query[axis + 1], query[axis + 2], query[axis + 3]
        for j in range(len(sums)):
            a, b, c, d = box[axis, j] - qa, box[axis + 1, j] - qb, box[axis + 2, j] - qc, box[axis + 3, j] - qd
            sums[j] += a * a + b * b + c * c + d * d
    for axis in range(whole, len(query)):
        qa = query[axis]
        for j in range(len(sums)):
            a = box[axis, j] - qa
            sums[j] += a * a
    closer = 0
    for j in range(len(sums)):
        closer += sums[j] < worst
    return closer
