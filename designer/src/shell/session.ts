import { createContext, useContext } from "react";

export const ROLES = ["viewer", "operator", "admin"] as const;
export type Role = (typeof ROLES)[number];

export interface Me {
  name: string;
  role: Role;
  kind: "user" | "link" | "token";
}

export const Session = createContext<Me>({ name: "", role: "viewer", kind: "user" });

export const may = (me: Me, role: Role) => ROLES.indexOf(me.role) >= ROLES.indexOf(role);
export const useMe = () => useContext(Session);
/** Whether to offer something. The server decides. */
export const useMay = (role: Role) => may(useMe(), role);
