"""The PyTorch baseline of step.py: ST-Graph CRL's training step, with step.cpp's stdin protocol."""

import json
import resource
import sys
import time

import torch
from crl import Crl, create_sgd
from torch import Tensor
from torch.nn import functional as F


def sample_batch(takes: Tensor, batch_size: int) -> Tensor:
    """Samples takes; crops both clips of each to 95% of their frames, and resamples them back."""
    clips = (
        takes[torch.randperm(len(takes), device=takes.device)[:batch_size]]
        .transpose(0, 1)
        .flatten(0, 1)
    )
    clip_count, persons, frames, joints, _ = clips.shape
    crop_length = int(0.95 * frames)
    starts = torch.randint(frames - crop_length + 1, (clip_count,)).tolist()
    cropped = torch.stack(
        [clip[:, start : start + crop_length] for clip, start in zip(clips, starts, strict=True)]
    )
    resampled = F.interpolate(
        cropped.flatten(3), (frames, joints * 3), mode="bilinear", align_corners=True
    )
    return resampled.view(clip_count, persons, frames, joints, 3)


def main() -> None:
    case = json.loads(sys.argv[1])
    device, steps = case.get("device", "cpu"), case.get("steps", 1)
    if device != "cpu":
        torch.backends.cudnn.benchmark = True
        torch.backends.cudnn.allow_tf32 = False
    takes = torch.randn(10 * case["batch"], 2, case["persons"], case["frames"], case["joints"], 3)
    takes[torch.arange(len(takes)) % case["second_body_in"] != 0, :, 1:] = 0
    takes, model = takes.to(device), Crl(case).to(device)
    if "graphs" in case["tuning"]:
        model.compile(mode="reduce-overhead")
    optimizer = create_sgd(list(model.parameters()))

    for request in sys.stdin:
        start = time.perf_counter()
        model.train(request.strip() == "step")
        if model.training:
            for _ in range(steps):
                model(sample_batch(takes, case["batch"])).backward()
                optimizer.step()
                optimizer.zero_grad()
            torch.zeros((), device=device).item()  # synchronizes with the device
        else:
            with torch.inference_mode():
                model.encode(takes[: case["batch"]].flatten(0, 1)).mean(2)
        peak_rss_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024e-6
        seconds = (time.perf_counter() - start) / (steps if model.training else 1)
        print(seconds, peak_rss_mb, flush=True)


if __name__ == "__main__":
    main()
