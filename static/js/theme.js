// The theme follows the system until a person chooses one, which this browser then remembers.
(() => {
  const KEY = "trimtab-theme";

  function remembered() {
    try {
      return localStorage.getItem(KEY) ?? "system";
    } catch {
      return "system"; // storage is switched off
    }
  }

  function show(theme) {
    document.documentElement.dataset.theme = theme;
    for (const button of document.querySelectorAll("[data-theme-choice]")) {
      button.setAttribute("aria-pressed", button.dataset.themeChoice === theme);
    }
    announce();
  }

  function announce() {
    document.dispatchEvent(new Event("themechange"));
  }

  show(remembered());
  document.addEventListener("DOMContentLoaded", () => show(remembered()));
  window.addEventListener("storage", () => show(remembered()));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", announce);
  document.addEventListener("click", (event) => {
    const theme = event.target.closest("[data-theme-choice]")?.dataset.themeChoice;
    if (!theme) return;
    show(theme);
    localStorage.setItem(KEY, theme);
  });
})();
