import { X } from "lucide-react";
import { type ReactNode, useLayoutEffect, useRef } from "react";
import { IconButton } from "./Button";

interface Props {
  title: string;
  size?: "small" | "medium" | "wide";
  onClose: () => void;
  /** Called by Enter in a field, and by a button with `type="submit"`. */
  onSubmit?: () => void;
  buttons?: ReactNode;
  children: ReactNode;
}

/** Modal for as long as it is rendered. The focus starts at `data-autofocus`, or else at the first field. */
export function Dialog({ title, size = "small", onClose, onSubmit, buttons, children }: Props) {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    const find = (selector: string) => dialog?.querySelector<HTMLElement>(selector);
    (find("[data-autofocus]") ?? find("input, select, textarea"))?.focus();
    return () => dialog?.close();
  }, []);
  return (
    <dialog
      ref={element}
      className={`dialog ${size}`}
      aria-label={title}
      onCancel={(event) => {
        event.preventDefault();
        event.stopPropagation();
        onClose();
      }}
    >
      <form
        onSubmit={(event) => {
          event.preventDefault();
          event.stopPropagation();
          onSubmit?.();
        }}
      >
        <header className="row">
          <h2 className="grow clip">{title}</h2>
          <IconButton label="Close" icon={X} onClick={onClose} />
        </header>
        <div className="dialog-body stack">{children}</div>
        {buttons && <footer className="row">{buttons}</footer>}
      </form>
    </dialog>
  );
}
