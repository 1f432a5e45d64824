/** The app's first page: files go in, and reports are listed. */
import { all, complain, counted, data, instance, make, on, one } from "urn/dom";
import { POLL_MILLISECONDS, request } from "urn/server";

const list = one("#reports");
const chooser = /** @type {HTMLInputElement} */ (one("#files"));

/**
 * Rows are updated in place, so that a button stays under the pointer and keeps the focus.
 * @param {Job} job
 */
function show(job) {
  let row = /** @type {HTMLElement | null} */ (list.querySelector(`[data-id="${job.id}"]`));
  if (!row) {
    row = one("li", instance("#report"));
    row.dataset.id = job.id;
    list.prepend(row);
  }
  const busy = job.state !== "done" && job.state !== "stopped";
  const [first = "New report", ...more] = job.names;
  const name = more.length ? `${first} and ${counted(more.length, "more file")}` : first;
  Object.assign(one(".name", row), { textContent: name, title: job.names.join("\n") });
  for (const link of job.viewable ? all("a", row) : []) {
    link.setAttribute("href", `reports/${job.id}/report.html`);
  }
  one("time", row).textContent = new Date(job.created).toLocaleString([], {
    dateStyle: "medium",
    timeStyle: "short",
  });
  one(".status", row).textContent = job.status;
  const bar = Object.assign(one("progress", row), { hidden: !busy });
  if (job.share === null) bar.removeAttribute("value");
  else bar.setAttribute("value", String(job.share));
  one(".errors", row).replaceChildren(...job.errors.map((error) => make("li", {}, error)));
  one(".open", row).hidden = !job.viewable;
  one("[data-action=cancel]", row).hidden = !busy;
  one("[data-action=delete]", row).hidden = busy;
  one("[data-action=again]", row).hidden = job.state !== "stopped" || !job.names.length;
}

async function refresh() {
  const jobs = /** @type {Job[]} */ (await request("GET", "reports"));
  for (const row of all("[data-id]", list)) {
    if (!jobs.some(({ id }) => id === row.dataset.id)) row.remove();
  }
  jobs.forEach(show);
  one("#none").hidden = jobs.length > 0;
}

/**
 * A file that is refused gets its message in the report's row, and the others go on.
 * @param {File[]} files
 */
async function screen(files) {
  if (!files.length) return;
  const { id } = await request("POST", "reports");
  for (const file of files) {
    const query = new URLSearchParams({ name: file.name, size: String(file.size) });
    // The server refuses by the size alone, so gigabytes need not be sent first.
    const content = file.size > data(document.body, "mostBytes") ? new Blob() : file;
    await request("PUT", `reports/${id}/files?${query}`, content).catch(() => {});
    if ((await request("GET", `reports/${id}/status`)).state !== "uploading") return;
  }
  await request("POST", `reports/${id}/start`);
  await refresh();
}

/**
 * A file, or all those below a folder.
 * @param {FileSystemEntry} entry
 * @returns {Promise<File[]>}
 */
async function filesIn(entry) {
  if (entry.isFile) {
    const file = /** @type {FileSystemFileEntry} */ (entry);
    return [await new Promise((resolve, reject) => file.file(resolve, reject))];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const files = [];
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!some.length) return files;
    for (const one of some) if (!one.name.startsWith(".")) files.push(...(await filesIn(one)));
  }
}

one("#choose").onclick = () => chooser.click();
chooser.onchange = () => {
  screen([...(chooser.files ?? [])]).catch(complain);
  chooser.value = "";
};
addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  const dropped = [...(event.dataTransfer?.items ?? [])].map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? filesIn(entry) : [item.getAsFile() ?? []].flat();
  });
  Promise.all(dropped)
    .then((files) => screen(files.flat()))
    .catch(complain);
});

on(list, "click", "[data-action]", (button) => {
  const row = /** @type {HTMLElement} */ (button.closest("[data-id]"));
  const { action } = button.dataset;
  const name = one(".name", row).textContent;
  const question = `Delete the report on ${name}, with its uploaded files and your decisions?`;
  if (action === "delete" && !confirm(question)) return;
  const address = `reports/${row.dataset.id}/${action === "again" ? "start" : action}`;
  request("POST", address).then(refresh).catch(complain);
});

for (;;) {
  await refresh().catch(complain);
  await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
}
