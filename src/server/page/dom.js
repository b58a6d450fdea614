// The only way from text to the document. A tree is a string, which becomes a text node, or the
// result of `element`. Tags and the names of attributes always come from the page's own code.

export const byId = (id) => document.getElementById(id);

export function element(tag, children = [], attributes = {}) {
  return { tag, children, attributes };
}

const kinds = new WeakMap();

function kindOf(tree) {
  return typeof tree === "string" ? "text" : tree.tag + JSON.stringify(tree.attributes);
}

export function create(tree) {
  let node;
  if (typeof tree === "string") {
    node = document.createTextNode(tree);
  } else {
    node = document.createElement(tree.tag);
    for (const [name, value] of Object.entries(tree.attributes)) node.setAttribute(name, value);
    for (const child of tree.children) node.append(create(child));
  }
  kinds.set(node, kindOf(tree));
  return node;
}

function patchText(node, text) {
  const old = node.data;
  if (text === old) return;
  if (text.startsWith(old)) node.appendData(text.slice(old.length));
  else node.data = text;
}

// Makes the children of `parent` from `start` on equal to `trees`. Nodes stay where they can, and
// with them the user's selection, focus and scroll positions.
export function patch(parent, trees, start = 0) {
  let node = parent.childNodes[start];
  for (const tree of trees) {
    const next = node?.nextSibling;
    if (!node) parent.append(create(tree));
    else if (kinds.get(node) !== kindOf(tree)) node.replaceWith(create(tree));
    else if (typeof tree === "string") patchText(node, tree);
    else patch(node, tree.children);
    node = next;
  }
  while (node) {
    const next = node.nextSibling;
    node.remove();
    node = next;
  }
}

// A click is handled in main.js, by the name of the action.
export function button(label, action, attributes = {}) {
  const own = { type: "button", class: "quiet", "data-action": action };
  return element("button", [label], { ...own, ...attributes });
}
