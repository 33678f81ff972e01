"""Where S3's credentials come from, and what happens when they or the server cannot be trusted."""

import ssl
import time
from urllib.parse import urlencode
from urllib.request import urlopen
from xml.etree import ElementTree

import pytest
from support import identity
from support.minio import Bucket
from support.publishing import UNCHECKED
from support.web import answering, forward

from tools.dev.minio import KEY, SECRET

NO_KEYS = {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}


@pytest.fixture(scope="module")
def running_issuer(tmp_path_factory):
    with identity.serve(tmp_path_factory.mktemp("issuer")) as issuer:
        yield issuer


@pytest.fixture
def issuer(running_issuer):
    running_issuer.lifetime = 3600
    running_issuer.issued.clear()
    return running_issuer


def publish(gpuwheel, bucket, *words, status=0, **changes):
    (gpuwheel.folder / "a.7z").write_bytes(b"an archive")
    env = {**bucket.variables, **changes}
    return gpuwheel("publish", "a.7z", "--to", bucket.address, UNCHECKED, *words, env=env, status=status)


def test_wrong_credentials_are_named_and_not_shown(gpuwheel, bucket):
    for changes in ({"AWS_SECRET_ACCESS_KEY": "a-wrong-secret"}, {"AWS_ACCESS_KEY_ID": "unknown"}):
        result = publish(gpuwheel, bucket, "--upload", "--json", status=1, **changes)
        assert "credentials from the environment are wrong" in result.err
        assert "a-wrong-secret" not in result.err + result.out and SECRET not in result.err + result.out
    assert bucket.keys() == []


def test_without_credentials_only_a_dry_run_works(gpuwheel, bucket):
    assert "was not compared" in publish(gpuwheel, bucket, **NO_KEYS).err
    assert "no credentials" in publish(gpuwheel, bucket, "--upload", status=1, **NO_KEYS).err


def test_a_profile_as_notepad_saves_it(either_gpuwheel, bucket, tmp_path):
    text = f"[release]\r\naws_access_key_id = {KEY}\r\naws_secret_access_key = {SECRET}\r\n"
    (tmp_path / "credentials").write_bytes(text.encode("utf-16"))
    profile = {"AWS_PROFILE": "release", "AWS_SHARED_CREDENTIALS_FILE": tmp_path / "credentials"}
    publish(either_gpuwheel, bucket, "--upload", **NO_KEYS, **profile)
    assert bucket.keys() == ["a.7z"]


def test_a_role_is_assumed_with_the_job_s_token(either_gpuwheel, issuer):
    bucket = Bucket(issuer.endpoint)
    words = ["--upload", "--role", issuer.role]
    assert "id-token: write" in publish(either_gpuwheel, bucket, *words, status=1, **NO_KEYS).err
    publish(either_gpuwheel, bucket, *words, **NO_KEYS, **issuer.variables)
    assert bucket.keys() == ["a.7z"] and len(issuer.issued) == 1


def test_a_token_file_must_be_for_the_right_audience(gpuwheel, issuer, tmp_path):
    bucket = Bucket(issuer.endpoint)
    env = {**NO_KEYS, "AWS_ROLE_ARN": issuer.role, "AWS_WEB_IDENTITY_TOKEN_FILE": tmp_path / "token"}
    (tmp_path / "token").write_text(issuer.token("someone-else"))
    refusal = publish(gpuwheel, bucket, "--upload", status=1, **env).err
    assert "cannot assume the role" in refusal and issuer.issued[0] not in refusal
    assert "the subject `repo:me/demo`" in refusal
    (tmp_path / "token").write_text(issuer.token() + "\n")
    publish(gpuwheel, bucket, "--upload", **env)
    assert bucket.keys() == ["a.7z"]


def test_keys_that_expire_under_way_are_renewed_and_fixed_ones_are_reported(gpuwheel, issuer):
    bucket = Bucket(issuer.endpoint)
    issuer.lifetime = 4
    form = {"Action": "AssumeRoleWithWebIdentity", "Version": "2011-06-15", "RoleArn": issuer.role}
    with urlopen(issuer.endpoint, urlencode({**form, "WebIdentityToken": issuer.token()}).encode()) as reply:
        granted = {node.tag.partition("}")[2]: node.text for node in ElementTree.parse(reply).iter()}
    statuses = []

    def hold_the_first_write(request):
        if request.method == "PUT" and not statuses:
            time.sleep(issuer.lifetime + 1)
            issuer.lifetime = 3600
        answer = forward(request, issuer.endpoint)
        if request.method == "PUT":
            statuses.append(answer.status)
        return answer

    with answering(hold_the_first_write) as address:
        env = {**NO_KEYS, **issuer.variables, "AWS_ENDPOINT_URL_S3": address}
        publish(gpuwheel, bucket, "--upload", "--role", issuer.role, **env)
    assert (statuses[0], statuses[-1]) == (403, 200)

    expired = {
        "AWS_ACCESS_KEY_ID": granted["AccessKeyId"],
        "AWS_SECRET_ACCESS_KEY": granted["SecretAccessKey"],
        "AWS_SESSION_TOKEN": granted["SessionToken"],
    }
    assert "have expired" in publish(gpuwheel, bucket, "--upload", status=1, **expired).err


def test_an_untrusted_certificate_gets_no_request(either_gpuwheel, bucket, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    subject = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
    identity.openssl(
        "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, "-keyout", key, "-out", certificate
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    seen = []
    with answering(lambda request: seen.append(request) or forward(request, bucket.endpoint), tls) as address:
        result = publish(either_gpuwheel, bucket, "--upload", "--json", status=1, AWS_ENDPOINT_URL=address)
        assert result.json["error"]["id"] == "untrusted-certificate" and seen == []
        if either_gpuwheel.system == "linux":
            publish(either_gpuwheel, bucket, "--upload", AWS_ENDPOINT_URL=address, AWS_CA_BUNDLE=certificate)
            assert bucket.keys() == ["a.7z"]
