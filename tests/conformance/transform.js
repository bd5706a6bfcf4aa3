// The functions that README.md describes. It is TypeScript too.

import * as sb from "sluicebox";

let count = 0;

const value = (v) => ({ query: "RETURN $v", parameters: { v } });

export function fields(m) {
  const content = [m.key, m.payload, m.header("h")];
  const headers = m.headers.map(({ name, value }) => [name, value]);
  return value([m.source, m.topic, m.partition, m.offset, m.timestamp, content, headers]);
}

export function* values() {
  const instant = new Date("2023-11-14T22:13:20.123Z");
  yield value([-(2n ** 63n), 2n ** 63n - 1n, sb.float(2), -0.5, Infinity, 'é"\n😀', true, null]);
  yield value([
    sb.date(new Date("1969-12-31")),
    sb.time({ hour: 1, minute: 2, second: 3, nanos: 4000 }),
    sb.time({ hour: 1, offset: -1800 }),
    sb.localDateTime(instant),
    sb.dateTime(instant, 7200),
    sb.dateTime(instant, "Europe/Zagreb"),
    new Date(-1),
  ]);
  yield value([
    sb.duration({ months: 14, days: -2, seconds: 3, nanos: 5e8 }),
    sb.point(4326, 16, 45.5),
    sb.point(9157, 1, 2, 3),
  ]);
  yield value({ deep: [Uint8Array.of(0, 255)] });
}

export const echo = (message) => value(message.json());

export const keyed = (message) => value(message.keyJson());

function explode() {
  throw new Error("on purpose"); // The test looks for this line.
}

export function obey(message) {
  const order = message.text();
  if (order === "none") return;
  if (order === "two") return [value(1), { query: "RETURN 2" }];
  if (order === "reject") throw message.reject("not wanted");
  if (order === "explode") explode();
  if (order === "log") console.warn("careful");
  return value(count++);
}

export const whole = sb.batch((messages) =>
  messages.map((message) =>
    message.text() === "reject"
      ? message.reject("not wanted")
      : { ...value(messages.length), message },
  ),
);

export const configured = () => value([sb.setting("first"), sb.setting("second", "default")]);
