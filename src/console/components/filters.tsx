import { useRequestContext } from 'hono/jsx-renderer';
import type { JSX } from 'hono/jsx/jsx-runtime';
import { type Env, href } from '../context.ts';
import type { Mistakes, Typed } from '../form.ts';
import { TimeZone } from '../time.ts';
import { capitalised, useWords } from '../wording.ts';
import { Field, Hidden } from './field.tsx';

export type FilterName = 'id' | 'poi' | 'txRef' | 'merchant' | 'authCode' | 'amount' | 'since' | 'until';

interface FieldsProps {
  names: readonly FilterName[];
  typed: Typed;
  mistakes: Mistakes;
}

export function FilterFields({ names, typed, mistakes }: FieldsProps): JSX.Element {
  const zone = TimeZone.of(useRequestContext<Env>()).name;
  const { sender } = useWords();
  const labels = {
    id: 'Entry number',
    poi: capitalised(sender),
    txRef: 'Reference',
    merchant: 'Merchant',
    authCode: 'Authorisation code',
    amount: 'Amount',
    since: `From (${zone})`,
    until: `Until (${zone})`,
  };
  return (
    <>
      {names
        .filter((name) => sender !== 'merchant' || (name !== 'merchant' && name !== 'authCode'))
        .map((name) => (
          <Field
            name={name}
            label={labels[name]}
            value={typed[name]}
            error={mistakes[name]}
            attributes={
              name === 'since' || name === 'until'
                ? { type: 'datetime-local' }
                : { inputmode: name === 'amount' ? 'decimal' : 'text', spellcheck: 'false' }
            }
          />
        ))}
    </>
  );
}

/** `kept` are the page's other choices, which a new filter leaves as they are. */
export function Filters(props: FieldsProps & { path: string; submit: string; kept?: Typed }): JSX.Element {
  const { path, submit, kept = {}, names, typed } = props;
  const isSet = names.some((name) => typed[name]);
  const isMain = submit === 'Search';
  return (
    <details class="fold" open data-fold-on-phone={isSet || isMain ? undefined : ''}>
      <summary>Show the filters</summary>
      <form class={isMain ? 'body filters roomy' : 'body filters'} action={path} role="search">
        <Hidden values={kept} />
        <FilterFields {...props} />
        <div class="row">
          <button class={isMain ? 'button primary' : 'button'}>{submit}</button>
          {isSet && <a href={href(path, kept)}>Clear</a>}
        </div>
      </form>
    </details>
  );
}
