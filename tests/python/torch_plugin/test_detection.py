import pytest
import torch
from torchvision.ops import batched_nms, nms, roi_align, roi_pool

import foveal.torch
from support.plugin import (
    assert_same_outcome,
    assert_unchanged,
    gradients,
    outcome,
    random_boxes,
    random_rois,
    reasons,
    served,
)

NMS = "torchvision::nms"
FLOATS = [torch.float32, torch.float64]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("count", [0, 1, 700])
def test_nms(dtype, count):
    boxes, scores = random_boxes(count, dtype).requires_grad_(), torch.randn(count, dtype=dtype)
    scores[::7], scores[3::50] = 0.5, torch.nan
    for threshold in (-1, 0, 0.5, 1, float("nan")):
        assert_unchanged(lambda t=threshold: nms(boxes, scores, t))
        assert served(NMS) == 1


@pytest.mark.parametrize(
    "change",
    [
        lambda boxes, scores: (boxes.half(), scores.half()),
        lambda boxes, scores: (boxes.int(), scores.int()),
        lambda boxes, scores: (boxes, scores.double()),
        lambda boxes, scores: (boxes[:, :3], scores),
        lambda boxes, scores: (boxes[None], scores),
        lambda boxes, scores: (boxes, scores[1:]),
        lambda boxes, scores: (boxes, scores[:, None]),
    ],
)
@pytest.mark.parametrize("count", [10, 1400])
def test_nms_errors_are_the_originals(change, count):
    boxes, scores = change(random_boxes(count), torch.rand(count))
    assert_unchanged(lambda: nms(boxes, scores, 0.5), raises=True)
    assert (served(NMS), sum(reasons(NMS).values())) == (0, 1)
    classes = torch.arange(count) % 3
    assert_same_outcome(lambda: batched_nms(boxes, scores, classes, 0.5))


@pytest.mark.parametrize("count", [1000, 1001, 3000])
@pytest.mark.parametrize("class_dtype", [torch.int64, torch.uint8, torch.bool, torch.float32])
@pytest.mark.parametrize("distinct_scores", [1, 20, 2**24])
def test_batched_nms_with_torchvisions_order_of_ties(count, class_dtype, distinct_scores):
    boxes = random_boxes(count, side=300).requires_grad_()
    scores = (torch.randint(distinct_scores, (count,)) / distinct_scores).requires_grad_()
    classes = torch.randint(9, (count,)).to(class_dtype)
    assert_unchanged(lambda: batched_nms(boxes, scores, classes, 0.5))
    assert served(NMS) == 1


def test_batched_nms_keeps_torchvisions_shifted_coordinates():
    boxes = torch.tensor([[0.0, 0, 10, 10], [-11, -11, -1, -1]])
    with foveal.torch.enabled():
        assert batched_nms(boxes, torch.tensor([0.9, 0.8]), torch.arange(2), 0.5).tolist() == [0]
    assert served(NMS) == 1


@pytest.mark.parametrize("odd_class", [0.5, torch.nan, torch.inf, 1e30])
def test_batched_nms_with_classes_that_are_no_integers(odd_class):
    boxes, scores, classes = random_boxes(1200), torch.rand(1200), torch.zeros(1200)
    scores[::100], classes[::3] = torch.nan, odd_class
    assert_unchanged(lambda: batched_nms(boxes, scores, classes, 0.5))
    assert reasons(NMS) == {"batched_nms: classes that are not whole numbers": 1}


def test_batched_nms_with_complex_classes():
    boxes, scores, classes = random_boxes(1200), torch.rand(1200), torch.zeros(1200).cfloat()
    assert_unchanged(lambda: batched_nms(boxes, scores, classes, 0.5), raises=True)
    assert reasons(NMS) == {"batched_nms: dtype": 1}


def memory_orders(dtype):
    features = torch.randn(2, 5, 17, 19, dtype=dtype)
    return features, features.to(memory_format=torch.channels_last), features[:, ::2, 1:]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize("ratio", [-1, 2])
def test_roi_align(dtype, aligned, ratio):
    rois = random_rois(11, 2, dtype)

    def pool(features):
        return roi_align(features, rois, (3, 4), 0.8, ratio, aligned)

    for features in memory_orders(dtype):
        assert_unchanged(lambda x=features: gradients(pool, x), atol=1e-5)
        assert served("torchvision::roi_align") == served("torchvision::_roi_align_backward") == 1


@pytest.mark.parametrize("pixel", [(0, 0), (5, 5)])
@pytest.mark.parametrize("side", [9, 200])
def test_roi_align_with_an_infinite_value(pixel, side):
    features, rois = torch.randn(1, 2, side, side), torch.tensor([[0.0, 3, 3, 15, 15]])
    features[0, 0, pixel[0], pixel[1]] = torch.inf
    assert_unchanged(lambda: roi_align(features, rois, 6, sampling_ratio=1))
    assert reasons("torchvision::roi_align") == {"non-finite values": 1}
    features = torch.randn(1, 2, 9, 9)
    assert_unchanged(lambda: gradients(lambda x: roi_align(x, rois, 6, 1, 1) / 0, features)[1])
    assert reasons("torchvision::_roi_align_backward") == {"non-finite values": 1}


@pytest.mark.parametrize("dtype", FLOATS)
def test_roi_pool_with_its_argmax(dtype):
    rois = random_rois(11, 2, dtype, side=30)
    for features in memory_orders(dtype):
        features = features.round()  # For ties.
        features[0, 0, :9], features[1, 1, 3:] = -torch.inf, torch.nan
        assert_unchanged(lambda x=features: torch.ops.torchvision.roi_pool(x, rois, 0.8, 3, 4))
        pool = lambda x: roi_pool(x, rois, (3, 4), 0.8)  # noqa: E731
        assert_unchanged(lambda x=features, f=pool: gradients(f, x), atol=1e-6)
        assert served("torchvision::roi_pool") == served("torchvision::_roi_pool_backward") == 1


@pytest.mark.parametrize("pool", [roi_align, roi_pool])
def test_roi_calls_that_only_the_original_answers_its_way(pool):
    features, rois = torch.randn(2, 3, 9, 9), random_rois(4, 2, side=8)
    name = f"torchvision::{pool.__name__}"
    assert_unchanged(lambda: gradients(lambda x: pool(x, rois.half(), 2), features.half()))
    assert reasons(name) == {"a dtype that foveal does not serve": 1}
    assert_unchanged(lambda: pool(features, rois.double(), 2), raises=True)
    assert_unchanged(lambda: gradients(lambda x: pool(x, rois[:0], 2), features))
    for images in ([0, 0.5, 1.5, 1], [-0.5, 0, 0, 1]):
        rois[:, 0] = torch.tensor(images)
        assert_same_outcome(lambda: gradients(lambda x: pool(x, rois, 2), features))


@pytest.mark.parametrize("box", [[8, 0, 1, 4], [8, 8, 1, 1], [0, torch.nan, 4, 4]])
@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
def test_roi_align_of_a_box_without_adaptive_samples(box, mode):
    rois = torch.tensor([[0.0, 1, 1, 4, 4], [0, *box]])
    with mode():
        assert_same_outcome(lambda: roi_align(torch.ones(1, 1, 9, 9), rois, 2, aligned=True))
    assert served("torchvision::roi_align") == 0


def stray_index_error(call_with_index):
    """The original's own error if it checks batch indices, as it shows by refusing -0.5."""
    checks = isinstance(outcome(lambda: call_with_index(-0.5)), RuntimeError)
    return pytest.raises(RuntimeError if checks else foveal.InvalidArgument, match="batch index")


@pytest.mark.parametrize("edge", [torch.nan, torch.inf, 1e12])
def test_roi_pool_of_a_box_beyond_32_bits(edge):
    features, rois = torch.randn(1, 3, 9, 9), torch.tensor([[0, 1, 1, edge, 6]])
    assert_unchanged(lambda: gradients(lambda x: roi_pool(x, rois, 2), features))
    assert reasons("torchvision::roi_pool") == {"non-finite or huge boxes": 1}


@pytest.mark.parametrize("pool", [roi_align, roi_pool])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize("image", [-1, 2, 60000, torch.nan])
def test_a_batch_index_that_would_crash_the_original_raises(pool, dtype, image):
    def call(index):
        rois = torch.tensor([[0, 0, 0, 4, 4], [index, 0, 0, 4, 4]], dtype=dtype)
        return pool(torch.ones(2, 3, 9, 9, dtype=dtype), rois, 2)

    with stray_index_error(call), foveal.torch.enabled():
        call(image)


@pytest.mark.parametrize(
    "backward",
    [
        lambda ops, grad, rois: ops._roi_align_backward(grad, rois, 1, 2, 2, 1, 3, 9, 9, 2, False),
        lambda ops, grad, rois: ops._roi_pool_backward(grad, rois, grad.int(), 1, 2, 2, 1, 3, 9, 9),
    ],
)
def test_such_an_index_in_a_backward_pass(backward):
    def call(index):
        rois = torch.tensor([[index, 0.0, 0, 4, 4]])
        return backward(torch.ops.torchvision, torch.ones(1, 3, 2, 2), rois)

    with stray_index_error(call), foveal.torch.enabled():
        call(4000)


def test_other_rois_that_would_crash_the_original_raise():
    features, stray = torch.ones(1, 3, 9, 9), torch.tensor([[4.0, 0, 0, 4, 4]])
    foveal.torch.install()
    with pytest.raises(foveal.InvalidArgument, match="finite coordinates"):
        roi_align(features, torch.tensor([[0, 0, torch.nan, 4, 4]]), 2, sampling_ratio=2)
    with pytest.raises(foveal.InvalidArgument, match="batch index"):
        roi_align(features[:0], stray, 2)
    with pytest.raises(foveal.InvalidArgument, match="must have pixels"):
        roi_align(features[:, :, :0], stray * 0, 2)


def test_batched_nms_calls_the_programs_own_nms(monkeypatch):
    monkeypatch.setattr("torchvision.ops.boxes.nms", lambda *_: torch.tensor([0]))
    boxes, scores = random_boxes(1400), torch.rand(1400)
    assert_unchanged(lambda: batched_nms(boxes, scores, torch.arange(1400) % 3, 0.5))
    assert reasons(NMS) == {"the program has replaced nms": 1}
