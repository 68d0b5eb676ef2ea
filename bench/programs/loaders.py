"""Data loaders as their users write them. They need the dependency group `programs`."""

import random

import numpy as np
import torch
from compare import program
from images import data_set
from PIL import Image, ImageFilter, ImageOps
from torch.utils.data import DataLoader, Subset
from torchvision import transforms as T
from torchvision.datasets import ImageFolder
from torchvision.transforms import functional as F
from torchvision.transforms import v2

ROOT = data_set()
TRAIN = str(ROOT / "train")
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BICUBIC = T.InterpolationMode.BICUBIC
FINISH = [T.ToTensor(), T.Normalize(MEAN, STD)]


def batches(dataset, **options):
    return DataLoader(dataset, batch_size=32, **options).__iter__


def train_steps(*augmentations):
    return T.Compose([T.RandomResizedCrop(224), T.RandomHorizontalFlip(), *augmentations, *FINISH])


@program(2.6)
def image_folder():
    return batches(ImageFolder(TRAIN, train_steps()))


@program(2.6)
def own_dataset():
    paths, steps = sorted((ROOT / "train").glob("*/*")), train_steps()

    class Photos(torch.utils.data.Dataset):
        def __len__(self):
            return len(paths)

        def __getitem__(self, index):
            return steps(Image.open(paths[index]).convert("RGB"))

    return batches(Photos())


@program(2.3)
def trivial_augment():
    augment = T.TrivialAugmentWide(interpolation=T.InterpolationMode.BILINEAR)
    return batches(ImageFolder(TRAIN, train_steps(augment)))


@program(2.6)
def color_jitter():
    return batches(ImageFolder(TRAIN, train_steps(T.ColorJitter(0.4, 0.4, 0.4, 0.1))))


@program(2.4)
def timm_train():
    from timm.data import create_dataset, create_transform
    from timm.data.loader import fast_collate

    steps = create_transform(
        224,
        is_training=True,
        auto_augment="rand-m9-mstd0.5-inc1",
        interpolation="bicubic",
        use_prefetcher=True,
    )
    return batches(create_dataset("", TRAIN, transform=steps), collate_fn=fast_collate)


@program(3)
def timm_eval():
    from timm.data import create_dataset, create_transform

    return batches(
        create_dataset("", TRAIN, transform=create_transform(224, interpolation="bicubic"))
    )


@program(2.6)
def webdataset_clip():
    import webdataset

    steps = T.Compose(
        [
            T.RandomResizedCrop(224, (0.9, 1), interpolation=BICUBIC),
            lambda image: image.convert("RGB"),
            *FINISH,
        ]
    )
    shard = webdataset.WebDataset(str(ROOT / "shard.tar"), shardshuffle=False)
    return batches(shard.decode("pilrgb").to_tuple("jpg").map_tuple(steps))


@program(2.2)
def multi_crop():
    def sometimes(chance, step):
        return lambda image: step(image) if random.random() < chance else image

    def blur(image):
        return image.filter(ImageFilter.GaussianBlur(random.uniform(0.1, 2)))

    def view(size, scale, *steps):
        return T.Compose(
            [
                T.RandomResizedCrop(size, scale, interpolation=BICUBIC),
                T.RandomHorizontalFlip(),
                T.RandomApply([T.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8),
                T.RandomGrayscale(0.2),
                *steps,
                *FINISH,
            ]
        )

    views = [
        view(224, (0.4, 1), blur),
        view(224, (0.4, 1), sometimes(0.1, blur), sometimes(0.2, ImageOps.solarize)),
    ]
    views += [view(96, (0.05, 0.4), sometimes(0.5, blur))] * 8
    return batches(
        Subset(ImageFolder(TRAIN, lambda image: [v(image) for v in views]), range(0, 128, 4))
    )


def hugging_face(processor):
    from datasets import load_dataset

    def transform(rows):
        images = [image.convert("RGB") for image in rows["image"]]
        return {"pixels": processor(images, return_tensors="pt")["pixel_values"]}

    return batches(
        load_dataset("imagefolder", data_dir=TRAIN, split="train").with_transform(transform)
    )


@program(1.5)
def transformers_default():
    from transformers import ViTImageProcessor

    return hugging_face(ViTImageProcessor())


@program(1.5)
def transformers_pillow():
    from transformers import ViTImageProcessorPil

    return hugging_face(ViTImageProcessorPil())


@program(1.8)
def torchcodec_v2():
    from torchcodec.decoders import decode_image

    steps = v2.Compose(
        [
            v2.RandomResizedCrop(224),
            v2.RandomHorizontalFlip(),
            v2.ToDtype(torch.float32, scale=True),
            v2.Normalize(MEAN, STD),
        ]
    )
    return batches(ImageFolder(TRAIN, steps, loader=decode_image))


@program(2.2)
def png_segmentation():
    def run():
        for path in sorted((ROOT / "scenes").glob("*.image.png")):
            image = Image.open(path).convert("RGB")
            mask = Image.open(str(path).replace(".image.", ".mask."))
            box = T.RandomCrop.get_params(image, (448, 448))
            image, mask = F.crop(image, *box), F.crop(mask, *box)
            if random.random() < 0.5:
                image, mask = F.hflip(image), F.hflip(mask)
            yield F.normalize(F.to_tensor(image), MEAN, STD), torch.from_numpy(np.array(mask))

    return run
