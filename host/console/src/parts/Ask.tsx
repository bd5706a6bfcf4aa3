/** A button that asks first: for a confirmation, or for a few values. */

import type { ComponentChildren } from "preact";
import { useId, useState } from "preact/hooks";
import { useAction } from "../api";
import type { Strings } from "../types";
import { Button, type ButtonProps, Form } from "./controls";
import { Failure } from "./notices";

interface Props {
  /** On the button, and on the one that confirms. */
  verb: string;
  title: string;
  look?: ButtonProps;
  children: ComponentChildren;
  /** Gets the values of the named controls among the children. */
  act: (values: Strings) => Promise<unknown>;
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

function Dialog({ verb, title, look, children, act, onClose }: Props & { onClose: () => void }) {
  const id = useId();
  const close = () => (document.getElementById(id) as HTMLDialogElement | null)?.close();
  const action = useAction((values: Strings) => act(values).then(close));
  return (
    <dialog id={id} aria-label={title} onClose={onClose} ref={show}>
      <Form onSubmit={action.mutate}>
        <h2>{title}</h2>
        {children}
        <Failure error={action.error} />
        <div class="row end">
          <Button onClick={close}>Cancel</Button>
          <Button primary submit danger={look?.danger} busy={action.isPending}>
            {verb}
          </Button>
        </div>
      </Form>
    </dialog>
  );
}

function show(dialog: HTMLDialogElement | null) {
  dialog?.showModal();
}
