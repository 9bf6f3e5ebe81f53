import { Check, Plus } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Scope, Slot } from "../job/types";

const DRAGGED_FIELD = "application/x-jobflow-field";

interface Props {
  scope?: Scope;
  onAssign: (target: string, source: string) => void;
  onInsert: (text: string) => void;
  /** The editor, which lies between the two lists. */
  children: ReactNode;
}

function SlotList({ title, slots, children }: { title: string; slots: Slot[]; children: (slot: Slot) => ReactNode }) {
  return (
    <section className="fields card" aria-label={title}>
      <h3>{title}</h3>
      {slots.length === 0 && (
        <p className="muted">No fields yet. Connect its inputs, and fill in its required settings.</p>
      )}
      {slots.map((slot) => (
        <div key={slot.reference}>
          <h4 className="mono">{slot.reference}</h4>
          {slot.fields === null && <p className="muted">Its fields are not known yet.</p>}
          {slot.fields?.length === 0 && !slot.isOpen && <p className="muted">No fields.</p>}
          {children(slot)}
        </div>
      ))}
    </section>
  );
}

/** A field on the left, clicked or dragged, is assigned to one on the right. With no right side, it is typed. */
export function FieldLists({ scope, onAssign, onInsert, children }: Props) {
  const [picked, setPicked] = useState<string>();
  const { reads = [], writes = [] } = scope ?? {};

  const source = (reference: string, name: string, type: string) => (
    <button
      key={reference}
      type="button"
      className="row"
      aria-label={reference}
      aria-pressed={picked === reference}
      draggable
      onDragStart={(event) => {
        event.dataTransfer.setData(DRAGGED_FIELD, reference);
        event.dataTransfer.setData("text/plain", reference);
      }}
      onClick={() => (writes.length ? setPicked(picked === reference ? undefined : reference) : onInsert(reference))}
      onDoubleClick={() => writes.length && onInsert(reference)}
    >
      <span className="grow clip">{name}</span>
      <span className="muted">{type}</span>
    </button>
  );

  /** Without a name, it is the field that has the source's name. */
  const target = (slot: Slot, name: string | undefined, label: ReactNode) => {
    const assign = (from: string) => {
      const own = from.split(".").at(-1);
      onAssign(`${slot.reference}.${own === "*" ? own : (name ?? own)}`, from);
      setPicked(undefined);
    };
    return (
      <button
        key={name ?? ""}
        type="button"
        className={`row ${name ? "" : "new-field"}`}
        aria-label={name ? `${slot.reference}.${name}` : `New field of ${slot.reference}`}
        onClick={() => (picked ? assign(picked) : onInsert(`${slot.reference}.${name ?? ""}`))}
        onDragOver={(event) => event.dataTransfer.types.includes(DRAGGED_FIELD) && event.preventDefault()}
        onDrop={(event) => {
          event.preventDefault();
          assign(event.dataTransfer.getData(DRAGGED_FIELD));
        }}
      >
        {label}
      </button>
    );
  };

  return (
    <div className={`mapping ${picked ? "picking" : ""}`}>
      <SlotList title="Reads" slots={reads}>
        {({ reference, fields }) => (
          <>
            {fields?.map(({ name, type }) => source(`${reference}.${name}`, name, type))}
            {!!fields?.length && writes.length > 0 && source(`${reference}.*`, "*", "all, by name")}
          </>
        )}
      </SlotList>
      {children}
      {writes.length > 0 && (
        <SlotList title="Writes" slots={writes}>
          {(slot) => (
            <>
              {slot.fields?.map(({ name, type }) =>
                target(
                  slot,
                  name,
                  <>
                    <Check className={slot.assigned.includes(name) ? "assigned" : "unassigned"} />
                    <span className="grow clip">{name}</span>
                    <span className="muted">{type}</span>
                  </>,
                ),
              )}
              {slot.isOpen &&
                target(
                  slot,
                  undefined,
                  <>
                    <Plus />
                    New field
                  </>,
                )}
            </>
          )}
        </SlotList>
      )}
    </div>
  );
}
