"""The chat page, in a real browser and against the real server."""

import json
import random

import pytest
from selenium.webdriver import Keys

from support.browser import Page, Proxy, start_browser
from support.engines import wait_until
from support.markdown_cases import FLOODS, HALF_STREAMED, PIECES, WHOLE
from support.scripted import scripted_folder
from support.server import serving

ANSWER = "one two three"
GREEDY = ["--temperature", "0"]
TITLES = "[data-action=open]"
# Shows each list of texts in a view of its own. All but the last of a list are still growing.
RENDER = """
const [lists, isGrowing] = arguments;
const UNCHECKED = / (class|type|data-action|aria-label|title|target|rel)="[^"]*"/g;
return import("./page/markdown.js").then(({ MarkdownView }) => lists.map((texts) => {
  const view = new MarkdownView(document.createElement("div"));
  texts.forEach((text, i) => view.show(text, isGrowing || i < texts.length - 1));
  return view.root.innerHTML.replace(UNCHECKED, "");
}));
"""


@pytest.fixture(scope="module")
def browser():
    with start_browser() as browser:
        yield browser


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    name = str(tmp_path_factory.mktemp("page") / "scripted")
    return scripted_folder("<think>", "?", "</think>", ANSWER, name=name)


@pytest.fixture(scope="module")
def server(folder):
    with serving(folder, *GREEDY) as server:
        yield server


@pytest.fixture
def proxy(server):
    """Its port is new, so the page's storage is empty."""
    with Proxy(server.url) as proxy:
        yield proxy


@pytest.fixture
def page(browser, proxy):
    browser.get(proxy.url)
    yield Page(browser)
    # A refused request is logged too, but a script's error or a breach of the policy is a fault.
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []


def test_a_reply_has_folded_reasoning_and_a_rate(page, server):
    page.browser.get(server.url)
    page.ask("<b>Hi</b>")
    assert page.texts(".question") == page.texts(TITLES) == ["<b>Hi</b>"]
    assert page.texts(".answer") == page.texts("#status") == [ANSWER]
    assert page["#model"].text == "scripted"
    assert page[".facts"].text.endswith(" tokens/s")
    assert page[".reasoning"].text == "Reasoning"
    page["summary"].click()
    assert page[".reasoning > div"].text == "?"

    page["[data-action=copy-reply]"].click()
    wait_until(lambda: page.texts("[data-action=copy-reply]") == ["Copied"])
    page["#prompt"].send_keys(Keys.CONTROL, "v")
    assert page["#prompt"].get_property("value") == ANSWER


def test_settings_and_earlier_turns_are_sent(page, proxy):
    page.ask("a")
    assert not proxy.bodies[0].keys() & {"temperature", "top_p", "max_tokens"}
    page.save_settings(system="s", temperature="0", top_p="0.5", max_tokens="2")
    page.browser.refresh()
    page.ask("b")
    sent = proxy.bodies[1]
    assert (sent["temperature"], sent["top_p"], sent["max_tokens"]) == (0, 0.5, 2)
    turns = [("system", "s"), ("user", "a"), ("assistant", ANSWER), ("user", "b")]
    assert sent["messages"] == [{"role": role, "content": text} for role, text in turns]
    assert page.texts(".facts")[1].endswith("Cut off by the token limit")


def test_a_reply_streams_and_can_be_stopped_and_retried(page, proxy):
    proxy.cut_at = b" three"
    page.send("a")
    wait_until(lambda: page.texts(".answer") == ["one two"])
    page["#stop"].click()
    page.wait_for_reply()
    assert page[".facts"].text.endswith("Stopped")

    page["[data-action=retry]"].click()
    wait_until(lambda: len(proxy.bodies) == 2 and page.texts(".answer") == ["one two"])
    page.browser.refresh()
    assert page.texts(".answer") == ["one two"]

    proxy.cut_at = b""
    page["[data-action=retry]"].click()
    page.wait_for_reply()
    assert page.texts(".answer") == [ANSWER]
    assert proxy.bodies[2] == proxy.bodies[0]


def test_a_broken_stream_keeps_its_text_and_says_why(page, proxy):
    proxy.cut_at = b" three"
    proxy.resume.set()
    page.ask("a")
    proxy.ending = b': waiting\n\ndata: {"error": {"message": "<i>no memory"}}\n\n'
    page.ask("b")
    assert page.texts(".answer") == ["one two"] * 2
    lost = "The connection was lost before the reply ended."
    assert page.texts(".turn .error") == [lost, "<i>no memory"]


def test_a_refused_question_is_not_sent_again(page):
    page.run("document.getElementById('prompt').value = 'x '.repeat(5000)")
    page.ask("")
    assert "context" in page[".turn .error"].text
    page.ask("a")
    assert page.texts(".answer") == ["", ANSWER]


def test_the_key_is_asked_for_until_it_is_right(page, folder):
    with serving(folder, *GREEDY, "--api-key", "right") as server:
        page.browser.get(server.url)
        wait_until(lambda: "needs an API key" in page["#key-request"].text)
        page.save_settings(key="wrong")
        wait_until(lambda: "refused" in page["#key-request"].text)
        page.save_settings(key="right")
        wait_until(lambda: page["#model"].text == "scripted")
        page.ask("a")
        assert page.texts(".answer") == [ANSWER]
        assert "right" not in page.run("return JSON.stringify(localStorage)")
    page.ask("b")
    assert page.texts(".turn .error")[1] == "The server cannot be reached."


def test_keys_and_an_input_method(page, proxy):
    proxy.cut_at = b" three"
    page.browser.switch_to.active_element.send_keys(Keys.ENTER, "a", Keys.SHIFT, Keys.ENTER)
    composition = {"text": "に", "selectionStart": 1, "selectionEnd": 1}
    page.browser.execute_cdp_cmd("Input.imeSetComposition", composition)
    page.browser.execute_cdp_cmd("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter"})
    page.browser.execute_cdp_cmd("Input.insertText", {"text": "日"})
    assert page.texts(".question") == []
    page.send("")
    assert page.texts(".question") == ["a\n日"]
    page["#prompt"].send_keys(Keys.ESCAPE)
    page.wait_for_reply()
    assert page[".facts"].text.endswith("Stopped")


def test_conversations_outlast_the_page_until_deleted(page):
    page.ask("a")
    page["#new-chat"].click()
    page.ask("b")
    page.browser.refresh()
    assert (page.texts(TITLES), page.texts(".question")) == (["b", "a"], ["b"])
    page["[title=a]"].click()
    assert (page.texts(".question"), page.texts(".answer")) == (["a"], [ANSWER])
    page.delete("a")
    assert page.texts(".question") == []
    page.browser.refresh()
    assert page.texts(TITLES) == ["b"]


def test_format_1_is_read_and_others_are_left_alone(page):
    turn = {"question": "q", "reasoning": "", "content": "```\n<x>\n```", "finish": "stop"}
    entry = {"version": 1, "title": "old", "updated": 1, "turns": [turn]}
    entries = {"1": json.dumps(entry), "2": json.dumps(entry | {"version": 2}), "3": "{"}
    entries = {f"lanewise:/chat/:chat:{name}": text for name, text in entries.items()}
    page.run("Object.assign(localStorage, arguments[0])", entries)
    page.browser.refresh()
    assert "newer version" in page["#notice"].text
    assert page.texts(TITLES) == ["old"]
    page[TITLES].click()
    page["[data-action=copy-code]"].click()
    wait_until(lambda: page.texts("[data-action=copy-code]") == ["Copied"])
    page["#new-chat"].click()
    page.ask(Keys.CONTROL + "v" + Keys.NULL)
    assert page.texts(".question") == ["<x>"]
    assert entries.items() < page.run("return { ...localStorage }").items()


def test_two_tabs_that_continue_one_conversation_keep_both(page, proxy):
    page.ask("a")
    first, address = page.browser.current_window_handle, page.browser.current_url
    proxy.cut_at = b" three"
    page.send("b")
    wait_until(lambda: page.texts(".answer") == [ANSWER, "one two"])
    proxy.cut_at = b""
    page.browser.switch_to.new_window("tab")
    page.browser.get(address)
    page.ask("c")
    proxy.resume.set()
    wait_until(lambda: len(page.texts(TITLES)) == 2)
    assert page.texts(".question") == ["a", "b", "c"]
    page.browser.close()
    page.browser.switch_to.window(first)
    assert page.texts(".question") == ["a", "b"]
    assert "Another tab" in page["#notice"].text
    assert sorted(page.texts(TITLES)) == ["a", "a (copy)"]


def test_full_storage_is_reported_and_deleting_makes_room(page):
    page.ask("a" * 30)
    page.run("""for (let size = 1 << 23; size > 0; size >>= 1) {
      try { localStorage[size] = "x".repeat(size); } catch {}
    }""")
    page["#new-chat"].click()
    page.ask("b")
    assert "storage is full" in page["#notice"].text
    assert page.texts(TITLES)[0] == "Not saved: b"
    page.delete("a" * 30)
    page.browser.refresh()
    assert (page.texts(TITLES), page.texts(".answer")) == (["b"], [ANSWER])


def test_a_dark_phone_with_named_controls(page, request):
    command = page.browser.execute_cdp_cmd
    request.addfinalizer(lambda: command("Emulation.clearDeviceMetricsOverride", {}))
    phone = {"width": 320, "height": 640, "deviceScaleFactor": 1, "mobile": False}
    command("Emulation.setDeviceMetricsOverride", phone)
    colors = set()
    for scheme in ("dark", "light"):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        command("Emulation.setEmulatedMedia", {"features": features})
        colors.add(page["body"].value_of_css_property("background-color"))
    assert len(colors) == 2

    page.ask("w" * 40)
    assert page["body"].get_property("scrollWidth") == 320
    assert page["#scroller"].get_property("scrollWidth") <= 320
    assert not page["#sidebar"].is_displayed()
    for opener in ("#menu", "#open-settings"):
        page.run("arguments[0].click()", page[opener])
        nodes = command("Accessibility.getFullAXTree", {})["nodes"]
        roles = {"button", "textbox", "spinbutton"}
        names = [node["name"]["value"] for node in nodes if node["role"]["value"] in roles]
        assert len(names) >= 7 and all(names)


def test_markdown(page):
    for cases, is_growing in [(WHOLE, False), (HALF_STREAMED, True)]:
        found = page.run(RENDER, [[text] for text in cases], is_growing)
        assert dict(zip(cases, found, strict=True)) == cases


def test_streamed_markdown_ends_as_the_whole_text_does(page):
    draw = random.Random(0)
    texts = ["\n\n".join(WHOLE), *("".join(draw.choices(PIECES, k=30)) for _ in range(300))]
    prefixes = [[text[: end + 1] for end in range(len(text))] for text in texts]
    assert page.run(RENDER, prefixes, False) == page.run(RENDER, [[x] for x in texts], False)


def test_floods_of_markers_are_shown(page):
    texts = [[flood * (30_000 // len(flood)) + "end"] for flood in FLOODS]
    assert all("end" in html for html in page.run(RENDER, texts, False))
