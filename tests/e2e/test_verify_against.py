import pytest
from support import binaries
from support.packing import LINUX, WINDOWS, pack
from support.small_torch import lay_out, linux_module, linux_torch, windows_module, windows_torch


def problems(gpuwheel, wheel, target):
    findings = gpuwheel("verify", wheel, "--against", target, "--json", status=None).json["findings"]
    return {f"{one['severity']} {one['id']}": one["message"] for one in findings if one["severity"] != "note"}


@pytest.mark.parametrize(
    ("torch", "expected", "named"),
    [
        ({}, None, ""),
        ({"version": "2.12.0", "operator": "renamed"}, "error torch-abi-mismatch", "c10::empty(long)"),
        ({"abi": 0}, "error cxx11-abi-mismatch", "c10::fail(std::__cxx11::string const&)"),
        ({"cuda": None}, "error torch-cpu-only", "libc10_cuda.so"),
        ({"cuda": "12.8"}, "error cuda-torch-mismatch", "libcudart.so.13"),
        ({"version": "2.12.0"}, "error torch-abi-mismatch", "2.12.0"),
    ],
)
def test_each_reason_on_linux(gpuwheel, tmp_path, torch, expected, named):
    wheel = pack(tmp_path, {"d/m.so": linux_module()}, version="1.0+cu130torch2.11")
    found = problems(gpuwheel, wheel, lay_out(tmp_path / "site", linux_torch(**torch)))
    assert list(found) == ([expected] if expected else [])
    assert named in found.get(expected, "")


@pytest.mark.parametrize(
    ("torch", "expected", "named"),
    [
        ({}, None, ""),
        ({"operator": "renamed"}, "error torch-abi-mismatch", "c10::empty(c10::Shape const&, bool)"),
        ({"cuda": None}, "error torch-cpu-only", "c10_cuda.dll"),
    ],
)
def test_each_reason_on_windows(gpuwheel, tmp_path, torch, expected, named):
    wheel = pack(tmp_path, {"d/m.pyd": windows_module()}, tag=WINDOWS)
    found = problems(gpuwheel, wheel, pack(tmp_path, windows_torch(**torch), name="torch", tag=WINDOWS))
    assert list(found) == ([expected] if expected else [])
    assert named in found.get(expected, "")


def test_either_system_checks_the_environments_of_both(either_gpuwheel, tmp_path):
    cases = (
        (LINUX, "d/m.so", linux_module(), "lib/python3.12/site-packages", linux_torch),
        (WINDOWS, "d/m.pyd", windows_module(), "Lib/site-packages", windows_torch),
    )
    for tag, name, module, site, torch in cases:
        lay_out(tmp_path / tag / site, torch(operator="renamed"))
        found = problems(either_gpuwheel, pack(tmp_path, {name: module}, tag=tag), tmp_path / tag)
        assert list(found) == ["error torch-abi-mismatch"]


def test_a_pin_on_torch_counts_as_a_label(gpuwheel, tmp_path):
    wheel = pack(tmp_path, {"d/m.so": linux_module()}, metadata="Requires-Dist: torch (==2.10.0)\n")
    found = problems(gpuwheel, wheel, lay_out(tmp_path / "site", linux_torch()))
    assert "torch 2.10.0" in found["error torch-abi-mismatch"]


def test_only_the_stable_abi_serves_another_series(gpuwheel, tmp_path):
    site = lay_out(tmp_path / "site", linux_torch(version="2.12.0"))
    record = {"demo-1.0.dist-info/gpuwheel.json": b'{"torch": "2.11.0+cu130"}'}
    for wheel in (
        pack(tmp_path, {"d/m.so": linux_module(), **record}),
        pack(tmp_path, {"d/m.so": linux_module()}, version="1.0+torch2.11andhigher"),
    ):
        assert list(problems(gpuwheel, wheel, site)) == ["error torch-abi-mismatch"]
    shim = binaries.elf("libtorch_cpu.so", 'extern "C" int aoti_torch_one() { return 1; }')
    stable = binaries.elf(
        source='extern "C" int aoti_torch_one(); int f() { return aoti_torch_one(); }', links=[shim]
    )
    lay_out(site, {"torch/lib/libtorch_cpu.so": shim})
    assert problems(gpuwheel, pack(tmp_path, {"d/m.so": stable}, version="1.0+torch2.11"), site) == {}


def test_another_system_or_python(gpuwheel, tmp_path):
    wheel = pack(tmp_path, {"d/m.so": linux_module()})
    lay_out(tmp_path / "env/lib/python3.13/site-packages", linux_torch())
    for target in (lay_out(tmp_path / "site", windows_torch()), tmp_path / "env"):
        assert list(problems(gpuwheel, wheel, target)) == ["error wheel-wrong-platform"]


def test_another_processor(gpuwheel, tmp_path):
    module = bytearray(linux_module().read_bytes())
    module[18] = 183  # EM_AARCH64
    wheel = pack(tmp_path, {"m.so": bytes(module)}, tag="cp312-cp312-linux_aarch64")
    library = lay_out(tmp_path, {"m.so": bytes(module)}) / "m.so"
    site = lay_out(tmp_path / "site", linux_torch())
    for file in (wheel, library):
        assert "is for x86_64" in problems(gpuwheel, file, site)["error wheel-wrong-platform"]


@pytest.mark.parametrize(
    ("dll", "place", "code", "found"),
    [
        ("helper.dll", "d", b"", True),
        ("helper.dll", None, b"", False),
        ("helper.dll", "d/bin", b"", False),
        ("helper.dll", "d.libs", b"os.add_dll_directory(libs)", True),
        ("KERNEL32.dll", None, b"", True),
        ("api-ms-win-crt-heap-l1-1-0.dll", None, b"", True),
        ("nvcuda.dll", None, b"", True),
    ],
)
def test_where_python_looks_for_a_dll(gpuwheel, tmp_path, dll, place, code, found):
    helper = binaries.pe(dll, "EXPORT int one() { return 1; }")
    module = binaries.pe(source="IMPORT int one(); EXPORT int f() { return one(); }", links=[helper])
    files = {
        "d/m.pyd": module,
        "d/__init__.py": code,
        **({f"{place}/{dll.upper()}": helper} if place else {}),
    }
    result = problems(
        gpuwheel, pack(tmp_path, files, tag=WINDOWS), lay_out(tmp_path / "site", windows_torch())
    )
    assert list(result) == ([] if found else ["error dll-not-found"])


@pytest.mark.parametrize(
    ("run_path", "bundled", "requires", "expected"),
    [
        ("$ORIGIN/../d.libs", True, "", []),
        ("$ORIGIN", True, "", ["warning dll-not-found"]),
        ("$ORIGIN", False, "", ["error dll-not-found"]),
        ("$ORIGIN", False, "Requires-Dist: nvidia-cufft-cu12\n", ["warning dll-not-found"]),
    ],
)
def test_where_linux_looks_for_a_library(gpuwheel, tmp_path, run_path, bundled, requires, expected):
    helper = binaries.elf("libcufft.so.11", "int one() { return 1; }")
    module = binaries.elf(
        source="int one(); int f() { return one(); }", links=[helper], options=[f"-Wl,-rpath,{run_path}"]
    )
    wheel = pack(
        tmp_path,
        {"d/m.so": module, **({"d.libs/libcufft.so.11": helper} if bundled else {})},
        metadata=requires,
    )
    assert list(problems(gpuwheel, wheel, lay_out(tmp_path / "site", linux_torch()))) == expected


def test_a_source_file_left_out_of_the_link(gpuwheel, tmp_path):
    source = 'void launch(float*); extern "C" void PyErr_Clear(); void f() { launch(0); PyErr_Clear(); }'
    wheel = pack(tmp_path, {"m.so": binaries.elf(source=source)})
    found = problems(gpuwheel, wheel, lay_out(tmp_path / "site", linux_torch()))
    assert found["error unresolved-symbol-at-link"].endswith(":\n    launch(float*)")


def test_an_environment_with_an_old_libstdcxx(gpuwheel, tmp_path):
    lay_out(tmp_path / "env/lib/python3.12/site-packages", linux_torch())
    old = binaries.elf(
        "libstdc++.so.6", "int f() { return 0; }", options=["-nostdlib", "-Wl,--default-symver"]
    )
    lay_out(tmp_path / "env/lib", {"libstdc++.so.6": old})
    wheel = pack(tmp_path, {"m.so": linux_module()})
    assert list(problems(gpuwheel, wheel, tmp_path / "env")) == ["error libstdcxx-too-old"]


def test_imports_by_ordinal(gpuwheel, tmp_path):
    def helper(ordinal):
        options = [f"/export:one,@{ordinal},NONAME", "/export:two,@9"]
        return binaries.pe(
            "helper.dll", 'extern "C" { int one() { return 1; } int two() { return 2; } }', options=options
        )

    module = binaries.pe(
        source='extern "C" IMPORT int one(); EXPORT int f() { return one(); }', links=[helper(7)]
    )
    site = lay_out(tmp_path / "site", windows_torch())
    assert (
        problems(gpuwheel, pack(tmp_path, {"m.pyd": module, "helper.dll": helper(7)}, tag=WINDOWS), site)
        == {}
    )
    for other in (5, 8):
        found = problems(
            gpuwheel, pack(tmp_path, {"m.pyd": module, "helper.dll": helper(other)}, tag=WINDOWS), site
        )
        assert "ordinal 7 of helper.dll" in found["error unresolved-symbol-at-link"]


@pytest.mark.parametrize(
    ("exported", "expected"),
    [("one", []), ("two", ["warning unresolved-symbol-at-link"]), (None, ["warning dll-not-found"])],
)
def test_a_dll_that_loads_at_its_first_call(gpuwheel, tmp_path, exported, expected):
    def helper(function):
        return binaries.pe("helper.dll", f"EXPORT int {function}() {{ return 1; }}")

    source = 'extern "C" void __delayLoadHelper2() {} IMPORT int one(); EXPORT int f() { return one(); }'
    files = {"m.pyd": binaries.pe(source=source, links=[helper("one")], options=["/delayload:helper.dll"])}
    wheel = pack(tmp_path, files | ({"helper.dll": helper(exported)} if exported else {}), tag=WINDOWS)
    assert list(problems(gpuwheel, wheel, lay_out(tmp_path / "site", windows_torch()))) == expected


@pytest.mark.parametrize(("major", "expected"), [(13, []), (12, ["error dll-not-found"])])
def test_torch_brings_the_jit_linker_of_its_cuda(gpuwheel, tmp_path, major, expected):
    wheel = pack(tmp_path, {"m.so": binaries.elf(links=[binaries.elf(f"libnvJitLink.so.{major}")])})
    assert list(problems(gpuwheel, wheel, lay_out(tmp_path / "site", linux_torch()))) == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [(b"os.add_dll_directory(libs)", ["error dll-not-found"]), (b"ctypes.CDLL(path)", [])],
)
def test_a_renamed_copy_counts_only_if_the_package_loads_it(gpuwheel, tmp_path, code, expected):
    helper = binaries.elf("libhelper.so.1")
    module = binaries.elf(links=[helper], options=["-Wl,-rpath,$ORIGIN"])
    wheel = pack(tmp_path, {"d/m.so": module, "d/libhelper.e8e8.so.1": helper, "d/__init__.py": code})
    assert list(problems(gpuwheel, wheel, lay_out(tmp_path / "site", linux_torch()))) == expected


def test_a_twin_that_does_not_load(gpuwheel, tmp_path):
    site = lay_out(tmp_path / "site", linux_torch())
    for_another_runtime = binaries.elf(links=[binaries.elf("libcudart.so.11")])
    wheel = pack(tmp_path, {"cuda130.so": linux_module(), "cuda118.so": for_another_runtime})
    assert problems(gpuwheel, wheel, site) == {}
    broken = binaries.elf(source="void launch(); void f() { launch(); }")
    wheel = pack(tmp_path, {"attn_sm80.so": linux_module(), "attn_sm89.so": broken})
    assert "attn_sm89.so" in problems(gpuwheel, wheel, site)["warning unresolved-symbol-at-link"]


def test_imports_that_could_not_be_looked_up_are_said_so(gpuwheel, tmp_path):
    wheel = pack(tmp_path, {"m.so": linux_module()})
    out = gpuwheel("verify", wheel, "--against", lay_out(tmp_path / "site", linux_torch())).out
    assert "the imports from `libcudart.so.13` were not checked" in out


def test_a_library_outside_a_wheel(gpuwheel, tmp_path):
    cases = {
        "same": (linux_torch(), []),
        "newer": (linux_torch(operator="renamed"), ["error torch-abi-mismatch"]),
        "other": (windows_torch(), ["error wheel-wrong-platform"]),
    }
    for name, (torch, expected) in cases.items():
        assert list(problems(gpuwheel, linux_module(), lay_out(tmp_path / name, torch))) == expected
