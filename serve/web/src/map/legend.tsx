import type { VNode } from "preact";
import type { Scale } from "./scale";

interface Props {
  title: string;
  scale?: Scale;
  format?(value: number): string;
  note?: string;
}

export function Legend({ title, scale, format = String, note }: Props): VNode {
  return (
    <fieldset class="legend" aria-label="Legend">
      <strong>{title}</strong>
      {scale && (
        <div class="ramp">
          {scale.colours.map((colour, i) => {
            const edge = scale.breaks[i] ?? scale.only;
            return (
              <span style={{ background: colour }}>
                {edge !== undefined && <small>{format(edge)}</small>}
              </span>
            );
          })}
        </div>
      )}
      {note && <small>{note}</small>}
    </fieldset>
  );
}
