import pickle

import numpy as np
import pytest
import torch
import torchvision
from PIL import Image, ImageOps
from torchvision import transforms as v1
from torchvision.transforms import InterpolationMode, v2

import foveal.torch
from support.resizing import encoded, picture

NAME = "torchvision.datasets.ImageFolder"
STATISTICS = ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
SAMPLES = 9


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    rng = np.random.default_rng(0)
    folder = tmp_path_factory.mktemp("images")
    files = {
        "a/plain.jpg": encoded(picture(rng, 165, 190)),
        "a/tall.JPEG": encoded(picture(rng, 291, 140)),
        "a/turned.jpg": encoded(picture(rng, 151, 180), orientation=6),
        "a/square.jpg": encoded(picture(rng, 138, 138), progressive=True),
        "b/grey.jpg": encoded(picture(rng, 167, 156), mode="L"),
        "b/ink.jpg": encoded(picture(rng, 160, 145), mode="CMYK"),
        "b/small.jpg": encoded(picture(rng, 41, 43)),
        "b/other.png": encoded(picture(rng, 150, 150), "PNG"),
        "b/misnamed.jpg": encoded(picture(rng, 150, 150), "PNG"),
    }
    for name, data in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def pipelines(t):
    floats = [v1.ToTensor()] if t is v1 else [v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]
    ending = [*floats, t.Normalize(*STATISTICS)]
    flip = t.RandomHorizontalFlip()
    return {
        "train": [t.RandomResizedCrop(32), flip, *ending],
        "eval": [t.Resize(48), t.CenterCrop(41), *ending],
        "stretch": [t.Resize((30, 50), InterpolationMode.BICUBIC), t.CenterCrop((21, 33)), *floats],
        "nearest": [t.Resize(36, InterpolationMode.NEAREST), flip, t.CenterCrop(31), *ending],
        "random crop": [t.Resize(40, InterpolationMode.LANCZOS), flip, t.RandomCrop(32), *ending],
        "flip first": [flip, t.CenterCrop(40), t.RandomCrop(35), t.Resize(20), t.CenterCrop(9)],
        "two resizes": [t.Resize(50), t.RandomResizedCrop(24), t.Resize(30), t.CenterCrop(20)],
        "unknown between": [t.RandomResizedCrop(32), t.ColorJitter(0.4, 0.4), flip, *ending],
        "unknown after": [t.RandomResizedCrop(32), *ending, t.RandomErasing(1), flip],
        "tensor first": [t.PILToTensor(), t.Resize(20), t.ConvertImageDtype(torch.float32)],
        "converted": [t.PILToTensor(), t.ConvertImageDtype(torch.float32), ending[-1], ending[-1]],
        "padding": [t.Resize(20), t.CenterCrop(31), t.RandomCrop(30, padding=2), *ending],
        "grey": [t.Resize(20), t.Grayscale(), *floats, t.Normalize([0.5], [0.5])],
        "reads exif": [t.Resize(20), ImageOps.exif_transpose, *floats],
        "nested": [t.Compose([t.Resize(20), flip]), t.Compose(ending), v2.ToPureTensor()],
        "mixed": [t.Resize(20), v2.ToImage(), v1.ConvertImageDtype(torch.float32), ending[-1]],
        "unscaled": [t.Resize(20), v2.ToImage(), v2.ToDtype(torch.float32), ending[-1]],
    }


def epoch(dataset, seed=0):
    """Each item, or its error, and the random state that it leaves."""
    torch.manual_seed(seed)
    items = []
    for index in range(len(dataset)):
        try:
            sample, target = dataset[index]
        except OSError as error:
            sample, target = None, repr(error)
        if isinstance(sample, torch.Tensor):
            form = type(sample), sample.dtype, sample.stride()
        else:
            form = type(sample), getattr(sample, "info", None)
        items.append((np.asarray(sample), form, target, torch.get_rng_state().numpy()))
    return items


def assert_same_as_torchvision(root, *arguments, **keywords):
    ours = foveal.torch.ImageFolder(root, *arguments, **keywords)
    theirs = torchvision.datasets.ImageFolder(root, *arguments, **keywords)
    for seed in range(2):
        np.testing.assert_equal(epoch(ours, seed), epoch(theirs, seed))
    return foveal.torch.stats()[NAME]


@pytest.mark.parametrize("name", pipelines(v1))
@pytest.mark.parametrize("t", [v1, v2], ids=["v1", "v2"])
def test_one_seed_gives_the_same_samples(root, t, name):
    stats = assert_same_as_torchvision(root, t.Compose(pipelines(t)[name]), lambda label: label + 1)
    assert stats["calls"] + stats["declined"] == 2 * SAMPLES
    assert stats["calls"] >= 2 * 7  # All but the CMYK file and the small one.


@pytest.mark.parametrize("name", ["train", "eval"])
@pytest.mark.parametrize("t", [v1, v2], ids=["v1", "v2"])
def test_the_usual_pipelines_are_one_pass(root, monkeypatch, t, name):
    dataset = foveal.torch.ImageFolder(root, t.Compose(pipelines(t)[name]))
    with foveal.enabled(thresholds=False):
        dataset[0]  # The self-checks.
        monkeypatch.delattr(foveal._core, "render_image")
        monkeypatch.delattr(Image.core, "jpeg_decoder")
        assert dataset[0][0].dtype == torch.float32


class InvertingResize(v1.Resize):
    def forward(self, image):
        return ImageOps.invert(super().forward(image))


def hooked_resize():
    step = v1.Resize(9)
    step.register_forward_hook(lambda module, inputs, image: ImageOps.invert(image))
    return step


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"transform": InvertingResize(9)},
        {"transform": hooked_resize()},
        {"transform": v1.Resize(9, InterpolationMode.BOX)},
        {"transform": v1.Resize(9, max_size=10)},
        {"transform": v1.Resize(9), "loader": lambda path: Image.open(path).convert("L")},
    ],
)
def test_the_programs_own_steps_run(root, options):
    assert assert_same_as_torchvision(root, **options)["calls"] > 0


def test_a_replaced_loader_runs(root, monkeypatch):
    monkeypatch.setattr(
        torchvision.datasets.folder, "pil_loader", lambda path: Image.new("L", (3, 2), 7)
    )
    with foveal.enabled():
        image, _ = torchvision.datasets.ImageFolder(root)[0]
    assert image.tobytes() == bytes([7] * 6)


def test_the_rest_of_the_program_is_not_taken_over(root):
    foveal.torch.ImageFolder(root, v1.ToTensor())[0]
    before = foveal.stats()
    torchvision.datasets.ImageFolder(root, v1.ToTensor())[0]
    assert foveal.stats() == before


def test_float64_by_default(root):
    torch.set_default_dtype(torch.float64)
    try:
        assert_same_as_torchvision(root, v1.Compose(pipelines(v1)["train"]))
    finally:
        torch.set_default_dtype(torch.float32)


def test_flawed_files_behave_as_with_pillow(tmp_path, rng):
    data = encoded(picture(rng, 200, 90))
    cut = data[: len(data) * 3 // 4]
    (tmp_path / "a").mkdir()
    for index, flawed in enumerate([b"", cut, cut + b"\xff\xd9", data[:-2], data[:100]]):
        (tmp_path / f"a/{index}.jpg").write_bytes(flawed)
    transform = v1.Compose([v1.RandomCrop(16), v1.ToTensor()])
    assert_same_as_torchvision(tmp_path, transform)


def test_pillows_limit_on_pixels_holds(root, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with pytest.raises(Image.DecompressionBombError):
        foveal.torch.ImageFolder(root, v1.ToTensor())[0]


def test_install_reaches_torchvisions_own_class(root):
    dataset = torchvision.datasets.ImageFolder(root, v1.Compose(pipelines(v1)["train"]))
    expected = epoch(dataset)
    with foveal.torch.enabled():
        np.testing.assert_equal(epoch(dataset), expected)
    epoch(dataset)
    assert foveal.torch.stats()[NAME]["calls"] == SAMPLES


def test_works_in_data_loader_workers(root):
    def batches(kind):
        dataset = pickle.loads(pickle.dumps(kind(root, v1.Compose(pipelines(v1)["train"]))))
        torch.manual_seed(0)
        return list(torch.utils.data.DataLoader(dataset, 4, shuffle=True, num_workers=2))

    ours, theirs = map(batches, [foveal.torch.ImageFolder, torchvision.datasets.ImageFolder])
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0)
