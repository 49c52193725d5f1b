import { Hono } from 'hono';
import type { Settings } from '../../config/schema.ts';
import { notedCause } from '../../ledger/doubles.ts';
import { isApproved } from '../../ledger/entry.ts';
import { parseTime } from '../../ledger/summary.ts';
import { type AdviceDetails, adviceById } from '../../operations/find.ts';
import type { Line } from '../../operations/listing.ts';
import { ButtonLink, Callout, Card, Facts, Heading, type Tone } from '../components/surfaces.tsx';
import { Table } from '../components/table.tsx';
import { Delivery, Status, Time, adviceColumns, amountText, referenceOf, text } from '../components/values.tsx';
import { type Env, Refusal, href } from '../context.ts';
import { ACTION_LABELS, TYPE_LABELS, capitalised, counted, nameOfCode, wordsOf } from '../wording.ts';

const EVENT_TONES: Record<string, Tone> = {
  arrived: 'info',
  answered: 'good',
  processed: 'good',
  unknown: 'warn',
  held_after_loss: 'warn',
  delivery: 'info',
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
              ['Delivery', line.kept && <Delivery {...line} />],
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

export interface Verdict {
  tone: Tone;
  title: string;
  detail: string;
}

/** Whether the host got it once, in words that can be read out to a merchant. It claims no more than the store knows. */
export function verdictOn(advice: AdviceDetails, settings: Settings): Verdict {
  const own = verdictOnAdvice(advice, settings);
  const { line, related, twins, undoing } = advice;
  const isBooked = [line, ...related].some(isApprovedLine);
  const twin = isBooked && twins.find(isApprovedLine);
  const cause = twin
    ? `It approved entry ${twin.id} too, which is the same in another exchange`
    : notedCause(line.audit);
  if (cause) {
    const detail = `${capitalised(cause)}. Count its bookings there, and undo any beyond the first.`;
    return { tone: 'bad', title: 'The host may have booked it twice', detail };
  }
  const remarks = [
    ...undoing.map(
      (other) => `Its ${other.type}, entry ${other.id}, ${isApprovedLine(other) ? 'was' : 'has not been'} approved.`,
    ),
    line.inBatch && 'Its sale was in a batch too.',
    twins[0] && `It also came in another exchange, as entry ${twins[0].id}.`,
  ].filter(Boolean);
  if (remarks.length === 0) return own;
  return { ...own, tone: own.tone === 'good' ? 'info' : own.tone, detail: [own.detail, ...remarks].join(' ') };
}

function isApprovedLine({ outcome, rspn }: Line): boolean {
  return outcome === 'answered' && isApproved({ state: outcome, code: rspn });
}

function verdictOnAdvice({ line, related }: AdviceDetails, settings: Settings): Verdict {
  const { host } = wordsOf(settings);
  const Host = capitalised(host);
  const entries = [line, ...related];
  const { forwarded, stopped, wouldStop } = line;
  const has = (outcome: (typeof line)['outcome']): boolean => entries.some((entry) => entry.outcome === outcome);
  const answered = entries.find(({ outcome, rspn }) => outcome === 'answered' && rspn !== 'TECH');
  const kept = stopped ? ` The proxy stopped ${counted(stopped, 'further copy', 'further copies')}.` : '';
  const verdict = (tone: Tone, title: string, detail: string): Verdict => ({ tone, title, detail: detail + kept });

  const isListedDoubled = entries.some(({ kind }) => kind === 'doubled');
  if ((forwarded ?? 0) > 1 || isListedDoubled) {
    const title = `${Host} may have got it ${(forwarded ?? 0) > 1 ? `${forwarded} times` : 'more than once'}`;
    const unprocessed = entries.filter(({ outcome, rspn }) => outcome === 'released' || rspn === 'TECH').length;
    if (answered && unprocessed + 1 === forwarded && !isListedDoubled)
      return verdict('info', title, 'Only one is thought to be booked: the rest were found not to be processed.');
    if (settings.protocol === 'qospay' && related.length === 0 && !wouldStop && !isListedDoubled)
      return verdict(
        'info',
        title,
        `The proxy sent it again only after ${host} had said twice that it did not have it.`,
      );
    const cause = wouldStop ? 'The proxy was in observe mode, and let the copies through. ' : '';
    return verdict('bad', title, `${cause}Count its bookings there, and undo any beyond the first.`);
  }
  if (answered) {
    const answer = answered.rspn === null ? 'It answered.' : `Its answer: ${nameOfCode(answered.rspn)}.`;
    const note = answered.audit.findLast(({ action }) => action === 'processed');
    if (forwarded === null) {
      const unknowable = 'An older release recorded it, which did not count the copies that it forwarded.';
      return verdict('info', `${Host} got it at least once`, `${answer} ${unknowable}`);
    }
    if (note && answered.madeByProxy)
      return verdict(
        'good',
        `${Host} has it once`,
        `No response was seen, but ${note.by} marked it as processed. ${answer}`,
      );
    return verdict('good', `${Host} got it once`, answer);
  }
  if (has('in_flight')) return verdict('info', `It is on its way to ${host}`, 'Look again in a moment.');
  if (has('unknown'))
    return verdict('warn', `It is not known whether ${host} got it`, 'No response is held. Look for it there.');
  if (has('answered')) return verdict('warn', `${Host} did not process it`, 'It answered with a technical fault.');
  if (has('released'))
    return verdict('warn', `${Host} does not have it`, 'It was found not to be processed, and has not come again.');
  if (has('refused')) return verdict('warn', `${Host} did not process it`, 'It refused the message.');
  return verdict('warn', `${Host} did not get it`, 'The proxy did not send it.');
}
