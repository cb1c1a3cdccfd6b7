"""The messages that the troubleshooting guide quotes are still the program's."""

import re

from support.checkout import PROGRAM, ROOT


def test_each_quoted_message_is_in_the_program():
    guide = (ROOT / "docs/guides/troubleshooting.md").read_text()
    headings = re.findall(r"^### (.*)$", guide, re.MULTILINE)
    assert headings
    assert [heading for heading in headings if not re.fullmatch(r"`[^`]+`", heading)] == []

    program = PROGRAM.read_bytes()
    assert [heading for heading in headings if heading.strip("`").encode() not in program] == []
