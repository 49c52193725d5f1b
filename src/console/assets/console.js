// Conveniences only: every page works without it.

for (const form of document.querySelectorAll('form[data-selection]')) {
  const all = form.querySelector('[data-select-all]');
  const boxes = [...form.querySelectorAll('[name=id]')];
  const everyPage = form.querySelector('[name=all]');
  const show = () => {
    const ticked = boxes.filter((box) => box.checked).length;
    all.checked = ticked === boxes.length;
    all.indeterminate = ticked > 0 && !all.checked;
    if (everyPage) everyPage.checked &&= all.checked;
    const count = everyPage?.checked ? Number(everyPage.value) : ticked;
    form.querySelector('[data-selected]').textContent = count + ' selected';
    for (const button of form.querySelectorAll('[name=action]')) button.disabled = count === 0;
  };
  all.hidden = false;
  form.addEventListener('change', ({ target }) => {
    if (target === all || target === everyPage) for (const box of boxes) box.checked = target.checked;
    show();
  });
  addEventListener('pageshow', show);
}

for (const fold of document.querySelectorAll('[data-fold-on-phone]')) {
  const phone = matchMedia('(max-width: 42rem)');
  fold.open = !phone.matches;
  phone.addEventListener('change', () => (fold.open = !phone.matches));
}

for (const input of document.querySelectorAll('[data-max-bytes]')) {
  input.addEventListener('change', () => {
    input.setCustomValidity(input.files[0]?.size > Number(input.dataset.maxBytes) ? input.dataset.tooLarge : '');
    input.reportValidity();
  });
}

for (const select of document.querySelectorAll('[data-suggest-zone]')) {
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  if ([...select.options].some(({ value }) => value === timeZone)) select.value = timeZone;
}

// This page stays in view while the slower one is made.
for (const link of document.querySelectorAll('a[data-follow]'))
  addEventListener('load', () => location.replace(link.href));

// A second click would hide the result of the first.
for (const form of document.querySelectorAll('form[method=post]')) {
  form.addEventListener('submit', (event) => {
    if (form.ariaBusy) event.preventDefault();
    form.ariaBusy = 'true';
  });
  addEventListener('pageshow', () => (form.ariaBusy = null));
}
