"""models.py JOB: runs a PyTorch model step by step, and prints the seconds of a warm step.

The weights are random, so nothing is downloaded."""

import itertools
import statistics
import sys
import time
from collections.abc import Callable

import torch
import torchvision

WARM_UP_STEPS = 3
TIMED_STEPS = 7

Step = Callable[[], None]


def inference(model: torch.nn.Module, *shapes: tuple[int, ...]) -> Step:
    model.eval()

    def step() -> None:
        with torch.no_grad():
            for shape in shapes:
                model(torch.ones(shape))

    return step


def training(model: torch.nn.Module, shape: tuple[int, ...]) -> Step:
    optimiser = torch.optim.SGD(model.parameters(), lr=0.01)
    batch = torch.randn(shape)

    def step() -> None:
        loss = model(batch).square().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    return step


def transformer() -> torch.nn.Module:
    layer = torch.nn.TransformerEncoderLayer(256, 8, 1024, batch_first=True)
    return torch.nn.TransformerEncoder(layer, 2)


def images_of_many_shapes() -> list[tuple[int, ...]]:
    return [(count, 3, side, side) for count, side in itertools.product((1, 7), (160, 288, 224))]


JOBS: dict[str, Callable[[], Step]] = {
    "infer": lambda: inference(torchvision.models.mobilenet_v2(), (16, 3, 224, 224)),
    "infer-shapes": lambda: inference(torchvision.models.mobilenet_v2(), *images_of_many_shapes()),
    "train": lambda: training(torchvision.models.mobilenet_v2(), (4, 3, 224, 224)),
    "train-transformer": lambda: training(transformer(), (8, 192, 256)),
}


def main() -> None:
    step = JOBS[sys.argv[1]]()
    times = []
    for _ in range(WARM_UP_STEPS + TIMED_STEPS):
        started = time.perf_counter()
        step()
        times.append(time.perf_counter() - started)
    print(f"{statistics.median(times[WARM_UP_STEPS:]):.6f}")


main()
