// Markdown's blocks, as models write them. HTML stays text, and indentation alone makes no code.

import { button, element, patch } from "./dom.js";
import { parseInline } from "./inline.js";

// Deeper quotes and lists are shown as text.
const MAX_DEPTH = 12;
const FENCE = /^[ \t]*(?:(`{3,})([^`]*)|(~{3,})(?!~)(.*))$/s;
const HEADING = /^ {0,3}(#{1,6})[ \t](.*)$/s;
const RULE = /^ {0,3}([-*_])(?: *\1){2,80} *$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^[ \t]*(?:[-*+]|(\d{1,9})[.)])(?:[ \t]{1,4}|$)/;
// An unfinished last line of these characters may still become any kind of block.
const UNDECIDED = /^[\s>]*(?:[-*+_#`~][-*+_#`~ ]{0,8}|\d{1,3}[.)]?)?$/;

const isBlank = (line) => line.trim() === "";
const indentOf = (line) => /^[ \t]*/.exec(line)[0].replaceAll("\t", "    ").length;

function dedent(line, columns) {
  let start = 0;
  for (; columns > 0 && /[ \t]/.test(line.charAt(start)); start++) {
    columns -= line[start] === "\t" ? 4 : 1;
  }
  return line.slice(start);
}

function cellsOf(line) {
  const inside = line.trim().replace(/^\||(?<!\\)\|$/g, "");
  return inside.split(/(?<!\\)\|/).map((cell) => cell.trim().replaceAll("\\|", "|"));
}

function alignmentOf(rule = "") {
  if (!rule.endsWith(":")) return "left";
  return rule.startsWith(":") ? "center" : "right";
}

class BlockParser {
  position = 0;
  starts = []; // The first line of each block.

  constructor(lines, isGrowing, depth = 0) {
    Object.assign(this, { lines, isGrowing, depth });
  }

  get line() {
    return this.lines[this.position];
  }

  // Whether the lines that were just taken may get more text.
  get isAtGrowingEnd() {
    return this.isGrowing && this.position >= this.lines.length;
  }

  parse() {
    const blocks = [];
    for (this.takeWhile(isBlank); this.line !== undefined; this.takeWhile(isBlank)) {
      this.starts.push(this.position);
      blocks.push((this.blockHere() ?? this.paragraph).call(this));
    }
    return blocks;
  }

  blockHere() {
    if (FENCE.test(this.line)) return this.code;
    if (HEADING.test(this.line)) return this.heading;
    if (RULE.test(this.line)) return this.rule;
    if (this.depth < MAX_DEPTH && QUOTE.test(this.line)) return this.quote;
    if (this.depth < MAX_DEPTH && ITEM.test(this.line)) return this.list;
    return this.isTableHere() ? this.table : null;
  }

  isTableHere() {
    if (!this.line.includes("|")) return false;
    const rule = this.lines[this.position + 1] ?? "";
    const isRuleToCome = this.isGrowing && this.position + 2 >= this.lines.length;
    if (isRuleToCome && this.line.startsWith("|") && /^[-|: ]*$/.test(rule)) return true;
    return rule.includes("|") && cellsOf(rule).every((cell) => /^:?-+:?$/.test(cell));
  }

  take() {
    return this.lines[this.position++];
  }

  takeWhile(test) {
    const start = this.position;
    while (this.line !== undefined && test(this.line)) this.position++;
    return this.lines.slice(start, this.position);
  }

  nested(lines) {
    return new BlockParser(lines, this.isAtGrowingEnd, this.depth + 1).parse();
  }

  paragraph() {
    const lines = [this.take(), ...this.takeWhile((line) => !isBlank(line) && !this.blockHere())];
    return element("p", parseInline(lines.join("\n").trim(), this.isAtGrowingEnd));
  }

  heading() {
    const [, marks, text] = HEADING.exec(this.take());
    const title = text.trim().replace(/ #+$/, "");
    return element(`h${marks.length}`, parseInline(title, this.isAtGrowingEnd));
  }

  rule() {
    this.take();
    return element("hr");
  }

  quote() {
    const lines = this.takeWhile((line) => QUOTE.test(line));
    return element("blockquote", this.nested(lines.map((line) => line.replace(QUOTE, ""))));
  }

  code() {
    const indent = indentOf(this.line);
    const [fence, info] = FENCE.exec(this.take()).slice(1).filter((part) => part !== undefined);
    const closer = new RegExp(`^[ \\t]{0,${indent + 3}}${fence[0]}{${fence.length},}\\s*$`);
    const lines = this.takeWhile((line) => !closer.test(line)).map((line) => dedent(line, indent));
    this.take();
    const language = element("span", [info.trim().split(/\s/)[0]]);
    const copy = button("Copy", "copy-code", { "aria-label": "Copy the code" });
    const listing = element("pre", [element("code", [lines.join("\n")])]);
    return element("div", [element("div", [language, copy]), listing], { class: "code" });
  }

  list() {
    const start = ITEM.exec(this.line)[1];
    const items = [];
    while (this.line !== undefined && this.blockHere() === this.list) {
      const [marker, number] = ITEM.exec(this.line);
      if ((number === undefined) !== (start === undefined)) break;
      // Models indent by two even under "10. ", which is less than CommonMark asks for.
      const indent = indentOf(this.line);
      const first = this.take().slice(marker.length);
      const rest = this.takeWhile((line) => isBlank(line) || indentOf(line) >= indent + 2);
      const width = indent + marker.trimStart().length;
      items.push(element("li", this.nested([first, ...rest.map((line) => dedent(line, width))])));
    }
    return start === undefined ? element("ul", items) : element("ol", items, { start });
  }

  table() {
    const head = this.take();
    const rules = cellsOf(this.take() ?? "");
    const body = this.takeWhile((line) => line.includes("|"));
    const row = (tag, line, isLast) => {
      const cells = cellsOf(line).map((text, column, all) => {
        const isGrowing = this.isAtGrowingEnd && isLast && column === all.length - 1;
        return element(tag, parseInline(text, isGrowing), { class: alignmentOf(rules[column]) });
      });
      return element("tr", cells);
    };
    const table = element("table", [
      element("thead", [row("th", head, body.length === 0)]),
      element("tbody", body.map((line, index) => row("td", line, index === body.length - 1))),
    ]);
    return element("div", [table], { class: "table" });
  }
}

// Shows a text that only grows. More text can change the last two blocks at most, so the others
// are never parsed again.
export class MarkdownView {
  #settledBlocks = 0;
  #settledLength = 0;

  constructor(root) {
    this.root = root;
  }

  show(text, isGrowing = false) {
    const lines = text.slice(this.#settledLength).split("\n");
    if (isGrowing && UNDECIDED.test(lines.at(-1))) lines.pop();
    const parser = new BlockParser(lines.map((line) => line.replace(/\r$/, "")), isGrowing);
    const blocks = parser.parse();
    patch(this.root, blocks, this.#settledBlocks);

    const settled = Math.max(0, blocks.length - 2);
    this.#settledBlocks += settled;
    for (const line of lines.slice(0, parser.starts[settled] ?? 0)) {
      this.#settledLength += line.length + 1;
    }
  }
}
