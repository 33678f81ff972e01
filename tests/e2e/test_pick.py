import hashlib
import json
import os
import socket
import subprocess
import sys
from urllib.parse import quote, unquote

import pytest
from support.index import serve
from support.packing import WINDOWS, pack
from support.projects import write
from support.small_torch import lay_out, linux_module, linux_torch

FOR_WINDOWS = ("--platform", "win_amd64", "--python", "3.12", "--torch", "2.9.1", "--backend", "cu128")
BEST = "attn-2.1+cu128torch2.9-cp312-cp312-win_amd64.whl"
OTHERS = {
    "attn-2.2+cu128torch2.10-cp312-cp312-win_amd64.whl": "torch 2.10",
    "attn-2.2+cu130torch2.9-cp312-cp312-win_amd64.whl": "CUDA 13.0",
    "attn-2.2+cu128torch2.9-cp313-cp313-win_amd64.whl": "cp313",
    "attn-2.2+cu128torch2.9-cp312-cp312-linux_x86_64.whl": "linux_x86_64",
    "attn-2.1+cu126torch2.9-cp312-cp312-win_amd64.whl": "closer",
    "attn-2.0+cu128torch2.9-cp312-cp312-win_amd64.whl": "newer",
}
NAMES = [*OTHERS, BEST, "other-9+cu128torch2.9-cp312-cp312-win_amd64.whl"]


def assert_best(result):
    assert result.json["chosen"] == BEST
    reasons = {one["file"]: one["reason"] for one in result.json["rejected"]}
    assert reasons.keys() == OTHERS.keys()
    assert all(words in reasons[name] for name, words in OTHERS.items())


def test_a_list_as_powershell_saves_it(either_gpuwheel, tmp_path):
    lines = ["# wheels", "", *(f"https://wheels.invalid/{quote(name)}" for name in NAMES)]
    (tmp_path / "list.txt").write_bytes("\r\n".join(lines).encode("utf-16"))
    result = either_gpuwheel("pick", "Attn", "--from", "list.txt", *FOR_WINDOWS, "--json")
    assert_best(result)
    assert result.json["url"] == f"https://wheels.invalid/{quote(BEST)}"


@pytest.mark.parametrize(
    "form", ['"{}"', "attn @ {}", "{}  # the good one", "{},12 MB", "{}\t2026-01-01", "  {}  "]
)
def test_a_list_as_people_write_it(gpuwheel, tmp_path, form):
    lines = [form.format(f"https://wheels.invalid/{quote(name)}") for name in NAMES]
    (tmp_path / "list.txt").write_text("\n".join(["Wheels:", "broken (1).whl", *lines]))
    result = gpuwheel("pick", "attn", "--from", "list.txt", *FOR_WINDOWS, "--json")
    assert_best(result)
    assert result.json["url"] == f"https://wheels.invalid/{quote(BEST)}"


def test_a_wheel_without_torch_in_its_name_is_judged_by_its_requirement(gpuwheel, tmp_path):
    links = []
    for version, torch in {"3+cu128": "==2.10.0", "2+cu128": " (==2.9.1)", "1+cu128": ">=2"}.items():
        requirement = f"Requires-Dist: torch{torch}\n"
        wheel = pack(
            tmp_path / "index/attn", {}, name="attn", version=version, tag=WINDOWS, metadata=requirement
        )
        wheel.with_suffix(".whl.metadata").write_text(requirement)
        links.append(f'<a href="{quote(wheel.name)}" data-core-metadata="true">')
    (tmp_path / "index/attn/index.html").write_text("".join(links))
    with serve(tmp_path / "index") as url:
        for place in ("index", url):
            result = gpuwheel("pick", "attn", "--from", place, *FOR_WINDOWS)
            assert unquote(result.out).endswith(f"attn-2+cu128-{WINDOWS}.whl\n")
            assert "it requires torch==2.10.0, not 2.9.1" in result.err
            assert "unknown" not in result.err
    assert "attn-1+" in gpuwheel("pick", "attn<2", "--from", "index", *FOR_WINDOWS).out


def test_a_wheel_without_a_label_is_judged_by_its_runtime(gpuwheel, tmp_path):
    pack(tmp_path / "dist", {"m.so": linux_module()})
    options = ("pick", "demo", "--from", "dist", "--python=3.12", "--torch=2.11.0")
    gpuwheel(*options, "--backend=cu130")
    assert "are for CUDA 13, not CUDA 12.8" in gpuwheel(*options, "--backend=cu128", status=1).err


def test_a_folder_an_index_and_a_page_of_links(gpuwheel, tmp_path):
    lay_out(tmp_path / "index/attn", dict.fromkeys(NAMES, pack(tmp_path, {}).read_bytes()))
    (tmp_path / "empty").mkdir()
    with serve(tmp_path / "index") as url:
        uris = [(tmp_path / "index").as_uri().replace("://", host) for host in ("://", "://localhost")]
        for place in ("index", "ind*/attn/*.whl", *uris, url, f"{url}/attn/"):
            assert_best(gpuwheel("pick", "attn", "--from", "empty", place, *FOR_WINDOWS, "--json"))


def test_github_releases(gpuwheel, tmp_path):
    def release(names, **more):
        assets = [{"name": name, "browser_download_url": f"https://wheels.invalid/{name}"} for name in names]
        return {"assets": assets, **more}

    draft = release([BEST.replace("2.1+", "3.0+")], draft=True)
    pages = {
        "repos/o/r/releases": [draft, release(NAMES[:3]), release(NAMES[3:])],
        "repos/o/one/releases/tags/v1": release(NAMES),
    }
    lay_out(tmp_path / "api", {path: json.dumps(page).encode() for path, page in pages.items()})
    with serve(tmp_path / "api") as url:
        gpuwheel.variables.update(GITHUB_API_URL=f"{url}/", GH_TOKEN=None, GITHUB_TOKEN=None)
        for place in ("github:o/r", "github:o/one@v1"):
            assert_best(gpuwheel("pick", "attn", "--from", place, *FOR_WINDOWS, "--json"))
        assert "404" in gpuwheel("pick", "attn", "--from", "github:o/absent", *FOR_WINDOWS, status=1).err


def test_when_nothing_fits_it_says_why_and_how_to_build(gpuwheel, tmp_path):
    (tmp_path / "list.txt").write_text("\n".join(list(OTHERS)[:4]))
    result = gpuwheel("pick", "attn", "--from", "list.txt", *FOR_WINDOWS, status=1)
    assert result.out == ""
    assert "for torch 2.10, not 2.9.1" in result.err
    assert "gpuwheel build attn --python 3.12 --torch 2.9.1 --backend cu128" in result.err
    assert "nearest is `attn`" in gpuwheel("pick", "atn", "--from", "list.txt", *FOR_WINDOWS, status=1).err


@pytest.mark.parametrize("option", ["--torch=new", "--backend=cuda", "--platform=amiga", "--from=absent"])
def test_bad_options(gpuwheel, option):
    result = gpuwheel(
        "pick",
        "attn",
        "--from",
        ".",
        "--python=3.12",
        *(one for one in ("--torch=2.9.1", "--backend=cu128") if one[:5] != option[:5]),
        option,
        status=2,
    )
    assert option.split("=")[1] in result.err


class Environment:
    """A real virtual environment with the stand-in for torch."""

    def __init__(self, gpuwheel, folder, **torch):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        self.site = lay_out(next(folder.glob("lib/*/site-packages")), linux_torch(**torch))
        metadata = b"Metadata-Version: 2.1\nName: torch\nVersion: 2.11.0\n"
        lay_out(
            self.site / "torch-2.11.0.dist-info", {"METADATA": metadata, "RECORD": b"torch/version.py,,\n"}
        )
        gpuwheel.variables.update(
            VIRTUAL_ENV=folder, UV_OFFLINE="1", UV_NO_CACHE="1", UV_FIND_LINKS=folder.parent / "more"
        )
        # What uv would take, if it were free to.
        pack(
            folder.parent / "more",
            {"torch/version.py": b"replaced"},
            name="torch",
            version="2.12.0",
            tag="py3-none-any",
        )
        pack(folder.parent / "more", {"helper.py": b""}, name="helper", tag="py3-none-any")
        newer = "Requires-Dist: torch>=2.12\n"
        pack(folder.parent / "more", {}, name="demanding", tag="py3-none-any", metadata=newer)

    def has_its_torch(self):
        return "2.11.0" in (self.site / "torch/version.py").read_text()


def gpu_wheel(folder, label="cu130torch2.11", metadata=""):
    return pack(
        folder,
        {"demo/m.so": linux_module()},
        version=f"1.0+{label}",
        tag="py3-none-linux_x86_64",
        metadata=metadata,
    )


@pytest.mark.parametrize("abi", [0, 1])
def test_the_environment_is_read_from_the_active_python(gpuwheel, tmp_path, abi):
    Environment(gpuwheel, tmp_path / "env", abi=abi)
    wheels = [gpu_wheel(tmp_path / "dist", f"cu13torch2.11cxx11abi{word}") for word in ("FALSE", "TRUE")]
    assert gpuwheel("pick", "demo", "--from", "dist").out == f"{wheels[abi]}\n"
    assert (
        "no code for the GPU 9.0" in gpuwheel("pick", "demo", "--from", "dist", "--gpu", "H100", status=1).err
    )


def test_install_mends_a_renamed_wheel_and_brings_its_requirements(gpuwheel, tmp_path):
    environment = Environment(gpuwheel, tmp_path / "my env")
    wheel = gpu_wheel(tmp_path / "links", "x", "Requires-Dist: torch\nRequires-Dist: helper\n")
    wheel.rename(str(wheel).replace("+x", "+cu130torch2.11"))
    with serve(tmp_path / "links") as url:
        gpuwheel(
            "pick", "demo", "--from", url, "--install", env={"UV_FIND_LINKS": (tmp_path / "more").as_uri()}
        )
    assert (environment.site / "demo-1.0+cu130torch2.11.dist-info").exists()
    assert (environment.site / "helper.py").exists()
    assert environment.has_its_torch()


@pytest.mark.parametrize(
    ("torch", "metadata", "words"),
    [
        ({"operator": "renamed"}, "", "c10::empty(long)"),
        ({}, "Requires-Dist: torch>=2.12\n", "it requires torch>=2.12"),
        ({}, "Requires-Dist: demanding\n", "never replaces"),
    ],
)
def test_install_refuses_what_does_not_fit_torch(gpuwheel, tmp_path, torch, metadata, words):
    environment = Environment(gpuwheel, tmp_path / "env", **torch)
    gpu_wheel(tmp_path / "dist", metadata=metadata)
    assert words in gpuwheel("pick", "demo", "--from", "dist", "--install", status=1).err
    assert not (environment.site / "demo").exists()
    assert environment.has_its_torch()


def test_install_checks_the_hash_of_the_download(gpuwheel, tmp_path):
    environment = Environment(gpuwheel, tmp_path / "env")
    wheel = gpu_wheel(tmp_path / "links")
    with serve(tmp_path / "links") as url:
        (tmp_path / "list.txt").write_text(f"{url}/{quote(wheel.name)}#sha256={'0' * 64}")
        gpuwheel("pick", "demo", "--from", "list.txt", "--install", status=1)
    assert not (environment.site / "demo").exists()


def test_install_checks_the_hashes_of_a_requirements_file(gpuwheel, tmp_path):
    environment = Environment(gpuwheel, tmp_path / "env")
    wheel = gpu_wheel(tmp_path / "links")
    for text in (f"{wheel} --hash=sha256:{'0' * 64}", f"{wheel.as_uri()}#sha256={'0' * 64}"):
        (tmp_path / "list.txt").write_text(text)
        assert "SHA-256" in gpuwheel("pick", "demo", "--from", "list.txt", "--install", status=1).err
    right = hashlib.sha256(wheel.read_bytes()).hexdigest()
    (tmp_path / "list.txt").write_text(f"{wheel} --hash=sha256:{'0' * 64} --hash sha256:{right}")
    gpuwheel("pick", "demo", "--from", "list.txt", "--install")
    assert (environment.site / "demo").exists()


def test_the_gpu_of_this_machine_is_the_default(gpuwheel, tmp_path):
    Environment(gpuwheel, tmp_path / "env")
    names = [f"demo-1+cu130torch2.11.sm{sm}-py3-none-any.whl" for sm in (89, 120)]
    write(tmp_path, {"list.txt": "\n".join(names)})
    write(tmp_path, {"nvidia-smi": "#!/bin/sh\necho 'NVIDIA GeForce RTX 4090, 580.65.06, 8.9'\n"})
    (tmp_path / "nvidia-smi").chmod(0o755)
    assert gpuwheel("pick", "demo", "--from", "list.txt", env={"PATH": tmp_path}).out == f"{names[0]}\n"


def test_a_wheel_that_is_yanked_in_a_folder_is_passed_over(gpuwheel, tmp_path):
    old, new = (f"attn-{version}+cputorch2.9-py3-none-any.whl" for version in ("1.0", "1.1"))
    lay_out(
        tmp_path / "site", {old: pack(tmp_path, {}).read_bytes(), new: b"", f"{new}.yanked": b"wrong results"}
    )
    wanted = ("--python", "3.12", "--torch", "2.9.0", "--backend", "cpu", "--json")
    assert gpuwheel("pick", "attn", "--from", "site", *wanted).json["chosen"] == old


def test_install_without_a_network_blames_the_network(gpuwheel, tmp_path):
    Environment(gpuwheel, tmp_path / "env")
    gpu_wheel(tmp_path / "dist", metadata="Requires-Dist: elsewhere\n")
    with serve(tmp_path / "dist") as gone:
        pass
    lost = {"UV_OFFLINE": None, "UV_DEFAULT_INDEX": gone, "UV_HTTP_RETRIES": "0"}
    said = gpuwheel("pick", "demo", "--from", "dist", "--install", env=lost, status=1).err
    assert "check the connection" in said and "never replaces" not in said


def test_the_next_install_clears_the_download_of_a_killed_one(gpuwheel, tmp_path):
    Environment(gpuwheel, tmp_path / "env")
    gpu_wheel(tmp_path / "dist")
    gpuwheel.variables["TMPDIR"] = temporary = tmp_path / "temporary"
    temporary.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/{next((tmp_path / 'dist').iterdir()).name}"
        write(tmp_path, {"list.txt": url})
        with gpuwheel.start("pick", "demo", "--from", "list.txt", "--install") as process, silent.accept()[0]:
            process.kill()
    assert list(temporary.glob("gw*"))
    for left in temporary.iterdir():
        os.utime(left, (1, 1))
    gpuwheel("pick", "demo", "--from", "dist", "--install")
    assert not list(temporary.glob("*gw*")) and not list(temporary.glob(".gpuwheel*"))
