"""Times a training step and feature extraction, interleaved with the fastest PyTorch setup."""

import argparse
import csv
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

BENCH_DIRECTORY = Path(__file__).parent


@dataclass(frozen=True)
class Shape:
    batch: int  # takes per step; each contributes two clips
    frames: int
    joints: int
    persons: int
    width: int
    second_body_in: int = 1  # every n-th take has all its persons; the others have one


SHAPES = {
    "paper": Shape(16, 100, 25, 2, 64),
    "paper_ntu_mix": Shape(16, 100, 25, 2, 64, second_body_in=5),
    "small": Shape(16, 52, 20, 1, 64),
}
OTHER_SHAPES = {
    "coco": Shape(5, 37, 17, 1, 48),
    "mediapipe": Shape(12, 61, 33, 1, 24),
    "wide": Shape(7, 150, 18, 2, 80, second_body_in=2),
}

# A tuning is a space-separated list of PyTorch optimization flags; --tune times each of these.
# "keep" stops glibc from returning freed memory to the OS.
# "products" uses gather for Shift-GCN's joint shift, and matmul instead of einsum for the other
# encoders' graph aggregation.
TUNINGS = [
    "eager",
    "keep",
    "keep compile",
    "channels_last keep",
    "channels_last products",
    "channels_last products keep",
    "channels_last products hugepages",
    "channels_last products keep compile",
]
FASTEST_TUNING = {
    "shift_gcn": "channels_last products keep",
    "st_gcn": "channels_last products keep",
    "agcn": "channels_last products keep compile",
    "ms_g3d": "channels_last products keep",
    "ctr_gcn": "keep",
    "stgcn_pp": "channels_last products keep compile",
}
TUNING_ENVIRONMENTS = {
    "keep": {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 40)},
    "hugepages": {"THP_MEM_ALLOC_ENABLE": "1"},
}


def get_tuning_environment(optimization_flags: str) -> dict[str, str]:
    return {
        key: value
        for flag in optimization_flags.split()
        for key, value in TUNING_ENVIRONMENTS.get(flag, {}).items()
    }


class BenchmarkProcess:
    """A subprocess that runs one timed operation for each request line on its stdin."""

    def __init__(
        self, command: list[str], case: dict[str, object], optimization_flags: str = ""
    ) -> None:
        self.process = subprocess.Popen(
            [*command, json.dumps(case | {"tuning": optimization_flags.split()})],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | get_tuning_environment(optimization_flags),
        )
        self.peak_rss_mb = 0.0

    def measure(self, request: str) -> float:
        assert self.process.stdin and self.process.stdout
        time.sleep(0.25)  # lets the other process's worker threads stop spin-waiting
        print(request, file=self.process.stdin, flush=True)
        response = self.process.stdout.readline()
        if not response:
            raise RuntimeError(f"{self.process.args!r} ended with status {self.process.wait()}")
        seconds, self.peak_rss_mb = map(float, response.split())
        return seconds

    def close(self) -> None:
        """Closes the subprocess's stdin, and waits for it to exit."""
        self.process.communicate()


def measure_interleaved(
    processes: list[BenchmarkProcess], request: str, rounds: int
) -> list[float]:
    """Returns each process's median time in seconds, after two warm-up rounds."""
    times = [[process.measure(request) for process in processes] for _ in range(2 + rounds)]
    return [statistics.median(column) for column in zip(*times[2:], strict=True)]


def make_case(
    encoder: str, shape: Shape, precision: str, extra_overrides: Sequence[str] = ()
) -> dict[str, object]:
    width = shape.width * 3 // 2 if encoder == "ms_g3d" else shape.width
    overrides = [
        f"data.frames={shape.frames}",
        f"model.encoder={{use: {encoder}, width: {width}}}",
        f"train.batch={shape.batch}",
        f"train.precision={precision}",
        *extra_overrides,
    ]
    return asdict(shape) | {
        "encoder": encoder,
        "width": width,
        "precision": precision,
        "set": overrides,
    }


def start_skelbench(build: Path, case: dict[str, object]) -> BenchmarkProcess:
    return BenchmarkProcess([str(build / "bench/bench_step")], case)


def start_pytorch(case: dict[str, object], optimization_flags: str) -> BenchmarkProcess:
    return BenchmarkProcess(
        [sys.executable, str(BENCH_DIRECTORY / "baseline.py")], case, optimization_flags
    )


def measure_tunings(name: str, case: dict[str, object], rounds: int) -> None:
    for optimization_flags in TUNINGS:
        process = start_pytorch(case, optimization_flags)
        step_seconds, feature_seconds = (
            measure_interleaved([process], request, rounds)[0] for request in ("step", "features")
        )
        process.close()
        print(
            f"{name} {optimization_flags}: "
            f"step {step_seconds:.3f} s, features {feature_seconds:.3f} s",
            flush=True,
        )


def compare_with_pytorch(
    build: Path, name: str, case: dict[str, object], rounds: int
) -> dict[str, object]:
    processes = [
        start_skelbench(build, case),
        start_pytorch(case, FASTEST_TUNING[str(case["encoder"])]),
    ]
    skelbench_step, pytorch_step = measure_interleaved(processes, "step", rounds)
    peak_rss_mb = [round(process.peak_rss_mb) for process in processes]
    skelbench_features, pytorch_features = measure_interleaved(processes, "features", rounds)
    gflop = processes[0].measure("gflop")
    for process in processes:
        process.close()
    peak_gflops = float(
        subprocess.check_output([build / "bench/bench_floor", str(case["precision"])])
    )
    print(
        f"{name}: step {skelbench_step:.3f} s against {pytorch_step:.3f} s"
        f" = {pytorch_step / skelbench_step:.2f}x,"
        f" floor {gflop / peak_gflops:.3f} s; {peak_rss_mb[0]} MB against {peak_rss_mb[1]} MB;"
        f" features {skelbench_features:.3f} s against {pytorch_features:.3f} s"
        f" = {pytorch_features / skelbench_features:.2f}x",
        flush=True,
    )
    return {
        "ours_s": skelbench_step,
        "pytorch_s": pytorch_step,
        "ours_mb": peak_rss_mb[0],
        "pytorch_mb": peak_rss_mb[1],
    }


def measure_sap_overhead(build: Path, encoder: str, rounds: int) -> None:
    without_sap = make_case(encoder, SHAPES["paper"], "fp32")
    with_sap = make_case(encoder, SHAPES["paper"], "fp32") | {"view_selector": "sap"}
    processes = [start_skelbench(build, without_sap), start_skelbench(build, with_sap)]
    baseline_seconds, sap_seconds = measure_interleaved(processes, "step", rounds)
    for process in processes:
        process.close()
    print(
        f"sap adds {sap_seconds / baseline_seconds - 1:.1%} to {encoder}'s step at paper",
        flush=True,
    )


def measure_portable_overhead(build: Path, rounds: int) -> None:
    os.environ["SKELBENCH_PLUGIN_PATH"] = str(build / "tests/plugins")
    for name in ("small", "coco"):
        shape = (SHAPES | OTHER_SHAPES)[name]
        processes = [
            start_skelbench(build, make_case(encoder, shape, "fp32"))
            for encoder in ("portable_encoder", "torch_encoder")
        ]
        portable_seconds, torch_seconds = measure_interleaved(processes, "step", rounds)
        for process in processes:
            process.close()
        print(
            f"an encoder in portable C takes {portable_seconds:.4f} s at {name},"
            f" {portable_seconds / torch_seconds:.2f} times its torch::nn equivalent",
            flush=True,
        )


def main() -> None:
    all_shapes = SHAPES | OTHER_SHAPES
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="By default shift_gcn runs at three shapes and both precisions, and the other"
        " encoders at paper in fp32.",
    )
    parser.add_argument("build", type=Path)
    parser.add_argument(
        "--encoders", nargs="+", choices=FASTEST_TUNING, default=list(FASTEST_TUNING)
    )
    parser.add_argument("--shapes", nargs="+", choices=all_shapes)
    parser.add_argument("--precisions", nargs="+", choices=["fp32", "bf16"])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--tune", action="store_true", help="time each PyTorch tuning")
    arguments = parser.parse_args()

    rows = []
    for encoder in arguments.encoders:
        # By default, only shift_gcn runs beyond the first shape and precision.
        default_count = None if encoder == "shift_gcn" else 1
        for shape in arguments.shapes or list(SHAPES)[:default_count]:
            for precision in arguments.precisions or ["fp32", "bf16"][:default_count]:
                name = f"{encoder} {shape} {precision}"
                case = make_case(encoder, all_shapes[shape], precision)
                if arguments.tune:
                    measure_tunings(name, case, arguments.rounds)
                    continue
                row = {"encoder": encoder, "shape": shape, "precision": precision}
                rows.append(
                    row | compare_with_pytorch(arguments.build, name, case, arguments.rounds)
                )
    if "shift_gcn" in arguments.encoders and not arguments.tune:
        measure_sap_overhead(arguments.build, "shift_gcn", 5 * arguments.rounds)
        measure_portable_overhead(arguments.build, 5 * arguments.rounds)
    if rows:
        with (arguments.build / "bench/step.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)


if __name__ == "__main__":
    main()
