/** The header, and the views under it. */
import type { ComponentChildren, ComponentType, VNode } from "preact";
import { useEffect, useErrorBoundary, useRef } from "preact/hooks";
import { useRouter } from "./address";
import { ask, type Overview, PAGE_FAULT, token } from "./api";
import { Catalog } from "./catalog/view";
import { Coverage } from "./coverage/view";
import { useAnswer, useClock, Viewers } from "./hooks";
import { useCommits } from "./live";
import { type Health, healthOf } from "./pipeline/health";
import type { Report } from "./pipeline/report";
import { Pipeline } from "./pipeline/view";
import { capitalised, formatCount } from "./ui/format";
import { Placard } from "./ui/parts";
import { type View, ViewContext } from "./view";

const VIEWS: Record<string, ComponentType> = {
  coverage: Coverage,
  catalog: Catalog,
  pipeline: Pipeline,
};

/** How often the pipeline's report is fetched for its own view, and for the header alone. */
const REPORT_INTERVAL_MS = { view: 2000, header: 5000 };
const REPORT_TIMEOUT_SECONDS = 20;

export function Header({ children }: { children?: ComponentChildren }): VNode {
  return (
    <header>
      <div class="brand">
        <img src="/assets/icon.svg" alt="" />
        <span>geosluice</span>
      </div>
      {children}
    </header>
  );
}

function signOut(): void {
  token.forget();
  location.reload();
}

function Status({
  overview,
  rows,
  health,
}: {
  overview: Overview;
  rows?: number;
  health?: Health;
}): VNode {
  return (
    <div class="status">
      {rows !== undefined && <span class="wide-only">{formatCount(rows)} events</span>}
      {health && (
        <span
          class={`pulse ${health.level}`}
          role="status"
          aria-label="Health"
          title={health.alerts.join("\n")}
        >
          {health.label}
        </span>
      )}
      {token.get() && (
        <button type="button" class="quiet" onClick={signOut}>
          Sign out<span class="wide-only"> {overview.user}</span>
        </button>
      )}
    </div>
  );
}

/** A view stays in the page once opened, so that drafts and places in lists outlast a switch. */
function Page({ view, isShown }: { view: View; isShown: boolean }): VNode {
  const given = useRef(view);
  if (isShown) given.current = view;
  const [fault, recover] = useErrorBoundary(console.error);
  const link = String(view.address);
  // biome-ignore lint/correctness/useExhaustiveDependencies: any other address deserves a new try
  useEffect(recover, [link]);
  const Content = VIEWS[view.address.view] as ComponentType;
  return (
    <div class="page" inert={!isShown}>
      {fault ? (
        <Placard title="This view cannot be shown" text={PAGE_FAULT}>
          <a href={`#${view.address.view}`}>Start again</a>
        </Placard>
      ) : (
        <ViewContext.Provider value={given.current}>
          <Viewers.Provider value={given.current.events?.viewers ?? 1}>
            <Content />
          </Viewers.Provider>
        </ViewContext.Provider>
      )}
    </div>
  );
}

export function Shell({ overview }: { overview: Overview }): VNode {
  const router = useRouter(Object.keys(VIEWS), overview.events ? "coverage" : "catalog");
  const { shown, addresses } = router;
  const { events, error } = useCommits(overview.events);
  const now = useClock(REPORT_INTERVAL_MS[shown === "pipeline" ? "view" : "header"]);
  const report = useAnswer(
    events && shown,
    (signal) => ask<Report>("/api/pipeline", { signal, timeoutSeconds: REPORT_TIMEOUT_SECONDS }),
    now,
  );
  useEffect(() => {
    document.title = `${capitalised(shown)} · geosluice`;
  }, [shown]);

  return (
    <>
      <Header>
        <nav>
          {Object.keys(VIEWS).map((name) => (
            <a
              key={name}
              href={String(addresses.get(name) ?? `#${name}`)}
              aria-current={name === shown ? "page" : undefined}
            >
              {capitalised(name)}
            </a>
          ))}
        </nav>
        <Status
          overview={overview}
          rows={events?.rows}
          health={healthOf(report.value, report.error ?? error)}
        />
      </Header>
      <main>
        {[...addresses].map(([name, address]) => (
          <Page
            key={name}
            isShown={name === shown}
            view={{
              overview,
              events,
              report,
              now,
              address,
              go: (changes) => router.go(name, changes, "pushState"),
              amend: (changes) => router.go(name, changes, "replaceState"),
            }}
          />
        ))}
      </main>
    </>
  );
}
