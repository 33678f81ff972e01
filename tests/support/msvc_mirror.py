"""Microsoft's downloads in small: its two manifests, and real .vsix, .msi and .cab files of stand-ins."""

import hashlib
import io
import json
import struct
import subprocess
import tempfile
import zipfile
from functools import cache
from pathlib import Path
from urllib.parse import quote

from support.projects import write
from support.web import Answer
from support.windows import SDK, WindowsMachine
from tools.dev import install

LICENSE = "https://licence.invalid/fwlink/?LinkId=1"
# gpuwheel must ask the mirror for these paths, and never this host.
HOST = "https://download.invalid/"
# By the channel's path: the version in each toolset's ids, and that of its folder.
TOOLSETS = {
    "vs/17/release/channel": {"14.39.17.9": "14.39.33519", "14.44.17.14": "14.44.35207"},
    "vs/18/stable/channel": {"14.50.18.0": "14.50.35717", "14.51": "14.51.36231"},
}
UCRT = "Universal CRT Headers Libraries and Sources"
TOOLS = "Windows SDK for Windows Store Apps Tools"
COLUMNS = {
    "Directory": ("Directory Directory_Parent DefaultDir", "s72 S72 l255"),
    "Component": ("Component ComponentId Directory_", "s72 S38 s72"),
    "File": ("File Component_ FileName FileSize Sequence", "s72 s72 l255 i4 i4"),
    "Media": ("DiskId LastSequence Cabinet", "i2 i4 S255"),
}


def vsix(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name in ("[Content_Types].xml", "manifest.json"):
            archive.writestr(name, "")
        for name, data in files.items():
            archive.writestr("Contents/" + quote(name, safe="/%"), data)
    return content.getvalue()


def _made_by(argv, files):
    install.debian("gcab", "msitools")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(argv, cwd=write(folder, files), check=True)
        return Path(folder, "made").read_bytes()


@cache
def cabinet(*members):
    """A member that equals an earlier one points to that one's bytes, as WiX's cabinets have it."""
    files = dict(members)
    data = bytearray(_made_by(["gcab", "--create", "--zip", "made", *files], files))
    offsets, (position,) = {}, struct.unpack_from("<I", data, 16)
    for content in files.values():
        data[position + 4 : position + 8] = offsets.setdefault(content, data[position + 4 : position + 8])
        position = data.index(0, position + 16) + 1
    return bytes(data)


@cache
def _database(*tables):
    return _made_by(
        ["msibuild", "made", *(word for name, _ in tables for word in ("-i", name))], dict(tables)
    )


def installer(files):
    """An .msi, and its cabinets by their names: one for each folder of `files`, below Windows Kits/10."""
    folders = {"": "Kits10"}
    rows = {"Component": [], "File": [], "Media": [(1, 0, "")]}
    rows["Directory"] = [
        ("TARGETDIR", "", "SourceDir"),
        ("ProgramFilesFolder", "TARGETDIR", "."),
        ("Kits", "ProgramFilesFolder", "ykifrtbp|Windows Kits:source|Elsewhere"),
        ("Kits10", "Kits", "10"),
    ]

    def folder_key(path):
        if path not in folders:
            above, _, name = path.rpartition("/")
            parent = folder_key(above)
            folders[path] = f"dir{len(folders)}"
            rows["Directory"].append((folders[path], parent, name if len(name) <= 8 else f"short|{name}"))
        return folders[path]

    by_folder, cabinets = {}, {}
    for path, data in files.items():
        folder, _, name = path.rpartition("/")
        by_folder.setdefault(folder, {})[name] = data
    for folder, contents in by_folder.items():
        members = []
        for name, data in contents.items():
            number = len(rows["File"]) + 1
            rows["Component"].append((f"cmp{number}", "", folder_key(folder)))
            rows["File"].append((f"fil{number}", f"cmp{number}", f"s{number}.x|{name}", len(data), number))
            members.append((f"fil{number}", data))
        name = cabinet_name(folder)
        cabinets[name] = cabinet(*members)
        rows["Media"].append((len(rows["Media"]) + 1, len(rows["File"]), name))

    def table(name):
        columns, kinds = (line.split() for line in COLUMNS[name])
        lines = [columns, kinds, [name, columns[0]], *rows[name]]
        return f"{name}.idt", "".join("\t".join(map(str, line)) + "\r\n" for line in lines).encode()

    return _database(*(table(name) for name in COLUMNS if rows[name])), cabinets


def cabinet_name(folder):
    return hashlib.sha256(folder.encode()).hexdigest()[:32] + ".cab"


def _files_in(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@cache
def _stand_ins():
    """The files of each toolset, and of the SDK, as the other tests install them."""
    with tempfile.TemporaryDirectory() as folder:
        machine = WindowsMachine(Path(folder))
        versions = [version for toolsets in TOOLSETS.values() for version in toolsets.values()]
        tools = machine.add_studio("2022", *versions) / "VC/Tools/MSVC"
        return {version: _files_in(tools / version) for version in versions}, _files_in(
            machine.add_sdk().parents[1]
        )


@cache
def _toolset_packages(version):
    files = _stand_ins()[0][version]
    programs, libraries = "bin/Hostx64/x64", "lib/x64"

    def part(prefix, *more):
        found = {name: data for name, data in files.items() if name.startswith(prefix)}
        return {
            f"VC/Tools/MSVC/{version}/{name}": data
            for name, data in (dict.fromkeys(more, b"") | found).items()
        }

    debug = f"VC/Redist/MSVC/{version}/debug_nonredist/x64/Microsoft.VC143.DebugCRT/vcruntime140d.dll"
    contents = {
        ("Tools.HostX64.TargetX64.base", None): part(programs, f"{programs}/vctip.exe"),
        ("Tools.HostX64.TargetX64.Res.base", "de-DE"): part("-", f"{programs}/1031/clui.dll"),
        ("Tools.HostX64.TargetX64.Res.base", "en-US"): part("-", f"{programs}/1033/clui.dll"),
        ("Tools.HostX86.TargetX86.base", None): part("bin/Hostx86"),
        ("Premium.Tools.HostX64.TargetX64.base", None): part("-", f"{programs}/pgomgr.exe"),
        ("CRT.Headers.base", None): part("include", "include/c++ notes.h") | {"Common7/IDE/other.txt": b""},
        ("CRT.x64.Desktop.base", None): part(libraries),
        ("CRT.x64.Store.base", None): part("-", "lib/x64/msvcrtd.lib", "lib/x64/store/msvcrt.lib"),
        ("CRT.Redist.X64.base", None): {debug: b"debug"},
    }
    return {key: vsix(members) for key, members in contents.items()}


def sdk_installers():
    files = _stand_ins()[1]

    def part(pattern):
        return {name: data for name, data in files.items() if pattern in name}

    tools = {
        f"bin/{SDK}/{cpu}/{name}.exe": name.encode() for cpu in ("arm64", "x64") for name in ("rc", "mt")
    }
    return {
        UCRT: part("/ucrt/") | {f"Lib/{SDK}/ucrt/{cpu}/ucrtd.lib": b"debug" for cpu in ("arm64", "x64")},
        "Windows SDK Desktop Headers x86": {f"Include/{SDK}/shared/winapifamily.h": b"family"},
        "Windows SDK Desktop Headers x64": {},
        "Windows SDK Desktop Libs x64": {},
        "Windows SDK for Windows Store Apps Headers": part(f"Include/{SDK}/um/"),
        "Windows SDK for Windows Store Apps Libs": part(f"Lib/{SDK}/um/"),
        TOOLS: tools,
    }


class MsvcMirror:
    """A change to `packages` or `sdk` counts from the next publish(), which makes `files`."""

    def __init__(self):
        self.files, self.requests, self.sdk = {}, [], {}
        self.packages = {
            channel: {
                (f"Microsoft.VC.{number}.{part}", language): data
                for number, version in toolsets.items()
                for (part, language), data in _toolset_packages(version).items()
            }
            for channel, toolsets in TOOLSETS.items()
        }
        for title, files in sdk_installers().items():
            self.add_installer(title, files)
        self.publish()

    def add_installer(self, title, files):
        msi, cabinets = installer(files)
        self.sdk |= {f"{title}-x86_en-us.msi": msi, **cabinets}

    def _payload(self, name, data, folder=""):
        digest = hashlib.sha256(data).hexdigest()
        path = f"download/pr/{digest}/{name}"
        self.files[path] = data
        return {
            "fileName": folder + name,
            "sha256": digest.upper(),
            "size": len(data) + 7,
            "url": HOST + path,
        }

    def publish(self):
        for (channel, packages), folder in zip(
            self.packages.items(), ("Installers\\", "Installers/"), strict=True
        ):
            listed = [
                {
                    "id": name,
                    "type": "Vsix",
                    "payloads": [self._payload(f"{name}{language or ''}.vsix", data)],
                }
                | ({"language": language} if language else {})
                for (name, language), data in packages.items()
            ]
            sdk = [self._payload(name, data, folder) for name, data in self.sdk.items()]
            listed += [
                {"id": "Win11SDK_10.0.26100", "type": "Exe", "payloads": sdk},
                {"id": "Win11SDK_10.0.28000", "type": "Exe", "payloads": []},
            ]
            package_list = b"\xef\xbb\xbf" + json.dumps({"packages": listed}).encode()
            # The real channel's hash of this file is wrong too.
            manifest = self._payload("VisualStudio.vsman", package_list) | {"sha256": "0" * 64}
            terms = [{"language": "en-us", "license": LICENSE}, {"language": "de-de", "license": HOST}]
            items = [
                {
                    "id": "Microsoft.VisualStudio.Manifests.VisualStudio",
                    "type": "Manifest",
                    "payloads": [manifest],
                },
                {"id": "Microsoft.VisualStudio.Product.BuildTools", "localizedResources": terms},
            ]
            self.files[channel] = json.dumps({"channelItems": items}).encode()

    def answer(self, request):
        path = request.path[1:]
        self.requests.append(path)
        return Answer(body=self.files[path]) if path in self.files else Answer(404)
