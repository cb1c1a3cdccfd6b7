/** The area or the road that the user has marked, and its KPIs. */
import { askForLayer } from "../map/backdrop";
import { type Place, placeFinder } from "../map/places";
import { geometryOf } from "../map/shapes";
import { Sketch } from "../map/sketch";
import type { Stage } from "../map/stage";
import { button, fill, h } from "../ui/dom";
import { formatCount, formatValue } from "../ui/format";
import { failure, field, figure, group, hint, input, row, table } from "../ui/parts";
import type { Answer, Question } from "./question";

const LONGEST_IN_ADDRESS = 30_000;
const ROAD_BUFFER = 100;
/** A number, but one whose mean says nothing. */
const ID_NAME = /(_id|ID|[a-z]Id)$/;

interface Summary {
  kpis: {
    kpi: string;
    count: number;
    mean: number | null;
    min: number | null;
    max: number | null;
  }[];
}

async function outlineOf(region: string, signal: AbortSignal): Promise<GeoJSON.Geometry> {
  const [layer = "", ...id] = region.split(":");
  return geometryOf(await askForLayer(layer, { id: id.join(":") }, signal));
}

export class Area {
  readonly element: HTMLElement;
  /** Of a region, this is a simplified outline, fit only for drawing. */
  private shape?: GeoJSON.Geometry;
  private readonly sketch: Sketch;
  private readonly options = h("div");
  private readonly results = h("div", { class: "stack" });

  constructor(
    stage: Stage,
    private readonly question: Question,
    life: AbortSignal,
    private readonly onChange: () => void,
  ) {
    const take = (shape: GeoJSON.Geometry, region?: string) => {
      const isThin = /"(Multi)?(LineString|Point)"/.test(JSON.stringify(shape));
      this.set(shape, isThin ? ROAD_BUFFER : 0, region);
    };
    const visit = ({ layer, id, bbox }: Place) => {
      stage.fit(bbox);
      const region = `${layer}:${id}`;
      outlineOf(region, life).then((shape) => take(shape, region), this.fail);
    };
    this.sketch = new Sketch(stage, life, take);
    this.element = group(
      "Area",
      question.layers.length > 0 && placeFinder(life, visit),
      row(
        this.sketch.drawButton("Polygon", "Polygon"),
        this.sketch.drawButton("Road", "LineString"),
        this.sketch.fileButton(),
      ),
      this.options,
      this.results,
    );
    const linked = question.address.json<GeoJSON.Geometry>("area");
    this.shape = linked && geometryOf(linked);
    this.show();
    this.drawLinkedRegion(life).catch((error) => stage.complain(error));
  }

  /** As the server takes it, if there is one. */
  get place(): { area?: GeoJSON.Geometry; region?: string; buffer: number } | undefined {
    const { address } = this.question;
    const [region, buffer] = [address.get("region"), address.number("buffer", 0)];
    return region ? { region, buffer } : this.shape && { area: this.shape, buffer };
  }

  fail = (error: Error): void => fill(this.results, failure(error));

  async load(signal: AbortSignal): Promise<void> {
    const { place, question } = this;
    if (!place) return;
    const [total] = (await question.put<Answer<Summary>>("summary", place, signal)).rows;
    if (!total?.samples) return fill(this.results, hint("No events fall here in this time range."));
    const lines = total.kpis
      .filter(({ kpi, count }) => count > 0 && !ID_NAME.test(kpi))
      .map(({ kpi, mean, min, max }) => [kpi, ...[mean, min, max].map(formatValue)]);
    fill(
      this.results,
      row(
        figure("Events in the area", formatCount(total.samples)),
        question.statistic !== "samples" && figure(question.title, question.format(total.value)),
      ),
      lines.length > 0 && table(["KPI", "Mean", "Min", "Max"], lines, [false, true, true, true]),
    );
  }

  private async drawLinkedRegion(signal: AbortSignal): Promise<void> {
    const region = this.place?.region;
    if (!region) return;
    const outline = await outlineOf(region, signal);
    if (this.place?.region !== region) return;
    this.shape = outline;
    this.sketch.show(outline, this.place.buffer);
  }

  private set(shape?: GeoJSON.Geometry, buffer: number | string = 0, region?: string): void {
    const text = JSON.stringify(shape) ?? "";
    this.shape = shape;
    this.question.address.set({
      area: region || text.length > LONGEST_IN_ADDRESS ? "" : text,
      region,
      buffer: buffer || "",
    });
    this.show();
    this.onChange();
  }

  private show(): void {
    const { place } = this;
    this.sketch.show(this.shape, place?.buffer);
    fill(
      this.options,
      place &&
        row(
          field(
            "Buffer, in metres",
            input("number", place.buffer, (buffer) => this.set(this.shape, buffer, place.region)),
          ),
          button("Clear", () => this.set()),
        ),
      place?.area &&
        !this.question.address.get("area") &&
        hint("This shape is too large to be kept in the link."),
    );
    fill(
      this.results,
      hint(
        place ? "Measuring…" : "Draw a shape, or drop a GeoJSON file on the map, to get its KPIs.",
      ),
    );
  }
}
