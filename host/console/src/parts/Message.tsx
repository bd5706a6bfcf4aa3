import { time } from "../format";
import type { Letter, Sample } from "../types";

/** Past this, laying a payload out would hold up the page. */
const SHOWN_CHARACTERS = 20_000;

export function Message({ sample }: { sample: Sample | Letter }) {
  const { place, message } = sample;
  const text = ("decoded" in sample ? sample.decoded : null) ?? message?.payload?.text;
  const about = [
    place,
    message?.timestamp && time(message.timestamp),
    message?.key && `key ${message.key.text}`,
    ...(message?.headers ?? []).map(([name, value]) => `${name}: ${value?.text}`),
  ];
  return (
    <div class="message">
      <small>{about.filter(Boolean).join(" · ")}</small>
      <pre tabIndex={0}>
        {text?.slice(0, SHOWN_CHARACTERS) ?? <i>a tombstone</i>}
        {text && text.length > SHOWN_CHARACTERS && "…"}
      </pre>
    </div>
  );
}
