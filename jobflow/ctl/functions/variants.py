"""Lists and maps in a variant"""

from collections.abc import Callable
from typing import Any

from jobflow.ctl.functions import containers
from jobflow.ctl.functions.guards import guarded
from jobflow.ctl.functions.table import Effect

_KINDS: dict[type, str] = {list: "a list", dict: "a map", str: "a string", bytes: "bytes"}


def _enter(
    signature: str, by_kind: dict[type, Callable[..., Any]], effect: Effect | None = None, **options: Any
) -> None:
    kinds = " or ".join(_KINDS[kind] for kind in by_kind)

    def dispatch(value: Any, *rest: Any) -> Any:
        if type(value) not in by_kind:
            raise ValueError(f"the variant does not hold {kinds}")
        try:
            return by_kind[type(value)](value, *rest)
        except TypeError:
            raise ValueError(
                "a list takes a whole position, and a map a key that is no list or map"
            ) from None

    dispatch.__doc__ = f"The variant must hold {kinds}."
    guarded(signature, effect=effect, **options)(dispatch)


_enter("integer length(container value)", dict.fromkeys(_KINDS, len), null=0)
_enter("boolean isEmpty(container value)", dict.fromkeys(_KINDS, containers.is_empty))
_enter("list[variant] getKeys(container value)", {dict: containers.get_keys})
_enter("list[variant] getValues(container value)", {dict: containers.get_values})
_enter("boolean containsKey(container value, variant key)", {dict: containers.contains_key})
_enter(
    "boolean containsValue(container value, variant item)",
    dict.fromkeys((list, dict), containers.contains_value),
)
_enter("variant append(container value, variant item)", {list: containers.append}, "mutates")
_enter("variant push(container value, variant item)", {list: containers.append}, "mutates")
_enter(
    "variant insert(container value, integer position, variant... item)", {list: containers.insert}, "mutates"
)
_enter(
    "variant remove(container value, variant key)",
    {list: containers.remove_at, dict: containers.remove_key},
    "mutates",
)
_enter("variant poll(container value)", {list: containers.poll}, "mutates")
_enter("variant pop(container value)", {list: containers.pop}, "mutates")
_enter("void clear(container value)", dict.fromkeys((list, dict), containers.clear), "mutates")
