"""ROCm on Windows, with the real cpp_extension of torch told that it is a ROCm build."""

import json

from support import windows_parts
from support.projects import write
from support.windows import WindowsMachine

# It stops where torch would write build.ninja, and tells whether each include folder exists.
SETUP = """
    import json, os, setuptools, torch

    torch.version.hip = "7.14"
    os.environ["ROCM_HOME"] = os.getcwd()
    from torch.utils import cpp_extension

    def report(cflags, **_):
        folders = [flag[2:] for flag in cflags if flag.startswith("-I")]
        headers = {name for folder in folders if os.path.isdir(folder) for name in os.listdir(folder)}
        print(json.dumps({"folders": folders, "headers": list(headers), "home": os.environ["GPUWHEEL_HOME"]}))
        raise SystemExit

    cpp_extension._write_ninja_file_and_compile_objects = report
    cpp_extension.BuildExtension._check_abi = lambda _: ("cl", None)
    setuptools.setup(
        name="k",
        ext_modules=[cpp_extension.CppExtension("k", ["k.cpp"], include_dirs=["third party"])],
        cmdclass={"build_ext": cpp_extension.BuildExtension},
    )
"""


def test_wine_no_include_folder_is_lost_to_a_space_in_the_users_name(tmp_path):
    machine = WindowsMachine(tmp_path, user="Jo Doe")
    machine.add_sdk()
    machine.add_studio("2022", "14.44.35207")
    environment = machine.user / "my env"
    environment.symlink_to(windows_parts.python_with_torch())
    machine.set_path(environment / "Scripts")
    write(machine.project, {"setup.py": SETUP, "k.cpp": "", "third party/own.h": ""})
    command = (environment / "python.exe", "-B", "setup.py", "-q", "build_ext")
    seen = json.loads(machine.gpuwheel("run", "--backend", "cpu", "--", *command).out.splitlines()[-1])
    assert {"own.h", "Python.h", "ATen"} <= set(seen["headers"])
    assert " " not in "".join([*seen["folders"], seen["home"]])
