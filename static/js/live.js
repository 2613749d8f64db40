// Keeps the polling of partials/live.html out of the reader's way.
const FOCUSABLE = "a, button, input, select, summary, textarea";

function isOutdated(region, fresh) {
  // A region that holds a form says by its version when it must go, since a swap wipes what was typed.
  if ("version" in region.dataset) return region.dataset.version !== fresh.dataset.version;
  const selection = getSelection();
  const isBeingCopied = !selection.isCollapsed && selection.containsNode(region, true);
  // A click would be lost if its button were replaced while it is down.
  return !isBeingCopied && !region.matches(":active") && region.outerHTML !== fresh.outerHTML;
}

function keepFocus(region) {
  const position = [...region.querySelectorAll(FOCUSABLE)].indexOf(document.activeElement);
  if (position < 0) return;
  queueMicrotask(() => {
    document.getElementById(region.id).querySelectorAll(FOCUSABLE)[position]?.focus({ preventScroll: true });
  });
}

document.addEventListener("htmx:beforeRequest", (event) => {
  if (document.hidden && event.target.id === "live") event.preventDefault();
});

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (new URL(detail.xhr.responseURL).pathname === new URL(detail.requestConfig.path, location).pathname) return;
  // The session has ended, and this is the sign-in page.
  detail.shouldSwap = false;
  location.reload();
});

document.addEventListener("htmx:oobBeforeSwap", ({ detail }) => {
  detail.shouldSwap = isOutdated(detail.target, detail.fragment.firstElementChild);
  if (detail.shouldSwap) keepFocus(detail.target);
});

document.addEventListener("htmx:afterRequest", ({ detail }) => {
  document.getElementById("offline").hidden = Boolean(detail.successful);
});
