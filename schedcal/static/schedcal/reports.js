// A clerk's pages: the preview of an order, which the server words.
"use strict";

(() => {
  const form = document.querySelector("form.order");
  if (!form) return;
  let asked = 0;
  let typing;

  async function renewPreview() {
    const body = new FormData(form);
    const turn = ++asked;
    body.set("_preview", "");
    const response = await fetch(location.href, { method: "POST", body, redirect: "manual" }).catch(() => null);
    const html = response?.ok ? await response.text() : "This page is out of date. Reload it.";
    if (turn === asked) form.querySelector(".preview").innerHTML = html;
  }

  form.addEventListener("input", ({ target }) => {
    if (target.dataset.fixed) target.nextElementSibling.hidden = target.value !== target.dataset.fixed;
    clearTimeout(typing);
    typing = setTimeout(renewPreview, 150);
  });

  form.querySelector(".invalid :is(input, select)")?.focus();
  renewPreview();
})();
