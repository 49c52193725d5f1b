const css = String.raw;

/** In a module, since the build is `tsc` alone. */
export const STYLES = css`
  :root {
    color-scheme: light dark;
    --page: #f6f7f9;
    --surface: #fff;
    --sunken: #f1f3f6;
    --line: #e1e5eb;
    --edge: #8791a1;
    --text: #171c26;
    --muted: #556072;
    --accent: #3b49d6;
    --on-accent: #fff;
    --info: #3440bd;
    --info-soft: #ecefff;
    --good: #0b6b3f;
    --good-soft: #e2f6ea;
    --warn: #7d4a00;
    --warn-soft: #fdf1d6;
    --bad: #ad1f2d;
    --bad-soft: #fde9ea;
    --second-series: #c47a08;
  }
  @media (prefers-color-scheme: dark) {
    :root {
      --page: #0f1218;
      --surface: #171b24;
      --sunken: #1f2430;
      --line: #2a303d;
      --edge: #6c778a;
      --text: #e9ecf2;
      --muted: #a1abbc;
      --accent: #93a0ff;
      --on-accent: #10142b;
      --info: #b0b9ff;
      --info-soft: #232850;
      --good: #74dba3;
      --good-soft: #14301f;
      --warn: #f3c36b;
      --warn-soft: #372a10;
      --bad: #ff9ea5;
      --bad-soft: #3d1b20;
      --second-series: #e0a23c;
    }
  }

  * {
    box-sizing: border-box;
  }
  [hidden] {
    display: none !important;
  }
  html {
    scroll-padding-block: 1rem 7rem;
  }
  body {
    margin: 0;
    background: var(--page);
    color: var(--text);
    font:
      0.9375rem/1.5 Inter,
      system-ui,
      sans-serif;
  }
  h1,
  h2,
  h3,
  p,
  ul,
  ol,
  dl,
  dd,
  figure {
    margin: 0;
  }
  h1 {
    font-size: 1.6rem;
    line-height: 1.25;
    letter-spacing: -0.02em;
  }
  h2,
  h3 {
    font-size: 1rem;
    font-weight: 600;
  }
  h1,
  p,
  li,
  dd {
    overflow-wrap: anywhere;
  }
  a {
    color: var(--accent);
    text-underline-offset: 0.15em;
  }
  b,
  strong {
    font-weight: 600;
  }
  small,
  .muted {
    color: var(--muted);
  }
  small {
    font-size: 0.8125rem;
    font-weight: 400;
  }
  :focus-visible {
    outline: 2px solid var(--accent);
    outline-offset: 2px;
  }
  .icon {
    width: 1.15rem;
    height: 1.15rem;
    flex: none;
    fill: none;
    stroke: currentColor;
    stroke-width: 1.8;
    stroke-linecap: round;
    stroke-linejoin: round;
  }
  .unseen,
  .skip:not(:focus) {
    position: absolute;
    width: 1px;
    height: 1px;
    overflow: hidden;
    clip-path: inset(50%);
    white-space: nowrap;
  }
  .skip:focus {
    position: fixed;
    z-index: 2;
    inset: 0.5rem auto auto 0.5rem;
    padding: 0.5rem 1rem;
    background: var(--surface);
  }
  .stack {
    display: grid;
    grid-template-columns: minmax(0, 1fr);
    gap: 1rem;
    align-content: start;
  }
  .row {
    display: flex;
    flex-wrap: wrap;
    gap: 0.5rem 0.75rem;
    align-items: center;
  }
  .spread {
    justify-content: space-between;
  }
  .columns {
    display: grid;
    grid-template-columns: repeat(auto-fit, minmax(min(100%, 22rem), 1fr));
    gap: 1.25rem;
    align-items: start;
  }
  .narrow {
    max-width: 58rem;
  }
  .money {
    font-variant-numeric: tabular-nums;
  }
  .tone-info {
    --tone: var(--info);
    --soft: var(--info-soft);
  }
  .tone-good {
    --tone: var(--good);
    --soft: var(--good-soft);
  }
  .tone-warn {
    --tone: var(--warn);
    --soft: var(--warn-soft);
  }
  .tone-bad {
    --tone: var(--bad);
    --soft: var(--bad-soft);
  }
  .tone-plain {
    --tone: var(--muted);
    --soft: var(--sunken);
  }

  /* The frame */
  .shell {
    display: grid;
    grid-template: 'side main' 1fr 'account main' auto / 14rem minmax(0, 1fr);
    min-height: 100vh;
    background: linear-gradient(to right, var(--surface) calc(14rem - 1px), var(--line) 0 14rem, transparent 0);
  }
  .side,
  .account {
    padding: 1.25rem 0.75rem;
  }
  .side {
    grid-area: side;
  }
  .side > div {
    position: sticky;
    top: 1.25rem;
  }
  .brand {
    display: flex;
    gap: 0.6rem;
    align-items: center;
    padding: 0 0.6rem 1.25rem;
    color: inherit;
    font-size: 1.05rem;
    font-weight: 650;
    text-decoration: none;
  }
  .brand img {
    width: 1.6rem;
    height: 1.6rem;
  }
  .side nav a {
    display: flex;
    gap: 0.65rem;
    align-items: center;
    margin-bottom: 2px;
    padding: 0.5rem 0.7rem;
    border-radius: 0.5rem;
    color: var(--muted);
    font-weight: 500;
    text-decoration: none;
  }
  .side nav a:hover {
    background: var(--sunken);
  }
  .side nav a[aria-current] {
    background: var(--info-soft);
    color: var(--info);
  }
  .account {
    grid-area: account;
    position: sticky;
    bottom: 0;
    display: grid;
    gap: 0.4rem;
    justify-items: start;
    padding-inline: 1.4rem;
    font-size: 0.8125rem;
  }
  main {
    grid-area: main;
    width: 100%;
    max-width: 80rem;
    margin-inline: auto;
    padding: 1.75rem 2.25rem 3rem;
    outline: 0;
  }
  main.stack {
    gap: 1.25rem;
  }
  main.alone {
    max-width: 32rem;
    padding: 16vh 1rem 2rem;
  }
  .heading p {
    margin-top: 0.25rem;
    color: var(--muted);
  }
  .back {
    display: inline-block;
    margin-bottom: 0.4rem;
    font-size: 0.875rem;
    text-decoration: none;
  }

  /* Surfaces */
  .card {
    background: var(--surface);
    border: 1px solid var(--line);
    border-radius: 0.75rem;
  }
  .card > header,
  .card .body,
  .card footer {
    padding: 1rem 1.25rem;
  }
  .card > header + .body {
    padding-top: 0;
  }
  .card footer {
    border-top: 1px solid var(--line);
  }
  .tiles {
    display: grid;
    grid-template-columns: repeat(auto-fit, minmax(min(100%, 13rem), 1fr));
    gap: 1rem;
  }
  .tile {
    overflow-wrap: anywhere;
    display: grid;
    gap: 0.2rem;
    align-content: start;
    justify-items: start;
    padding: 1rem 1.25rem;
    color: inherit;
    text-decoration: none;
  }
  a.tile:hover,
  a.tile[aria-current] {
    border-color: var(--accent);
  }
  a.tile[aria-current] {
    box-shadow: 0 0 0 1px var(--accent);
  }
  .figure {
    overflow-wrap: anywhere;
    font-size: 1.75rem;
    font-weight: 650;
    line-height: 1.3;
    letter-spacing: -0.02em;
  }
  .badge {
    display: inline-block;
    padding: 0.1rem 0.55rem;
    border-radius: 1rem;
    background: var(--soft);
    color: var(--tone);
    font-size: 0.8125rem;
    font-weight: 550;
    letter-spacing: 0;
    white-space: nowrap;
  }
  .callout {
    display: flex;
    gap: 0.75rem;
    padding: 0.9rem 1.1rem;
    border-radius: 0.75rem;
    background: var(--soft);
  }
  .callout > .icon {
    margin-top: 0.15rem;
    color: var(--tone);
  }
  .callout > div {
    display: grid;
    gap: 0.25rem;
    flex: 1;
    min-width: 0;
  }
  .callout h2 {
    color: var(--tone);
  }
  .callout form {
    margin-top: 0.35rem;
  }
  .callout a {
    color: inherit;
  }
  .empty {
    display: grid;
    gap: 0.5rem;
    justify-items: center;
    padding: 3rem 1.25rem;
    text-align: center;
  }
  .empty > .icon {
    box-sizing: content-box;
    width: 1.5rem;
    height: 1.5rem;
    padding: 0.75rem;
    border-radius: 50%;
    background: var(--soft);
    color: var(--tone);
  }
  .empty h1 {
    font-size: 1.25rem;
  }
  .empty p {
    max-width: 36rem;
    color: var(--muted);
  }
  .empty .button {
    margin-top: 0.5rem;
  }
  .facts {
    display: grid;
    grid-template-columns: auto minmax(0, 1fr);
    gap: 0.5rem 1.5rem;
  }
  .facts dt {
    color: var(--muted);
  }
  .timeline {
    padding: 0;
    list-style: none;
  }
  .timeline li {
    position: relative;
    margin-left: 0.3rem;
    padding: 0 0 1.1rem 1.4rem;
    border-left: 2px solid var(--line);
  }
  .timeline li:last-child {
    padding-bottom: 0;
    border-color: transparent;
  }
  .timeline li::before {
    content: '';
    position: absolute;
    top: 0.4rem;
    left: -0.4rem;
    width: 0.7rem;
    height: 0.7rem;
    border-radius: 50%;
    background: var(--tone);
    box-shadow: 0 0 0 0.4rem var(--surface);
  }
  .kinds {
    padding: 0;
    list-style: none;
  }
  .kinds a {
    display: grid;
    gap: 0.3rem;
    padding: 0.8rem 1.25rem;
    border-top: 1px solid var(--line);
    color: inherit;
    text-decoration: none;
  }
  .kinds a:hover {
    background: var(--page);
  }
  .figure small {
    font-size: 0.9375rem;
    letter-spacing: 0;
  }
  .steps {
    display: flex;
    flex-wrap: wrap;
    gap: 0.25rem 2.25rem;
    padding-left: 1.25rem;
    color: var(--muted);
  }
  .steps [aria-current] {
    color: var(--info);
    font-weight: 600;
  }
  .tabs {
    display: inline-flex;
    flex-wrap: wrap;
    gap: 2px;
    padding: 3px;
    border-radius: 0.6rem;
    background: var(--sunken);
    outline: 1px solid var(--line);
  }
  .tabs a {
    padding: 0.25rem 0.75rem;
    border-radius: 0.45rem;
    color: var(--muted);
    font-size: 0.875rem;
    font-weight: 500;
    text-decoration: none;
  }
  .tabs a[aria-current] {
    background: var(--surface);
    color: var(--text);
    box-shadow: 0 0 0 1px var(--edge);
  }
  summary {
    color: var(--accent);
    font-size: 0.875rem;
    cursor: pointer;
  }

  /* Forms */
  input,
  select,
  textarea,
  button {
    font: inherit;
    color: inherit;
  }
  .button,
  ::file-selector-button {
    display: inline-flex;
    gap: 0.4rem;
    align-items: center;
    justify-content: center;
    min-height: 2.25rem;
    padding: 0.3rem 0.9rem;
    border: 1px solid var(--edge);
    border-radius: 0.5rem;
    background: var(--surface);
    color: var(--text);
    font: inherit;
    font-size: 0.875rem;
    font-weight: 550;
    text-decoration: none;
    cursor: pointer;
  }
  .button:hover {
    background: var(--sunken);
  }
  .button.primary {
    border-color: var(--accent);
    background: var(--accent);
    color: var(--on-accent);
  }
  .button.primary:hover {
    filter: brightness(1.1);
  }
  .button:disabled,
  [aria-busy] .button {
    opacity: 0.5;
    cursor: default;
  }
  [aria-busy] {
    cursor: progress;
  }
  [aria-busy] .primary::after {
    content: '…';
  }
  .link {
    padding: 0.15rem 0;
    border: 0;
    background: none;
    color: var(--accent);
    text-decoration: underline;
    text-underline-offset: 0.15em;
    cursor: pointer;
  }
  pre {
    margin: 0;
    overflow-x: auto;
  }
  .fields {
    display: grid;
    grid-template-columns: repeat(auto-fill, minmax(min(100%, 13.5rem), 1fr));
    gap: 0.9rem 1rem;
    align-items: start;
  }
  .filters {
    display: flex;
    flex-wrap: wrap;
    gap: 0.75rem;
    align-items: start;
  }
  .filters > .row {
    margin-top: 1.47rem;
  }
  .fold > summary {
    padding: 0.75rem 1rem;
  }
  .fold[open] > summary {
    display: none;
  }
  .filters .field {
    flex: 1 1 6.5rem;
  }
  .roomy .field {
    flex-basis: 9.5rem;
  }
  .filters .field:has([type='datetime-local']) {
    flex-basis: 13.5rem;
  }
  .field {
    display: grid;
    grid-template-columns: minmax(0, 1fr);
    gap: 0.25rem;
  }
  .field label {
    font-size: 0.8125rem;
    font-weight: 550;
  }
  .field :is(input, select, textarea) {
    width: 100%;
    min-height: 2.25rem;
    padding: 0.3rem 0.6rem;
    border: 1px solid var(--edge);
    border-radius: 0.5rem;
    background: var(--surface);
  }
  .field [type='file'] {
    padding: 2rem 1.25rem;
    border-style: dashed;
    background: var(--sunken);
  }
  .field [aria-invalid] {
    border-color: var(--bad);
    box-shadow: 0 0 0 1px var(--bad);
  }
  .field .error {
    color: var(--bad);
    font-weight: 550;
  }
  ::file-selector-button {
    margin-right: 0.75rem;
  }
  [type='checkbox'] {
    width: 1.1rem;
    height: 1.1rem;
    margin: 0;
    accent-color: var(--accent);
    vertical-align: middle;
  }
  .selection {
    position: sticky;
    bottom: 0;
    border-radius: 0 0 0.75rem 0.75rem;
    background: var(--surface);
  }

  /* Tables */
  .bounded .scroll {
    max-height: 19rem;
  }
  .scroll {
    position: relative;
    overflow-x: auto;
  }
  table {
    width: 100%;
    border-collapse: collapse;
    font-size: 0.875rem;
  }
  th,
  td {
    padding: 0.6rem 0.75rem;
    border-top: 1px solid var(--line);
    text-align: left;
    vertical-align: baseline;
  }
  td {
    max-width: 26rem;
    overflow-wrap: break-word;
  }
  .card > .scroll:first-child th {
    border-top: 0;
  }
  :is(th, td):first-child {
    padding-left: 1.25rem;
  }
  :is(th, td):last-child {
    padding-right: 1.25rem;
  }
  th {
    color: var(--muted);
    font-size: 0.8125rem;
    font-weight: 550;
    white-space: nowrap;
  }
  th a {
    color: inherit;
    text-decoration: none;
  }
  th a::after {
    content: ' ↕' / '';
  }
  th[aria-sort] {
    color: var(--text);
  }
  th[aria-sort='ascending'] a::after {
    content: ' ↑' / '';
  }
  th[aria-sort='descending'] a::after {
    content: ' ↓' / '';
  }
  td a {
    font-weight: 550;
    text-decoration: none;
  }
  :is(td, th) a:hover {
    text-decoration: underline;
  }
  td time,
  td .money,
  .verbatim td {
    white-space: nowrap;
  }
  td small {
    display: block;
    overflow-wrap: anywhere;
  }
  tbody tr:hover {
    background: var(--page);
  }
  tbody tr:has(:checked) {
    background: var(--info-soft);
  }
  .number {
    text-align: right;
    font-variant-numeric: tabular-nums;
  }
  .pick {
    width: 1%;
  }

  /* The chart */
  .chart {
    display: block;
    width: 100%;
    height: 14rem;
    overflow: visible;
  }
  .chart text {
    fill: var(--muted);
    font-size: 0.75rem;
  }
  .chart line {
    stroke: var(--line);
  }
  .chart .target {
    fill: transparent;
  }
  .chart g:hover > .target {
    fill: var(--sunken);
  }
  .plot {
    padding: 0.75rem 0 0 2.75rem;
  }
  .stopped {
    fill: var(--accent);
    background: var(--accent);
  }
  .would-stop {
    fill: var(--second-series);
    background: var(--second-series);
  }
  .swatch {
    display: inline-block;
    width: 0.65rem;
    height: 0.65rem;
    margin-right: 0.35rem;
    border-radius: 2px;
  }

  @media (max-width: 56rem) {
    .shell {
      grid-template: 'side' auto 'main' 1fr 'account' auto / minmax(0, 1fr);
      background: none;
    }
    .side,
    .account {
      background: var(--surface);
    }
    .side {
      padding: 0.75rem 0.5rem 0.4rem;
      border: solid var(--line);
      border-width: 0 0 1px;
    }
    .brand {
      padding-bottom: 0.6rem;
    }
    .side nav {
      display: flex;
    }
    .side nav a {
      flex: 1;
      flex-direction: column;
      gap: 0.1rem;
      padding: 0.4rem 0.1rem;
      font-size: 0.75rem;
      white-space: nowrap;
    }
    .account {
      position: static;
      border: solid var(--line);
      border-width: 1px 0 0;
    }
    main {
      padding: 1.25rem 1rem 2rem;
    }
  }
  @media (max-width: 42rem) {
    h1 {
      font-size: 1.35rem;
    }
    .button,
    .field :is(input, select) {
      min-height: 2.75rem;
    }
    /* Safari zooms in on a field with smaller text. */
    .field :is(input, select, textarea) {
      font-size: 1rem;
    }
    .card > header,
    .card .body,
    .card footer,
    .tile {
      padding-inline: 1rem;
    }
    .tiles {
      grid-template-columns: repeat(auto-fit, minmax(9.5rem, 1fr));
      gap: 0.75rem;
    }
    .figure {
      font-size: 1.35rem;
    }
    .explained {
      grid-template-columns: minmax(0, 1fr);
      gap: 0.5rem;
    }
    .explained .tile {
      grid-template-columns: auto 1fr;
      align-items: center;
      padding-block: 0.6rem;
    }
    .explained .tile > :first-child {
      min-width: max-content;
      margin-right: 0.5rem;
    }
    .explained .figure {
      justify-self: end;
      font-size: 1.1rem;
    }
    .explained .tile > small {
      grid-column: 1 / -1;
    }
    .facts {
      column-gap: 1rem;
      font-size: 0.875rem;
    }
    .steps {
      column-gap: 1.75rem;
      font-size: 0.8125rem;
    }
    .filters .field {
      flex-basis: 8.5rem;
    }
    .filters > .row {
      flex-basis: 100%;
      margin: 0;
    }
    .chart .minor {
      display: none;
    }
    .selection .button {
      flex: 1 1 auto;
      padding-inline: 0.5rem;
    }
    .selection:not(:has(.button:enabled)) {
      position: static;
    }
    [type='checkbox'] {
      width: 1.5rem;
      height: 1.5rem;
    }

    /* Each row becomes a small card, and of the headings only those that sort or select remain. */
    .cards,
    .cards :is(thead, tbody) {
      display: block;
    }
    .cards tr {
      position: relative;
      display: block;
      padding: 0.75rem 1rem;
      border-top: 1px solid var(--line);
    }
    .cards :is(th, td):nth-child(n) {
      max-width: none;
      padding: 0.1rem 0;
      border: 0;
    }
    .cards thead tr {
      display: flex;
      flex-wrap: wrap;
      gap: 0.5rem 1.25rem;
      align-items: center;
    }
    .cards thead:not(:has(a, input)),
    .cards th:not(:has(a, input)),
    .cards td:empty {
      display: none;
    }
    .cards td {
      display: flex;
      gap: 1rem;
      justify-content: space-between;
      text-align: right;
      overflow-wrap: anywhere;
    }
    .cards .money {
      white-space: normal;
    }
    .cards td::before {
      content: attr(data-label);
      flex: none;
      color: var(--muted);
    }
    .cards tr:has(.pick) {
      padding-left: 3.25rem;
    }
    .cards .pick {
      position: absolute;
      left: 1rem;
      width: auto;
      gap: 0;
    }
  }
`;
