import t from 'tap';
import { FORMS, formRig } from '../../../rig/forms.js';
import { runScenarios } from '../../../rig/scenarios.js';

for (const [name, form] of Object.entries(FORMS)) {
  t.test(`I5 ${name}`, async (t) => {
    runScenarios(t, (t, settings) => formRig(t, form, { settings }), { makesReplies: form.showsReply === true });
  });
}
