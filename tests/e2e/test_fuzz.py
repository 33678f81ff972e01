import re

import pytest
from support import fuzzing


@pytest.mark.parametrize("target", fuzzing.TARGETS)
def test_a_short_seeded_run_finds_nothing(target, tmp_path):
    status = fuzzing.start(target, tmp_path, "-seed=1", "-runs=1500").wait()
    log = (tmp_path / "log").read_text()
    assert status == 0, log[-4000:]
    # Seeds that the reader refused at once would leave the run blind.
    assert int(re.search(r"INITED cov: (\d+)", log)[1]) > 100
