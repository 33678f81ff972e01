"""What earlier releases stored. The samples never change: a new format gets a new sample beside them."""

import shutil

from support.projects import write
from support.publishing import LENIENT, actions, labelled_wheel, links

from tools.dev.shell import ROOT

STORED = ROOT / "tests/data/stored"


def test_a_configuration_of_wheels_in_format_1(gpuwheel):
    cells = gpuwheel("plan", "--config", STORED / "wheels-1.toml", "--json").json["cells"]
    assert {cell["id"]: (cell["archs"], cell["label"]) for cell in cells} == {
        "windows-cp312-torch2.7.1-cu128": (["8.0", "9.0+PTX"], "cu128torch2.7.1"),
        "linux-cp312-torch2.7.1-cu118": (["8.6"], "cu118torch2.7.1"),
        "linux-cp312-torch2.7.1-cu128": (["8.0", "9.0+PTX"], "cu128torch2.7.1"),
        "linux-cp312-torch2.11.0-rocm7.2": (["gfx1100"], "rocm7.2torch2.11.0"),
    }
    assert {cell["env"]["MY_SWITCH"] for cell in cells} == {"1"}


def test_a_configuration_of_a_library_in_format_1(gpuwheel):
    cells = gpuwheel("plan", "--config", STORED / "library-1.toml", "--json").json["cells"]
    assert [cell["archive"] for cell in cells] == [f"demo_2.5.4_cuda126_{c}.7z" for c in ("release", "debug")]
    assert (cells[0]["cmake"]["USE_FORTRAN"], cells[0]["cmake"]["TARGETS"]) == ("OFF", "80")


def test_a_users_own_data_in_format_1(gpuwheel, tmp_path):
    shutil.copytree(STORED / "home-1", gpuwheel.home)
    (tmp_path / "pyproject.toml").write_text('[project]\nname = "my-project"')
    (cell,) = gpuwheel("plan", "--backend", "cu130", "--arch", "8.6", "--json").json["cells"]
    assert (cell["env"]["MY_ARCHS"], cell["env"]["MY_FORCE_BUILD"]) == ("80", "TRUE")


def test_the_account_of_a_cache_in_format_1(gpuwheel, tmp_path):
    cache = {"GPUWHEEL_CACHE_DIR": shutil.copytree(STORED / "cache-1", tmp_path / "cache")}
    stats = gpuwheel("cache", "stats", "--json", env=cache).json
    assert (stats["objects"], stats["misses"]) == (1, 1)
    assert "it was not compiled before" in gpuwheel("cache", "why", "k.c", env=cache).out


def test_an_index_in_format_1_keeps_its_wheels_and_its_yank(gpuwheel, tmp_path):
    index = shutil.copytree(STORED / "index-1", tmp_path / "index")
    # It has no label, so its place comes from the record inside it.
    old = shutil.copy(index / "cu130/torch2.11/demo/demo-1.0-py3-none-any.whl", tmp_path)
    new = labelled_wheel(tmp_path, "2.0+cu130torch2.11")
    result = gpuwheel("publish", old, new, "--to", index, "--upload", LENIENT, "--json")
    assert actions(result) == ["unchanged", "upload"]
    found = links((index / "cu130/torch2.11/demo/index.html").read_bytes())
    yanks = {
        link["href"].split("-")[1][:3]: link.get("data-yanked") for link in found if ".whl" in link["href"]
    }
    assert yanks == {"1.0": None, "1.1": "wrong results", "2.0": None}


def test_a_file_s_facts_in_format_1(gpuwheel):
    (file,) = gpuwheel("publish", "--list", "--to", STORED / "file-facts-1", "--json").json["published"]
    assert (file["file"], file["built_from"]) == ("notes.txt", ["0123456789abcdef", "fedcba9876543210"])


def test_a_farm_s_history_in_format_1(gpuwheel, tmp_path):
    farm = "[[project]]\nsource = '.'\ntorch = '2.11'\nbackend = 'cu130'"
    write(tmp_path, {"setup.py": "setup(name='ops', version='1.0')", "gpuwheel.toml": farm})
    run = gpuwheel("ci", "jobs", "--history", STORED / "farm-history-1.json", "--json").json
    assert [(job["name"], job["seconds"]) for job in run["jobs"]] == [("ops-linux-torch2.11.0-cu130", 754)]
    assert [part["cells"] for part in run["postponed"]] == [1]
