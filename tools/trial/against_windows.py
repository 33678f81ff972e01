"""Windows wheels from PyPI, beside two other readers: llvm-readobj for linkage, and cuobjdump for images."""

import re
import subprocess
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from tools.dev import install, samples
from tools.dev.reports import Tally, errors, image_counts, report
from tools.dev.shell import output

READ = ("bitsandbytes==0.49.2", "xformers==0.0.32.post2", "cupy-cuda12x==13.6.0")
# PyPI's torch for Windows is CPU only.
TORCHES = ("2.6.0", "2.11.0")
EXTENSIONS = ("torchvision==0.21.0", "torchvision==0.25.0", "torchvision==0.26.0", "xformers==0.0.32.post2")


def libraries(wheel: Path, prefix: str = "") -> Iterator[tuple[str, Path]]:
    with TemporaryDirectory() as folder, zipfile.ZipFile(wheel) as archive:
        for name in archive.namelist():
            if name.endswith((".dll", ".pyd")) and name.startswith(prefix):
                yield name, Path(archive.extract(name, folder))


def imports(file: Path) -> dict[str, list[str]]:
    blocks = re.findall(
        r"^Import \{\n  Name: (\S+)\n(.*?)^\}", output("llvm-readobj", "--coff-imports", file), re.M | re.S
    )
    return {name: re.findall(r"Symbol: (\S+) \(", body) for name, body in blocks}


def cuobjdump_counts(file: Path) -> Counter[tuple[str, str]]:
    """llvm-readobj says where the section is, and each fatbin in it goes to cuobjdump alone."""
    counts: Counter[tuple[str, str]] = Counter()
    pattern = r"Name: (?:\.nv_fatb|__nv_rel) .*?RawDataSize: (\d+)\s+PointerToRawData: (\w+)"
    for size, offset in re.findall(pattern, output("llvm-readobj", "--sections", file), re.S):
        section = file.read_bytes()[int(offset, 16) :][: int(size)]
        for start in (match.start() for match in re.finditer(b"\x50\xed\x55\xba\x01\x00\x10\x00", section)):
            fatbin = file.with_suffix(".fatbin")
            fatbin.write_bytes(
                section[start : start + 16 + int.from_bytes(section[start + 8 : start + 16], "little")]
            )
            argv: list[str | Path] = [samples.cuobjdump(), "-all", "--list-elf", "--list-ptx", fatbin]
            listing = subprocess.run(argv, capture_output=True, text=True, check=False).stdout
            for arch, kind in re.findall(r"\.(sm_\w+)\.(cubin|ptx)$", listing, re.M):
                counts["sass" if kind == "cubin" else kind, arch] += 1
    return counts


def as_cuobjdump_names(counts: Counter[tuple[str, str]]) -> Counter[tuple[str, str]]:
    """It lists sm_100f as sm_100."""
    return Counter((kind, arch.removesuffix("f")) for kind, arch in counts.elements())


def compare_contents(gpuwheel: Path, tally: Tally) -> None:
    for requirement in READ:
        wheel = samples.wheel(requirement, "windows")
        found = report(gpuwheel, "inspect", wheel)["files"][0]["binaries"]
        ours = {
            one["path"]: (one["needed"], as_cuobjdump_names(image_counts(one)))
            for one in found
            if one["format"] == "pe"
        }
        theirs = {name: (list(imports(file)), cuobjdump_counts(file)) for name, file in libraries(wheel)}
        images = sum(counts.total() for _, counts in theirs.values())
        differing = [name for name in ours | theirs if ours.get(name) != theirs.get(name)]
        tally.expect(
            f"{wheel.name}: {len(theirs)} libraries, {images} images",
            [ours.get(name) for name in differing],
            [theirs.get(name) for name in differing],
        )


def compare_resolution(gpuwheel: Path, tally: Tally, torch: Path) -> None:
    exports = {
        file.name: set(re.findall(r"Name: (\S+)", output("llvm-readobj", "--coff-exports", file)))
        for _, file in libraries(torch, "torch/lib/")
    }
    for requirement in EXTENSIONS:
        wheel = samples.wheel(requirement, "windows")
        symbols, absent = 0, set()
        for _, file in libraries(wheel):
            for library, names in imports(file).items():
                symbols += len(set(names) - exports.get(library, set(names)))
                if re.match("c10|torch|cudart", library) and library not in exports:
                    absent.add(library)
        text = "\n".join(
            finding["message"] for finding in errors(report(gpuwheel, "verify", wheel, "--against", torch))
        )
        ours = (
            sum(map(int, re.findall(r"imports (\d+) symbol", text))),
            set(re.findall(r"`([\w.-]+\.dll)`(?! needs| imports)", text)),
        )
        tally.expect(
            f"{requirement} in {torch.name}: {symbols} symbols and {sorted(absent)} missing",
            ours,
            (symbols, absent),
        )


def main(gpuwheel: Path) -> None:
    install.debian("llvm")
    tally = Tally()
    compare_contents(gpuwheel, tally)
    for version in TORCHES:
        compare_resolution(gpuwheel, tally, samples.wheel(f"torch=={version}", "windows"))
    tally.finish()
