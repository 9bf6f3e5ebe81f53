import { SunMoon } from "lucide-react";
import { IconButton } from "../ui/Button";

const KEY = "jobflow.theme";
const root = document.documentElement;
const system = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

const chosen = localStorage.getItem(KEY);
if (chosen) root.dataset.theme = chosen;

/** Switching back to the system's theme follows the system again. */
function toggle() {
  const next = (root.dataset.theme ?? system()) === "dark" ? "light" : "dark";
  if (next === system()) {
    delete root.dataset.theme;
    localStorage.removeItem(KEY);
  } else {
    root.dataset.theme = next;
    localStorage.setItem(KEY, next);
  }
}

export function ThemeToggle() {
  return <IconButton label="Switch between light and dark" icon={SunMoon} onClick={toggle} />;
}
