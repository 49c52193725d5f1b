import { MatchTransaction } from '#src/ledger/entry';

// For testing the pure rules, with no store.

export const NOW = 1000;

export const entry = (state, fields) => ({
  id: 1,
  key: 'key',
  revision: 1,
  attempt: 1,
  state,
  listed: 0,
  sentAt: 0,
  expiresAt: 2 * NOW,
  fingerprint: 'first',
  credential: null,
  code: null,
  isSynthesised: false,
  response: null,
  poll: null,
  retransmissionTime: null,
  lateOriginal: null,
  resolutions: null,
  limitFrom: null,
  heardAt: 0,
  txTime: null,
  amount: null,
  ...fields,
});

export const incoming = (fields) => ({
  ownKeys: ['key'],
  keys: ['key'],
  summary: {},
  fingerprint: null,
  credential: null,
  counter: 0,
  retransmissionTime: null,
  sender: 'terminal',
  ...fields,
});

export function matchOf(entries = [], lastLoss) {
  let lastId = entries.length;
  return new MatchTransaction(entries, NOW, () => ++lastId, lastLoss);
}
