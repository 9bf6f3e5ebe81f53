import { useMay } from "../shell/session";
import { Notice } from "../ui/Notice";
import { Page } from "../ui/Page";
import { Tokens } from "./Tokens";
import { Users } from "./Users";

export function UsersPage() {
  return (
    <Page title="Users and API tokens">
      {useMay("admin") ? (
        <>
          <Users />
          <Tokens />
        </>
      ) : (
        <Notice>Managing users needs the role admin.</Notice>
      )}
    </Page>
  );
}
