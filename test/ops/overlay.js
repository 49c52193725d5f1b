import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { parseAllDocuments, stringify } from 'yaml';
import { folder } from '../rig/proxy.js';
import { pathOf } from './files.js';

const containersOf = ({ spec }) => [...(spec.template.spec.initContainers ?? []), ...spec.template.spec.containers];
export const variable = ({ env }, name) => env.find((it) => it.name === name);

/** A form with a component added to it, as the docs do it. */
export function render(form, component) {
  const place = folder();
  const from = (path) => relative(place, pathOf(`config/kubernetes/${path}`));
  const kustomization = {
    namespace: 'nexo-once',
    resources: [from(form)],
    components: [from(component)],
    images: [{ name: 'nexo-once', newTag: 'mine' }],
  };
  writeFileSync(join(place, 'kustomization.yaml'), stringify(kustomization));
  const text = execFileSync('kubectl', ['kustomize', place], { encoding: 'utf8' });
  const objects = parseAllDocuments(text).map((document) => document.toJS());
  const running = (name) => {
    const workloads = objects.filter(({ spec }) => spec?.template);
    const workload = workloads.find((it) => containersOf(it).some((container) => container.name === name));
    return [workload, containersOf(workload).find((container) => container.name === name)];
  };
  return { objects, running };
}
