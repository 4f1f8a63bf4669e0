// The review page. It shows an answer as taken only once the server says that it is on disk.

import { drawChart } from "./chart.js";
import { element, rowParts } from "./row.js";

// Nobody has read a new row in so few milliseconds, so a key press that soon is a double one.
const TOO_SOON = 250;
const [POLL_WHILE_LEARNING, POLL, PAGE_OF_HISTORY] = [300, 3000, 100];
const FORMATS = { csv: "CSV", xlsx: "Excel", ris: "RIS" };
const $ = (id) => document.getElementById(id);

let row = null, progress = null, about = null;
let undoable = null; // the latest answer as this tab has shown it
let busy = false, shownAt = 0, turn = 0, timer, most = PAGE_OF_HISTORY;

async function call(path, sent) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(sent) };
  const response = await fetch(path, sent && post).catch(() => {
    throw new Error("The review is not running, so nothing more can be saved. Start it again, and open the new address.");
  });
  const content = await response.json();
  if (!response.ok) throw Object.assign(new Error(content.error), { status: response.status });
  return content;
}

// One thing at a time. If it fails, the row and the note stay as they are.
async function act(work) {
  if (busy) return;
  busy = true;
  turn++;
  try {
    $("error").hidden = true;
    await work();
  } catch (error) {
    if (error.status === 409) await catchUp().catch(() => {});
    showHistory(false);
    Object.assign($("error"), { textContent: error.message, hidden: false });
  } finally {
    busy = false;
    poll();
  }
}

// After another tab has answered: this row as it stands now, with the note that was typed here.
async function catchUp() {
  const typed = $("note").value, state = await call("state");
  show({ ...state, row: row ? await call(`rows/${row.row}`) : state.row, note: typed || undefined });
}

function show(state) {
  row = state.row;
  shownAt = performance.now();
  $("row").replaceChildren(...(row ? rowParts(row) : [element("p", {}, "No row is left to show.")]));
  $("note").value = state.note ?? (row && sessionStorage.getItem(row.row)) ?? row?.answer?.note ?? "";
  $("note").disabled = !row;
  for (const word of ["yes", "no", "unsure"]) {
    $(word).disabled = !row;
    $(word).ariaPressed = row?.answer?.answer === word;
  }
  if (state.progress) {
    undoable = state.progress.last;
    showLast(undoable ? `Saved: ${answerOf(undoable)}, ${undoable.preview}` : "Is this a row that you want to find?");
    showProgress(state.progress);
  }
  $("undo").disabled = !undoable || row?.fromHistory;
  showHistory(false);
  $("row").focus({ preventScroll: true });
  scrollTo(0, 0);
}

// It has one line, so the row's number comes before an id, whose end may be out of sight.
function answerOf({ answer, row, name }) {
  return row === null || name === `Row ${row}` ? `${answer} for ${name}` : `${answer} for row ${row}, ${name}`;
}

function showLast(text) {
  $("last").textContent = $("last").title = text;
}

function showProgress(now) {
  progress = now;
  for (const id of ["tally", "left", "advice"]) $(id).textContent = now[id];
  Object.assign($("stop"), { textContent: now.fault ?? now.advice, hidden: !now.done && !now.fault });
  $("grounds").replaceChildren(...now.grounds.map((text) => element("p", {}, text)));
  $("learning").hidden = !now.learning;
  $("estimated").hidden = now.by_prior;
  $("given").hidden = !now.by_prior;
  $("report").hidden = !now.has_report;
  Object.assign($("proof"), { hidden: !now.proof_size, disabled: now.learning });
  $("proof").textContent = `Prove the recall: check ${now.proof_size?.toLocaleString("en")} random rows`;
  drawChart($("chart"), now);
}

function poll() {
  clearTimeout(timer);
  timer = setTimeout(async () => {
    const then = turn, now = await call("progress").catch(() => null);
    if (now && then === turn) showProgress(now);
    poll();
  }, progress?.learning ? POLL_WHILE_LEARNING : POLL);
}

function answer(positive) {
  if (!row || $("checking").hidden || performance.now() - shownAt < TOO_SOON) return;
  const sent = { row: row.row, positive, note: $("note").value, seen: row.answer?.event ?? null };
  const wasInHistory = row.fromHistory;
  act(async () => {
    const state = await call("answer", sent);
    sessionStorage.removeItem(sent.row);
    show(state);
    if (!wasInHistory) return;
    const [next] = (await openHistory()).filter((line) => line.row !== null);
    const settling = $("filter").value === "unsure" && positive !== null;
    if (settling && next) await showFromHistory(next);
  });
}

function undo() {
  if (!undoable || $("checking").hidden || performance.now() - shownAt < TOO_SOON) return;
  act(async () => {
    const undone = undoable;
    show(await call("undo", { event: undone.event }));
    showLast(`Undone: ${answerOf(undone)}.`);
  });
}

function showHistory(open) {
  $("history").hidden = !open;
  $("checking").hidden = open;
  $("switch").firstChild.textContent = open ? "Go on checking" : "History";
}

async function openHistory() {
  const query = () => String(new URLSearchParams({ answer: $("filter").value, text: $("search").value, most }));
  const asked = query(), { total, lines } = await call(`history?${asked}`);
  if (asked !== query()) return [];
  $("matches").textContent = `${total.toLocaleString("en")} answer${total === 1 ? "" : "s"}, newest first${lines.length < total ? `, of which ${lines.length.toLocaleString("en")} are shown` : ""}. Open one to read it whole, or to change its answer or its note.`;
  $("lines").replaceChildren(...lines.map(historyLine));
  $("more").hidden = lines.length >= total;
  showHistory(true);
  return lines;
}

async function showFromHistory(line) {
  show({ row: { ...(await call(`rows/${line.row}`)), fromHistory: true } });
}

function historyLine(line) {
  const onclick = () => act(() => showFromHistory(line));
  const remarks = [line.name, line.row === null && "not used, as the table has changed", line.note];
  return element("li", {}, element("button", { onclick, disabled: line.row === null },
    element("b", { className: line.answer }, line.answer),
    element("bdi", {}, line.preview),
    element("bdi", { className: "quiet" }, remarks.filter(Boolean).join(": "))));
}

async function update() {
  $("update").disabled = true;
  $("updated").textContent = "Updating. You can go on checking.";
  try {
    showWarnings((await call("update", {})).warnings);
    $("updated").textContent = `The files in ${about.folder} were updated at ${new Date().toLocaleTimeString()}.`;
    $("report").hidden = false;
  } catch (error) {
    $("updated").textContent = `Not updated. ${error.message}`;
  }
  $("update").disabled = false;
}

function showWarnings(more) {
  const texts = new Set([...about.warnings, ...more]);
  $("warnings").replaceChildren(...[...texts].map((text) => element("li", {}, text)));
}

$("yes").onclick = () => answer(true);
$("no").onclick = () => answer(false);
$("unsure").onclick = () => answer(null);
$("undo").onclick = undo;
$("update").onclick = update;
$("switch").onclick = () => act(async () => ($("history").hidden ? openHistory() : show(await call("state"))));
$("filter").onchange = $("search").oninput = () => openHistory().catch(() => act(openHistory));
$("more").onclick = () => act(() => ((most += PAGE_OF_HISTORY), openHistory()));
$("note").oninput = () => sessionStorage.setItem(row.row, $("note").value); // to outlast a reload
$("proof").onclick = () => {
  const question = `Draw ${progress.proof_size.toLocaleString("en")} random rows? They come before any other row, and a second sample would be larger. It succeeds only if none is positive, so draw it when you are ready to stop.`;
  if (confirm(question)) act(async () => show(await call("proof", {})));
};

document.onkeydown = (event) => {
  const key = event.key.toLowerCase();
  if (event.target.matches("textarea, input, select")) {
    const leaves = key === "escape" || (key === "enter" && !event.shiftKey);
    if (!leaves || event.isComposing) return;
    event.preventDefault();
    event.target.blur();
    const edited = event.target === $("note") && row.answer && $("note").value !== row.answer.note;
    if (edited && key === "enter") $(row.answer.answer).click(); // the same answer, with the new note
    return;
  }
  if (event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z")) return;
  // On a keyboard without Latin letters, the key in the same place counts.
  const letter = /^\p{L}$/u.test(key) && !/[a-z]/.test(key) ? event.code.slice(3).toLowerCase() : key;
  const id = { y: "yes", n: "no", u: "unsure", z: "undo", t: "note", h: "switch" }[letter];
  if (!id) return;
  event.preventDefault();
  if (!event.repeat) id === "note" ? $(id).focus() : $(id).click();
};

act(async () => {
  about = await call("about");
  $("name").textContent = about.name;
  document.title = `Review of ${about.name}`;
  $("exports").append(...about.exports.map((kind) => element("a", { href: `decisions.${kind}`, download: "" }, FORMATS[kind])));
  showWarnings([]);
  show(await call("state"));
});
