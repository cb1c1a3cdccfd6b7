/** The records that were refused, from every sender or from the one that the address names. */
import type { VNode } from "preact";
import { withQuery } from "../../api";
import { useAction } from "../../hooks";
import { formatBytes, formatCount, formatTime } from "../../ui/format";
import { Failure, Group, Hint } from "../../ui/parts";
import { useView } from "../../view";
import { DownloadButton } from "../download";
import { useCatalog } from "../revision";
import { Entry } from "./entry";

const PATH = "/api/records/rejects";
const MOST_SHOWN = 100;

interface Reject {
  id: string;
  time: string;
  provider: string | null;
  from: string;
  reason: string;
  bytes?: number;
}

function RejectEntry({ reject }: { reject: Reject }): VNode {
  const { id, time, provider, from, reason, bytes = 0 } = reject;
  const action = useAction();
  const download = bytes > 0 && (
    <DownloadButton
      label="Download"
      path={withQuery(`${PATH}/${encodeURIComponent(id)}`, { provider: provider ?? "*" })}
      fileName={`reject-${id}.txt`}
      action={action}
    />
  );
  return (
    <Entry title={`${provider ?? "An unknown sender"}: ${from}`} buttons={download}>
      <p>{reason}</p>
      <Hint>
        {formatTime(time, "second")} · {formatBytes(bytes)}
      </Hint>
      <Failure error={action.error} />
    </Entry>
  );
}

export function Rejects(): VNode {
  const { address, go } = useView();
  const sender = address.get("sender");
  const { value, error } = useCatalog<{ rejects: Reject[] }>(
    withQuery(PATH, { provider: sender ?? "*" }),
  );
  const rejects = value?.rejects.toSorted((a, b) => Date.parse(b.time) - Date.parse(a.time));
  return (
    <Group title="Rejects">
      {sender && (
        <div class="chips">
          <button type="button" class="chip" onClick={() => go({ sender: "" })}>
            {sender}
          </button>
        </div>
      )}
      {rejects?.slice(0, MOST_SHOWN).map((reject) => (
        <RejectEntry key={`${reject.provider} ${reject.id}`} reject={reject} />
      ))}
      {rejects?.length === 0 && <Hint>No record has been rejected.</Hint>}
      {rejects && rejects.length > MOST_SHOWN && (
        <Hint>
          These are the latest {MOST_SHOWN} of {formatCount(rejects.length)}.{" "}
          <code>geosluice catalog rejects</code> lists them all.
        </Hint>
      )}
      <Failure error={error} />
    </Group>
  );
}
