"""Times importing synthetic NTU text against a Python reader, and opening a cached dataset."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from ntu_text import generate_clip_text, generate_clip_texts, read_skeleton_file, write_clips

BASE_CLIP_COUNT = 600
NTU60_CLIP_COUNT = 56_880


def time_data_inspect(build: Path, directory: Path, cache: Path) -> tuple[float, float]:
    """Returns the wall time in seconds and the peak RSS in MB of `skelbench data inspect`."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [build / "bin/skelbench", "data", "inspect", directory],
        stdout=subprocess.DEVNULL,
        env=os.environ | {"SKELBENCH_CACHE": str(cache)},
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise RuntimeError(f"data inspect {directory} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024e-6


def main() -> None:
    build = Path(sys.argv[1])
    rng = np.random.default_rng(0)
    texts = generate_clip_texts(rng, 10)
    with tempfile.TemporaryDirectory(dir=build) as temp_name:
        work_directory = Path(temp_name)
        cache = work_directory / "cache"
        write_clips(work_directory / "one", 1, texts)
        time_data_inspect(
            build, work_directory / "one", cache
        )  # warm-up: caches the plugin declarations

        for count in (BASE_CLIP_COUNT, 10 * BASE_CLIP_COUNT):
            files = write_clips(work_directory / str(count), count, texts)
            megabytes = sum(file.stat().st_size for file in files) / 1e6
            os.sync()
            seconds, peak_rss_mb = time_data_inspect(build, work_directory / str(count), cache)
            start = time.perf_counter()
            for file in files[:BASE_CLIP_COUNT]:
                read_skeleton_file(file)
            python_seconds = (time.perf_counter() - start) * count / BASE_CLIP_COUNT
            print(
                f"{count} clips, {megabytes:.0f} MB: {megabytes / seconds:.0f} MB/s,"
                f" {python_seconds / seconds:.1f}x Python, peak {peak_rss_mb:.0f} MB"
            )

        write_clips(work_directory / "many", NTU60_CLIP_COUNT, [generate_clip_text(rng, 1, 1)])
        os.sync()
        cold_seconds, peak_rss_mb = time_data_inspect(build, work_directory / "many", cache)
        cached_seconds = statistics.median(
            time_data_inspect(build, work_directory / "many", cache)[0] for _ in range(5)
        )
        print(
            f"{NTU60_CLIP_COUNT} one-frame clips: imported in {cold_seconds:.2f} s"
            f" with {peak_rss_mb:.0f} MB; cached, opened in {cached_seconds:.3f} s"
        )


if __name__ == "__main__":
    main()
