import type { JSX } from 'hono/jsx/jsx-runtime';

export interface Bar {
  label: string;
  /** Shown under the pointer. */
  title: string;
  /** From the bottom up, each with its class. */
  parts: [string, number][];
}

const GRID_LINES = 4;
const MAX_LABELS = 8;
/** The share of the height that is above the labels. */
const PLOT = 88;

const short = new Intl.NumberFormat('en-GB', { notation: 'compact', maximumSignificantDigits: 3 });

/** Placed in percentages, so that it fits any width and its text keeps its size. */
export function BarChart({ bars, description }: { bars: Bar[]; description: string }): JSX.Element {
  const step = stepFor(Math.max(...bars.map(({ parts }) => parts.reduce((sum, [, value]) => sum + value, 0))));
  const heightOf = (value: number): number => (value / (step * GRID_LINES)) * PLOT;
  const width = 100 / bars.length;
  const labelEvery = Math.ceil(bars.length / MAX_LABELS);
  const at = (percent: number): string => `${percent.toFixed(2)}%`;
  return (
    <div class="plot">
      <svg class="chart" role="img" aria-label={description}>
        {Array.from({ length: GRID_LINES + 1 }, (_, line) => {
          const y = at(PLOT - heightOf(line * step));
          return (
            <>
              <line x1="0" x2="100%" y1={y} y2={y} />
              <text x="-8" y={y} dy="4" text-anchor="end">
                {short.format(line * step)}
              </text>
            </>
          );
        })}
        {bars.map(({ label, title, parts }, index) => {
          const labelsAfter = (bars.length - 1 - index) / labelEvery;
          let top = PLOT;
          return (
            <g>
              <title>{title}</title>
              <rect class="target" x={at(index * width)} width={at(width)} height={at(PLOT)} />
              {parts.map(([style, value]) => (
                <rect
                  class={style}
                  x={at((index + 0.2) * width)}
                  y={at((top -= heightOf(value)))}
                  width={at(width * 0.6)}
                  height={at(heightOf(value))}
                  rx="2"
                />
              ))}
              {Number.isInteger(labelsAfter) && (
                <text class={labelsAfter % 2 ? 'minor' : ''} x={at((index + 0.5) * width)} y="98%" text-anchor="middle">
                  {label}
                </text>
              )}
            </g>
          );
        })}
      </svg>
    </div>
  );
}

/** A round, whole distance between grid lines. */
function stepFor(highest: number): number {
  const least = Math.max(1, highest / GRID_LINES);
  const power = 10 ** Math.floor(Math.log10(least));
  const steps = [1, 1.5, 2, 2.5, 3, 4, 5, 6, 8].map((factor) => factor * power);
  return steps.find((step) => step >= least && Number.isInteger(step)) ?? 10 * power;
}
