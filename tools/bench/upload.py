"""Uploads the same files to one MinIO on loopback, with gpuwheel and with the AWS CLI."""

import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from tools.dev import install, minio

ROUNDS = 3
CASES = {"one file of 1 GiB": (1, 1024), "24 files of 8 MiB": (24, 8)}


def measure(argv: list[str | Path], env: dict[str, str]) -> tuple[float, float, float]:
    """Seconds, CPU seconds and the peak in MiB."""
    start = time.monotonic()
    with subprocess.Popen(argv, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        assert process.stderr
        messages = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"{argv[0]} failed:\n{messages}")
    return time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def fill(folder: Path, files: int, mebibytes: int) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for number in range(files):
        block = random.Random(number).randbytes(1 << 20)
        with (folder / f"{number}.tar.gz").open("wb") as file:
            file.writelines([block] * mebibytes)


def main(gpuwheel: Path) -> None:
    aws = install.pypi("awscli", "awscli") / "aws"
    with minio.serve() as endpoint, tempfile.TemporaryDirectory() as temporary:
        merged = {**os.environ, **minio.aws_variables(endpoint)}
        env = {name: value for name, value in merged.items() if value is not None}
        s3: list[str | Path] = [aws, "--endpoint-url", endpoint, "s3"]
        folder, bucket = Path(temporary, "dist"), "s3://bench"
        commands: dict[str, list[str | Path]] = {
            "gpuwheel": [gpuwheel, "publish", folder / "*", "--no-archive-check", "--to", bucket, "--upload"],
            "aws s3 cp": [*s3, "cp", "--recursive", "--quiet", folder, bucket],
        }
        subprocess.run([aws, "--version"], env=env, check=True)
        measure([*s3, "mb", bucket], env)
        print(f"{'median of ' + str(ROUNDS):<32}{'MiB/s':>8}{'CPU s':>8}{'peak MiB':>10}")
        for case, (files, mebibytes) in CASES.items():
            fill(folder, files, mebibytes)
            runs: dict[str, list[tuple[float, float, float]]] = {name: [] for name in commands}
            for _ in range(ROUNDS):
                for name, argv in commands.items():
                    runs[name].append(measure(argv, env))
                    measure([*s3, "rm", "--recursive", bucket], env)
            for name, results in runs.items():
                seconds, cpu, peak = (statistics.median(column) for column in zip(*results, strict=True))
                print(f"{case:<20}{name:<12}{files * mebibytes / seconds:>8.0f}{cpu:>8.1f}{peak:>10.0f}")
            ours, theirs = (statistics.median(run[0] for run in results) for results in runs.values())
            print(f"{case:<20}{theirs / ours:.2f} times the speed of the AWS CLI; the target is 1")
