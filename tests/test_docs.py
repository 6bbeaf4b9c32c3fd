"""Runs the examples in the docs. A `text` block after one is what it must print."""

import re
import shlex

import pytest
from helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"(?<!-->\n)```(python|console)\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.S)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))],
    ids=lambda p: p.name,
)
def test_examples(page, tmp_path, monkeypatch, capsys, negscope):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code, expected in EXAMPLE.findall(page.read_text("utf-8")):
        if language == "python":
            exec(code, names)
            assert capsys.readouterr().out == expected
            continue
        for command, shown in re.findall(r"^\$ negscope (.*)\n((?:[^$].*\n)*)", code, re.M):
            printed = negscope(*shlex.split(command))
            assert shown in (printed.out + printed.err).replace("\r\n", "\n")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]
