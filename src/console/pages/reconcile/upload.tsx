import type { JSX } from 'hono/jsx/jsx-runtime';
import { Field } from '../../components/field.tsx';
import { Callout, Card } from '../../components/surfaces.tsx';
import { usePage } from '../../context.ts';
import { text, useWords } from '../../wording.ts';
import { StepHeading } from './steps.tsx';
import { KEPT_MINUTES, MAX_UPLOAD_BYTES, MAX_UPLOAD_MIB, type Upload } from './uploads.ts';

export const TOO_LARGE = `The file is larger than ${MAX_UPLOAD_MIB} MiB. Split it by day, or use the command nexo-once reconcile.`;

export function UploadPage({ earlier, error }: { earlier?: Upload | undefined; error?: string }): JSX.Element {
  const { host } = useWords();
  const { sample } = usePage().var;
  return (
    <div class="stack narrow">
      <StepHeading
        step="Upload"
        about={`Compare what ${host} booked with what the proxy saw. Nothing changes until you apply the findings.`}
      />
      {earlier && (
        <Callout tone="info" title="You have a file open">
          <p>
            <a href={`/reconcile/${earlier.id}`}>Go on with {text(earlier.source.name)}</a>, or upload another.
          </p>
        </Callout>
      )}
      <Card>
        <form class="body stack" method="post" action="/reconcile" enctype="multipart/form-data">
          <Field
            name="file"
            label="Booking file"
            error={error}
            hint={`CSV with a row for each booking, up to ${MAX_UPLOAD_MIB} MiB. It is never written to disk, and is forgotten after ${KEPT_MINUTES} minutes without use.`}
            attributes={{
              type: 'file',
              required: true,
              'data-max-bytes': MAX_UPLOAD_BYTES,
              'data-too-large': TOO_LARGE,
            }}
          />
          <div>
            <button class="button primary">Upload</button>
          </div>
        </form>
      </Card>
      {sample && (
        <Callout tone="info" title="The demo has a file to try">
          <p>It has the made-up bookings of the last few days, with a few mistakes in them.</p>
          <form class="row" method="post" action="/reconcile/sample">
            <button class="button">Use the sample file</button>
            <a href="/reconcile/sample">Download it</a>
          </form>
        </Callout>
      )}
    </div>
  );
}
