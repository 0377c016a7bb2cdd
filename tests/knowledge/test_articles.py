import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand.cli.articles_check import check_articles
from deskhand.knowledge import Passage
from deskhand.knowledge.articles import MAX_PASSAGE, _parts
from deskhand.sources import web_address
from tests.knowledge.documents import pdf, word

RETURNS = """---
title: Returns
url: https://shop.example/returns
---
# Returns

Keep the box.

## Kettles

### Steel ###

Descale it first. <!-- Ask legal about zebras. -->

```sh
# rinse
```

Lamps
-----
Take out the bulb.
"""


@pytest.mark.parametrize("save", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n"), "\n\n{}".format])
def test_an_article_is_split_at_its_headings(shelf, save):
    shelf.write("shop/returns.MD", save(RETURNS))
    text = "Kettles › Steel\n\nDescale it first. \n\n```sh\n# rinse\n```"
    assert shelf.search("steel kettle", []) == [
        Passage("shop/returns.MD", "Returns", "https://shop.example/returns", text)
    ]
    assert shelf.search("bulbs", [])[0].text == "Lamps\n\nTake out the bulb."
    assert shelf.search("zebras", []) == []


PAGE = """<html><head><meta charset="gbk"><title>Shop</title><link rel="canonical" href="https://shop.example/care"></head>
<body><nav>Descale menu</nav><h1>Care</h1><h2>Kettles</h2><p>Descale 水壶.</p><script>descale()</script>
<h2>Lamps</h2><p>Dust them.</p></body></html>"""


@pytest.mark.parametrize(
    ("name", "content", "title", "url", "text"),
    [
        ("kettle_care.txt", "Descale it.", "kettle care", None, "Descale it."),
        ("a.html", PAGE.encode("gbk"), "Care", "https://shop.example/care", "Kettles\n\nDescale 水壶."),
        ("a.pdf", pdf("Descale it.", "Care"), "Care", None, "Descale it."),
        (
            "a.docx",
            word(
                ("Heading1", "Care"),
                ("Heading2", "Kettles"),
                ("", "Descale it."),
                ("Heading2", "Lamps"),
                ("", "Dust."),
            ),
            "Care",
            None,
            "Kettles\n\nDescale it.",
        ),
        ("a.md", "---\nA rule, and no front matter\n---\nDescale it.", "a", None, None),
    ],
    ids=["text", "html", "pdf", "word", "rules"],
)
def test_each_format_is_read(shelf, name, content, title, url, text):
    shelf.write(name, content)
    (found,) = shelf.search("descaling", [])
    assert (found.title, found.url, found.text) == (title, url, text or found.text)


UNREADABLE = {
    "torn.pdf": (pdf("Descale")[:200], "damaged"),
    "scan.pdf": (pdf(""), "OCR"),
    "locked.pdf": (pdf("Descale", password="secret"), "password"),
    "torn.docx": (b"Descale", "damaged"),
    "old.doc": (b"Descale", "save it as .md"),
    "wide.txt": ("Descale".encode("utf-16"), "UTF-8"),
    "colon.md": ("---\ntitle: Care: kettles\n---\nDescale", "in quotes"),
    "empty.md": ("", "no text"),
}


def test_a_file_that_cannot_be_read_is_named_and_stops_nothing(shelf, monkeypatch, caplog):
    for name, (content, _) in UNREADABLE.items():
        shelf.write(name, content)
    for name in ("good.md", ".draft.md", "~$lock.docx", "photo.PNG", "../langgraph.json"):
        shelf.write(name, "Descale")
    assert shelf.sources("descale") == shelf.sources("descale") == ["good.md"]
    assert caplog.text.count("is left out") == len(UNREADABLE)

    monkeypatch.chdir(shelf.folder.parent)
    summary, *faults = check_articles().splitlines()
    assert summary.startswith("1 in knowledge/")
    for fault, (name, (_, advice)) in zip(faults, sorted(UNREADABLE.items()), strict=True):
        assert f"knowledge/{name} is left out" in fault
        assert advice in fault


@pytest.mark.parametrize(
    "head",
    [
        "---\nroles: [staff]\n---",
        "---\nRoles: Staff, manager\n---",
        "---\nroles:\n  - staff\n...",
        "\ufeff\r\n--- \r\nroles: staff\r\n--- ",
        "<!-- A note -->\n---\nroles: staff\n---",
        '+++\nroles = ["staff"]\n+++',
        '---\n{"roles": ["staff"]}\n---',
        "---\ntitle: a <!-- b\nroles: [staff]\n---\n-->",
    ],
)
def test_an_article_with_roles_is_found_only_by_those(shelf, head):
    shelf.write("secret.md", f"{head}\nThe voucher code is 42.")
    assert shelf.sources("voucher code", ["customer", "analyst", "", " "]) == []
    assert shelf.sources("voucher code", ["customer", "staff"]) == ["secret.md"]


@pytest.mark.parametrize(
    ("head", "encoding"),
    [
        ("---\r\nroles: [staff]\r\n---\r\n", "utf-8-sig"),
        ("---\r\nroles: [staff]\r\n---\r\n", "utf-16"),
        ("---\rroles: [staff]\r---\r", "utf-8"),
        ("----\nroles: [staff]\n----\n", "utf-8"),
        ("---\nroles: [staff]\n...\n", "utf-8"),
        ("<!DOCTYPE html>\n<!-- A note -->\n---\nroles: [staff]\n---\n", "utf-8"),
    ],
)
def test_so_is_a_page_with_front_matter(shelf, head, encoding):
    shelf.write("secret.html", f"{head}<main>The voucher code is 42.</main>".encode(encoding))
    assert (shelf.sources("voucher"), shelf.sources("voucher", ["staff"])) == ([], ["secret.html"])


@pytest.mark.parametrize(
    "head",
    [
        "---\nroles:\n---",
        "---\nroles: []\n---",
        "---\nrole: staff\n---",
        "---\nroles:staff\n---",
        "---\nroles：staff\n---",
        "---\nroles: [staff\n---",
        "---\nroles: [staff]",
        "roles: [staff]\n---",
        "# Vouchers\n---\nroles: [staff]\n---",
        "---\ntitle: Vouchers\n---\n---\nroles: [staff]\n---",
        "---\nmeta:\n  roles: [staff]\n---",
        "---\nroles: [staff]\nroles: [customer]\n---",
        "---\nroles [staff]\n---",
        "---\nallowed_roles: [staff]\n---",
        "---\n角色: [staff]\n---",
        "---\n\u200broles: [staff]\n---",
        "---\n- roles: [staff]\n---",
        "---\nmeta: {title: x, roles: [staff]}\n---",
        '+++\nparams.roles = ["staff"]\n+++',
        "--- roles: [staff] ---",
        '{"title": "x", "roles": ["staff"]}',
        "<!-- roles: staff -->",
        "<!-- roles: staff -->\n---\ntitle: Vouchers\n---",
        "---\ntitle: Vouchers\n---\nroles: [staff]",
        "**Roles:** staff",
        "Text.\n\n" * 20 + "---\ntitle: Vouchers\nroles: [staff]\n---",
    ],
)
def test_unclear_roles_hide_the_article_from_everyone(shelf, head):
    shelf.write("secret.md", f"{head}\nThe voucher code is 42.")
    shelf.write("secret.html", f"{head}\n<main>The voucher code is 42.</main>")
    assert shelf.sources("voucher code", ["customer", "staff"]) == []


def test_so_does_a_meta_tag(shelf):
    shelf.write("secret.html", '<head><meta name="Roles" content="staff"></head>The voucher code is 42.')
    assert shelf.sources("voucher code", ["customer", "staff"]) == []


def test_an_article_that_only_speaks_of_roles_is_public(shelf):
    shelf.write(
        "a.md", '---\ntitle: "User roles: a guide"\n---\nTwo roles: buyer, owner.\n```\nroles: [a]\n```'
    )
    shelf.write("b.html", '<script>x = {role: 1}</script><main\nrole="main">Roles of a buyer</main>')
    shelf.write("c.md", "- Roles [explained](https://shop.example) for a buyer")
    assert sorted(shelf.sources("buyer")) == ["a.md", "b.html", "c.md"]


@pytest.mark.parametrize(
    "url",
    [
        "javascript:alert(1)",
        " JavaScript://a.example/%0aalert(1)",
        "java\tscript:a",
        "data:text/html,a",
        "//a.example",
        "http://[",
        "https://a.example/\x1b]8",
        5,
    ],
)
def test_only_a_web_address_is_kept(url):
    assert web_address(url) is None
    assert web_address('HTTPS://shop.example/退货 "a"') == "https://shop.example/退货%20%22a%22"


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(st.sampled_from(["a", " ", "\n", "\n\n", ". ", "退。"]), st.integers(1, 1500)), max_size=8
    )
)
def test_a_long_section_is_cut_with_nothing_lost(runs):
    text = "".join(piece * times for piece, times in runs)
    parts = list(_parts(text))
    assert all(0 < len(part) <= MAX_PASSAGE for part in parts)
    assert "".join("".join(parts).split()) == "".join(text.split())
