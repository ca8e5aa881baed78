"""Whom Tarn trusts, and where it gets keys. One mock on loopback is the store and the metadata service."""

import hashlib
import hmac
import json
import re
import ssl
import subprocess
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

QUERY = "SELECT n FROM read_files('s3://bucket/a.csv')"
ROWS = [{"n": 7}]
ROLES = "/latest/meta-data/iam/security-credentials/"


def keys(name, minutes=60):
    expiry = datetime.now(UTC) + timedelta(minutes=minutes)
    texts = {"AccessKeyId": name, "SecretAccessKey": f"secret-{name}", "Token": f"token-{name}"}
    return json.dumps(texts | {"Expiration": f"{expiry:%Y-%m-%dT%H:%M:%SZ}"})


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def signer(self):
        """The id of the keys that signed the request, by Signature Version 4."""
        if "Authorization" not in self.headers:
            return None
        pattern = r"Credential=(\w+)/(\S+), SignedHeaders=(\S+), Signature=(\w+)"
        name, scope, signed, signature = re.search(pattern, self.headers["Authorization"]).groups()
        path, _, query = self.path.partition("?")
        lines = "".join(f"{header}:{self.headers[header]}\n" for header in signed.split(";"))
        request = "\n".join([self.command, path, query, lines, signed, self.headers["x-amz-content-sha256"]])
        digest = hashlib.sha256(request.encode()).hexdigest()
        key = f"AWS4secret-{name}".encode()
        for part in *scope.split("/"), f"AWS4-HMAC-SHA256\n{self.headers['x-amz-date']}\n{scope}\n{digest}":
            key = hmac.digest(key, part.encode(), "sha256")
        holds = key.hex() == signature and self.headers["x-amz-security-token"] == f"token-{name}"
        return name if holds else "a forger"

    def store_reply(self):
        self.server.signers.append(self.signer())
        if "list-type" in self.path:
            return "<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>"
        return "n\n7\n" if self.path == "/bucket/a.csv" else 404

    def metadata_reply(self):
        self.server.asked.append(self.path)
        if self.path == "/latest/api/token":
            is_proper = self.command == "PUT" and "X-aws-ec2-metadata-token-ttl-seconds" in self.headers
            return "pass" if is_proper else 400
        if self.headers["Authorization" if self.path == "/task" else "X-aws-ec2-metadata-token"] != "pass":
            return 401
        if self.path == ROLES:
            return "loader\n"
        replies = self.server.replies
        if self.path not in ("/task", f"{ROLES}loader"):
            return 404
        return replies.pop(0) if len(replies) > 1 else replies[0]

    def reply(self):
        reply = self.store_reply() if self.path.startswith("/bucket/") else self.metadata_reply()
        status, body = (reply, b"") if isinstance(reply, int) else (200, reply.encode())
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_PUT = reply  # noqa: N815


@pytest.fixture
def serve(aws):
    """Starts the mock, and points the store's and the metadata service's endpoints at it."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.signers, server.asked, server.replies = [], [], [keys("first")]
    thread = threading.Thread(target=server.serve_forever, args=(0.02,))

    def start(tls=None):
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        aws(ENDPOINT_URL=server.url, EC2_METADATA_SERVICE_ENDPOINT=server.url, EC2_METADATA_DISABLED="false")
        thread.start()
        return server

    yield start
    if thread.is_alive():
        server.shutdown()
    server.server_close()


def certify(folder, name):
    """The file of a self-signed certificate for the name, and a server's context that shows it."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=mock"
    files = ["-addext", f"subjectAltName={name}", "-out", certificate, "-keyout", key]
    subprocess.run([*command.split(), *files], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return certificate, context


def test_a_certificate_is_refused_until_the_bundle_has_it(tarn, serve, aws):
    certificate, context = certify(tarn.folder, "IP:127.0.0.1")
    mock = serve(context)
    assert "certificate" in tarn.attempt("sql", QUERY).stderr
    assert mock.signers == []
    aws(CA_BUNDLE=certificate)
    assert tarn.sql(QUERY) == ROWS


def test_a_trusted_certificate_for_another_name_is_refused(tarn, serve, aws):
    certificate, context = certify(tarn.folder, "DNS:elsewhere.invalid")
    mock = serve(context)
    aws(CA_BUNDLE=certificate)
    assert "certificate" in tarn.attempt("sql", QUERY).stderr
    assert mock.signers == []


@pytest.fixture(params=["instance", "container"])
def mock(request, serve, aws, monkeypatch):
    """The mock as each kind of service, with roles turned on."""
    server = serve()
    if request.param == "container":
        aws(CONTAINER_CREDENTIALS_FULL_URI=f"{server.url}/task", CONTAINER_AUTHORIZATION_TOKEN="pass")
    monkeypatch.setenv("TARN_S3_USE_ROLE", "true")
    return server


def renewals(mock):
    return sum(path in ("/task", f"{ROLES}loader") for path in mock.asked)


def test_no_service_is_asked_by_default(tarn, mock, monkeypatch):
    monkeypatch.delenv("TARN_S3_USE_ROLE")
    assert tarn.sql(QUERY) == ROWS
    assert (mock.asked, set(mock.signers)) == ([], {None})


def test_keys_that_are_given_come_before_a_role(tarn, mock, aws):
    aws(ACCESS_KEY_ID="own", SECRET_ACCESS_KEY="secret-own", SESSION_TOKEN="token-own")
    assert tarn.sql(QUERY) == ROWS
    assert (mock.asked, set(mock.signers)) == ([], {"own"})


def test_keys_are_renewed_before_they_expire_and_no_sooner(tarn, mock):
    mock.replies = [503, keys("first", minutes=4), keys("second"), keys("third")]
    assert tarn.sql(QUERY) == ROWS
    assert mock.signers[0] == "first" and set(mock.signers[1:]) == {"second"}
    assert renewals(mock) == 3


def test_keys_that_still_hold_outlast_the_service(tarn, mock):
    mock.replies = [keys("first", minutes=4), 404]
    assert tarn.sql(QUERY) == ROWS
    assert set(mock.signers) == {"first"} and renewals(mock) > 1


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (404, "answered 404"),
        (keys("first")[:-1], "not JSON"),
        (keys("first").replace("Token", "Other"), "no Token"),
        (keys("first").replace("token-", "\\r\\nHost: "), "control character"),
    ],
    ids=["refusal", "cut short", "no token", "line break"],
)
def test_a_bad_reply_is_an_error_that_shows_no_key(tarn, mock, reply, cause):
    mock.replies = [reply]
    message = tarn.attempt("sql", QUERY).stderr
    assert "metadata service" in message and cause in message and "secret-first" not in message
    assert mock.signers == []


@pytest.mark.parametrize("mock", ["instance"], indirect=True)
def test_the_standard_switch_keeps_the_instance_service_off(tarn, mock, aws):
    aws(EC2_METADATA_DISABLED="true")
    assert tarn.sql(QUERY) == ROWS
    assert mock.asked == []


@pytest.mark.parametrize("mock", ["container"], indirect=True)
def test_a_containers_token_may_lie_in_a_file(tarn, mock, aws):
    aws(CONTAINER_AUTHORIZATION_TOKEN="stale", CONTAINER_AUTHORIZATION_TOKEN_FILE=tarn.folder / "token")
    assert "metadata service" in tarn.attempt("sql", QUERY).stderr
    (tarn.folder / "token").write_text("pass\n")
    assert tarn.sql(QUERY) == ROWS
    assert set(mock.signers) == {"first"}


@pytest.mark.parametrize("mock", ["container"], indirect=True)
def test_a_plain_uri_that_only_starts_like_loopback_is_refused(tarn, mock, aws):
    aws(CONTAINER_CREDENTIALS_FULL_URI=mock.url.replace("//", "//localhost:1@") + "/task")
    assert "must be https" in tarn.attempt("sql", QUERY).stderr
    assert mock.asked == []
