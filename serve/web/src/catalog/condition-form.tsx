/** The form that adds a condition on any property. */
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Field, Form, Select, Suggesting } from "../ui/inputs";
import { Row } from "../ui/parts";
import { type Condition, OPERATORS, type Operator } from "./conditions";
import type { Queryables } from "./stac";

interface Props {
  queryables: Queryables;
  onAdd(condition: Condition): void;
}

export function ConditionForm({ queryables, onAdd }: Props): VNode {
  const [property, setProperty] = useState("");
  const [operator, setOperator] = useState<Operator>("=");
  const [value, setValue] = useState("");
  const { type, format } = queryables[property.trim()] ?? {};
  const isTime = format === "date-time";
  const inputType = isTime ? "datetime-local" : type === "number" ? "number" : "text";
  const submit = () => {
    onAdd([property.trim(), operator, isTime ? `${value}Z` : value.trim()]);
    setValue("");
  };
  return (
    <details class="conditions">
      <summary>Filter by a property</summary>
      <Form onSubmit={submit}>
        <Row>
          <Suggesting
            label="Property"
            suggestions={Object.entries(queryables).map(([name, { title }]) => [name, title])}
            value={property}
            onInput={setProperty}
          />
          <Select
            label="Comparison"
            options={Object.entries(OPERATORS)}
            value={operator}
            onChange={(chosen) => setOperator(chosen as Operator)}
          />
        </Row>
        <Row>
          <Field label={isTime ? "Value, in UTC" : "Value"}>
            <input
              key={inputType}
              type={inputType as "text"}
              step={isTime ? undefined : "any"}
              required
              value={value}
              onInput={(event) => setValue(event.currentTarget.value)}
            />
          </Field>
          <button type="submit">Add filter</button>
        </Row>
      </Form>
    </details>
  );
}
