import { ArrowUp, Plus, Trash2 } from "lucide-react";
import { useMemo, useRef } from "react";
import { flushSync } from "react-dom";
import { Button, IconButton } from "../../ui/Button";
import { NameInput } from "../forms/NameInput";
import { ValueInput } from "../forms/ValueInput";
import { withValue } from "../job/changes";
import type { Schema, Setting } from "../job/types";
import { useDesign } from "../state/design";
import {
  asObject,
  freeName,
  isContainer,
  isObject,
  type Json,
  type JsonObject,
  parseJson,
  withKey,
} from "../text/json";
import { keysAt, moveKeyUp, renameKey } from "../text/keys";

interface Props {
  /** Of the object that holds the declarations. */
  path: string[];
  noun: string;
  columns: Setting[];
  /** The key that a bare value stands for, and that value in a new declaration. */
  short: [key: string, value: string];
  /** The title of a last column, which holds all other keys. */
  others?: string;
}

const TYPES = [
  "string",
  "integer",
  "long",
  "number",
  "decimal(12,2)",
  "boolean",
  "date",
  "byte",
  "variant",
  "list[string]",
  "map[string,string]",
];

/** A default is typed as the declared type has it. */
function schemaOf({ name, schema }: Setting, { type }: JsonObject): Schema {
  if (name !== "default") return schema;
  return {
    type: [
      "string",
      { integer: "number", long: "number", number: "number", boolean: "boolean" }[String(type)] ?? "string",
    ],
  };
}

const asDefault = (value: Json, { type }: JsonObject) =>
  typeof value === "string" && /^(list|map|variant)/.test(String(type)) && isContainer(parseJson(value))
    ? parseJson(value)
    : value;

export function DeclarationTable({ path, noun, columns, short: [shortKey, blank], others }: Props) {
  const { job, base, text, file, edit, rename, isReadOnly } = useDesign();
  const all = path.reduce((holder: JsonObject, key) => asObject(holder[key]), job);
  const pointer = JSON.stringify([...base, ...path]);
  const names = useMemo(() => keysAt(text, JSON.parse(pointer)), [text, pointer]);
  const put = (name: string, value: Json, group?: string) =>
    edit((old) => withValue(old, [...path, name], value), group);

  const table = useRef<HTMLFieldSetElement>(null);
  const addRow = () => {
    flushSync(() => put(freeName(noun, all), blank));
    table.current?.querySelector<HTMLElement>("tbody tr:last-child .name-input")?.focus();
  };

  const row = (name: string, index: number) => {
    const written = all[name];
    const spec = isObject(written) ? written : { [shortKey]: written };
    // A bare value stays bare for as long as it can.
    const change = (changed: JsonObject, key: string) => {
      const isBare =
        !isObject(written) &&
        Object.keys(changed).every((each) => each === shortKey) &&
        !isContainer(changed[shortKey]);
      const whole = written === "" && changed[shortKey] === "" ? withKey(changed, shortKey, undefined) : changed;
      put(name, isBare ? (changed[shortKey] ?? blank) : whole, `${pointer}/${name}/${key}`);
    };
    const part = (isListed: boolean) =>
      Object.fromEntries(
        Object.entries(spec).filter(([key]) => columns.some((each) => each.name === key) === isListed),
      );
    return (
      <tr key={index}>
        <td>
          <NameInput
            label={`Name of ${noun} ${index + 1}`}
            name={name}
            taken={names}
            onRename={(wanted) => rename({ keys: (old) => renameKey(old, [...base, ...path, name], wanted) })}
          />
        </td>
        {columns.map((column) => (
          <td key={column.name} className={`column-${column.name}`}>
            <ValueInput
              label={`${column.name} of ${name}`}
              schema={schemaOf(column, spec)}
              value={spec[column.name]}
              suggestions={column.name === "type" ? TYPES : undefined}
              onChange={(value) =>
                change(
                  withKey(spec, column.name, column.name === "default" ? asDefault(value, spec) : value),
                  column.name,
                )
              }
            />
          </td>
        ))}
        {others && (
          <td>
            <ValueInput
              label={`${others} of ${name}`}
              schema={{ type: "object" }}
              value={part(false)}
              onChange={(value) => change({ ...part(true), ...asObject(value) }, others)}
            />
          </td>
        )}
        <td className="row-buttons">
          <IconButton
            label={`Move ${name} up`}
            icon={ArrowUp}
            disabled={index === 0}
            onClick={() => file.edit(moveKeyUp(text, [...base, ...path, name]))}
          />
          <IconButton label={`Remove ${name}`} icon={Trash2} onClick={() => put(name, undefined)} />
        </td>
      </tr>
    );
  };

  return (
    <fieldset ref={table} className="card declarations" disabled={isReadOnly}>
      {names.length > 0 && (
        <table>
          <thead>
            <tr>
              <th>name</th>
              {columns.map(({ name, schema }) => (
                <th key={name} title={schema.description}>
                  {name}
                </th>
              ))}
              {others && <th>{others}</th>}
            </tr>
          </thead>
          <tbody>{names.map(row)}</tbody>
        </table>
      )}
      <Button kind="quiet" icon={Plus} onClick={addRow}>
        Add {noun}
      </Button>
    </fieldset>
  );
}
