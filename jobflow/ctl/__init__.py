"""CTL2, the mapping language."""

from jobflow.ctl.conversion import assignable, converter
from jobflow.ctl.environment import CtlError, Environment
from jobflow.ctl.program import Instance, Program, compile_expression, compile_program
from jobflow.ctl.scope import ALL, OK, SKIP, STOP, Scope, Slot
from jobflow.ctl.sources import Problem

__all__ = [
    "ALL",
    "OK",
    "SKIP",
    "STOP",
    "CtlError",
    "Environment",
    "Instance",
    "Problem",
    "Program",
    "Scope",
    "Slot",
    "assignable",
    "compile_expression",
    "compile_program",
    "converter",
]
