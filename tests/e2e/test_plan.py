import codecs
import sys
import venv

import pytest
from support.projects import write

CONFIG = """\
[matrix]
os = ["windows", "linux"]
python = [3.10]
torch = ["2.7.1", "2.11.0"]
backend = ["CU118", "cuda13.0"]
exclude = [{ os = "windows", backend = "cu118" }]

[gpu]
cuda = ["8.0", "9.0+PTX", "12.0"]  # für neue Karten
"""
CELLS = {
    "windows-cp310-torch2.11.0-cu130": ["8.0", "9.0+PTX", "12.0"],
    "linux-cp310-torch2.7.1-cu118": ["8.0", "9.0+PTX"],
    "linux-cp310-torch2.11.0-cu130": ["8.0", "9.0+PTX", "12.0"],
}


def cells(result):
    return {cell["id"]: cell["archs"] for cell in result.json["cells"]}


@pytest.fixture
def environment_with_torch(tmp_path):
    """A real virtual environment. Planning reads only torch's version file."""
    folder = tmp_path / "my env"
    venv.create(folder, symlinks=True)
    torch = next(folder.glob("lib/*/site-packages")) / "torch"
    torch.mkdir()
    (torch / "__init__.py").write_text("raise SystemExit('torch was imported')")
    (torch / "version.py").write_text("__version__ = '2.10.0'\ncuda: Optional[str] = '12.9'\nhip = None\n")
    return folder


def test_lists_cells_and_reasons_in_a_folder_of_any_script(either_gpuwheel, tmp_path):
    project = tmp_path / "мой 项目"
    project.mkdir()
    (project / "gpuwheel.toml").write_text(CONFIG, encoding="utf-8")
    result = either_gpuwheel("plan", project, "--json")
    assert cells(result) == CELLS
    assert (
        result.json["cells"][0].items() >= {"python": "3.10", "torch": "2.11.0", "backend": "cu130"}.items()
    )
    reasons = {entry["id"]: entry["reason"] for entry in result.json["dropped"]}
    assert reasons["windows-cp310-torch2.7.1-cu118"].endswith("gpuwheel.toml:6")
    assert "has no cu130 build" in reasons["linux-cp310-torch2.7.1-cu130"]
    assert "cu118 cannot compile 12.0" in result.err


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [(codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le"), (b"", "utf-16-be"), (b"", "cp1252")],
)
def test_a_file_as_windows_saves_it_reads_like_a_clean_one(gpuwheel, tmp_path, mark, encoding):
    (tmp_path / "gpuwheel.toml").write_bytes(mark + CONFIG.replace("\n", "\r\n").encode(encoding))
    assert cells(gpuwheel("plan", "--json")) == CELLS


def test_pyproject_holds_the_same_tables(gpuwheel, tmp_path):
    tables = CONFIG.replace("[matrix]", "[tool.gpuwheel.matrix]").replace("[gpu]", "[tool.gpuwheel.gpu]")
    (tmp_path / "pyproject.toml").write_text(f'[project]\nname = "demo"\n{tables}', encoding="utf-8")
    assert cells(gpuwheel("plan", "--json")) == CELLS
    (tmp_path / "gpuwheel.toml").write_text("")
    assert "`pyproject.toml` is not read" in gpuwheel("plan", "--python", "3.12", "--torch", "2.11").err


def test_a_wrong_key_is_status_2_with_its_line(gpuwheel, tmp_path):
    (tmp_path / "gpuwheel.toml").write_text(CONFIG.replace("backend = [", "bakend = ["), encoding="utf-8")
    result = gpuwheel("plan", "--json", status=2)
    assert result.json["cells"] == result.json["dropped"] == []
    assert "gpuwheel.toml:5: unknown key `bakend`" in result.err
    assert "did you mean `backend`?" in result.err


def test_an_oversized_file_is_refused(gpuwheel, tmp_path):
    (tmp_path / "gpuwheel.toml").write_text("".join(f"key{number} = 1\n" for number in range(100_000)))
    assert "larger than the limit" in gpuwheel("plan", status=2).err


def test_an_interpreter_brings_its_torch(gpuwheel, tmp_path, environment_with_torch):
    expected = [f"linux-cp3{sys.version_info.minor}-torch2.10.0-cu129"]
    assert list(cells(gpuwheel("plan", "--json", env={"VIRTUAL_ENV": environment_with_torch}))) == expected
    (tmp_path / "gpuwheel.toml").write_text(CONFIG, encoding="utf-8")
    for python in ("my env", environment_with_torch / "bin/python"):
        assert list(cells(gpuwheel("plan", "--os", "linux", "--python", python, "--json"))) == expected


def test_native_asks_the_driver(gpuwheel, tmp_path):
    options = ("plan", "--python", "3.12", "--torch", "2.11", "--arch", "native", "--json")
    smi = tmp_path / "nvidia-smi"
    smi.write_text("#!/bin/sh\necho 'NVIDIA GeForce RTX 4090, 560.28.03, 8.9'\n")
    smi.chmod(0o755)
    assert cells(gpuwheel(*options, env={"PATH": tmp_path})) == {"linux-cp312-torch2.11.0-cu129": ["8.9"]}


def test_a_newer_table_is_laid_over_the_built_in_one(gpuwheel):
    options = ("plan", "--python", "3.12", "--torch", "2.40", "--backend", "cu134", "--json")
    assert "torch 2.40.0 is newer than" in gpuwheel(*options).err
    (gpuwheel.home / "data").mkdir(parents=True)
    table = '[torch."2.40"]\nreleases = "2.40.0 2.40.3"\nbackends = "cu134"\npythons = "3.12"\n'
    (gpuwheel.home / "data/compatibility.toml").write_text(table)
    result = gpuwheel(*options)
    assert list(cells(result)) == ["linux-cp312-torch2.40.3-cu134"]
    assert "newer than" not in result.err


def test_secrets_stay_out_of_the_plan(gpuwheel):
    result = gpuwheel("plan", "--python", "3.12", "--torch", "2.11", "--env", "HF_TOKEN=hunter2", "--verbose")
    assert "HF_TOKEN=***" in result.out
    assert "FORCE_CUDA=1" in result.out
    mirror = "PIP_INDEX_URL=--index http://me:hunter2@127.0.0.1/simple"
    result = gpuwheel("plan", "--python", "3.12", "--torch", "2.11", "--env", mirror, "--json")
    assert result.json["cells"][0]["env"]["PIP_INDEX_URL"] == "--index http://***@127.0.0.1/simple"


def test_a_preset_without_targets_fixes_no_architectures(gpuwheel, tmp_path):
    (gpuwheel.home / "data").mkdir(parents=True)
    (gpuwheel.home / "data" / "presets.toml").write_text("[mine]\ncuda.fixed = true\n")
    (tmp_path / "setup.py").write_text("setup(name='mine')\n")
    result = gpuwheel("plan", "--python", "3.12", "--torch", "2.11", "--backend", "cu130", "--json")
    assert result.json["cells"][0]["archs"]


def test_init_writes_a_file_that_plans_and_replaces_none(either_gpuwheel, tmp_path):
    assert "holds no project" in either_gpuwheel("init", status=2).err
    (tmp_path / "setup.py").write_text('NAME = "flash_attn"\nsetup(name=NAME)\n')
    either_gpuwheel("init")
    planned = either_gpuwheel("plan", "--json").json["cells"]
    assert [cell["os"] for cell in planned] == ["windows", "linux"]
    assert planned[0]["env"]["FLASH_ATTN_CUDA_ARCHS"] == "80;90;100;120"
    (tmp_path / "gpuwheel.toml").write_text("# mine")
    assert "--force" in either_gpuwheel("init", status=2).err
    assert (tmp_path / "gpuwheel.toml").read_text() == "# mine"


def test_init_takes_a_cmake_project_for_a_library(gpuwheel, tmp_path):
    lists = "cmake_minimum_required(VERSION 3.25)\n# A project\nPROJECT (tiny VERSION 1.2)\n"
    (tmp_path / "CMakeLists.txt").write_text(lists)
    gpuwheel("init")
    assert gpuwheel("plan", "--json").json["cells"][0]["archive"].startswith("tiny-1.2-windows-cu")


def test_a_library_from_git_is_named_after_its_repository_and_commit(gpuwheel, tmp_path):
    config = f'[library]\nsource = "https://git.example/org/fast.git"\ncommit = "{"ab" * 20}"\n'
    (tmp_path / "gpuwheel.toml").write_text(config)
    (cell,) = gpuwheel("plan", "--backend", "cu130", "--json").json["cells"]
    assert cell["archive"] == "fast-abababa-linux-cu130-release.zip"


@pytest.mark.parametrize(
    "line", ["--os linux windows", "--python 3.12 3.13t", "--arch 8.6 9.0a+PTX", "--backend cpu cu128"]
)
def test_a_second_value_is_not_taken_for_a_package(gpuwheel, line):
    assert "repeat an option" in gpuwheel("plan", *line.split(), status=2, env={"UV_OFFLINE": "1"}).err


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("compatibility", 'torch = "2.17"'),
        ("compatibility", "[[torch]]"),
        ("compatibility", 'cuda = "13.9"'),
        ("compatibility", 'torch."2.8".releases.x = 1'),
        ("presets", "mine.env = 3"),
        ("presets", 'mine.like = "flash-atn"'),
        ("presets", 'mine.like = "mine"'),
        ("presets", 'mine.backends = "cdua"'),
        ("presets", 'mine.cuda.min-arch = "new"'),
        ("presets", 'mine.cuda.min-version = "new"'),
        ("presets", 'flash-attn.cuda.targets = "banana"'),
    ],
)
def test_a_wrong_table_is_refused_with_its_line(gpuwheel, tmp_path, name, line):
    (gpuwheel.home / "data").mkdir(parents=True)
    (gpuwheel.home / f"data/{name}.toml").write_text(f"# mine\n{line}\n")
    (tmp_path / "pyproject.toml").write_text('[project]\nname = "mine"')
    assert f"{name}.toml:2: " in gpuwheel("plan", "--backend", "cu130", status=2).err


def test_a_torch_of_ones_own_may_leave_lists_out_or_empty(gpuwheel):
    (gpuwheel.home / "data").mkdir(parents=True)
    (gpuwheel.home / "data/compatibility.toml").write_text(
        '[torch."2.40"]\nbackends = "cu134"\npythons = "3.12"\n[torch-archs."2.40"]\naccepts = ""'
    )
    result = gpuwheel(
        "plan", "--python", "3.12", "--torch", "2.40", "--backend", "cu134", "--arch", "8.0", "--json"
    )
    assert list(cells(result)) == ["linux-cp312-torch2.40.0-cu134"]


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("gpuwheel.toml", r'build.env = { CUTLASS = "D:\tools\new" }', "in single quotes"),
        ("gpuwheel.toml", r'build.env = { NCCL = "..\nccl" }', "in single quotes"),
        ("gpuwheel.toml", r'build.before = [["C:\tools\run.exe"]]', "in single quotes"),
        ("gpuwheel.toml", r'build.patches = ["patches\fix.patch"]', "in single quotes"),
        ("GPUWheel.toml", "", "`GPUWheel.toml` is not read"),
        (".gpuwheel.toml", "", "`.gpuwheel.toml` is not read"),
        ("gpuwheel.toml.txt", "", "`gpuwheel.toml.txt` is not read"),
        ("pyproject.toml", "[tool.gpu-wheel.gpu]", "name it [tool.gpuwheel]"),
    ],
)
def test_a_configuration_that_would_be_misread_is_refused(gpuwheel, tmp_path, name, text, said):
    (tmp_path / name).write_text(text)
    assert said in gpuwheel("plan", "--python", "3.12", "--torch", "2.11", status=2).err


def test_a_script_and_a_list_of_flags_may_have_several_lines(gpuwheel, tmp_path):
    lines = [r'build.test = ["python", "-c", "import a\nif a:\n\tb"]', r'build.env.FLAGS = "-a\n-b\n"']
    (tmp_path / "gpuwheel.toml").write_text("\n".join(lines))
    (cell,) = gpuwheel("plan", "--python", "3.12", "--torch", "2.11", "--json").json["cells"]
    assert "FLAGS" in cell["env"]


@pytest.mark.parametrize("gpu_code", [{"csrc/ops/k.cu": ""}, {"setup.py": "CUDAExtension"}])
def test_a_cpu_torch_serves_only_a_project_without_gpu_code(
    gpuwheel, tmp_path, environment_with_torch, gpu_code
):
    (version,) = environment_with_torch.glob("lib/*/site-packages/torch/version.py")
    version.write_text("__version__ = '2.10.0+cpu'\ncuda = None\nhip = None\n")

    def backend():
        result = gpuwheel("plan", "--json", env={"VIRTUAL_ENV": environment_with_torch})
        return result.json["cells"][0]["backend"]

    assert backend() == "cpu"
    write(tmp_path, gpu_code)
    assert backend().startswith("cu")
    assert "is a CPU build" in gpuwheel("plan", "--python", environment_with_torch, status=2).err


def test_init_names_only_architectures_that_its_backend_compiles(gpuwheel, tmp_path):
    (tmp_path / "setup.py").write_text('F = ["arch=compute_35,code=sm_35", "arch=compute_80,code=sm_80"]')
    gpuwheel("init")
    assert gpuwheel("plan", "--json").json["cells"][0]["archs"] == ["8.0"]
