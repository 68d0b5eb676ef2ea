"""Inference with transformers' Deformable DETR on ResNet-50, in plain PyTorch.

The weights are seeded, so nothing is downloaded. The work does not depend on them, except for how
far apart a query's samples lie.
"""

import argparse
import time
from typing import Any

import torch
import torch.nn.functional as F
import transformers
from torch import Tensor


def synthetic_photo(height: int, width: int) -> Tensor:
    return F.interpolate(torch.randn(1, 3, 24, 32), size=(height, width), mode="bilinear")


def seeded_model(library: Any, layers: int) -> Any:
    backbone = library.ResNetConfig(out_features=["stage2", "stage3", "stage4"])
    config = library.DeformableDetrConfig(
        backbone_config=backbone, encoder_layers=layers, decoder_layers=layers, num_labels=91
    )
    model = library.DeformableDetrForObjectDetection(config)
    # These start as zeros, with which every query would sample alike and predict the same size.
    for name, module in model.named_modules():
        if isinstance(module, torch.nn.Linear) and not module.weight.any():
            torch.nn.init.normal_(module.weight, std=0.1 if "offsets" in name else 0.05)
    return model.eval()


def best_detections(output: Any, count: int = 10) -> Tensor:
    """Rows of (score, class, centre x, centre y, width, height)."""
    scores, places = output.logits[0].sigmoid().flatten().topk(count)
    queries, classes = torch.unravel_index(places, output.logits.shape[1:])
    return torch.column_stack([scores, classes, output.pred_boxes[0, queries]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=2)
    parser.add_argument("--size", type=int, nargs=2, default=[480, 640])
    parser.add_argument("--layers", type=int, default=6, help="at least 2")
    options = parser.parse_args()

    torch.manual_seed(0)
    model = seeded_model(transformers, options.layers)
    photos = [synthetic_photo(*options.size) for _ in range(options.images)]
    with torch.inference_mode():
        model(photos[0])
        start = time.perf_counter()
        found = [best_detections(model(photo)) for photo in photos]
        seconds = time.perf_counter() - start
    print("result:", *torch.cat(found).flatten().tolist())
    print("seconds:", seconds)


if __name__ == "__main__":
    main()
