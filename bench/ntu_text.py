"""Writes random clips as NTU's .skeleton files, and reads such files in plain Python."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray


def generate_clip_text(rng: np.random.Generator, frames: int, bodies: int) -> str:
    lines = [str(frames)]
    for _ in range(frames):
        lines.append(str(bodies))
        for body in range(bodies):
            lines += [f"{72057594037931101 + body} 0 1 1 1 1 0 0.02764709 0.05745083 2", "25"]
            lines += [
                " ".join(f"{value:.7g}" for value in joint) + " 2"
                for joint in rng.normal(size=(25, 11))
            ]
    return "\r\n".join(lines) + "\r\n"


def generate_clip_texts(rng: np.random.Generator, count: int) -> list[str]:
    """Generates clips with NTU's typical lengths and its fraction of two-person clips."""
    return [
        generate_clip_text(rng, 40 + 8 * (i % 10), 2 if i % 5 == 0 else 1) for i in range(count)
    ]


def write_clips(directory: Path, count: int, texts: list[str]) -> list[Path]:
    directory.mkdir()
    files = []
    for i in range(count):
        fields = (i // 3600, i % 3, i // 360 % 10, i // 3 % 2, i // 6 % 60)
        name = "".join(f"{key}{value + 1:03}" for key, value in zip("SCPRA", fields, strict=True))
        files.append(directory / f"{name}.skeleton")
        files[-1].write_text(texts[i % len(texts)], newline="")
    return files


def read_skeleton_file(file: Path) -> NDArray[np.float32]:
    with file.open() as lines:
        frames = int(next(lines))
        clip = np.zeros((2, frames, 25, 3), np.float32)
        for frame in range(frames):
            for body in range(int(next(lines))):
                next(lines)
                clip[body, frame] = [
                    [float(value) for value in next(lines).split()[:3]]
                    for _ in range(int(next(lines)))
                ]
    return clip
