import copy

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close
from torchvision import models

from support.device import DEVICE, moved, served


def after_a_training_step(model, device, inputs, loss_of):
    model = copy.deepcopy(model).to(device)
    optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)
    loss = loss_of(model(inputs.to(device)))
    loss.backward()
    optimizer.step()
    return moved([loss, model.state_dict(), [p.grad for p in model.parameters()]], "cpu")


def test_a_resnet_training_step_is_the_cpus_bit_for_bit():
    model, images = models.resnet18(num_classes=10), torch.randn(2, 3, 64, 64)

    def loss_of(logits):
        return F.cross_entropy(logits, torch.tensor([3, 7], device=logits.device))

    ours, expected = (after_a_training_step(model, d, images, loss_of) for d in (DEVICE, "cpu"))
    assert_close(ours, expected, rtol=0, atol=0)
    assert torch.foveal.fallbacks()["aten::convolution_backward"] == 20


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.LSTM(8, 5, 2),
        lambda: nn.GRU(8, 5, bidirectional=True, bias=False),
        lambda: nn.TransformerEncoderLayer(8, 2, 16, dropout=0),
    ],
)
def test_sequence_models(make):
    model, inputs = make(), torch.randn(4, 3, 8)
    ours, expected = (
        after_a_training_step(model, device, inputs, lambda out: out[0].sin().sum())
        for device in (DEVICE, "cpu")
    )
    assert_close(ours, expected, rtol=1e-4, atol=1e-4)


def test_faster_rcnn():
    model = models.detection.fasterrcnn_mobilenet_v3_large_320_fpn(
        weights=None, weights_backbone=None, num_classes=5
    )
    image = torch.rand(3, 240, 320)
    with torch.no_grad():
        # Without these statistics an untrained backbone gives features near 0, and equal scores.
        for module in model.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.momentum = 1
        model.backbone(model.transform([image])[0].tensors)
        (expected,) = model.eval()([image])
        (found,) = model.to(DEVICE)([image.to(DEVICE)])
    assert len(expected["boxes"]) > 10
    assert_close(moved(found, "cpu"), expected, rtol=1e-4, atol=1e-3)
    assert {"torchvision::nms", "torchvision::roi_align"} <= set(served())
