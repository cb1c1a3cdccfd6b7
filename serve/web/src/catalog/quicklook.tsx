/** A record's picture. A script fetches it, since an image's own request cannot carry the token. */
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { asRefusal, send } from "../api";
import { useAnswer } from "../hooks";
import { useView } from "../view";
import { type Item, itemPath } from "./stac";

/** A browser opens six connections to a server, and a picture may hold one for two seconds. */
const MOST_AT_ONCE = 2;
const queue: (() => void)[] = [];
let running = 0;

async function sendInTurn(path: string, signal: AbortSignal): Promise<Blob> {
  if (running < MOST_AT_ONCE) running++;
  else await new Promise<void>((resolve) => queue.push(resolve));
  try {
    return await send(path, { signal });
  } finally {
    const next = queue.shift();
    if (next) next();
    else running--;
  }
}

function useIsInSight(element: { current: Element | null }): boolean {
  const [isInSight, setInSight] = useState(false);
  useEffect(() => {
    const observer = new IntersectionObserver((entries) =>
      setInSight(!!entries.at(-1)?.isIntersecting),
    );
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, [element]);
  return isInSight;
}

/** While the server is still fetching a picture that is in sight, each poll asks for it again. */
function Picture({ path }: { path: string }): VNode {
  const frame = useRef<HTMLSpanElement>(null);
  const isInSight = useIsInSight(frame);
  const [source, setSource] = useState<string>();
  const [isMissing, setMissing] = useState(false);
  const isAwaited = !source && !isMissing;
  useAnswer(
    isAwaited && isInSight,
    (signal) =>
      sendInTurn(path, signal).then(
        (picture) => setSource(URL.createObjectURL(picture)),
        (error) => setMissing(!asRefusal(error).isTransient),
      ),
    useView().now,
  );
  useEffect(() => () => source && URL.revokeObjectURL(source), [source]);
  return (
    <span class="look" ref={frame}>
      {isAwaited && <span class="hint">Waiting for the quick-look…</span>}
      {source && !isMissing && (
        <img src={source} alt="Quick-look" onError={() => setMissing(true)} />
      )}
    </span>
  );
}

export function QuickLook({ item }: { item: Item }): VNode {
  // The server takes an asset's key for one of its roles.
  const pictures = Object.entries(item.assets ?? {}).filter(([key, { roles }]) =>
    [key, roles].flat().some((role) => role === "thumbnail" || role === "overview"),
  );
  if (pictures.length === 0) return <span class="look" />;
  const path = `${itemPath(item)}/quicklook`;
  return <Picture key={[path, ...pictures.map(([, { href }]) => href)].join()} path={path} />;
}
