import { send } from "../api";
import { button, h } from "../ui/dom";
import { type Item, itemPath, summaryOf, titleOf } from "./stac";

/** Fetched by script, since an image's own request could not carry the token. */
export function quickLook(item: Item, signal: AbortSignal): HTMLElement {
  const frame = h("span", { class: "look" });
  // The server takes an asset's key for one of its roles.
  const roles = Object.entries(item.assets ?? {}).flatMap(([key, { roles }]) => [
    key,
    ...(roles ?? []),
  ]);
  const load = async () => {
    const src = URL.createObjectURL(
      await (await send(`${itemPath(item)}/quicklook`, { signal })).blob(),
    );
    const image = h("img", { src, alt: "Quick-look" });
    await image.decode().finally(() => URL.revokeObjectURL(src));
    frame.append(image);
  };
  // A provider that does not answer leaves the frame empty, as for a record with no picture.
  if (roles.includes("thumbnail") || roles.includes("overview")) load().catch(() => undefined);
  return frame;
}

export function card(item: Item, signal: AbortSignal, onOpen: (item: Item) => void): HTMLElement {
  const text = h(
    "span",
    {},
    h("strong", { title: titleOf(item) }, titleOf(item)),
    h("small", {}, summaryOf(item)),
  );
  const element = button(quickLook(item, signal), () => onOpen(item), "card");
  element.append(text);
  return element;
}
