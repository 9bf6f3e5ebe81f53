import { useEffect, useState } from "react";
import { LOGGED_OUT, request } from "../api/client";
import { LoginDialog, LoginPage } from "./Login";
import { Shell } from "./Shell";
import { type Me, Session } from "./session";

export function App() {
  // Undefined until the server has said who this is.
  const [me, setMe] = useState<Me | null>();
  const [hasExpired, setExpired] = useState(false);
  useEffect(() => {
    const expire = () => setExpired(true);
    addEventListener(LOGGED_OUT, expire);
    request<Me>("GET", "/api/me").then(setMe, () => setMe(null));
    return () => removeEventListener(LOGGED_OUT, expire);
  }, []);
  const enter = (user: Me) => {
    history.replaceState(null, "", `/${location.hash}`);
    setMe(user);
    setExpired(false);
  };
  if (!me) return me === null && <LoginPage onLogin={enter} />;
  return (
    <Session value={me}>
      <Shell onLogout={() => setMe(null)} />
      {hasExpired && <LoginDialog onLogin={enter} onClose={() => setExpired(false)} />}
    </Session>
  );
}
