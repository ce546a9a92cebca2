"""Writes the same random clips in each format that skelbench reads."""

import json
import pickle
from collections.abc import Callable
from pathlib import Path

import numpy as np
from ntu_text import generate_clip_text, write_clips
from numpy.typing import NDArray

Clips = NDArray[np.float32]  # [clips, frames, joints, 3]


def write_ntu(directory: Path, clips: Clips) -> None:
    text = generate_clip_text(np.random.default_rng(0), clips.shape[1], 1)
    write_clips(directory / "clips", len(clips), [text])


def write_nw_ucla(directory: Path, clips: Clips) -> None:
    text = json.dumps({"label": 1, "skeletons": clips[0, :, :20].tolist()})
    for i in range(len(clips)):
        (directory / f"a01_s{i // 99 + 1:02}_e{i // 3 % 33:02}_v0{i % 3 + 1}.json").write_text(text)


def write_pku_mmd(directory: Path, clips: Clips) -> None:
    """Writes ten clips per recording. All recordings are hard links to one file."""
    frames = clips.shape[1]
    for name in ("skeletons", "labels"):
        (directory / name).mkdir()
    np.savetxt(
        directory / "recording", np.pad(clips[:10].reshape(-1, 75), ((0, 0), (0, 75))), "%.7g"
    )
    labels = "".join(f"{i + 1},{i * frames + 1},{(i + 1) * frames},1\n" for i in range(10))
    for i in range(len(clips) // 10):
        (directory / f"skeletons/{i + 1:04}-M.txt").hardlink_to(directory / "recording")
        (directory / f"labels/{i + 1:04}-M.txt").write_text(labels)
    (directory / "recording").unlink()


def write_pyskl(directory: Path, clips: Clips) -> None:
    annotations = [
        {"frame_dir": str(i), "label": i % 10, "keypoint": clip[None]}
        for i, clip in enumerate(clips)
    ]
    (directory / "set.pkl").write_bytes(pickle.dumps({"annotations": annotations}))


def write_npy(directory: Path, clips: Clips) -> None:
    np.save(
        directory / "train_data.npy", np.ascontiguousarray(clips.transpose(0, 3, 1, 2)[..., None])
    )
    names, labels = [str(i) for i in range(len(clips))], [i % 10 for i in range(len(clips))]
    (directory / "train_label.pkl").write_bytes(pickle.dumps((names, labels)))


def write_npz(directory: Path, clips: Clips) -> None:
    x, y = clips.reshape(len(clips), -1, 75), np.eye(10)[np.arange(len(clips)) % 10]
    train_count = len(clips) * 2 // 3
    np.savez(
        directory / "set.npz",
        x_train=x[:train_count],
        y_train=y[:train_count],
        x_test=x[train_count:],
        y_test=y[train_count:],
    )


def write_manifest(directory: Path, clips: Clips) -> None:
    np.savetxt(directory / "0.csv", clips[0].reshape(-1, 75), "%.7g", ",")
    for i in range(1, len(clips)):
        (directory / f"{i}.csv").write_bytes((directory / "0.csv").read_bytes())
    rows = "".join(f"{i}.csv,{i % 10}\n" for i in range(len(clips)))
    (directory / "manifest.csv").write_text("path,label\n" + rows)


WRITERS: dict[str, Callable[[Path, Clips], None]] = {
    "ntu": write_ntu,
    "nw_ucla": write_nw_ucla,
    "pku_mmd": write_pku_mmd,
    "pyskl": write_pyskl,
    "npy": write_npy,
    "npz": write_npz,
    "manifest": write_manifest,
}
