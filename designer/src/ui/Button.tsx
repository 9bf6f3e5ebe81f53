import type { LucideIcon } from "lucide-react";
import type { ComponentProps } from "react";

interface Props extends ComponentProps<"button"> {
  kind?: "plain" | "primary" | "danger" | "quiet";
  icon?: LucideIcon;
}

export function Button({ kind = "plain", icon: Icon, children, className = "", ...rest }: Props) {
  return (
    <button type="button" className={`button ${kind} ${className}`} {...rest}>
      {Icon && <Icon />}
      {children}
    </button>
  );
}

export function IconButton({ label, ...rest }: Props & { label: string; icon: LucideIcon }) {
  return <Button kind="quiet" className="icon" aria-label={label} title={label} {...rest} />;
}
