import type { ComponentChildren, VNode } from "preact";

interface Props {
  title: string;
  buttons: ComponentChildren;
  children?: ComponentChildren;
}

/** One item of a list. Unlike a table's row, it keeps its buttons in sight on a phone. */
export function Entry({ title, buttons, children }: Props): VNode {
  return (
    <article class="entry" aria-label={title}>
      <div>
        <b>{title}</b>
        {children}
      </div>
      {buttons}
    </article>
  );
}
