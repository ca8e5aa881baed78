"""MinIO on loopback, behind a proxy that counts requests and can delay, fail or lose them."""

import http.client
import os
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY, SECRET = "tarn-tests", "not-a-real-secret"


def start_minio(program, folder):
    """The server's process and its port. Another process may take a free port first."""
    for _ in range(5):
        if started := _try_minio(program, folder):
            return started
    raise RuntimeError("MinIO did not start")


def _try_minio(program, folder):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    settings = {"ROOT_USER": KEY, "ROOT_PASSWORD": SECRET, "BROWSER": "off", "UPDATE": "off"}
    environment = os.environ | {f"MINIO_{name}": value for name, value in settings.items()}
    command = [program, "server", "--quiet", "--address", f"127.0.0.1:{port}"]
    command += ["--certs-dir", folder / "certs", folder / "data"]
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    for _ in range(1200):
        if process.poll() is not None:
            return None
        try:
            connection = http.client.HTTPConnection("127.0.0.1", port, timeout=5)
            connection.request("GET", "/minio/health/cluster")
            if connection.getresponse().status == 200:
                return process, port
        except (OSError, http.client.HTTPException):
            pass
        time.sleep(0.1)
    process.kill()
    process.wait()
    return None


class Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    upstream = None

    def log_message(self, *_):
        pass

    def answer(self, status, headers, body):
        self.send_response_only(status)
        kept = {name: value for name, value in headers if name.lower() != "transfer-encoding"}
        if self.command != "HEAD" or not kept:
            kept["Content-Length"] = str(len(body))
        for name, value in kept.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def relay(self):
        proxy = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = proxy.fault(self.command, self.path)
        time.sleep(proxy.delay)
        if isinstance(fault, int):
            return self.answer(fault, [], b"")
        if fault == "late error":
            return self.answer(200, [], b"<Error><Code>InternalError</Code></Error>")
        if fault == "ignore condition":
            del self.headers["If-None-Match"]
        self.upstream = self.upstream or http.client.HTTPConnection("127.0.0.1", proxy.upstream_port)
        self.upstream.request(self.command, self.path, body, dict(self.headers))
        reply = self.upstream.getresponse()
        data = reply.read()
        proxy.log.append((self.command, self.path, len(data)))
        if fault == "lose reply":
            self.close_connection = True
            return None
        return self.answer(reply.status, reply.getheaders(), data)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay  # noqa: N815


class Proxy(ThreadingHTTPServer):
    """`fault(method, path)` gives None, a status to answer with, or the name of a misdeed."""

    request_queue_size = 256

    def __init__(self, upstream_port):
        super().__init__(("127.0.0.1", 0), Relay)
        self.upstream_port, self.delay, self.log = upstream_port, 0, []
        self.fault = lambda method, path: None
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, request, client_address):
        """Killed clients and withdrawn prefetches hang up."""
