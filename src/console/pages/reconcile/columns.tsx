import { useRequestContext } from 'hono/jsx-renderer';
import type { JSX } from 'hono/jsx/jsx-runtime';
import { maskCardNumbers } from '../../../ledger/card-numbers.ts';
import type { previewColumns } from '../../../operations/reconcile/booking-file.ts';
import type { reconcile } from '../../../operations/reconcile/reconcile.ts';
import { Field } from '../../components/field.tsx';
import { FilterFields } from '../../components/filters.tsx';
import { Callout, Card } from '../../components/surfaces.tsx';
import { Table } from '../../components/table.tsx';
import { text } from '../../components/values.tsx';
import type { Env, PageContext } from '../../context.ts';
import { type Mistakes, type Typed, only, readFilter } from '../../form.ts';
import { capitalised, useWords } from '../../wording.ts';
import { StepHeading } from './steps.tsx';
import type { Upload } from './uploads.ts';

const PERIOD = ['since', 'until'] as const;
const MAX_CELL_LENGTH = 40;
const AMOUNT_FORMS = [
  ['', 'As the file shows'],
  ['.', 'With a decimal point: 1,234.50'],
  [',', 'With a decimal comma: 1.234,50'],
  ['minor', 'In minor units: 123450'],
] as const;

type Preview = Awaited<ReturnType<typeof previewColumns>>;

/** The options are undefined if there is any mistake. */
export function readChoices(
  c: PageContext,
  typed: Typed,
): { options?: Parameters<typeof reconcile>[2]; mistakes: Mistakes } {
  const { filter, mistakes } = readFilter(c, only(typed, PERIOD));
  for (const name of ['txRef', 'amount']) if (!typed[name]) mistakes[name] = 'Choose a column.';
  if (Boolean(typed.since) !== Boolean(typed.until))
    mistakes[typed.since ? 'until' : 'since'] = 'Give both times, or neither.';
  if (Object.keys(mistakes).length > 0) return { mistakes };
  const { amountForm } = typed;
  const options = {
    columns: {
      ...only(typed, ['poi', 'txRef', 'currency', 'type']),
      [amountForm === 'minor' ? 'minorAmount' : 'amount']: typed.amount,
    },
    reversalTypes:
      typed.reversalTypes
        ?.split(',')
        .map((type) => type.trim())
        .filter(Boolean) ?? [],
    decimalMark: (['.', ','] as const).find((mark) => mark === amountForm),
    sinceMs: filter?.sinceMs,
    untilMs: filter?.untilMs,
  };
  return { options, mistakes };
}

interface ColumnsProps {
  upload: Upload;
  preview: Preview;
  mistakes?: Mistakes;
  /** What is wrong with the file, read with these columns. */
  fault?: string;
}

export function ColumnsPage({ upload, preview, mistakes = {}, fault }: ColumnsProps): JSX.Element {
  const { advice, host, sender } = useWords();
  const { settings } = useRequestContext<Env>().var;
  const { minorAmount, ...suggested } = preview.columns;
  const typed: Typed = upload.choices.isSent
    ? upload.choices
    : {
        amount: minorAmount,
        amountForm: minorAmount && 'minor',
        reversalTypes: settings.reconcile.reversalTypes,
        ...suggested,
        ...upload.choices,
      };
  const column = (name: string, label: string, hint?: string): JSX.Element => (
    <Field
      name={name}
      label={label}
      value={typed[name]}
      hint={hint}
      error={mistakes[name]}
      options={[
        ['', hint ? 'Not in the file' : 'Choose…'],
        ...preview.headings.filter(Boolean).map((heading) => [heading.trim(), shown(heading)] as const),
      ]}
      attributes={{ required: !hint }}
    />
  );
  return (
    <>
      <StepHeading step="Columns" about={`Say what is where in ${text(upload.source.name)}.`} />
      {fault && (
        <Callout tone="bad" title="The file cannot be compared like this" role="alert">
          <p>{fault}</p>
        </Callout>
      )}
      <Card title="The first rows">
        <Table
          caption="The first rows of the file"
          form="verbatim"
          rows={preview.rows}
          columns={preview.headings.map((heading, index) => ({
            label: shown(heading) || '(no heading)',
            cell: (row: string[]) => shown(row[index] ?? ''),
          }))}
        />
      </Card>
      <form class="stack" method="post" action={`/reconcile/${upload.id}/columns`}>
        <input type="hidden" name="isSent" value="yes" />
        <Card title="Columns">
          <div class="body fields">
            {column('txRef', 'Reference')}
            {column('amount', 'Amount')}
            <Field
              name="amountForm"
              label="Amounts are written"
              value={typed.amountForm}
              error={mistakes.amountForm}
              options={AMOUNT_FORMS}
            />
            {(settings.protocol === 'nexo' || settings.qospay.merchantHeader) && column('poi', capitalised(sender))}
            {column('currency', 'Currency', 'Without it, only amounts are compared.')}
            {column('type', 'Type', 'Tells a reversal from its sale.')}
            <Field
              name="reversalTypes"
              label="Types that mean a reversal"
              value={typed.reversalTypes}
              error={mistakes.reversalTypes}
              hint="With commas between them, such as REV, VOID."
            />
          </div>
        </Card>
        <Card title="Is the file whole?">
          <div class="body stack">
            <p class="muted">
              If it has everything that {host} booked in a period, give that period. Only then is it taken to prove that
              a missing {advice} was not booked.
            </p>
            <div class="fields">
              <FilterFields names={PERIOD} typed={typed} mistakes={mistakes} />
            </div>
          </div>
        </Card>
        <div class="row">
          <button class="button primary">Compare</button>
          <a class="button" href="/reconcile">
            Choose another file
          </a>
        </div>
      </form>
    </>
  );
}

function shown(cell: string): string {
  const masked = maskCardNumbers(cell);
  return text(masked.length > MAX_CELL_LENGTH ? `${masked.slice(0, MAX_CELL_LENGTH)}…` : masked) ?? '';
}
