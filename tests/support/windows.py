"""Lays out a Windows machine in a folder, and runs gpuwheel.exe in a plain shell of it."""

import json
import shutil

from support import layouts, windows_parts
from support.program import Program, windows_path
from support.projects import write

STUDIO_VERSIONS = {"2019": "16.11.50", "2022": "17.14.36", "2026": "18.9.1"}
SDK = "10.0.26100.0"
C_HEADERS = (
    "assert crtdefs ctype errno float basetsd inttypes io limits math stdarg stddef stdint stdio stdlib "
)
C_HEADERS += "string time wchar sys/stat sys/types"
CXX_HEADERS = "cmath cstdarg cstdlib new utility"


def _stl_check(toolset):
    minor = int(toolset.split(".")[1])
    major, least = (13, 2) if minor >= 51 else (12, 4) if minor >= 41 else (11, 6)
    return (
        "#include <corecrt.h>\n"
        "#if defined(__CUDACC_VER_MAJOR__) && !defined(_ALLOW_COMPILER_AND_STL_VERSION_MISMATCH)\n"
        f"#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ < {major * 100 + least}\n"
        f"#error STL1002: Unexpected compiler version, expected CUDA {major}.{least} or newer.\n"
        "#endif\n#endif\n"
        "#if 0\n#error STL1000: Unexpected compiler version, expected Clang 19.0.0 or newer.\n#endif\n"
    )


def _tool():
    return (windows_parts.stand_ins() / "tool.exe").read_bytes()


class WindowsMachine:
    def __init__(self, root, user="dev"):
        self.programs = root / "Program Files"
        self.programs_x86 = root / "Program Files (x86)"
        self.user = root / "Users" / user
        self.studios = []
        self.project = self.user / "project"
        temporary = self.user / "AppData/Local/Temp"
        for folder in (self.project, temporary, self.programs, self.programs_x86):
            folder.mkdir(parents=True)
        shell = write(root, {"shell.exe": _tool()}) / "shell.exe"
        self.gpuwheel = Program("windows", self.project, self.user / "AppData/Local/gpuwheel", shell=shell)
        self.gpuwheel.variables.update(CUDA_HOME=None, CC=None, CXX=None)
        self.set(
            ProgramFiles=self.programs,
            ProgramW6432=self.programs,
            ProgramFilesX86=self.programs_x86,
            USERPROFILE=self.user,
            TEMP=temporary,
            TMP=temporary,
            GPUWHEEL_UV=windows_parts.stand_ins() / "uv.exe",
            GPUWHEEL_INSTALL_TOOLKITS="0",
            UV_OFFLINE="1",
            KMP_AFFINITY="disabled",  # torch's OpenMP would ask for what Wine lacks
        )

    def set(self, **variables):
        self.gpuwheel.variables.update({f"SHELL_{name}": value for name, value in variables.items()})

    def set_path(self, *folders):
        self.set(PATH=";".join([*map(windows_path, folders), r"C:\windows\system32"]))

    def add_studio(self, year, *toolsets, edition="BuildTools", root=None):
        """Each lies where vswhere says, and `root` puts it where only vswhere knows."""
        programs = self.programs_x86 if edition == "BuildTools" else self.programs
        root = root or programs / "Microsoft Visual Studio" / ("18" if year == "2026" else year) / edition
        write(
            root / "VC/Auxiliary/Build",
            {
                "vcvarsall.bat": (windows_parts.SOURCES / "vcvarsall.bat").read_bytes(),
                "vcvars64.bat": '@call "%~dp0vcvarsall.bat" x64 %*\r\n',
                "Microsoft.VCToolsVersion.default.txt": f"{max(toolsets, default='')}\r\n",
                "default-sdk.txt": f"{SDK}\r\n",
            },
        )
        for toolset in toolsets:
            self._add_toolset(root / "VC/Tools/MSVC" / toolset)
        self.studios.append(
            {
                "installationPath": windows_path(root),
                "installationVersion": STUDIO_VERSIONS[year],
                "productId": f"Microsoft.VisualStudio.Product.{edition}",
                "displayName": f"Visual Studio {edition} {year}",
            }
        )
        self._write_vswhere()
        return root

    def _add_toolset(self, folder):
        programs = ("Hostx64/x64/cl", "Hostx64/x64/link", "Hostx64/x64/lib", "Hostx86/x86/cl")
        write(folder, {f"bin/{name}.exe": _tool() for name in programs})
        write(folder / "include", dict.fromkeys(CXX_HEADERS.split(), "#include <yvals_core.h>\n"))
        write(folder, {"include/yvals_core.h": _stl_check(folder.name)})
        unused = ("OLDNAMES.lib", "LIBCMT.lib", "uuid.lib")
        write(folder / "lib/x64", dict.fromkeys(unused, windows_parts.unused_library()))
        for library in windows_parts.stand_ins().glob("*.lib"):
            shutil.copy(library, folder / "lib/x64")

    def _write_vswhere(self):
        editions = [studio for studio in self.studios if not studio["productId"].endswith("BuildTools")]
        answers = {
            f"vswhere.exe.{products}{previews}.json": json.dumps(found, ensure_ascii=False)
            for products, found in (("every", self.studios), ("editions", editions))
            for previews in ("", "-prerelease")
        }
        write(self.programs_x86 / "Microsoft Visual Studio/Installer", {"vswhere.exe": _tool(), **answers})

    def add_portable_msvc(self, root, toolset):
        """A toolset and an SDK in Microsoft's layout, which no vswhere and no vcvarsall.bat knows."""
        self._add_toolset(root / "VC/Tools/MSVC" / toolset)
        self.add_sdk(root=root)
        return root

    def add_sdk(self, version=SDK, root=None):
        kits = (root or self.programs_x86) / "Windows Kits/10"
        include = kits / "Include" / version
        write(include / "ucrt", {f"{name}.h": "#include <corecrt.h>\n" for name in C_HEADERS.split()})
        write(include, {"ucrt/corecrt.h": (windows_parts.SOURCES / "corecrt.h.in").read_bytes()})
        write(include, {"um/Windows.h": ""})
        for name, mingw in (("ucrt/x64/ucrt.lib", "libucrtbase.a"), ("um/x64/kernel32.Lib", "libkernel32.a")):
            write(kits / "Lib" / version, {name: (windows_parts.MINGW_LIBRARIES / mingw).read_bytes()})
        return include

    def _cuda_root(self, release):
        return self.programs / "NVIDIA GPU Computing Toolkit/CUDA" / f"v{release}"

    def add_cuda(self, version, **limits):
        """One that only tells its version."""
        nvcc = {"bin/nvcc.exe": _tool(), "bin/nvcc.exe.--version.txt": layouts.nvcc_banner(version)}
        return write(self._cuda_root(version.rpartition(".")[0]), nvcc | layouts.cuda_headers(**limits))

    def add_real_cuda(self):
        root = self._cuda_root("13.0")
        root.parent.mkdir(parents=True, exist_ok=True)
        root.symlink_to(windows_parts.cuda_toolkit())
        return root

    def add_hip_sdk(self, version):
        root = self.programs / "AMD/ROCm" / version
        self.set(HIP_PATH=windows_path(root) + "\\")
        return write(root, {"bin/hipcc.bat": "", "bin/clang++.exe": "", **layouts.rocm(version)})

    def add_pip_rocm(self, version):
        """In another environment than the active one, so that only `rocm-sdk path` leads to it."""
        packages = self.user / "rocm/Lib/site-packages"
        files = layouts.rocm(version, (*layouts.HIP_SDK_PACKAGES, "amd_comgr", "miopen"))
        programs = ("bin/hipcc.exe", "lib/llvm/bin/clang++.exe", "lib/llvm/bin/clang-cl.exe")
        files |= dict.fromkeys((*programs, "lib/llvm/amdgcn/bitcode/oclc_isa_version_1100.bc"), "")
        root = write(packages / "_rocm_sdk_devel", files)
        scripts = {"rocm-sdk.exe": _tool(), "rocm-sdk.exe.path.txt": windows_path(root) + "\r\n"}
        self.set_path(write(self.user / "rocm/Scripts", scripts))
        return root

    def open_prompt(self, studio, toolset, arch):
        """The variables of a developer prompt."""
        tools = studio / "VC/Tools/MSVC" / toolset
        self.set_path(tools / f"bin/Host{arch}/{arch}")
        self.set(
            VSINSTALLDIR=windows_path(studio) + "\\",
            VCToolsInstallDir=windows_path(tools) + "\\",
            VCToolsVersion=toolset,
            VSCMD_ARG_TGT_ARCH=arch,
            VSCMD_ARG_HOST_ARCH=arch,
            INCLUDE=windows_path(tools / "include"),
            LIB=windows_path(tools / "lib" / arch),
        )

    def activated(self, *options):
        """The variables that a command gets from `gpuwheel run`, with their names in capitals."""
        listing = self.user / "variables.txt"
        write(self.project, {"variables.bat": '@cmd /u /c set > "%USERPROFILE%\\variables.txt"\r\n'})
        self.gpuwheel("run", *options, "--", r".\variables.bat")
        pairs = (line.split("=", 1) for line in listing.read_text("utf-16-le").splitlines())
        return {name.upper(): value for name, value in pairs}
