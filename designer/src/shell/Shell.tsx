import { LogOut } from "lucide-react";
import { Suspense, useEffect } from "react";
import { request } from "../api/client";
import { useAttempt } from "../api/hooks";
import { Badge } from "../ui/Badge";
import { IconButton } from "../ui/Button";
import { ErrorNotice } from "../ui/Notice";
import { Brand } from "./Brand";
import { NAVIGATION, PAGES } from "./pages";
import { askToLeave, href, useRoute } from "./router";
import { may, useMe } from "./session";
import { ThemeToggle } from "./ThemeToggle";

export function Shell({ onLogout }: { onLogout: () => void }) {
  const [route, me] = [useRoute(), useMe()];
  const { error, attempt } = useAttempt();
  const entry = Object.hasOwn(PAGES, route.page) ? PAGES[route.page] : undefined;
  const section = entry?.section ?? route.page;
  useEffect(() => {
    const label = NAVIGATION.find(({ page }) => page === section)?.label;
    document.title = [route.path, label, "jobflow"].filter(Boolean).join(" · ");
  }, [route.path, section]);
  const logOut = () => askToLeave(() => attempt(() => request("POST", "/api/logout").then(onLogout)));
  return (
    <div className="shell">
      <header className="topbar row">
        <a href={href("jobs")}>
          <Brand />
        </a>
        <nav className="row grow">
          {NAVIGATION.filter(({ role }) => may(me, role)).map(({ page, label, icon: Icon }) => (
            <a key={page} className="row" href={href(page)} aria-current={page === section ? "page" : undefined}>
              <Icon />
              {label}
            </a>
          ))}
        </nav>
        <a className="muted clip" href={href("account")} title="Change your password">
          {me.name}
        </a>
        <Badge>{me.role}</Badge>
        <ThemeToggle />
        <IconButton label="Log out" icon={LogOut} onClick={logOut} />
      </header>
      <ErrorNotice error={error} />
      <main>
        <Suspense>
          {entry ? <entry.view route={route} /> : <div className="empty">There is no such page.</div>}
        </Suspense>
      </main>
    </div>
  );
}
