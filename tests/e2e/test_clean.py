from support.program import wait_until
from support.projects import write


def test_clean_frees_what_gpuwheel_made_and_nothing_else(either_gpuwheel):
    gpuwheel, home = either_gpuwheel, either_gpuwheel.home
    quick = {
        "w/3cd55a6/s/k.o": "a" * 1000,
        "logs/saxpy-5e06fe/cell.log": "b" * 200,
        "cache/v1/ab/ab.object": "c" * 30,
    }
    slow = {"envs/cp311-2.11.0-cu130/torch.so": "d" * 4000, "toolkits/cu130/bin/nvcc": "e" * 500}
    own = {"data/presets.toml": "", "notes.txt": "mine", "tools/mine/x": "mine", "logs/mine.log": "mine"}
    own.update(dict.fromkeys(("runs/20261231-120000/f", "tmp/backup-202612/f", "sources/git/mine/f"), "mine"))
    write(home, {**quick, **slow, **own})

    def left():
        return {name for name in (*quick, *slow, *own) if (home / name).exists()}

    report = gpuwheel("clean", "--json").json
    assert (report["freed_bytes"], report["kept_bytes"], left()) == (1230, 4500, {*slow, *own})
    assert "Freed 4.4 KiB." in gpuwheel("clean", "--all").out
    assert left() == set(own)


def test_clean_leaves_a_running_command_its_files(gpuwheel, tmp_path):
    write(gpuwheel.home, {"w/3cd55a6/s/k.o": ""})
    with gpuwheel.start("run", "--backend", "cpu", "--", "sh", "-c", "touch begun; read line") as run:
        wait_until((tmp_path / "begun").exists, run)
        assert "another gpuwheel is using it" in gpuwheel("clean", status=1).err
        assert (gpuwheel.home / "w/3cd55a6").exists()
        run.communicate(b"\n")
    gpuwheel("clean")
    assert not (gpuwheel.home / "w/3cd55a6").exists()
