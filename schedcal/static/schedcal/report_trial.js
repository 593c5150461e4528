// A report's page: tries the query as it is typed. The server draws the sample values and the rows.
"use strict";

(() => {
  const editor = document.querySelector("form.report");
  const trial = document.getElementById("trial-form");
  const values = document.getElementById("trial-values");
  const result = document.getElementById("trial-result");
  const asked = { values: 0, rows: 0 };

  async function drawn(what) {
    const body = new FormData(editor);
    for (const [name, value] of new FormData(trial)) body.append(name, value);
    body.set("_try", what);
    const turn = ++asked[what];
    const page = await fetchPreview(body);
    return turn === asked[what] ? page : null;
  }

  // What was typed while the server worked is kept.
  function renewValues(page) {
    const fresh = page?.getElementById(values.id);
    if (!fresh) return;
    const focused = document.activeElement.id;
    for (const input of fresh.querySelectorAll("input:not([type=hidden]), select")) {
      const old = trial.elements[input.name];
      if (old?.type !== input.type || !old.dataset.typed) continue;
      if (input.type === "checkbox") input.checked = old.checked;
      else if (!input.options || [...input.options].some(({ value }) => value === old.value)) input.value = old.value;
      input.dataset.typed = "yes";
    }
    values.replaceChildren(...fresh.childNodes);
    document.getElementById(focused)?.focus();
  }

  trial.addEventListener("submit", async (event) => {
    event.preventDefault();
    result.classList.remove("is-outdated");
    result.textContent = "Running the query…";
    const page = await drawn("rows");
    if (!page) return;
    renewValues(page);
    const lost = "The server does not answer, or you were logged out. What you have typed is still here.";
    result.replaceChildren(...(page.getElementById(result.id)?.childNodes ?? [lost]));
    if (document.activeElement.form === trial) result.scrollIntoView({ block: "nearest" });
    values.querySelector(".invalid :is(input, select)")?.focus();
  });

  editor.addEventListener("input", ({ target }) => {
    const isSample = target.form === trial;
    if (isSample) target.dataset.typed = "yes";
    const matters = isSample || target.closest("[data-field=sql], [data-field=source], [data-list]");
    if (matters && result.textContent.trim()) result.classList.add("is-outdated");
  });

  const parameters = editor.querySelector("[data-list=parameters] .rows");
  const followParameters = async () => renewValues(await drawn("values"));
  parameters.addEventListener("change", followParameters);
  new MutationObserver(followParameters).observe(parameters, { childList: true });
})();
