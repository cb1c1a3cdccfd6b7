"""Reads the manual's Markdown: its sections, tables and code blocks."""

import re

from support.checkout import ROOT

FENCED_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)


def read_page(name):
    return (ROOT / "docs" / name).read_text()


def code_blocks(text):
    """The language and the contents of each fenced block."""
    return FENCED_BLOCK.findall(text)


def sections(text):
    """The text under each second-level heading, by that heading."""
    parts = re.split(r"^## (.*)\n", text, flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def table_rows(text, first_heading):
    """The rows, as lists of cells, of every table whose first column has that heading."""
    tables = re.findall(rf"^\| {first_heading} \|.*\n.*\n((?:\|.*\n)+)", text, re.MULTILINE)
    return [
        [cell.strip().replace(r"\|", "|") for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
        for line in "".join(tables).splitlines()
    ]
