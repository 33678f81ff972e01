"""`gpuwheel install` loses nothing of the user's, and takes no stranger's package for the user's own."""

import os
import time

from support.installing import LABEL, extension, requires, torch_wheel
from support.projects import write

NCCL = "nvidia/nccl/lib/libnccl.so.2"


def test_a_frozen_file_for_another_cuda_leaves_torchs_libraries_alone(site):
    torch = torch_wheel(site.root / "wheels", "2.11.1", metadata=requires("nvidia-nccl-cu13==2.28.9"))
    site.put(torch, site.plain("nvidia_nccl_cu13", "2.28.9", files={NCCL: b"for 13"}))
    site.plain("nvidia_nccl_cu12", "2.18.1", files={NCCL: b"for 12"})
    site.plain("bundler", files={NCCL: b"bundled"})
    before = site.state()
    assert "passed over" in site.install(lines="torch==2.1.0\nnvidia-nccl-cu12==2.18.1\n").err
    assert "would replace" in site.install("bundler", status=1).err
    assert site.state() == before


def test_what_has_changed_since_a_kill_is_not_taken_back(site):
    extension(site.root / "wheels", "attn", init="os.kill(os.getppid(), 9)")
    site.plain("other")
    site.gpuwheel("install", "attn", "--from", "wheels", status=-9)
    (package,) = site.prefix.glob("lib/*/site-packages/attn")
    write(package, {"weights.bin": "mine"})
    os.utime(package / "weights.bin", (time.time() + 60,) * 2)
    assert "not taken back" in site.install("other").err
    assert (package / "weights.bin").read_text() == "mine"


def test_a_private_extension_is_not_replaced_by_the_indexs_package_of_its_name(site):
    site.put(extension(site.root / "wheels", "myops", "1.0", operator="newer"))
    site.plain("myops", "0.1")
    site.plain("tool", "1.0", "myops")
    before = site.state()
    site.install("tool", status=1)
    assert site.state() == before


def test_a_package_that_is_bound_to_an_index_never_comes_from_another(site):
    site.plain("corp", "9.0")
    project = """
        [project]
        dependencies = ["corp", "torch"]
        [tool.uv.sources]
        corp = { index = "private" }
        torch = { index = "pytorch" }
    """
    write(site.root, {"pyproject.toml": project})
    said = site.install("-r", "pyproject.toml", status=2).err
    assert "binds corp" in said and "binds torch" not in said


def test_a_change_that_breaks_an_extension_is_named_and_the_extension_is_imported_anew(site):
    site.put(site.plain("np", "1.0"))
    site.plain("np", "2.0")
    wheel = extension(
        site.root / "wheels", "attn", f"1.0+{LABEL}", "np<2", init="import np; assert np.VERSION == '1.0'"
    )
    site.install(wheel, "--no-build-isolation")
    assert "the installed attn requires np<2" in site.install("np>=2").err
    site.install()
    assert site.versions()["np"] == "1.0"
