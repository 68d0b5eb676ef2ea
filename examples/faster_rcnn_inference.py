"""Inference with torchvision's Faster R-CNN on MobileNetV3, in plain PyTorch.

The weights are seeded, so nothing is downloaded. With any weights the head sees 1,000 proposals
for each image.
"""

import argparse
import time

import torch
import torch.nn.functional as F
from torch import Tensor
from torchvision.models.detection import fasterrcnn_mobilenet_v3_large_fpn


def synthetic_photo() -> Tensor:
    return F.interpolate(torch.rand(1, 3, 24, 32), size=(480, 640), mode="bilinear")[0]


def seeded_model() -> torch.nn.Module:
    model = fasterrcnn_mobilenet_v3_large_fpn(weights=None, weights_backbone=None)
    # Without statistics in its batch norms, an untrained backbone's features vanish.
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    with torch.no_grad():
        batch, _ = model.transform([synthetic_photo()])
        model.backbone(batch.tensors)
        # A few hundred candidates then pass the score threshold.
        model.roi_heads.box_predictor.cls_score.weight *= 8
    return model.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=4)
    images = parser.parse_args().images

    torch.manual_seed(0)
    model = seeded_model()
    photos = [synthetic_photo() for _ in range(images)]
    with torch.inference_mode():
        model(photos[:1])
        start = time.perf_counter()
        found = [model([photo])[0] for photo in photos]
        seconds = time.perf_counter() - start
    scores = torch.cat([image["scores"] for image in found])
    print("result:", len(scores), scores.sum().item())
    print("seconds:", seconds)


if __name__ == "__main__":
    main()
