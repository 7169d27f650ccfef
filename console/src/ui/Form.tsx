import type { ComponentChildren, InputHTMLAttributes } from "preact";
import { useId, useState } from "preact/hooks";
import { t } from "../i18n/translate";
import { Button } from "./Button";
import { Failure } from "./States";

/** By name, as text. Those left blank are absent. */
export type Fields = Partial<Record<string, string>>;

interface FormProps {
  action: string;
  isDangerous?: boolean;
  onSubmit: (fields: Fields) => unknown;
  onCancel?: () => void;
  cancel?: string;
  children: ComponentChildren;
}

export function Form({ action, isDangerous, onSubmit, onCancel, cancel, children }: FormProps) {
  const [state, setState] = useState<{ isBusy?: boolean; error?: Error }>({});
  const submit = async (form: HTMLFormElement) => {
    const filled = [...new FormData(form)].filter(([, value]) => typeof value === "string" && value);
    setState({ isBusy: true });
    try {
      await onSubmit(Object.fromEntries(filled) as Fields);
      setState({});
    } catch (error) {
      setState({ error: error as Error });
    }
  };
  return (
    <form
      class="stack"
      onSubmit={(event) => {
        event.preventDefault();
        if (!state.isBusy) void submit(event.currentTarget);
      }}
    >
      {children}
      <Failure error={state.error} />
      <footer>
        {onCancel && <Button onClick={onCancel}>{cancel ?? t("Cancel")}</Button>}
        <Button submits look={isDangerous ? "danger" : "primary"} isBusy={state.isBusy}>
          {action}
        </Button>
      </footer>
    </form>
  );
}

interface Labelled {
  label: string;
  help?: string;
}

function Labelling({ label, help, children }: Labelled & { children: (ids: object) => ComponentChildren }) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children({ id, "aria-describedby": help && `${id}-help` })}
      {help && <small id={`${id}-help`}>{help}</small>}
    </div>
  );
}

type InputProps = InputHTMLAttributes<HTMLInputElement>;

export function Field({ label, help, ...input }: Labelled & InputProps) {
  return (
    <Labelling label={label} help={help}>
      {(ids) => <input autocomplete="off" spellcheck={false} {...ids} {...input} />}
    </Labelling>
  );
}

export function LongField({ label, help, name }: Labelled & { name: string }) {
  return (
    <Labelling label={label} help={help}>
      {(ids) => <textarea name={name} rows={3} required autocomplete="off" spellcheck={false} {...ids} />}
    </Labelling>
  );
}

export type Options = (readonly [value: string, text: string])[];

interface SelectProps extends Labelled {
  name: string;
  options: Options;
  first?: string;
  required?: boolean;
  onChange?: (value: string) => void;
}

export function SelectField({ label, help, name, options, first, required, onChange }: SelectProps) {
  const [chosen, setChosen] = useState(first);
  const choose = (value: string) => {
    setChosen(value);
    onChange?.(value);
  };
  return (
    <Labelling label={label} help={help}>
      {(ids) => (
        <select {...ids} name={name} required={required} onChange={(event) => choose(event.currentTarget.value)}>
          {options.map(([value, text]) => (
            <option key={value} value={value} selected={value === chosen}>
              {text}
            </option>
          ))}
        </select>
      )}
    </Labelling>
  );
}

/** A radio button or a checkbox, with room to say what it does. */
export function Choice({ label, help, ...input }: Labelled & InputProps) {
  return (
    <label class="choice">
      <input type="checkbox" {...input} />
      <span>
        <strong>{label}</strong>
        {help && <small>{help}</small>}
      </span>
    </label>
  );
}
