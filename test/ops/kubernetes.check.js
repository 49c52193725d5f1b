// Run by .ci/ops. There is no cluster here: this renders each form, and gives its settings and commands to the program.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import t from 'tap';
import { parseAllDocuments, stringify } from 'yaml';
import { loadSettings } from '#src/config/load';
import { LAST_EXCHANGES_MS } from '#src/transport/route';
import { Terminal } from '#src/simulator/terminal';
import { cli, serve } from '../rig/process.js';
import { folder, startHost, until } from '../rig/proxy.js';
import { IMAGE_ENVIRONMENT, pathOf, read } from './files.js';
import { schemaFaults } from './schemas.js';

const SECRET = { 'store.url': 'postgres://127.0.0.1/nexo' };
const documents = (text) => parseAllDocuments(text).map((document) => document.toJS());
const selects = (selector, labels) => Object.entries(selector).every(([name, value]) => labels[name] === value);

function render(place) {
  const objects = documents(execFileSync('kubectl', ['kustomize', place], { encoding: 'utf8', stdio: 'pipe' }));
  const one = (kind, name) => objects.find((it) => it.kind === kind && (!name || it.metadata.name === name));
  const workload = one('StatefulSet') ?? one('Deployment');
  const { spec: pod, metadata } = workload.spec.template;
  const containers = [...(pod.initContainers ?? []), ...pod.containers];
  const proxy = containers.find(({ name }) => name === 'nexo-once');
  const volumeOf = (path) => {
    const mount = proxy.volumeMounts.find(({ mountPath }) => `${path}/`.startsWith(`${mountPath}/`));
    return pod.volumes.find(({ name }) => name === mount.name);
  };
  return { objects, one, workload, pod, labels: metadata.labels, containers, proxy, volumeOf };
}

/** An edit made offline decodes a workload into Kubernetes' own types, which drops any field that they lack. */
function throughKubectlTypes(workload) {
  const args = ['set', 'serviceaccount', '--local', '--filename=-', '--output=json', 'any'];
  return JSON.parse(execFileSync('kubectl', args, { input: JSON.stringify(workload), encoding: 'utf8' }));
}

/** The settings as the proxy would read them in its container. */
function settingsOf({ one, proxy, volumeOf }, moreLines = '') {
  const given = proxy.env.map(({ name, value, valueFrom }) => [name, value ?? SECRET[valueFrom.secretKeyRef.key]]);
  const { NEXO_ONCE_CONFIG: config, ...environment } = { ...IMAGE_ENVIRONMENT, ...Object.fromEntries(given) };
  const file = join(folder(), 'nexo-once.yaml');
  writeFileSync(file, one('ConfigMap', volumeOf(config).configMap.name).data[basename(config)] + moreLines);
  return loadSettings({ file, environment }).settings;
}

const waitSeconds = ({ lifecycle }) => Number(/^(\d+)s$/.exec(lifecycle.preStop.exec.command.at(-1))[1]);

for (const name of ['example', 'standalone', 'postgres']) {
  t.test(name, async (t) => {
    const form = render(pathOf(`config/kubernetes/${name}`));
    const { objects, one, workload, pod, labels, containers, proxy, volumeOf } = form;
    const settings = settingsOf(form);
    const [listen, admin] = [settings.listen, settings.admin].map(({ port }) => Number(port));

    t.same(
      objects.filter(({ metadata }) => metadata.namespace !== 'nexo-once'),
      [],
      'all is in one namespace',
    );
    t.same(await schemaFaults(objects), [], "all is valid against Kubernetes' schemas");
    t.has(throughKubectlTypes(workload), workload, 'no field is misspelt');
    for (const container of containers) {
      t.equal(container.image, `nexo-once:${JSON.parse(read('package.json')).version}`);
      t.hasStrict(container.securityContext, {
        runAsNonRoot: true,
        readOnlyRootFilesystem: true,
        allowPrivilegeEscalation: false,
        capabilities: { drop: ['ALL'] },
        seccompProfile: { type: 'RuntimeDefault' },
      });
      t.ok(container.resources.requests.cpu && container.resources.limits.memory, 'resources are set');
    }
    t.same(
      [proxy.startupProbe, proxy.readinessProbe, proxy.livenessProbe].map(({ httpGet }) => httpGet),
      ['/readyz', '/readyz', '/healthz'].map((path) => ({ path, port: admin })),
    );
    t.equal(volumeOf(settings.store.keyFile).secret.secretName, 'nexo-once', 'the store key is not on the data volume');

    t.notMatch(JSON.stringify(objects.filter(({ kind }) => kind !== 'ConfigMap')), /"init"/, 'S4 nothing runs init');

    const service = one('Service').spec;
    t.ok(selects(service.selector, labels), 'the Service finds the pod');
    t.equal(service.ports[0].targetPort, listen, 'and leads to the proxy');
    const policy = one('NetworkPolicy', 'nexo-once').spec;
    t.ok(selects(policy.podSelector.matchLabels, labels), 'the network policy finds the pod');
    t.same(
      policy.ingress.map(({ ports }) => ports),
      [[{ port: listen }], [{ port: admin }]],
      "and opens only the proxy's ports",
    );
    const monitor = one('PodMonitor').spec;
    t.ok(selects(monitor.selector.matchLabels, labels), 'the PodMonitor finds the pod');
    t.equal(proxy.ports.find((port) => port.name === monitor.podMetricsEndpoints[0].port).containerPort, admin);

    const drainedBy = waitSeconds(proxy) + (settings.limits.drain + LAST_EXCHANGES_MS) / 1000;
    t.ok(pod.terminationGracePeriodSeconds > drainedBy, 'the grace period outlasts the drain');
    if (name === 'example') {
      t.equal(pod.initContainers[0].restartPolicy, 'Always', 'the proxy is a native sidecar');
      t.strictSame(pod.containers[0].lifecycle.preStop, { httpGet: { path: '/drained', port: admin } });
      t.ok(pod.terminationGracePeriodSeconds >= drainedBy + 30, 'after the drain the host has its usual 30 s');
      t.equal(new URL(pod.containers[0].args.at(-1)).port, settings.upstream[0].port);
    } else {
      t.same([pod.containers, pod.initContainers, proxy.restartPolicy], [[proxy], undefined, undefined]);
      const [{ from }] = one('NetworkPolicy', 'nexo-once-hosts').spec.ingress;
      t.ok(selects(from[0].podSelector.matchLabels, labels), 'the hosts let the proxy in');
    }

    t.test('what the ConfigMap says takes effect, or stops the start', async (t) => {
      t.match(settingsOf(form, 'listen: tcp://0.0.0.0:8080\nlimits.drain: 7s'), {
        listen: { protocol: 'tcp:' },
        limits: { drain: 7000 },
      });
      const others = ['listen: tcp://0.0.0.0:5000', 'admin: 127.0.0.1:9464', 'dataDir: /tmp', 'store.keyFile: /k'];
      for (const line of [...others, ...(name === 'postgres' ? ['store.url: postgres://other/nexo'] : [])])
        t.throws(() => settingsOf(form, line), /does not agree with NEXO_ONCE_FIXED_/, line);
    });

    if (name === 'postgres') {
      t.ok(settings.store.url);
      t.notOk(one('PersistentVolumeClaim'));
      t.ok(volumeOf(settings.dataDir).emptyDir, 'U1 advices that are turned away can be noted');
      t.equal(workload.spec.strategy.rollingUpdate.maxUnavailable, 0);
      const budget = one('PodDisruptionBudget').spec;
      t.ok(selects(budget.selector.matchLabels, labels) && budget.maxUnavailable < workload.spec.replicas);
    } else {
      t.hasStrict(workload, { kind: 'StatefulSet', spec: { replicas: 1 } });
      const claim = one('PersistentVolumeClaim', volumeOf(settings.dataDir).persistentVolumeClaim.claimName);
      t.same(claim.spec.accessModes, ['ReadWriteOncePod']);
    }
  });
}

t.test("Kubernetes' schemas refuse a wrong type, a missing field, an unknown value and an old API", async (t) => {
  const { workload } = render(pathOf('config/kubernetes/standalone'));
  const faultsAfter = (change) => {
    const changed = structuredClone(workload);
    change(changed, changed.spec.template.spec.containers[0]);
    return schemaFaults([changed]);
  };
  t.match(await faultsAfter(({ spec }) => (spec.replicas = '1')), [/replicas/]);
  t.match(await faultsAfter((_, proxy) => delete proxy.name), [/containers.*name/]);
  t.match(await faultsAfter((_, proxy) => (proxy.imagePullPolicy = 'Sometimes')), [/imagePullPolicy/]);
  t.match(await faultsAfter((changed) => (changed.apiVersion = 'apps/v0')), [/apps\/v0/]);
});

t.test("the component on an acquirer's own pod", async (t) => {
  const renderWith = (t, change) => {
    const [statefulSet, service] = documents(read('config/kubernetes/example/host.yaml'));
    const more = [];
    change(statefulSet.spec, { statefulSet, service, more });
    const components = [relative(t.testdirName, pathOf('config/kubernetes/sidecar'))];
    return render(
      t.testdir({
        'host.yaml': stringify(statefulSet),
        'service.yaml': [service, ...more].map((it) => stringify(it)).join('---\n'),
        'kustomization.yaml': stringify({ resources: ['host.yaml', 'service.yaml'], components }),
      }),
    );
  };

  t.test('keeps what the pod has, and delays each of its containers', async (t) => {
    const postStart = { exec: { command: ['warm-up'] } };
    const { pod } = renderWith(t, ({ template: { spec } }) => {
      spec.securityContext.fsGroup = 2000;
      spec.initContainers = [{ name: 'migrate', image: 'migrate' }];
      spec.containers.push({ name: 'pooler', image: 'pooler', lifecycle: { postStart } });
      spec.volumes = [{ name: 'own', emptyDir: {} }];
    });
    t.equal(pod.securityContext.fsGroup, 2000);
    t.same(pod.initContainers.map(({ name }) => name).sort(), ['migrate', 'nexo-once']);
    t.ok(pod.volumes.some(({ name }) => name === 'own'));
    const preStop = { httpGet: { path: '/drained', port: 9464 } };
    t.strictSame(
      pod.containers.map(({ lifecycle }) => lifecycle),
      [{ preStop }, { postStart, preStop }],
    );
  });

  const metrics = { name: 'metrics', port: 9100, targetPort: 9100 };
  const secondService = (service, labels) => ({
    ...service,
    metadata: { name: 'pods', labels },
    spec: { ...service.spec, clusterIP: labels ? undefined : 'None' },
  });

  for (const [shape, change] of Object.entries({
    'one port with no name': ({ service }) => delete service.spec.ports[0].name,
    'one port with any name': ({ service }) => (service.spec.ports[0].name = 'http'),
    'more ports after nexo': ({ service }) => service.spec.ports.push(metrics),
    'a cluster IP of its own': ({ service }) => (service.spec.clusterIP = '10.96.0.7'),
    'a load balancer': ({ service }) => (service.spec.type = 'LoadBalancer'),
    'a headless Service beside it': ({ service, more }) => more.push(secondService(service)),
  })) {
    t.test(`changes only the target of a Service with ${shape}`, async (t) => {
      let expected;
      const { one } = renderWith(t, (_, parts) => (change(parts), (expected = structuredClone(parts.service))));
      expected.spec.ports[0].targetPort = 8080;
      t.strictSame(one('Service', 'acquirer'), expected);
    });
  }

  for (const [shape, change, message] of [
    ['a headless Service', ({ service }) => (service.spec.clusterIP = 'None'), /headless Service ignores targetPort/],
    [
      'an ExternalName Service',
      ({ service }) => (service.spec = { type: 'ExternalName', externalName: 'host.example' }),
      /ExternalName Service leads past the pod/,
    ],
    ['a Service with no selector', ({ service }) => delete service.spec.selector, /spec.selector` is missing/],
    ['another port before nexo', ({ service }) => service.spec.ports.unshift(metrics), /first must be named nexo/],
    ['a Service with no label', ({ service }) => delete service.metadata.labels, /nothing .* Service with the label/],
    [
      'two Services with the label',
      ({ service, more }) => more.push(secondService(service, service.metadata.labels)),
      /multiple matches .* one Service with the label/,
    ],
    ['a host with no label', ({ statefulSet }) => delete statefulSet.metadata.labels, /StatefulSet with the label/],
    ['a Deployment', ({ statefulSet }) => (statefulSet.kind = 'Deployment'), /nothing .* StatefulSet with the label/],
  ]) {
    t.test(`refuses ${shape}`, async (t) => {
      t.throws(() => renderWith(t, (_, parts) => change(parts)), message);
    });
  }

  t.test('refuses several replicas', async (t) => {
    t.throws(() => renderWith(t, (spec) => (spec.replicas = 3)), /\/spec\/replicas/);
  });

  t.test('refuses a pod with no fsGroup', async (t) => {
    t.throws(() => renderWith(t, (spec) => delete spec.template.spec.securityContext.fsGroup), /fsGroup/);
  });
});

function renderWithComponent(t, form, component) {
  const at = (place) => relative(t.testdirName, pathOf(`config/kubernetes/${place}`));
  const kustomization = { namespace: 'nexo-once', resources: [at(form)], components: [at(component)] };
  return render(t.testdir({ 'kustomization.yaml': stringify(kustomization) }));
}

for (const name of ['example', 'standalone']) {
  t.test(`R3 ${name} with a second port`, async (t) => {
    const { objects, one } = renderWithComponent(t, name, 'second-port');
    t.same(await schemaFaults(objects), []);
    t.same(
      one('Service').spec.ports.map(({ targetPort }) => targetPort),
      [8080, 5000],
    );
    t.same(one('NetworkPolicy', 'nexo-once').spec.ingress[0].ports, [{ port: 8080 }, { port: 5000 }]);
  });
}

for (const [name, store] of Object.entries({ example: 'sqlite', standalone: 'sqlite', postgres: 'postgres' })) {
  t.test(`${name} with the console is valid against Kubernetes' schemas`, async (t) => {
    t.same(await schemaFaults(renderWithComponent(t, name, `console/${store}`).objects), []);
  });
}

t.test("S4 a pod on a new volume is ready, and takes advices once the docs' `kubectl exec` has run init", async (t) => {
  const args = /exec acquirer-0 -c nexo-once -- nexo-once (init)\b/.exec(read('docs/deployment.md')).slice(1);
  const host = await startHost(t);
  const env = {
    ...IMAGE_ENVIRONMENT,
    NEXO_ONCE_UPSTREAM: host.url,
    NEXO_ONCE_DATA_DIR: folder(),
    NEXO_ONCE_STORE_KEY_FILE: join(t.testdir({ 'store.key': randomBytes(32).toString('hex') }), 'store.key'),
  };
  const proxy = await serve(t, [], { env });
  const advice = new Terminal().begin();
  t.equal((await fetch(`${proxy.adminUrl}/readyz`)).status, 200);
  t.equal(await proxy.code(advice()), '503');
  t.match(await cli(args, { env }), { status: 0 });
  await until(async () => (await proxy.metric('degraded')) === 0);
  t.equal(await proxy.code(advice(1)), 'APPR');
});

t.test("the manifests' preStop hooks return only when the advice in flight is answered", async (t) => {
  const form = render(pathOf('config/kubernetes/example'));
  const [program, ...args] = form.proxy.lifecycle.preStop.exec.command;
  t.equal(program, 'nexo-once');
  const host = await startHost(t);
  const env = { NEXO_ONCE_UPSTREAM: host.url, NEXO_ONCE_DATA_DIR: t.testdir() };
  const proxy = await serve(t, [], { env });
  const probe = async (path) => (await fetch(proxy.adminUrl + path)).status;
  const slow = host.stallNext();
  const answer = proxy.code(new Terminal().begin()());
  await slow.arrived;

  let returned = false;
  const hook = cli(args, { env: { ...env, NEXO_ONCE_ADMIN: new URL(proxy.adminUrl).host } });
  const hostHook = fetch(proxy.adminUrl + form.pod.containers[0].lifecycle.preStop.httpGet.path);
  Promise.race([hook, hostHook]).then(() => (returned = true));
  await until(async () => (await probe('/readyz')) === 503, 60_000);
  t.notOk(returned);
  slow.release();
  t.equal(await answer, 'APPR');
  t.equal((await hook).status, 0);
  t.equal(await (await hostHook).text(), 'drained\n');
  t.equal(await probe('/healthz'), 200);
  t.equal(await proxy.end('SIGTERM'), 0);
});
