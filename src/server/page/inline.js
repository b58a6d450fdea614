// Markdown within a block: code spans, emphasis and links, in one pass with a stack of openers.

import { element } from "./dom.js";

// This bounds both the depth of the tree and the search for an opener.
const MAX_OPENERS = 16;
const TOKEN =
  /\\[!-/:-@[-`{-~]|`+|\*+|_+|~+|!?\[|\]|<https?:\/\/[^\s<>]+>|\bhttps?:\/\/[^\s<>`]{1,2000}/g;
const DESTINATION = /\(((?:[^\s()]|\([^\s()]*\))*)(?: +"[^"\n]*")?\)/y;
const UNFINISHED_DESTINATION = /\([^\s)]{0,2000}$/y;

const isSpace = (character) => /\s/.test(character);
const isWord = (character) => !/[\s\p{P}\p{S}]/u.test(character);

function link(address, children) {
  if (!/^https?:\/\//i.test(address)) return null;
  try {
    const { href } = new URL(address);
    return element("a", children, { href, title: href, target: "_blank", rel: "noreferrer" });
  } catch {
    return null;
  }
}

// The punctuation that ends a sentence or closes a bracket is no part of a bare address.
function bareAddress(text) {
  const closing = text.includes("(") ? "" : ")";
  let end = text.length;
  while (`.,;:!?'"*_~]${closing}`.includes(text[end - 1])) end--;
  return text.slice(0, end);
}

class InlineParser {
  trees = [];
  openers = []; // Each one stands in `trees` as text, at its `index`, until it is closed.
  position = 0;

  constructor(text, isGrowing) {
    this.text = text;
    this.isGrowing = isGrowing;
  }

  parse() {
    for (let match; (match = this.matchHere(TOKEN)); ) {
      this.trees.push(this.text.slice(this.position, match.index));
      this.position = match.index + match[0].length;
      this.token(match[0]);
    }
    this.trees.push(this.text.slice(this.position));
    while (this.isGrowing && this.openers.length > 0) {
      const { mark } = this.openers.at(-1);
      if (mark.endsWith("[")) this.openers.pop();
      else this.close(this.openers.length - 1, mark.length);
    }
    return this.trees.filter(Boolean);
  }

  matchHere(pattern) {
    pattern.lastIndex = this.position;
    return pattern.exec(this.text);
  }

  token(token) {
    if (token[0] === "\\") this.trees.push(token[1]);
    else if (token[0] === "`") this.code(token);
    else if ("*_~".includes(token[0])) this.emphasis(token);
    else if ("![".includes(token[0])) this.open(token);
    else if (token === "]") this.closeBracket();
    else this.address(token);
  }

  open(mark) {
    if (this.openers.length === MAX_OPENERS) this.openers.shift();
    this.openers.push({ mark, index: this.trees.length });
    this.trees.push(mark);
  }

  code(ticks) {
    const closer = this.matchHere(new RegExp(`(?<!\`)\`{${ticks.length}}(?!\`)`, "g"));
    if (!closer && !this.isGrowing) {
      this.trees.push(ticks);
      return;
    }
    const end = closer?.index ?? this.text.length;
    const code = this.text.slice(this.position, end).replace(/^ (.+) $/s, "$1");
    if (code) this.trees.push(element("code", [code]));
    this.position = end + ticks.length;
  }

  // CommonMark's flanking rules, except that punctuation never keeps `**` from closing: scripts
  // without spaces need that.
  emphasis(run) {
    if (this.isGrowing && this.position === this.text.length) return; // The run may go on.
    const before = this.text[this.position - run.length - 1] ?? " ";
    const after = this.text[this.position] ?? " ";
    const isMark = run[0] === "~" ? run === "~~" : run.length <= 3;
    const opens = isMark && !isSpace(after) && !(run[0] === "_" && isWord(before));
    const closes = isMark && !isSpace(before) && !(run[0] === "_" && isWord(after));
    let left = run.length;
    while (closes && left > 0) {
      const depth = this.openers.findLastIndex(({ mark }) => mark[0] === run[0]);
      const length = this.openers[depth]?.mark.length;
      if (depth < 0 || (opens && length + left === 3)) break;
      this.close(depth, Math.min(left, length));
      left -= Math.min(left, length);
    }
    // Stars between operands, as in 2*3 or x**2, are arithmetic.
    const isOperator = /[\w)]/.test(before) && /[\w(]/.test(after);
    if (left > 0 && opens && !isOperator) this.open(run.slice(0, left));
    else this.trees.push(run.slice(0, left));
  }

  close(depth, count) {
    const [{ mark, index }] = this.openers.splice(depth);
    let inside = this.trees.splice(index).slice(1).filter(Boolean);
    if (count >= 2) inside = [element(mark[0] === "~" ? "del" : "strong", inside)];
    if (count !== 2) inside = [element("em", inside)];
    if (count < mark.length) this.open(mark.slice(count));
    this.trees.push(inside[0]);
  }

  // An image becomes a link, so that nothing is fetched.
  closeBracket() {
    const depth = this.openers.findLastIndex(({ mark }) => mark.endsWith("["));
    const [opener] = depth < 0 ? [] : this.openers.splice(depth, 1);
    const destination = opener && this.matchHere(DESTINATION);
    const anchor = destination && link(destination[1], []);
    if (anchor) {
      const label = this.trees.splice(opener.index).slice(1).filter(Boolean);
      this.trees.push({ ...anchor, children: label.length > 0 ? label : [destination[1]] });
      this.openers = this.openers.slice(0, depth).filter(({ mark }) => !mark.endsWith("["));
      this.position += destination[0].length;
    } else if (opener && this.isGrowing && this.matchHere(UNFINISHED_DESTINATION)) {
      this.trees[opener.index] = "";
      this.position = this.text.length;
    } else {
      this.trees.push("]");
    }
  }

  address(token) {
    if (this.openers.some(({ mark }) => mark.endsWith("["))) {
      // It may be the label of another link, whose end must still be found.
      this.trees.push(token.slice(0, 4));
      this.position -= token.length - 4;
    } else if (token[0] === "<") {
      const address = token.slice(1, -1);
      this.trees.push(link(address, [address]) ?? token);
    } else {
      const address = bareAddress(token);
      this.trees.push(link(address, [address]) ?? address);
      this.position -= token.length - address.length;
    }
  }
}

// While the text grows, what is open at its end is shown as it will be once it is closed.
export function parseInline(text, isGrowing) {
  return new InlineParser(text, isGrowing).parse();
}
