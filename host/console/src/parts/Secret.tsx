/** A control for a password, a token or a key. */

/** What the service gives in place of a secret. Sent back, it keeps that secret. */
export const MASK = "<REDUCTED>";

export function Secret(props: {
  value: string;
  /** The service has one, which stays for as long as nothing is typed. */
  isSaved: boolean;
  /** A text area keeps the line breaks of a key, which an input would drop. */
  hasLines?: boolean;
  "aria-label"?: string;
  onChange: (value: string) => void;
}) {
  const { value, isSaved, hasLines, onChange, ...fromField } = props;
  const shared = {
    ...fromField,
    placeholder: isSaved ? "Saved. Type to replace it" : undefined,
    value: value === MASK ? "" : value,
    onInput: (event: Event) =>
      onChange((event.target as HTMLInputElement).value || (isSaved ? MASK : "")),
  };
  return hasLines ? (
    <textarea {...shared} rows={1} class="masked" />
  ) : (
    <input {...shared} type="password" autocomplete="new-password" />
  );
}
