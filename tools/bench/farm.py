"""A farm of 44 projects and 139 cells whose destination has every wheel, and a farm ten times as large."""

import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tools.bench._cost import Cost, measure
from tools.dev.reports import report

PROJECTS = 44
CELLS = 139
MOST_SECONDS = 10
MOST_MEBIBYTES = 200
MOST_GROWTH = 12

# As in a real farm, more than half of the combinations have no torch and are dropped.
MATRIX = """
[matrix]
os = "linux"
python = ["3.10", "3.11", "3.12", "3.13", "3.14"]
torch = ["2.4", "2.5", "2.6", "2.7", "2.8", "2.9", "2.10", "2.11", "2.12", "2.13"]
backend = ["cu121", "cu124", "cu126", "cu128", "cu129", "cu130", "cu132"]
include = [{ torch = ["2.4", "2.5"], backend = "cu118" }]
[gpu]
cuda = ["7.5", "8.0", "8.6", "8.9", "9.0+PTX"]
"""


def make_farm(gpuwheel: Path, folder: Path, projects: int) -> None:
    """The destination has the files that `publish` would leave, but empty: a plan reads none of them."""
    for number in range(projects):
        source = folder / f"sources/{number}"
        source.mkdir(parents=True)
        (source / "setup.py").write_text(f"setup(name='ops_{number}', version='1.{number}')\n")
        (source / "kernel.cu").touch()
    tables = "".join(f'[[project]]\nsource = "sources/{number}"\n' for number in range(projects))
    (folder / "gpuwheel.toml").write_text(MATRIX + tables)
    cells = report(gpuwheel, "plan", folder, "--project", "ops-0")["cells"]
    if len(cells) != CELLS:
        raise SystemExit(f"dev: the matrix has {len(cells)} cells, not {CELLS}")
    for number in range(projects):
        for cell in cells:
            series, python = cell["torch"].rpartition(".")[0], "cp" + cell["python"].replace(".", "")
            index = folder / f"site/{cell['backend']}/torch{series}/ops-{number}"
            index.mkdir(parents=True, exist_ok=True)
            wheel = f"ops_{number}-1.{number}+{cell['label']}-{python}-{python}-linux_x86_64.whl"
            for name in (wheel, f"{wheel}.metadata", f"{wheel}.{'0' * 16}.json", "index.html"):
                (index / name).touch()


def quickest(folder: Path, command: list[str | Path]) -> tuple[Cost, float]:
    """The run with the least CPU time of three, and its wall time."""
    runs = []
    for _ in range(3):
        start = time.monotonic()
        runs.append((measure(folder, command), time.monotonic() - start))
    return min(runs, key=lambda run: run[0].seconds)


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def main(gpuwheel: Path) -> None:
    costs: dict[str, list[Cost]] = {"plan": [], "build": []}
    for projects in (PROJECTS, 10 * PROJECTS):
        with TemporaryDirectory() as temporary:
            folder = Path(temporary)
            make_farm(gpuwheel, folder, projects)
            for job, series in costs.items():
                cost, wall = quickest(folder, [gpuwheel, job, "--to", "site", "--json"])
                result = json.loads(cost.output)
                done = result.get("published") or [c for c in result["cells"] if c["status"] == "up-to-date"]
                if len(done) != projects * CELLS:
                    raise SystemExit(f"dev: `{job}` found {len(done)} of {projects * CELLS} cells published")
                series.append(cost)
                print(f"  {job:<6}{projects:4} projects  CPU {cost}   wall {wall:6.2f} s", flush=True)
                if projects == PROJECTS:
                    met = wall < MOST_SECONDS and cost.mebibytes < MOST_MEBIBYTES
                    print(f"    under {MOST_SECONDS} s and {MOST_MEBIBYTES} MiB: {verdict(met)}", flush=True)
    for job, (small, large) in costs.items():
        growth = (large.seconds / small.seconds, large.mebibytes / small.mebibytes)
        print(
            f"  {job}: ten times the projects take {growth[0]:.1f} times the CPU time and "
            f"{growth[1]:.1f} times the memory; {MOST_GROWTH}: {verdict(max(growth) <= MOST_GROWTH)}"
        )
