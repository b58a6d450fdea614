"""Who may use the server."""

import os
from pathlib import Path

import openai
import pytest

from support.command import refusal
from support.served_models import HI
from support.server import serving

BODY = {"prompt": "Hi", "max_tokens": 1}


def cors_headers(reply):
    return {name: value for name, value in reply.headers.items() if name.startswith("Access-")}


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:1", "127.0.0.1:80", "[::1]", "[::1]:9"])
def test_a_name_of_loopback_passes(server, host):
    assert server.send("/v1/completions", BODY, Host=host).status == 200


@pytest.mark.parametrize(
    "host", ["example.com", "localhost.example.com", "127.0.0.1.example.com:80", "0.0.0.0", ""]
)
@pytest.mark.parametrize("path", ["/", "/health", "/v1/models"])
def test_a_foreign_host_is_refused(server, host, path):
    assert server.send(path, Host=host).status == 403


@pytest.mark.parametrize("origin", ["https://example.com", "null", "http://localhost:1", ""])
@pytest.mark.parametrize("method", ["POST", "OPTIONS"])
def test_a_foreign_origin_is_refused(server, origin, method):
    reply = server.send("/v1/completions", BODY, method, Origin=origin)
    assert (reply.status, cors_headers(reply)) == (403, {})
    assert b"example" not in reply.body


def test_the_servers_own_origin_passes_without_cors(server):
    for origin in (server.url, f"http://localhost:{server.port}"):
        reply = server.send("/v1/completions", BODY, Origin=origin)
        assert (reply.status, cors_headers(reply)) == (200, {})


def test_listed_origins_and_hosts_pass(random_model):
    site = "https://app.example.com"
    options = f"--allow-origin {site}/ --allow-host llm.example.com --api-key k --context 64"
    with serving(random_model, *options.split()) as server:
        asked = {"Origin": site, "Access_Control_Request_Headers": "authorization, x-stainless-os"}
        reply = server.send("/v1/completions", None, "OPTIONS", **asked)
        assert reply.status == 204
        assert reply.headers["Access-Control-Allow-Headers"] == "authorization, x-stainless-os"
        reply = server.send("/v1/models", Origin=site)
        assert (reply.status, cors_headers(reply)) == (401, {"Access-Control-Allow-Origin": site})
        assert server.send("/health", Origin=site + ".org").status == 403
        proxied = {"Host": "llm.example.com", "Origin": "https://llm.example.com"}
        assert server.send("/", **proxied).status == 200


@pytest.mark.parametrize("way", ["flag", "file", "environment"])
def test_a_key_guards_all_but_health_and_the_page(random_model, way):
    Path("keys").write_bytes(b"\xef\xbb\xbfolder\r\n\r\n secret \r\n")
    options = {"flag": ["--api-key", "secret"], "file": ["--api-key-file", "keys"]}.get(way, [])
    environment = os.environ | {"LANEWISE_API_KEY": "secret" if way == "environment" else "unused"}
    with serving(random_model, *options, "--context", "64", "--log-requests", env=environment) as s:
        for key in ("secre", "secrets", "secretsecret", "Secret", "unused"):
            with pytest.raises(openai.AuthenticationError):
                s.client(key).models.list()
        for path in ("/v1/models", "/metrics", "/tokenize", "/nothing"):
            assert s.send(path).status == 401
        assert s.send("/health").status == s.send("/").status == 200
        messages = [HI[0] | {"content": "private words"}]
        s.client("secret").chat.completions.create(model="", messages=messages, max_tokens=1)
        assert s.send("/v1/models", Authorization="bearer older").status == (
            200 if way == "file" else 401
        )
        assert "200 /v1/chat/completions\n" in s.log()
        assert "private" not in s.log() and "secret" not in s.log()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--host 0.0.0.0", "needs an API key"),
        ("--api-key-file empty", "empty has no API key"),
        ("--api-key-file absent", "absent"),
        ("--api-key clé", "printable ASCII"),
        ("--allow-origin example.com", "must be like https://"),
    ],
)
def test_an_unsafe_setting_is_refused_before_the_model_loads(options, words):
    Path("empty").write_text("\n")
    assert words in refusal(f"serve no-such-model --port 0 {options}")


def test_another_address_takes_any_host(random_model):
    with serving(random_model, "--host", "0.0.0.0", "--api-key", "k", "--context", "64") as server:
        assert server.send("/health", Host="llm.example.com").status == 200
        assert server.send("/health", Origin="https://example.com").status == 403
