/** A code editor, which shows a problem at its line. */

import { indentWithTab } from "@codemirror/commands";
import { javascript } from "@codemirror/lang-javascript";
import { python } from "@codemirror/lang-python";
import {
  HighlightStyle,
  indentUnit,
  StreamLanguage,
  syntaxHighlighting,
} from "@codemirror/language";
import { cypher } from "@codemirror/legacy-modes/mode/cypher";
import { StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, keymap } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { basicSetup } from "codemirror";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { sentence } from "../format";

const indents = keymap.of([indentWithTab]);
/** Each with how the service's errors name one of its lines. */
const LANGUAGES = {
  py: { mode: [python(), indentUnit.of("    "), indents], line: /\.py", line (\d+)/ },
  js: { mode: [javascript(), indents], line: /\.js:(\d+):\d+/ },
  ts: { mode: [javascript({ typescript: true }), indents], line: /\.ts:(\d+):\d+/ },
  cypher: { mode: StreamLanguage.define(cypher), line: /\(line (\d+), column/ },
  text: { mode: [], line: /$^/ },
};

export type Language = keyof typeof LANGUAGES;

interface Props {
  label: string;
  language: Language;
  text: string;
  onChange: (text: string) => void;
  /** On Ctrl+Enter. */
  onRun: () => void;
  /** An error from the service. */
  problem?: string | null;
  tall?: boolean;
}

export function Editor(props: Props) {
  const { label, language, text, problem } = props;
  const box = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const latest = useRef(props);
  latest.current = props;

  useLayoutEffect(() => {
    // In a shadow root its styles need no <style> element, which the content policy forbids.
    const root = box.current!.shadowRoot ?? box.current!.attachShadow({ mode: "open" });
    const run = () => (latest.current.onRun(), true);
    const extensions = [
      keymap.of([{ key: "Mod-Enter", run }]),
      typingOverSelection,
      basicSetup,
      LANGUAGES[language].mode,
      look,
      problems,
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
      EditorView.updateListener.of(({ docChanged, state }) => {
        // Text that came from outside is no edit.
        const { text, onChange } = latest.current;
        if (docChanged && !state.doc.eq(state.toText(text))) onChange(state.doc.toString());
      }),
    ];
    const made = (view.current = new EditorView({ doc: text, extensions, parent: root, root }));
    return () => made.destroy();
  }, [label, language]);

  useLayoutEffect(() => {
    const { state } = view.current!;
    if (state.doc.eq(state.toText(text))) return;
    view.current!.dispatch({ changes: { from: 0, to: state.doc.length, insert: text } });
  }, [text]);

  useEffect(() => {
    const { doc } = view.current!.state;
    const number = Number(problem?.match(LANGUAGES[language].line)?.[1]);
    if (!problem || !(number >= 1 && number <= doc.lines)) {
      return view.current!.dispatch({ effects: mark.of(Decoration.none) });
    }
    const cause = problem.match(/(\w*Error: |\[ERROR\] ).*/)?.[0] ?? problem.split("\n")[0];
    const line = Decoration.line({ attributes: { "data-problem": sentence(cause) } });
    const { from } = doc.line(number);
    view.current!.dispatch({
      effects: [mark.of(Decoration.set(line.range(from))), EditorView.scrollIntoView(from)],
    });
  }, [problem]);

  return <div class={props.tall ? "editor tall" : "editor"} ref={box} />;
}

/** Left to Chromium, that would style the new text inline, which the content policy forbids. */
const typingOverSelection = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    const { from, to, empty } = view.state.selection.main;
    if (inputType !== "insertText" || !data || empty) return false;
    const insert = () =>
      view.state.update(view.state.replaceSelection(data), {
        userEvent: "input.type",
        scrollIntoView: true,
      });
    const handlers = view.state.facet(EditorView.inputHandler);
    if (!handlers.some((handle) => handle(view, from, to, data, insert))) view.dispatch(insert());
    return true;
  },
});

const mark = StateEffect.define<DecorationSet>();

/** An edit takes the mark away, as it may have mended the line. */
const problems = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update: (marks, { effects, docChanged }) =>
    effects.find((effect) => effect.is(mark))?.value ?? (docChanged ? Decoration.none : marks),
  provide: (field) => EditorView.decorations.from(field),
});

const look = [
  EditorView.theme({
    "&": { flex: 1, minWidth: 0, maxHeight: "70vh" },
    "&.cm-focused": { outline: "none" },
    ".cm-scroller": { font: "13px/1.6 var(--mono)" },
    ".cm-content": { padding: "8px 0" },
    ".cm-cursor": { borderColor: "var(--text)" },
    ".cm-gutters": { background: "none", border: "none", color: "var(--quiet)" },
    ".cm-activeLine, .cm-activeLineGutter": { background: "none" },
    ".cm-selectionBackground, .cm-selectionMatch": { background: "var(--selected) !important" },
    ".cm-tooltip, .cm-panels": { background: "var(--surface)", color: "var(--text)" },
    ".cm-line[data-problem]": { background: "var(--bad-wash)" },
    ".cm-line[data-problem]::after": {
      content: "attr(data-problem)",
      display: "block",
      color: "var(--bad)",
      font: "600 12px/1.8 system-ui",
    },
  }),
  syntaxHighlighting(
    HighlightStyle.define([
      { tag: [tags.keyword, tags.meta], color: "var(--keyword)" },
      { tag: tags.string, color: "var(--good)" },
      { tag: [tags.number, tags.bool, tags.atom], color: "var(--warning)" },
      { tag: tags.function(tags.definition(tags.variableName)), color: "var(--accent)" },
      { tag: tags.comment, color: "var(--quiet)" },
    ]),
  ),
];
