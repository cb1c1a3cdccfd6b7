/** The restricted collections. */
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Form, Suggesting } from "../../ui/inputs";
import { Failure, Group, Hint, Row } from "../../ui/parts";
import { useCatalog, useChange } from "../revision";
import { type Collection, collectionPath } from "../stac";
import { Entry } from "./entry";

export function Restrictions(): VNode {
  const [typed, setTyped] = useState("");
  const { value, error } = useCatalog<{ restrictions: { collection: string }[] }>(
    "/stac/restrictions",
  );
  const all = useCatalog<{ collections: Collection[] }>("/stac/collections?fields=id&limit=1000");
  const restricted = value?.restrictions.map(({ collection }) => collection);
  const others = all.value?.collections.filter(({ id }) => !restricted?.includes(id)) ?? [];
  const change = useChange();
  const set = (collection: string, method: "PUT" | "DELETE") =>
    change.make(`${collectionPath(collection)}/restriction`, { method });
  const restrict = () => {
    set(typed.trim(), "PUT");
    setTyped("");
  };
  return (
    <Group title="Restrictions">
      {restricted?.map((collection) => (
        <Entry
          key={collection}
          title={collection}
          buttons={
            <button
              type="button"
              disabled={change.isBusy}
              onClick={() => set(collection, "DELETE")}
            >
              Lift the restriction
            </button>
          }
        />
      ))}
      {restricted?.length === 0 && <Hint>No collection is restricted.</Hint>}
      <Form onSubmit={restrict}>
        <Row>
          <Suggesting
            label="Collection to restrict"
            suggestions={others.map(({ id }) => [id])}
            value={typed}
            onInput={setTyped}
          />
          <button type="submit" disabled={change.isBusy}>
            Restrict
          </button>
        </Row>
      </Form>
      <Failure error={change.error ?? error} />
    </Group>
  );
}
