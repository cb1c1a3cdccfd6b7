/** The providers, with their rules and the state of their pulls. */
import type { VNode } from "preact";
import { counted, formatCount, formatDuration, formatTime } from "../../ui/format";
import { Failure, Group, Hint } from "../../ui/parts";
import { useView } from "../../view";
import { useCatalog } from "../revision";
import { Entry } from "./entry";

const RULES = {
  collections: "Collections",
  formats: "Formats",
  ids: "Ids",
  files: "Files",
  data_files: "Data files",
  quicklooks: "Quick-looks",
};

interface Provider extends Partial<Record<keyof typeof RULES, string[]>> {
  name: string;
  pull?: { from: string; address: string; every_s: number };
  status: { retries: number; rejects: number; finished?: string; due?: string; error?: string };
}

function describePull({ pull, status: { finished, due, retries } }: Provider): string {
  if (!pull) return "It pushes its records, and is not pulled.";
  return [
    `Pulled from ${pull.address} (${pull.from}) every ${formatDuration(pull.every_s)}.`,
    finished
      ? `The last pull finished on ${formatTime(finished, "minute")}.`
      : "No pull has finished.",
    due && `The next is due on ${formatTime(due, "minute")}.`,
    retries > 0 && `Waiting for a retry: ${formatCount(retries)}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

function ProviderEntry({ provider }: { provider: Provider }): VNode {
  const { address, go } = useView();
  const { name, status } = provider;
  const isChosen = address.get("sender") === name;
  const rejects = status.rejects > 0 && (
    <button
      type="button"
      aria-pressed={isChosen}
      onClick={() => go({ sender: isChosen ? "" : name })}
    >
      {counted(status.rejects, "reject")}
    </button>
  );
  return (
    <Entry title={name} buttons={rejects}>
      <p>{describePull(provider)}</p>
      {Object.entries(RULES).map(([rule, label]) => {
        const patterns = provider[rule as keyof typeof RULES];
        return patterns && <Hint key={rule}>{`${label}: ${patterns.join(", ")}`}</Hint>;
      })}
      <Failure
        error={status.error ? { message: `The last pull failed: ${status.error}` } : undefined}
      />
    </Entry>
  );
}

export function Providers(): VNode {
  const { value, error } = useCatalog<{ providers: Provider[] }>("/api/providers");
  return (
    <Group title="Providers">
      {value?.providers.map((provider) => (
        <ProviderEntry key={provider.name} provider={provider} />
      ))}
      {value?.providers.length === 0 && (
        <Hint>
          There are no providers. Register one with <code>geosluice catalog provider add</code>.
        </Hint>
      )}
      <Failure error={error} />
    </Group>
  );
}
