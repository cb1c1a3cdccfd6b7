import type { VNode } from "preact";
import { Placard } from "../ui/parts";

export function Catalog(): VNode {
  return <Placard title="No catalog here" text="" />;
}
