"""Lists and maps"""

from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

from jobflow.ctl.functions.guards import guarded, overloads

_BOTH = "list[T] map[K,V]"


@guarded("list[T] append(list[T] items, T item)", "list[T] push(list[T] items, T item)", effect="mutates")
def append(items: list[Any], item: Any) -> list[Any]:
    """Add an item at the end, and return the list."""
    items.append(item)
    return items


@guarded(*overloads("@ copy(@ target, @ source)", _BOTH), effect="mutates")
def copy(target: Any, source: Any) -> Any:
    """Append to a list or merge into a map, where the source wins; return the target."""
    if isinstance(target, list):
        target.extend(source)
    else:
        target.update(source)
    return target


@guarded(*overloads("@ appendAll(@ target, @ source)", _BOTH), effect="mutates")
def append_all(target: Any, source: Any) -> Any:
    """Append to a list or merge into a map, where the target wins; return the target."""
    if isinstance(source, dict):
        source = {key: item for key, item in source.items() if key not in target}
    return copy(target, source)


@guarded("list[T] insert(list[T] items, integer position, T... item)", effect="mutates")
def insert(items: list[Any], position: int, *added: Any) -> list[Any]:
    """Put items before a position, and return the list."""
    return insert_all(items, position, list(added))


@guarded("list[T] insert(list[T] items, integer position, list[T] added)", effect="mutates")
def insert_all(items: list[Any], position: int, added: list[Any]) -> list[Any]:
    """Put items before a position, and return the list."""
    if not 0 <= position <= len(items):
        raise ValueError(f"the position must be from 0 to {len(items)}")
    items[position:position] = added
    return items


@guarded("T remove(list[T] items, integer position)", effect="mutates")
def remove_at(items: list[Any], position: int) -> Any:
    """Take out and return the item at a position."""
    if not 0 <= position < len(items):
        raise ValueError(f"the list has {len(items)} items, counted from 0")
    return items.pop(position)


@guarded("V remove(map[K,V] entries, K key)", effect="mutates")
def remove_key(entries: dict[Any, Any], key: Any) -> Any:
    """Take out and return a key's value; null if there is none."""
    return entries.pop(key, None)


@guarded("T poll(list[T] items)", effect="mutates")
def poll(items: list[Any]) -> Any:
    """Take out and return the first item; null if there is none."""
    return items.pop(0) if items else None


@guarded("T pop(list[T] items)", effect="mutates")
def pop(items: list[Any]) -> Any:
    """Take out and return the last item; null if there is none."""
    return items.pop() if items else None


@guarded(*overloads("void clear(@ items)", _BOTH), effect="mutates")
def clear(items: list[Any] | dict[Any, Any]) -> None:
    """Take out everything."""
    items.clear()


@guarded("list[T] sort(list[T] items)", effect="mutates")
def sort(items: list[Any]) -> list[Any]:
    """Sort in place, capitals first and nulls last, and return the list."""
    try:
        present = sorted([item for item in items if item is not None], key=lambda item: (item != item, item))
    except TypeError:
        raise ValueError("the items cannot be compared with each other") from None
    items[:] = present + [None] * (len(items) - len(present))
    return items


@guarded("list[T] reverse(list[T] items)", effect="mutates")
def reverse(items: list[Any]) -> list[Any]:
    """Reverse in place, and return the list."""
    items.reverse()
    return items


@guarded(*overloads("boolean isEmpty(@ items)", _BOTH))
def is_empty(items: list[Any] | dict[Any, Any]) -> bool:
    """Whether there are no items."""
    return not items


@guarded("boolean containsKey(map[K,V] entries, K key)")
def contains_key(entries: dict[Any, Any], key: Any) -> bool:
    """Whether the map has the key."""
    return key in entries


@guarded("boolean containsValue(list[T] items, T item)", "boolean containsValue(map[K,V] items, V item)")
def contains_value(items: list[Any] | dict[Any, Any], item: Any) -> bool:
    """Whether the item is in the list, or among the map's values."""
    return item in (items.values() if isinstance(items, dict) else items)


@guarded("boolean containsAll(list[T] items, list[T] wanted)")
def contains_all(items: list[Any], wanted: list[Any]) -> bool:
    """Whether every wanted item is in the list."""
    try:
        return set(items).issuperset(wanted)
    except TypeError:
        return all(item in items for item in wanted)


@guarded("integer binarySearch(list[T] items, T wanted)")
def binary_search(items: list[Any], wanted: Any) -> int:
    """The position in a sorted list; if absent, -1 minus the position where it would go."""
    try:
        position = bisect_left(items, wanted)
    except TypeError:
        raise ValueError("the list holds a null, or items that cannot be compared") from None
    return position if items[position : position + 1] == [wanted] else -1 - position


@guarded("list[K] getKeys(map[K,V] entries)")
def get_keys(entries: dict[Any, Any]) -> list[Any]:
    """The keys, in the order in which they were added."""
    return list(entries)


@guarded("list[V] getValues(map[K,V] entries)")
def get_values(entries: dict[Any, Any]) -> list[Any]:
    """The values, in the order in which their keys were added."""
    return list(entries.values())


@guarded("map[K,V] toMap(list[K] keys, list[V] values)")
def to_map(keys: list[Any], values: list[Any]) -> dict[Any, Any]:
    """A map from each key to the value at the same position."""
    if len(keys) != len(values):
        raise ValueError(f"there are {len(keys)} keys but {len(values)} values")
    if any(isinstance(key, list | dict) for key in keys):
        raise ValueError("a list, map or record cannot be a key")
    return dict(zip(keys, values, strict=True))


@guarded(
    *overloads("map[K,@] toMap(list[K] keys, @ item)", "string integer long number decimal boolean date")
)
def to_constant_map(keys: list[Any], item: Any) -> dict[Any, Any]:
    """A map from each key to the same value."""
    return to_map(keys, [item] * len(keys))


@guarded("list[variant] findAllValues(variant item, variant key)")
def find_all_values(tree: Any, key: Any) -> list[Any]:
    """The values of a key in all maps at any depth."""
    return list(_values_under(tree, key))


def _values_under(tree: Any, wanted: Any) -> Iterator[Any]:
    if isinstance(tree, dict):
        for key, value in tree.items():
            if key == wanted:
                yield value
            yield from _values_under(value, wanted)
    elif isinstance(tree, list):
        for item in tree:
            yield from _values_under(item, wanted)
