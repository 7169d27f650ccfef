import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Schema } from "../editor/completion";
import type { Editor, EditorOptions } from "../editor/editor";
import type { Fault } from "../editor/fault";
import { Failure } from "./States";

type Props = Omit<EditorOptions, "schema"> & { schema?: Schema; fault?: Fault };

/** `original`, and whether there is an `onChange`, are read once. */
export function Code(props: Props) {
  const host = useRef<HTMLDivElement>(null);
  const latest = useRef(props);
  latest.current = props;
  const [editor, setEditor] = useState<Editor>();
  const [error, setError] = useState<Error>();

  useEffect(() => {
    let made: Editor | undefined;
    import("../editor/editor").then(({ createEditor }) => {
      if (!host.current) return;
      made = createEditor(host.current, {
        ...latest.current,
        schema: () => latest.current.schema,
        onChange: props.onChange && ((text) => latest.current.onChange?.(text)),
      });
      setEditor(made);
    }, setError);
    return () => made?.destroy();
  }, []);
  // Before the next keystroke can come, or that would be undone.
  useLayoutEffect(() => editor?.setText(props.text), [editor, props.text]);
  useEffect(() => editor?.setFault(props.fault), [editor, props.fault?.line, props.fault?.message]);

  return error ? <Failure error={error} /> : <div ref={host} class="code" />;
}
