// Every page works without this. It adds live regions, the slider, arrow keys and local times.

const POLL_MS = 3000;
const status = document.getElementById("status");

function tell(message) {
  status.textContent = message;
  status.hidden = !message;
}

function localise(root) {
  for (const time of root.querySelectorAll("time")) {
    time.title = time.textContent;
    time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
  }
}

// Replaces one region with the server's rendering of it, unless `stale()` says not to.
async function refresh(id, url, stale) {
  try {
    const response = await fetch(url);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const fresh = page.getElementById(id);
    if (!fresh) return tell("This page has stopped updating. Reload it to see why.");
    localise(fresh);
    const shown = document.getElementById(id);
    if (!stale(shown) && !shown.isEqualNode(fresh)) shown.replaceWith(fresh);
    tell("");
  } catch {
    tell("The server is out of reach. Check that `minutebook serve` is running.");
  }
}

async function keepLive(id) {
  const inUse = (region) => region.contains(document.activeElement) || !getSelection().isCollapsed;
  if (!document.hidden) await refresh(id, location.href, inUse);
  setTimeout(keepLive, POLL_MS, id);
}

function followSlider(form) {
  const slider = form.querySelector("[type=range]");
  let timer;
  slider.addEventListener("input", () => {
    const version = (form.querySelector("output").value = slider.value);
    const url = `?${new URLSearchParams(new FormData(form))}`;
    clearTimeout(timer);
    timer = setTimeout(() => {
      history.replaceState(null, "", url);
      tell("Loading…");
      refresh(form.dataset.follows, url, () => slider.value !== version);
    }, 80);
  });
}

localise(document);
for (const region of document.querySelectorAll("[data-live]")) setTimeout(keepLive, POLL_MS, region.id);
document.querySelectorAll("[data-follows]").forEach(followSlider);
for (const button of document.querySelectorAll("[data-back]")) {
  button.hidden = false;
  button.addEventListener("click", () => history.back());
}

addEventListener("keydown", (event) => {
  const rel = { ArrowLeft: "prev", ArrowRight: "next" }[event.key];
  const modified = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
  if (rel && !modified && !event.target.matches("input, select, textarea")) document.querySelector(`a[rel=${rel}]`)?.click();
});
addEventListener("submit", () => tell("Working…"));
addEventListener("pageshow", () => tell(""));
