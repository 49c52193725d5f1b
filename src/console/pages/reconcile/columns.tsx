import { useRequestContext } from 'hono/jsx-renderer';
import type { JSX } from 'hono/jsx/jsx-runtime';
import { maskCardNumbers } from '../../../ledger/card-numbers.ts';
import type { Preview } from '../../../operations/reconcile/booking-file.ts';
import { columnAt } from '../../../operations/reconcile/layout.ts';
import { hasTerminals } from '../../../operations/reconcile/mapping.ts';
import { Field, type FieldProps } from '../../components/field.tsx';
import { FilterFields } from '../../components/filters.tsx';
import { Callout, Card } from '../../components/surfaces.tsx';
import { Table } from '../../components/table.tsx';
import { text } from '../../components/values.tsx';
import type { Env } from '../../context.ts';
import type { Mistakes } from '../../form.ts';
import { capitalised, useWords } from '../../wording.ts';
import { PERIOD } from './choices.ts';
import { StepHeading } from './steps.tsx';
import type { Upload } from './uploads.ts';

const MAX_CELL_LENGTH = 40;
const MAX_COLUMNS = 200;
const AMOUNT_FORMS = [
  ['', 'As the file shows'],
  ['.', 'With a decimal point: 1,234.50'],
  [',', 'With a decimal comma: 1.234,50'],
  ['minor', 'In minor units: 123450'],
] as const;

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
  const typed = upload.choices;
  const columns = Array.from({ length: Math.min(preview.width, MAX_COLUMNS) }, (_, place) => {
    const [name, heading] = [columnAt(place, preview.headings), shown(preview.headings[place] ?? '')];
    return [name, name.startsWith('#') ? `#${place + 1} ${heading}`.trim() : heading] as const;
  });
  const field = (name: string, label: string, more: Partial<FieldProps> = {}): JSX.Element => (
    <Field name={name} label={label} value={typed[name]} error={mistakes[name]} {...more} />
  );
  const column = (name: string, label: string, hint?: string): JSX.Element =>
    field(name, label, {
      hint,
      options: [['', hint ? 'Not in the file' : 'Choose…'], ...columns],
      attributes: { required: !hint },
    });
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
          columns={columns.map(([, label], place) => ({ label, cell: (row: string[]) => shown(row[place] ?? '') }))}
        />
      </Card>
      <form class="stack" method="post" action={`/reconcile/${upload.id}/columns`}>
        <Card title="Rows">
          <div class="body fields">
            {field('separator', 'Separator', { hint: 'One character, or the word tab.' })}
            {field('headerRow', 'Header row', {
              hint: 'Its number, or 0 if there is none.',
              attributes: { inputmode: 'numeric' },
            })}
            {field('where', 'Only rows where', {
              hint: 'One test a line, such as Status=OK,SETTLED or #1!=T.',
              lines: 2,
            })}
          </div>
        </Card>
        <Card title="Columns">
          <div class="body fields">
            {column('txRef', 'Reference')}
            {column('amount', 'Amount')}
            {field('amountForm', 'Amounts are written', { options: AMOUNT_FORMS })}
            {hasTerminals(settings) && column('poi', capitalised(sender))}
            {column('currency', 'Currency', 'Without it, only amounts are compared.')}
            {column('time', 'Time of the sale', 'Tells apart references that have come round again.')}
            {column('returnedAmount', 'Returned amount', 'If money that goes back has its own column.')}
            {column('type', 'Type', 'Tells a reversal or a refund from its sale.')}
            {field('reversalTypes', 'Types that mean a reversal', {
              hint: 'With commas between them, such as REV, VOID.',
            })}
            {field('refundTypes', 'Types that mean a refund', { hint: 'Not needed if refunds are negative.' })}
          </div>
        </Card>
        <Card title="Is the file whole?">
          <div class="body stack">
            <p class="muted">
              If it has everything that {host} booked in a period, give that period. A missing {advice} is taken not to
              be booked only if the file also has the approved ones around it. Control totals show that no row was lost.
            </p>
            <div class="fields">
              <FilterFields names={PERIOD} typed={typed} mistakes={mistakes} />
              {field('expectRows', 'Control count', {
                hint: `How many bookings ${host} says that it has.`,
                attributes: { inputmode: 'numeric' },
              })}
              {field('expectTotal', 'Control total', {
                hint: 'What they add up to.',
                attributes: { inputmode: 'decimal' },
              })}
            </div>
          </div>
        </Card>
        <div class="row">
          <button class="button primary">Compare</button>
          <button class="button" name="preview" value="yes" formnovalidate>
            Show the first rows again
          </button>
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
