/** The form that asks for access to a restricted collection. */
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Field, Form } from "../ui/inputs";
import { Failure, Group, Hint, Row } from "../ui/parts";
import { useView } from "../view";
import { useChange, useGrants } from "./revision";

export function Access({ collection }: { collection: string }): VNode {
  const { user } = useView().overview;
  const [reason, setReason] = useState("");
  const { value, error } = useGrants();
  const change = useChange();
  const status = value?.grants.find(
    (grant) => grant.user === user && grant.collection === collection,
  )?.status;
  return (
    <Group title="Access">
      {status === "requested" && (
        <Hint>You have asked for access. An administrator will decide.</Hint>
      )}
      {value && status !== "requested" && (
        <Form onSubmit={() => change.make("/stac/grants", { body: { collection, reason } })}>
          <Hint>
            {status === "denied"
              ? "Your last request was denied."
              : "This collection is restricted. Its files appear once you are granted access."}
          </Hint>
          <Row>
            <Field label="Reason">
              <input
                required
                placeholder="What you need it for"
                value={reason}
                onInput={(event) => setReason(event.currentTarget.value)}
              />
            </Field>
            <button type="submit" class="primary" disabled={change.isBusy}>
              Request access
            </button>
          </Row>
        </Form>
      )}
      <Failure error={change.error ?? error} />
    </Group>
  );
}
