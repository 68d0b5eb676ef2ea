"""Times plain programs under `python` and under `foveal run`, and compares their results.

    python compare.py loaders.py [NAME...]

A program is a function marked with @program(target). It sets up, and returns a function that
yields tensors. Two processes take turns on one thread, so a drifting machine slows both alike.
Exits with 1 if a result differs or a target is missed.
"""

import hashlib
import json
import os
import pickle
import random
import runpy
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

ROUNDS = 5
OFFLINE = ("HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE", "HF_HUB_DISABLE_TELEMETRY", "YOLO_OFFLINE")


def program(target: float, tolerance: float = 0) -> Callable[[Any], Any]:
    """With no tolerance the results must be the same bits. One is relative to the largest."""

    def mark(function: Any) -> Any:
        function.target, function.tolerance = target, tolerance
        return function

    return mark


def tensors_in(value: Any) -> Iterator[Any]:
    if hasattr(value, "dtype"):
        yield value
    else:
        for part in value.values() if hasattr(value, "values") else value:
            yield from tensors_in(part)


def serve(path: str) -> None:
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    import numpy as np
    import torch

    def reply(value: Any) -> None:
        pickle.dump(value, replies)
        replies.flush()

    def seed() -> None:
        random.seed(0), np.random.seed(0), torch.manual_seed(0)  # noqa: NPY002

    torch.set_num_threads(1)
    programs = {n: f for n, f in runpy.run_path(path).items() if hasattr(f, "target")}
    reply({name: (f.target, f.tolerance) for name, f in programs.items()})
    for line in sys.stdin:
        name = json.loads(line)
        seed()
        if name:
            run = programs[name]()
            seed()
            arrays = (torch.as_tensor(t).detach().numpy() for t in tensors_in(run()))
            if programs[name].tolerance:
                reply(list(arrays))
            else:
                reply([(a.dtype.str, a.shape, hashlib.sha1(a.tobytes()).digest()) for a in arrays])
        else:
            start = time.process_time()
            for _ in run():
                pass
            reply(time.process_time() - start)


def agree(theirs: list[Any], ours: list[Any], tolerance: float) -> bool:
    if not theirs or not tolerance:
        return bool(theirs) and theirs == ours
    return len(theirs) == len(ours) and all(
        a.shape == b.shape and abs(a - b).max() <= tolerance * abs(a).max()
        for a, b in zip(theirs, ours, strict=True)
    )


def main(path: str, *names: str) -> None:
    environment = os.environ | dict.fromkeys(
        (*OFFLINE, "OMP_NUM_THREADS", "FOVEAL_NUM_THREADS"), "1"
    )
    sides = [
        subprocess.Popen(
            [sys.executable, *launcher, __file__, "--serve", path],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        for launcher in ([], ["-m", "foveal", "run"])
    ]

    def ask(side: Any, name: str | None = None) -> Any:
        side.stdin.write(json.dumps(name).encode() + b"\n")
        side.stdin.flush()
        return pickle.load(side.stdout)

    programs, _ = (pickle.load(side.stdout) for side in sides)
    ratios, short = [], []
    for name in names or programs:
        target, tolerance = programs[name]
        same = agree(*(ask(side, name) for side in sides), tolerance)
        rounds = [[ask(side) for side in sides] for _ in range(ROUNDS)]
        ratios.append(statistics.median(plain / ours for plain, ours in rounds))
        plain = statistics.median(plain for plain, _ in rounds)
        verdict = f"{name} {ratios[-1]:.2f}x of {target}x" + ("" if same else " DIFFERS")
        print(f"{verdict:44} plain {plain * 1e3:.0f} ms", flush=True)
        if not same or ratios[-1] < target:
            short.append(verdict)
    for side in sides:
        side.communicate()
    mean = statistics.geometric_mean(ratios)
    print(f"geometric mean {mean:.2f}x; {len(short)} of {len(ratios)} short", *short[:3], sep="; ")
    sys.exit(bool(short))


if __name__ == "__main__":
    if sys.argv[1] == "--serve":
        serve(sys.argv[2])
    else:
        main(str(Path(sys.argv[1]).resolve()), *sys.argv[2:])
