/** A map as a component, and what its children can put on it. */
import type { Point } from "maplibre-gl";
import { type ComponentChildren, createContext, type VNode } from "preact";
import { useContext, useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Box } from "../api";
import { useLatest } from "../hooks";
import { useView } from "../view";
import type { Feature } from "./shapes";
import { type Look, type Reactions, Stage, unsubscriber } from "./stage";

export const WORLD: Box = [-170, -55, 170, 72];

const StageContext = createContext<Stage | undefined>(undefined);

/** For the children of a MapPane. */
export const useStage = (): Stage => useContext(StageContext) as Stage;

export interface Viewport {
  bbox: Box;
  widthPixels: number;
  zoom: number;
}

/** What the map showed when it last came to rest. */
export function useViewport(stage?: Stage, margin = 0): Viewport | undefined {
  const [viewport, setViewport] = useState<Viewport>();
  useLayoutEffect(() => {
    if (!stage) return;
    const { map } = stage;
    const read = () =>
      setViewport({
        bbox: stage.box(margin),
        widthPixels: map.getContainer().clientWidth,
        zoom: map.getZoom(),
      });
    read();
    return stage.onRest(read);
  }, [stage, margin]);
  return viewport;
}

interface OverlayProps extends Reactions {
  id: string;
  looks: Look[];
  /** Drawn again whenever it is another array. */
  features?: Feature[];
}

/** It lasts as long as its map, so render it always, and with no features to hide it. */
export function Overlay({ id, looks, features, ...reactions }: OverlayProps): null {
  const stage = useStage();
  const latest = useLatest(reactions);
  useState(() => stage.addOverlay(id, looks, latest));
  useLayoutEffect(() => stage.show(id, features ?? []), [stage, id, features]);
  return null;
}

export function Notice({
  isError,
  children,
}: {
  isError?: boolean;
  children: ComponentChildren;
}): VNode {
  return (
    <div class={isError ? "notice error" : "notice"} role={isError ? "alert" : "status"}>
      {children}
    </div>
  );
}

/** It looks again whenever the map has been drawn anew, since a commit can change what is there. */
function Tooltip(): VNode {
  const stage = useStage();
  const element = useRef<HTMLDivElement>(null);
  const [pointer, setPointer] = useState<{ at: Point }>();
  useEffect(() => {
    return unsubscriber(
      stage.map.on("mousemove", ({ point }) => setPointer({ at: point })),
      stage.map.on("mouseout", () => setPointer(undefined)),
      stage.map.on("idle", () => setPointer((old) => old && { ...old })),
    );
  }, [stage]);

  const found = pointer && stage.find(pointer.at, "describe");
  useLayoutEffect(() => {
    const [tip, frame] = [element.current, stage.map.getContainer()];
    stage.map.getCanvas().style.cursor = stage.isDrawing
      ? "crosshair"
      : found?.reactions.onChoose
        ? "pointer"
        : "";
    if (!tip || !pointer) return;
    const { x, y } = pointer.at;
    const left = Math.min(x + 14, frame.clientWidth - tip.offsetWidth - 4);
    const top = y + 18 + tip.offsetHeight > frame.clientHeight ? y - 8 - tip.offsetHeight : y + 14;
    tip.style.translate = `${left}px ${top}px`;
  });
  return (
    <div class="tip" role="tooltip" ref={element}>
      {found?.reactions.describe?.(found.properties)}
    </div>
  );
}

interface PaneProps {
  label?: string;
  /** Where to start if the address does not say. The map waits while this is undefined. */
  home?: Box;
  /** Another map, with which this one moves. */
  leader?: Stage;
  isBusy?: boolean;
  onOpen?(stage: Stage): void;
  children: ComponentChildren;
}

/** The map's position is the address's parameter "at". */
export function MapPane({
  label = "Map",
  home,
  leader,
  isBusy,
  onOpen,
  children,
}: PaneProps): VNode {
  const { overview, address, amend } = useView();
  const container = useRef<HTMLDivElement>(null);
  const [loaded, setLoaded] = useState<Stage>();
  const [stage, setStage] = useState<Stage>();
  const [hasWebGl, setHasWebGl] = useState(true);
  const latest = useLatest({ amend, onOpen, home });
  const [camera, hasHome] = [address.get("at"), home !== undefined];

  useLayoutEffect(() => {
    try {
      const opened = new Stage(container.current as HTMLElement, overview);
      void opened.map.once("style.load", () => setLoaded(opened));
      return () => opened.map.remove();
    } catch {
      setHasWebGl(false);
    }
  }, [overview]);
  useLayoutEffect(() => {
    if (!loaded) return;
    if (leader) return loaded.follow(leader);
    return loaded.onRest(() => latest.current.amend({ at: loaded.camera }));
  }, [loaded, leader, latest]);
  useLayoutEffect(() => {
    if (!loaded) return;
    if (!leader && !loaded.jumpTo(camera)) {
      if (!hasHome) return;
      loaded.fit(latest.current.home as Box, false);
    }
    setStage(loaded);
    latest.current.onOpen?.(loaded);
  }, [loaded, leader, camera, hasHome, latest]);

  return (
    <section class="stage" aria-label={label} aria-busy={hasWebGl && (isBusy || !stage)}>
      <div class="map" ref={container} />
      <div class="floating">
        {!hasWebGl && (
          <Notice isError>The map needs WebGL, which this browser has switched off.</Notice>
        )}
        {stage && (
          <StageContext.Provider value={stage}>
            {children}
            <Tooltip />
          </StageContext.Provider>
        )}
        {overview.tiles_credit && <small class="credit">{overview.tiles_credit}</small>}
      </div>
    </section>
  );
}
