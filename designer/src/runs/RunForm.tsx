import "./runs.css";
import { Play } from "lucide-react";
import { useState } from "react";
import { jobUrl, withQuery } from "../api/client";
import { useGet } from "../api/hooks";
import { href, navigate, type Route } from "../shell/router";
import { useMay } from "../shell/session";
import { Button } from "../ui/Button";
import { Choice } from "../ui/Choice";
import { Loaded } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { Page } from "../ui/Page";
import { RefusalNotice, useSubmission } from "./submission";
import { changedValues, type Input, type JobInterface, type Typed, ValueFields } from "./ValueFields";

const isProminent = (input: Input) => input.declared || input.required;

function Form({ path }: { path: string }) {
  const [profile, setProfile] = useState("");
  const [parameters, setParameters] = useState<Typed>({});
  const [entries, setEntries] = useState<Typed>({});
  const { submit, busy, progress } = useSubmission((runId) => navigate(href("runs", runId)));
  const answer = useGet<JobInterface>(withQuery(`${jobUrl(path)}/interface`, { profile }));
  const form = (job: JobInterface) => {
    const shared = job.parameters.filter((input) => !isProminent(input));
    const isInvalid = job.diagnostics.some(({ severity }) => severity === "error");
    const start = () =>
      submit("/api/runs", {
        job: path,
        profile: profile || null,
        parameters: changedValues(job.parameters, parameters),
        dictionary: changedValues(job.dictionary, entries),
      });
    return (
      <form
        className="card stack form-card"
        onSubmit={(event) => {
          event.preventDefault();
          start();
        }}
      >
        {job.description && <p className="wrap">{job.description}</p>}
        {job.profiles.length > 0 && (
          <div className="value-fields">
            <Choice label="Profile" none="None" options={job.profiles} value={profile} onChange={setProfile} />
          </div>
        )}
        <ValueFields
          title="Parameters"
          inputs={job.parameters.filter(isProminent)}
          typed={parameters}
          onChange={setParameters}
        />
        <ValueFields title="Input entries" inputs={job.dictionary} typed={entries} onChange={setEntries} />
        {shared.length > 0 && (
          <details>
            <summary>Parameters of the project ({shared.length})</summary>
            <ValueFields inputs={shared} typed={parameters} onChange={setParameters} />
          </details>
        )}
        {job.parameters.length + job.dictionary.length === 0 && <p className="muted">This job takes no values.</p>}
        {isInvalid && <RefusalNotice refusal={{ message: "", diagnostics: job.diagnostics }} />}
        {progress}
        <div className="row">
          {/* Values may be what a failing check lacks, so only a job without any is held back. */}
          <Button type="submit" kind="primary" icon={Play} disabled={busy || (isInvalid && !job.parameters.length)}>
            Start run
          </Button>
          <a className="button quiet" href={href("jobs", path)}>
            Open the job
          </a>
          <a className="button quiet" href={href("runs", "", { job: path })}>
            Earlier runs
          </a>
        </div>
      </form>
    );
  };
  return <Loaded answer={answer}>{form}</Loaded>;
}

export function RunForm({ route: { path } }: { route: Route }) {
  return (
    <div className="narrow">
      <Page title={`Run ${path}`}>
        {useMay("operator") ? (
          <Form key={path} path={path} />
        ) : (
          <Notice>Starting a run needs the role operator.</Notice>
        )}
      </Page>
    </div>
  );
}
