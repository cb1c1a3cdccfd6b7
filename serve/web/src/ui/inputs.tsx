/** Form controls. */
import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";

export function Form({
  onSubmit,
  children,
}: {
  onSubmit(): void;
  children: ComponentChildren;
}): VNode {
  const submit = (event: Event) => {
    event.preventDefault();
    onSubmit();
  };
  return <form onSubmit={submit}>{children}</form>;
}

export function Field({ label, children }: { label: string; children: ComponentChildren }): VNode {
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: the control is among the children
    <label class="field">
      <span>{label}</span>
      {children}
    </label>
  );
}

interface SelectProps {
  label: string;
  options: [value: string, label: string][];
  value: string;
  onChange(value: string): void;
}

export function Select({ label, options, value, onChange }: SelectProps): VNode {
  return (
    <Field label={label}>
      <select
        aria-label={label}
        value={value}
        onChange={(event) => onChange(event.currentTarget.value)}
      >
        {options.map(([value, label]) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
    </Field>
  );
}

interface CheckboxProps {
  checked: boolean;
  onChange(checked: boolean): void;
  children: ComponentChildren;
}

export function Checkbox({ checked, onChange, children }: CheckboxProps): VNode {
  return (
    <label class="check">
      <input
        type="checkbox"
        checked={checked}
        onChange={(event) => onChange(event.currentTarget.checked)}
      />
      {children}
    </label>
  );
}

interface InputProps {
  label: string;
  type: "text" | "number" | "date" | "datetime-local";
  value?: string | number;
  placeholder?: string;
  onChange(value: string): void;
}

/**
 * What is typed counts on Enter, or when the field is left. A date field reports every keystroke as
 * a change, so it would otherwise apply the year 2 on the way to 2024.
 */
export function Input({ label, type, value = "", placeholder, onChange }: InputProps): VNode {
  const element = useRef<HTMLInputElement>(null);
  const isTyping = useRef(false);
  useLayoutEffect(() => {
    if (element.current && !isTyping.current) element.current.value = String(value);
  }, [value]);

  const apply = () => {
    const input = element.current;
    isTyping.current = false;
    if (input?.validity.badInput) input.value = String(value);
    else if (input && input.value !== String(value)) onChange(input.value);
  };
  const onKeyDown = ({ key }: KeyboardEvent) => {
    if (key === "Enter") apply();
    else isTyping.current = true;
  };
  const onPointerDown = () => {
    isTyping.current = false;
  };
  const shared = {
    ref: element,
    placeholder,
    step: type === "number" ? "any" : undefined,
    max: type.startsWith("date") ? `9999-12-31${type === "date" ? "" : "T23:59"}` : undefined,
    onKeyDown,
    onPointerDown,
    onBlur: apply,
    onChange: () => isTyping.current || apply(),
  };
  return (
    <Field label={label}>
      <input type={type as "text"} {...shared} />
    </Field>
  );
}

interface SuggestingProps {
  label: string;
  suggestions: [value: string, label?: string][];
  value: string;
  onInput(value: string): void;
}

/** A required text field that offers values, and takes any other too. */
export function Suggesting({ label, suggestions, value, onInput }: SuggestingProps): VNode {
  const id = useId();
  return (
    <>
      <Field label={label}>
        <input
          required
          list={id}
          value={value}
          onInput={(event) => onInput(event.currentTarget.value)}
        />
      </Field>
      <datalist id={id}>
        {suggestions.map(([value, label]) => (
          <option key={value} value={value} label={label} />
        ))}
      </datalist>
    </>
  );
}
