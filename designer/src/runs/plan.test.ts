import { expect, test } from "vitest";
import { type Planned, planRows } from "./plan";

const due = (component: string, reason: string, steps = 1): Planned => ({ component, action: "run", reason, steps });

test("a child graph's phases are listed only if there are several", () => {
  const plan = [due("days/phase:0", "failed"), due("days", "failed"), due("days", "not run yet", 25)];
  expect(planRows(plan, [])).toEqual([{ name: "days", depth: 0, reused: 0, run: 26, why: "1 failed, 25 not started" }]);
  const names = planRows([...plan, due("days/phase:1", "failed")], []).map(({ name }) => name);
  expect(names).toEqual(["days", "phase 0", "phase 1"]);
});

test("a graph's own phase is named by its components", () => {
  const components = ["read", "write", "tidy"].map((id) => ({ id, phase: id === "tidy" ? 1 : 0 }));
  expect(planRows([due("phase:0", "failed")], components)[0]?.name).toBe("read, write");
});
