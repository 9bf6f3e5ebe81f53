import { useReactFlow } from "@xyflow/react";
import { type KeyboardEvent, useState } from "react";
import { FamilyIcon } from "../../canvas/families";
import { snap } from "../../canvas/geometry";
import { Notice } from "../../ui/Notice";
import type { ComponentType } from "../job/types";
import { useDesign } from "../state/design";
import { add } from "./editing";
import { focusBoard } from "./useKeys";

export const DRAGGED_TYPE = "application/x-jobflow-component";

/** It stands for what an import could not convert, and always fails the check. */
const IMPORTED_ONLY = "Unconverted";
const FIRST_FAMILIES: Record<string, string[]> = {
  jobflow: ["jobs", "scripts", "files", "control", "intake", "services"],
  graph: ["readers", "transformers", "writers", "databases"],
};

/** Lower is better: the whole name, its start, any part of it, then the family and summary. */
function rank({ type, family, summary }: ComponentType, search: string): number {
  const [name, words] = [type.toLowerCase(), search.toLowerCase().split(/\s+/)];
  const holdsAll = (text: string) => words.every((word) => text.includes(word));
  const joined = words.join("");
  return [
    name === joined,
    name.startsWith(joined),
    holdsAll(name),
    holdsAll(`${name} ${family} ${summary.toLowerCase()}`),
  ].indexOf(true);
}

function grouped(types: ComponentType[], search: string, kind: unknown): [string, ComponentType[]][] {
  if (search) {
    const found = types.filter((each) => rank(each, search) >= 0).sort((a, b) => rank(a, search) - rank(b, search));
    return [[found.length ? "Matches" : "No matches", found]];
  }
  const families = Map.groupBy(types, (each) => each.family);
  const order = new Set([...(FIRST_FAMILIES[String(kind)] ?? []), ...[...families.keys()].sort()]);
  return [...order].filter((family) => families.has(family)).map((family) => [family, families.get(family) ?? []]);
}

export function Palette() {
  const [design, flow] = [useDesign(), useReactFlow()];
  const [search, setSearch] = useState("");
  const [current, setCurrent] = useState(0);
  const offered = design.catalogue.components.filter(({ type }) => type !== IMPORTED_ONLY);
  const groups = grouped(offered, search.trim(), design.job.kind ?? "jobflow");
  const listed = groups.flatMap(([, types]) => types);

  function choose(type?: ComponentType) {
    if (!type) return;
    const { left = 0, top = 0, height = 0 } = document.querySelector(".board")?.getBoundingClientRect() ?? {};
    const { x, y } = flow.screenToFlowPosition({ x: left + 40, y: top + height / 3 });
    add(design, type, [x, snap(y)]);
    setSearch("");
    setCurrent(0);
    focusBoard();
  }

  function onKey(event: KeyboardEvent) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) setCurrent((current + step + listed.length) % listed.length || 0);
    else if (event.key === "Enter") choose(listed[current]);
    else return;
    event.preventDefault();
  }

  return (
    <fieldset className="palette" disabled={design.isReadOnly}>
      <input
        type="search"
        aria-label="Find a component"
        placeholder="Find a component"
        value={search}
        onKeyDown={onKey}
        onChange={(event) => {
          setSearch(event.target.value);
          setCurrent(0);
        }}
      />
      <div className="palette-list">
        {design.catalogue.unloadable.map((reason) => (
          <Notice key={reason} tone="warning">
            {reason}
          </Notice>
        ))}
        {groups.map(([family, types]) => (
          <section key={family}>
            <h3>{family}</h3>
            {types.map((each) => (
              <button
                key={each.type}
                type="button"
                className={`row ${each === listed[current] ? "current" : ""}`}
                ref={each === listed[current] ? scrollTo : undefined}
                title={each.summary}
                tabIndex={-1}
                draggable
                onDragStart={(event) => event.dataTransfer.setData(DRAGGED_TYPE, each.type)}
                onClick={() => choose(each)}
              >
                <FamilyIcon family={each.family} />
                <span className="clip">{each.type}</span>
              </button>
            ))}
          </section>
        ))}
      </div>
    </fieldset>
  );
}

function scrollTo(element: HTMLElement | null) {
  element?.scrollIntoView({ block: "nearest" });
}
