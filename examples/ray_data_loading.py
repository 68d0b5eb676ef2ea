"""Loads a folder of images with Ray Data, which is how foveal scales past one machine.

Ray spreads the file names over its workers, and each turns a batch of them into normalised images
with one call of `load_batch`. A bad file costs only its own row. Every worker must be able to read
the paths. Without --address the work runs on a private Ray instance on this machine.
"""

import argparse
import os
import site
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import foveal

SUFFIXES = {".jpg", ".jpeg", ".png", ".webp"}
OPTIONS = {
    "size": (224, 224),
    "resize_shorter": 256,
    "mean": (0.485, 0.456, 0.406),
    "std": (0.229, 0.224, 0.225),
    # Named, so that the pixels do not depend on which Pillow a worker has, if any.
    "pass_order": "pillow_13",
}


def load(rows: dict[str, np.ndarray], **options: Any) -> dict[str, np.ndarray]:
    foveal.set_num_threads(1)  # Ray gives each task one core.
    batch = foveal.load_batch(rows["path"], on_error="record", **options)
    errors = [str(batch.errors.get(index, "")) for index in range(len(batch.images))]
    return {"path": rows["path"], "image": batch.images, "error": np.array(errors, object)}


def keep_ray_private(home: Path) -> None:
    """Keep a local instance on the loopback interface. Ray reads these when it is imported."""
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Even without usage statistics Ray asks the clouds' metadata services where it runs, unless
    # the home folder holds a cluster configuration.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    os.environ["PYTHONUSERBASE"] = site.getuserbase()
    os.environ["HOME"] = str(home)


def summarise(paths: list[Path], address: str, batch_size: int) -> None:
    import ray

    private = {"include_dashboard": False, "object_store_memory": 2**29}
    ray.init(address, **(private if address == "local" else {}))
    names = ray.data.from_items([{"path": str(path)} for path in paths])
    images = names.map_batches(load, batch_size=batch_size, fn_kwargs=OPTIONS)

    loaded, total = 0, np.zeros(3)
    for rows in images.iter_batches(batch_size=batch_size):
        is_good = rows["error"] == ""
        loaded += is_good.sum()
        total += rows["image"][is_good].mean(axis=(2, 3), dtype=np.float64).sum(axis=0)
        for error in rows["error"][~is_good]:
            print("skipped:", error)
    print(f"loaded: {loaded} of {len(paths)}")
    print("channel means:", *total / max(loaded, 1))
    ray.shutdown()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--address", default="local", help="of a Ray cluster")
    parser.add_argument("--batch-size", type=int, default=64)
    arguments = parser.parse_args()
    paths = sorted(p for p in arguments.folder.resolve().rglob("*") if p.suffix.lower() in SUFFIXES)
    if not paths:
        parser.error(f"{arguments.folder} holds no images")
    with tempfile.TemporaryDirectory() as home:
        if arguments.address == "local":
            keep_ray_private(Path(home))
        summarise(paths, arguments.address, arguments.batch_size)


if __name__ == "__main__":
    main()
