"""Times a whole grid, from raw files to the table, against a PyTorch implementation."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from ntu_text import generate_clip_texts, write_clips
from step import FASTEST_TUNING, get_tuning_environment

BENCH_DIRECTORY = Path(__file__).parent
GRID = {"encoder": "shift_gcn", "batch": 16, "temperatures": [0.07, 0.2], "seeds": [0, 1]}
# nw_ucla uses real data and a scaled-down recipe; ntu uses generated data and the paper's recipe.
DATASETS = {
    "nw_ucla": {"persons": 1, "frames": 40, "joints": 20, "width": 32, "epochs": 5},
    "ntu": {"persons": 2, "frames": 100, "joints": 25, "width": 64, "epochs": 2},
}
NTU_CLIP_COUNT = 144


def time_command(command: list[str], environment: dict[str, str]) -> float:
    start = time.perf_counter()
    result = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if result.returncode != 0:
        sys.exit(result.stderr)
    print(result.stdout, flush=True)
    return seconds


def time_skelbench(build: Path, case: dict[str, Any]) -> float:
    """Times a cold run: no stored results and an empty cache."""
    experiment = {
        "name": "grid",
        "data": {key: case[key] for key in ("format", "path", "frames")} | {"split": "xview"},
        "model": {"encoder": {"use": case["encoder"], "width": case["width"]}},
        "train": {key: case[key] for key in ("epochs", "batch", "precision")},
        "evaluate": ["linear", "knn"],
        "seeds": case["seeds"],
        "matrix": {"train.objective.temperature": case["temperatures"]},
    }
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "grid.yaml").write_text(json.dumps(experiment))
        command = [str(build / "bin/skelbench"), "run", f"{directory}/grid.yaml"]
        command += [f"--jobs={case['jobs']}", f"--results={directory}/results"]
        return time_command(command, {"SKELBENCH_CACHE": f"{directory}/cache"})


def time_pytorch(case: dict[str, Any], optimization_flags: str) -> float:
    command = [sys.executable, str(BENCH_DIRECTORY / "grid_baseline.py")]
    return time_command(
        [*command, json.dumps(case | {"tuning": optimization_flags.split()})],
        get_tuning_environment(optimization_flags),
    )


def prepare_dataset(name: str, temp_directory: Path) -> Path | None:
    if name == "ntu":
        write_clips(
            temp_directory / name,
            NTU_CLIP_COUNT,
            generate_clip_texts(np.random.default_rng(0), NTU_CLIP_COUNT),
        )
        return temp_directory / name
    if "SKELBENCH_DATA" in os.environ:
        return Path(os.environ["SKELBENCH_DATA"], "nw-ucla").resolve()
    print("skipping nw_ucla; set SKELBENCH_DATA to the directory that contains nw-ucla/")
    return None


def main() -> None:
    core_count = len(os.sched_getaffinity(0))
    # Without bf16 instructions, skelbench falls back to fp32 while PyTorch emulates bf16.
    has_bf16 = "avx512_bf16" in Path("/proc/cpuinfo").read_text()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--data", nargs="+", choices=DATASETS, default=list(DATASETS))
    parser.add_argument("--precisions", nargs="+", default=["fp32", "bf16"][: 1 + has_bf16])
    parser.add_argument("--jobs", type=int, default=min(core_count, 4))
    parser.add_argument(
        "--tuning", default=FASTEST_TUNING["shift_gcn"], help="PyTorch tuning; see step.py"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temp_directory:
        for name in arguments.data:
            path = prepare_dataset(name, Path(temp_directory))
            for precision in arguments.precisions if path else []:
                case = (
                    GRID
                    | DATASETS[name]
                    | {"format": name, "path": str(path), "precision": precision}
                )
                case |= {"jobs": arguments.jobs, "threads": max(1, core_count // arguments.jobs)}
                skelbench_seconds, pytorch_seconds = (
                    time_skelbench(arguments.build, case),
                    time_pytorch(case, arguments.tuning),
                )
                speedup = pytorch_seconds / skelbench_seconds
                print(
                    f"{name} {precision}: {skelbench_seconds:.1f} s"
                    f" against {pytorch_seconds:.1f} s = {speedup:.2f}x\n"
                )


if __name__ == "__main__":
    main()
