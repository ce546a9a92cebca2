"""The PyTorch baseline of grid.py: reads the raw files, trains each cell, and prints the table.

It is optimized: torch is imported once, files are read once and in parallel, runs are forked
processes, both protocols share one feature extraction, and the linear probe bypasses autograd.
"""

import json
import multiprocessing
import statistics
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
from crl import Crl, create_sgd
from ntu_text import read_skeleton_file
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

CASE: dict[str, Any] = json.loads(sys.argv[1])
FORK_CONTEXT = multiprocessing.get_context("fork")


def read_clip(file: Path) -> tuple[NDArray[np.float32], int, str, bool]:
    """Returns the centred clip [persons, frames, joints, 3], its label, its take and is_test."""
    name = file.stem
    if file.suffix == ".json":
        record = json.loads(file.read_text())
        clip = np.array([record["skeletons"]], np.float32)
        metadata = int(record["label"]) - 1, name[:-4], name.endswith("v03")
    else:
        clip = read_skeleton_file(file)
        metadata = int(name[17:]) - 1, name[:4] + name[8:], name[4:8] == "C001"
    return (clip - clip[0, 0, 1]) * clip.any(3, keepdims=True), *metadata


class Dataset:
    def __init__(self, directory: Path) -> None:
        files = sorted(
            file for file in directory.rglob("*.*") if file.suffix in (".json", ".skeleton")
        )
        with FORK_CONTEXT.Pool() as pool:
            clips = pool.map(read_clip, files)
        self.test = [
            (torch.from_numpy(clip), label) for clip, label, _, is_test in clips if is_test
        ]
        test_clip_bytes = {clip.tobytes() for clip, _, _, is_test in clips if is_test}
        takes: dict[str, list[tuple[Tensor, int]]] = {}
        for clip, label, take, _ in clips:
            if clip.tobytes() not in test_clip_bytes:
                takes.setdefault(take, []).append((torch.from_numpy(clip), label))
        self.takes = list(takes.values())
        self.train = [entry for take in self.takes for entry in take]


def crop_and_resample(clip: Tensor, fraction: float = 1) -> Tensor:
    """Crops a random `fraction` of the frames, and resamples the crop to the model's length."""
    crop_length = max(1, int(fraction * clip.shape[1]))
    start = int(torch.randint(clip.shape[1] - crop_length + 1, ()))
    cropped = clip[:, start : start + crop_length].flatten(2).transpose(1, 2)
    resampled = F.interpolate(cropped, CASE["frames"], mode="linear", align_corners=True)
    return resampled.transpose(1, 2).unflatten(2, (-1, 3))


def pretrain(temperature: float) -> Crl:
    model, batch_size = Crl(CASE, temperature), CASE["batch"]
    optimizer = create_sgd(list(model.parameters()))
    steps = CASE["epochs"] * (len(DATASET.takes) // batch_size)
    milestones = [int(fraction * steps) for fraction in (0.5, 0.75, 0.875)]
    schedule = torch.optim.lr_scheduler.MultiStepLR(optimizer, milestones)
    for _ in range(CASE["epochs"]):
        order = torch.randperm(len(DATASET.takes))
        for batch in order[: len(order) // batch_size * batch_size].view(-1, batch_size).tolist():
            views = [DATASET.takes[take][camera][0] for camera in (0, -1) for take in batch]
            model(torch.stack([crop_and_resample(clip, 0.95) for clip in views])).backward()
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
    return model.eval()


def extract_features(model: Crl, entries: list[tuple[Tensor, int]]) -> tuple[Tensor, Tensor]:
    clips = torch.stack([crop_and_resample(clip) for clip, _ in entries])
    features = torch.cat([model.encode(batch).mean(2) for batch in clips.split(32)])
    return features, torch.tensor([label for _, label in entries])


def run_linear_probe(train: Tensor, labels: Tensor, test: Tensor) -> Tensor:
    mean, stddev = train.mean(0), train.std(0).clamp_min(1e-6)
    train, test = (F.pad((rows - mean) / stddev, (0, 1), value=1) for rows in (train, test))
    targets = F.one_hot(labels).float()
    weight = torch.zeros(train.shape[1], targets.shape[1])
    optimizer = create_sgd([weight])
    schedule = torch.optim.lr_scheduler.MultiStepLR(optimizer, [25, 35, 40])
    for _ in range(45):
        order = torch.randperm(len(train))
        for rows, batch_targets in zip(
            train[order].split(16), targets[order].split(16), strict=True
        ):
            weight.grad = rows.T @ ((rows @ weight).softmax(1) - batch_targets) / 16
            optimizer.step()
        schedule.step()
    return (test @ weight).argmax(1)


def train_and_evaluate(temperature: float, seed: int) -> tuple[float, float]:
    torch.set_num_threads(CASE["threads"])
    torch.manual_seed(seed)
    model = pretrain(temperature)
    with torch.inference_mode():
        (train, labels), (test, test_labels) = (
            extract_features(model, DATASET.train),
            extract_features(model, DATASET.test),
        )
        knn_predictions = labels[(F.normalize(test) @ F.normalize(train).T).argmax(1)]
        linear_predictions = run_linear_probe(train, labels, test)
    knn_top1 = 100 * (knn_predictions == test_labels).float().mean().item()
    linear_top1 = 100 * (linear_predictions == test_labels).float().mean().item()
    return knn_top1, linear_top1


if __name__ == "__main__":
    torch.set_num_threads(1)  # a process that has started threads cannot be forked
    DATASET = Dataset(Path(CASE["path"]))
    runs = [(temperature, seed) for temperature in CASE["temperatures"] for seed in CASE["seeds"]]
    with FORK_CONTEXT.Pool(CASE["jobs"]) as pool:
        scores = dict(zip(runs, pool.starmap(train_and_evaluate, runs, chunksize=1), strict=True))
    print("temperature  knn   linear")
    for temperature in CASE["temperatures"]:
        columns = zip(*(scores[temperature, seed] for seed in CASE["seeds"]), strict=True)
        print(f"{temperature:<12}", *(f"{statistics.mean(column):.1f} " for column in columns))
