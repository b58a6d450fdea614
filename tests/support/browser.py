"""The chat page in a headless Chromium, and a reverse proxy to put before its server."""

import contextlib
import http.client
import http.server
import json
import shutil
import threading
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

import pytest
from selenium import webdriver
from selenium.webdriver.remote.webelement import WebElement

from support.engines import wait_until

FLAGS = [
    "--headless",
    "--no-sandbox",  # Its sandbox does not start as root or in most containers.
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--window-size=1100,800",
]


def start_browser() -> webdriver.Chrome:
    """With the system's driver, so that Selenium downloads nothing."""
    browser, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not browser or not driver:
        pytest.skip("chromium and chromium-driver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    for flag in FLAGS:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


class Page:
    def __init__(self, browser: webdriver.Chrome) -> None:
        self.browser = browser
        self.run = browser.execute_script

    def __getitem__(self, selector: str) -> WebElement:
        return self.browser.find_element("css selector", selector)

    def texts(self, selector: str) -> list[str]:
        script = "return [...document.querySelectorAll(arguments[0])].map((x) => x.textContent)"
        return self.run(script, selector)

    def wait_for_reply(self) -> None:
        wait_until(lambda: self.texts("[data-action=retry]"))

    def send(self, text: str) -> None:
        self["#prompt"].send_keys(text, webdriver.Keys.ENTER)

    def ask(self, text: str) -> None:
        self.send(text)
        self.wait_for_reply()

    def save_settings(self, **values: str) -> None:
        if not self["#settings"].get_property("open"):
            self["#open-settings"].click()
        for name, value in values.items():
            self[f"[name={name}]"].clear()
            self[f"[name={name}]"].send_keys(value)
        self["#save-settings"].click()

    def delete(self, title: str) -> None:
        self[f"[aria-label='Delete \"{title}\"']"].click()
        self.browser.switch_to.alert.accept()


class Proxy(http.server.ThreadingHTTPServer):
    """Serves `target` under /chat/, and keeps the bodies of the requests.

    If `cut_at` is set, a stream stops before the line with those bytes. Once `resume` is set, it
    then gets `ending`, and the connection closes.
    """

    def __init__(self, target: str) -> None:
        super().__init__(("127.0.0.1", 0), _Forwarder)
        self.target = urlsplit(target).netloc
        self.url = f"http://127.0.0.1:{self.server_port}/chat/"
        self.bodies: list[Any] = []
        self.cut_at = self.ending = b""
        self.resume = threading.Event()

    def __enter__(self) -> "Proxy":
        threading.Thread(target=self.serve_forever, args=[0.01]).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.resume.set()
        self.shutdown()
        self.server_close()


class _Forwarder(http.server.BaseHTTPRequestHandler):
    server: Proxy

    def forward(self) -> None:
        if not self.path.startswith("/chat/"):
            self.send_error(404)
            return
        if body := self.rfile.read(int(self.headers.get("Content-Length", 0))):
            self.server.bodies.append(json.loads(body))
        upstream = http.client.HTTPConnection(self.server.target)
        with contextlib.closing(upstream), contextlib.suppress(ConnectionError):
            path = self.path.removeprefix("/chat")
            upstream.request(self.command, path, body or None, dict(self.headers))
            response = upstream.getresponse()
            self.send_response(response.status)
            for name in ("Content-Type", "Content-Security-Policy"):
                self.send_header(name, response.getheader(name, ""))
            self.end_headers()
            for part in self.cut(response) if body else [response.read()]:
                self.wfile.write(part)

    def cut(self, response: http.client.HTTPResponse) -> Iterator[bytes]:
        mark = self.server.cut_at
        for line in response:
            if mark and mark in line:
                self.server.resume.wait()
                yield self.server.ending
                return
            yield line

    do_GET = do_POST = forward

    def log_message(self, *_: object) -> None:
        pass
