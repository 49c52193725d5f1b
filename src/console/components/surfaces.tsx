import type { Child, PropsWithChildren } from 'hono/jsx';
import type { JSX } from 'hono/jsx/jsx-runtime';
import { Icon, type IconName } from './icon.tsx';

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

export function Card({ title, aside, children }: PropsWithChildren<{ title?: string; aside?: Child }>): JSX.Element {
  return (
    <section class="card">
      {title && (
        <header class="row spread">
          <h2>{title}</h2>
          {aside}
        </header>
      )}
      {children}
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
      {props.children}
    </Tag>
  );
}

export function Badge({ tone, children }: PropsWithChildren<{ tone: Tone }>): JSX.Element {
  return <span class={`badge tone-${tone}`}>{children}</span>;
}

export function Callout(
  props: PropsWithChildren<{ tone: Tone; title: string; role?: 'status' | 'alert' }>,
): JSX.Element {
  const { tone, title, role, children } = props;
  return (
    <div class={`callout tone-${tone}`} role={role}>
      <Icon name={tone === 'plain' ? 'info' : tone} />
      <div>
        <h2>{title}</h2>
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
