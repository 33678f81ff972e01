"""Packs wheels with Python's own zipfile, so that gpuwheel is never the only witness."""

import base64
import csv
import hashlib
import io
import zipfile

LINUX = "cp312-cp312-linux_x86_64"
WINDOWS = "cp312-cp312-win_amd64"


def digest(data):
    return "sha256=" + base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


def pack(folder, files, *, name="demo", version="1.0", tag=LINUX, metadata="", unrecorded=None):
    """`files` maps members to bytes or paths. `unrecorded` ones are laid over them behind RECORD's back."""
    info = f"{name}-{version}.dist-info"
    members = {path: data if isinstance(data, bytes) else data.read_bytes() for path, data in files.items()}
    members[f"{info}/METADATA"] = (
        f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{metadata}".encode()
    )
    members[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    record = io.StringIO()
    rows = [(path, digest(data), len(data)) for path, data in members.items()]
    csv.writer(record).writerows([*rows, (f"{info}/RECORD", "", "")])
    members |= {f"{info}/RECORD": record.getvalue().encode(), **(unrecorded or {})}
    folder.mkdir(parents=True, exist_ok=True)
    wheel = folder / f"{name}-{version}-{tag}.whl"
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for path, data in members.items():
            if data is not None:
                archive.writestr(path, data)
    return wheel


def assert_record_is_true(wheel):
    with zipfile.ZipFile(wheel) as archive:
        (record,) = (name for name in archive.namelist() if name.endswith(".dist-info/RECORD"))
        rows = {row[0]: row[1:] for row in csv.reader(io.StringIO(archive.read(record).decode()))}
        assert sorted(rows) == sorted(archive.namelist())
        for name in rows.keys() - {record}:
            data = archive.read(name)
            assert rows[name] == [digest(data), str(len(data))], name
