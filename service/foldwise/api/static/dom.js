// Views describe elements with `h`, and `render` makes the page match. An element that is still described stays
// in place, and so keeps its focus, its scroll and a click that has begun. Text only ever becomes a text node.

const drawn = new WeakMap(); // By element: its description, and its children by key.

/** Describe an element: `h("a.button", { href }, "Open")`. A child that is null, false or "" is left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const [first] = children;
  const props = first?.constructor === Object && !first.isElement ? children.shift() : {};
  const className = [...classes, props.class].filter(Boolean).join(" ");
  return { isElement: true, tag, props: { ...props, class: className || null }, children };
}

/** Make an element's children match their descriptions. `handle(listener, event)` runs each event's listener. */
export function render(parent, children, handle) {
  const state = drawn.get(parent) ?? { nodes: new Map() };
  const wanted = new Map(withKeys(children));
  const nodes = new Map();
  for (const [key, node] of state.nodes) if (!wanted.has(key)) node.remove();
  let next = parent.firstChild;
  for (const [key, child] of wanted) {
    const node = state.nodes.get(key) ?? (child.isElement ? document.createElement(child.tag) : new Text());
    if (child.isElement) update(node, child, handle);
    else if (node.data !== String(child)) node.data = child;
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
    nodes.set(key, node);
  }
  drawn.set(parent, { ...state, nodes });
}

/** Yield each child with its key: its `key` or its position, so that an absent one shifts no other. */
function* withKeys(children, prefix = "") {
  for (const [position, child] of children.entries()) {
    if (Array.isArray(child)) yield* withKeys(child, `${prefix}${position}/`);
    else if (child || child === 0) yield [`${prefix}${child.props?.key ?? position}:${child.tag}`, child];
  }
}

function update(element, description, handle) {
  const before = drawn.get(element)?.description;
  if (before === description) return;
  const [old, { props }] = [before?.props ?? {}, description];
  render(element, description.children, handle);
  drawn.get(element).description = description;
  for (const name of Object.keys({ ...old, ...props })) {
    const value = props[name];
    const isChanged = value !== old[name];
    if (name.startsWith("on")) element[name] = value && ((event) => void handle(value, event));
    else if (name === "checked") element.checked = Boolean(value);
    else if (name === "value" && element.matches("input, select, textarea")) setValue(element, value ?? "", isChanged);
    else if (isChanged && name === "style") element.style.cssText = value ?? "";
    else if (isChanged && name !== "key") setAttribute(element, name, value);
  }
}

function setValue(element, value, isChanged) {
  const isBeingTyped = element === document.activeElement && element.tagName !== "SELECT";
  if (element.value !== String(value) && (isChanged || !isBeingTyped)) element.value = value;
}

function setAttribute(element, name, value) {
  if (value == null || value === false) element.removeAttribute(name);
  else element.setAttribute(name, value === true && !name.startsWith("aria-") ? "" : value);
}
