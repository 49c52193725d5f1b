import { Hono } from 'hono';
import { parseTime } from '../../ledger/summary.ts';
import { adviceById } from '../../operations/find.ts';
import { ButtonLink, Callout, Card, Facts, Heading, type Tone } from '../components/surfaces.tsx';
import { Table } from '../components/table.tsx';
import { Status, Time, adviceColumns, amountText, referenceOf, text } from '../components/values.tsx';
import { type Env, Refusal, href } from '../context.ts';
import { verdictOn } from '../verdict.ts';
import { ACTION_LABELS, TYPE_LABELS, capitalised, nameOfCode, wordsOf } from '../wording.ts';

const EVENT_TONES: Record<string, Tone> = {
  arrived: 'info',
  answered: 'good',
  processed: 'good',
  unknown: 'warn',
  held_after_loss: 'warn',
};

export const advice = new Hono<Env>().get('/:id{[0-9]{1,15}}', async (c) => {
  const words = wordsOf(c.var.settings);
  const id = Number(c.req.param('id'));
  const found = await c.var.books.use((books) => adviceById(books, id));
  if (!found) {
    const next = { href: '/search', label: 'Search' };
    throw new Refusal(404, `There is no such ${words.advice}`, 'It may be older than what the proxy keeps.', next);
  }
  const { line, related, sale, timeline, actions } = found;
  const { poi, merchant, inBatch } = line;
  const { tone, title, detail } = verdictOn(found, c.var.settings);
  const sold = parseTime(line.txTime);
  const columns = adviceColumns(words);

  return c.render(
    <>
      <Heading
        back={line.kind ? { href: '/worklist', label: 'Worklist' } : { href: '/search', label: 'Search' }}
        title={
          <span class="row">
            {amountText(line.amount, line.currency) || referenceOf(line)} <Status line={line} />
          </span>
        }
        about={`${capitalised(words.advice)} ${text(line.txRef) ?? 'with no reference'}`}
      >
        {c.var.session.user.mayChange &&
          actions.map((action) => (
            <ButtonLink href={href('/resolve', { action, id: line.id, back: c.req.path })}>
              {ACTION_LABELS[action]}
            </ButtonLink>
          ))}
      </Heading>
      <Callout tone={tone} title={title} lines={[text(detail)]} />
      <div class="columns">
        <Card title="Timeline" body>
          <ol class="timeline">
            {timeline.map((event) => (
              <li class={`tone-${EVENT_TONES[event.event] ?? 'plain'}`}>
                <p>{text(capitalised(event.text))}</p>
                <small>
                  <Time at={event.time} />
                </small>
              </li>
            ))}
          </ol>
        </Card>
        <Card title="Details" aside={line.audit.length > 0 && <a href={href('/audit', { id })}>Audit trail</a>} body>
          <Facts
            facts={[
              ['Reference', text(line.txRef)],
              [capitalised(words.sender), poi && <a href={href('/search', { poi })}>{text(poi)}</a>],
              [
                'Merchant',
                merchant && merchant !== poi && <a href={href('/search', { merchant })}>{text(merchant)}</a>,
              ],
              ['Type', line.type && TYPE_LABELS[line.type]],
              ['Function', text(line.function && nameOfCode(line.function))],
              ['Authorisation code', text(line.authCode)],
              ["The host's id", text(line.hostTxId)],
              [
                'In a batch',
                inBatch && (
                  <>
                    <Time at={inBatch.at} />, as {inBatch.type.replace('_', ' ')}: {nameOfCode(inBatch.result)}
                  </>
                ),
              ],
              [
                `Time at the ${words.sender}`,
                sold?.hasZone ? <Time at={sold.ms} /> : text(line.txTime && `${line.txTime} (no zone given)`),
              ],
              ['Exchange id', text(line.xchgId)],
              ['Response', text(line.rspn && nameOfCode(line.rspn))],
              [`${capitalised(words.retransmission)}s`, line.retransmissions],
              ['Copies forwarded', line.forwarded ?? 'Not known'],
              ['Copies stopped', line.stopped ?? 'Not known'],
              ['Entry number', line.id],
            ]}
          />
        </Card>
      </div>
      {sale.length > 0 && (
        <Card title="The rest of this sale">
          <Table
            caption="Other advices of this sale"
            rows={sale}
            columns={[columns.reference, columns.status, columns.type, columns.amount, columns.arrived]}
          />
        </Card>
      )}
      {related.length > 0 && (
        <Card title={`Other entries of this ${words.advice}`}>
          <Table
            caption="Other entries"
            rows={related}
            columns={[
              { label: 'Entry', cell: (other) => <a href={`/advices/${other.id}`}>Entry {other.id}</a> },
              columns.status,
              columns.arrived,
            ]}
          />
        </Card>
      )}
    </>,
    { title: referenceOf(line) },
  );
});
