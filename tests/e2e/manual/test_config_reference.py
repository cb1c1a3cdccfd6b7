"""docs/reference/config.md has the keys that the program reads, and no others.

For a key that it does not know, `validate` lists the keys that it looked for in that section. So a
config with an unknown key in every section makes the program list all of its keys.
"""

import re

from support.checkout import ROOT
from support.manual import read_page, sections, table_rows

PAGE = read_page("reference/config.md")
UNKNOWN = "zzzzzzzzzzzzzzzzzzzz"

# Some keys are looked for only beside certain others. Each variant sets these keys, or with None
# leaves them out, in every section whose path ends so.
VARIANTS = [
    {"source.kafka": None, "source.files": None},
    {"source.files": None, "grids.library": None, "grid.library": None},
    {
        "source.kafka": None,
        "source.iceberg": None,
        "grids.library": "absent.so",
        "grid.library": "missing.so",
    },
    {"grids.library": None, "grid.library": None, "grids.type": "square", "grid.type": "square"},
]


def documented_keys():
    """The whole path of each key and section. A key may be "like" another, and have its keys."""
    rows = [(row[0].strip("`").replace("[]", ""), row[1]) for row in table_rows(PAGE, "Key")]
    keys = {key for key, _ in rows}
    for key, kind in rows:
        if like := re.fullmatch(r"like `(.*?)(\[\])?`", kind):
            members = [other for other, _ in rows if other.startswith(f"{like[1]}.")]
            keys |= {key + member.removeprefix(like[1]) for member in members}
    paths = [key.split(".") for key in keys]
    return {".".join(path[: end + 1]) for path in paths for end in range(len(path))}


def probe(keys, variant, path=""):
    """The config at `path`. Every documented key in it holds the unknown key."""
    names = {key.rpartition(".")[2] for key in keys if key.rpartition(".")[0] == path}
    section = {} if "NAME" in names else {UNKNOWN: 1}
    for name in sorted(names):
        inner = f"{path}.{name}".lstrip(".")
        fixed = [value for end, value in variant.items() if f".{inner}".endswith(f".{end}")]
        section[name] = fixed[0] if fixed else probe(keys, variant, inner)
    return section


def test_the_program_looks_for_exactly_the_documented_keys(geosluice, write_config):
    documented, accepted = documented_keys(), set()
    pattern = rf'\d: (?:(\S+): )?unknown key "{UNKNOWN}"; the keys here are (.*)'
    for variant in VARIANTS:
        problems = geosluice("validate", write_config(probe(documented, variant)), status=78).stderr
        for path, names in re.findall(pattern, problems):
            accepted |= {f"{path}.{name}".lstrip(".") for name in names.split(", ")}
    assert accepted == {key for key in documented if not key.endswith("NAME")}


def test_each_key_in_the_source_code_is_documented():
    """Finds a key that is read only in a case that VARIANTS lacks."""
    folders = [path for path in ROOT.glob("[a-z]*/") if path.name not in ("build", "tests")]
    sources = [path.read_text() for folder in folders for path in folder.rglob("*.c")]
    read = set(re.findall(r'gs_node_(?:get|require)\(\w+, "(\w+)"\)', "".join(sources)))
    assert len(read) > 100, "the pattern no longer matches the code that reads the config"
    assert read <= {key.rpartition(".")[2] for key in documented_keys()}


def test_each_top_level_key_has_its_own_section_and_a_line_in_the_overview():
    top_level = {key for key in documented_keys() if "." not in key}
    overview = {re.match(r"\[`(.*?)`", row[0])[1] for row in table_rows(PAGE, "Top-level key")}
    assert overview == top_level
    for heading, text in sections(PAGE).items():
        assert {re.match(r"`(\w+)", row[0])[1] for row in table_rows(text, "Key")} <= {heading}
