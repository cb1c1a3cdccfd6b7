const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });
const precise = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });

export const formatCount = (count: number) => whole.format(count);

export function formatValue(value: number | null): string {
  if (typeof value !== "number") return "–";
  return Math.abs(value) >= 1000 ? whole.format(value) : precise.format(value);
}

export const formatShort = (value: number) =>
  Math.abs(value) >= 1000 ? compact.format(value) : precise.format(value);

export const formatShare = (share: number | null) =>
  share === null ? "–" : `${Number((100 * share).toFixed(1))}%`;

/** Times are UTC throughout. */
export function formatTime(time: string | number, upTo: "day" | "minute" | "second"): string {
  const length = { day: 10, minute: 16, second: 19 }[upTo];
  return new Date(time).toJSON()?.slice(0, length).replace("T", " ") ?? "";
}

function inUnits(amount: number, units: [name: string, size: number][]): string {
  const [name, size] = units.findLast(([, size]) => amount >= size) ?? units[0] ?? ["", 1];
  const count = amount / size;
  return `${count < 10 ? Number(count.toFixed(1)) : formatCount(count)} ${name}`;
}

export const formatDuration = (seconds: number) =>
  inUnits(Math.max(seconds, 0), [
    ["s", 1],
    ["min", 60],
    ["h", 3600],
    ["days", 86_400],
    ["years", 31_557_600],
  ]);

export const formatBytes = (bytes: number) =>
  inUnits(
    bytes,
    ["B", "kB", "MB", "GB", "TB"].map((name, power) => [name, 1024 ** power]),
  );

export const formatDistance = (metres: number) =>
  inUnits(metres, [
    ["m", 1],
    ["km", 1000],
  ]);

export const capitalised = (name: string) => name.charAt(0).toUpperCase() + name.slice(1);

/** The server's messages start in lower case, and have no full stop. */
export const asSentence = (message: string) => capitalised(message).replace(/(?<![.?])$/, ".");

/** As in "1 row" and "1,200 rows". */
export const counted = (count: number, noun: string) =>
  `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
