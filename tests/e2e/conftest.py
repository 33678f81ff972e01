import pytest
from support.program import Program


def _program(system, tmp_path):
    return Program(system, folder=tmp_path, home=tmp_path / "gpuwheel-home")


@pytest.fixture
def gpuwheel(tmp_path):
    return _program("linux", tmp_path)


@pytest.fixture
def gpuwheel_exe(tmp_path):
    return _program("windows", tmp_path)


@pytest.fixture(params=["linux", "wine"])
def either_gpuwheel(request, tmp_path):
    return _program("windows" if request.param == "wine" else "linux", tmp_path)
