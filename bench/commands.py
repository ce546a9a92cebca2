"""Times each reader, component, protocol and command from the command line, on generated data."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from formats import WRITERS

OVERRIDE_TEMPLATES = {
    "augmentation": "train.augment=[{}]",
    "view_selector": "model.view_selector={}",
    "partitioner": "train.partitions=[{}]",
    "objective": "train.objective={}",
    "combiner": "train.combiner={}",
}
PROTOCOLS = ["classifier", "linear", "ridge", "knn", "cross_view", "{use: finetune, epochs: 1}"]


class CommandRunner:
    def __init__(self, build: Path, work_directory: Path) -> None:
        self.executable, self.work_directory = build.resolve() / "bin/skelbench", work_directory
        self.environment = os.environ | {"SKELBENCH_CACHE": str(work_directory / "cache")}
        (work_directory / "e.yaml").write_text("name: e\nevaluate: []\ntrain: {epochs: 1}\n")
        self.components = self.run_json("plugins", "list")

    def run_command(self, *arguments: str) -> str:
        result = subprocess.run(
            [self.executable, *arguments],
            cwd=self.work_directory,
            env=self.environment,
            capture_output=True,
            text=True,
        )
        if result.returncode != 0:
            sys.exit(f"{' '.join(arguments)}: {result.stderr}")
        return result.stdout

    def run_json(self, *arguments: str) -> Any:
        return json.loads(self.run_command(*arguments, "--format=json"))

    def time_command(self, *arguments: str) -> float:
        start = time.perf_counter()
        self.run_command(*arguments)
        return time.perf_counter() - start

    def time_experiment(self, name: str, overrides: list[str]) -> float:
        return self.time_command(
            "run", "e.yaml", *(f"--set={override}" for override in [f"name={name}", *overrides])
        )

    def measure_clips_per_second(self, overrides: list[str]) -> float:
        self.time_experiment("speed", overrides)
        sql = "SELECT value FROM costs JOIN runs USING (run) WHERE current AND experiment = 'speed'"
        return float(self.run_json("query", sql + " AND metric = 'clips_per_second'")[0]["value"])

    def get_component_names(self, kind: str) -> list[str]:
        return [row["name"] for row in self.components if row["kind"] == kind]


def make_synthetic_overrides(subjects: int, frames: int, body: str = "nw_ucla") -> list[str]:
    """Returns overrides for synthetic data: 60 clips per subject, two thirds for training."""
    pair_fraction = 0.5 if body == "ntu" else 0
    options = f"subjects: {subjects}, body: {body}, pairs: {pair_fraction}"
    return [f"data.format={{{options}}}", f"data.frames={frames}"]


def benchmark_readers(runner: CommandRunner) -> None:
    print("data inspect: 30 clips of 70 frames; 3,000 of them")
    for format_name, write in WRITERS.items():
        times = []
        for count in (30, 3000):
            directory = runner.work_directory / f"{format_name}{count}"
            directory.mkdir()
            write(
                directory,
                np.random.default_rng(0).normal(size=(count, 70, 25, 3)).astype("f"),
            )
            megabytes = sum(file.stat().st_size for file in directory.rglob("*.*")) / 1e6
            os.sync()
            layout = "data.layout=" + ("nw_ucla" if format_name == "nw_ucla" else "ntu")
            times.append(runner.time_command("data", "inspect", str(directory), "--set", layout))
            shutil.rmtree(directory)
        throughput = megabytes / times[1]
        print(f"  {format_name:18} {times[0]:.3f} s; {times[1]:.2f} s, {throughput:.0f} MB/s")


def benchmark_encoders(runner: CommandRunner) -> None:
    print("training clips/s, at width 32: 20 frames of 20 joints; 70 of 25, half with 2 bodies")
    for name in runner.get_component_names("encoder"):
        width_option = "components" if name == "covariance" else "width"
        overrides = [
            f"model.encoder={{use: {name}, {width_option}: 32}}",
            "train.objective=supervised",
        ]
        speeds = [
            runner.measure_clips_per_second([*data_overrides, *overrides])
            for data_overrides in (
                make_synthetic_overrides(4, 20),
                make_synthetic_overrides(2, 70, "ntu"),
            )
        ]
        print(f"  {name:18} {speeds[0]:.0f}; {speeds[1]:.0f}", flush=True)


def benchmark_components(runner: CommandRunner) -> None:
    print("training microseconds per clip, on Shift-GCN of width 1: the same two sizes")
    base_overrides = ["model.encoder.width=1", "train.augment=[]", "train.partitions=[]"]
    for kind, template in OVERRIDE_TEMPLATES.items():
        for name in runner.get_component_names(kind):
            times = [
                1e6
                / runner.measure_clips_per_second(
                    [*data_overrides, *base_overrides, template.format(name)]
                )
                for data_overrides in (
                    make_synthetic_overrides(20, 20),
                    make_synthetic_overrides(8, 70, "ntu"),
                )
            ]
            print(f"  {name:18} {times[0]:.0f}; {times[1]:.0f}", flush=True)


def benchmark_protocols_and_commands(runner: CommandRunner) -> None:
    times: dict[str, list[float]] = {}
    for subjects in (5, 800):
        name = f"e{subjects}"
        overrides = [
            *make_synthetic_overrides(subjects, 8),
            "model.encoder=gru",
            "train.objective=supervised",
        ]
        overrides.append("train.batch=128")
        times.setdefault("run, 1 epoch", []).append(runner.time_experiment(name, overrides))
        for protocol in PROTOCOLS:
            times.setdefault(protocol, []).append(
                runner.time_experiment(name, [*overrides, f"evaluate=[{protocol}]"])
            )
        runner.time_experiment(name, [*overrides, "evaluate=[linear, knn]"])
        sql = f"SELECT run FROM runs WHERE current AND experiment = '{name}'"
        run = runner.run_json("query", sql)[0]["run"]
        clips = runner.work_directory / f"clips{subjects}"
        clips.mkdir()
        for i in range(1 if subjects == 5 else 10_000):
            np.save(
                clips / f"{i}.npy",
                np.random.default_rng(i).normal(size=(30, 20, 3)).astype("f"),
            )
        for arguments in (
            [
                "run",
                "e.yaml",
                f"--set=name={name}",
                *(f"--set={override}" for override in overrides),
                "--dry-run",
            ],
            ["predict", f"--run={run}", str(clips)],
            ["embed", f"--run={run}", str(clips), "-o", "features.npz"],
            ["report", name, "-o", "report.html"],
            ["compare", run, run],
            ["collect", "results", f"--results=copy{subjects}"],
            ["prune", "--yes", f"--results=copy{subjects}"],
        ):
            label = "run --dry-run" if arguments[0] == "run" else arguments[0]
            times.setdefault(label, []).append(runner.time_command(*arguments))
    print("seconds, with a GRU on 8 frames: 300 clips; 48,000 (predict and embed: 1 file; 10,000)")
    for label, (small, large) in times.items():
        print(f"  {label:28} {small:.2f}; {large:.2f}")
    plugin = runner.executable.parent / "../lib/skelbench/plugins/shift_gcn.so"
    print(
        f"plugins check of shift_gcn: {runner.time_command('plugins', 'check', str(plugin)):.1f} s"
    )


def main() -> None:
    parts = {
        "readers": benchmark_readers,
        "encoders": benchmark_encoders,
        "components": benchmark_components,
        "protocols_and_commands": benchmark_protocols_and_commands,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.build) as directory:
        runner = CommandRunner(arguments.build, Path(directory).resolve())
        for part in arguments.parts:
            parts[part](runner)


if __name__ == "__main__":
    main()
