"""Publishing to a real MinIO, directly and through a proxy that fails."""

import base64
import hashlib
import itertools
import os
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from support.packing import pack
from support.publishing import LENIENT, UNCHECKED, actions, checked_links, install, labelled_wheel
from support.web import Answer, answering, forward

PROJECT = "cu130/torch2.11/demo/"


def upload(gpuwheel, bucket, *words, env=None, **options):
    arguments = ["publish", *words, "--to", bucket.address, "--upload", "--json", LENIENT, UNCHECKED]
    return gpuwheel(*arguments, env={**bucket.variables, **(env or {})}, **options)


@contextmanager
def proxy(bucket, interfere, *, probes=False):
    """Yields the variables that lead through it. `interfere(request, proceed)` gives each answer.

    Only with `probes` does it see the requests that try out conditional writes.
    """

    def answer(request):
        if ".gpuwheel-probe-" in request.target and not probes:
            return forward(request, bucket.endpoint)
        return interfere(request, lambda: forward(request, bucket.endpoint))

    with answering(answer) as address:
        yield {"AWS_ENDPOINT_URL": address}


def s3_error(status, code, message="made to fail"):
    return Answer(status, f"<Error><Code>{code}</Code><Message>{message}</Message></Error>".encode())


@pytest.fixture
def three_parts(tmp_path):
    path = tmp_path / "library.tar.zst"
    path.write_bytes(random.Random(1).randbytes(33 << 20))
    return path


def test_pip_and_uv_install_from_the_bucket(either_gpuwheel, bucket, tmp_path):
    bucket.make_public()
    wheels = [labelled_wheel(tmp_path, f"1.0+{label}") for label in ("cu130torch2.11", "cu130torch2.9")]
    arguments = ["publish", *wheels, "--to", f"{bucket.address}/my wheels+ü/", LENIENT, "--json"]
    assert actions(either_gpuwheel(*arguments, env=bucket.variables)) == ["upload", "upload"]
    assert bucket.keys() == []
    report = either_gpuwheel(*arguments, "--upload", env=bucket.variables).json
    assert bucket.keys() == sorted(one["key"] for one in report["files"] + report["index"])
    for installer in ("pip", "uv"):
        assert install(installer, "demo", report["index_urls"][0], tmp_path / installer) == [
            "1.0+cu130torch2.11"
        ]
    again = either_gpuwheel(*arguments, "--upload", env=bucket.variables)
    assert actions(again) == ["unchanged", "unchanged"] and again.json["index"] == []


def test_an_object_from_another_tool_is_compared_by_its_bytes(gpuwheel, bucket, tmp_path):
    for name, theirs in {"same.7z": b"ours", "other.7z": b"them", "empty.7z": b""}.items():
        bucket.put(name, theirs)
        (tmp_path / name).write_bytes(b"ours")
    names = ["same.7z", "other.7z", "empty.7z"]
    assert actions(upload(gpuwheel, bucket, *names, status=1)) == ["unchanged", "conflict", "conflict"]
    assert bucket.get("other.7z") == b"them"
    upload(gpuwheel, bucket, *names, "--overwrite")
    assert [bucket.get(name) for name in names] == [b"ours"] * 3


def test_the_old_script_s_variables(gpuwheel, bucket, tmp_path):
    (tmp_path / "artifacts/job").mkdir(parents=True)
    for name in ("job/magma_cuda126.7z", "notes.txt"):
        (tmp_path / "artifacts" / name).write_text(name)
    script = {
        "PKG_DIR": "artifacts",
        "PKG_INCLUDE": "*.7z",
        "UPLOAD_BUCKET": bucket.address,
        "UPLOAD_SUBFOLDER": "a/b",
    }
    acls = []

    def run(*words, status=0, **changes):
        with proxy(
            bucket, lambda request, proceed: acls.append(request.headers["x-amz-acl"]) or proceed()
        ) as path:
            env = {**bucket.variables, **path, **script, "DRY_RUN": None, **changes}
            return gpuwheel("publish", "--from-env", "--json", UNCHECKED, *words, env=env, status=status)

    for word in (None, "enabled", "Disabled", "0"):
        assert run(DRY_RUN=word).json["dry_run"] and bucket.keys() == []
    assert "`*/magma_*` would match" in run(PKG_INCLUDE="magma_*", status=2).err
    acls.clear()
    assert "UPLOAD_BUCKET is not set" in run(UPLOAD_BUCKET=None, TARGET_OS="windows", status=2).err
    assert acls == []
    run("--public-read", DRY_RUN="disabled")
    assert bucket.keys() == ["a/b/job/magma_cuda126.7z"] and acls[-1] == "public-read"


def test_two_gigabytes_go_up_in_little_memory(gpuwheel, bucket, tmp_path):
    size = 2 << 30
    with (tmp_path / "huge.7z").open("wb") as file:
        file.seek(size - 4)
        file.write(b"last")
    try:
        with gpuwheel.start(
            "publish", "huge.7z", "--to", bucket.address, "--upload", UNCHECKED, env=bucket.variables
        ) as process:
            _, status, usage = os.wait4(process.pid, 0)
            assert status == 0, process.stderr.read()
        assert usage.ru_maxrss * 1024 < 200e6
        end = bucket.request("GET", "huge.7z", headers={"range": "bytes=-4"})
        assert end.body == b"last" and end.headers["content-range"].endswith(f"/{size}")
    finally:
        (tmp_path / "huge.7z").unlink()
        bucket.request("DELETE", "huge.7z")


def test_twenty_publishers_lose_no_entry(gpuwheel, bucket, tmp_path):
    bucket.make_public()
    wheels = [labelled_wheel(tmp_path, f"1.{number}+cu130torch2.11") for number in range(20)]
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda wheel: upload(gpuwheel, bucket, wheel), wheels))
    assert len(checked_links(f"{bucket.url}/{PROJECT}")) == 20
    assert upload(gpuwheel, bucket, "--reindex").json["index"] == []


@pytest.mark.parametrize("conditions", ["kept", "ignored"])
def test_a_slow_publisher_does_not_undo_a_quick_one(gpuwheel, bucket, tmp_path, conditions):
    bucket.make_public()
    slow, quick = (labelled_wheel(tmp_path, f"{number}.0+cu130torch2.11") for number in (1, 2))
    counts = []

    def interfere(request, proceed):
        if request.method != "PUT" or not request.path.endswith(PROJECT):
            return proceed()
        if not counts:
            upload(gpuwheel, bucket, quick)
        if conditions == "ignored":
            bucket.put(PROJECT, request.body)
        answer = proceed() if conditions == "kept" else Answer(200)
        counts.append(len(checked_links(f"{bucket.url}/{PROJECT}")))
        return answer

    with proxy(bucket, interfere) as env:
        upload(gpuwheel, bucket, slow, env=env)
    assert counts == ([2] if conditions == "kept" else [1, 2])


@pytest.mark.parametrize("large", [False, True])
def test_of_two_rivals_for_a_name_the_first_keeps_it(gpuwheel, bucket, three_parts, large):
    if not large:
        three_parts.write_bytes(b"small")

    def interfere(request, proceed):
        if request.headers["if-none-match"]:
            bucket.put(three_parts.name, b"the rival's")
        return proceed()

    with proxy(bucket, interfere) as env:
        assert actions(upload(gpuwheel, bucket, three_parts, env=env, status=1)) == ["conflict"]
    assert bucket.get(three_parts.name) == b"the rival's" and bucket.open_uploads() == []


def test_an_upload_that_met_a_concurrent_write_starts_again(gpuwheel, bucket, three_parts):
    """After a 409, S3 never completes that upload."""
    spoilt = []

    def interfere(request, proceed):
        if request.method == "POST" and "uploadId" in request.query:
            spoilt.append(request.query["uploadId"])
            if spoilt[-1] == spoilt[0]:
                return s3_error(409, "ConditionalRequestConflict")
        return proceed()

    with proxy(bucket, interfere) as env:
        assert actions(upload(gpuwheel, bucket, three_parts, env=env)) == ["upload"]
    assert len(spoilt) == 2 and bucket.open_uploads() == []
    assert bucket.get(three_parts.name) == three_parts.read_bytes()


def killed_at(gpuwheel, bucket, file, is_moment):
    """Publishes until a request for which `is_moment` holds. Says whether there was one."""
    reached = threading.Event()

    def interfere(request, proceed):
        if not is_moment(request):
            return proceed()
        reached.set()
        process.kill()
        return None

    with proxy(bucket, interfere) as env:
        arguments = ["publish", file, "--to", bucket.address, "--upload", LENIENT, UNCHECKED]
        with gpuwheel.start(*arguments, env={**bucket.variables, **env}) as process:
            process.communicate()
    assert process.returncode == (-9 if reached.is_set() else 0)
    return reached.is_set()


def test_a_kill_in_mid_upload_leaves_no_object_and_in_the_end_no_parts(gpuwheel, bucket, three_parts):
    assert killed_at(gpuwheel, bucket, three_parts, lambda request: request.query.get("partNumber") == "2")
    assert bucket.keys() == [] and bucket.open_uploads() == [three_parts.name]
    upload(gpuwheel, bucket, three_parts)
    assert bucket.get(three_parts.name) == three_parts.read_bytes() and bucket.open_uploads() == []


def test_a_kill_before_any_write_leaves_a_valid_index_that_the_next_run_completes(gpuwheel, bucket, tmp_path):
    bucket.make_public()
    page = f"{bucket.url}/{PROJECT}"
    upload(gpuwheel, bucket, labelled_wheel(tmp_path, "0.1+cu130torch2.11"))
    for moment in itertools.count(1):
        wheel = labelled_wheel(tmp_path, f"{moment}.0+cu130torch2.11")
        countdown = iter(range(moment - 1, -99, -1))
        if not killed_at(
            gpuwheel,
            bucket,
            wheel,
            lambda request, left=countdown: request.method == "PUT" and not next(left),
        ):
            break
        assert len(checked_links(page)) >= moment
        upload(gpuwheel, bucket, wheel)
        assert ["data-core-metadata" in link for link in checked_links(page)] == [True] * (moment + 1)
    assert moment > 5


def test_every_kind_of_request_survives_faults(either_gpuwheel, bucket, three_parts, tmp_path):
    bucket.make_public()
    wheel = labelled_wheel(tmp_path)

    def damaged(request, proceed):
        request.body = bytes([request.body[0] ^ 1]) + request.body[1:]
        return proceed()

    def lost_reply(_, proceed):
        proceed()

    def cut_reply(_, proceed):
        answer = proceed()
        answer.cut = True
        return answer

    faults = {
        "start": [lambda *_: s3_error(503, "SlowDown")],
        "part 1": [lambda *_: s3_error(500, "InternalError"), lambda *_: None],
        "part 2": [damaged],
        "part 3": [lambda *_: Answer(502, b"<html>Bad Gateway")],
        "complete": [lambda *_: s3_error(200, "InternalError"), lambda *_: Answer(200, b"  \n "), lost_reply],
        "list": [cut_reply],
        f"PUT {wheel.name}": [lost_reply],
        "PUT index.html": [lambda *_: s3_error(409, "ConditionalRequestConflict")],
    }

    def interfere(request, proceed):
        query = request.query
        kinds = {
            "partNumber": f"part {query.get('partNumber')}",
            "uploadId": "complete",
            "uploads": "start",
            "list-type": "list",
        }
        kind = next(
            (kinds[name] for name in kinds if name in query),
            f"{request.method} {request.path.rpartition('/')[2]}",
        )
        return faults[kind].pop(0)(request, proceed) if faults.get(kind) else proceed()

    with proxy(bucket, interfere) as env:
        result = upload(either_gpuwheel, bucket, three_parts, wheel, env=env)
    assert not any(faults.values()) and "conflict" not in actions(result)
    stored = bucket.request("GET", three_parts.name)
    assert stored.body == three_parts.read_bytes()
    assert stored.headers["x-amz-meta-checksum-sha256"] == hashlib.sha256(stored.body).hexdigest()
    assert len(checked_links(f"{bucket.url}/{PROJECT}")) == 1


def test_a_lasting_error_inside_a_200_fails_and_removes_the_parts(gpuwheel, bucket, three_parts):
    def interfere(request, proceed):
        return s3_error(200, "InvalidPart") if request.method == "POST" and request.body else proceed()

    with proxy(bucket, interfere) as env:
        assert "InvalidPart" in upload(gpuwheel, bucket, three_parts, env=env, status=1).err
    assert bucket.keys() == [] and bucket.open_uploads() == []


def test_a_dropped_upload_is_not_taken_for_a_conflict(gpuwheel, bucket, three_parts):
    def interfere(request, proceed):
        return s3_error(404, "NoSuchUpload") if "partNumber" in request.query else proceed()

    bucket.put(three_parts.name, b"older")
    with proxy(bucket, interfere) as env:
        assert (
            "dropped the upload"
            in upload(gpuwheel, bucket, three_parts, "--overwrite", env=env, status=1).err
        )


def test_a_bucket_with_object_lock_gets_the_md5_that_it_demands(
    either_gpuwheel, bucket, three_parts, tmp_path
):
    def interfere(request, proceed):
        md5 = base64.b64encode(hashlib.md5(request.body).digest()).decode()
        if request.method != "PUT" or request.headers["content-md5"] == md5:
            return proceed()
        return s3_error(400, "InvalidRequest", "Content-MD5 OR x-amz-checksum- HTTP header is required")

    with proxy(bucket, interfere) as env:
        upload(either_gpuwheel, bucket, three_parts, labelled_wheel(tmp_path), env=env)
    assert bucket.get(three_parts.name) == three_parts.read_bytes()


@pytest.mark.parametrize(
    ("header", "method", "manner"),
    [
        ("if-none-match", "PUT", "refuses"),
        ("if-none-match", "PUT", "ignores"),
        ("if-match", "PUT", "ignores"),
        ("if-none-match", "POST", "ignores"),
    ],
)
def test_a_store_without_conditional_writes_is_refused(gpuwheel, bucket, three_parts, header, method, manner):
    def interfere(request, proceed):
        if request.method != method or not request.headers[header]:
            return proceed()
        if manner == "refuses":
            return s3_error(501, "NotImplemented")
        key = request.path.removeprefix(f"/{bucket.name}/")
        reply = bucket.request(method, key, request.body, request.query)
        return Answer(reply.status, reply.body)

    with proxy(bucket, interfere, probes=True) as env:
        assert (
            upload(gpuwheel, bucket, three_parts, env=env, status=1).json["error"]["id"]
            == "no-conditional-writes"
        )
    assert bucket.keys() == [] and bucket.open_uploads() == []


def test_the_trial_object_is_removed_although_the_first_tries_fail(gpuwheel, bucket, three_parts):
    faults = [None, s3_error(503, "SlowDown")]

    def interfere(request, proceed):
        is_removal = request.method == "DELETE" and "uploadId" not in request.target
        return faults.pop() if is_removal and faults else proceed()

    with proxy(bucket, interfere, probes=True) as env:
        upload(gpuwheel, bucket, three_parts, env=env)
    assert bucket.keys() == [three_parts.name] and not faults


def test_only_a_wheel_that_was_replaced_by_hand_is_downloaded(gpuwheel, bucket, tmp_path):
    bucket.make_public()
    wheel = labelled_wheel(tmp_path)
    upload(gpuwheel, bucket, wheel, labelled_wheel(tmp_path, "2.0+cu130torch2.11"))
    other = pack(
        tmp_path, {}, version="1.0+cu130torch2.11", tag="py3-none-any", metadata="Requires-Dist: b\n"
    )
    bucket.put(PROJECT + wheel.name, other.read_bytes())
    bucket.request("DELETE", "gpuwheel-index.json")
    downloads = set()

    def interfere(request, proceed):
        if request.path.endswith(".whl") and not request.headers["range"]:
            downloads.add(request.path.rpartition("/")[2])
        return proceed()

    with proxy(bucket, interfere) as env:
        upload(gpuwheel, bucket, "--reindex", env=env)
    assert downloads == {wheel.name} and len(checked_links(f"{bucket.url}/{PROJECT}")) == 2
    assert b"Requires-Dist: b" in bucket.get(f"{PROJECT}{wheel.name}.metadata")


def test_listings_go_on_past_their_first_page(gpuwheel, bucket, tmp_path):
    pages = Counter()

    def two_keys_a_page(request, proceed):
        if "list-type" not in request.query:
            return proceed()
        pages["continuation-token" in request.query] += 1
        return Answer(200, bucket.request("GET", query={**request.query, "max-keys": "2"}).body)

    bucket.make_public()
    wheels = [labelled_wheel(tmp_path, f"{number}.0+cu130torch2.11") for number in range(4)]
    with proxy(bucket, two_keys_a_page) as env:
        upload(gpuwheel, bucket, *wheels, env=env)
    assert pages[True] > pages[False] and len(checked_links(f"{bucket.url}/{PROJECT}")) == 4


def test_the_bucket_s_own_region_is_followed(gpuwheel, bucket, tmp_path):
    def interfere(request, proceed):
        elsewhere = Answer(301, b"", {"x-amz-bucket-region": "eu-north-1"})
        return proceed() if "/eu-north-1/s3/" in request.headers["authorization"] else elsewhere

    with proxy(bucket, interfere) as env:
        assert actions(upload(gpuwheel, bucket, labelled_wheel(tmp_path), env=env)) == ["upload"]
