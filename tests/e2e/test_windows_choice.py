"""gpuwheel.exe on machines that are each laid out in their own way."""

import pytest
from support import layouts
from support.program import windows_path
from support.projects import write
from support.windows import SDK, WindowsMachine

V14_39, V14_44, V14_51 = "14.39.33519", "14.44.35207", "14.51.36231"


@pytest.fixture
def machine(tmp_path):
    machine = WindowsMachine(tmp_path)
    machine.add_sdk()
    return machine


def doctor(machine, *options, status=0):
    return machine.gpuwheel("doctor", "--json", *options, status=status).json


def finding(report, name, severity="error"):
    (found,) = (each for each in report["findings"] if (each["id"], each["severity"]) == (name, severity))
    return found


def chosen(report, part):
    return report["cells"][0][part]["version"]


def test_wine_visual_studio_2026_alone_is_refused_for_cu128_with_the_fix(machine):
    studio = machine.add_studio("2026", V14_51, edition="Community")
    machine.add_cuda("12.8.93")
    hint = finding(doctor(machine, "--backend", "cu128", status=1), "host-compiler-too-new")["hint"]
    assert f'setup.exe" modify --installPath "{windows_path(studio)}"' in hint
    assert "--add Microsoft.VisualStudio.Component.VC.14.44.17.14.x86.x64" in hint
    assert "administrator" in hint


def test_wine_the_override_is_an_opt_in(machine):
    machine.add_studio("2026", V14_51)
    machine.add_cuda("12.8.93")
    write(machine.project, {"gpuwheel.toml": "[build]\nallow-unsupported-compiler = true\n"})
    variables = machine.activated("--backend", "cu128")
    assert "-allow-unsupported-compiler" in variables["NVCC_APPEND_FLAGS"]
    assert "/D_ALLOW_COMPILER_AND_STL_VERSION_MISMATCH" in variables["CL"]


def test_wine_14_44_beside_it_is_chosen_and_activated_once(machine):
    studio = machine.add_studio("2026", V14_51, V14_44)
    cuda = machine.add_cuda("12.8.93")
    variables = machine.activated("--backend", "cu128")
    assert variables["VCTOOLSVERSION"] == V14_44
    assert variables["CUDA_HOME"] == windows_path(cuda)
    assert (variables["DISTUTILS_USE_SDK"], variables["VSLANG"]) == ("1", "1033")
    assert variables["CL"] == "/D_DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR"
    again = machine.activated("--backend", "cu128")
    of_one_run = ("GPUWHEEL_", "_MSPDBSRV_")
    assert all(again[name] == value for name, value in variables.items() if not name.startswith(of_one_run))
    calls = (studio / "VC/Auxiliary/Build/calls.txt").read_text().splitlines()
    assert calls == [f"x64 {SDK} -vcvars_ver={V14_44}"]


def test_wine_cuda_13_2_takes_14_51_and_the_conforming_preprocessor(machine):
    machine.add_studio("2026", V14_51, V14_44)
    machine.add_cuda("13.2.51", first_refused_msc=1960)
    variables = machine.activated("--backend", "cu132")
    assert variables["VCTOOLSVERSION"] == V14_51
    assert "/Zc:preprocessor" in variables["CL"]
    assert "-Xcompiler /Zc:preprocessor" in variables["NVCC_APPEND_FLAGS"]


def test_wine_cu118_needs_14_39(machine, tmp_path):
    machine.add_studio("2022", V14_44, edition="Community")
    machine.add_cuda("11.8.89", first_refused_msc=1940)
    refusal = finding(doctor(machine, "--backend", "cu118", status=1), "host-compiler-too-new")
    assert "Microsoft.VisualStudio.Component.VC.14.39.17.9.x86.x64" in refusal["hint"]
    machine.add_studio("2022", V14_39, root=tmp_path / "工具")
    assert chosen(doctor(machine, "--backend", "cu118"), "compiler") == V14_39


def test_wine_the_installed_headers_beat_the_table(machine):
    machine.add_studio("2022", V14_44)
    machine.add_cuda("12.1.105", first_refused_msc=1950)
    finding(doctor(machine, "--backend", "cu121", status=1), "msvc-stl-needs-newer-cuda")


def test_wine_three_toolkits_with_cuda_path_on_the_wrong_one(machine):
    machine.add_studio("2022", V14_44)
    machine.set(CUDA_PATH=machine.add_cuda("11.8.89", first_refused_msc=1940))
    machine.add_cuda("12.8.93")
    right = windows_path(machine.add_cuda("12.6.85"))
    report = doctor(machine, "--backend", "cu126")
    assert len(report["toolkits"]) == 3
    assert "CUDA_PATH" in finding(report, "cuda-torch-mismatch", "note")["message"]
    variables = machine.activated("--backend", "cu126")
    assert variables["CUDA_PATH"] == variables["CUDA_HOME"] == right
    assert variables["PATH"].startswith(right + "\\bin;")


def test_wine_an_x86_prompt_is_replaced(machine):
    studio = machine.add_studio("2022", V14_44, V14_39)
    machine.add_cuda("12.8.93")
    machine.open_prompt(studio, V14_39, "x86")
    report = doctor(machine, "--backend", "cu128")
    finding(report, "msvc-wrong-host-arch", "warning")
    finding(report, "distutils-use-sdk-unset", "warning")
    variables = machine.activated("--backend", "cu128")
    assert (variables["VSCMD_ARG_TGT_ARCH"], variables["VCTOOLSVERSION"]) == ("x64", V14_44)
    assert V14_39 not in variables["PATH"] + variables["INCLUDE"] + variables["LIB"]


def test_wine_a_toolset_variable_outside_any_prompt_does_no_harm(machine):
    machine.add_studio("2022", V14_44)
    machine.set(VCToolsVersion=V14_44)
    assert V14_44 in machine.activated("--backend", "cpu")["INCLUDE"]


def test_wine_a_script_that_fails_with_status_0_is_caught(machine):
    studio = machine.add_studio("2022", V14_44)
    (studio / "VC/Tools/MSVC" / V14_44 / "include/yvals_core.h").unlink()
    result = machine.gpuwheel("run", "--backend", "cpu", "--", "cl", status=1)
    assert "[ERROR:vcvars.bat]" in result.err
    assert "Repair" in result.err


def test_wine_what_is_not_installed_comes_with_its_command(tmp_path):
    machine = WindowsMachine(tmp_path)
    report = doctor(machine, "--backend", "cu128", status=1)
    assert "winget install --id Microsoft.VisualStudio" in finding(report, "msvc-not-found")["hint"]
    assert "gpuwheel toolkit install cu128" in finding(report, "cuda-not-found")["hint"]
    machine.add_studio("2022", V14_44)
    (machine.add_sdk() / "ucrt/corecrt.h").unlink()
    report = doctor(machine, "--backend", "cpu", status=1)
    assert "corecrt.h" in finding(report, "windows-sdk-missing")["message"]
    finding(report, "msvc-env-not-activated", "note")


def test_wine_msbuild_needs_cudas_files(machine):
    studio = machine.add_studio("2022", V14_44)
    machine.add_cuda("12.8.93")
    machine.set(CMAKE_GENERATOR="Visual Studio 17 2022")
    finding(doctor(machine, "--backend", "cu128", status=1), "cuda-vs-integration-missing")
    write(studio, {"MSBuild/Microsoft/VC/v170/BuildCustomizations/CUDA 12.8.props": ""})
    assert doctor(machine, "--backend", "cu128")["ok"]


def test_wine_a_deep_source_is_measured_against_the_limit(machine):
    machine.add_studio("2022", V14_44)
    write(machine.project, {"setup.py": "", "deep/" * 40 + "kernel.cu": ""})
    assert "kernel.cu" in finding(doctor(machine, "--backend", "cpu"), "path-too-long", "warning")["message"]


def test_wine_hip_sdk_6_2_for_pytorch_leads_to_the_pip_sdk(machine):
    machine.add_studio("2022", V14_44)
    machine.add_hip_sdk("6.2")
    write(machine.project, layouts.pytorch_source())
    fault = finding(doctor(machine, status=1), "rocm-package-missing")
    assert "requires amd_comgr and MIOpen, which HIP SDK 6.2" in fault["message"]
    assert '"rocm[libraries,devel]"' in fault["hint"]
    assert "CMAKE_PREFIX_PATH" not in machine.gpuwheel("doctor", status=1).out


def test_wine_a_toolset_that_refuses_the_hip_sdks_clang_is_refused(machine):
    machine.add_studio("2022", V14_44)
    write(machine.add_hip_sdk("5.7"), {"lib/clang/17/include/stddef.h": ""})
    fault = finding(doctor(machine, "--backend", "rocm5.7", status=1), "host-compiler-too-new")
    assert "needs Clang 19 or newer, and HIP SDK 5.7 has Clang 17" in fault["message"]


def test_wine_pytorchs_paths_are_measured_where_it_lies(machine):
    machine.add_studio("2022", V14_44)
    write(machine.project, {**layouts.pytorch_source(), f"{'d' * 100}/{'e' * 100}/kernel.cu": ""})
    assert (
        "move the checkout"
        in finding(doctor(machine, "--backend", "cpu"), "path-too-long", "warning")["hint"]
    )


def test_wine_an_inherited_compiler_is_replaced_with_a_note(machine):
    machine.add_studio("2022", V14_44)
    machine.set(CXX="g++", CC="cl.exe")
    said = machine.gpuwheel("run", "--backend", "cpu", "--", "cmd", "/c", "exit").err
    assert "passed over CXX=g++" in said and "CC=" not in said


def test_wine_the_pip_sdk_builds_pytorch(machine):
    machine.add_studio("2022", V14_44)
    machine.add_hip_sdk("7.2")
    root = machine.add_pip_rocm("7.14")
    write(machine.project, layouts.pytorch_source())
    assert chosen(doctor(machine), "toolkit") == "7.14"
    variables = machine.activated("--arch", "RX 7900 XTX")
    assert variables["ROCM_HOME"] == variables["HIP_PATH"] == windows_path(root)
    assert variables["CXX"] == windows_path(root / "lib/llvm/bin/clang-cl.exe")
    assert variables["HIP_DEVICE_LIB_PATH"] == windows_path(root / "lib/llvm/amdgcn/bitcode")
    assert (variables["PYTORCH_ROCM_ARCH"], variables["USE_ROCM"]) == ("gfx1100", "1")
    assert variables["VCTOOLSVERSION"] == V14_44


def test_wine_a_batch_file_gets_hostile_arguments_as_text(machine):
    machine.add_studio("2022", V14_44)
    write(machine.project, {"say it.cmd": "@echo %1\r\n@echo %2\r\n@echo %3\r\n@exit /b 7\r\n"})
    arguments = ["a & echo x> made.txt", "(a)|b^c", "!OS!"]
    result = machine.gpuwheel("run", "--backend", "cpu", "--", r".\say it.cmd", *arguments, status=7)
    assert result.out.splitlines() == [f'"{argument}"' for argument in arguments]
    assert not (machine.project / "made.txt").exists()


def test_wine_self_test_with_the_real_nvcc_in_a_chinese_user_folder(tmp_path):
    machine = WindowsMachine(tmp_path, user="张 伟")
    machine.add_sdk()
    machine.add_studio("2026", V14_51, V14_44)
    machine.add_real_cuda()
    report = doctor(machine, "--backend", "cu130", "--arch", "8.6", "--self-test")
    assert [step["ok"] for step in report["self_test"]] == [True] * 5
    assert report["self_test"][-1]["output"] == "the library holds sm_86"
    assert chosen(report, "compiler") == V14_44


def test_wine_a_portable_msvc_is_preferred_with_its_own_sdk_and_needs_no_script(machine, tmp_path):
    machine.open_prompt(machine.add_studio("2022", V14_44), V14_44, "x86")
    portable = machine.add_portable_msvc(tmp_path / "portable", V14_39)
    machine.set(GPUWHEEL_MSVC=f'"{windows_path(portable)}\\"')
    variables = machine.activated("--backend", "cpu")
    assert (variables["VCTOOLSVERSION"], variables["VSCMD_ARG_TGT_ARCH"]) == (V14_39, "x64")
    for name in ("INCLUDE", "LIB"):
        assert all(folder.startswith(windows_path(portable)) for folder in variables[name].split(";"))
    assert variables["PATH"].startswith(windows_path(portable / f"VC/Tools/MSVC/{V14_39}/bin/Hostx64/x64"))


@pytest.mark.parametrize(
    ("name", "words"), [("Users", "holds no MSVC toolset"), ("absent", "is not a folder")]
)
def test_wine_a_named_folder_without_a_toolset_is_an_error(machine, tmp_path, name, words):
    machine.add_studio("2022", V14_44)
    machine.set(GPUWHEEL_MSVC=tmp_path / name)
    assert words in finding(doctor(machine, "--backend", "cpu", status=1), "msvc-not-found")["message"]
    assert "GPUWHEEL_MSVC" in machine.gpuwheel("run", "--backend", "cpu", "--", "cl", status=1).err
