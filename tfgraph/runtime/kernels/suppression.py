"""Non-max suppression. Overlaps are computed a block at a time, so that Python loops only over the boxes it keeps."""

import heapq

import numpy as np

from tfgraph.dialect import Array, TensorType
from tfgraph.errors import require
from tfgraph.limits import limits
from tfgraph.runtime import tie_order
from tfgraph.runtime.state import kernel

BLOCK = 128


def _extents(boxes: Array) -> Array:
    """Five rows: top, left, bottom, right and area. Either diagonal may describe a box."""
    corners = boxes.T.astype(np.float32, order="C")
    low, high = np.minimum(corners[:2], corners[2:]), np.maximum(corners[:2], corners[2:])
    area = (high - low).prod(0, keepdims=True)
    return np.concatenate([low, high, np.where(area <= 0, np.inf, area)])  # An empty box overlaps nothing.


def _iou(some: Array, others: Array) -> Array:
    a, b = some[:, :, None], others[:, None]
    sides = np.minimum(a[2:4], b[2:4]) - np.maximum(a[:2], b[:2])
    np.maximum(sides, 0, out=sides)
    shared = sides[0] * sides[1]
    return shared / (a[4] + b[4] - shared)


def _by_score(scores: Array, threshold: Array) -> Array:
    candidates = np.flatnonzero(scores > threshold)
    return candidates[np.argsort(-scores[candidates], kind="stable")]


def _select(boxes: Array, order: Array, most: int, threshold: Array) -> Array:
    """The places in `order` of the boxes that no earlier selection overlaps by more than the threshold."""

    def overlap(some: Array, others: Array) -> Array:
        return _iou(some, others).astype(threshold.dtype, copy=False) > threshold

    selected: list[int] = []
    kept = np.empty((5, 0), np.float32)
    for start in range(0, len(order), BLOCK):
        if len(selected) == most:
            break
        block = _extents(boxes[order[start : start + BLOCK]])
        places = np.flatnonzero(~overlap(kept, block).any(0))
        block = block[:, places]
        victims = np.packbits(overlap(block, block), 1, bitorder="little")
        alive, chosen = (1 << len(places)) - 1, list[int]()
        while alive and len(selected) + len(chosen) < most:
            first = alive & -alive
            chosen.append(first.bit_length() - 1)
            alive &= ~(first | int.from_bytes(victims[chosen[-1]].tobytes(), "little"))
        selected += (start + places[chosen]).tolist()
        kept = np.concatenate([kept, block[:, chosen]], 1)
    return np.array(selected, np.intp)


def _select_softly(boxes: Array, scores: Array, most: int, threshold: Array, sigma: Array) -> tuple[Array, Array]:
    """Each selection lowers the scores of the boxes it overlaps, but only once they reach the head of the queue."""
    candidates = np.flatnonzero(scores > threshold)
    extents, scores, most = _extents(boxes[candidates]), scores[candidates], min(most, len(candidates))
    limits.check("max_tensor_bytes", most * scores.nbytes, "the size in bytes of the table of overlaps")
    decay = np.empty((most, len(candidates)), scores.dtype)
    queue = [(-score, box, 0) for box, score in enumerate(scores.tolist())]
    heapq.heapify(queue)
    selected: list[int] = []
    while queue and len(selected) < most:
        _, box, seen = heapq.heappop(queue)
        score = np.multiply.reduce(decay[seen : len(selected), box][::-1], initial=scores[box])
        if score == scores[box]:
            iou = _iou(extents[:, [box]], extents)[0].astype(scores.dtype, copy=False)
            decay[len(selected)] = np.exp(-0.5 / sigma * iou * iou)
            selected.append(box)
        elif score > threshold:
            scores[box] = score
            heapq.heappush(queue, (-float(score), box, len(selected)))
    return candidates[selected], scores[selected]


def _check_threshold(iou_threshold: Array) -> None:
    require(0 <= iou_threshold <= 1, f"iou_threshold must be in [0, 1], found {iou_threshold}")


@kernel("NonMaxSuppression", *(f"NonMaxSuppressionV{version}" for version in "2345"))
def non_max_suppression(
    boxes: Array,
    scores: Array,
    results: list[TensorType],
    max_output_size: int,
    iou_threshold: Array,
    score_threshold: Array | None = None,
    soft_nms_sigma: Array | None = None,
    pad_to_max_output_size: bool = False,
) -> list[Array | int]:
    with np.errstate(all="ignore"):
        overlap = np.asarray(iou_threshold, scores.dtype)
        floor = np.asarray(np.finfo(scores.dtype).min if score_threshold is None else score_threshold, scores.dtype)
        _check_threshold(overlap)
        if soft_nms_sigma:
            require(soft_nms_sigma > 0, f"soft_nms_sigma must not be negative, found {soft_nms_sigma}")
            selected, scores = _select_softly(boxes, scores, max_output_size, floor, soft_nms_sigma)
        else:
            order = _by_score(scores, floor)
            selected = order[_select(boxes, order, max_output_size, overlap)]
            scores = scores[selected]
    count = len(selected)
    if pad_to_max_output_size:
        selected, scores = (np.pad(values, (0, max_output_size - count)) for values in (selected, scores))
    return [selected] if len(results) == 1 else [selected, count] if len(results) == 2 else [selected, scores, count]


def _has_ties(descending: Array) -> bool:
    return bool((descending[1:] == descending[:-1]).any())


def _select_in_class(boxes: Array, scores: Array, most: int, iou_threshold: Array, score_threshold: Array) -> Array:
    order = _by_score(scores, score_threshold)
    places = _select(boxes, order, most, iou_threshold)
    if len(places) and _has_ties(scores[order[: places[-1] + 2]]):
        order = np.sort(order)
        order = order[list(tie_order.priority_queue(scores[order].tolist()))]
        places = _select(boxes, order, most, iou_threshold)
    return order[places]


@kernel("CombinedNonMaxSuppression")
def combined_non_max_suppression(
    boxes: Array,
    scores: Array,
    results: list[TensorType],
    max_output_size_per_class: int,
    iou_threshold: Array,
    score_threshold: Array,
    clip_boxes: bool,
) -> list[Array]:
    _check_threshold(iou_threshold)
    best_boxes, best_scores, best_classes, counts = (np.zeros(type.dims, type.dtype.numpy) for type in results)
    _, count, classes = scores.shape
    most = min(max_output_size_per_class, count)
    boxes = np.broadcast_to(boxes, (*scores.shape, 4))
    for image, (its_boxes, its_scores) in enumerate(zip(boxes, scores)):
        # TensorFlow sorts the unused slots too, with a score of -1.
        slots, slot_scores = np.full((classes, most), -1), np.full((classes, most), -1, np.float32)
        with np.errstate(all="ignore"):
            for label in np.flatnonzero((its_scores > score_threshold).any(0)):
                found = _select_in_class(
                    its_boxes[:, label], its_scores[:, label], most, iou_threshold, score_threshold
                )
                slots[label, : len(found)], slot_scores[label, : len(found)] = found, its_scores[found, label]
        total = counts[image] = min((slots >= 0).sum(), best_scores.shape[1])
        keys = slot_scores.ravel()
        order = np.argsort(-keys)[: total + 1]
        order = (
            np.array(tie_order.descending_sort(keys.tolist(), total), np.intp)
            if _has_ties(keys[order])
            else order[:total]
        )
        chosen = slots.ravel()[order]
        labels = np.where(chosen < 0, -1, order // max(most, 1))
        best_boxes[image, :total] = np.where(chosen[:, None] < 0, 0, its_boxes[chosen, labels])
        best_scores[image, :total], best_classes[image, :total] = keys[order], labels
    return [best_boxes.clip(0, 1) if clip_boxes else best_boxes, best_scores, best_classes, counts]
