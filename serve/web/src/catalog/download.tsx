import type { VNode } from "preact";
import { send } from "../api";
import type { Action } from "../hooks";
import { save } from "../ui/download";

interface Props {
  label: string;
  path: string;
  fileName: string;
  action: Action;
}

/** A button and no link, since a link's request cannot carry the token. */
export function DownloadButton({ label, path, fileName, action }: Props): VNode {
  const download = () => action.run(async (signal) => save(await send(path, { signal }), fileName));
  return (
    <button type="button" disabled={action.isBusy} onClick={download}>
      {label}
    </button>
  );
}
