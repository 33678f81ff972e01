"""Publishing to GitHub releases, against a loopback stand-in."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import github_releases
from support.github_releases import TOKEN, reply
from support.packing import pack
from support.publishing import LENIENT, UNCHECKED, actions, checked_links, install, labelled_wheel

PAGE = "cu130/torch2.11/demo/index.html"


@pytest.fixture
def github():
    with github_releases.serve() as server:
        yield server


@pytest.fixture
def publish(gpuwheel, github):
    def run(*words, tag="v1", program=gpuwheel, status=0, **changes):
        arguments = ["publish", *words, "--to", f"github:me/demo@{tag}", "--json", LENIENT, UNCHECKED]
        return program(*arguments, env={**github.variables, **changes}, status=status)

    return run


@pytest.fixture
def archive(tmp_path):
    (tmp_path / "lib.7z").write_bytes(b"an archive")
    return tmp_path / "lib.7z"


def test_a_new_pages_folder_gets_the_index_of_all_releases(publish, github, either_gpuwheel, tmp_path):
    old, new = (labelled_wheel(tmp_path, f"{number}.0+cu130torch2.11") for number in (1, 2))
    assert actions(publish(old, "--pages", "first", GITHUB_TOKEN=None)) == ["upload"]
    assert github.releases == [] and not (tmp_path / "first").exists()
    publish(old, "--pages", "first", "--upload", GITHUB_REPOSITORY="me/demo", GITHUB_SHA="abc123")
    assert github.releases[0]["target_commitish"] == "abc123"
    github.add_asset(github.add_release("secret", draft=True), "demo-9+cu130torch2.11-py3-none-any.whl", b"x")

    publish(new, "--pages", "site", "--upload", tag="demo/v2", program=either_gpuwheel)
    found = checked_links((tmp_path / "site" / PAGE).as_uri())
    assert ["%2B" in link["href"] and "data-core-metadata" in link for link in found] == [True, True]
    index = (tmp_path / "site/cu130/torch2.11").as_uri()
    assert install("uv", "demo", index, tmp_path / "uv") == ["2.0+cu130torch2.11"]

    publish(new.name, "--yank", "wrong", "--pages", "site", "--upload", tag="demo/v2")
    publish("--reindex", "--pages", "third", "--upload")
    assert (tmp_path / "third" / PAGE).read_bytes() == (tmp_path / "site" / PAGE).read_bytes()
    assert install("uv", "demo", index, tmp_path / "after") == ["1.0+cu130torch2.11"]


def test_a_pushed_tag_s_release_names_no_commit(publish, github, archive):
    """GitHub refuses a job's token a commit whose workflows differ from those of the default branch."""
    denied = reply(403, {"message": "Resource not accessible by integration"})
    github.interfere = lambda request, proceed: denied if b"target_commitish" in request.body else proceed()
    job = {"GITHUB_REPOSITORY": "me/demo", "GITHUB_SHA": "abc123"}
    refused = publish(archive, "--upload", status=1, **job, GITHUB_REF="refs/heads/main")
    assert "create the release yourself" in refused.err
    publish(archive, "--upload", **job, GITHUB_REF="refs/tags/v1")
    assert list(github.content("v1")) == [archive.name]


def test_a_draft_is_found_and_linked_by_its_tag(publish, github, tmp_path):
    github.add_release("v1", draft=True)
    publish(labelled_wheel(tmp_path), "--pages", "site", "--upload")
    (link,) = checked_links((tmp_path / "site" / PAGE).as_uri())
    assert len(github.releases) == 1 and "/download/v1/" in link["href"]
    assert github.releases[0]["draft"], "a person's draft is theirs to publish"


def test_an_immutable_release_is_whole_when_it_is_published(publish, github, archive, tmp_path):
    github.immutable = True
    wheel = labelled_wheel(tmp_path)
    for action in ("upload", "unchanged"):
        assert actions(publish(wheel, archive, "--pages", "site", "--upload")) == [action] * 2
    (release,) = github.releases
    assert (release["tag_name"], release["immutable"], release["body"]) == ("v1", True, "")
    assert len(checked_links((tmp_path / "site" / PAGE).as_uri())) == 1
    assert "immutable" in publish(labelled_wheel(tmp_path, "2.0"), status=1).err


def test_the_run_after_a_kill_completes_an_immutable_release(gpuwheel, publish, github, tmp_path):
    github.immutable = True
    for moment in itertools.count():
        wheels = [labelled_wheel(tmp_path, f"{moment}.{minor}+cu130torch2.11") for minor in (0, 1)]
        words, tag, writes = [*wheels, "--pages", "site", "--upload"], f"v{moment}", []

        def kill_after_a_write(request, proceed, moment=moment, writes=writes):
            answer = proceed()
            if request.method != "GET":
                writes.append(request)
                if len(writes) > moment:
                    process.kill()
                    return None
            return answer

        github.interfere = kill_after_a_write
        to = ("--to", f"github:me/demo@{tag}", LENIENT)
        with gpuwheel.start("publish", *words, *to, env=github.variables) as process:
            process.communicate()
        github.interfere = lambda request, proceed: proceed()
        if process.returncode == 0:
            break
        publish("--reindex", "--pages", "site", "--upload", tag=tag)
        assert github.releases[-1]["draft"] == (writes[-1].method != "PATCH")
        publish(*words, tag=tag)
        assert [release["immutable"] for release in github.releases] == [True] * (moment + 1)
        assert len(github.content(tag)) == 6
    found = checked_links((tmp_path / "site" / PAGE).as_uri())
    assert moment == 8 and len(found) == 18


def test_only_a_later_attempt_replaces_what_a_killed_one_left_in_its_draft(publish, github, archive):
    github.interfere = lambda request, proceed: reply(400, {}) if request.method == "PATCH" else proceed()
    publish(archive, "--upload", status=1, GITHUB_RUN_ID="7", GITHUB_RUN_ATTEMPT="1")
    github.interfere = lambda request, proceed: proceed()
    archive.write_bytes(b"built again")
    for run, attempt in (("7", "1"), ("8", "2")):
        result = publish(archive, "--upload", status=1, GITHUB_RUN_ID=run, GITHUB_RUN_ATTEMPT=attempt)
        assert actions(result) == ["conflict"]
    publish(archive, "--upload", GITHUB_RUN_ID="7", GITHUB_RUN_ATTEMPT="2")
    assert github.content("v1") == {archive.name: b"built again"} and not github.releases[0]["draft"]


def test_a_release_that_appears_during_the_upload_gets_the_files_next_time(publish, github, archive):
    def interfere(request, proceed):
        if request.method == "PATCH":
            github.add_release("v1")
        return proceed()

    github.interfere = interfere
    assert "another release" in publish(archive, "--upload", status=1).err
    publish(archive, "--upload")
    assert len(github.releases) == 1 and list(github.content("v1")) == [archive.name]


def test_an_asset_that_was_replaced_by_hand_is_not_given_the_old_metadata(publish, github, tmp_path):
    wheel = labelled_wheel(tmp_path)
    publish(wheel, "--pages", "first", "--upload")
    del github.assets[min(github.assets)]
    other = pack(
        tmp_path, {}, version="1.0+cu130torch2.11", tag="py3-none-any", metadata="Requires-Dist: b\n"
    )
    github.add_asset(github.releases[0], wheel.name, other.read_bytes())
    publish("--reindex", "--pages", "site", "--upload")
    (link,) = checked_links((tmp_path / "site" / PAGE).as_uri())
    assert "data-core-metadata" not in link


def test_an_old_asset_on_a_late_page_is_compared_without_leaking_the_token(publish, github, archive):
    release = github.add_release("v1")
    for number in range(230):
        github.add_asset(release, f"other-{number}.zip", b"x")
    github.add_asset(release, archive.name, archive.read_bytes(), digest=None)
    assert actions(publish(archive, "--upload")) == ["unchanged"]
    assert [request.headers["authorization"] for request in github.downloads] == [None]
    archive.write_bytes(b"AN ARCHIVE")
    assert actions(publish(archive, "--upload", status=1)) == ["conflict"]
    publish(archive, "--upload", "--overwrite")
    assert github.content("v1")[archive.name] == b"AN ARCHIVE"


def test_releases_past_the_end_of_github_s_listing_stay_in_the_index(publish, github, tmp_path):
    publish(labelled_wheel(tmp_path), "--upload", tag="oldest")
    for number in range(100):
        github.add_release(f"old-{number}")
    held_back = reply(422, {"message": "Only the first 100 results are available."})
    cut = ["/releases"]
    github.interfere = lambda request, proceed: (
        held_back if request.query.get("page") == "2" and request.path.endswith(tuple(cut)) else proceed()
    )
    publish(labelled_wheel(tmp_path, "2.0+cu130torch2.11"), "--pages", "site", "--upload")
    assert len(checked_links((tmp_path / "site" / PAGE).as_uri())) == 2
    cut.append("/tags")
    assert "cannot list every release" in publish("--reindex", "--pages", "site", "--upload", status=1).err


def test_half_finished_uploads_and_rate_limits_are_overcome(publish, github, archive):
    release = github.add_release("v1")

    def break_off(*_):
        github.add_asset(release, archive.name, b"", state="starter", digest=None)
        return reply(502)

    def lose_reply(proceed):
        proceed()

    faults = [
        lambda _: reply(403, {"message": "a secondary rate limit"}, retry_after="1"),
        break_off,
        lambda _: reply(429, {}, x_ratelimit_remaining="0", x_ratelimit_reset=str(int(time.time()))),
        lose_reply,
    ]
    times = []

    def interfere(request, proceed):
        if request.method != "POST" or not faults:
            return proceed()
        times.append(time.monotonic())
        return faults.pop(0)(proceed)

    break_off()
    github.interfere = interfere
    assert actions(publish(archive, "--upload")) == ["upload"]
    assert not faults and times[1] - times[0] >= 1 and times[3] - times[2] >= 1
    assert github.content("v1") == {archive.name: b"an archive"}


def test_what_github_cannot_hold_is_refused_before_any_request(publish, github, archive, tmp_path):
    requests = []
    github.interfere = lambda request, proceed: requests.append(request) or proceed()
    with (tmp_path / "huge.7z").open("wb") as file:
        file.truncate(2 << 30)
    assert "under 2 GiB" in publish(archive, "huge.7z", "--upload", status=1).err
    (tmp_path / "huge.7z").unlink()
    assert "would rename" in publish(archive.rename(tmp_path / "my lib.7z"), "--upload", status=1).err
    assert requests == []


def test_an_asset_that_is_renamed_all_the_same_is_taken_back(publish, github, tmp_path):
    github.rename = lambda name: name.replace("+", ".")
    assert "renamed it" in publish(labelled_wheel(tmp_path), "--pages", "site", "--upload", status=1).err
    assert github.content("v1") == {} and not (tmp_path / "site").exists()


def test_refusals_say_what_to_do(publish, github, archive):
    assert "GITHUB_TOKEN" in publish(archive, "--upload", status=1, GITHUB_TOKEN=None).err
    wrong = publish(archive, "--upload", status=1, GITHUB_TOKEN="a-wrong-one").err
    assert "Bad credentials" in wrong and "a-wrong-one" not in wrong
    github.add_release("v1", immutable=True)
    assert "as a draft" in publish(archive, "--upload", status=1).err
    full = github.add_release("full")
    for number in range(1000):
        github.add_asset(full, f"{number}.zip", b"x")
    assert "1001 files" in publish(archive, tag="full", status=1).err
    github.interfere = lambda *_: reply(403, {}, retry_after="3000")
    assert "rate limit" in publish(archive, "--upload", status=1).err


def test_an_upload_follows_no_redirect_to_another_host(publish, github, archive):
    github.add_release("v1")
    away = reply(307, location=f"{github.files}/elsewhere")
    github.interfere = lambda request, proceed: away if request.method == "POST" else proceed()
    result = publish(archive, "--upload", status=1)
    assert "redirect" in result.err and TOKEN not in result.err and github.downloads == []


def test_twenty_publishers_make_one_release_and_lose_no_entry(publish, github, tmp_path):
    wheels = [labelled_wheel(tmp_path, f"1.{number}+cu130torch2.11") for number in range(20)]
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda wheel: publish(wheel, "--pages", "site", "--upload"), wheels))
    assert len(github.releases) == 1 and len(checked_links((tmp_path / "site" / PAGE).as_uri())) == 20
