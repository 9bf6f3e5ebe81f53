"""Elements as values of a field's type, still as text."""

from functools import lru_cache
from typing import Any

from jobflow.api import JobflowError, Type

SCHEMA_INSTANCE = "{http://www.w3.org/2001/XMLSchema-instance}"
TEXT_KEY = "#text"


class Matches(list[Any]):
    """The elements and attribute values that answer to one name or path."""


@lru_cache(maxsize=4096)
def local_name(tag: str) -> str:
    return tag.rpartition("}")[2]


def is_element(value: Any) -> bool:
    return hasattr(value, "tag")


def attributes_of(element: Any) -> list[tuple[str, str]]:
    return [(local_name(key), text) for key, text in element.items() if not key.startswith(SCHEMA_INSTANCE)]


def grouped(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    groups: dict[str, Matches] = {}
    for name, value in pairs:
        groups.setdefault(name, Matches()).append(value)
    return {name: group if len(group) > 1 else group[0] for name, group in groups.items()}


def value_of(found: Any, of: Type) -> Any:
    if not isinstance(found, Matches):
        if not (isinstance(found, str) or is_element(found)):
            return found
        found = [found]
    if len(found) == 1 and _is_nil(found[0]):
        return None
    if of.kind == "list" and of.element:
        return [_one(each, of.element) for each in found]
    if len(found) == 1:
        return _one(found[0], of)
    if of.kind == "variant":
        return [_one(each, of) for each in found]
    hint = 'Make the field a list, or pick one in "fields", such as "name[1]" or "@name".'
    raise JobflowError(f"There are {len(found)} values for it.", hint)


def _is_nil(node: Any) -> bool:
    return is_element(node) and node.get(f"{SCHEMA_INSTANCE}nil") in ("true", "1")


def _one(node: Any, of: Type) -> Any:
    if not is_element(node):
        return node
    if _is_nil(node):
        return None
    if of.kind == "list" and of.element:
        return [_one(child, of.element) for child in node]
    own_text = "".join([node.text or "", *(child.tail or "" for child in node)])
    if of.kind == "map" or (of.kind == "variant" and (len(node) or _own_attributes(node))):
        pairs = [*_own_attributes(node), *((_key(child), child) for child in node)]
        if own_text.strip():
            pairs.append((TEXT_KEY, "".join(node.itertext())))
        return {key: value_of(each, of.element or of) for key, each in grouped(pairs).items()}
    if len(node) and not own_text.strip():
        name, child = local_name(node.tag), local_name(node[0].tag)
        hint = f'Make the field a variant, or give it a path in "fields", such as "{name}/{child}".'
        raise JobflowError(f"<{name}> holds elements, not text.", hint)
    return "".join(node.itertext())


def _is_entry(element: Any) -> bool:
    return local_name(element.tag) == "entry" and element.keys() in (
        ["key"],
        ["key", f"{SCHEMA_INSTANCE}nil"],
    )


def _key(element: Any) -> str:
    return str(element.get("key")) if _is_entry(element) else local_name(element.tag)


def _own_attributes(element: Any) -> list[tuple[str, str]]:
    return [] if _is_entry(element) else attributes_of(element)
