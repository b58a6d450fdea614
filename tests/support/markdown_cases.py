"""Texts for the chat page's Markdown, each with the HTML that it must become."""


def link(address: str, label: str = "") -> str:
    return f'<a href="{address}">{label or address}</a>'


def code(language: str, text: str) -> str:
    bar = f"<div><span>{language}</span><button>Copy</button></div>"
    return f"<div>{bar}<pre><code>{text}</code></pre></div>"


def items(*texts: str) -> str:
    return "".join(f"<li><p>{text}</p></li>" for text in texts)


def table(head: str, body: str = "") -> str:
    return f"<div><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"


SITE = "https://example.invalid/"
WHOLE = {
    "# One\n### C# ##\n#tag": "<h1>One</h1><h3>C#</h3><p>#tag</p>",
    "a\r\nb\r\n\r\n---\r\nc": "<p>a\nb</p><hr><p>c</p>",
    "*a* __b__ ***c*** ~~d~~": "<p><em>a</em> <strong>b</strong> "
    "<em><strong>c</strong></em> <del>d</del></p>",
    "**a *b*** *c **d** e*": "<p><strong>a <em>b</em></strong> <em>c <strong>d</strong> e</em></p>",
    "**注意:**这是": "<p><strong>注意:</strong>这是</p>",
    "a_b_c, 2*3*4, x**2 + y**2, 1 * 2, ~5, **a": "<p>a_b_c, 2*3*4, x**2 + y**2, 1 * 2, ~5, **a</p>",
    r"\*a\* C:\dir": r"<p>*a* C:\dir</p>",
    "`*a*` `` ` `` `b": "<p><code>*a*</code> <code>`</code> `b</p>",
    "```py\n# a\n\n\t- b\n```\nc": code("py", "# a\n\n\t- b") + "<p>c</p>",
    "````\n```\n````": code("", "```"),
    "- a\n  - b\n\n- c": f"<ul><li><p>a</p><ul>{items('b')}</ul></li>{items('c')}</ul>",
    "9. a\n10. b\n  * c": f'<ol start="9">{items("a")}<li><p>b</p><ul>{items("c")}</ul></li></ol>',
    "1. a\n   ```\n    b\n   ```": f'<ol start="1"><li><p>a</p>{code("", " b")}</li></ol>',
    "> a\n> > b\n\nc": "<blockquote><p>a</p><blockquote><p>b</p></blockquote></blockquote><p>c</p>",
    "x\n| a | b |\n|:-|-:|\n| `c\\|d` | |": "<p>x</p>"
    + table("<th>a</th><th>b</th>", "<tr><td><code>c|d</code></td><td></td></tr>"),
    "a | b\nc": "<p>a | b\nc</p>",
    f'[*a*]({SITE}b_(c) "title")': f"<p>{link(SITE + 'b_(c)', '<em>a</em>')}</p>",
    f"({SITE}a_b_c). <{SITE}>": f"<p>({link(SITE + 'a_b_c')}). {link(SITE)}</p>",
    f"[{SITE}]({SITE}a) x[0]": f"<p>{link(SITE + 'a', SITE)} x[0]</p>",
    # What follows must not become markup, script or a request.
    "<script>alert(1)</script>&lt;": "<p>&lt;script&gt;alert(1)&lt;/script&gt;&amp;lt;</p>",
    "<img src=x onerror=alert(1)>": "<p>&lt;img src=x onerror=alert(1)&gt;</p>",
    f"![a]({SITE}b.png)": f"<p>{link(SITE + 'b.png', 'a')}</p>",
    "[a](javascript:alert(1))": "<p>[a](javascript:alert(1))</p>",
    "[a](data:text/html,b) [c](//d) [e](/f)": "<p>[a](data:text/html,b) [c](//d) [e](/f)</p>",
    f'[a]({SITE}"onclick="b)': f"<p>{link(SITE + '%22onclick=%22b', 'a')}</p>",
    '```"><b>\n</code><b>': code('"&gt;&lt;b&gt;', "&lt;/code&gt;&lt;b&gt;"),
}
HALF_STREAMED = {
    "a **b": "<p>a <strong>b</strong></p>",
    "a **b*": "<p>a <strong>b</strong></p>",
    "a **": "<p>a </p>",
    "a `b": "<p>a <code>b</code></p>",
    "a [b](https://exa": "<p>a b</p>",
    "a\n-": "<p>a</p>",
    "a\n\n##": "<p>a</p>",
    "```c\nb\n``": code("c", "b"),
    "- *a\n- *b": f"<ul>{items('*a', '<em>b</em>')}</ul>",
    "| a | b": table("<th>a</th><th>b</th>"),
    "| a | b |\n|--": table("<th>a</th><th>b</th>"),
}
#: Each is repeated, to overflow the stack of a recursive parser or to stall a quadratic one.
FLOODS = [">", "- ", "*a ", "a* ", "**a _", "[", "[](", "[http://", "`a``", "|-", "1.\n", " ", "\\"]
#: Random texts are made of these.
PIECES = [
    *["\n", "\n", "\n\n", " ", "  ", "\t", "a", "b c", "- ", "1. ", "2", "> ", "# ", "```", "~~~"],
    *[
        "*",
        "**",
        "_",
        "`",
        "[",
        "](",
        ")",
        "!",
        "|",
        "|-|",
        "---",
        "\\",
        "<b>",
        "javascript:",
        SITE,
    ],
]
