import t from 'tap';
import { rig } from '../../rig/proxy.js';
import { runScenarios } from '../../rig/scenarios.js';

runScenarios(t, rig);
