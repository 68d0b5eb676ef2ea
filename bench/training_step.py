"""Training steps of a classifier, in plain PyTorch: a program with next to nothing to take over."""

import argparse
import time

import torch
import torch.nn.functional as F
import torchvision


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=["resnet18", "swin_t"])
    parser.add_argument("--batch", type=int, default=4)
    parser.add_argument("--steps", type=int, default=2)
    arguments = parser.parse_args()

    torch.manual_seed(0)
    model = torchvision.models.get_model(arguments.model)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)
    images = torch.randn(arguments.batch, 3, 224, 224)
    labels = torch.randint(1000, (arguments.batch,))

    def step() -> float:
        loss = F.cross_entropy(model(images), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    step()
    start = time.perf_counter()
    losses = [step() for _ in range(arguments.steps)]
    seconds = time.perf_counter() - start
    print("result:", *losses)
    print("seconds:", seconds)


if __name__ == "__main__":
    main()
