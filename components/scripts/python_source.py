"""Reads a project's Python function without running it: for the check, and to tell if it has changed."""

import ast
import importlib.util
from pathlib import Path
from typing import Any

from jobflow.api import Check, Project, did_you_mean

Function = ast.FunctionDef | ast.AsyncFunctionDef
TARGET = r"^[\w.]+:\w+$"


def find_module(project: Project, name: str) -> Path | None:
    stems = [folder.joinpath(*name.split(".")) for folder in project.module_folders]
    paths = (path for stem in stems for path in (stem.with_suffix(".py"), stem / "__init__.py"))
    return next((path for path in paths if path.is_file()), None)


def bindings(path: Path) -> dict[str, list[ast.stmt]]:
    """The top-level statements of a module, by the names that they may set."""
    found: dict[str, list[ast.stmt]] = {}
    for statement in ast.parse(path.read_bytes(), path.name).body:
        for node in [statement] if isinstance(statement, Function | ast.ClassDef) else ast.walk(statement):
            if isinstance(node, Function | ast.ClassDef):
                found.setdefault(node.name, []).append(statement)
            elif isinstance(node, ast.alias):
                found.setdefault((node.asname or node.name).partition(".")[0], []).append(statement)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                found.setdefault(node.id, []).append(statement)
    return found


def check_function(check: Check[Any], target: str) -> Function | None:
    """Report a `function` setting that names nothing. Gives the definition, if its signature can be trusted."""
    module, _, name = target.partition(":")
    path = find_module(check.project, module)
    if path is None:
        if not (module.partition(".")[0] and importlib.util.find_spec(module.partition(".")[0])):
            hint = f"Put {module}.py in the project's root or in lib/."
            check.error(f'There is no module "{module}".', hint, setting="function")
        return None
    try:
        names = bindings(path)
    except SyntaxError as error:
        check.error(f"{check.project.name_of(path)}:{error.lineno}: {error.msg}.", setting="function")
        return None
    if name not in names and "*" not in names:
        check.error(f'{module} has no function "{name}".', did_you_mean(name, names), setting="function")
    found = names[name][-1] if name in names else None
    return found if isinstance(found, Function) and not found.decorator_list else None


def reachable_code(project: Project, module: str, name: str) -> list[str]:
    """The definition and all in the project that it names, so that editing another function changes nothing."""
    code: dict[str, None] = {}
    modules: dict[str, dict[str, list[ast.stmt]]] = {}
    pending, seen = [(module, name)], set()
    while pending:
        module, name = wanted = pending.pop()
        path = find_module(project, module)
        if wanted in seen or path is None:
            continue
        seen.add(wanted)
        names = modules[module] = modules.get(module) or bindings(path)
        for statement in (
            [each for group in names.values() for each in group] if name == "*" else names.get(name, [])
        ):
            if not isinstance(statement, ast.Import | ast.ImportFrom):
                code[ast.dump(statement)] = None
            package = module if path.name == "__init__.py" else module.rpartition(".")[0]
            for node in ast.walk(statement):
                pending += _named_by(node, module, package)
    return list(code)


def _named_by(node: ast.AST, module: str, package: str) -> list[tuple[str, str]]:
    if isinstance(node, ast.Name):
        return [(module, node.id)]
    if isinstance(node, ast.Import):
        return [(alias.name, "*") for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        base = package.rsplit(".", node.level - 1)[0] if node.level else ""
        source = ".".join(filter(None, (base, node.module)))
        return [
            pair for alias in node.names for pair in ((source, alias.name), (f"{source}.{alias.name}", "*"))
        ]
    return []
