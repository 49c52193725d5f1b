import { readFileSync, readdirSync, readlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { Terminal } from '#src/simulator/terminal';
import { listening } from '../rig/wire.js';

export const MIB = 1024 * 1024;

/** Like the rig's `until`, but it leaves the processor to the process under test. */
export async function eventually(condition, limitMs = 30_000) {
  for (const giveUpAt = Date.now() + limitMs; Date.now() < giveUpAt; await sleep(20)) {
    const result = await condition();
    if (result) return result;
  }
  throw new Error(`never came true: ${condition}`);
}

/** What Linux knows of a process. */
export function gauges({ pid }) {
  const status = (name) =>
    Number(new RegExp(`${name}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'latin1'))[1]) / 1024;
  const target = (fd) => {
    try {
      return readlinkSync(`/proc/${pid}/fd/${fd}`);
    } catch {
      return 'closed meanwhile';
    }
  };
  return {
    residentMib: () => status('VmRSS'),
    peakMib: () => status('VmHWM'),
    sockets: () => readdirSync(`/proc/${pid}/fd`).filter((fd) => target(fd).startsWith('socket:')).length,
    cpuMs() {
      const fields = readFileSync(`/proc/${pid}/stat`, 'latin1').split(') ')[1].split(' ');
      return (Number(fields[11]) + Number(fields[12])) * 10;
    },
  };
}

/** A host that approves everything, parses nothing and remembers nothing. `loses` picks the responses to drop. */
export async function lightHost(t, loses = () => false) {
  const server = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
    let start = '';
    request.on(
      'data',
      (bytes) => start.length < 1000 && (start = (start + bytes.toString('latin1')).trimStart().slice(0, 1000)),
    );
    request.on('end', () => {
      const name = /<Accptr(\w+?)(?:Req)?>/.exec(start)?.[1];
      if (name?.endsWith('Advc')) host.advices += 1;
      if (loses(start)) return void response.destroy();
      const header = `<Hdr>${/<XchgId>\d{1,18}<\/XchgId>/.exec(start)?.[0] ?? ''}</Hdr>`;
      const body = `<${name}Rspn><Tx><Rspn>APPR</Rspn></Tx></${name}Rspn>`;
      response.end(`<Document><Accptr${name}Rspn>${header}${body}</Accptr${name}Rspn></Document>`);
    });
  });
  const host = Object.assign(await listening(t, server), { advices: 0 });
  return host;
}

/** Sends one authorisation after another, until the result is called. That gives their codes and the longest wait. */
export function authorise(proxy) {
  const terminal = new Terminal('AUTHORISING');
  const seen = { codes: new Set(), count: 0, slowestMs: 0 };
  let going = true;
  const loop = (async () => {
    do {
      const startedAt = performance.now();
      seen.codes.add(await proxy.code(terminal.begin({ kind: 'authorisation' })()).catch(({ code }) => code));
      seen.slowestMs = Math.max(seen.slowestMs, Math.round(performance.now() - startedAt));
      seen.count += 1;
      await sleep(10);
    } while (going && proxy.child.exitCode === null && proxy.child.signalCode === null);
  })();
  return async () => {
    going = false;
    await loop;
    return { ...seen, codes: [...seen.codes] };
  };
}

/** Runs `work` on each item, `width` at a time. */
export async function inParallel(items, width, work) {
  const queue = items[Symbol.iterator]();
  await Promise.all(
    Array.from({ length: width }, async () => {
      for (const item of queue) await work(item);
    }),
  );
}
