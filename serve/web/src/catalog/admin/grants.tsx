/** The requests for access, and the decisions on them. */
import type { VNode } from "preact";
import { capitalised, formatTime } from "../../ui/format";
import { Failure, Group, Hint } from "../../ui/parts";
import { useChange, useGrants } from "../revision";
import type { Grant } from "../stac";
import { Entry } from "./entry";

export const isWaiting = ({ status }: Grant): boolean => status === "requested";

const waitingThenNewest = (a: Grant, b: Grant): number =>
  Number(isWaiting(b)) - Number(isWaiting(a)) || Date.parse(b.updated) - Date.parse(a.updated);

function GrantEntry({ grant }: { grant: Grant }): VNode {
  const { user, collection, status, reason, updated } = grant;
  const change = useChange();
  const path = `/stac/grants/${encodeURIComponent(collection)}/${encodeURIComponent(user)}`;
  const button = (label: string, decision: Grant["status"]) =>
    status !== decision && (
      <button
        type="button"
        disabled={change.isBusy}
        onClick={() => change.make(path, { method: "PUT", body: { status: decision } })}
      >
        {label}
      </button>
    );
  return (
    <Entry
      title={`${user} for ${collection}`}
      buttons={[
        button("Grant", "granted"),
        button(isWaiting(grant) ? "Deny" : "Withdraw", "denied"),
      ]}
    >
      {reason && <p>{reason}</p>}
      <Hint>
        {capitalised(status)} on {formatTime(updated, "minute")}
      </Hint>
      <Failure error={change.error} />
    </Entry>
  );
}

export function Grants(): VNode {
  const { value, error } = useGrants();
  return (
    <Group title="Access requests">
      {value?.grants.toSorted(waitingThenNewest).map((grant) => (
        <GrantEntry key={JSON.stringify([grant.collection, grant.user])} grant={grant} />
      ))}
      {value?.grants.length === 0 && <Hint>Nobody has asked for access.</Hint>}
      <Failure error={error} />
    </Group>
  );
}
