import { Hono } from 'hono';
import { getCookie, setCookie } from 'hono/cookie';
import { cookieOptions } from '../access/sign-in.ts';
import { Field, Hidden } from '../components/forms.tsx';
import { Card, Heading } from '../components/surfaces.tsx';
import { type Env, localPath } from '../context.ts';
import { typedIn } from '../form.ts';
import { TimeZone, ZONES, ZONE_COOKIE } from '../time.ts';

const YEAR_SECONDS = 365 * 86_400;

export const timeZone = new Hono<Env>()
  .get('/', (c) =>
    c.render(
      <div class="stack narrow">
        <Heading title="Time zone" about="For the times that this browser shows, and those that you type." />
        <Card>
          <form class="body filters" method="post" action="/time-zone">
            <Hidden values={{ back: localPath(c.req.query('back')) }} />
            <Field
              name="zone"
              label="Time zone"
              value={TimeZone.of(c).name}
              options={ZONES.map((zone) => [zone, zone.replaceAll('_', ' ')])}
              attributes={getCookie(c, ZONE_COOKIE) ? {} : { 'data-suggest-zone': '' }}
            />
            <div class="row">
              <button class="button primary">Save</button>
            </div>
          </form>
        </Card>
      </div>,
      { title: 'Time zone' },
    ),
  )
  .post('/', async (c) => {
    const { zone, back } = await typedIn(c);
    setCookie(c, ZONE_COOKIE, TimeZone.named(zone).name, { ...cookieOptions(c), maxAge: YEAR_SECONDS });
    return c.redirect(localPath(back), 303);
  });
