"""Which environment variables reach a project's code, and which values are printed."""

import json
import shutil
from pathlib import Path

from support.index import pure_wheel, serve
from support.projects import CELL, member, plain_project, write

SECRETS = {
    "GITHUB_TOKEN": "secret-a",
    "HF_TOKEN": "secret-b",
    "DB_PASS": "secret-c",
    "UNHEARD_OF": "secret-d",
    "HUB": "secret0123456789abcdefghij",
    "GPUWHEEL_CUDA_MIRROR": "http://me:secret-e@127.0.0.1:9/",
}
SWITCHES = {"MY_FLAVOUR": "fast", "CXXFLAGS": "-O1"}
SETUP = """
    import json, os
    from setuptools import setup
    wanted = [os.environ.get(name) for name in ("MY_FLAVOUR", "HF_TOKEN", "DB_PASS", "HUB")]
    json.dump(dict(os.environ), open({seen!r}, "w"))
    setup(name="plain", version="1.0", packages=["plain"])
"""


def test_a_build_gets_its_switches_and_only_the_credentials_of_env(builder, tmp_path):
    seen = tmp_path / "seen.json"
    project = plain_project(tmp_path / "p", files={"setup.py": SETUP.format(seen=str(seen))})
    options = ("--env", "DB_PASS", "--env", "OTHER=secret-f", "--json")
    result = builder("build", project, *CELL, *options, env={**SECRETS, **SWITCHES})
    variables = json.loads(seen.read_text())
    assert {name for name, value in variables.items() if value.startswith(("secret", "http://me"))} == {
        "DB_PASS",
        "OTHER",
    }
    assert variables.items() >= SWITCHES.items()
    assert "`--env HF_TOKEN`" in result.err and "`--env DB_PASS`" not in result.err
    printed = result.out + result.err + Path(result.json["cells"][0]["log"]).read_text()
    assert "secret-" not in printed and "OTHER=***" in printed


# A backend that needs nothing, and notes its variables.
NOSY_BACKEND = """
    import json, os, shutil
    json.dump(dict(os.environ), open({seen!r}, "w"))
    def build_wheel(folder, config_settings=None, metadata_directory=None):
        return os.path.basename(shutil.copy({wheel!r}, folder))
"""


def test_a_build_requirement_without_a_wheel_gets_no_credential_of_the_index(sandbox, tmp_path):
    seen, index = tmp_path / "seen.json", tmp_path / "index"
    pure_wheel(index / "private", "private", "1.0", {"private.py": ""})
    backend = NOSY_BACKEND.format(seen=str(seen), wheel=str(pure_wheel(tmp_path, "nosy", "1.0", {})))
    system = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    write(tmp_path / "nosy-1.0", {"backend.py": backend, "pyproject.toml": system})
    nosy = shutil.make_archive(tmp_path / "nosy-1.0", "gztar", tmp_path, "nosy-1.0")
    with serve(index, login="me:secret-a") as address:

        def build(requirements, *options, status=0):
            plain_project(sandbox.folder, f"requirements = {requirements}")
            env = {"UV_DEFAULT_INDEX": address.replace("://", "://me:secret-a@"), "UV_NO_CACHE": "1"}
            return sandbox.gpuwheel("build", "--arch", "8.6", *options, env=env, status=status)

        build(["private"])
        build([f"nosy @ file://{nosy}"])
        assert "secret-a" not in seen.read_text() and address in seen.read_text()
        both = ["private", f"nosy @ file://{nosy}"]
        assert "`--env UV_DEFAULT_INDEX`" in build(both, status=1).err
        build(both, "--env", "UV_DEFAULT_INDEX")


def test_run_keeps_credentials_from_its_command(gpuwheel, tmp_path):
    write(tmp_path, {"show.sh": 'echo "$MY_FLAVOUR $CXXFLAGS $HF_TOKEN."; env'})
    command = ("--backend", "cpu", "--", "sh", "show.sh")
    out = gpuwheel("run", *command, env={**SECRETS, **SWITCHES}).out
    assert out.startswith("fast -O1 .") and not any(value in out for value in SECRETS.values())
    assert "secret-b." in gpuwheel("run", "--env", "HF_TOKEN", *command, env=SECRETS).out


def test_a_plan_shows_no_value_of_unknown_meaning(gpuwheel):
    given = [f"--env={name}=hunter2" for name in ("GH_PAT", "DB_PASS", "MY_APIKEY", "ANYTHING")]
    result = gpuwheel("plan", "--python", "3.12", "--torch", "2.11", *given, "--env=CXXFLAGS=-g0", "--json")
    assert "hunter2" not in result.out
    assert result.json["cells"][0]["env"]["CXXFLAGS"] == "-g0"


def test_a_token_in_a_known_family_of_variables_is_neither_passed_nor_shown(gpuwheel):
    token = "Zx81kq0PqL93mmA7Tt5vB2c9"
    given = {"PIP_EXTRA_INDEX_URL": f"http://127.0.0.1:9/{token}/simple", "BUILD_SIGNINGKEY": token}
    assert token not in gpuwheel("run", "--backend", "cpu", "--", "env", env=given).out
    plain_project(gpuwheel.folder)
    passed = [word for name in given for word in ("--env", name)]
    assert token not in gpuwheel("plan", *CELL, *passed, "--json", env=given).out


def test_a_switch_that_a_helper_module_or_a_prefix_reads_reaches_the_build_and_counts(builder, tmp_path):
    options = """
        import os
        SEEN = [os.environ.get("OWN_FAST")]
        SEEN += [os.environ[name] for name in os.environ if name.startswith("LIB2_")]
        SEEN.append(os.environ.get("BUILD" + "_FAST"))
    """
    project = plain_project(tmp_path / "p", files={"tools/options.py": options})
    preamble = "from tools import options\nopen('plain/seen.py', 'w').write(f'# {options.SEEN}')\n"
    write(project, {"setup.py": preamble + (project / "setup.py").read_text()})
    for value in "01":
        variables = {"OWN_FAST": "1", "LIB2_MODE": "2", "BUILD_FAST": value}
        (cell,) = builder("build", project, *CELL, "--json", env=variables).json["cells"]
        assert member(cell["artifact"], "seen.py") == f"# ['1', '2', '{value}']"
