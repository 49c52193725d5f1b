import type { Child, PropsWithChildren } from 'hono/jsx';
import type { JSX } from 'hono/jsx/jsx-runtime';

export type Tone = 'plain' | 'info' | 'good' | 'warn' | 'bad';

export interface Link {
  href: string;
  label: string;
}

export function Heading(props: PropsWithChildren<{ title: Child; about?: Child; back?: Link }>): JSX.Element {
  const { title, about, back, children } = props;
  return (
    <div class="row spread">
      <div class="heading">
        {back && (
          <a class="back" href={back.href}>
            <span aria-hidden="true">← </span>
            {back.label}
          </a>
        )}
        <h1>{title}</h1>
        {about && <p>{about}</p>}
      </div>
      {children && <div class="row">{children}</div>}
    </div>
  );
}

/** `body` gives its content a margin, and may name a layout for it. */
export function Card(
  props: PropsWithChildren<{ title?: string; aside?: Child; body?: true | 'stack' | 'fields' }>,
): JSX.Element {
  const { title, aside, body, children } = props;
  return (
    <section class="card">
      {title && (
        <header class="row spread">
          <h2>{title}</h2>
          {aside}
        </header>
      )}
      {body ? <div class={body === true ? 'body' : `body ${body}`}>{children}</div> : children}
    </section>
  );
}

export function Tile(
  props: PropsWithChildren<{ label: Child; figure: Child; href?: string; isCurrent?: boolean }>,
): JSX.Element {
  const Tag = props.href ? 'a' : 'div';
  return (
    <Tag class="card tile" href={props.href} aria-current={props.isCurrent ? 'true' : undefined}>
      <span class="muted">{props.label}</span>
      <span class="figure">{props.figure}</span>
      <small>{props.children}</small>
    </Tag>
  );
}

export function ButtonLink({ href, children }: PropsWithChildren<{ href: string }>): JSX.Element {
  return (
    <a class="button" href={href}>
      {children}
    </a>
  );
}

export function Badge({ tone, children }: PropsWithChildren<{ tone: Tone }>): JSX.Element {
  return <span class={`badge tone-${tone}`}>{children}</span>;
}

export function Callout(
  props: PropsWithChildren<{ tone: Tone; title: string; role?: 'status' | 'alert'; lines?: Child[] }>,
): JSX.Element {
  const { tone, title, role, lines = [], children } = props;
  return (
    <div class={`callout tone-${tone}`} role={role}>
      <Icon name={tone === 'plain' ? 'info' : tone} />
      <div>
        <h2>{title}</h2>
        {lines.map((line) => (
          <p>{line}</p>
        ))}
        {children}
      </div>
    </div>
  );
}

export function Empty(
  props: PropsWithChildren<{ icon: IconName; title: string; tone?: Tone; isPage?: boolean; next?: Link | undefined }>,
): JSX.Element {
  const { icon, title, tone = 'plain', isPage, next, children } = props;
  return (
    <div class={`empty tone-${tone}`}>
      <Icon name={icon} />
      {isPage ? <h1>{title}</h1> : <h2>{title}</h2>}
      {children && <p>{children}</p>}
      {next && (
        <a class={isPage ? 'button primary' : 'button'} href={next.href}>
          {next.label}
        </a>
      )}
    </div>
  );
}

export function Tabs({ label, tabs }: { label: string; tabs: (Link & { isCurrent: boolean })[] }): JSX.Element {
  return (
    <nav class="tabs" aria-label={label}>
      {tabs.map((tab) => (
        <a href={tab.href} aria-current={tab.isCurrent ? 'true' : undefined}>
          {tab.label}
        </a>
      ))}
    </nav>
  );
}

/** Leaves out what has no value. */
export function Facts({ facts }: { facts: [string, Child][] }): JSX.Element {
  return (
    <dl class="facts">
      {facts
        .filter(([, value]) => value !== null && value !== undefined && value !== false)
        .map(([name, value]) => (
          <>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </>
        ))}
    </dl>
  );
}

const CIRCLE = 'M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z';

const PATHS = {
  chart: 'M4 20h16M7 16v-5M12 16V5M17 16V9',
  list: 'M3.5 7l2 2L9 5M3.5 17l2 2L9 15M13 7h7M13 17h7',
  search: 'M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13zM15.5 15.5L20 20',
  compare: 'M4 8h15M16 4.5L19.5 8 16 11.5M20 16H5M8 12.5L4.5 16 8 19.5',
  clock: `${CIRCLE}M12 7.5V12l3 2`,
  good: `${CIRCLE}M8 12.5l3 3 5-6`,
  info: `${CIRCLE}M12 11v5M12 8v.01`,
  warn: 'M12 4L2.5 20h19zM12 10v4M12 17v.01',
  bad: `${CIRCLE}M12 7.5V13M12 16.5v.01`,
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
