"""What only warns in a stranger's wheel is an error in a wheel that was just built."""

import subprocess

import pytest
from support import binaries
from support.packing import LINUX, pack

HOLLOW = "__global__ void NAME(float* x) {\n#if __CUDA_ARCH__ >= 800\nx[0] = 2;\n#else\nELSE\n#endif\n}\n"
ASKS = 'extern "C" int cudaGetDeviceProperties(void*, int); int f() { return cudaGetDeviceProperties(0, 0); }'


def faults(gpuwheel, wheel, *options):
    findings = gpuwheel("verify", wheel, *options, "--json", status=None).json["findings"]
    return [f"{one['severity']} {one['id']}" for one in findings if one["severity"] != "note"]


def guarded(codes, *options, name="hollow", otherwise="", host=""):
    source = HOLLOW.replace("NAME", name).replace("ELSE", otherwise)
    return binaries.elf(source=host, holds=[binaries.fatbin(codes, *options, source=source)])


@pytest.mark.parametrize(
    ("kernel", "python", "severity"),
    [
        ({}, b"", "error"),
        ({"host": ASKS}, b"", "warning"),
        ({}, b"fast = torch.cuda.get_device_capability() >= (8, 0)", "warning"),
        ({"name": "gemm_sm80"}, b"", "warning"),
        ({"otherwise": "__trap();"}, b"", "warning"),
    ],
)
def test_a_kernel_that_would_silently_do_nothing(gpuwheel, tmp_path, kernel, python, severity):
    wheel = pack(tmp_path, {"d/m.so": guarded("sm_75 sm_80", **kernel), "d/__init__.py": python})
    assert faults(gpuwheel, wheel, "--strict", "--arch", "7.5 8.0") == [f"{severity} kernel-missing"]
    assert faults(gpuwheel, wheel, "--strict", "--arch", "8.0") == []


@pytest.mark.parametrize("mode", ["none", "speed", "size"])
def test_ptx_is_compared_where_the_driver_would_take_it(gpuwheel, tmp_path, mode):
    wheel = pack(tmp_path, {"m.so": guarded("sm_80 compute_75", f"--compress-mode={mode}")})
    assert "error kernel-missing" in faults(gpuwheel, wheel, "--strict", "--gpu", "H100")
    assert faults(gpuwheel, wheel, "--strict", "--gpu", "A100") == []


def test_a_huge_cubin_is_compared(gpuwheel, tmp_path):
    source = HOLLOW.replace("NAME", "hollow").replace("ELSE", "")
    small = binaries.fatbin("sm_75 sm_80", "--compress-mode=none", source=source).read_bytes()
    # nvcc would need minutes for such a cubin, so the first is padded: its size and the fatbin's grow.
    padding, huge = 97 << 20, bytearray(small)
    end = 16 + int.from_bytes(small[20:24], "little") + int.from_bytes(small[24:32], "little")
    for at in (8, 24):
        huge[at : at + 8] = (int.from_bytes(small[at : at + 8], "little") + padding).to_bytes(8, "little")
    (tmp_path / "huge.fatbin").write_bytes(huge[:end] + bytes(padding) + huge[end:])
    (tmp_path / "d.s").write_text('.section .nv_fatbin,"a"\n.incbin "huge.fatbin"\n')
    subprocess.run(["gcc", "-shared", "-Wl,-z,noexecstack", "d.s", "-o", "m.so"], cwd=tmp_path, check=True)
    library = tmp_path / "m.so"
    assert faults(gpuwheel, library, "--strict", "--arch", "7.5") == ["error kernel-missing"]


def test_a_source_file_that_was_built_for_other_gpus(gpuwheel, tmp_path):
    fatbins = [binaries.fatbin("sm_80 sm_90"), binaries.fatbin("sm_90")]
    for host, severity in {"": "error", ASKS: "warning"}.items():
        wheel = pack(tmp_path, {"m.so": binaries.elf(source=host, holds=fatbins)})
        assert faults(gpuwheel, wheel, "--strict", "--arch", "8.0") == [f"{severity} arch-missing"]


def test_hip_code_that_is_not_in_the_wheel(gpuwheel, tmp_path):
    marker = '[[gnu::section(".rocm_kpack_ref")]] char marker = 1;'
    wheel = pack(tmp_path, {"m.so": binaries.elf(source=marker)}, version="1.0+rocm7.2")
    assert faults(gpuwheel, wheel, "--strict", "--arch", "gfx1100") == ["error check-not-run"]
    module = binaries.elf(source=marker, holds=[binaries.hip_bundle("gfx1030")], section=".hip_fatbin")
    wheel = pack(tmp_path, {"m.so": module}, version="1.0+rocm7.2")
    assert faults(gpuwheel, wheel, "--strict", "--arch", "gfx1100") == ["error arch-missing"]


def runtime_user(major):
    return binaries.elf(holds=[binaries.fatbin("sm_80")], links=[binaries.elf(f"libcudart.so.{major}")])


@pytest.mark.parametrize("version", ["1.0+cu130", "1.0"])
def test_mixed_runtimes(gpuwheel, tmp_path, version):
    mixed = pack(tmp_path, {"a.so": runtime_user(13), "b.so": runtime_user(12)}, version=version)
    assert faults(gpuwheel, mixed, "--strict") == ["error label-mismatch"]
    twins = pack(tmp_path, {"cuda130.so": runtime_user(13), "cuda128.so": runtime_user(12)}, version=version)
    assert faults(gpuwheel, twins, "--strict") == []


def test_a_tag_that_is_wrong_for_one_binary(gpuwheel, tmp_path):
    recent = binaries.elf(source="#include <sys/random.h>\nlong f(void* p) { return getrandom(p, 1, 0); }")
    for tag, files, fault in (
        (LINUX, {"a.so": binaries.elf(), "b.pyd": binaries.pe()}, "wheel-wrong-platform"),
        ("py3-none-any", {"liba.so": binaries.elf()}, "wheel-wrong-platform"),
        (
            "cp39-abi3-linux_x86_64",
            {"m.cpython-312-x86_64-linux-gnu.so": binaries.elf()},
            "wheel-wrong-platform",
        ),
        ("py3-none-manylinux2014_x86_64", {"a.so": binaries.elf(), "b.so": recent}, "glibc-too-old"),
    ):
        wheel = pack(tmp_path, files, tag=tag)
        assert faults(gpuwheel, wheel) == [f"warning {fault}"]
        assert faults(gpuwheel, wheel, "--strict") == [f"error {fault}"]


@pytest.mark.parametrize(
    ("name", "python", "expected"),
    [
        ("_C.abi3.so", b"", ["error module-name-mismatch"]),
        ("_C.abi3.so", b"torch.ops.load_library(path)", []),
        ("other.abi3.so", b"", []),
        ("libhelper.so", b"", []),
    ],
)
def test_a_module_under_another_name(gpuwheel, tmp_path, name, python, expected):
    module = binaries.elf(source='extern "C" void* PyInit_other() { return 0; }')
    assert (
        faults(gpuwheel, pack(tmp_path, {f"d/{name}": module, "d/__init__.py": python}), "--strict")
        == expected
    )
