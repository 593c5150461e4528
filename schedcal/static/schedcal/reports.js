// A clerk's pages: the preview of an order, which the server words.
"use strict";

(() => {
  const form = document.querySelector("form.order");
  if (!form) return;
  let asked = 0;
  let typing;

  async function renewPreview() {
    const turn = ++asked;
    const { body } = await fetchPreview(new FormData(form));
    const shown = body.hasChildNodes() ? body.childNodes : ["This page is out of date. Reload it."];
    if (turn === asked) form.querySelector(".preview").replaceChildren(...shown);
  }

  form.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(renewPreview, 150);
  });

  renewPreview();
})();
