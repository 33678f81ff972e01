import re
import shlex

import pytest


def test_version(either_gpuwheel):
    assert either_gpuwheel("--version").out.startswith("gpuwheel 0.")


def test_bad_usage_is_status_2_with_one_json_object(either_gpuwheel):
    result = either_gpuwheel("构建", "--json", status=2)
    assert result.json["schema"] == 1
    assert "unknown command `构建`" in result.err


def test_only_an_option_that_the_command_has_is_suggested(gpuwheel):
    assert "did you mean `--json`" in gpuwheel("plan", "--jsn", status=2).err
    assert "did you mean `--json`" not in gpuwheel("run", "--json", status=2).err


def help_pages(gpuwheel, command=()):
    page = gpuwheel(*command, "--help").out
    yield command, page
    for name in re.findall(
        r"^  (\w+)  ", page.partition("Commands:")[2].partition("Example:")[0], re.MULTILINE
    ):
        yield from help_pages(gpuwheel, (*command, name))


def test_each_help_has_an_example_with_only_its_own_options(gpuwheel):
    pages = dict(help_pages(gpuwheel))
    assert {("build",), ("toolkit", "remove"), ("completions", "zsh")} <= pages.keys()
    for command, page in pages.items():
        calls = [
            shlex.split(call) for call in re.findall(r"gpuwheel ([^|)\n]*)", page.partition("Example:")[2])
        ]
        assert any(tuple(words[: len(command)]) == command for words in calls), command
        for words in calls:
            named = max((name for name in pages if tuple(words[: len(name)]) == name), key=len)
            own = words[: words.index("--")] if "--" in words else words
            known = re.findall(r"--[\w-]+", pages[named].partition("Example:")[0])
            assert named and {word for word in own if word.startswith("--")} <= set(known), words


def test_help_and_version_work_as_commands_too(gpuwheel):
    assert gpuwheel("version").out == gpuwheel("--version").out
    assert gpuwheel("help", "run").out == gpuwheel("run", "--help").out
    assert "-- COMMAND...\n" in gpuwheel("help", "run").out


@pytest.mark.parametrize("value", ["false", "no", "0"])
def test_a_flag_that_is_given_a_no_does_not_count_as_a_yes(gpuwheel, value):
    assert (
        "accept-license" in gpuwheel("toolkit", "install", "msvc", f"--accept-license={value}", status=2).err
    )
