// Writes the two files in config/monitoring that are made from others.
import { readFileSync, writeFileSync } from 'node:fs';
import { format, resolveConfig } from 'prettier';
import { dashboard } from './dashboard.js';

const at = (name) => new URL(`../../config/monitoring/${name}`, import.meta.url);

const rules = readFileSync(at('alerts.yaml'), 'utf8').replace(/^#.*\n/gm, '');
writeFileSync(
  at('prometheus-rule.yaml'),
  `# Written from alerts.yaml by test/ops/write-monitoring.js.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: nexo-once
spec:
${rules.replace(/^(?=.)/gm, '  ')}`,
);

const style = { ...(await resolveConfig(at('dashboard.json'))), parser: 'json' };
writeFileSync(at('dashboard.json'), await format(JSON.stringify(dashboard), style));
