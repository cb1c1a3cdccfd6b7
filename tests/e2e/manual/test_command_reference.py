"""docs/reference/commands.md has the program's commands, operands and options, and no others.

The man page is printed from the same tables as `--help`, and gives all the commands in one run.
"""

import re
import subprocess

import pytest
from support.checkout import PROGRAM
from support.manual import read_page, sections, table_rows

PAGE = read_page("reference/commands.md")
SECTIONS = sections(PAGE)


@pytest.fixture(scope="module")
def man_page():
    roff = subprocess.check_output([PROGRAM, "manual"], text=True)
    return roff.replace(r"\&", "").replace(r"\-", "-")


def terms(roff):
    return re.findall(r"^\.TP\n\.B\n(.*)", roff, re.MULTILINE)


@pytest.fixture(scope="module")
def commands(man_page):
    """The usage line and the options of each command, by its heading in the reference."""
    found = {}
    for entry in man_page.partition(".SH EXIT STATUS")[0].split("\n.SS ")[1:]:
        usage = "geosluice " + entry.partition("\n")[0].strip()
        found[re.match(r"[a-z ]+", usage)[0].strip()] = usage, set(terms(entry))
    return found


def documented_options(heading):
    borrowed = re.search(r"takes the options of \[`(.*?)`\]", SECTIONS[heading])
    if borrowed:
        return documented_options(f"geosluice {borrowed[1]}")
    return {row[0].strip("`") for row in table_rows(SECTIONS[heading], "Option")}


def test_each_command_has_a_section_and_a_line_in_the_overview(commands):
    groups = {command.rpartition(" ")[0] for command in commands} - {"geosluice"}
    headings = {heading for heading in SECTIONS if heading.startswith("geosluice ")}
    assert headings == set(commands) | groups
    overview = {re.match(r"\[`(.*?)`", row[0])[1] for row in table_rows(PAGE, "Command")}
    assert overview == {command.split()[1] for command in commands}


def test_operands_and_options_agree(commands):
    for command, (usage, options) in commands.items():
        assert SECTIONS[command].startswith(f"\n    {usage}\n")
        assert documented_options(command) == options, command


def test_help_has_a_commands_own_options_and_the_common_ones(geosluice):
    text = geosluice("query", "--help").stdout
    listed = re.findall(r"^ +((?:-\w, )?--\S+(?: \S+)?)", text, re.MULTILINE)
    expected = documented_options("geosluice query") | documented_options("Common options")
    assert {*listed, "-h, --help"} == expected


def test_exit_codes_agree(man_page):
    codes = terms(man_page.partition(".SH EXIT STATUS")[2])
    assert [row[0] for row in table_rows(SECTIONS["Exit codes"], "Code")] == codes
