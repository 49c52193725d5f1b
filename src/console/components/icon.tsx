import type { JSX } from 'hono/jsx/jsx-runtime';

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
