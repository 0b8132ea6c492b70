"""Cross entropy straight from the logits, without storing the probabilities."""

import torch
import triton.language as tl

import arena

from ._pointwise import FLOATS
from ._tiles import compiled_once, fetch, over_rows, own_rows, row_sums, tile_at
from .softmax import peak_and_total


@compiled_once
def _forward(
    logits: tl.tensor,
    labels: tl.tensor,
    loss: tl.tensor,
    ignore_index: tl.tensor,
    smoothing: tl.tensor,
    rows: tl.tensor,
    n: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    row = own_rows(ROWS)
    label = tl.load(labels + row, row < rows, ignore_index)
    kept = label != ignore_index
    peak, total = peak_and_total(logits, row, rows, n, COLUMNS)
    gap = peak - fetch(logits + row * n + label, kept)
    if smoothing > 0:  # 0 times a logit of -inf would be NaN
        gaps = tl.zeros((ROWS, 1), tl.float32)
        for start in range(0, n, COLUMNS):
            _, at, inside = tile_at(start, row, rows, n, COLUMNS)
            gaps += row_sums(tl.where(inside, peak - fetch(logits + at, inside), 0.0) / n)
        gap = (1 - smoothing) * gap + smoothing * gaps
    tl.store(loss + row, tl.where(kept, gap + tl.log(total), 0.0), row < rows)


@compiled_once
def _backward(
    logits: tl.tensor,
    labels: tl.tensor,
    upstream: tl.tensor,
    gradient: tl.tensor,
    ignore_index: tl.tensor,
    smoothing: tl.tensor,
    rows: tl.tensor,
    n: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    row = own_rows(ROWS)
    label = tl.load(labels + row, row < rows, ignore_index)
    slope = fetch(upstream + row, row < rows)
    peak, total = peak_and_total(logits, row, rows, n, COLUMNS)
    for start in range(0, n, COLUMNS):
        column, at, inside = tile_at(start, row, rows, n, COLUMNS)
        p = tl.exp(fetch(logits + at, inside) - peak) / total
        target = tl.where(column == label, 1 - smoothing, 0.0) + smoothing / n
        tl.store(gradient + at, tl.where(label != ignore_index, (p - target) * slope, 0.0), inside)


@arena.kernel("cross_entropy", place="cuda", dtypes=FLOATS)
def cross_entropy(
    logits: torch.Tensor, labels: torch.Tensor, *, ignore_index: int, label_smoothing: float
) -> torch.Tensor:
    (rows, n), loss = logits.shape, logits.new_empty(len(logits))
    dense = logits.contiguous(), labels.contiguous()
    over_rows(_forward, rows, n, *dense, loss, ignore_index, float(label_smoothing))
    return loss


@arena.kernel("cross_entropy_grad", place="cuda", dtypes=FLOATS)
def cross_entropy_grad(
    logits: torch.Tensor,
    labels: torch.Tensor,
    upstream: torch.Tensor,
    *,
    ignore_index: int,
    label_smoothing: float,
) -> torch.Tensor:
    (rows, n), gradient = logits.shape, logits.new_empty(logits.shape)
    dense = logits.contiguous(), labels.contiguous(), upstream.contiguous()
    over_rows(_backward, rows, n, *dense, gradient, ignore_index, float(label_smoothing))
    return gradient
