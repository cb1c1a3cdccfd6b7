/** A record's assets, and its own documents. */
import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { useAction } from "../hooks";
import { Failure, Group, Hint, Row } from "../ui/parts";
import { DownloadButton } from "./download";
import { isWebAddress, OutsideLink } from "./link";
import { asText, type Item, itemPath } from "./stac";

/** It copies a selection, since a page on plain HTTP has no `navigator.clipboard`. */
function Copyable({ text }: { text: string }): VNode {
  const code = useRef<HTMLElement>(null);
  const [label, setLabel] = useState("Copy");
  const copy = () => {
    if (code.current) getSelection()?.selectAllChildren(code.current);
    setLabel(document.execCommand("copy") ? "Copied" : "Selected");
  };
  return (
    <div class="copyable">
      <code ref={code}>{text}</code>
      <button type="button" class="quiet link" onClick={copy} onBlur={() => setLabel("Copy")}>
        {label}
      </button>
    </div>
  );
}

export function Files({ item }: { item: Item }): VNode {
  const assets = Object.entries(item.assets ?? {});
  const action = useAction();
  const path = itemPath(item);
  return (
    <Group title="Files">
      {assets.length === 0 ? (
        <Hint>The record names no files.</Hint>
      ) : (
        <ul class="files">
          {assets.map(([key, { href, title }]) => (
            <li key={key}>
              <OutsideLink href={href}>{asText(title || key)}</OutsideLink>
              {!isWebAddress(href) && <Copyable text={href} />}
            </li>
          ))}
        </ul>
      )}
      <Row>
        <DownloadButton
          label="STAC Item"
          path={path}
          fileName={`${item.id}.json`}
          action={action}
        />
        <DownloadButton
          label="Original metadata"
          path={`${path}/original`}
          fileName={`${item.id}.txt`}
          action={action}
        />
      </Row>
      <Failure error={action.error} />
    </Group>
  );
}
