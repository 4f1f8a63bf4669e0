// One row, laid out for reading. Whatever comes from the data becomes a text node, never markup.

const TITLE_LENGTH = 300;
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;
const WORD = new RegExp(`(${UNSPACED.source}|[\\p{L}\\p{M}\\p{N}_]+)`, "u");

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function rowParts(row) {
  const texts = row.cells.filter((cell) => cell.is_text);
  const others = row.cells.filter((cell) => !cell.is_text);
  const words = new Set(row.words);
  const reasons = [...row.words, ...row.cells.filter((cell) => cell.lift).map((cell) => cell.name)];
  const heading = element("p", { className: "quiet" }, `Row ${row.row}`);
  if (row.id !== null) heading.append(", ", element("bdi", {}, row.id));
  if (row.answer) heading.append(". You answered ", element("b", { className: row.answer.answer }, row.answer.answer), "; a new answer replaces that.");
  return [
    heading,
    ...Array.from({ length: row.n_pictures }, (_, which) =>
      element("img", { src: `rows/${row.row}/pictures/${which}`, alt: "The row's image" })),
    ...texts.flatMap((cell, place) => textParts(cell, words, place === 0 && texts.length > 1)),
    element("dl", {}, ...others.map(cellPart)),
    element("p", { id: "reasons", className: "quiet", hidden: !reasons.length },
      `Marked, as much commoner among the positives: ${reasons.join(", ")}.`),
  ];
}

function textParts(cell, words, mayBeTitle) {
  const heading = element("h3", {}, cell.name);
  if (cell.text === null) return [heading, element("p", { className: "quiet" }, "blank")];
  const text = element("p", { className: "text", dir: "auto" });
  text.classList.toggle("title", mayBeTitle && cell.text.length <= TITLE_LENGTH);
  for (const part of paragraphs(cell.text).split(WORD)) {
    text.append(words.has(part.toLowerCase()) ? element("mark", {}, part) : part);
  }
  text.normalize();
  return [heading, text];
}

// The parts of a structured abstract, such as "METHODS:", each begin a line.
function paragraphs(text) {
  return text.replace(/([.?)]) (?=\p{Lu}[\p{Lu} ,&/]{3,40}: )/gu, "$1\n");
}

function cellPart({ name, text, lift }) {
  const value = element(lift ? "mark" : "span", { className: text === null ? "quiet" : "" }, text ?? "blank");
  const cell = element("dd", { dir: "auto" }, value);
  if (lift) cell.append(element("span", { className: "quiet" }, ` ${lift.toFixed(lift < 10 ? 1 : 0)} times as common`));
  return element("div", {}, element("dt", {}, name), cell);
}
