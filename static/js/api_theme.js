// Swagger UI has a dark theme of its own, which it takes from this class.
function follow() {
  const { dataset, classList } = document.documentElement;
  const isDark = dataset.theme === "system" ? matchMedia("(prefers-color-scheme: dark)").matches : dataset.theme === "dark";
  classList.toggle("dark-mode", isDark);
}

document.addEventListener("themechange", follow);
follow();
