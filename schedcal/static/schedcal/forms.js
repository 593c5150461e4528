// What holds for every form that is posted: Enter and a double click start nothing, and leaving asks about unsaved changes.
"use strict";

// The page that the server draws for these fields, without saving anything. It is empty if no answer came.
async function fetchPreview(body) {
  body.set("_preview", "");
  const response = await fetch(location.href, { method: "POST", body, redirect: "manual" }).catch(() => null);
  return new DOMParser().parseFromString(response?.ok ? await response.text() : "", "text/html");
}

(() => {
  const RESEND_AFTER_MS = 30_000;
  const isPosted = (form) => form?.getAttribute("method") === "post";
  const edits = [...document.forms].filter((form) => form.querySelector("[data-seen], [data-unsaved]"));
  const opened = new Map();
  let sent = null;

  // Which rows are unfolded is no change.
  const held = (form) => JSON.stringify([...new FormData(form)].filter(([name]) => name !== "_open"));
  const isUnsaved = (form) => form.querySelector("[data-unsaved]") || (opened.has(form) && opened.get(form) !== held(form));

  for (const form of edits) {
    for (const type of ["focusin", "pointerdown"]) {
      form.addEventListener(type, () => opened.has(form) || opened.set(form, held(form)), { capture: true });
    }
  }

  // In a line of text, Enter saves an edit or logs in. Everything else takes a press of its button.
  document.addEventListener("keydown", (event) => {
    const { target } = event;
    if (event.key !== "Enter" || event.defaultPrevented || !isPosted(target.form) || !target.matches("input, select")) return;
    const isText = target.matches("input:not([type=checkbox], [type=radio])");
    if (!(isText && target.form.querySelector("[data-seen], [data-logs-in], [type=password]"))) event.preventDefault();
  });

  window.addEventListener("submit", (event) => {
    if (!isPosted(event.target) || event.defaultPrevented) return;
    if (sent === event.target) return event.preventDefault();
    sent = event.target;
    setTimeout(() => (sent = null), RESEND_AFTER_MS);
  });

  window.addEventListener("beforeunload", (event) => {
    if (!edits.some((form) => form !== sent && isUnsaved(form))) return;
    event.preventDefault();
    sent = null;
  });

  window.addEventListener("pageshow", () => (sent = null));

  // A list of relative dates shows its calendar while a fixed date is chosen.
  document.addEventListener("input", ({ target }) => {
    if (target.dataset.fixed) target.nextElementSibling.hidden = target.value !== target.dataset.fixed;
  });

  // A question follows what is chosen in it, so that the answer is given to what would really happen.
  const question = document.querySelector("form.question");
  let asked = 0;
  let typing;

  async function askAgain() {
    const body = new FormData(question);
    const turn = ++asked;
    body.delete("_answered");
    const page = await fetchPreview(body);
    const [old, fresh] = [document, page].map((each) => each.getElementById("consequences"));
    if (turn === asked && fresh && fresh.innerHTML !== old.innerHTML) old.replaceChildren(...fresh.childNodes);
  }

  question?.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(askAgain, 150);
  });
})();
