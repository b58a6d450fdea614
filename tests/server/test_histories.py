"""Histories that OpenAI's API takes, under templates that are stricter."""

from pathlib import Path

import pytest

from support.server import serving

SHOW = (
    "{% for m in messages %}RULE{{ m.role }}:{{ m.reasoning_content }}|{{ m.content }}"
    "{{ '@' + m.tool_call_id if m.tool_call_id }}"
    "{% for c in m.tool_calls %}<{{ c.id }} {{ c.function.arguments | tojson }}>{% endfor %};"
    "{% endfor %}"
)
ORDER = "(m.role == 'user' and loop.previtem and loop.previtem.role in ['user', 'tool'])"
IDS = "(m.tool_call_id and m.tool_call_id | length != 9)"


def refusing(condition):
    return SHOW.replace("RULE", f"{{{{ raise_exception('no') if {condition} }}}}")


def say(role, content="", **members):
    return {"role": role, "content": content, **members}


def call(name, arguments="{}"):
    return {"id": name, "function": {"name": "f", "arguments": arguments}}


def result(name):
    return say("tool", name.upper(), tool_call_id=name)


USER = say("user", "u")
CALLING = say("assistant", "p", reasoning_content="r", tool_calls=[call("a")])


@pytest.mark.parametrize(
    ("template", "messages", "prompt"),
    [
        (
            refusing("m.role == 'developer' and not loop.first"),
            [say("developer", "d"), say("system", "s"), USER],
            "developer:|d\n\ns;user:|u;",
        ),
        (
            refusing("m.role in ['system', 'developer'] and not loop.first"),
            [say("system", "s"), USER, say("developer", "d")],
            "system:|s;user:|u;user:|d;",
        ),
        (refusing("m.role == 'system'"), [say("system", "s"), USER], "user:|s\n\nu;"),
        (
            refusing("m.content and m.reasoning_content"),
            [USER, CALLING, result("a")],
            "user:|u;assistant:|r\n\np<a {}>;tool:|A@a;",
        ),
        (
            refusing(f"{ORDER} or {IDS}"),
            [USER, USER, CALLING, result("a"), USER],
            "user:|u\n\nu;assistant:r|p<call00000 {}>;tool:|A@call00000;assistant:| ;user:|u;",
        ),
        (
            refusing("false").replace(
                "m.tool_calls", "([m.tool_calls[0]] if m.tool_calls else [])"
            ),
            [USER, say("assistant", "p", tool_calls=[call("a"), call("b")]), *map(result, "ba")],
            "user:|u;assistant:|p<a {}>;tool:|A@a;assistant:|<b {}>;tool:|B@b;",
        ),
        (
            refusing("false"),
            [USER, say("assistant", tool_calls=[call("a", '{"x')]), result("a")],
            'user:|u;assistant:|<a {"invalid_arguments": "{\\"x"}>;tool:|A@a;',
        ),
    ],
    ids=["leading", "later", "no-system", "preamble", "turns", "one-call", "cut-call"],
)
def test_a_history_is_restated_for_its_template(random_model, template, messages, prompt):
    with serving(random_model, "--chat-template", template, "--context", "256") as server:
        tokens = server.send("/tokenize", {"messages": messages}).json()["tokens"]
        assert server.send("/detokenize", {"tokens": tokens}).json()["prompt"] == prompt


def test_a_refusal_that_remains_does_not_name_the_servers_files(random_model):
    Path("private.jinja").write_text(refusing("m.content == 'u'"))
    with serving(random_model, "--chat-template", "private.jinja", "--context", "256") as server:
        reply = server.send("/v1/chat/completions", {"messages": [USER]})
    error = reply.json()["error"]
    assert (reply.status, error["param"]) == (400, "messages")
    assert error["message"].startswith("the chat template: ")
    assert "private" not in error["message"]
