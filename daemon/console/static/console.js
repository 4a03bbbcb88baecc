// Every page works without this. It adds live regions, the slider, arrow keys and local times.

const POLL_MS = 3000;
const PATIENCE_MS = 30_000;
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

// Says whether the page is keeping up, where it has a badge for that.
function showLiveness(state) {
  const badge = document.getElementById("liveness");
  const className = `badge ${state === "live" ? "good" : "warn"}`;
  if (badge) Object.assign(badge, { textContent: state, className, hidden: false });
}

// Puts `fresh` in place of `shown`, keeping what is unfolded, typed or focused.
function replace(shown, fresh) {
  for (const open of shown.querySelectorAll("details[id][open]")) {
    fresh.querySelector(`#${CSS.escape(open.id)}`)?.setAttribute("open", "");
  }
  // Each rendering has a new nonce, which alone is no reason to replace anything.
  const markup = (region) => region.outerHTML.replaceAll(/name="nonce" value="[^"]*"/g, "");
  if (markup(shown) === markup(fresh)) return;
  for (const typed of shown.querySelectorAll("input[id]")) {
    const field = fresh.querySelector(`#${CSS.escape(typed.id)}`);
    if (field) field.value = typed.value;
  }
  const focused = shown.contains(document.activeElement) && document.activeElement;
  shown.replaceWith(fresh);
  const twin = focused && [...fresh.querySelectorAll(focused.tagName)].find((one) => one.isEqualNode(focused));
  if (twin) twin.focus({ preventScroll: true });
}

// Replaces one region with the server's rendering of it, unless `unwanted()`. Returns whether it got one.
async function refresh(id, url, unwanted) {
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS) });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const fresh = page.getElementById(id);
    tell(fresh ? "" : "This page has stopped updating. Reload it to see why.");
    if (!fresh) return false;
    localise(fresh);
    if (!unwanted()) replace(document.getElementById(id), fresh);
    return true;
  } catch {
    tell("The server is out of reach. Check that `minutebook serve` is running.");
    return false;
  }
}

// An update would undo a selection in the region, so it waits for that, and says so.
function keepLive(id) {
  let reached = true;
  const selected = () => !getSelection().isCollapsed && getSelection().containsNode(document.getElementById(id), true);
  const show = () => showLiveness(!reached ? "not updating" : selected() ? "paused while text is selected" : "live");
  async function poll() {
    if (!document.hidden) reached = await refresh(id, location.href, selected);
    show();
    setTimeout(poll, POLL_MS);
  }
  document.addEventListener("selectionchange", show);
  show();
  setTimeout(poll, POLL_MS);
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
for (const region of document.querySelectorAll("[data-live]")) keepLive(region.id);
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
