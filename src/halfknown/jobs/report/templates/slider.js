const slider = document.getElementById("slider");
const stops = JSON.parse(document.getElementById("stops").textContent);
slider?.addEventListener("input", () => {
  const stop = stops[slider.value];
  for (const [id, text] of Object.entries(stop.text)) {
    document.getElementById(id).textContent = text;
  }
  document.getElementById("fill").style.width = `${100 * stop.fill}%`;
  slider.setAttribute("aria-valuetext", `${stop.text.rows} rows`);
});
// For browsers in which the style sheet cannot unfold the table of columns.
addEventListener("beforeprint", () => document.querySelector("#columns details")?.setAttribute("open", ""));
