"""Finds finished steps that a resume would no longer recognise, and so would do again as new ones.

A step is known by its component's id and its token's way there, so renaming or rewiring cuts it loose.
"""

from typing import TYPE_CHECKING

from jobflow.journal import status
from jobflow.journal.recall import RecordedStep
from jobflow.model.job import Node

if TYPE_CHECKING:
    from jobflow.runtime.run import Run


class Coverage:
    """What one run's dry run has come across."""

    def __init__(self, run: "Run") -> None:
        self._run = run
        self._recognised: set[str] = set()
        self._new: set[str] = set()
        # The sequences of recorded steps at which a token stopped, and of those that followed from them.
        self._cut_short: set[int] = set()

    def note(self, component: str, recorded: RecordedStep | None) -> None:
        (self._recognised if recorded else self._new).add(component)
        if recorded and recorded.status != status.FINISHED_OK:
            self._cut_short.add(recorded.sequence)

    def strays(self, forced: set[str]) -> dict[str, str]:
        """Components with work that must not be repeated, each with a new step that may lead to repeating it."""
        run, session = self._run, self._run.session
        new = self._new - forced
        if not new or session.recall.run(run.id)["definition"] == session.definition_key(run.job):
            return {}
        sql = "SELECT component, sequence, follows, destructive, redo FROM steps WHERE run_id = ? ORDER BY sequence"
        steps = session.journal.read(sql, run.id)
        found: dict[str, None] = {}
        for component, sequence, follows, is_destructive, redo in steps:
            if component in self._recognised:
                continue
            if follows in self._cut_short:
                self._cut_short.add(sequence)
            elif is_destructive and redo != status.SUPERSEDED:
                found[component] = None
        strangers = sorted(new - {step["component"] for step in steps})
        causes = {
            id: [each for each in sorted(new) if self._leads(each, run.job.nodes[id])]
            if id in run.job.nodes
            else strangers
            for id in found
        }
        return {id: each[0] for id, each in causes.items() if each}

    def _leads(self, id: str, target: Node) -> bool:
        node = self._run.job.nodes.get(id)
        return node is target or bool(
            node and any(edge.target is target for port in node.outgoing for edge in node.downstream(port))
        )
