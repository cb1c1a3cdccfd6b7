/** The administrator's screen, and the way to it. */
import type { VNode } from "preact";
import { counted } from "../../ui/format";
import { useView } from "../../view";
import { useGrants } from "../revision";
import { Grants, isWaiting } from "./grants";
import { Providers } from "./providers";
import { Rejects } from "./rejects";
import { Restrictions } from "./restrictions";

export function AdminButton(): VNode {
  const { go } = useView();
  const waiting = useGrants().value?.grants.filter(isWaiting).length ?? 0;
  return (
    <button type="button" class="quiet link" onClick={() => go({ admin: 1 })}>
      Administration
      {waiting > 0 && <span class="badge">{counted(waiting, "request")}</span>}
    </button>
  );
}

export function AdminScreen(): VNode {
  const { go } = useView();
  return (
    <div class="scroller">
      <div class="admin">
        <div class="group">
          <button
            type="button"
            class="quiet link back"
            onClick={() => go({ admin: "", sender: "" })}
          >
            ‹ Back to the search
          </button>
          <h1>Administration</h1>
        </div>
        <div>
          <Grants />
          <Restrictions />
        </div>
        <div>
          <Providers />
          <Rejects />
        </div>
      </div>
    </div>
  );
}
