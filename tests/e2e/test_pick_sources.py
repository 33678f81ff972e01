"""What `pick` makes of labels, folders, indexes and files as people really have them."""

import shutil
from urllib.parse import quote, unquote

import pytest
from support import binaries, github_releases
from support.index import serve
from support.packing import WINDOWS, pack
from support.projects import finding_ids, write
from support.publishing import LENIENT, labelled_wheel

from tools.dev.shell import ROOT

DATA = ROOT / "tests/data/pick"
NAME = "demo-1.0+cu130torch2.11-py3-none-any.whl"
URL = f"https://wheels.invalid/v1/{quote(NAME)}"


@pytest.fixture
def pick(gpuwheel):
    def run(place, *words, name="demo", python="3.12", torch="2.11.0", backend="cu130", **options):
        wanted = ("--python", python, "--torch", torch, "--backend", backend, "--platform", "win_amd64")
        return gpuwheel("pick", name, "--from", place, *wanted, *words, "--json", **options).json

    return run


@pytest.mark.parametrize(
    ("name", "version"),
    [
        ("demo", "2.7.4.post1+cu130torch2.11"),
        ("demo<3", "2.7.4.post1+cu130torch2.11"),
        ("demo>=3.0a1", "3.0rc1+cu130torch2.11"),
        ("demo>2.7.4", "3.0rc1+cu130torch2.11"),
        ("demo>2.7.4,<3", None),
        ("demo==2.7.4.post1+cu128torch2.7", None),
    ],
)
def test_versions_are_chosen_as_pip_does(pick, tmp_path, name, version):
    names = [f"demo-{one}+cu130torch2.11-py3-none-any.whl" for one in ("2.7.4", "2.7.4.post1", "3.0rc1")]
    write(tmp_path, {"list.txt": "\n".join(names)})
    chosen = pick("list.txt", name=name, status=0 if version else 1)["chosen"]
    assert chosen == (version and f"demo-{version}-py3-none-any.whl")


def test_a_gpu_in_the_label(pick, tmp_path):
    def chosen(*words, status=0, place=DATA / "gpu-in-label.txt"):
        return pick(place, *words, python="3.13", torch="2.10.0", status=status)["chosen"]

    assert ".sm89-" in chosen("--gpu", "RTX 4090") and ".sm120-" in chosen("--gpu", "RTX 5090")
    assert chosen("--gpu", "RTX 3090", status=1) is None and chosen(status=1) is None
    write(
        tmp_path,
        {"list.txt": "demo-2+cu130.blackwell-py3-none-any.whl\ndemo-1+cu130.sm80plus-py3-none-any.whl"},
    )
    assert "blackwell" in chosen("--gpu", "RTX 5090", place="list.txt")
    assert "sm80plus" in chosen("--gpu", "H100", place="list.txt")


@pytest.mark.parametrize("backend", ["cu130", "cpu"])
def test_no_cuda_in_the_label(pick, backend):
    result = pick(DATA / "no-cuda-in-label.txt", python="3.13", torch="2.9.0", backend=backend)
    assert "+torch2.9-" in result["chosen"] and finding_ids(result, "warning") == ["cuda-unknown"]


def test_a_label_in_the_folder(pick, tmp_path):
    with serve(DATA) as url:
        for place in (DATA / "label-in-folder.html", f"{url}/label-in-folder.html"):
            for backend in ("cpu", "cu124"):
                result = pick(place, python="3.11", torch="2.6.0", backend=backend)
                assert f"/torch-2.6.0+{backend}/demo-2.1.1-" in unquote(result["url"])
                assert result["findings"] == []
            pick(place, python="3.11", torch="2.5.0", backend="cu124", status=1)
    plain = "demo-1-py3-none-any.whl"
    for folder, fits in {
        "cu118/torch2.11.0": False,
        "cu130/torch2.11/demo": True,
        "my-cuda11-notes": True,
    }.items():
        write(tmp_path, {"list.txt": f"https://wheels.invalid/{folder}/{plain}"})
        pick("list.txt", status=0 if fits else 1)


def test_its_own_index_is_read_from_the_top_and_knows_the_gpus(gpuwheel, pick, tmp_path):
    module = binaries.pe(holds=[binaries.fatbin("sm_80")])
    wheel = pack(tmp_path, {"demo/_C.pyd": module}, version="1.0+cu130torch2.11", tag=WINDOWS)
    gpuwheel("publish", wheel, "--to", "site", "--upload")
    (tmp_path / "site/gpuwheel-index.json").unlink()
    gpuwheel("publish", "--reindex", "--to", "site", "--upload")
    with serve(tmp_path) as url:
        for place in ("site", "site/", "site/index.html", "site/cu130/torch2.11"):
            result = pick(f"{url}/{place}", "--gpu", "RTX 3090")
            assert (result["chosen"], result["findings"]) == (wheel.name, [])
            (rejected,) = pick(f"{url}/{place}", "--gpu", "RTX 5090", status=1)["rejected"]
            assert rejected["reason"] == "it holds no code for the GPU 12.0, only sm_80"


def test_a_yank_in_a_github_release_counts(gpuwheel, pick, tmp_path):
    old, new = (labelled_wheel(tmp_path, f"{number}+cu130torch2.11") for number in (1, 2))
    with github_releases.serve() as github:
        gpuwheel.variables.update(github.variables)
        release = ("--to", "github:me/demo@v1", "--pages", "site", "--upload")
        gpuwheel("publish", old, new, *release, LENIENT)
        gpuwheel("publish", new, *release, "--yank", "wrong")
        assert [pick(place)["chosen"] for place in ("github:me/demo", "site")] == [old.name] * 2


def test_a_wheel_that_an_installer_would_not_take_is_passed_over(pick, tmp_path):
    faults = {
        "Requires-Python: >=3.13": "requires Python",
        "Requires-Dist: torch==2.11.1": "requires torch",
        "Requires-Dist: torch==2.11.0+cu128; os_name == 'nt'": "requires torch",
        "": "git lfs pull",
    }
    for number, field in enumerate(["Requires-Dist: torch==2.11.0+cu130", *faults]):
        wheel = pack(
            tmp_path / "dist", {}, version=f"{number}+cu130torch2.11", tag=WINDOWS, metadata=field + "\n"
        )
    wheel.write_text("version https://git-lfs.github.com/spec/v1\n")
    result = pick("dist")
    assert result["chosen"].startswith("demo-0+")
    reasons = [one["reason"] for one in reversed(result["rejected"])]
    assert all(words in reason for words, reason in zip(faults.values(), reasons, strict=True))


def test_links_in_comments_are_none_and_a_base_counts(pick, tmp_path):
    page = f'<base href="https://wheels.invalid/v1/"><!-- <a href="{NAME.replace("1.0", "2.0")}"> -->'
    write(tmp_path, {"page.html": f'{page}<a href="{quote(NAME)}">'})
    assert pick("page.html")["url"] == URL


def test_each_form_of_a_requirements_file_gives_the_whole_url(pick, tmp_path):
    signed = f"{URL}?ids=1,2;3&next=https://a.invalid/b"
    mirrored = f"https://mirror.invalid/a.whl/{URL}"
    forms = {
        f"demo@{URL}": URL,
        f"Demo[a, b] @ {URL} ; sys_platform == 'win32' and extra != 'x'": URL,
        f'{URL}; python_version >= "3.10"': URL,
        f"{URL}[extra]": URL,
        f"{URL}#egg=demo&sha256={'0' * 64}": URL,
        f"demo @ {URL} \\\n    --hash=sha256:00 \\\n    --hash=sha256:11\n    # via -r a.in": URL,
        f"{URL[:30]}\\\n{URL[30:]}": URL,
        f"demo @ {signed} ; os_name == 'nt'": signed,
        f"{signed}; os_name == 'nt'": signed,
        f"demo @ {mirrored}": mirrored,
        URL.replace("v1", "${FOLDER}"): URL,
        URL.replace("//", "//me:${FOLDER}@"): URL,
        f"--find-links={URL}": URL,
        f"--extra-index-url https://index.invalid/\nnumpy>=2\n-e .\n{URL}": URL,
        f"{URL.replace('v1', 'other')} ; sys_platform == 'linux'\n{URL} ; sys_platform != 'linux'": URL,
        f"| [{NAME}]({URL}) | 12 MB |": URL,
        f"demo;{URL};12 MB": URL,
        "-r more/a.txt": URL,
        "--constraint=more/b.txt": URL,
        f"demo @ file:my%20wheels/{quote(NAME)}": str(labelled_wheel(tmp_path / "my wheels")),
        f"./my wheels/{NAME}[a] ; os_name == 'nt'": str(tmp_path / "my wheels" / NAME),
        f"demo @ ${{PROJECT_ROOT}}/my wheels/{NAME}": str(tmp_path / "my wheels" / NAME),
    }
    write(tmp_path, {"more/a.txt": "-rb.txt\n-r ../requirements.txt", "more/b.txt": URL})
    for text, url in forms.items():
        (tmp_path / "requirements.txt").write_text(text)
        assert pick("requirements.txt", env={"FOLDER": "v1"})["url"] == url, text


def test_a_requirements_file_on_the_web_reads_no_variable_and_no_local_file(pick, tmp_path):
    wheel = labelled_wheel(tmp_path)
    secret = URL.replace("v1", "${SECRET}")
    write(tmp_path, {"web/a.txt": f"{wheel.as_uri()}\n-r b.txt", "web/b.txt": secret})
    with serve(tmp_path / "web") as url:
        assert pick(f"{url}/a.txt", env={"SECRET": "a-secret"})["url"] == secret


def test_each_place_in_a_toml_file(pick, tmp_path):
    other = URL.replace("v1", "other")
    forms = [
        f'[project]\ndependencies = ["numpy", "demo @ {URL}", "other @ {other.replace("demo", "other")}"]',
        f"[project.optional-dependencies]\ngpu = [\n  'demo[a]@{URL} ; os_name == \"nt\"', # one\n]",
        f'[dependency-groups]\ngpu = [{{include-group = "a"}}, "demo @ {URL}"]',
        f'[tool.uv]\noverride-dependencies = ["demo @ {URL}"]\nsource-exclude = ["*.whl"]',
        f'[tool.uv.sources]\ndemo = {{ url = "{URL}" }}',
        f"tool.uv.sources.demo = [{{ url = '{other}', marker = 'os_name != \"nt\"' }}, {{ url = '{URL}' }}]",
        f'[[packages]]\nname = "demo"\nwheels = [{{ url = "{URL}", hashes = {{ sha256 = "00" }} }}]',
        '[tool.setuptools.dynamic]\ndependencies = { file = ["requirements.txt"] }',
    ]
    write(tmp_path, {"requirements.txt": URL})
    for text in forms:
        (tmp_path / "pyproject.toml").write_text(text)
        assert pick("pyproject.toml")["url"] == URL, text
    wheel = shutil.move(labelled_wheel(tmp_path), write(tmp_path / "p", {"pyproject.toml": ""}))
    write(tmp_path, {"p/pyproject.toml": f'[tool.uv.sources]\ndemo = {{ path = "{NAME}" }}'})
    assert pick("p/pyproject.toml")["url"] == str(wheel)
