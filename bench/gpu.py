"""Times a Shift-GCN step on a GPU against PyTorch, eager and compiled, at one precision."""

import argparse
import sys
from pathlib import Path

from step import (
    OTHER_SHAPES,
    SHAPES,
    BenchmarkProcess,
    make_case,
    measure_interleaved,
    start_pytorch,
    start_skelbench,
)

# A tuning is a space-separated list of PyTorch optimization flags; see step.TUNINGS.
# "inverse" computes the joint shift's gradient with a gather.
# "slices" writes the temporal shift as a sum of slices, which torch.compile can fuse. "graphs"
# compiles the whole model with CUDA graphs.
EAGER_TUNINGS = [
    "eager",
    "channels_last",
    "channels_last products",
    "inverse",
    "channels_last inverse",
]
COMPILED_TUNINGS = [
    "graphs",
    "channels_last products graphs",
    "channels_last inverse graphs",
    "channels_last inverse slices graphs",
]


def measure_step(name: str, process: BenchmarkProcess) -> float:
    """Returns the median step time of `process` in seconds, and closes `process`.

    Processes are not interleaved, because sharing the GPU would disturb kernel autotuning.
    """
    seconds = measure_interleaved([process], "step", 5)[0]
    process.close()
    print(f"{name}: {1000 * seconds:.2f} ms", file=sys.stderr, flush=True)
    return seconds


def main() -> None:
    shapes = SHAPES | OTHER_SHAPES
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("precision", choices=["fp32", "bf16"])
    parser.add_argument("--shape", choices=shapes, default="paper")
    parser.add_argument("--device", default="cuda", help="cpu only smoke-tests this script")
    parser.add_argument("--steps", type=int, default=16, help="consecutive steps per timing")
    arguments = parser.parse_args()

    def make_gpu_case(gpu_kernels: bool = False, cuda_graph: bool = False) -> dict[str, object]:
        overrides = [f"model.encoder.gpu_kernels={gpu_kernels}", "train.epochs=1000"]
        return make_case("shift_gcn", shapes[arguments.shape], arguments.precision, overrides) | {
            "device": arguments.device,
            "steps": arguments.steps,
            "replay": cuda_graph,
        }

    skelbench_cases = {
        "reference operators": make_gpu_case(),
        "reference operators, CUDA graph": make_gpu_case(cuda_graph=True),
        "fused": make_gpu_case(gpu_kernels=True),
        "fused, CUDA graph": make_gpu_case(gpu_kernels=True, cuda_graph=True),
    }

    seconds = {
        name: measure_step(name, start_skelbench(arguments.build, case))
        for name, case in skelbench_cases.items()
    }
    seconds |= {
        optimization_flags: measure_step(
            optimization_flags, start_pytorch(make_gpu_case(), optimization_flags)
        )
        for optimization_flags in EAGER_TUNINGS + COMPILED_TUNINGS
    }

    best_eager, best_compiled = (
        min(seconds[optimization_flags] for optimization_flags in tunings)
        for tunings in (EAGER_TUNINGS, COMPILED_TUNINGS)
    )
    for name, step_seconds in seconds.items():
        framework = "skelbench" if name in skelbench_cases else "PyTorch"
        print(
            f"{framework}, {name}: {1000 * step_seconds:.2f} ms,"
            f" {best_eager / step_seconds:.2f}x the best eager,"
            f" {best_compiled / step_seconds:.2f}x the best compiled"
        )


if __name__ == "__main__":
    main()
