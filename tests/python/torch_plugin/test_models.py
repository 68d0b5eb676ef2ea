"""torchvision's models with seeded weights."""

import pytest
import torch
import torch.nn.functional as F
from torchvision.models import detection, optical_flow

import foveal.torch
from support.plugin import assert_unchanged, both_ways, served

slow = pytest.mark.slow

SMALL = {"weights_backbone": None, "num_classes": 5, "min_size": 128, "max_size": 160}
FEW = {"rpn_post_nms_top_n_test": 50, "box_detections_per_img": 10}
NMS, ROI_ALIGN = "torchvision::nms", "torchvision::roi_align"


def picture(height=128, width=160):
    return F.interpolate(torch.rand(1, 3, 12, 16), size=(height, width), mode="bilinear")


def calibrated(model, images):
    """With statistics in its batch norms, without which the features vanish or explode."""
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    with torch.no_grad():
        batch, _ = model.eval().transform([images[0], picture()[0]])
        model.backbone.train()(batch.tensors)
    return model.eval()


@pytest.mark.parametrize(
    ("build", "options", "operators"),
    [
        (detection.fasterrcnn_mobilenet_v3_large_fpn, SMALL | FEW, [NMS, ROI_ALIGN]),
        pytest.param(detection.fasterrcnn_resnet50_fpn, SMALL | FEW, [NMS, ROI_ALIGN], marks=slow),
        pytest.param(detection.maskrcnn_resnet50_fpn, SMALL | FEW, [NMS, ROI_ALIGN], marks=slow),
        pytest.param(
            detection.retinanet_resnet50_fpn, SMALL | {"score_thresh": 0.001}, [NMS], marks=slow
        ),
        (
            detection.ssdlite320_mobilenet_v3_large,
            {"weights_backbone": None, "num_classes": 5},
            [NMS],
        ),
    ],
    ids=["Faster R-CNN MobileNet", "Faster R-CNN", "Mask R-CNN", "RetinaNet", "SSD"],
)
def test_detectors(build, options, operators):
    images = picture()
    model = calibrated(build(**options), images)
    with torch.inference_mode():
        (theirs,), (ours,) = both_ways(lambda: model(images), thresholds=True, verify=True)
    assert len(theirs["boxes"]) >= 10
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-3)
    assert all(map(served, operators))
    assert not any(row["mismatches"] for row in foveal.torch.stats().values())


@slow
def test_faster_rcnn_training():
    model = detection.fasterrcnn_mobilenet_v3_large_fpn(**SMALL, box_batch_size_per_image=32)
    images = picture()
    targets = [{"boxes": torch.tensor([[10.0, 20, 90, 100]]), "labels": torch.tensor([1])}]

    def step():
        torch.manual_seed(1)
        loss = sum(model(images, targets).values())
        return loss, torch.autograd.grad(loss, list(model.backbone.fpn.parameters()))

    assert_unchanged(step, atol=1e-4, thresholds=True)
    assert served("torchvision::_roi_align_backward")


def test_raft():
    model, frames = optical_flow.raft_small().eval(), (picture(), picture())
    with torch.inference_mode():
        assert_unchanged(lambda: model(*frames, num_flow_updates=3), atol=1e-4, thresholds=True)
    assert served("aten::grid_sampler_2d") == 3 * 4
