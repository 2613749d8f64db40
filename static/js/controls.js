// Small comforts for forms and menus. Every page works without them.
async function copy(button) {
  const text = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(text.textContent);
    button.textContent = "Copied";
  } catch {
    // Plain HTTP beyond loopback has no clipboard.
    getSelection().selectAllChildren(text);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

function applyFilters(form) {
  const chosen = [...new FormData(form)].filter(([, value]) => value);
  location.assign(location.pathname + (chosen.length ? `?${new URLSearchParams(chosen)}` : ""));
}

const openMenu = () => document.querySelector(".menu[open]");
let isUsingKeys = false;

document.addEventListener("pointerdown", () => (isUsingKeys = false));

document.addEventListener("keydown", (event) => {
  isUsingKeys = true;
  const menu = openMenu();
  if (event.key === "Escape" && menu) {
    menu.open = false;
    menu.querySelector("summary").focus();
  }
});

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-copy]")) copy(target);
  if (!target.closest(".menu")) openMenu()?.removeAttribute("open");
});

document.addEventListener("change", ({ target }) => {
  // Arrow keys change a select at each press, so the keyboard uses the Apply button.
  if (target.matches("[data-filters] select") && !isUsingKeys) applyFilters(target.form);
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) event.preventDefault();
  if ("filters" in form.dataset) {
    event.preventDefault();
    applyFilters(form);
  }
});
