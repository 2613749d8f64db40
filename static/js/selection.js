// Ticking a whole page of the queue, and counting what is ticked.
const all = document.querySelector("[data-select-all]");
const boxes = [...document.querySelectorAll("#queue [name=item]")];

function count() {
  const ticked = boxes.filter((box) => box.checked).length;
  all.checked = ticked === boxes.length;
  all.indeterminate = ticked > 0 && !all.checked;
  document.querySelector("[data-selected]").textContent = ticked ? `${ticked} selected` : "";
  for (const button of document.querySelectorAll(".selection-bar button")) button.disabled = !ticked;
}

if (all) {
  all.form.addEventListener("change", ({ target }) => {
    if (target === all) for (const box of boxes) box.checked = all.checked;
    count();
  });
  addEventListener("pageshow", count);
  count();
}
