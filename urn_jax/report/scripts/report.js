/** Starts a report, and shows the screen that the address names: #3, #3/FINDING or #3/query. */
import { prepare, showDecisions } from "urn/cards";
import { decisionOn, loadFromFile, restore, saveToFile } from "urn/decisions";
import { all, instance, one } from "urn/dom";
import { queryFor } from "urn/query";
import { served } from "urn/server";
import { closeViewer } from "urn/viewer";

const reportTitle = document.title;
const rows = all("tr[data-findings]");
const ids = (/** @type {string | undefined} */ list) => list?.split(" ").filter(Boolean) ?? [];

function showProgress() {
  for (const row of rows) {
    const states = ids(row.dataset.findings).map((id) => decisionOn(id).state);
    const decided = states.filter(Boolean).length;
    const confirmed = states.filter((state) => state === "confirmed").length;
    const text = `${decided} of ${states.length}${confirmed ? `, ${confirmed} confirmed` : ""}`;
    one(".progress", row).textContent = states.length ? text : "";
    row.classList.toggle("settled", decided > 0 && decided === states.length && !confirmed);
  }
}

async function route() {
  const address = location.hash;
  const [, number, part] = address.match(/^#(\d+)(?:\/([\w-]+))?$/) ?? [];
  const known = document.getElementById(`dossier-${number}`) !== null;
  // A single file is shown under its row.
  const template = known ? `#dossier-${number}` : rows.length === 1 && "#dossier-1";
  const dossier = template && one(".dossier", instance(template));
  const query = dossier && part === "query" && (await queryFor(dossier));
  if (address !== location.hash) return;
  closeViewer();
  one("#overview").hidden = known && (rows.length > 1 || Boolean(query));
  if (dossier && !query) {
    prepare(dossier);
    for (const button of all(".draw", dossier)) button.hidden = !served;
  }
  one("#screen").replaceChildren(query ? query.screen : dossier || "");
  document.title = query ? query.title : dossier ? one("h2", dossier).textContent : reportTitle;
  showDecisions();
  const place = known && dossier && !query && dossier.querySelector(`[data-id="${part}"]`);
  if (place instanceof HTMLElement) {
    place.scrollIntoView();
    place.focus({ preventScroll: true });
  } else if (known && dossier) {
    scrollTo(0, 0);
    one("h2", dossier).focus();
  }
}

const chooser = /** @type {HTMLInputElement} */ (one("#decisions-file"));
one("#save-decisions").onclick = saveToFile;
one("#load-decisions").onclick = () => chooser.click();
chooser.onchange = async () => {
  for (const file of chooser.files ?? []) await loadFromFile(file);
  chooser.value = "";
  if (location.hash.endsWith("/query")) await route();
};

await restore(rows.flatMap(({ dataset }) => [...ids(dataset.findings), ...ids(dataset.ordinary)]));
addEventListener("hashchange", route);
addEventListener("decided", showProgress);
addEventListener("decided", showDecisions);
if (served) {
  for (const link of all(".served")) link.hidden = false;
  await import("urn/drawing");
}
showProgress();
await route();
