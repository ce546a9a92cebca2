"""Times the planning and query commands, on generated grids and logs of 10,000 runs."""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RUN_COUNT = 10_000
POINTS_PER_RUN = 1000
METRIC_NAMES = ["loss", "loss.global", "loss.temporal", "lr", "weight.global"]


def time_command(command: list[str | Path], repeats: int = 5) -> float:
    """Returns the median wall time of `command`, in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def write_log(directory: Path, events: list[dict[str, object]]) -> None:
    start = {"event": "start", "format": 1, "time": "2000-01-01T00:00:00.000Z"}
    end = {"event": "end", "status": "done", "message": "", "seconds": 1}
    directory.mkdir(parents=True)
    lines = [json.dumps(event, separators=(",", ":")) + "\n" for event in [start, *events, end]]
    (directory / "events.jsonl").write_text("".join(lines))


def write_results(results: Path, seed_count: int, finished: bool) -> None:
    """Writes one experiment, each of whose runs has a training and an evaluation stage."""
    training_events: list[dict[str, object]] = [
        {
            "event": "metrics",
            "step": step,
            "values": {name: random.random() for name in METRIC_NAMES},
        }
        for step in range(POINTS_PER_RUN // len(METRIC_NAMES))
    ]
    cells = []
    for cell in range(RUN_COUNT // seed_count):
        runs = []
        for seed in range(seed_count):
            stages = {name: random.randbytes(10).hex() for name in ("train", "linear")}
            runs.append({"id": random.randbytes(6).hex(), "seed": seed, "stages": stages})
            if finished:
                score = {"top1": 100 * random.random()}
                write_log(results / "runs/stages" / stages["train"], training_events)
                write_log(
                    results / "runs/stages" / stages["linear"],
                    [{"event": "results", "values": score}],
                )
        cells.append(
            {
                "id": random.randbytes(8).hex(),
                "labels": [str(cell // 50), str(cell % 50)],
                "params": {f"setting.{number}": cell % (number + 1) for number in range(60)},
                "duplicates_kept": 0,
                "runs": runs,
            }
        )
    (results / "runs/plans").mkdir(parents=True)
    plan = {"experiment": "big", "axes": ["a", "b"], "cells": cells}
    (results / "runs/plans/big.json").write_text(json.dumps(plan))


def main() -> None:
    build = Path(sys.argv[1])
    skelbench = build / "bin/skelbench"
    random.seed(0)
    with tempfile.TemporaryDirectory(dir=build) as temp_name:
        work_directory = Path(temp_name)
        for seed_count, finished in ((5, True), (1, True), (5, False)):
            results = work_directory / f"{seed_count}{finished}"
            write_results(results, seed_count, finished)
            points_per_second = (
                RUN_COUNT
                * POINTS_PER_RUN
                / time_command([skelbench, "collect", "--results", results], 1)
            )
            status_seconds, experiment_status_seconds, table_seconds = (
                time_command([skelbench, *arguments, "--results", results])
                for arguments in (["status"], ["status", "big"], ["table", "big"])
            )
            import_summary = (
                f"imported at {points_per_second:,.0f} points a second"
                if finished
                else "all queued"
            )
            print(
                f"{RUN_COUNT} runs in {RUN_COUNT // seed_count} cells, {import_summary}:"
                f" status {status_seconds:.3f} s,"
                f" status big {experiment_status_seconds:.3f} s, table {table_seconds:.3f} s",
                flush=True,
            )

        grid = work_directory / "grid.yaml"
        learning_rates = [(index + 1) / 1000 for index in range(25)]
        grid.write_text(
            f"name: grid\nmatrix: {{train.optimizer.lr: {learning_rates},"
            f" train.batch: {list(range(2, 22))},"
            f" train.epochs: {list(range(1, 11))}, train.combiner: [linear, uncertainty]}}"
        )
        planning_seconds = time_command(
            [skelbench, "run", grid, "--dry-run", "--results", work_directory / "none"]
        )
        print(f"--dry-run of 10000 cells: {planning_seconds:.3f} s")
        print(f"plugins list: {time_command([skelbench, 'plugins', 'list']):.3f} s")


if __name__ == "__main__":
    main()
