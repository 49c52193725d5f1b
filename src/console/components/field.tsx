import type { JSX } from 'hono/jsx/jsx-runtime';

export interface FieldProps {
  name: string;
  label: string;
  value?: string | undefined;
  hint?: string | undefined;
  error?: string | undefined;
  /** Values with their labels, which make it a list to choose from. */
  options?: readonly (readonly [string, string])[];
  /** For text of several lines. */
  lines?: number;
  /** Of the control. */
  attributes?: Record<string, string | number | boolean>;
}

export function Field({ name, label, value, hint, error, options, lines, attributes }: FieldProps): JSX.Element {
  const id = `field-${name}`;
  const note = error ?? hint;
  const common = {
    id,
    name,
    'aria-describedby': note && `${id}-note`,
    'aria-invalid': error && 'true',
    ...attributes,
  };
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {options ? (
        <select {...common}>
          {options.map(([each, text]) => (
            <option value={each} selected={each === value}>
              {text}
            </option>
          ))}
        </select>
      ) : lines ? (
        <textarea rows={lines} spellcheck={false} {...common}>
          {value}
        </textarea>
      ) : (
        <input autocomplete="off" value={value} {...common} />
      )}
      {note && (
        <small id={`${id}-note`} class={error && 'error'}>
          {note}
        </small>
      )}
    </div>
  );
}

export function Hidden({ values }: { values: Record<string, string | undefined> }): JSX.Element {
  return (
    <>
      {Object.entries(values).map(
        ([name, value]) => value !== undefined && <input type="hidden" name={name} value={value} />,
      )}
    </>
  );
}

export function ReasonField({ value, error }: Pick<FieldProps, 'value' | 'error'>): JSX.Element {
  return (
    <Field
      name="reason"
      label="Reason"
      value={value}
      error={error}
      hint="How do you know? The audit trail keeps this, with your name."
      attributes={{ required: true, maxlength: 1000 }}
    />
  );
}
