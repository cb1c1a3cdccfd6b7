/** The pieces of text and layout that the views share. */
import type { ComponentChildren, VNode } from "preact";
import { useView } from "../view";

interface Parent {
  children?: ComponentChildren;
}

export const Row = ({ children }: Parent): VNode => <div class="row">{children}</div>;

export const Hint = ({ children }: Parent): VNode => <p class="hint">{children}</p>;

export function Group({ title, children }: Parent & { title: string }): VNode {
  return (
    <section class="group" aria-label={title}>
      <h2>{title}</h2>
      {children}
    </section>
  );
}

export function Failure({ error }: { error?: { message: string } }): VNode | null {
  return error ? (
    <p class="error" role="alert">
      {error.message}
    </p>
  ) : null;
}

/** Stands in for a whole view. */
export function Placard({
  title,
  text,
  children,
}: Parent & { title: string; text: string }): VNode {
  return (
    <div class="placard">
      <h1>{title}</h1>
      <p>{text}</p>
      {children}
    </div>
  );
}

export function Figure({
  label,
  value,
  note,
}: {
  label: string;
  value: string;
  note?: string | false;
}): VNode {
  return (
    <fieldset class="figure" aria-label={label}>
      <span title={label}>{label}</span>
      <strong>{value}</strong>
      {note && <small title={note}>{note}</small>}
    </fieldset>
  );
}

/** A label and an amount, over a bar that fills `share` of the width. */
export function Bar({
  label,
  amount,
  share,
}: {
  label: string;
  amount: string;
  share: number;
}): VNode {
  return (
    <span class="bar" style={{ "--share": `${100 * share}%` }}>
      <span title={label}>{label}</span>
      <b>{amount}</b>
    </span>
  );
}

export interface Column<Item> {
  heading: string;
  cell(item: Item): ComponentChildren;
  isNumber?: boolean;
}

interface TableProps<Item> {
  label: string;
  columns: Column<Item>[];
  items: Item[];
  keyOf?(item: Item): unknown;
}

export function Table<Item>({ label, columns, items, keyOf }: TableProps<Item>): VNode {
  const align = ({ isNumber }: Column<Item>) => (isNumber ? "number" : undefined);
  return (
    <table aria-label={label}>
      <thead>
        <tr>
          {columns.map((column) => (
            <th class={align(column)}>{column.heading}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {items.map((item) => (
          <tr key={keyOf?.(item)}>
            {columns.map((column) => (
              <td class={align(column)}>{column.cell(item)}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

interface TabsProps {
  pages: Record<string, ComponentChildren>;
  badges?: Record<string, string | false>;
}

/** Pages, of which the address names the one that shows. The others keep their state. */
export function Tabs({ pages, badges }: TabsProps): VNode {
  const { address, go } = useView();
  const chosen = address.choice("dock", Object.keys(pages));
  return (
    <>
      <div class="tabs" role="tablist">
        {Object.keys(pages).map((name) => (
          <button
            key={name}
            type="button"
            role="tab"
            aria-label={name}
            aria-selected={name === chosen}
            onClick={() => go({ dock: name })}
          >
            {name}
            {badges?.[name] && <span class="badge">{badges[name]}</span>}
          </button>
        ))}
      </div>
      {Object.entries(pages).map(([name, page]) => (
        <div key={name} class="page" role="tabpanel" aria-label={name} inert={name !== chosen}>
          {page}
        </div>
      ))}
    </>
  );
}
