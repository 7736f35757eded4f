// @ts-check
// Every page works without this. It keeps open pages up to date, and shows times on the reader's clock.

const root = document.body.dataset.root;
const title = document.title;
const pause = document.getElementById("pause");
const region = document.querySelector("[data-live]");

/** @param {ParentNode} within */
function localize(within) {
  for (const time of within.querySelectorAll("time")) {
    const date = new Date(time.dateTime);
    const isToday = date.toDateString() === new Date().toDateString();
    time.title = date.toString();
    time.textContent = isToday
      ? date.toLocaleTimeString([], { timeStyle: "medium" })
      : date.toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  }
}

/**
 * `replace` takes the new list. `grow` adds to the end. `keep` does that too, and greys out what has gone.
 * @param {HTMLElement} shown
 * @param {HTMLElement} fresh
 */
function update(shown, fresh) {
  localize(fresh);
  if (shown.dataset.live === "replace") {
    const focused = shown.contains(document.activeElement) ? document.activeElement?.id : undefined;
    shown.replaceChildren(...fresh.children);
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
    return;
  }
  const ids = new Set([...fresh.children].map((item) => item.id));
  for (const item of shown.querySelectorAll(":scope > article")) {
    if (shown.dataset.live === "keep") item.toggleAttribute("inert", !ids.has(item.id));
  }
  const added = [...fresh.querySelectorAll(":scope > article")].filter((item) => !document.getElementById(item.id));
  if (added.length === 0) return;
  const wasAtEnd = innerHeight + scrollY >= document.documentElement.scrollHeight - 40;
  document.getElementById("empty")?.remove();
  shown.append(...added);
  if (shown.dataset.live === "grow" && wasAtEnd) toEnd();
}

function toEnd() {
  scrollTo(0, document.documentElement.scrollHeight);
}

/** @param {string} address */
async function ask(address) {
  const answer = await fetch(address, { headers: { "Noodle-Refresh": "1" } });
  if (answer.redirected) location.replace(answer.url);
  if (!answer.ok) throw new Error(answer.statusText);
  return answer;
}

async function follow() {
  for (let seen; ; await new Promise((wake) => setTimeout(wake, 1000))) {
    let isOnline = true;
    try {
      /** @type {Record<string, number>} */
      const pulse = await (await ask(`${root}pulse`)).json();
      const count = document.getElementById("waiting");
      if (count) Object.assign(count, { textContent: pulse.waiting, hidden: !pulse.waiting });
      document.title = pulse.waiting ? `(${pulse.waiting}) ${title}` : title;
      if (region instanceof HTMLElement && !document.hidden && pause?.ariaPressed !== "true") {
        const now = pulse[region.dataset.follows ?? ""];
        if (now !== seen) {
          const page = new DOMParser().parseFromString(await (await ask(location.href)).text(), "text/html");
          const fresh = page.getElementById(region.id);
          if (fresh) update(region, fresh);
          seen = now;
        }
      }
    } catch {
      isOnline = false;
    }
    document.getElementById("offline")?.toggleAttribute("hidden", isOnline);
  }
}

localize(document);
if (root) {
  // Storage belongs to this port alone, unlike a cookie.
  localStorage.setItem("root", root);
  void follow();
} else if (document.querySelector("[data-sign-in]")) {
  const known = localStorage.getItem("root");
  if (known && (await fetch(`${known}pulse`, { redirect: "manual" })).ok) location.replace(known);
}

pause?.removeAttribute("hidden");
pause?.addEventListener("click", () => {
  pause.ariaPressed = String(pause.ariaPressed !== "true");
});

const composer = document.getElementById("write");
if (composer instanceof HTMLFormElement) {
  if (region) addEventListener("load", toEnd);
  composer.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) composer.requestSubmit();
  });
}

export {};
