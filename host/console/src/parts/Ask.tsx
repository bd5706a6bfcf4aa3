/** A button that asks first: for a confirmation, or for a few values. */

import type { ComponentChildren } from "preact";
import { useId, useState } from "preact/hooks";
import { type Sending, useAction } from "../api";
import type { Strings } from "../types";
import { Button, type ButtonProps, Form } from "./controls";
import { Failure } from "./Failure";

interface Props {
  /** On the button, and on the one that confirms. */
  verb: string;
  title: string;
  look?: ButtonProps;
  children: ComponentChildren;
  /** Of what it changes. `act` gets the one from when the dialog was opened. */
  revision?: string | null;
  /** The service gives the action up if its request ends. Others cannot be cancelled once sent. */
  isAbortable?: boolean;
  /** What the values would do. If it gives something, the user must see that and confirm again. */
  preview?: (values: Strings) => Promise<ComponentChildren>;
  /** On the button that confirms, until then. */
  previewVerb?: string;
  /** Gets the values of the named controls among the children. */
  act: (values: Strings, how: Sending) => Promise<unknown>;
}

export function Ask(props: Props) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button {...props.look} onClick={() => setOpen(true)}>
        {props.verb}
      </Button>
      {isOpen && <Dialog {...props} onClose={() => setOpen(false)} />}
    </>
  );
}

export function Dialog(props: Props & { onClose: () => void }) {
  const { verb, title, look, children, isAbortable, preview, previewVerb, act, onClose } = props;
  const id = useId();
  const [revision] = useState(props.revision);
  const [request] = useState(() => new AbortController());
  const [previewed, setPreviewed] = useState<{ of: string; shown: ComponentChildren }>();
  const close = () => (document.getElementById(id) as HTMLDialogElement | null)?.close();
  const action = useAction(async (values: Strings) => {
    const of = JSON.stringify(values);
    const shown = previewed?.of !== of && (await preview?.(values));
    if (shown) return setPreviewed({ of, shown });
    if (request.signal.aborted) return;
    await act(values, { revision, signal: isAbortable ? request.signal : undefined });
    close();
  });
  const awaitsPreview = previewVerb && !previewed;
  const isCommitted = action.isPending && !isAbortable && !awaitsPreview;
  return (
    <dialog
      id={id}
      aria-label={title}
      onCancel={(event) => isCommitted && event.preventDefault()}
      onClose={() => {
        request.abort();
        onClose();
      }}
      ref={show}
    >
      <Form onSubmit={action.run} onInput={() => setPreviewed(undefined)}>
        <h2>{title}</h2>
        {children}
        {previewed?.shown}
        <Failure error={action.error} inDialog />
        <div class="row end">
          <Button disabled={isCommitted} onClick={close}>
            Cancel
          </Button>
          <Button primary submit danger={look?.danger} busy={action.isPending}>
            {awaitsPreview ? previewVerb : verb}
          </Button>
        </div>
      </Form>
    </dialog>
  );
}

function show(dialog: HTMLDialogElement | null) {
  dialog?.showModal();
}
