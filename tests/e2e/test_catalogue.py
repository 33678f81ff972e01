"""The built-in catalogue, with each of its addresses turned to a server on loopback."""

import re

import tomllib
from support.projects import write
from support.web import Answer, answering

from tools.dev.shell import ROOT

TEXT = (ROOT / "data/catalogue.toml").read_text()
CATALOGUE = tomllib.loads(TEXT)
TARGET = ("--platform", "linux_x86_64", "--python", "3.12", "--torch", "2.9.1", "--backend", "cu128")


def test_each_label_can_be_read(gpuwheel, tmp_path):
    labels = {entry["label"] for table in CATALOGUE.values() for entry in table.values() if "label" in entry}
    write(tmp_path, {"list.txt": "\n".join(f"x-1+{label}-cp312-cp312-linux_x86_64.whl" for label in labels)})
    unfitting = (*TARGET[:4], "--torch", "1.13.0", "--backend", "cu117")
    rejected = gpuwheel("pick", "x", "--from", "list.txt", *unfitting, "--json", status=1).json["rejected"]
    assert len(rejected) == len(labels)
    for one in rejected:
        assert "for CUDA 1" in one["reason"]
        assert ("for torch 2." in one["reason"]) == bool(re.search("torch|pt", one["file"]))


def test_each_address_is_filled_in(gpuwheel, tmp_path):
    asked = set()
    with answering(lambda request: asked.add(request.path) or Answer(404)) as url:
        write(tmp_path, {"catalogue.toml": TEXT.replace("https://", f"{url}/")})
        gpuwheel.variables.update(
            GPUWHEEL_CATALOGUE=tmp_path / "catalogue.toml",
            GPUWHEEL_TORCH_INDEX=f"{url}/torch/{{backend}}",
            GITHUB_API_URL=url,
            GITHUB_TOKEN=None,
            GH_TOKEN=None,
        )
        for name, entry in CATALOGUE["packages"].items():
            gpuwheel("pick", name, *TARGET, status=1 if "wheels" in entry else None)
        of_makers = set(asked)
        for name, entry in CATALOGUE["publishers"].items():
            assert set(entry["packages"]) <= CATALOGUE["packages"].keys()
            gpuwheel("pick", entry["packages"][0], "--from", name, *TARGET, status=1)
    assert {"/data.pyg.org/whl/torch-2.9.0+cu128.html", "/torch/cu128/torchvision/"} <= of_makers
    assert "/comfy-forge.github.io/cuda-wheels/cu128/torch2.9/flash-attn/" in asked - of_makers
    assert not any("{" in path for path in asked)
