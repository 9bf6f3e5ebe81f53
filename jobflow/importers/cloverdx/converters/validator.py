"""The Validator. Its tree of rules becomes the CTL of a Normalizer, which sends a record for each fault."""

import re
from collections.abc import Callable

from jobflow.importers.cloverdx.code import ctl_string, outside_strings
from jobflow.importers.cloverdx.converters.validator_rules import RULES, Rule
from jobflow.importers.cloverdx.metadata import Metadata
from jobflow.importers.cloverdx.part import NodePart
from jobflow.importers.cloverdx.sources import Element, Unsupported, is_true
from jobflow.importers.conversion import Json, as_lines

_ERROR = Metadata.of(
    "ValidationError",
    recordNo="long",
    validationMessage="string",
    ruleStatusCode="integer",
    ruleName="string",
    ruleType="string",
    rulePath="list string",
    validatedFieldNames="list string",
    validatedValues="map string",
    ruleParameters="map string",
    validationDate="date",
    componentID="string",
    componentName="string",
    graphURL="string",
)
_START = """\
{valid} valid;
{error} fault;
{error}[] errors;
long recordNo = 0;

function boolean reject(string type, string[] path, integer code, string message, map[string,string] values) {{
    resetRecord(fault);
    fault.recordNo = recordNo;
    fault.validationMessage = message;
    fault.ruleStatusCode = code;
    fault.ruleName = path[length(path) - 1];
    fault.ruleType = type;
    fault.rulePath = path;
    fault.validatedFieldNames = getKeys(values);
    fault.validatedValues = values;
    fault.validationDate = today();
    fault.componentID = {id};
    fault.componentName = {name};
    fault.graphURL = "${{JOB_FILE}}";
    append(errors, fault);
    return false;
}}

function void keepErrors(integer count) {{
    while (length(errors) > count) pop(errors);
}}
"""
_END = """\
function integer count() {{
    recordNo++;
    resetRecord(valid);
    clear(errors);
    {top}();
    return isEmpty(errors) ? 1 : {count};
}}

function integer transform(integer idx) {{
    if (isEmpty(errors)) {{
        $out.0.* = valid.*;
        return 0;
    }}
    fault = errors[idx];
{rejected}
}}"""


def rejected_metadata(part: NodePart) -> Metadata | None:
    given = part.inputs[0].metadata if 0 in part.inputs else None
    if given is None or not part.attributes.get("errorMapping"):
        return given
    added = (field for field in _ERROR.fields if field["name"] not in given.names)
    return given.with_fields([*given.fields, *added], "Rejected")


class _Program:
    def __init__(self, part: NodePart, root: Element) -> None:
        self.part, self.pieces = part, list[str]()
        self.given = part.metadata(part.inputs.get(0))
        self.valid = part.metadata(part.outputs.get(0) or part.inputs.get(0))
        self._custom = {each.get("name"): each.text or "" for each in root.iter("customRule")}
        self._defined: set[str] = set()

    def function(self, element: Element, above: list[str], language: dict[str, str]) -> str:
        """Define the function that runs a rule or a group, and give its name."""
        own = element.find("languageSetting")
        language = language | {
            key: value for key, value in (own.attrib if own is not None else {}).items() if value
        }
        rule = Rule(element, [*above, element.get("name", "")], language, self.given, self.valid)
        special: dict[str, Callable[[Rule], list[str]]] = {
            **dict.fromkeys(("group", "then", "else"), self._group),
            "if": self._choice,
            "custom": self._custom_rule,
            "transform": self._transform,
        }
        convert = special.get(element.tag) or RULES.get(element.tag)
        if convert is None:
            raise Unsupported(f"The rule {element.tag} has no counterpart.", "Write it as a custom rule.")
        body = "".join(f"    {line}\n" for line in convert(rule))
        name = f"rule{len(self.pieces)}"
        self.pieces.append(f"// {' '.join(rule.path[-1].split())}\nfunction boolean {name}() {{\n{body}}}\n")
        return name

    def _calls(self, rule: Rule, *, branches: bool = False) -> list[str]:
        found = [each for holder in (*rule.element.findall("children"), rule.element) for each in holder]
        return [
            f"{self.function(each, rule.path, rule.language)}()"
            for each in found
            if is_true(each.get("enabled")) and (each.tag in ("then", "else")) == branches
        ]

    def _test(self, rule: Rule) -> list[str]:
        is_all, calls = rule.get("conjunction") != "OR", self._calls(rule)
        lines = ["integer before = length(errors);", f"boolean passes = {str(is_all or not calls).lower()};"]
        order = "passes {0} {1}" if rule.flag("lazyEvaluation") else "{1} {0} passes"
        return lines + [f"passes = {order.format('&&' if is_all else '||', call)};" for call in calls]

    def _group(self, rule: Rule) -> list[str]:
        lines = [*self._test(rule), "if (passes) keepErrors(before);"]
        producer = rule.get("errorMessageProducer", "RULES")
        if producer != "RULES":
            lines += ["keepErrors(before);"] if producer == "GROUP" else []
            lines.append(f"if (!passes) {rule.reject('Group', ctl_string(rule.get('errorMessage')), [])};")
        return [*lines, "return passes;"]

    def _choice(self, rule: Rule) -> list[str]:
        then, otherwise = [*self._calls(rule, branches=True), "true", "true"][:2]
        return [*self._test(rule), "keepErrors(before);", f"return passes ? {then} : {otherwise};"]

    def _custom_rule(self, rule: Rule) -> list[str]:
        name = rule.get("ref")
        code = self.part.convert_ctl(self._custom[name], "rules")
        signature = re.findall(r"function\s+boolean\s+(\w+)\s*\(([^)]*)\)", code)
        function, parameters = next((each for each in signature if each[0] == name), signature[0])
        if name not in self._defined:
            self._defined.add(name)
            self.pieces.append(outside_strings(_body(code), r"\$out\.0(?=\.)", "fault") + "\n")
        given = dict(re.findall(r"(\w+)\s*:=\s*\$?(\w+)", rule.element.findtext("mapping", "")))
        fields = [given[each] for each in re.findall(r"(\w+)\s*(?:,|$)", parameters.strip())]
        return [
            "resetRecord(fault);",
            f"return {function}({', '.join(f'$in.0.{each}' for each in fields)}) ||",
            f"    {rule.reject('Custom user rule', 'fault.validationMessage', fields)};",
        ]

    def _transform(self, rule: Rule) -> list[str]:
        name = f"transform{len(self.pieces)}"
        code = _body(self.part.convert_ctl(rule.element.findtext("transform", ""), "rules"))
        code = outside_strings(
            outside_strings(code, r"\$out\.0(?=\.)", "valid"), r"\btransform(?=\s*\()", name
        )
        self.pieces.append(f"{code}\n")
        return [f"{name}();", "return true;"]


def _body(code: str) -> str:
    return re.sub(r"^\s*//#CTL2\S*", "", code).strip()


def convert(part: NodePart) -> Json:
    root = part.xml("rules", "externalRulesURL")
    if root is None:
        raise Unsupported("It has no rules.", "Add them, and import again.")
    program, job = _Program(part, root), part.job
    top = program.function(root, [], {})
    mapping = _body(part.ctl_text("errorMapping")) if 1 in part.outputs else ""
    part.ignore("errorMapping")
    if mapping:
        mapping = outside_strings(mapping, r"\$in\.1(?=\.)", "fault")
        program.pieces.append(outside_strings(mapping, r"\btransform(?=\s*\()", "mapError") + "\n")
    rejected = (
        "    return mapError() == SKIP ? SKIP : 1;" if mapping else "    $out.1.* = $in.0.*;\n    return 1;"
    )
    start = _START.format(
        valid=job.record(program.valid),
        error=job.record(_ERROR),
        id=ctl_string(part.id),
        name=ctl_string(part.attributes.get("guiName", part.id)),
    )
    has_port = 1 in part.outputs
    count = "length(errors)" if mapping else int(has_port)
    end = _END.format(top=top, count=count, rejected=rejected if has_port else "    return SKIP;")
    part.note("Its rules became CTL. Messages that you did not write yourself are worded differently.")
    return {"type": "Normalizer", "normalize": as_lines("\n".join([start, *program.pieces, end]))}
