"""Versions, requirements and markers, held against Python's `packaging` on seeded random input."""

import random

from packaging.markers import Marker, UndefinedComparison
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version
from support.packing import pack

WANTED = ("--platform", "win_amd64", "--python", "3.12", "--torch", "2.9.1", "--backend", "cu128", "--json")
SIGNS = ["==", "!=", "<", "<=", ">", ">=", "~=", "==="]


def some_version(rng):
    def maybe(chance, *forms):
        return rng.choice(forms) if rng.random() < chance else ""

    return "".join(
        [
            maybe(0.05, "1!", "0!", "v"),
            ".".join(rng.choice("0012") for _ in range(rng.randint(1, 3))),
            maybe(0.25, "a1", "b0", "rc1", ".RC2", "c1", "alpha"),
            maybe(0.25, ".post0", ".post1", "_rev2"),
            maybe(0.2, ".dev0", ".dev1", "dev"),
            maybe(0.2, "+a", "+A.01", "+a_1", "+7"),
        ]
    )


def some_specifiers(rng):
    return ",".join(
        rng.choice(SIGNS)
        + rng.choice(["", "", " "])
        + some_version(rng)
        + (".*" if rng.random() < 0.15 else "")
        for _ in range(rng.choice([1, 1, 2]))
    )


def some_marker(rng, depth=0):
    if depth < 2 and rng.random() < 0.5:
        both = f"{some_marker(rng, depth + 1)} {rng.choice(['and', 'or'])} {some_marker(rng, depth + 1)}"
        return f"({both})" if rng.random() < 0.5 else both
    variable, *values = rng.choice(
        [
            ("python_version", "3.12", "3.9", "3.13", "3.*", "3", "3.11 3.12"),
            ("sys_platform", "win32", "linux", "win"),
            ("os.name", "nt", "posix"),
            ("platform_machine", "AMD64", "x86_64"),
            ("platform_system", "Windows", "Linux"),
        ]
    )
    sides = [variable, rng.choice(["'{}'", '"{}"']).format(rng.choice(values))]
    return f" {rng.choice([*SIGNS[:-1], '==', 'in', 'not in'])} ".join(sides[:: rng.choice([1, 1, 1, -1])])


def test_pick_takes_the_version_that_packaging_does(gpuwheel, tmp_path):
    rng = random.Random(440)
    versions = {
        f"a-{text}-py3-none-any.whl": Version(text) for text in (some_version(rng) for _ in range(150))
    }
    (tmp_path / "list.txt").write_text("\n".join(versions))
    valid = 0
    for text in ["", *(some_specifiers(rng) for _ in range(200))]:
        result = gpuwheel("pick", f"a{text}", "--from", "list.txt", *WANTED, status=None)
        try:
            specifiers = SpecifierSet(text)
        except InvalidSpecifier:
            assert result.status == 2, text
            continue
        valid += 1
        unmet = {one["file"] for one in result.json["rejected"] if "not version" in one["reason"]}
        assert unmet == {name for name, one in versions.items() if not specifiers.contains(one, True)}, text
        best = max(specifiers.filter(versions.values()), default=None)
        chosen = versions.get(result.json["chosen"])
        assert (chosen and Version(chosen.public)) == (best and Version(best.public)), text
    assert valid > 100


def test_verify_refuses_the_requirements_that_packaging_does(gpuwheel, tmp_path):
    rng = random.Random(508)
    expected = {}
    for number in range(1200):
        text = "".join(
            [
                rng.choice(["torch", "A.b_c-1"]),
                rng.choice(["", "", "[a]", " [ a , b ] ", "[]"]),
                rng.choice(["", "{}", " {} ", " ({})", "{},", " @ file:///a.whl ", "@file:///a;b"]).format(
                    some_specifiers(rng)
                ),
                rng.choice(["", f";{some_marker(rng)}", " ; extra == 'a'"]),
            ]
        )
        if rng.random() < 0.5:
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(["", "", *" ,;()[]=<.'@-*a1"]) + text[at + rng.randint(0, 1) :]
        try:
            is_valid = bool(Requirement(text))
        except InvalidRequirement:
            is_valid = False
        wheel = pack(tmp_path / "dist", {}, version=str(number), metadata=f"Requires-Dist: {text}\n")
        expected[f"dist/{wheel.name}"] = (text, is_valid)
    findings = gpuwheel("verify", "dist", "--json", status=1).json["findings"]
    refused = {one["file"] for one in findings if one["id"] == "invalid-requirement"}
    assert [case for file, case in expected.items() if case[1] == (file in refused)] == []
    assert 300 < len(refused) < 900


def test_pick_heeds_markers_as_packaging_does(gpuwheel, tmp_path):
    rng = random.Random(345)
    windows = {"sys_platform": "win32", "os_name": "nt", "platform_system": "Windows"}
    variables = {**windows, "platform_machine": "AMD64", "python_version": "3.12"}
    markers = {f"a-{number}-py3-none-any.whl": some_marker(rng) for number in range(1000)}
    (tmp_path / "list.txt").write_text("".join(f"{name} ; {marker}\n" for name, marker in markers.items()))
    rejected = gpuwheel("pick", "a", "--from", "list.txt", *WANTED).json["rejected"]
    excluded = {one["file"] for one in rejected if "listed only for" in one["reason"]}

    def holds(marker):
        try:
            return Marker(marker).evaluate(variables)
        except UndefinedComparison:
            return True

    assert [marker for name, marker in markers.items() if holds(marker) == (name in excluded)] == []
