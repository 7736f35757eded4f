// @ts-check
// What has to be done inside a page. Each step is given an element, and uses no timer, since a sandboxed frame has none.

/** @typedef {{done: unknown} | {wait: string} | {fail: string}} Outcome A reason follows the words "The element". */
/** @typedef {{x: number, y: number}} Point */

/** @type {ScrollLogicalPosition[]} Each attempt tries another, to get out from under what sticks to an edge. */
const PLACES = ["center", "end", "start"];
const TYPED = ["text", "search", "url", "tel", "email", "password", "number"];
const SET = ["date", "time", "datetime-local", "month", "week", "color", "range"];

/** @param {Node} node @returns {Node | null} Its parent as it is drawn. */
function above(node) {
  const slot = node instanceof Element || node instanceof Text ? node.assignedSlot : null;
  return slot ?? (node instanceof ShadowRoot ? node.host : node.parentNode);
}

/** @param {Node | null} node @returns {Generator<Element>} */
function* upward(node) {
  for (; node; node = above(node)) if (node instanceof Element) yield node;
}

/** @param {Node} node @returns {Element} The nearest element that has a box. */
function elementOf(node) {
  return upward(node).find((element) => getComputedStyle(element).display !== "contents") ?? document.documentElement;
}

/** @param {Node} node @returns {DOMRect[]} */
function boxesOf(node) {
  const range = new Range();
  range.selectNodeContents(node);
  const own = node instanceof Element && node === elementOf(node) ? node.getClientRects() : range.getClientRects();
  const isShown = elementOf(node).checkVisibility({ visibilityProperty: true });
  return [...own].filter((box) => isShown && box.width > 0 && box.height > 0);
}

/** @param {Element} element @returns {boolean} */
function isDisabled(element) {
  return upward(element).some((own) => own.matches(":disabled:not(fieldset), [aria-disabled=true]"));
}

/** @param {Node} node @returns {Element} The field that it is, labels or is part of. */
function fieldOf(node) {
  const element = elementOf(node);
  return element.closest("input, textarea, select") ?? element.closest("label")?.control ?? element;
}

/** @param {Element} element @param {Point} point @returns {Outcome} */
function reach(element, point) {
  const root = /** @type {Document | ShadowRoot} */ (element.getRootNode());
  const hit = root.elementFromPoint(point.x, point.y);
  if (!hit) return { wait: "is out of view" };
  const isHost = root instanceof ShadowRoot && hit === root.host;
  if (isHost || upward(hit).some((own) => own === element)) return { done: point };
  const name = [hit.localName, hit.id && `#${hit.id}`, hit.classList[0] && `.${hit.classList[0]}`].join("");
  return { wait: `is covered by ${JSON.stringify(name.slice(0, 80))}` };
}

/** @param {Node} node @param {number} attempt @returns {Outcome} Where to point at it. */
function pointAt(node, attempt) {
  if (!boxesOf(node).length) return { wait: "is not visible" };
  const element = elementOf(node);
  const block = PLACES[(attempt - 1) % PLACES.length];
  if (block) element.scrollIntoView({ block, inline: "center", behavior: "instant" });
  const outcomes = boxesOf(node).map((box) => {
    const [left, right] = [Math.max(box.left, 0), Math.min(box.right, innerWidth)];
    const [top, bottom] = [Math.max(box.top, 0), Math.min(box.bottom, innerHeight)];
    const isInView = left < right && top < bottom;
    return isInView ? reach(element, { x: (left + right) / 2, y: (top + bottom) / 2 }) : { wait: "is out of view" };
  });
  return outcomes.find((outcome) => "done" in outcome) ?? outcomes[0] ?? { wait: "is not visible" };
}

/** @param {Element} frame @param {Point} point @returns {Point} A point inside an `iframe`, seen from outside. */
function outside(frame, { x, y }) {
  const [box, style] = [frame.getBoundingClientRect(), getComputedStyle(frame)];
  const scale = frame instanceof HTMLElement ? box.width / frame.offsetWidth : 1;
  return {
    x: box.left + (frame.clientLeft + parseFloat(style.paddingLeft) + x) * scale,
    y: box.top + (frame.clientTop + parseFloat(style.paddingTop) + y) * scale,
  };
}

/** @param {Element} field @returns {Outcome} */
function focus(field) {
  const takers = upward(field).filter((own) => own instanceof HTMLElement || own instanceof SVGElement);
  const hasFocus = takers.some((own) => (own.focus(), own.matches(":focus") && own !== document.body));
  return hasFocus || field.matches(":read-write") ? { done: null } : { fail: "does not take the keyboard" };
}

/** @param {Element} field @returns {Outcome} */
function changed(field) {
  field.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  field.dispatchEvent(new Event("change", { bubbles: true }));
  return { done: false };
}

/** @type {Record<string, (node: Node, input: any) => Outcome>} */
const STEPS = {
  /** @param {{attempt: number, enabled: boolean, hovered: boolean}} input */
  point(node, input) {
    const { attempt, enabled, hovered } = input;
    const element = elementOf(node);
    if (element.matches("select:not([multiple], [size]) option")) return { fail: "is an option: use `select` on its list" };
    if (enabled && isDisabled(element)) return { wait: "is disabled" };
    if (hovered && !document.documentElement.matches(":root:hover")) return { wait: "does not get the pointer" };
    // A styled checkbox is often hidden behind its label.
    const labels = node instanceof HTMLInputElement ? [...(node.labels ?? [])] : [];
    const own = pointAt(node, attempt);
    return "done" in own ? own : (labels.map((label) => pointAt(label, attempt)).find((at) => "done" in at) ?? own);
  },

  /** @param {Point} point */
  through: (node, point) => reach(elementOf(node), outside(elementOf(node), point)),

  /** @param {Point[]} corners */
  around: (node, corners) => ({ done: corners.map((corner) => outside(elementOf(node), corner)) }),

  corners(node) {
    if (!boxesOf(node).length) return { wait: "is not visible" };
    elementOf(node).scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
    const { left, top, right, bottom } = elementOf(node).getBoundingClientRect();
    return { done: [{ x: left, y: top }, { x: right, y: bottom }] };
  },

  focus: (node) => focus(fieldOf(node)),

  /** @param {string} text @returns Whether the text has still to be typed. */
  fill(node, text) {
    const field = fieldOf(node);
    const input = field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement ? field : null;
    const isField = input ? [...TYPED, ...SET, "textarea"].includes(input.type) : field.matches(":read-write");
    if (!isField) return { fail: "is not a field for text: use `click`, `select` or `upload`" };
    if (!boxesOf(field).length) return { wait: "is not visible" };
    if (isDisabled(field)) return { wait: "is disabled" };
    if (input?.readOnly) return { wait: "is read-only" };
    if (input && [...SET, "number"].includes(input.type)) {
      const trial = /** @type {HTMLInputElement} */ (input.cloneNode());
      trial.value = text;
      if (trial.value.toLowerCase() !== text.toLowerCase()) return { fail: `does not take that as a ${input.type}` };
    }
    focus(field);
    // Otherwise the text would go to whatever has the focus.
    if (!upward(field).some((own) => own.matches(":focus:read-write") || (own === input && own.matches(":focus")))) {
      return { wait: "does not take the keyboard" };
    }
    if (input && SET.includes(input.type)) return (input.value = text), changed(input);
    if (input) input.select();
    else getSelection()?.selectAllChildren(field);
    return { done: true };
  },

  /** @param {string[]} wanted */
  select(node, wanted) {
    const list = fieldOf(node);
    if (!(list instanceof HTMLSelectElement)) return { fail: "is not a `select`: click it, and then its option" };
    if (!list.multiple && wanted.length !== 1) return { fail: "takes exactly one option" };
    if (!boxesOf(list).length) return { wait: "is not visible" };
    if (isDisabled(list)) return { wait: "is disabled" };
    const options = [...list.options];
    const tidy = (/** @type {string} */ text) => text.trim().replace(/\s+/g, " ");
    const chosen = wanted.map(
      (text) => options.find((own) => tidy(own.label) === tidy(text)) ?? options.find((own) => own.value === text),
    );
    const missing = chosen.findIndex((option) => !option || option.matches(":disabled"));
    if (missing >= 0) return { wait: `has no option ${JSON.stringify(wanted[missing])} to choose` };
    for (const option of options) option.selected = chosen.includes(option);
    return changed(list);
  },

  /** @param {{down: number | null, right: number | null}} input @returns Where the area now stands. */
  scroll(node, input) {
    const { down, right } = input;
    const page = document.scrollingElement ?? document.documentElement;
    const isPage = node instanceof Document;
    const scrolls = (/** @type {Element} */ area) => {
      const { overflowX, overflowY } = getComputedStyle(area);
      const isSideways = right && !down;
      const hasMore = isSideways ? area.scrollWidth > area.clientWidth : area.scrollHeight > area.clientHeight;
      return hasMore && (area === page || /auto|scroll/.test(isSideways ? overflowX : overflowY));
    };
    // Many applications keep the page still, and scroll a pane in its middle.
    const start = !isPage ? node : scrolls(page) ? page : document.elementFromPoint(innerWidth / 2, innerHeight / 2);
    const area = upward(start).find(scrolls) ?? page;
    if (isPage || down !== null || right !== null) {
      const top = down ?? (right === null ? area.clientHeight * 0.9 : 0);
      area.scrollBy({ top, left: right ?? 0, behavior: "instant" });
    } else {
      elementOf(node).scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
    }
    return { done: [area.scrollTop, area.scrollHeight - area.clientHeight].map(Math.round) };
  },

  /** @returns Whether it is a file input, which has then asked for files. */
  choose(node) {
    const field = fieldOf(node);
    if (!(field instanceof HTMLInputElement) || field.type !== "file") return { done: false };
    if (isDisabled(field)) return { wait: "is disabled" };
    field.showPicker();
    return { done: true };
  },
};

/** @param {Node} node @param {string} name @param {unknown} input @returns {Outcome | undefined} */
// eslint-disable-next-line @typescript-eslint/no-unused-vars -- the host appends the call
function step(node, name, input) {
  return node.isConnected ? STEPS[name]?.(node, input) : { fail: "is no longer on the page. Call `inspect` again" };
}
