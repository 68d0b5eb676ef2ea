"""The post-processing of a YOLO-style detector during validation, in plain PyTorch.

Validation keeps every class of every anchor above a score of 0.001, so each image sends tens of
thousands of boxes through non-maximum suppression. The head's outputs here are synthetic.
"""

import argparse
import time

import torch
import torchvision
from torch import Tensor

ANCHORS, CLASSES, SIDE = 8400, 80, 640
MAX_CANDIDATES, MAX_DETECTIONS = 30_000, 300
CLASS_SPACING = 7680  # Moves each class's boxes clear of the others'.


def synthetic_head(objects: int = 40) -> Tensor:
    """[4 + classes, anchors]. Each anchor sees one object, and a few wrong classes faintly."""
    centres = torch.rand(objects, 2) * SIDE
    sizes = 16 + torch.rand(objects, 2) ** 2 * 300
    labels = torch.randint(CLASSES, (objects,))
    seen = torch.randint(objects, (ANCHORS,))
    centre = centres[seen] + 0.1 * sizes[seen] * torch.randn(ANCHORS, 2)
    size = sizes[seen] * (0.15 * torch.randn(ANCHORS, 2)).exp()
    logits = 1.6 * torch.randn(ANCHORS, CLASSES) - 10
    logits[torch.arange(ANCHORS), labels[seen]] += 7
    return torch.cat([centre, size, logits.sigmoid()], dim=1).T.contiguous()


def detections(head: Tensor, score_threshold: float = 0.001, iou_threshold: float = 0.7) -> Tensor:
    """Rows of x1, y1, x2, y2, score and class."""
    rows = head.T
    rows = rows[rows[:, 4:].amax(dim=1) > score_threshold]
    corners = torchvision.ops.box_convert(rows[:, :4], "cxcywh", "xyxy")
    anchors, classes = torch.where(rows[:, 4:] > score_threshold)
    found = torch.cat([corners[anchors], rows[anchors, 4 + classes, None], classes[:, None]], dim=1)
    if len(found) > MAX_CANDIDATES:
        found = found[found[:, 4].argsort(descending=True)[:MAX_CANDIDATES]]
    apart = found[:, :4] + found[:, 5:] * CLASS_SPACING
    keep = torchvision.ops.nms(apart, found[:, 4], iou_threshold)
    return found[keep[:MAX_DETECTIONS]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=8)
    images = parser.parse_args().images

    torch.manual_seed(0)
    heads = [synthetic_head() for _ in range(images)]
    start = time.perf_counter()
    found = torch.cat([detections(head) for head in heads])
    seconds = time.perf_counter() - start
    print("result:", len(found), *found.double().mean(dim=0).tolist())
    print("seconds:", seconds)


if __name__ == "__main__":
    main()
