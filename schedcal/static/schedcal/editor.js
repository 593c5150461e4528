// The lists of an editor page. The server draws every row, so it alone knows which fields apply.
"use strict";

(() => {
  const form = document.querySelector("form.editor");
  const latest = new WeakMap();
  // By a choice's name and value, what its row held when another was chosen. Choosing it again brings that back.
  const setAside = new Map();
  const typing = new WeakMap();

  const belongsTo = (prefix) => ([name]) => name.startsWith(`${prefix}-`) || name === `${prefix}.shown`;
  const prefixOf = (row) => `${row.closest("[data-list]").dataset.list}-${row.dataset.row}`;

  async function drawn(list, id, changed = "", earlier = []) {
    const prefix = `${list.dataset.list}-${id}`;
    const isWanted = (field) => belongsTo(prefix)(field) || /^(main[.-]|csrf|_code|_place)/.test(field[0]);
    const body = new URLSearchParams([...new FormData(form)].filter(isWanted));
    for (const [name] of earlier) body.delete(name);
    for (const [name, value] of earlier) body.append(name, value);
    body.set("_row", `${list.dataset.list}:${id}`);
    body.set("_changed", changed);
    const row = (await fetchPreview(body)).querySelector("[data-row]");
    const warning = form.querySelector("[data-out-of-touch]");
    if (warning.hidden !== Boolean(row)) {
      warning.hidden = Boolean(row);
      warning.scrollIntoView({ block: "center" });
    }
    return row;
  }

  // Only the answer to a row's latest request counts.
  async function redrawn(row, changed, earlier) {
    const request = drawn(row.closest("[data-list]"), row.dataset.row, changed, earlier);
    latest.set(row, request);
    const fresh = await request;
    return latest.get(row) === request ? fresh : null;
  }

  // Fields with no dot in their name, such as a step's name, are the same whatever is chosen.
  function switchInput(row, select) {
    const prefix = prefixOf(row);
    const fields = [...new FormData(form)].filter(belongsTo(prefix));
    const drawnFor = [...select.options].find((option) => option.defaultSelected) ?? select.options[0];
    setAside.set(`${select.name} ${drawnFor.value}`, fields.filter(([name]) => name !== select.name));
    const isOwn = ([name]) => name.includes(".") || !row.querySelector(`[name="${name}"]`);
    return (setAside.get(`${select.name} ${select.value}`) ?? []).filter(isOwn);
  }

  async function reshape(row, select) {
    clearTimeout(typing.get(row));
    const inputs = [...row.querySelectorAll("input[type=text], textarea")];
    const sent = inputs.map((input) => input.value);
    const earlier = switchInput(row, select);
    row.ariaBusy = "true";
    const fresh = await redrawn(row, earlier.length ? "" : select.closest("[data-field]").dataset.field, earlier);
    if (!fresh) return;
    const focused = document.activeElement.id;
    const typedMeanwhile = inputs.filter((input, index) => input.value !== sent[index]);
    row.replaceWith(fresh);
    for (const input of typedMeanwhile) if (form.elements[input.name]) form.elements[input.name].value = input.value;
    document.getElementById(focused)?.focus();
  }

  async function renewPreview(row) {
    if (row.ariaBusy || !row.isConnected) return;
    const fresh = await redrawn(row);
    for (const part of fresh ? [".preview", ".row-summary"] : []) {
      row.querySelector(part)?.replaceChildren(...fresh.querySelector(part).childNodes);
    }
  }

  async function add(list) {
    const row = await drawn(list, `n${Math.random().toString(36).slice(2, 12)}`);
    if (!row) return;
    list.querySelector(".rows").append(row);
    row.querySelector(".fields :is(input, select)").focus();
  }

  form.addEventListener("click", ({ target }) => target.matches("[data-add]") && add(target.closest("[data-list]")));

  form.addEventListener("input", ({ target }) => {
    const row = target.closest("[data-row]");
    if (row && target.matches("[data-shapes]")) return reshape(row, target);
    // The entry's own dates, and whether it is enabled, bear on every schedule.
    const isForAll = target.matches("[type=date], [name=main-enabled]");
    const rows = row ? [row] : isForAll ? form.querySelectorAll("[data-row]:has(.preview)") : [];
    for (const each of rows) {
      clearTimeout(typing.get(each));
      typing.set(each, setTimeout(() => renewPreview(each), 150));
    }
  });

  if (!form.querySelector(".invalid")) form.querySelector(".row .note.error")?.scrollIntoView({ block: "center" });
})();
