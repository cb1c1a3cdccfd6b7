"""Every relative link in the project's Markdown leads to a file, and to a heading in it."""

import functools
import os
import re
from pathlib import Path
from urllib.parse import unquote

from support.checkout import ROOT
from support.manual import FENCED_BLOCK


@functools.cache
def markdown_files():
    found = []
    for folder, folders, names in os.walk(ROOT):
        folders[:] = [f for f in folders if f[0] != "." and f not in ("build", "node_modules")]
        found += [Path(folder, name) for name in names if name.endswith(".md")]
    return sorted(found)


def prose(page):
    return FENCED_BLOCK.sub("", page.read_text())


@functools.cache
def anchors(page):
    """As GitHub makes them: a repeated heading gets -1, -2 and so on."""
    found = []
    for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE):
        text = re.sub(r"\[(.*?)\]\(.*?\)", r"\1", heading)
        found.append(re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-"))
    return {f"{name}-{n}" if (n := found[:i].count(name)) else name for i, name in enumerate(found)}


def links(page):
    """Each relative link as it is written, the file that it names, and its anchor."""
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    for link in re.findall(r"\]\(([^)\s]+)\)", text):
        if not re.match(r"\w+:", link):
            path, _, anchor = unquote(link).partition("#")
            yield link, (page.parent / path).resolve() if path else page, anchor


def test_links_resolve():
    broken = [
        f"{page.relative_to(ROOT)}: {link}"
        for page in markdown_files()
        for link, target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken, "\n".join(broken)


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    pages = {page for page in markdown_files() if page.is_relative_to(index.parent)} - {index}
    assert pages - {target for _, target, _ in links(index)} == set()
