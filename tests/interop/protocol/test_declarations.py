"""Compares each declaration in common/protocol/messages with Kafka's definition in its client jar."""

import functools
import json
import re
import textwrap
import zipfile
from pathlib import Path

import pytest

from harness.process import ROOT, kafka_tool

HEADERS = sorted((ROOT / "common/protocol/messages").glob("*.h"))
QUOTA_ENTITY = (ROOT / "common/protocol/quota_entity.h").read_text()  # Two messages share it.
COMMON_STRUCTS = (ROOT / "common/protocol/common_structs.h").read_text()
FOREVER = 32767

WIRE_TYPES = {
    "std::string": "string",
    "bool": "bool",
    "double": "float64",
    "Bytes": "bytes",
    "Records": "records",
    "Uuid": "uuid",
    "ErrorCode": "int16",
    "std::uint16_t": "uint16",
    **{f"std::int{bits}_t": f"int{bits}" for bits in (8, 16, 32, 64)},
}
# These start at -1 even where Kafka's default is 0, which matters only if older versions leave them out.
STRONG_TYPES = {
    "Offset": "int64",
    "ProducerId": "int64",
    "Timestamp": "int64",
    "BrokerId": "int32",
    "LeaderEpoch": "int32",
    "Sequence": "int32",
    "ProducerEpoch": "int16",
}
CONSTANTS = {"no_timestamp": -1, "operations_not_requested": -(2**31), "true": 1, "false": 0}
ENUMS = {
    name: {label: int(number) for label, number in re.findall(r"(\w+) = (-?\d+)", body)}
    for name, body in re.findall(
        r"enum class (\w+) : std::int8_t \{(.*?)\}",
        (ROOT / "common/protocol/enums.h").read_text() + QUOTA_ENTITY,
        re.S,
    )
}


@functools.cache
def definition(message):
    [jar] = Path(kafka_tool("classpath").strip()).parent.glob("kafka-clients-*[0-9].jar")
    text = zipfile.ZipFile(jar).read(f"common/message/{message}.json").decode()
    return json.loads(re.sub(r"^\s*//.*", "", text, flags=re.M))


def kafka_versions(text):
    if text == "none":
        return set()
    first, _, last = text.partition("-")
    return set(range(int(first.rstrip("+")), (100 if text.endswith("+") else int(last or first)) + 1))


def our_versions(place):
    bounds = re.search(r"(since|until|between)\((\d+)(?:, (\d+))?\)", place)
    if not bounds:
        return set(range(100))
    kind, one, other = bounds[1], int(bounds[2]), int(bounds[3] or 0)
    return set({"since": range(one, 100), "until": range(one + 1), "between": range(one, other + 1)}[kind])


def written_out(text):
    """The header with a nested structure for each use of a common one, and a line for each field."""

    def nested(use):
        body = re.search(rf"^struct {use[2]} \{{\n(.*?)^\}};", COMMON_STRUCTS, re.M | re.S)[1]
        body = body.replace("<Partition>", use[3] or "")
        return f"  struct {use[1]} {{\n{textwrap.indent(body, '  ')}  }};"

    def lines(listing):
        fields = "".join(f"{listing[1]}  field({member});\n" for member in re.findall(r"m\.\w+", listing[2]))
        return f"{listing[1]}static void fields(auto& m, auto& field) {{\n{fields}{listing[1]}}}"

    text = re.sub(r"^  using (?!Response)(\w+) = (\w+)(<[\w:]+>)?;", nested, text, flags=re.M)
    return re.sub(r"^( +)static void fields[^{]*\{\s*each\(field,([^)]*)\);\s*\}", lines, text, flags=re.M)


def parse_structure(body, indent):
    """[(name, type, initialiser, place)] in wire order, after checking that each member is listed once."""
    members = re.findall(rf"^{indent}(?!static|using)(\S+) (\w+)(?: = (.*?)|\{{\}})?;", body, re.M)
    places = re.findall(rf"^{indent}(?:  |static void fields.*?)field\(m\.(\w+)(.*)\);", body, re.M)
    assert [name for _, name, _ in members] == [name for name, _ in places]
    return [
        (name, kind, value, place) for (kind, name, value), (_, place) in zip(members, places, strict=True)
    ]


def parse_message(text, message):
    body = re.search(rf"^struct {message} \{{\n(.*?)^\}};", text, re.M | re.S)[1]
    nested = re.findall(r"^  struct (\w+) \{\n(.*?)^  \};", body, re.M | re.S)
    top = re.sub(r"^  struct .*?^  \};", "", body, flags=re.M | re.S)
    return parse_structure(top, "  "), {name: parse_structure(inner, "    ") for name, inner in nested}


def unwrap(kind, wrapper):
    inner = re.fullmatch(rf"std::{wrapper}<(.*)>", kind)
    return (inner[1], True) if inner else (kind, False)


def number_of(kind, initialiser):
    if not initialiser:
        return -1 if kind in STRONG_TYPES else 0
    if initialiser in CONSTANTS:
        return CONSTANTS[initialiser]
    if kind in ENUMS:
        return ENUMS[kind][initialiser.split("::")[1]]
    return int(initialiser.removeprefix(kind).strip("{}"), 0)


def check_default(kind, initialiser, field, can_be_absent):
    default = str(field.get("default", "0")).lower()
    if field["type"] == "bool" or field["type"].startswith(("int", "uint", "float")):
        if can_be_absent or "default" in field:
            assert number_of(kind, initialiser) == (
                CONSTANTS[default] if default in CONSTANTS else int(default, 0)
            )
    else:
        assert not initialiser
        assert default in ("0", "", "null")


def compare(ours, theirs, versions, structures, common):
    names = [name.replace("_", "") for name, *_ in ours]
    theirs = [field for field in theirs if kafka_versions(field["versions"]) & versions]
    theirs = [field for field in theirs if "tag" not in field or field["name"].lower() in names]  # Optional.
    assert names == [field["name"].lower() for field in theirs]
    for (name, declared, initialiser, place), field in zip(ours, theirs, strict=True):
        print("comparing", name)
        present = kafka_versions(field["versions"]) & versions
        tag = re.search(r"tagged\((\d+)", place)
        assert (int(tag[1]) if tag else None) == field.get("tag")
        assert our_versions(place) & versions & (common["flexible"] if tag else versions) == present
        assert "flexibleVersions" not in field

        kind, nullable = unwrap(declared, "optional")
        may_be_null = bool(kafka_versions(field.get("nullableVersions", "none")) & present)
        assert nullable == may_be_null or kind == "Records"
        check_default(kind, initialiser, field, bool(tag) or min(present) > min(versions))

        kind, is_array = unwrap(kind, "vector")
        assert is_array == field["type"].startswith("[]")
        their_kind = field["type"].removeprefix("[]")
        if kind in structures:
            compare(structures[kind], field.get("fields") or common[their_kind], present, structures, common)
        else:
            assert their_kind == ("int8" if kind in ENUMS else (WIRE_TYPES | STRONG_TYPES)[kind])


@pytest.mark.parametrize("side", ["Request", "Response"])
@pytest.mark.parametrize("header", HEADERS, ids=lambda path: path.stem)
def test_a_declaration_agrees_with_kafkas(header, side):
    text = written_out(header.read_text())
    api = (
        r'\.key = (\d+),\s+\.name = "(\w+)",\s+\.versions = \{(\d+), (\d+)\}(?:,\s+\.flexible_since = (\d+))?'
    )
    key, name, first, last, flexible_since = re.search(api, text).groups()
    kafka = definition(name + side)
    versions = set(range(int(first), int(last) + 1))
    flexible = {version for version in versions if version >= int(flexible_since or FOREVER)}

    assert int(key) == kafka["apiKey"]
    assert versions <= kafka_versions(kafka["validVersions"])
    assert flexible == kafka_versions(kafka["flexibleVersions"]) & versions
    fields, structures = parse_message(text, name + side)
    structures["QuotaEntityPart"], _ = parse_message(written_out(QUOTA_ENTITY), "QuotaEntityPart")
    common = {shared["name"]: shared["fields"] for shared in kafka.get("commonStructs", [])}
    compare(fields, kafka["fields"], versions, structures, common | {"flexible": flexible})


def test_the_codecs_property_tests_cover_every_declaration():
    listed = re.findall(r"(\w+)Request\b", (ROOT / "tests/unit/common/protocol/all_requests.h").read_text())
    assert sorted(listed) == sorted(header.stem.title().replace("_", "") for header in HEADERS)
