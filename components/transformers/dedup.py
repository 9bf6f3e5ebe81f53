from typing import Literal

from pydantic import Field

from jobflow.api import Check, DataComponent, Port, Ports, Stream

from .keys import Items, check_keys, key_names
from .sort import HoldingSettings


class Dedup(DataComponent):
    """Keep some of the records that have the same key. The input need not be sorted, and keeps its order."""

    class Settings(HoldingSettings):
        dedup_key: Items = Field([], description="The fields to compare. With none, all is one group.")
        keep: Literal["first", "last", "unique"] = Field(
            "first", description="`unique` keeps only the records whose key comes once."
        )
        no_dup_record: int = Field(1, ge=1, description="How many first or last records of a group to keep.")
        sorted: bool = Field(False, description="Compare only neighbours, so a key that returns is new.")
        equal_null: bool = Field(
            True, alias="equalNULL", description="If false, a key with a null is like no other."
        )

    inputs = Ports(Port("in", required=True))
    outputs = Ports(Port("out", "The records that are kept."), Port("duplicates", "The others."))
    keeps_record = True

    def check(self, check: Check[Settings]) -> None:
        check_keys(check, "dedupKey", check.settings.dedup_key)
        if check.settings.keep == "unique" and check.settings.no_dup_record != 1:
            check.error('This has no meaning when "keep" is "unique".', setting="noDupRecord")

    def process(self, stream: Stream[Settings]) -> None:
        from .tables.duplicates import marked
        from .tables.holding import filtered
        from .tables.spilling import Room

        names = key_names(stream.context.inputs["in"].record, stream.settings.dedup_key)
        with Room(stream) as room:
            for frame, is_kept in marked(stream, names, room):
                stream.send(filtered(frame, is_kept))
                if stream.context.output("duplicates"):
                    stream.send(filtered(frame, ~is_kept), "duplicates")
